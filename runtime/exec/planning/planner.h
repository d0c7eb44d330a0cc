// Works out the footprints and the plans of bound launches, or finds them in the kernel's cache.
//
// The planner decides nothing and enqueues no launch. What rules a split out it leaves in the plans
// as their obstacle.
#pragma once

#include <unordered_map>

#include "runtime/exec/planning/inspections.h"
#include "runtime/exec/planning/plan_cache.h"
#include "runtime/exec/transfer/resources.h"

namespace gpupart::exec {

/// What is remembered of a kernel from one launch to the next.
struct KernelState {
    PlanCache cache;
    Inspections inspections;
    int revision = 0;              ///< That of the devices that the cached plans are for.
    bool short_of_memory = false;  ///< Its last split did not fit.
    bool has_raced = false;        ///< The user has been told of a race.
    /// The writes to its inputs so far, and how many launches in a row have found no more.
    std::uint64_t input_writes = 0, launches_at_rest = 0;
    Offset split_bytes = 0;  ///< What the partitions of its latest split access, added up.
};

/// A launch whose footprint is known.
struct PlannedLaunch {
    const BoundLaunch& bound;
    KernelState& kernel;
    LaunchPlans* plans;      ///< They are for the present devices and ownership.
    bool costed;             ///< Its splits get loads, for the advisor to weigh.
    bool near_data = false;  ///< Its split runs each block where its data is: see plan/near_data.h.
    bool reorders = false;   ///< See SplitOptions.
    Services services = {};
    int served_devices = 0;    ///< The number of devices that the services were chosen for.
    bool is_arranged = false;  ///< It has had its say on where the view's pages lie.
};

class Planner {
public:
    explicit Planner(Resources& resources) : resources_(resources) {}

    PlannedLaunch footprints(const BoundLaunch& launch);
    /// Must be called once eviction has changed ownership, or opening has changed the devices.
    void refresh(PlannedLaunch& launch);

    /// Looks for a race without planning a split, so that the user hears of it at any size.
    void probe_for_race(const PlannedLaunch& launch);
    /// Whether the launch touches little beside the splits that have distributed its data, or has
    /// only one block and its data away from home.
    bool is_small(const PlannedLaunch& launch) const;
    /// Fills in the load at home.
    void cost_at_home(const PlannedLaunch& launch) const;
    ReadyPlan& at_home(const PlannedLaunch& launch) const;
    /// Chooses the services for a split over that many devices, and inspects if that is due.
    void serve(PlannedLaunch& launch, int devices);
    /// The plan for a split over that many devices at the most. Null if there is an obstacle.
    ReadyPlan* split(const PlannedLaunch& launch, int devices);
    /// How many more bytes the devices access under the kernel's fallback, as far as is known.
    Offset excess_of_fallback(const KernelInfo& kernel);

private:
    Resources& resources_;
    std::unordered_map<const KernelInfo*, KernelState> kernels_;
};

}  // namespace gpupart::exec
