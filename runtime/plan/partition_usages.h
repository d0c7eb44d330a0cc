// The usages of all partitions of a launch.
//
// Most partitions have the boxes of the one before them, further on in their arrays. Their usages
// are then copies that are moved as far, and need neither clipping nor unions.
#pragma once

#include <vector>

#include "runtime/plan/launch_request.h"

namespace gpupart::plan {

/// What `request.usages` gives for each list of boxes.
std::vector<Usages> usages_by_partition(const LaunchRequest& request,
                                        const std::vector<Boxes>& boxes);

}  // namespace gpupart::plan
