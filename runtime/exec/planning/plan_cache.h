// The plans of one kernel's recent launches.
//
// A plan depends on the grid, the pointers, the allocations' states and the boxes that the
// footprint function reports. States recur in a loop, and are compared by identity. Equal arguments
// imply equal boxes; if an argument has changed, such as a step number, the boxes are computed and
// compared. Neither way of finding a plan allocates memory.
#pragma once

#include <list>
#include <optional>
#include <vector>

#include "runtime/exec/base/reason.h"
#include "runtime/exec/planning/bound_launch.h"
#include "runtime/plan/cost.h"
#include "runtime/plan/split.h"

namespace gpupart::exec {

/// A plan, with its instructions and the states that it leaves the allocations in.
struct ReadyPlan {
    /// Plans the whole launch for home.
    explicit ReadyPlan(const BoundLaunch& launch);
    /// Takes a split. Until its memory is reserved, the routes of its merges are guessed.
    ReadyPlan(plan::LaunchPlan split, const BoundLaunch& launch, const plan::Machine& machine);
    /// The instructions point into the plan, so it can be moved but not copied.
    ReadyPlan(ReadyPlan&&) = default;
    ReadyPlan& operator=(ReadyPlan&&) = default;

    plan::LaunchPlan plan;
    plan::Instructions instructions;
    plan::SmallVector<State, 4> after;

    /// Whether it still has the memory that it had at the last `note_backed`.
    bool is_backed(const BoundLaunch& launch, const DeviceMemory& memory) const;
    void note_backed(const BoundLaunch& launch, const DeviceMemory& memory);

private:
    std::optional<std::uint64_t> backed_;
};

/// What is known about one launch. Each part is worked out when it is first needed.
struct LaunchPlans {
    /// The ownership must still be the one that the launch has found.
    ReadyPlan& at_home(const BoundLaunch& launch) {
        return home_plan ? *home_plan : home_plan.emplace(launch);
    }

    plan::Boxes boxes = {};  ///< The footprint of the whole grid.
    Reason obstacle = {};    ///< Why the launch is never split, if anything is known to forbid it.
    Reason hindrance = {};   ///< What memory that the host shares does to the split's cost.
    bool probed = false;     ///< The search for a race has been made.
    std::optional<ReadyPlan> split = {}, home_plan = {};
    /// Under GPUPART_REORDER=1, the fixed passes that run at home in place of the original kernel.
    std::optional<std::optional<ReadyPlan>> passes_at_home = {};
    /// See Planner::is_small, which has not been asked if this is unset.
    std::optional<bool> is_small = {};
    Offset accessed = 0;         ///< The bytes that it reads and writes, if it is small.
    Services services = {};      ///< Those that `split` was planned with.
    bool inputs_rest = false;    ///< As it was when `split` was chosen.
    bool split_is_near = false;  ///< `split` runs the blocks where their data is.
    int split_devices = 0;       ///< How many devices `split` was free to use.
    double block_time = 0;       ///< The guess for one block, which is 0 until the loads are known.
    struct Loads {
        plan::Load home, split;
    } loads = {};
};

class PlanCache {
public:
    /// Null if the launch is new.
    LaunchPlans* find(const BoundLaunch& launch);
    /// Makes an entry, with only its boxes filled in, for the launch that `find` has just missed.
    /// It stays in its place until a later call replaces it.
    LaunchPlans& add(const BoundLaunch& launch);
    /// This is false once so many launches in a row were new that the cache is of no use.
    bool plans_recur() const;
    plan::CutMemory& last_cut() { return last_cut_; }

private:
    struct Entry {
        Dim3 grid, block;
        ShortList<const void*> pointers;
        ShortList<State> states;
        std::vector<char> values;
        LaunchPlans plans;

        bool same_but_for_values(const BoundLaunch& launch) const;
    };

    bool same_boxes(const BoundLaunch& launch, const LaunchPlans& plans);

    std::list<Entry> entries_;  ///< The latest first.
    plan::CutMemory last_cut_;
    /// The values and boxes of the launch that `find` has last compared. They are members so that
    /// their memory is used again.
    std::vector<char> values_;
    plan::Boxes whole_boxes_, partition_boxes_;
    std::size_t misses_in_a_row_ = 0;
};

}  // namespace gpupart::exec
