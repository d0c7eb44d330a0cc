#include "tool/frontend/view_use.h"

#include <clang/AST/Decl.h>
#include <llvm/IR/Module.h>

#include "analysis/survey/pointers.h"
#include "gpupart/managed.h"
#include "tool/frontend/host_names.h"

namespace gpupart::tool {
namespace {

bool communicates(const Kernel& kernel) {
    return has_service(kernel.requirements, analysis::Service::communicates);
}

bool is_changed(const analysis::Array& array) { return array.store_unit != 0 || array.reduction; }

bool has_room_for_redirection(const Kernel& kernel) {
    constexpr std::uint64_t greatest_padding = 128;
    if (!kernel.spelling) return false;
    std::uint64_t bytes = sizeof(Redirection);
    for (const std::uint64_t size : kernel.spelling->parameter_sizes)
        bytes += size + std::min(size, greatest_padding);
    return bytes <= max_parameter_bytes;
}

}  // namespace

bool wants_system_scope(const Kernel& kernel) {
    const analysis::KernelAnalysis& analysis = kernel.analysis;
    if (!analysis.view || has_need(kernel.requirements, Need::external_call)) return false;
    if (communicates(kernel)) return true;
    if (analysis.view->device_scoped.empty())
        return kernel.needs_view() || !analysis.loose.empty() ||
               llvm::any_of(analysis.arrays, [](const auto& array) { return array.is_volatile; });
    // A clone that runs passes calls other copies of the device functions.
    if (kernel.runs_in_passes()) return false;
    const auto is_reduction = [](const auto& loose) {
        return loose.kind == analysis::AccessKind::reduce;
    };
    const auto may_meet = [](const analysis::Array& array) {
        return array.is_volatile ||
               (array.reduction && (!array.may_read.empty() || !array.may_write.empty()));
    };
    return kernel.needs_view() || llvm::any_of(analysis.loose, is_reduction) ||
           llvm::any_of(analysis.arrays, may_meet);
}

void judge_system_scope(const UserSource& source, const Clone& clone, Kernel& kernel) {
    if (!wants_system_scope(kernel)) return;
    kernel.has_system_scope = true;
    for (const auto& [subject, where] : kernel.analysis.view->device_scoped) {
        if (clone.gives_system_scope(where)) continue;
        kernel.has_system_scope = false;
        if (communicates(kernel))
            kernel.requirements.push_back(
                {Need::device_scope, subject, source.place(where).value_or(kernel.place)});
    }
}

Redirected redirect_variables(const ParsedFile& file, const ManagedVariables& variables,
                              const clang::FunctionDecl& pattern,
                              llvm::ArrayRef<Kernel*> instances) {
    Redirected slots = variables.redirected_by(pattern);
    const auto candidates = variables.redirectable.find(&pattern);
    if (candidates == variables.redirectable.end() || !llvm::all_of(instances, [](Kernel* kernel) {
            return communicates(*kernel) && has_room_for_redirection(*kernel);
        }))
        return slots;
    const auto variable_of = [&](const analysis::Array& array) -> const clang::Decl* {
        const clang::Decl* variable =
            array.symbol.empty() ? nullptr : file.declaration_of(array.symbol);
        return variable ? variable->getCanonicalDecl() : nullptr;
    };
    for (const clang::VarDecl* variable : candidates->second) {
        const auto changes_it = [&](const Kernel* kernel) {
            return llvm::any_of(kernel->analysis.arrays, [&](const analysis::Array& array) {
                return is_changed(array) && variable_of(array) == variable;
            });
        };
        if (slots.size() == Redirection::slots || llvm::none_of(instances, changes_it)) continue;
        for (Kernel* kernel : instances)
            for (const auto& [index, array] : llvm::enumerate(kernel->analysis.arrays))
                if (variable_of(array) == variable)
                    kernel->redirected.emplace_back(index, slots.size());
        slots.push_back(variable);
    }
    return slots;
}

bool has_private_addresses(const llvm::Module& module) {
    const llvm::Function* malloc = module.getFunction("malloc");
    // A kernel that reads one of the compiler's own tables has that among its requirements.
    return (malloc && !malloc->use_empty()) ||
           llvm::any_of(module.globals(), [](const llvm::GlobalVariable& variable) {
               return variable.hasInitializer() && !variable.getName().starts_with("llvm.") &&
                      (!variable.isConstant() || variable.isExternallyInitialized()) &&
                      analysis::holds_address(*variable.getInitializer());
           });
}

}  // namespace gpupart::tool
