#include "analysis/strided_loop.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "analysis/accesses.h"
#include "analysis/grid_stride/grid_flow.h"
#include "analysis/grid_stride/independence.h"
#include "analysis/grid_stride/passes.h"
#include "analysis/grid_stride/stage_order.h"
#include "analysis/prepare/parameters.h"
#include "analysis/symbolic/polynomial.h"

namespace gpupart::analysis {
namespace {

using llvm::Instruction;
using llvm::Loop;

/// Specialises the kernel for a grid that extends along x alone.
void flatten_grid(llvm::Function& kernel) {
    for (const unsigned axis : {1, 2})
        for (const auto& [name, value] : {std::pair("ctaid", 0), std::pair("nctaid", 1)})
            for (Instruction* read : reads_of(kernel, name, axis))
                read->replaceAllUsesWith(llvm::ConstantInt::get(read->getType(), value));
}

/// A covering grid is cut only along its loop, so inner loops along other axes stay whole.
KernelAnalysis analyze_covered(llvm::Function& kernel, Options options, bool gives_verdict) {
    options.gives_verdicts = gives_verdict;
    return analyze_accesses(kernel, options, Gaps::fill);
}

/// The footprint of each stage, with the gates of the others shut.
std::vector<FootprintFormula> stage_footprints(llvm::Function& kernel, const Options& options,
                                               llvm::ArrayRef<Stage> stages) {
    std::vector<llvm::Value*> tests;
    for (const Stage& stage : stages) {
        tests.push_back(stage.gate.branch->getCondition());
        force(stage.gate, false);
    }
    std::vector<FootprintFormula> footprints;
    for (const auto& [stage, test] : llvm::zip(stages, tests)) {
        stage.gate.branch->setCondition(test);
        footprints.push_back(analyze_covered(kernel, options, /*gives_verdict=*/false).footprint);
        force(stage.gate, false);
    }
    return footprints;
}

std::uint64_t flag_bit(std::size_t array) { return array < 64 ? std::uint64_t(1) << array : 0; }

/// The runtime keeps the program's grid if iterations on different devices may write the same
/// bytes: two of them might be one thread's, and the later must win.
std::vector<Remark> likely_conflicts(const StridedLoop& loop) {
    std::vector<Remark> conflicts;
    for (const Cut& cut : loop.covered->verdict.cuts) {
        for (const ArrayVerdict& array : cut.arrays) {
            if (cut.axis != loop.axis || array.sharing != Sharing::reconciled ||
                (loop.flags & flag_bit(array.array)))
                continue;
            conflicts.push_back(
                loop_hindrance("two iterations of one thread may write the same element of " +
                                   quoted(loop.covered->arrays[array.array].name),
                               loop.where,
                               "launch a thread for each iteration, or write with an atomic whose "
                               "result is not used"));
        }
    }
    return conflicts;
}

bool have_same_arrays(const KernelAnalysis& a, const KernelAnalysis& b) {
    return llvm::equal(a.arrays, b.arrays,
                       [](const Array& x, const Array& y) { return x.name == y.name; });
}

/// Divides a loop into passes, for which it changes the kernel. The hindrances stay in the result,
/// since they still hold if the loop's text cannot be rewritten.
void find_passes(llvm::Function& kernel, Options options, StridedLoop found, bool is_flat,
                 KernelAnalysis& result) {
    std::optional<Passes> passes;
    try {
        passes = prove_passes(kernel, options, found.axis, is_flat);
    } catch (const TooComplex&) {
        return;
    }
    if (!passes) return;
    const auto is_inside = [&loop = passes->loop](const Instruction& access) {
        return loop.contains(access.getParent());
    };
    const bool gives_verdict = std::exchange(options.gives_verdicts, false);
    passes->state.outer = analyze_accesses(kernel, options, Gaps::fill, {}, is_inside);
    keep_one_iteration(kernel, *passes, found.axis);
    options.gives_verdicts = gives_verdict;
    found.covered = std::make_shared<KernelAnalysis>(
        analyze_accesses(kernel, options, Gaps::fill, {}, std::not_fn(is_inside)));
    for (const KernelAnalysis* part : {&std::as_const(passes->state.outer), found.covered.get()})
        if (has_obstacle(part->requirements) || needs_view(part->requirements) ||
            !have_same_arrays(result, *part))
            return;
    if (!likely_conflicts(found).empty()) return;
    found.covering = std::move(passes->covering);
    found.carried = std::make_shared<CarriedState>(std::move(passes->state));
    result.loop = std::move(found);
}

}  // namespace

void find_strided_loop(llvm::Function& kernel, const Options& options, KernelAnalysis& result) {
    StridedLoop found;
    std::vector<unsigned> axes;
    const llvm::DominatorTree dominators(kernel);
    const llvm::LoopInfo loops(dominators);
    for (const Loop* loop : loops.getLoopsInPreorder()) {
        axes = stride_axes(kernel, *loop, loops);
        found.where = inline_stack(loop->getHeader()->back());
        if (!axes.empty()) break;
    }
    if (axes.empty()) return;
    // The proof cannot see a variable that is unset at first and later always has one value. An
    // optimiser gives it that value from the start, but without one only its own thread has it.
    if (!options.optimised) {
        result.loop_hindrances.push_back(loop_hindrance("the file is compiled with -G", found.where,
                                                        "leave out -G, or use -lineinfo"));
        if (!options.gives_verdicts) return;
    }
    found.axis = axes.front();
    for (const auto& [index, array] : llvm::enumerate(result.arrays))
        if (array.is_flag) found.flags |= flag_bit(index);
    // A rank in the whole grid, as cooperative groups give, follows the block in a flat grid only.
    const bool is_flat = axes.size() > 1 && found.axis == 0;

    llvm::ValueToValueMapTy copies;
    llvm::Function& copy = *llvm::CloneFunction(&kernel, copies);
    const llvm::scope_exit erase([&copy] { copy.eraseFromParent(); });
    if (is_flat) flatten_grid(copy);
    Independence proof;
    try {
        proof = prove_independence(copy, options, found.axis, is_flat);
    } catch (const TooComplex&) {
        return;
    }
    llvm::append_range(result.loop_hindrances, proof.hindrances);
    if (!options.optimised || has_obstacle(result.requirements)) return;
    if (!proof.hindrances.empty()) return find_passes(copy, options, found, is_flat, result);

    // With the guards open, what is read before the stages is in the footprint of every block.
    for (const Gate& guard : proof.guards) force(guard, true);
    const bool in_a_row = run_in_a_row(proof.stages);
    for (const Stage& stage : proof.stages)
        if (stage.latch) keep_first_iteration(stage);
    found.covered =
        std::make_shared<KernelAnalysis>(analyze_covered(copy, options, options.gives_verdicts));
    if (has_obstacle(found.covered->requirements) || needs_view(found.covered->requirements) ||
        !have_same_arrays(result, *found.covered))
        return;

    found.covering = std::move(proof.covering);
    if (in_a_row) found.covering.stages = stage_footprints(copy, options, proof.stages);
    for (const llvm::Argument& parameter : kernel.args())
        if (is_unchanged_struct(parameter)) found.unchanged_structs.insert(parameter.getArgNo());
    result.loop_hindrances = likely_conflicts(found);
    result.loop = std::move(found);
}

}  // namespace gpupart::analysis
