// Which of a kernel's arrays its inspectors serve, in words.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/result/kernel.h"

namespace gpupart::tool {

/// The names of the arrays that an array's inspected footprint depends on. There is no list unless
/// it has loose accesses, and inspectors mark them all.
std::optional<std::vector<std::string>> index_arrays_of(const analysis::KernelAnalysis& analysis,
                                                        unsigned array);

/// "'a', 'b' and 'c'", or "the kernel's arguments" for no index array at all.
std::string listed(const std::vector<std::string>& names);

}  // namespace gpupart::tool
