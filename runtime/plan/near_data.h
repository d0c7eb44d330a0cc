// Where a small launch runs between large ones, such as one that updates a grid's edge.
//
// Balance does not matter for such a launch, so each block goes to the device that has its data,
// and the other devices get empty partitions. A top row thus runs on one device, and a side is cut
// where the rows are. If the kernel allows it, that cut runs through blocks, so nothing is fetched.
#pragma once

#include <optional>

#include "runtime/plan/launch_plan.h"

namespace gpupart::plan {

/// How many of the partitions have blocks.
int busy_devices(const std::vector<Partition>& partitions);

/// Whether home lacks some written bytes of the launch's allocations.
bool has_data_elsewhere(const LaunchRequest& request);

/// The device on which the whole launch moves least, or home unless that moves twice as much.
DeviceId nearest_device(const LaunchRequest& request, const GpuLeaders& leaders);

/// The plan for `leaders.size()` devices that moves least. With a loop whose iterations any thread
/// may run, the covering grid is tried too. For `thread_axes`, see register_thread_axes.
std::optional<LaunchPlan> plan_near_data(const LaunchRequest& own, const StridedLoop* loop,
                                         unsigned thread_axes, const GpuLeaders& leaders);

}  // namespace gpupart::plan
