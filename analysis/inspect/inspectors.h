// Makes the inspectors of a kernel, level by level. <gpupart/inspector.h> says what they do.
//
// The first level may load from the arrays that the kernel never writes and whose reads are not
// loose. Each later one may also load from those whose reads have been marked. A level takes each
// loose kind of access to an array for which it knows the addresses of all the accesses.
#pragma once

#include "analysis/result/kernel.h"

namespace gpupart::analysis {

/// Fills in `result.inspectors`, for which the rest of `result` must be complete.
void find_inspectors(llvm::Function& kernel, const Options& options, KernelAnalysis& result);

}  // namespace gpupart::analysis
