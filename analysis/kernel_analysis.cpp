#include "analysis/kernel_analysis.h"

#include <llvm/IR/Instruction.h>

#include <cassert>

#include "analysis/accesses.h"
#include "analysis/external_calls.h"
#include "analysis/footprint/thread_cost.h"
#include "analysis/grid_stride/independence.h"
#include "analysis/grid_stride/thread_axes.h"
#include "analysis/inspect/inspectors.h"
#include "analysis/prepare/prepare.h"
#include "analysis/result/carried_state.h"
#include "analysis/strided_loop.h"
#include "analysis/unset/unset_reads.h"

namespace gpupart::analysis {
namespace {

void add_strided_loop(llvm::Function& kernel, const Options& options, KernelAnalysis& result) {
    find_strided_loop(kernel, options, result);
    // The launch's check of loops in a row compares addresses, and knows only those of arguments.
    if (result.loop && !result.loop->covering.stages.empty() &&
        llvm::any_of(result.arrays, [](const Array& array) { return array.place.has_value(); })) {
        result.loop_hindrances.push_back(loop_hindrance(
            "other parts of the kernel might access its loaded pointers in another order",
            result.loop->where, "give each loop a kernel of its own"));
        result.loop.reset();
    }
    if (result.loop) {
        assert(!has_obstacle(result.requirements) && "only a kernel that splits is covered");
        mark_constants(result.arrays, result.loop->covering.definitions);
        mark_constants(result.arrays, result.loop->covered->footprint.definitions);
        if (const auto& carried = result.loop->carried)
            mark_constants(result.arrays, carried->outer.footprint.definitions);
        for (const FootprintFormula& stage : result.loop->covering.stages)
            mark_constants(result.arrays, stage.definitions);
    }
}

}  // namespace

ModuleAnalysis::ModuleAnalysis(llvm::Module& module) {
    prepare_module(module, [this](const llvm::Function& kernel, llvm::Function& copy,
                                  const UnsetMarks& marks) {
        for (const UnsetRead& read : find_unset_reads(copy, marks))
            unset_reads_.insert({&kernel, {read.variable, inline_stack(*read.where)}});
    });
}

KernelAnalysis ModuleAnalysis::analyze(llvm::Function& kernel, const Options& options) const {
    std::vector<Requirement> unset;
    for (const auto& entry : llvm::make_range(unset_reads_.equal_range(&kernel))) {
        const auto& [variable, where] = entry.second;
        const bool is_local = options.local_name && !variable.function.empty();
        unset.push_back({Need::unset_read,
                         is_local ? options.local_name(variable.function, variable.name)
                                  : quoted(variable.name),
                         where});
    }
    KernelAnalysis result = analyze_accesses(kernel, options, Gaps::keep, std::move(unset));
    assert(result.groups.groups.size() == result.groups.boxes.arrays.size());
    find_external_calls(kernel, options, result);
    // Testing its threads slows a light kernel by 2 to 3%, so only one that may be a side does.
    if (result.strides_by_thread && result.requirements.empty())
        result.thread_axes = find_thread_axes(kernel);
    if (!has_obstacle(result.requirements))
        result.thread_cost = estimate_thread_cost(kernel, options);
    else if (!options.gives_verdicts || is_too_large(kernel))
        return result;

    // A kernel that needs the shared view keeps the program's grid.
    if (!needs_view(result.requirements)) add_strided_loop(kernel, options, result);
    find_inspectors(kernel, options, result);
    return result;
}

KernelAnalysis ModuleAnalysis::analyze_probe(llvm::Function& probe, Options options) const {
    options.stored_integers = StoredIntegers::none;
    options.gives_verdicts = false;
    hide_pointer_tests(probe);
    KernelAnalysis result = analyze(probe, options);
    check_probe(result);
    return result;
}

}  // namespace gpupart::analysis
