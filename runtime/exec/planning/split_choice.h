// Chooses the grid that a launch is split over, and where it is cut.
#pragma once

#include <optional>

#include "runtime/exec/planning/plan_cache.h"
#include "runtime/plan/races.h"

namespace gpupart::exec {

struct SplitChoice {
    std::optional<plan::LaunchPlan> plan;
    Reason obstacle = {};   ///< Why there is no plan.
    double block_time = 0;  ///< The guess for one block of the plan's grid.
};

/// What decides how a launch is divided, besides the launch itself.
struct SplitOptions {
    bool reorders;     ///< The launch must use fixed passes if it can, wherever it runs.
    bool inputs_rest;  ///< What it reads has not changed for several launches.
    bool near_data;    ///< Each block goes to its data, whatever the balance.
    Services services = {};
};

/// The fixed passes for home alone, if the launch can have them.
std::optional<plan::LaunchPlan> fixed_passes_at_home(const BoundLaunch& launch);

Reason reason_of(const plan::Race& race, const KernelInfo& kernel);

/// `own_block_time` is the guess for the launch's own grid, or 0 if no guess is wanted.
SplitChoice choose_split(const BoundLaunch& launch, const plan::Machine& machine, int devices,
                         PlanCache& cache, double own_block_time, const SplitOptions& options = {});

}  // namespace gpupart::exec
