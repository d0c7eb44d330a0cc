#include "runtime/exec/launch/launcher.h"

#include <algorithm>

#include "runtime/exec/base/observer.h"
#include "runtime/exec/launch/shared_memory.h"
#include "runtime/exec/launch/view_launch.h"
#include "runtime/exec/planning/view_terms.h"

namespace gpupart::exec {

LaunchOutcome Launcher::launch(const LaunchCall& call) {
    const Reason obstacle = obstacle_in_call(call);
    if (obstacle.cause == Cause::invalid) return runner_.run_unplanned(call, obstacle);
    if (obstacle.has_effect(Effect::foreign) || (obstacle && call.kernel->follows_pointers()))
        return runner_.run_foreign(call, obstacle);
    // Split, such a launch makes the host wait for the last of its kind.
    if (!obstacle && call.kernel->prints) advisor_.note_wait();
    Advisor::Record* const record =
        !obstacle && mode_ == SplitMode::automatic
            ? &advisor_.begin(*call.kernel, call.grid, call.block, call.arguments)
            : nullptr;
    if (skips_planning(obstacle, record) && !may_reorder(call) && !reader_.wants_planning()) {
        resources_.memory.mirrors.forget_writable();
        return runner_.run_unplanned(call, obstacle ? obstacle : Reason{Cause::too_small});
    }
    for (const KernelInfo* kernel = call.kernel;; kernel = kernel->fallback.get()) {
        if (const auto outcome = plan_and_run(call, *kernel, obstacle, record)) return *outcome;
    }
}

/// Does nothing if the launch needs the kernel's fallback.
std::optional<LaunchOutcome> Launcher::plan_and_run(const LaunchCall& call,
                                                    const KernelInfo& kernel,
                                                    const Reason& obstacle,
                                                    Advisor::Record* record) {
    std::optional<BoundLaunch> binding;
    const auto bind = [&]() -> const BoundLaunch& {
        return binding.emplace(kernel, call.grid, call.block, call.arguments,
                               resources_.memory.addresses);
    };
    while (const std::optional<Unknown> unknown = bind().unknown()) {
        if (reader_.read(*unknown, planner_.excess_of_fallback(kernel))) continue;
        if (unknown->kind == Unknown::Kind::integer && kernel.fallback) return std::nullopt;
        const Reason reason = unknown->kind == Unknown::Kind::constant
                                  ? Reason{Cause::unreadable_constant}
                                  : Reason{Cause::unknown_stored, {unknown->name}};
        return runner_.run_foreign(call, obstacle ? obstacle : reason);
    }
    const BoundLaunch& bound = *binding;  // NOLINT(bugprone-unchecked-optional-access)
    if (!prepare_memory(bound, resources_, [&] { return call.need(bound, obstacle); }))
        return LaunchOutcome{resources_.eviction.refusal(), {Cause::no_memory}};
    PlannedLaunch launch = planner_.footprints(bound);
    if (launch.plans->obstacle.cause == Cause::changes_stored && kernel.fallback)
        return std::nullopt;
    if (launch.plans->obstacle.has_effect(Effect::foreign))
        return runner_.run_foreign(call, obstacle ? obstacle : launch.plans->obstacle);

    launch.reorders = may_reorder(call) && can_run_passes_at_home(call, launch);
    launch.near_data = follows_data(launch, obstacle, record);
    const Preference preference = launch.near_data ? Preference{{}, resources_.devices.opened()}
                                  : obstacle       ? Preference{obstacle, 1}
                                                   : prefer(launch, record);
    const Choice choice = first_that_fits(call, launch, record, preference);
    const LaunchOutcome outcome = choice.plan
                                      ? runner_.run(call, bound, choice)
                                      : LaunchOutcome{resources_.eviction.refusal(), choice.reason};
    if (choice.plan && outcome.result == cudaSuccess)
        note_view_use(bound, choice.plan->plan, outcome.reason ? Services() : launch.services);
    // Launches that skip planning lose mirrors, inspections and copies of linked structures alike.
    if (!call.kernel->stored.empty() || !call.kernel->inspectors.empty() ||
        !call.kernel->links.empty())
        reader_.note_launch(!outcome.reason, obstacle || (record && record->too_small));
    if (!launch.near_data) note_outcome(record, !outcome.reason);
    return outcome;
}

/// Finds what rules a split out before anything is planned.
Reason Launcher::obstacle_in_call(const LaunchCall& call) const {
    const KernelInfo* const kernel = call.kernel;
    if (!resources_.devices.accepts(call.grid, call.block)) return {Cause::invalid};
    if (!kernel || !kernel->footprint || !kernel->clone) {
        if (!kernel || !kernel->reason) return {Cause::not_compiled};
        return {kernel->footprint ? Cause::not_splittable : Cause::no_footprint, {kernel->reason}};
    }
    if (mode_ == SplitMode::never) return {Cause::never};
    if (resources_.devices.count() == 1) return {Cause::one_device};
    if (call.obstacle) return call.obstacle;
    if (const Reason lack = obstacle_in_view(*kernel, resources_)) return lack;
    if (!kernel->loop.clone && std::max({call.grid.x, call.grid.y, call.grid.z}) == 1)
        return {Cause::one_block};
    return {};
}

/// Such a launch adds in the same fixed order wherever it runs, so the original kernel will not do.
bool Launcher::may_reorder(const LaunchCall& call) const {
    return reorder_ && !call.obstacle && call.kernel->carrying &&
           call.kernel->carrying.state.order == Order::approximate;
}

bool Launcher::can_run_passes_at_home(const LaunchCall& call, PlannedLaunch& launch) {
    resources_.devices.open_first(1);
    if (resources_.devices.revision() != launch.kernel.revision) planner_.refresh(launch);
    planner_.probe_for_race(launch);
    return !clones_.obstacle(*call.kernel, unsigned(plan::count_of(call.block)), call.shared_bytes);
}

/// A launch with an obstacle is still planned while the run is being inspected or simulated, since
/// the report and the simulator want its footprint.
bool Launcher::skips_planning(const Reason& obstacle, const Advisor::Record* record) const {
    if (!resources_.memory.ownerships.all_home_only()) return false;
    if (record) return Advisor::still_too_small(*record);
    return obstacle && resources_.watchers.empty() && !footprint_observer;
}

/// Whether the launch is a small one among splits, whose blocks should go to their data.
bool Launcher::follows_data(const PlannedLaunch& launch, const Reason& obstacle,
                            Advisor::Record* record) {
    if ((obstacle && obstacle.cause != Cause::one_block) || launch.bound.kernel().view.reason)
        return false;
    if (!obstacle) planner_.probe_for_race(launch);
    if (!planner_.is_small(launch)) return false;
    if (!record) return true;
    planner_.cost_at_home(launch);
    return advisor_.follows_data(*record, launch);
}

/// `record` is null unless `auto` is to decide.
Preference Launcher::prefer(PlannedLaunch& launch, Advisor::Record* record) {
    int devices = resources_.devices.count();
    planner_.probe_for_race(launch);
    launch.costed = record && !launch.plans->obstacle;
    if (launch.costed) {
        planner_.cost_at_home(launch);
        if (!advisor_.might_pay(*record, launch)) return {{Cause::too_small}, devices};
        // Data that crowds home is spread over all devices, whatever is fastest.
        if (!resources_.memory.allocator.crowded()) devices = advisor_.devices_for(*record, launch);
    }
    planner_.serve(launch, devices);
    if (!planner_.split(launch, devices)) return {launch.plans->obstacle, 1};
    if (!launch.costed) return {{}, devices};
    const int advised = advisor_.advise(*record, launch);
    if (advised > 1) return {{}, std::max(devices, advised)};
    if (launch.plans->hindrance) return {launch.plans->hindrance, devices};
    return {{record->moves_little ? Cause::too_small : Cause::moves_too_much}, devices};
}

/// The choice has no plan if the launch fits nowhere.
Choice Launcher::first_that_fits(const LaunchCall& call, PlannedLaunch& launch,
                                 Advisor::Record* record, const Preference& preference) {
    if (!launch.costed) record = nullptr;
    Reason reason = preference.reason;
    bool can_split = true, home_is_full = false;
    for (const Candidate& candidate :
         rank(preference, resources_.devices.count(), launch.kernel.short_of_memory)) {
        if (!candidate.split && fit_at_home(call, launch, candidate, reason)) {
            advisor_.note_run_at_home(launch, reason);
            const ReadyPlan& whole = planner_.at_home(launch);
            return {&whole, reason, advisor_.timing(record, launch, whole.plan, false)};
        }
        home_is_full = home_is_full || !candidate.split;
        if (!candidate.split || !can_split) continue;
        reason = fit_split(call, launch, candidate);
        can_split = reason.cause == Cause::no_memory;
        if (reason) continue;
        if (record && home_is_full) record->outgrows_home = true;
        const ReadyPlan* const split = planner_.split(launch, resources_.devices.opened());
        return {split, reason, advisor_.timing(record, launch, split->plan, true),
                linked_.find(launch.bound, int(split->plan.partitions.size()))};
    }
    return {nullptr, reason, {}};
}

/// Begins an attempt to reserve memory, since an earlier one may have moved data.
bool Launcher::renew(PlannedLaunch& launch, const Candidate& candidate) {
    const bool is_shown = show_targets(launch.bound, resources_);
    if (candidate.evicts || launch.bound.kernel().follows_pointers()) planner_.refresh(launch);
    return is_shown;
}

/// Opens the devices, and gets the clone and the memory ready. Returns why that failed, if it did.
Reason Launcher::fit_split(const LaunchCall& call, PlannedLaunch& launch,
                           const Candidate& candidate) {
    Devices& devices = resources_.devices;
    devices.open_first(candidate.devices);
    // Some GPUs may have turned out to be unavailable.
    if (devices.count() == 1) return {Cause::one_device};
    if (devices.revision() != launch.kernel.revision) planner_.refresh(launch);
    const auto threads = unsigned(plan::count_of(call.block));
    if (const Reason obstacle = clones_.obstacle(*call.kernel, threads, call.shared_bytes))
        return obstacle;
    if (const Reason obstacle = obstacle_in_sharing(launch.bound)) return obstacle;

    for (bool changed = true; changed;) {
        if (const Reason lack = obstacle_in_view(*call.kernel, resources_)) return lack;
        planner_.serve(launch, devices.opened());
        const ReadyPlan* const split = planner_.split(launch, devices.opened());
        changed = split && arrange_view(launch, split->plan, resources_);
        if (changed) planner_.refresh(launch);
    }

    // All kernels are split over all open devices, or their data would travel back and forth.
    const auto reserve = [&] {
        if (!renew(launch, candidate)) return false;
        ReadyPlan* const split = planner_.split(launch, devices.opened());
        return split && runner_.reserve(launch.bound, *split);
    };
    const bool fits = candidate.evicts ? resources_.eviction.retry(reserve) : reserve();
    if (!fits && candidate.evicts) planner_.refresh(launch);
    if (launch.plans->obstacle) return launch.plans->obstacle;
    // The call may start again during eviction, and must then rank its candidates as before.
    if (fits || candidate.evicts) launch.kernel.short_of_memory = !fits;
    if (!fits) return {Cause::no_memory};
    return launch.bound.make_twins(planner_.split(launch, devices.opened())->plan);
}

bool Launcher::fit_at_home(const LaunchCall& call, PlannedLaunch& launch,
                           const Candidate& candidate, const Reason& reason) {
    if (resources_.stats.has_used_view &&
        arrange_at_home(launch, planner_.at_home(launch).plan, resources_))
        planner_.refresh(launch);
    const auto reserve = [&] {
        return renew(launch, candidate) && runner_.reserve(launch.bound, planner_.at_home(launch));
    };
    if (!candidate.evicts) return reserve();
    return resources_.eviction.fit_at_home(reserve,
                                           [&] { return call.need(launch.bound, reason); });
}

/// Launches skip planning only while home holds every byte, and a byte that was never written has
/// no holder. So after 2, 4, 8 and so on launches in a row that no other device could have helped
/// with, such bytes are declared home's, unless some data is distributed. If a launch is split
/// after all, they then travel needlessly, which is all that it costs.
void Launcher::note_outcome(const Advisor::Record* record, bool split) {
    if (record && split) advisor_.note_calls(*record);
    if (mode_ == SplitMode::always || (record && !record->too_small)) {
        idle_ = 0;
        return advisor_.end();
    }
    Ownerships& ownerships = resources_.memory.ownerships;
    idle_ = ownerships.all_home_only() ? 0 : idle_ + 1;
    if (idle_ < 2 || (idle_ & (idle_ - 1)) != 0) return;
    const std::vector<Allocation*> others = ownerships.not_home_only();
    const auto stays_home = [](const Allocation* allocation) {
        return !allocation->state()->distributed() && allocation->storage().complete_at_home();
    };
    if (!std::all_of(others.begin(), others.end(), stays_home)) return;
    for (Allocation* allocation : others) ownerships.set_home_only(*allocation);
}

}  // namespace gpupart::exec
