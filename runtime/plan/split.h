// Where to cut a grid.
//
// A grid is cut along one axis into a slab for each device. Only the axes that keep the most
// devices busy are tried, each with even borders and with borders moved to where the data lies now.
// The cut with the lowest score wins, and the score is in bytes:
//
//   what moves now between devices + horizon * (what partitions share + the cost of imbalance)
//
// Data that is still all at home is left out of the first term. Any cut must distribute it once,
// and that must not decide the axis that all later launches inherit.
#pragma once

#include <optional>

#include "runtime/plan/launch_plan.h"

namespace gpupart::plan {

/// The best plan for `leaders.size()` devices. Nothing if no cut can be planned. Requires at least
/// two devices and two blocks.
std::optional<LaunchPlan> choose_split(const LaunchRequest& request, const GpuLeaders& leaders);

}  // namespace gpupart::plan
