#include "analysis/kernel_analysis.h"

#include "analysis/accesses.h"
#include "analysis/strided_loop.h"
#include "analysis/work.h"

namespace gpupart::analysis {

KernelAnalysis analyze_kernel(llvm::Function& kernel, const Options& options) {
    KernelAnalysis result = analyze_accesses(kernel, options, Combs::keep);
    if (result.refusal) return result;

    result.work = estimate_work(kernel, options);
    find_strided_loop(kernel, options, result);
    if (result.loop) {
        mark_constants(result.arrays, result.loop->covering.definitions);
        mark_constants(result.arrays, result.loop->covered->footprint.definitions);
        for (const FootprintFormula& stage : result.loop->covering.stages)
            mark_constants(result.arrays, stage.definitions);
    }
    return result;
}

}  // namespace gpupart::analysis
