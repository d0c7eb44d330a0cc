// What it costs a split launch to use memory that is shared with the host, or the shared view.
#pragma once

#include "runtime/plan/cost.h"

namespace gpupart::plan {

/// Adds the plan's prefetches, page faults and remote accesses to its load. Returns the allocation
/// for which those take longest, if they take longer than the kernels.
std::optional<int> add_sharing(const LaunchPlan& plan, const Machine& machine, Load& load);

}  // namespace gpupart::plan
