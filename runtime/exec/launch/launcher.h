// Takes each launch through the same steps, one way:
//
//   bind -> footprints -> ranked candidates -> the first that fits -> instructions -> back end
//
// A launch is *split* if nothing stands in the way and it pays. Otherwise the original kernel runs
// at *home*, which fetches only its footprint. Two kinds of launch leave before they are planned.
// One whose footprint is unknown, or lies in unknown memory, is *foreign*: home fetches everything.
// And while home has everything anyway, a launch that is sure to stay there runs at once.
#pragma once

#include "runtime/exec/launch/candidates.h"
#include "runtime/exec/launch/launch_runner.h"
#include "runtime/exec/planning/mirror_reader.h"

namespace gpupart::exec {

class Launcher {
public:
    Launcher(const Settings& settings, Resources& resources)
        : mode_(settings.split), reorder_(settings.reorder), resources_(resources) {}

    LaunchOutcome launch(const LaunchCall& call);
    Clones& clones() { return clones_; }
    Advisor& advisor() { return advisor_; }

private:
    Reason obstacle_in_call(const LaunchCall& call) const;
    bool may_reorder(const LaunchCall& call) const;
    bool can_run_passes_at_home(const LaunchCall& call, PlannedLaunch& launch);
    bool skips_planning(const Reason& obstacle, const Advisor::Record* record) const;
    std::optional<LaunchOutcome> plan_and_run(const LaunchCall& call, const KernelInfo& kernel,
                                              const Reason& obstacle, Advisor::Record* record);
    bool follows_data(const PlannedLaunch& launch, const Reason& obstacle, Advisor::Record* record);
    Preference prefer(PlannedLaunch& launch, Advisor::Record* record);
    Choice first_that_fits(const LaunchCall& call, PlannedLaunch& launch, Advisor::Record* record,
                           const Preference& preference);
    bool renew(PlannedLaunch& launch, const Candidate& candidate);
    Reason fit_split(const LaunchCall& call, PlannedLaunch& launch, const Candidate& candidate);
    bool fit_at_home(const LaunchCall& call, PlannedLaunch& launch, const Candidate& candidate,
                     const Reason& reason);
    void note_outcome(const Advisor::Record* record, bool split);

    SplitMode mode_;
    bool reorder_;
    Resources& resources_;
    Planner planner_{resources_};
    MirrorReader reader_{resources_};
    LinkedCopies linked_{resources_};
    Advisor advisor_{resources_};
    Clones clones_{resources_.devices};
    LaunchRunner runner_{resources_, clones_};
    std::uint64_t idle_ =
        0;  ///< How many launches in a row no other device could have helped with.
};

}  // namespace gpupart::exec
