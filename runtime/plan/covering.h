// Plans over the covering grid of a strided loop.
//
// Such a plan may give two iterations of one thread to different devices, which then run them at
// once. The compiler cannot know whether that matters: `a[i] = a[i - lag]` is free of races if
// `lag` happens to be the number of threads, and so is any loop that one thread runs alone. The
// footprints tell.
#pragma once

#include <optional>

#include "runtime/plan/launch_plan.h"

namespace gpupart::plan {

/// Whether one side changes bytes that the other touches, other than by a reduction that both
/// apply.
bool conflict(const Usage& a, const Usage& b);
bool conflict(const Usages& a, const Usages& b);

/// Whether that holds of any two of a plan's partitions.
bool partitions_conflict(const LaunchPlan& plan);

/// The same launch with the loop's covering grid. Nothing if it must keep its own.
std::optional<LaunchRequest> covering_request(LaunchRequest own, const StridedLoop& loop);

/// Whether a plan over the covering grid computes what the launch does with its own grid.
bool keeps_results(const LaunchPlan& plan, const LaunchRequest& covering, Axis axis, Dim3 own_grid);

/// How many blocks along the axis should share a partition of the covering grid. Short blocks leave
/// a GPU idle between them, so threads keep as many iterations as they have in the program's own
/// grid, while enough blocks remain. The most that could be launched would fill the device `waves`
/// times.
unsigned blocks_to_launch(const Partition& partition, Axis axis, Dim3 own_grid, double waves);

}  // namespace gpupart::plan
