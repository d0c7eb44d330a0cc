#include "runtime/exec/planning/planner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/exec/planning/split_choice.h"
#include "runtime/exec/planning/translator.h"
#include "runtime/exec/planning/view_terms.h"
#include "runtime/plan/covering.h"
#include "runtime/plan/near_data.h"
#include "runtime/plan/sharing_cost.h"
#include "runtime/plan/view.h"

namespace gpupart::exec {
namespace {

/// The footprint of a strided loop under the program's own grid may be rounded out by a whole
/// stride. That under the covering grid holds the same accesses, and is not.
auto whereabouts_in(const BoundLaunch& launch, const plan::Boxes& boxes) {
    const plan::LaunchRequest own = launch.request();
    auto places = launch.whereabouts(own, boxes);
    if (launch.kernel().carrying ||
        std::find(places.begin(), places.end(), plan::Whereabouts::stray) == places.end())
        return places;
    const auto covering = plan::covering_request(own, launch.kernel().loop);
    return covering ? launch.whereabouts(*covering, covering->boxes(covering->whole_grid()))
                    : places;
}

/// Finds what the launch's pointers rule out. A null pointer is no obstacle, since the kernel
/// cannot be using it.
Reason obstacle_in_pointers(const BoundLaunch& launch, const plan::Boxes& boxes) {
    Reason obstacle{launch.compares_allocations() ? Cause::compares_pointers : Cause::none};
    const auto whereabouts = whereabouts_in(launch, boxes);
    for (unsigned array = 0; array < whereabouts.size(); ++array) {
        const plan::Binding& binding = launch.bindings()[array];
        if (whereabouts[array] == plan::Whereabouts::inside && !binding.belongs)
            launch.allocations()[binding.allocation]->note_pointer(binding.offset);
        if (whereabouts[array] != plan::Whereabouts::stray || !launch.pointers()[array]) continue;
        if (launch.may_stray(array)) continue;
        const char* const name = launch.kernel().arrays[array].name;
        if (launch.handle_at(array)) return {Cause::unknown_object, {name}};
        if (binding.doubtful) return {Cause::between_allocations, {name}};
        if (binding.allocation != plan::Binding::unbound) return {Cause::leaves_allocation, {name}};
        if (!shared_with_host(launch.stray_address(array))) return {Cause::unknown_pointer, {name}};
        obstacle = {Cause::shared_with_host, {name}};
    }
    return obstacle;
}

Offset accessed_bytes(const plan::Usages& usages) {
    Offset total = 0;
    for (const plan::Usage& usage : usages) total += usage.read.size() + usage.write.size();
    return total;
}

void note_parts(const PlannedLaunch& launch, const plan::LaunchPlan& split) {
    for (std::size_t i = 0; i < split.allocations.size(); ++i) {
        Allocation& allocation = *launch.bound.allocations()[i];
        if (!allocation.storage().paged()) continue;
        if (plan::Regions parts = plan::parts_of(split.usages, i); !parts.empty())
            allocation.view.parts = std::move(parts);
    }
}

void note_size_of_split(const PlannedLaunch& launch, const plan::LaunchPlan& split) {
    Offset total = 0;
    for (const plan::Usages& usages : split.usages) total += accessed_bytes(usages);
    launch.kernel.split_bytes = total;
    for (Allocation* allocation : launch.bound.allocations())
        allocation->largest_split = std::max(allocation->largest_split, total);
}

bool is_small_beside_splits(const BoundLaunch& launch, LaunchPlans& plans) {
    // A launch is small at this fraction of a split. A thread counts as a word at the least.
    constexpr Offset fraction = 32, thread_bytes = 4;
    Offset limit = 0;
    for (const Allocation* allocation : launch.allocations())
        limit = std::max(limit, allocation->largest_split / fraction);
    const double threads =
        double(plan::count_of(launch.grid())) * double(plan::count_of(launch.block()));
    if (threads * thread_bytes > double(limit)) return false;
    plans.accessed = accessed_bytes(launch.request().usages(plans.boxes));
    return plans.accessed <= limit;
}

void set_obstacle(const PlannedLaunch& launch, const Reason& obstacle) {
    launch.plans->obstacle = obstacle;
    if (obstacle.cause != Cause::race || std::exchange(launch.kernel.has_raced, true)) return;
    warn(obstacle.words() + ". Such launches of '" + launch.bound.kernel().name +
         "' run on one GPU: write to another buffer to have them split.");
}

/// A time step may well read unchanged data a few times, but hardly this often.
constexpr std::uint64_t launches_to_rest = 4;

void note_inputs(const PlannedLaunch& launch) {
    const plan::Boxes& boxes = launch.plans->boxes;
    std::uint64_t writes = 0;
    for (int i = 0; i < int(launch.bound.allocations().size()); ++i) {
        const auto is_output = [&](const plan::Box& box) {
            return box.access != Access::read && launch.bound.bindings()[box.array].allocation == i;
        };
        if (std::none_of(boxes.begin(), boxes.end(), is_output))
            writes += launch.bound.allocations()[i]->writes + 1;
    }
    KernelState& kernel = launch.kernel;
    const bool rests = std::exchange(kernel.input_writes, writes) == writes && writes > 0;
    kernel.launches_at_rest = rests ? kernel.launches_at_rest + 1 : 0;
}

}  // namespace

PlannedLaunch Planner::footprints(const BoundLaunch& launch) {
    PlannedLaunch planned{launch, kernels_[&launch.kernel()], nullptr, false};
    refresh(planned);
    if (launch.kernel().carrying) note_inputs(planned);
    return planned;
}

void Planner::refresh(PlannedLaunch& launch) {
    const int revision = resources_.devices.revision();
    PlanCache& cache = launch.kernel.cache;
    if (std::exchange(launch.kernel.revision, revision) != revision) cache = {};
    const bool translates =
        launch.bound.stored().empty() || prepare_translation(launch.bound, resources_);
    launch.plans = cache.find(launch.bound);
    if (launch.plans) return;

    ++resources_.stats.plans;
    for (Allocation* allocation : launch.bound.allocations()) resources_.work.simplify(*allocation);
    resources_.devices.select(home);
    launch.plans = &cache.add(launch.bound);
    launch.plans->obstacle = obstacle_in_pointers(launch.bound, launch.plans->boxes);
    if (launch.plans->obstacle.has_effect(Effect::foreign)) return;
    if (!translates) launch.plans->obstacle = {Cause::no_memory};
    if (const Reason obstacle = launch.bound.obstacle_in_stored(launch.plans->boxes))
        launch.plans->obstacle = obstacle;
}

/// A kernel that needs a new plan for every launch is spared this. Its splits are still checked.
void Planner::probe_for_race(const PlannedLaunch& launch) {
    if (std::exchange(launch.plans->probed, true) || launch.plans->obstacle) return;
    if (!launch.kernel.cache.plans_recur() && !launch.kernel.has_raced) return;
    const KernelInfo& kernel = launch.bound.kernel();
    const auto race =
        plan::probe_for_race(launch.bound.request(), kernel.groups, launch.plans->boxes);
    if (race) set_obstacle(launch, reason_of(*race, kernel));
}

/// A kernel that needs a new plan for every launch is spared the search for borders.
bool Planner::is_small(const PlannedLaunch& launch) const {
    LaunchPlans& plans = *launch.plans;
    const int devices = resources_.devices.opened();
    if (devices == 1 || plans.obstacle || launch.reorders) return false;
    if (plans.is_small) return *plans.is_small;
    const BoundLaunch& bound = launch.bound;
    if (plan::count_of(bound.grid()) == 1 && !bound.kernel().loop.clone) {
        const plan::GpuLeaders& all = resources_.devices.machine().leaders;
        const plan::LaunchRequest request = bound.request();
        return plans.is_small.emplace(
            plan::has_data_elsewhere(request) &&
            plan::nearest_device(request, {all.begin(), all.begin() + devices}) != home);
    }
    return plans.is_small.emplace(launch.kernel.cache.plans_recur() &&
                                  is_small_beside_splits(bound, plans) &&
                                  plan::has_data_elsewhere(bound.request()));
}

void Planner::cost_at_home(const PlannedLaunch& launch) const {
    LaunchPlans& plans = *launch.plans;
    if (plans.block_time > 0) return;
    const plan::LaunchRequest request = launch.bound.request();
    plans.block_time = plan::block_time(request);
    // The footprint of one block of a strided loop may span all that lies between its iterations.
    if (const auto covering = plan::covering_request(request, launch.bound.kernel().loop)) {
        const double rounds = std::ceil(double(plan::count_of(covering->grid)) /
                                        double(plan::count_of(request.grid)));
        plans.block_time = std::min(plans.block_time, rounds * plan::block_time(*covering));
    }
    plans.loads.home =
        plan::home_load(request, plans.block_time, plans.boxes, resources_.devices.machine());
}

ReadyPlan& Planner::at_home(const PlannedLaunch& launch) const {
    LaunchPlans& plans = *launch.plans;
    if (!launch.reorders || plans.obstacle.cause == Cause::race) return plans.at_home(launch.bound);
    if (!plans.passes_at_home) {
        plans.passes_at_home.emplace();
        if (std::optional<plan::LaunchPlan> plan = fixed_passes_at_home(launch.bound))
            plans.passes_at_home->emplace(std::move(*plan), launch.bound,
                                          resources_.devices.machine());
    }
    std::optional<ReadyPlan>& passes = *plans.passes_at_home;
    return passes ? *passes : plans.at_home(launch.bound);
}

void Planner::serve(PlannedLaunch& launch, int devices) {
    Inspections& inspections = launch.kernel.inspections;
    const int before = std::exchange(launch.served_devices, devices);
    if (before != devices && !launch.bound.kernel().inspectors.empty() && !launch.plans->obstacle &&
        !launch.near_data) {
        const auto [inspected, has_run] =
            inspections.find(launch.bound, launch.plans->boxes, devices, before == 0, resources_);
        launch.services.inspected = inspected;
        if (has_run) refresh(launch);
    }
    choose_view_terms(launch.bound, inspections.latest(), devices, resources_, launch.services);
}

ReadyPlan* Planner::split(const PlannedLaunch& launch, int devices) {
    LaunchPlans& plans = *launch.plans;
    if (plans.obstacle) return nullptr;
    const bool rest = launch.kernel.launches_at_rest >= launches_to_rest;
    if (std::exchange(plans.inputs_rest, rest) == rest && plans.split &&
        plans.split_devices == devices && plans.split_is_near == launch.near_data &&
        plans.services == launch.services)
        return &*plans.split;
    if (launch.costed) cost_at_home(launch);
    const plan::Machine& machine = resources_.devices.machine();
    SplitChoice choice =
        choose_split(launch.bound, machine, devices, launch.kernel.cache, plans.block_time,
                     {launch.reorders, rest, launch.near_data, launch.services});
    if (!choice.plan) {
        set_obstacle(launch, choice.obstacle);
        return nullptr;
    }
    plans.services = launch.services;
    plans.split_devices = devices;
    plans.split_is_near = launch.near_data;
    note_size_of_split(launch, *choice.plan);
    if (any_kernel_may_use_view() && !launch.near_data) note_parts(launch, *choice.plan);
    ReadyPlan& ready = plans.split.emplace(std::move(*choice.plan), launch.bound, machine);
    if (launch.costed) {
        plans.loads.split = plan::split_load(ready.instructions, choice.block_time,
                                             launch.bound.kernel().clone_kind, machine);
        plans.hindrance = {};
        if (const auto worst = plan::add_sharing(ready.plan, machine, plans.loads.split)) {
            const plan::SharedPlan& shared = ready.plan.allocations[*worst].shared;
            plans.hindrance = {shared.viewed           ? Cause::remote_accesses
                               : shared.host_bytes > 0 ? Cause::over_host_link
                                                       : Cause::fights_over_pages,
                               {launch.bound.name_of(*worst)}};
        }
    }
    return &ready;
}

Offset Planner::excess_of_fallback(const KernelInfo& kernel) {
    for (const KernelInfo* next = kernel.fallback.get(); next; next = next->fallback.get()) {
        if (const Offset bytes = kernels_[next].split_bytes)
            return bytes - kernels_[&kernel].split_bytes;
    }
    return 0;
}

}  // namespace gpupart::exec
