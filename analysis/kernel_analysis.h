// From the device IR of a kernel to its access maps, and to what splitting it would require.
//
//   const ModuleAnalysis analysis(module);          // once: inline, promote locals, tidy loops
//   KernelAnalysis result = analysis.analyze(kernel, options);
//
// The module is what Clang's device side emits before any LLVM pass, with line tables and without
// libdevice. Each folder is one stage, and uses only the stages before it:
//
//   result, prepare, survey, symbolic, unset, footprint, grid_stride, inspect, explain
//
// The files beside this one call the stages in turn.
#pragma once

#include <map>

#include "analysis/prepare/unset_marks.h"
#include "analysis/result/kernel.h"

namespace llvm {
class Function;
}

namespace gpupart::analysis {

class ModuleAnalysis {
public:
    /// Brings the module's kernels into the form that the analysis reads. A caller that wants only
    /// some kernels analysed saves time by erasing the rest first.
    explicit ModuleAnalysis(llvm::Module& module);

    KernelAnalysis analyze(llvm::Function& kernel, const Options& options) const;
    /// For a probe, as external_functions.h describes it.
    KernelAnalysis analyze_probe(llvm::Function& probe, Options options) const;

private:
    /// The reads of unset variables are found during preparation, before the passes hide them.
    std::multimap<const llvm::Function*, std::pair<Variable, InlineStack>> unset_reads_;
};

}  // namespace gpupart::analysis
