// Symbolic execution of a kernel: IR values become polynomials, and paths become conditions.
//
// The polynomial of an integer equals its signed value, exactly. Where arithmetic may wrap it is a
// wrap term, so nothing here assumes anything; what to assume is decided per access, by Resolver.
// A pointer is a pointer term plus an offset in bytes.
//
// A value inside loops is taken in a *scope*, which says at which iteration of each. Seen from
// after a loop, that is the last one. The class is defined in values.cpp (integer instructions),
// loads.cpp (tables and constants), reals.cpp (floating point), paths.cpp (branches) and loops.cpp
// (iterations and induction variables).
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "analysis/pointers.h"
#include "analysis/terms.h"

namespace llvm {
class AssumeInst;
class GEPOperator;
class ICmpInst;
class Operator;
}  // namespace llvm

namespace gpupart::analysis {

struct PointerSource {
    const llvm::Value* value;
    bool is_start;  ///< False if it may lie anywhere in its array.
};

struct TripBound {
    Polynomial most;
    bool may_leave_early;  ///< By a test that the bound does not come from.
};

class Symbolic {
public:
    Symbolic(llvm::Function& kernel, const PointerTracer& pointers, bool ieee_floats,
             TermTable& terms);

    /// False if a loop has several entries. Nothing else may then be asked.
    bool has_regular_loops() const { return has_regular_loops_; }

    Polynomial value_at(const llvm::Value* value, const llvm::Instruction& user);
    /// The same, but a hash that has overflowed is wrapped.
    Polynomial signed_value_at(const llvm::Value* value, const llvm::Instruction& user);
    /// A term for a floating-point expression of launch values.
    std::optional<Polynomial> real_at(const llvm::Value* value, const llvm::Instruction& user);
    Guard guard_of(const llvm::Instruction& instruction);
    PointerSource source_of(TermId pointer) const { return pointer_sources_.at(pointer); }
    /// Whether an address is known only modulo 2^64, as that of `a[hash - hash / n * n]` is.
    bool may_wrap(const Polynomial& address) const;
    /// Why an opaque term is not followed.
    Cause cause_of(TermId opaque) const;

    const llvm::LoopInfo& loops() const { return loops_; }
    /// How often one of `loops()` goes round at most, if none of its arithmetic wraps.
    std::optional<TripBound> trip_bound(const llvm::Loop& loop);

private:
    enum class Iteration {
        current,
        last,
        previous,  ///< The one before another, which for the first does not exist.
        probe,     ///< Any: each phi of the header is opaque, to see what the body does to it.
    };

    struct Scope {
        const Scope* outer;
        const llvm::Loop* loop;
        Iteration which;
        TermId counter;

        Polynomial iteration() const {
            return counter + Polynomial(which == Iteration::previous ? -1 : 0);
        }
        /// Whether this and the scopes around it name iterations that really run.
        bool is_real() const;
        friend bool operator<(const Scope& a, const Scope& b) {
            return std::tie(a.outer, a.which, a.counter) < std::tie(b.outer, b.which, b.counter);
        }
    };

    /// A loop's test in the form `k * step <= room` or `k * step != room`, if its wraps do nothing.
    struct LinearTest {
        Polynomial room, step;
        bool is_inequality;
        Assumptions no_wrap;
    };

    using Block = llvm::BasicBlock;
    template <typename Key, typename Result>
    using Memo = std::map<std::pair<const Key*, const Scope*>, Result>;

    // values.cpp
    Polynomial value(const llvm::Value* value, const Scope* scope);
    Polynomial signed_value(const llvm::Value* value, const Scope* scope);
    Polynomial unsigned_value(const llvm::Value* value, const Scope* scope);
    ConditionId condition(const llvm::Value* value, const Scope* scope);
    Polynomial evaluate(const llvm::Value* value, const Scope* scope);
    std::optional<Polynomial> operation(const llvm::Operator& operation, const Scope* scope);
    std::optional<Polynomial> arithmetic(const llvm::Operator& operation, const Scope* scope);
    Polynomial bitwise(unsigned opcode, Polynomial a, Polynomial b, unsigned bits);
    std::optional<Polynomial> address(const llvm::GEPOperator& step, const Scope* scope);
    std::optional<Polynomial> call(const llvm::CallBase& call, const Scope* scope);
    std::optional<Polynomial> launch_value(llvm::StringRef name);
    std::optional<Polynomial> argument(const llvm::Value* value);
    ConditionId comparison(const llvm::ICmpInst& compare, const Scope* scope);
    Polynomial fit(const Polynomial& result, unsigned bits, bool cannot_wrap);
    /// With a range it is a number, even if `value` is a pointer.
    TermId opaque(const llvm::Value* value, const Scope* scope, std::optional<Range> range = {});

    // loads.cpp
    std::optional<Polynomial> loaded_value(const llvm::LoadInst& load, const Scope* scope);
    std::optional<Polynomial> constant_value(const llvm::LoadInst& load,
                                             const llvm::GlobalVariable& variable,
                                             const Polynomial& offset, const Scope* scope);

    // reals.cpp
    std::optional<Polynomial> real(const llvm::Value* value, const Scope* scope);
    std::optional<Polynomial> real_part(const llvm::Value* value, const Scope* scope);

    // paths.cpp
    ConditionId reach(const Block* from, const Block* to, const Scope* scope);
    std::pair<const Block*, ConditionId> step_up(const Block* block, const Scope* scope);
    ConditionId arrival(const Block* from, const Block* predecessor, const Block* block,
                        const Scope* scope);
    ConditionId edge(const Block* from, const Block* to, const Scope* scope);
    bool always_reaches(const Block* from, const Block* to) const;
    Polynomial merged_value(const llvm::PHINode& phi, const Scope* scope);

    // loops.cpp
    const Scope* scope_at(const llvm::Instruction& user);
    const Scope* scope_of(const Block* block, const Scope* user);
    const Scope* scope_of(const llvm::Loop* loop, const Scope* user, Iteration if_unbound);
    const Scope* enter(const llvm::Loop* loop, const Scope* outer, Iteration which);
    const Scope* before(const Scope* scope);
    static std::vector<Polynomial> iterations(const Scope* scope);
    ConditionId goes_on(const Scope* scope);
    ConditionId was_reached(const Scope* scope);
    std::optional<LinearTest> linear_test(ConditionId test, TermId counter);
    void bound_counter(const Scope* scope);
    void add_iteration_guard(const Scope* scope, Guard& guard);
    Polynomial carried_value(const llvm::PHINode& phi, const Scope* scope);
    std::optional<Polynomial> monotone_value(const llvm::PHINode& phi, const Scope* scope,
                                             const Polynomial& start, const Polynomial& next);
    std::optional<Polynomial> growing_value(const llvm::PHINode& phi, const Scope* scope,
                                            const Polynomial& start, const Polynomial& next);
    TermId between(const llvm::PHINode& phi, const Scope* scope, const Polynomial& lower,
                   const Polynomial& upper);

    llvm::Function& kernel_;
    const PointerTracer& pointers_;
    const bool ieee_floats_;
    TermTable& terms_;
    llvm::DominatorTree dominators_;
    llvm::LoopInfo loops_;
    bool has_regular_loops_;
    std::vector<const llvm::AssumeInst*> assumes_;

    std::set<Scope> scopes_;
    Memo<llvm::Value, Polynomial> values_;
    Memo<Block, std::pair<const Block*, ConditionId>> steps_;
    std::map<TermId, PointerSource> pointer_sources_;
    std::set<TermId> unwrapped_;  ///< Taken out of 64-bit wraps in addresses.
    unsigned depth_ = 0, real_operations_ = 0;
};

unsigned bits_of(const llvm::Value* value);

}  // namespace gpupart::analysis
