// Bounds what is loaded from a table whose entries are all in the source, such as a stencil's
// offsets.
#pragma once

#include <optional>

#include "gpupart/range.h"

namespace llvm {
class LoadInst;
}

namespace gpupart::analysis {

/// For an integer from a const array, or from a local one that only constants are stored to.
std::optional<Range> table_range(const llvm::LoadInst& load);

}  // namespace gpupart::analysis
