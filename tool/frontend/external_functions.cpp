#include "tool/frontend/external_functions.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <llvm/IR/Module.h>

#include "analysis/external_calls.h"
#include "analysis/prepare/external_functions.h"
#include "analysis/survey/survey.h"
#include "tool/frontend/declarations.h"
#include "tool/frontend/host_names.h"
#include "tool/frontend/rejected_code.h"
#include "tool/frontend/undefined_constants.h"
#include "tool/frontend/user_source.h"

namespace gpupart::tool {

ExternalFunctions::ExternalFunctions(const ParsedFile& file) : file_(file) {
    if (!file.ast.getLangOpts().GPURelocatableDeviceCode) return;
    for (llvm::Function& function : file.module) {
        const auto* declaration =
            llvm::dyn_cast_or_null<clang::FunctionDecl>(file.declaration_of(function.getName()));
        if (!declaration || declaration->hasAttr<clang::CUDAGlobalAttr>() ||
            !file.source.is_users(pattern_of(*declaration).getLocation()))
            continue;
        if (function.isDeclaration())
            analysis::mark_as_external(function);
        else if (!function.isDiscardableIfUnused() && analysis::may_be_external(function))
            probes_.push_back(
                {declaration->isDefined() ? declaration->getDefinition() : declaration, &function,
                 nullptr});
    }
    for (Probe& each : probes_) {
        each.probe = &analysis::add_probe(*each.function);
        // The runtime knows stored values only for kernels.
        analysis::follow_no_stored_values(*each.probe);
    }
}

std::vector<DeviceFunction> ExternalFunctions::describe(
    const analysis::ModuleAnalysis& module) const {
    std::vector<DeviceFunction> functions;
    functions.reserve(probes_.size());
    for (const Probe& probe : probes_) functions.push_back(describe(module, probe));
    return functions;
}

DeviceFunction ExternalFunctions::describe(const analysis::ModuleAnalysis& module,
                                           const Probe& probe) const {
    DeviceFunction result{{}, unsigned(probe.function->arg_size())};
    Kernel& summary = result.summary;
    summary.name = display_name(*probe.declaration);
    summary.symbol = probe.function->getName().str();
    summary.place = file_.source.place(pattern_of(*probe.declaration).getLocation());

    analysis::Options options;
    options.ieee_floats = file_.pass.ieee_floats;
    options.optimised = file_.pass.optimised;
    summary.analysis = module.analyze_probe(*probe.probe, options);
    result.cooperates = analysis::cooperates(*probe.probe);
    for (const auto& [need, subject, where, part_of] : summary.analysis.requirements)
        summary.requirements.push_back(
            {need, subject, file_.source.place(where).value_or(summary.place), part_of});
    for (const clang::VarDecl* constant : undefined_constants(*probe.declaration))
        summary.requirements.push_back({Need::undefined_constant,
                                        analysis::quoted(constant->getNameAsString()),
                                        file_.source.place(constant->getLocation())});
    if (summary.is_foreign()) blame_rejected_code(rejected_code_in(*probe.function), summary);
    for (const analysis::Array& array : summary.analysis.arrays)
        summary.arrays.push_back(array.symbol.empty() ? ArraySource()
                                                      : variable_source(file_, array, summary));
    return result;
}

}  // namespace gpupart::tool
