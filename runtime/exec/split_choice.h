// Chooses the grid that a launch is split over, and where it is cut.
#pragma once

#include <optional>

#include "runtime/exec/plan_cache.h"

namespace gpupart::exec {

struct SplitChoice {
    std::optional<plan::LaunchPlan> plan;
    const char* obstacle = nullptr;  ///< Why there is no plan.
    double block_time = 0;           ///< Of a block of the plan's grid, by plan::block_time.
};

constexpr const char* one_block = "the grid has only one block";

/// `block_time` is left 0 unless `timed`.
SplitChoice choose_split(const BoundLaunch& launch, const plan::Machine& machine, int width,
                         PlanCache& cache, bool timed);

}  // namespace gpupart::exec
