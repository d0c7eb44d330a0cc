// Which mechanism has served an array of a split launch, in the words of the statistics and report.
#pragma once

#include "runtime/exec/base/registry.h"
#include "runtime/plan/launch_plan.h"

namespace gpupart::watch {

constexpr const char* proved_footprint = "proved footprint";

/// That, "inspected footprint", "widened footprint" or "shared view". The array must
/// lie in that one of the plan's allocations.
const char* mechanism_of(const exec::KernelInfo& kernel, const plan::LaunchPlan& plan,
                         unsigned array, int allocation);

}  // namespace gpupart::watch
