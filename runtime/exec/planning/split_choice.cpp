#include "runtime/exec/planning/split_choice.h"

#include <algorithm>

#include "runtime/plan/covering.h"
#include "runtime/plan/merge_words.h"
#include "runtime/plan/near_data.h"

namespace gpupart::exec {
namespace {

SplitChoice split_of(const plan::LaunchRequest& request, const plan::GpuLeaders& leaders,
                     const plan::Weights& weights, plan::CutMemory& last_cut) {
    if (plan::block_count(request.whole_grid()) == 1) return {std::nullopt, {Cause::one_block}};
    SplitChoice choice{plan::choose_split(request, leaders, weights, &last_cut)};
    if (!choice.plan) choice.obstacle = {Cause::mixed_atomics};
    return choice;
}

Offset moved_bytes(const plan::LaunchPlan& plan) {
    Offset bytes = plan.fetched_bytes() + plan.shared_write_bytes();
    if (!plan.passes) return bytes;
    for (const plan::Transfer& transfer : plan.passes->transfers) bytes += transfer.bytes.size();
    return bytes;
}

/// A sum of one block often ends in a single atomic addition, whose result is the same in each run.
bool may_add_in_fixed_order(const plan::LaunchRequest& request) {
    return plan::block_count(request.whole_grid()) == 1 &&
           std::any_of(request.arrays.begin(), request.arrays.end(),
                       [](const plan::Binding& each) { return plan::is_inexact(each.reduction); });
}

/// Devices that take turns are no faster than one, and passes gain nothing if a thread has only one
/// iteration. Both are still better than the launch's own grid if they save moving distributed
/// data, unless that data would have to move only once.
SplitChoice choose_grid(const plan::LaunchRequest& own, const KernelInfo& kernel,
                        const plan::Machine& machine, int devices, PlanCache& cache,
                        double own_block_time, const SplitOptions& options) {
    const plan::GpuLeaders leaders(machine.leaders.begin(), machine.leaders.begin() + devices);
    if (options.near_data) {
        SplitChoice choice{plan::plan_near_data(own, kernel.carrying ? nullptr : &kernel.loop,
                                                kernel.thread_axes, leaders)};
        if (!choice.plan) choice.obstacle = {Cause::mixed_atomics};
        return choice;
    }
    const auto own_grid = [&] {
        SplitChoice choice = split_of(own, leaders, machine.sizes, cache.last_cut());
        choice.block_time = own_block_time;
        return choice;
    };
    const std::optional<plan::LaunchRequest> covering = plan::covering_request(own, kernel.loop);
    if (!covering) return own_grid();
    plan::CutMemory cut = cache.last_cut();
    const auto covered = [&](std::optional<plan::LaunchPlan> plan) {
        cache.last_cut() = std::move(cut);
        return SplitChoice{
            std::move(plan), {}, own_block_time > 0 ? plan::block_time(*covering) : 0};
    };
    const plan::LoopRequest request{own, *covering, kernel.loop.axis, kernel.carrying};
    if (options.reorders) {
        if (auto plan = plan::plan_fixed_passes(request, leaders, machine.sizes))
            return covered(std::move(plan));
        if (plan::plan_fixed_passes(request, {home}, {}))
            return {std::nullopt, {Cause::mixed_atomics}};
    }
    std::optional<plan::LaunchPlan> plan = split_of(*covering, leaders, machine.sizes, cut).plan;
    if (!plan || !plan::keeps_results(*plan, *covering, request.axis, own.grid)) return own_grid();
    if (!kernel.carrying) return covered(std::move(plan));
    std::optional<plan::LaunchPlan> at_once;
    if (kernel.carrying.state.order == Order::any && !may_add_in_fixed_order(own))
        at_once = plan::plan_combined_passes(request, plan->partitions, leaders);
    if (at_once && request.rounds() > 1) return covered(std::move(at_once));
    const auto is_distributed = [](const auto& each) { return each.ownership->distributed(); };
    if (options.inputs_rest ||
        std::none_of(own.allocations.begin(), own.allocations.end(), is_distributed))
        return own_grid();
    plan = at_once ? std::move(at_once)
                   : plan::plan_passes_in_turn(request, plan->partitions, leaders,
                                               machine.multiprocessors);
    SplitChoice other = own_grid();
    if (!plan || (other.plan && moved_bytes(*other.plan) <= moved_bytes(*plan))) return other;
    return covered(std::move(plan));
}

/// Why there is no plan for a kernel that needs the view.
Reason reason_in_view(const BoundLaunch& launch) {
    const KernelInfo& kernel = launch.kernel();
    if (kernel.view.reason) {
        return {Cause::needs_view,
                {kernel.view.reason, "the GPUs cannot share one of its arrays in that way"}};
    }
    for (const Array& array : kernel.arrays)
        if (array.is_volatile) return {Cause::signals, {array.name}};
    return {Cause::mixed_atomics};
}

}  // namespace

std::optional<plan::LaunchPlan> fixed_passes_at_home(const BoundLaunch& launch) {
    const KernelInfo& kernel = launch.kernel();
    const plan::LaunchRequest own = launch.request();
    const std::optional<plan::LaunchRequest> covering = plan::covering_request(own, kernel.loop);
    if (!covering) return std::nullopt;
    return plan::plan_fixed_passes({own, *covering, kernel.loop.axis, kernel.carrying}, {home}, {});
}

Reason reason_of(const plan::Race& race, const KernelInfo& kernel) {
    return {Cause::race,
            {race.write->place, kernel.arrays[race.write->array].name, race.read->place}};
}

SplitChoice choose_split(const BoundLaunch& launch, const plan::Machine& machine, int devices,
                         PlanCache& cache, double own_block_time, const SplitOptions& options) {
    const KernelInfo& kernel = launch.kernel();
    const plan::LaunchRequest own = launch.request(options.services);
    SplitChoice choice = choose_grid(own, kernel, machine, devices, cache, own_block_time, options);
    if (choice.obstacle.cause == Cause::mixed_atomics && (own.communicates || kernel.view.reason))
        choice.obstacle = reason_in_view(launch);
    if (!choice.plan) return choice;
    // Each pass has all the blocks, and iterations that meet have already ruled passes out.
    for (std::size_t i = 0; !choice.plan->passes && i < kernel.arrays.size(); ++i) {
        const int allocation = own.arrays[i].allocation;
        if (kernel.arrays[i].is_volatile && allocation != plan::Binding::unbound &&
            !own.communicates && plan::partitions_meet(*choice.plan, allocation))
            return {std::nullopt, {Cause::signals, {kernel.arrays[i].name}}};
    }
    if (const auto race = plan::find_race(own, kernel.groups, *choice.plan))
        return {std::nullopt, reason_of(*race, kernel)};
    if (!plan::choose_merge_words(own, kernel.groups, *choice.plan))
        return {std::nullopt, {Cause::unequal_stores}};
    return choice;
}

}  // namespace gpupart::exec
