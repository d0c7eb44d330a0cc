// Which memory a pointer may point into.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/result/kernel.h"
#include "analysis/survey/stored.h"

namespace llvm {
class Argument;
class Constant;
class GlobalVariable;
class Value;
}  // namespace llvm

namespace gpupart::analysis {

/// An index into KernelAnalysis::arrays.
using ArrayIndex = unsigned;

struct LookupCall;

struct Origins {
    std::set<ArrayIndex> arrays;
    /// It may point into local, shared or parameter memory, or into a table that the compiler made.
    /// None of those moves between devices.
    bool is_private = false;
    /// It may point at a function, or at a table that the compiler made, whose address differs from
    /// GPU to GPU.
    bool is_program = false;
    /// Why the pointer may point anywhere, or into something that cannot be replicated. An access
    /// through it has these requirements.
    std::vector<Requirement> requirements;

    bool is_unfollowed() const {
        return has_need(requirements, Need::pointer_loaded) ||
               has_need(requirements, Need::pointer_from_number);
    }
    bool may_be_global() const { return !arrays.empty() || is_unfollowed(); }
};

/// Traces pointers back to arguments, variables and stored values, and lists each as an array when
/// first met.
class PointerTracer {
public:
    PointerTracer(const Options& options, std::vector<Array>& arrays)
        : options_(options), arrays_(arrays) {}

    const Origins& origins(const llvm::Value* pointer);
    /// The same for a pointer that is derived from no other, even while it is being traced.
    Origins origins_of_base(const llvm::Value* base);
    /// Forgets the arrays and all that has been traced, and follows no stored pointer from now on.
    void start_again(bool follows_integers);
    StoredValues& stored() { return stored_; }
    const StoredValues& stored() const { return stored_; }
    std::string name_of(const llvm::Argument& parameter, std::uint64_t offset) const;
    /// "'a'", or "'a' or 'b'".
    std::string describe(const Origins& origins) const;

private:
    void add_source(const llvm::Value* source, Origins& origins);
    void add_lookup(const LookupCall& lookup, Origins& origins);
    std::vector<ArrayIndex> handles_from(const llvm::Value& source);
    void add_variable(const llvm::GlobalVariable& variable, Origins& origins);
    ArrayIndex array_at(const llvm::Argument& parameter, std::uint64_t offset);

    const Options& options_;
    std::vector<Array>& arrays_;
    std::map<const llvm::Value*, Origins> origins_;
    StoredValues stored_{*this, options_, arrays_};
};

/// Whether a constant has an address in it that differs from GPU to GPU.
bool holds_address(const llvm::Constant& constant);

/// A place in a struct that is passed by value.
struct ParameterPlace {
    const llvm::Argument* parameter;
    std::uint64_t offset;    ///< The constant part.
    bool is_exact;           ///< False if a run-time subscript is added to it.
    bool is_bumped = false;  ///< The subscript is added to a pointer that may be an array's end.
};

std::optional<ParameterPlace> parameter_place(const llvm::Value* address);

/// The offsets in the struct, from the first to past the last, that `size` bytes at `place` may
/// have.
std::pair<std::uint64_t, std::uint64_t> bytes_within_reach(const ParameterPlace& place,
                                                           std::uint64_t size);

/// The offsets in a by-value struct of the pointers that `size` bytes at `place` may overlap.
std::vector<std::uint64_t> pointer_fields(const ParameterPlace& place, std::uint64_t size);

}  // namespace gpupart::analysis
