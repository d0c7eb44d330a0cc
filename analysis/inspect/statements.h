// Turns a slice into the statements of an inspector.
//
// The statements nest as the dominators do. A basic block with one way in stands inside the branch
// that leads to it. Any other comes after all that may lead to it, under a flag that each of those
// edges sets, so it runs once even if the inspector has taken several ways.
#pragma once

#include "analysis/inspect/slice.h"

namespace gpupart::analysis {

/// Fills in the inspector's `values`, `sources` and `body`. Its `accesses` must be set.
void write_statements(llvm::ArrayRef<Mark> marks, const Slice& slice, const Flow& flow,
                      Operations& operations, const KnownValues& known,
                      const std::vector<Array>& arrays, Inspector& inspector);

}  // namespace gpupart::analysis
