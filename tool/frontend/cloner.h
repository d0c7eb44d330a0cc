// Decides how a kernel is cloned, and which device functions are cloned with it.
//
// An offset clone shadows blockIdx and gridDim with locals, and calls clones of the device
// functions that read them. Whatever the AST allows is rewritten, and the result is then checked
// against the IR: every read that the analysis found must be a shadowed one, reached through
// rewritten calls only. If one is not, the clone keeps the kernel's text and is launched with the
// whole grid.
//
// The atomics and fences that are to hold across GPUs are rewritten and checked in the same way.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <functional>
#include <map>
#include <set>

#include "analysis/result/view.h"
#include "tool/frontend/clone_text.h"
#include "tool/frontend/declarations.h"
#include "tool/frontend/function_facts.h"

namespace gpupart::tool {

struct Clone {
    std::string name;
    std::vector<Edit> edits;
    std::optional<Finding> whole_grid;  ///< Why it is no offset clone.
    /// Whether it rewrites the operation at this place. Only a kernel's first clone says.
    std::function<bool(const analysis::InlineStack&)> gives_system_scope = {};
};

class Cloner {
public:
    Cloner(const UserSource& source, const Declarations& declarations)
        : source_(source), declarations_(declarations) {}

    /// Adds what the kernel's text requires of any clone.
    void add_requirements(const clang::FunctionDecl& pattern,
                          std::vector<Requirement>& requirements);

    /// Has the kernel's clones try to give these operations system scope. Kernels share the clones
    /// of device functions, so this must be called for all of them before any is cloned.
    void ask_for_system_scope(const clang::FunctionDecl& pattern,
                              llvm::ArrayRef<analysis::ScopedOperation> operations);

    /// Has the kernel's clones redirect these variables, and not only its __managed__ ones.
    void redirect(const clang::FunctionDecl& pattern, Redirected variables) {
        redirected_[&pattern] = std::move(variables);
    }

    /// Gives no clone if the kernel's file cannot be edited. `grid_reads` are those of all the
    /// instantiations that the clone is for. An offset clone tests its threads along `tested_axes`.
    std::optional<Clone> clone(const clang::FunctionDecl& pattern,
                               llvm::ArrayRef<analysis::InlineStack> grid_reads,
                               unsigned tested_axes);

    /// A second clone for a kernel that has an offset clone of this name. The edits are those that
    /// it needs beyond that one's.
    std::optional<Clone> loop_clone(const clang::FunctionDecl& pattern, const std::string& name,
                                    const BlockLoop& loop);

    /// Likewise for a loop that is divided into passes. The edits include those to the functions
    /// that the kernel calls. There is no clone if an earlier one needs other changes to them.
    std::optional<Clone> pass_clone(const std::string& name, const PassText& text, unsigned axis);

private:
    struct Rewritten;
    using Position = std::tuple<std::string, unsigned, unsigned>;
    using Answers = std::map<const clang::FunctionDecl*, bool>;

    bool can_copy(const clang::FunctionDecl& device_function);
    std::size_t pass_variant(const PassText::Function& function, unsigned axis);
    std::optional<std::vector<Edit>> pass_edits(const std::string& name,
                                                const PassText::Function& function, unsigned axis);

    const FunctionFacts& facts(const clang::FunctionDecl& pattern);
    Position position_of(clang::SourceLocation location) const;
    bool reaches(const clang::FunctionDecl& pattern, Answers& answers,
                 llvm::function_ref<bool(const FunctionFacts&)> is_wanted);
    bool reads_grid(const clang::FunctionDecl& pattern);
    /// Whether the function leads to an operation that is to have system scope.
    bool needs_scope(const clang::FunctionDecl& pattern);
    void add_scope_changes(const clang::FunctionDecl& pattern, BodyChanges& changes);
    void collect_scopes(const clang::FunctionDecl& pattern, const CloneText& text,
                        Rewritten& rewritten);
    /// What any clone needs in order to see the name, the lines and the variables of its original.
    BodyChanges position_changes(const clang::FunctionDecl& pattern);
    BodyChanges own_offset_changes(const clang::FunctionDecl& pattern);
    /// The same with the calls that lead to other clones.
    BodyChanges offset_changes(const clang::FunctionDecl& pattern);
    bool can_clone(const clang::FunctionDecl& pattern);
    const std::optional<CloneText>& device_clone(const clang::FunctionDecl& pattern);
    void collect(const clang::FunctionDecl& pattern, const CloneText& text, Rewritten& rewritten);
    std::string unique_name(const clang::FunctionDecl& kernel);

    const UserSource& source_;
    const Declarations& declarations_;
    std::map<const clang::FunctionDecl*, FunctionFacts> facts_;
    Answers reads_grid_, needs_scope_, can_clone_;
    std::set<const clang::FunctionDecl*> scoped_kernels_;
    std::set<Position> scoped_calls_;
    std::map<const clang::FunctionDecl*, Redirected> redirected_;
    std::map<const clang::FunctionDecl*, std::optional<CloneText>> device_clones_;
    /// For each function, the axes and changes that its instantiations need, without repeats.
    std::map<clang::SourceLocation, std::vector<std::pair<unsigned, std::vector<TokenChange>>>>
        pass_variants_;
    llvm::StringMap<unsigned> name_uses_;
};

}  // namespace gpupart::tool
