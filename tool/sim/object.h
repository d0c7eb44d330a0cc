// Joins a file's host code and its lowered device code, and compiles them to one object file.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Error.h>

#include "tool/sim/lower.h"

namespace gpupart::simcc {

/// Paths of bitcode files.
struct Bitcode {
    std::string host, device, math;
};

/// Leaves `output` as it was on failure.
llvm::Error write_object(const Bitcode& bitcode, const LoweringOptions& options,
                         llvm::StringRef output);

}  // namespace gpupart::simcc
