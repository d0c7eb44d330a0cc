// Prints a kernel's footprint formula as a C++ function.
#pragma once

#include <string>

#include "analysis/kernel_analysis.h"

namespace gpupart::tool {

/// The definition of `static void NAME(const gpupart::Launch&, gpupart::Footprint&)`, with each
/// access map as a comment. It numbers arrays as `kernel.arrays` does, names none of the user's
/// types, and needs only <gpupart/gpupart.h>. Requires `kernel.arrays_complete`.
std::string footprint_function(const analysis::KernelAnalysis& kernel, const std::string& name);

}  // namespace gpupart::tool
