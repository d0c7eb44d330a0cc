// Takes each access of a kernel through these steps: symbolic address and guard, affine form,
// projection, boxes. Where a step fails, the access gets a wider footprint.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <vector>

#include "analysis/result/kernel.h"
#include "analysis/symbolic/subscripts.h"

namespace gpupart::analysis {

/// Fills in all of a KernelAnalysis but its `loop`, `loop_hindrances`, `thread_cost` and
/// `inspectors`. `known` are the requirements that were found before the survey. The footprints
/// lack the accesses that `leaves_out` names.
KernelAnalysis analyze_accesses(
    llvm::Function& kernel, const Options& options, Gaps gaps, std::vector<Requirement> known = {},
    llvm::function_ref<bool(const llvm::Instruction&)> leaves_out = nullptr);

/// Notes in the arrays which __constant__ variables and stored values the definitions read.
void mark_constants(std::vector<Array>& arrays, const std::vector<Definition>& definitions);

}  // namespace gpupart::analysis
