// What the user is told of a kernel's widened accesses, given the mechanisms that serve them.
#pragma once

#include <vector>

#include "tool/frontend/user_source.h"

namespace gpupart::tool {

/// The kernel must have its analysis and that one's requirements.
std::vector<Finding> widenings_of(const UserSource& source, const Kernel& kernel);

}  // namespace gpupart::tool
