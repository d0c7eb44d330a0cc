// Spells NVVM intrinsics as PTX.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gpupart::simcc {

/// The instruction for "llvm.nvvm.…", with $0, $1, ... for its results and then its arguments. An
/// unknown intrinsic gives an unknown instruction. `caller` is the function that calls it.
std::string ptx_of_intrinsic(std::string_view intrinsic, std::size_t operands,
                             std::string_view caller);

}  // namespace gpupart::simcc
