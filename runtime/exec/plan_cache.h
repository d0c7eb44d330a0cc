// The plans of one kernel's recent launches.
//
// A plan depends on the grid, the pointers, the allocations' states and the boxes that the
// footprint function reports. States recur in a loop, and are compared by identity. Equal arguments
// imply equal boxes; if an argument has changed, such as a step number, the boxes are computed and
// compared.
#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "runtime/exec/bound_launch.h"
#include "runtime/plan/cost.h"

namespace gpupart::exec {

/// A plan, and the states that it leaves the allocations in.
struct ReadyPlan {
    ReadyPlan(plan::LaunchPlan launch_plan, const BoundLaunch& launch);

    plan::LaunchPlan plan;
    std::vector<State> after;
};

/// What is known about one launch.
struct LaunchPlans {
    ReadyPlan at_home;
    std::string obstacle = {};  ///< Why the launch is never split; empty if none is known.
    bool foreign = false;       ///< The obstacle also makes `at_home` unsafe.
    std::optional<ReadyPlan> split = {};
    plan::Estimate estimate = {};  ///< Of `split`.
};

class PlanCache {
public:
    /// Null if the launch is new.
    LaunchPlans* find(const BoundLaunch& launch);
    /// The result is valid until the next call.
    LaunchPlans& add(const BoundLaunch& launch, LaunchPlans plans);
    /// False once so many launches in a row were new that the cache is of no use.
    bool plans_recur() const;

private:
    struct Entry {
        Dim3 grid, block;
        std::vector<const void*> pointers;
        std::vector<State> states;
        std::vector<char> arguments;
        LaunchPlans plans;

        bool same_but_for_arguments(const BoundLaunch& launch) const;
    };

    std::list<Entry> entries_;  ///< The latest first.
    std::size_t misses_in_a_row_ = 0;
};

}  // namespace gpupart::exec
