#include "runtime/exec/planning/plan_cache.h"

#include <algorithm>
#include <utility>

#include "runtime/exec/devices/cuda_array.h"
#include "runtime/plan/covering.h"
#include "runtime/plan/lowering.h"

namespace gpupart::exec {
namespace {

/// A loop seldom launches one kernel in more ways than this, and each entry lengthens a search.
constexpr std::size_t capacity = 32;
/// While plans do not recur, most replace the one before them, whose memory is still in the CPU's
/// cache. The few that are kept show when a loop begins.
constexpr std::size_t kept_one_in = 16;

bool same(Dim3 a, Dim3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

bool has_same_passes(const BoundLaunch& launch, const plan::LaunchPlan& plan,
                     const Services& services) {
    const KernelInfo& kernel = launch.kernel();
    const plan::LaunchRequest own = launch.request(services);
    const std::optional<plan::LaunchRequest> covering = plan::covering_request(own, kernel.loop);
    return covering &&
           plan::has_same_boxes(plan, {own, *covering, kernel.loop.axis, kernel.carrying});
}

plan::SmallVector<State, 4> take_states(plan::LaunchPlan& plan, const BoundLaunch& launch) {
    plan::SmallVector<State, 4> states;
    for (std::size_t i = 0; i < plan.allocations.size(); ++i)
        states.push_back(launch.allocations()[i]->intern(std::move(plan.allocations[i].after)));
    return states;
}

/// It grows with each eviction, and when one of the allocations gives way to a successor.
std::uint64_t age_of_memory(const BoundLaunch& launch, const DeviceMemory& memory) {
    std::uint64_t age = memory.evictions();
    for (const Allocation* allocation : launch.allocations()) age += allocation->number;
    return age;
}

plan::Instructions lower_by_link(const plan::LaunchPlan& split, const BoundLaunch& launch,
                                 const plan::Machine& machine) {
    const auto can_store = [&](int allocation, const plan::Transfer&) {
        return machine.link != plan::Link::through_host &&
               !CudaArray::at(launch.allocations()[allocation]->base());
    };
    return plan::lower_split(launch.request(), split, machine.leaders, can_store);
}

}  // namespace

ReadyPlan::ReadyPlan(const BoundLaunch& launch)
    : plan(plan::plan_home_launch(launch.request())),
      instructions(plan::lower_at_home(plan.allocations, {Instruction::Kind::kernel, home})),
      after(take_states(plan, launch)) {}

ReadyPlan::ReadyPlan(plan::LaunchPlan split, const BoundLaunch& launch,
                     const plan::Machine& machine)
    : plan(std::move(split)),
      instructions(lower_by_link(plan, launch, machine)),
      after(take_states(plan, launch)) {}

bool ReadyPlan::is_backed(const BoundLaunch& launch, const DeviceMemory& memory) const {
    return backed_ == age_of_memory(launch, memory);
}

void ReadyPlan::note_backed(const BoundLaunch& launch, const DeviceMemory& memory) {
    backed_ = age_of_memory(launch, memory);
}

bool PlanCache::Entry::same_but_for_values(const BoundLaunch& launch) const {
    const auto is_current = [](const State& state, const Allocation* allocation) {
        return state == allocation->state();
    };
    return std::equal(states.begin(), states.end(), launch.allocations().begin(),
                      launch.allocations().end(), is_current) &&
           same(grid, launch.grid()) && same(block, launch.block()) &&
           pointers == launch.pointers();
}

bool PlanCache::same_boxes(const BoundLaunch& launch, const LaunchPlans& plans) {
    if (plans.boxes != whole_boxes_ || plans.passes_at_home) return false;
    if (!plans.split) return true;
    const plan::LaunchPlan& split = plans.split->plan;
    if (!split.follows_from_boxes) return false;
    if (split.passes) return has_same_passes(launch, split, plans.services);
    const plan::LaunchRequest request = launch.request_for(split, plans.services);
    if (!same(request.grid, split.partitions.front().grid)) return false;
    for (std::size_t i = 0; i < split.partitions.size(); ++i) {
        request.list(split.partitions[i], partition_boxes_);
        if (partition_boxes_ != split.boxes[i]) return false;
    }
    return true;
}

LaunchPlans* PlanCache::find(const BoundLaunch& launch) {
    launch.save_values(values_);
    auto first_alike = entries_.end();
    auto found = entries_.begin();
    for (; found != entries_.end(); ++found) {
        if (!found->same_but_for_values(launch)) continue;
        if (found->values == values_) break;
        if (first_alike == entries_.end()) first_alike = found;
    }
    if (found == entries_.end()) {
        const plan::LaunchRequest request = launch.request();
        plan::list_boxes(request.footprint, request.values(request.whole_grid()), whole_boxes_);
        found = std::find_if(first_alike, entries_.end(), [&](const Entry& entry) {
            return entry.same_but_for_values(launch) && same_boxes(launch, entry.plans);
        });
        if (found == entries_.end()) return nullptr;
        found->values = values_;
    }
    misses_in_a_row_ = 0;
    entries_.splice(entries_.begin(), entries_, found);
    return &found->plans;
}

LaunchPlans& PlanCache::add(const BoundLaunch& launch) {
    ++misses_in_a_row_;
    if (entries_.size() < capacity) entries_.emplace_back();
    if (plans_recur() || misses_in_a_row_ % kept_one_in == 0) {
        entries_.splice(entries_.begin(), entries_, std::prev(entries_.end()));
    }
    Entry& entry = entries_.front();
    entry.grid = launch.grid();
    entry.block = launch.block();
    entry.pointers = launch.pointers();
    entry.states.clear();
    for (const Allocation* allocation : launch.allocations()) {
        entry.states.push_back(allocation->state());
    }
    entry.values = values_;
    entry.plans = {whole_boxes_};
    return entry.plans;
}

bool PlanCache::plans_recur() const { return misses_in_a_row_ <= 2 * capacity; }

}  // namespace gpupart::exec
