// What a launch needs for the shared view, beyond its instructions.
//
// A kernel that follows loaded pointers may touch any allocation, so home's replicas must have all
// data, and all other work is ordered against it. Unlike foreign work it costs the other replicas
// nothing if it only reads.
#pragma once

#include "runtime/exec/planning/planner.h"

namespace gpupart::exec {

/// Makes all data current in the view if the kernel follows loaded pointers. Eviction and moving
/// pages can undo that, so it belongs to each attempt to reserve memory. False if there is too
/// little.
bool show_targets(const BoundLaunch& launch, Resources& resources);

/// Makes memory fit for the kernel wherever it will run, before it is planned. False, with a fault,
/// if there is too little.
bool prepare_memory(const BoundLaunch& launch, Resources& resources, FunctionRef<Need()> need);

/// Opens what the plan uses in the view to all GPUs, and lets the plan have its say on the pages.
/// True if the launch must be planned again for that.
bool arrange_view(PlannedLaunch& launch, const plan::LaunchPlan& plan, Resources& resources);
/// The same for a launch that runs at home.
bool arrange_at_home(PlannedLaunch& launch, const plan::LaunchPlan& plan, Resources& resources);

/// Gets the memory for the copies of variables that the plan uses in the view.
bool back_variables(const BoundLaunch& launch, const plan::LaunchPlan& plan);

/// Calls `enqueue` for the partitions, with what must come before and after them in the lanes.
void run_in_view(const BoundLaunch& launch, const plan::LaunchPlan& plan, Resources& resources,
                 FunctionRef<void()> enqueue);

/// Called once a kernel that may write anywhere has been committed.
void note_writes_anywhere(Resources& resources);

}  // namespace gpupart::exec
