// Runs a kernel's inspectors for the partitions of one cut, level by level, and reads their marks.
//
// Each partition is inspected on its own device, which first fetches the indices that it lacks. If
// that device is not open yet, home inspects the partition instead.
#pragma once

#include <optional>
#include <vector>

#include "runtime/exec/planning/bound_launch.h"
#include "runtime/exec/transfer/resources.h"

namespace gpupart::exec {

/// Waits for all work, and changes ownership. `request` has the grid that the partitions are cut
/// from. Nothing if the first level fails; if a later one does, its accesses stay loose.
std::optional<plan::Inspected> run_inspectors(const BoundLaunch& launch,
                                              const plan::LaunchRequest& request,
                                              std::vector<Partition> partitions,
                                              Resources& resources);

/// The values that an inspector takes from the launch's arguments.
std::vector<unsigned long long> values_for(const InspectorInfo& inspector,
                                           const BoundLaunch& launch);

}  // namespace gpupart::exec
