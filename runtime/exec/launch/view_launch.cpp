#include "runtime/exec/launch/view_launch.h"

#include <algorithm>

#include "runtime/exec/memory/whole_storage.h"
#include "runtime/exec/planning/view_terms.h"
#include "runtime/plan/view.h"

namespace gpupart::exec {
namespace {

using plan::Region;

/// What is distributed stays so if it can, in the pages of the view.
void spread_distributed(Resources& resources) {
    for (Allocation* allocation : resources.memory.ownerships.not_home_only()) {
        // What the host has uploaded to the devices is fetched only once.
        if (allocation->state()->stale(home, Region::range(0, allocation->size())).empty() ||
            (!allocation->view.written_by_kernel && !resources.memory.allocator.crowded()))
            continue;
        allocation->view.demand = ViewHistory::lasting_demand;
        if (!allocation->is_spread()) resources.view.want_spread(*allocation, {});
    }
}

/// The bytes that each device touches.
plan::Regions wishes_of(const plan::LaunchPlan& plan, std::size_t allocation) {
    plan::Regions wishes;
    for (const plan::Usages& usages : plan.usages) wishes.push_back(usages[allocation].touched());
    return wishes;
}

bool is_viewed_variable(const BoundLaunch& launch, const plan::LaunchPlan& plan,
                        std::size_t index) {
    return plan.allocations[index].shared.viewed && launch.allocations()[index]->symbol();
}

void copy_variables(const BoundLaunch& launch, const plan::LaunchPlan& plan, bool to_view,
                    Devices& devices) {
    devices.select(home);
    for (std::size_t i = 0; i < plan.allocations.size(); ++i) {
        if (!is_viewed_variable(launch, plan, i)) continue;
        const Allocation& variable = *launch.allocations()[i];
        char *to = variable.base(), *from = variable.storage().viewed().address;
        if (to_view) std::swap(to, from);
        devices.check(devices.insist(home, [&] {
            return cudaMemcpyAsync(to, from, variable.size(), cudaMemcpyDefault,
                                   devices.stream(home));
        }));
    }
}

}  // namespace

bool show_targets(const BoundLaunch& launch, Resources& resources) {
    if (!launch.kernel().follows_pointers()) return true;
    const std::vector<Allocation*> others = resources.memory.ownerships.not_home_only();
    return std::all_of(others.begin(), others.end(), [&](Allocation* each) {
        return resources.work.fetch_home(*each, Region::range(0, each->size()));
    });
}

bool prepare_memory(const BoundLaunch& launch, Resources& resources, FunctionRef<Need()> need) {
    if (launch.kernel().follows_pointers()) {
        spread_distributed(resources);
        if (!resources.eviction.fit_at_home([&] { return show_targets(launch, resources); }, need))
            return false;
    }
    for (int i = 0; i < int(launch.allocations().size()); ++i) {
        Allocation& allocation = *launch.allocations()[i];
        // The plan must find nothing to fetch for a variable that it may use in the view.
        if (allocation.symbol() && !launch.kernel().redirected.empty())
            resources.work.fetch_home(allocation, Region::range(0, allocation.size()));
        const auto admit = [&] { return resources.view.admit_atomics(allocation); };
        if (allocation.is_spread() && may_have_atomics(launch, i) &&
            !resources.eviction.fit_at_home(admit, need))
            return false;
    }
    return true;
}

bool arrange_view(PlannedLaunch& launch, const plan::LaunchPlan& plan, Resources& resources) {
    View& view = resources.view;
    const bool had_view = !view.lack();
    if (had_view && launch.bound.kernel().follows_pointers() && !view.open_all()) return true;
    const bool has_say = !std::exchange(launch.is_arranged, true);
    bool changed = false;
    for (std::size_t i = 0; had_view && i < plan.allocations.size(); ++i) {
        Allocation& allocation = *launch.bound.allocations()[i];
        const plan::SharedPlan& shared = plan.allocations[i].shared;
        if (!shared.viewed && !allocation.is_spread()) continue;
        if (!view.open(allocation)) return true;
        const plan::Regions* const pages = allocation.storage().pages();
        const bool leaves_devices_out = !pages || pages->size() < plan.partitions.size();
        const bool is_misplaced = shared.misplaced || (shared.viewed && leaves_devices_out);
        if (has_say && is_misplaced && !launch.near_data) {
            plan::Regions wishes =
                shared.misplaced ? wishes_of(plan, i) : plan::parts_of(plan.usages, i);
            changed = view.want_spread(allocation, {std::move(wishes)}) || changed;
        }
    }
    if (had_view && has_say && launch.bound.kernel().view.writes_anywhere)
        changed = view.want_new_spread() || changed;
    return changed;
}

bool arrange_at_home(PlannedLaunch& launch, const plan::LaunchPlan& plan, Resources& resources) {
    if (std::exchange(launch.is_arranged, true)) return false;
    if (launch.bound.kernel().follows_pointers()) return resources.view.want_all_gathered();
    bool changed = false;
    for (std::size_t i = 0; i < plan.allocations.size(); ++i) {
        if (plan.allocations[i].shared.misplaced)
            changed = resources.view.want_gathered(*launch.bound.allocations()[i]) || changed;
    }
    return changed;
}

bool back_variables(const BoundLaunch& launch, const plan::LaunchPlan& plan) {
    for (std::size_t i = 0; i < plan.allocations.size(); ++i) {
        if (is_viewed_variable(launch, plan, i) &&
            !static_cast<VariableStorage&>(launch.allocations()[i]->storage()).back_copy())
            return false;
    }
    return true;
}

void run_in_view(const BoundLaunch& launch, const plan::LaunchPlan& plan, Resources& resources,
                 FunctionRef<void()> enqueue) {
    bool is_viewed = launch.kernel().follows_pointers(), needs_barriers = is_viewed;
    for (std::size_t i = 0; i < plan.allocations.size(); ++i) {
        is_viewed = is_viewed || plan.allocations[i].shared.viewed;
        needs_barriers = needs_barriers || is_viewed_variable(launch, plan, i);
    }
    resources.stats.view_launches += is_viewed;
    resources.stats.has_used_view |= is_viewed;
    if (!needs_barriers) return enqueue();
    resources.lanes.run_alone([&] { copy_variables(launch, plan, true, resources.devices); });
    enqueue();
    resources.lanes.run_alone([&] { copy_variables(launch, plan, false, resources.devices); });
}

/// Home had all data before the kernel, and the kernel has written in the view alone. A variable is
/// the exception, and no loaded pointer leads to one.
void note_writes_anywhere(Resources& resources) {
    resources.memory.mirrors.forget_all();
    for (Allocation* allocation : resources.memory.ownerships.not_home_only())
        resources.work.bring_home(*allocation);
}

}  // namespace gpupart::exec
