#include "runtime/exec/stream_work.h"

#include <utility>

namespace gpupart::exec {
namespace {

/// The segments that a device's share of an allocation may have.
constexpr std::size_t ownership_budget = 16384;
/// Each of many small copies can add a segment, which would make their cost quadratic.
constexpr std::size_t effort_budget = 65536;

Offset offset_in(const Allocation& allocation, const void* pointer) {
    return static_cast<const char*>(pointer) - allocation.base();
}

std::vector<Step> steps_of(const std::vector<Allocation*>& allocations,
                           const std::vector<plan::AllocationPlan>& plans) {
    std::vector<Step> steps;
    steps.reserve(plans.size());
    for (std::size_t i = 0; i < plans.size(); ++i) steps.push_back({allocations[i], &plans[i]});
    return steps;
}

}  // namespace

cudaError_t StreamWork::run(ProgramStream stream, Forward forward) {
    lanes_.join(stream);
    const cudaError_t result = forward();
    if (result == cudaSuccess) lanes_.note_work(stream);
    return result;
}

cudaError_t StreamWork::run_foreign(ProgramStream stream, Forward forward) {
    gather_all();
    return run(stream, forward);
}

cudaError_t StreamWork::run_copy(ProgramStream stream, const Touch& to, const Touch& from,
                                 Forward forward) {
    const bool crosses_to_host =
        from.pointer && !(memory_.find(to.pointer) && memory_.find(from.pointer));
    std::vector<Allocation*> allocations;
    std::vector<plan::Usage> usages;
    for (const Touch* touch : {&to, &from}) {
        Allocation* const allocation = memory_.find(touch->pointer);
        if (!allocation) continue;
        if (touch == &to) allocation->mirror.forget();
        const plan::ClippedBox bytes =
            plan::clip(touch->box, offset_in(*allocation, touch->pointer), allocation->size());
        // Data that keeps passing through home would not stay distributed.
        if (crosses_to_host && 2 * bytes.region.size() > allocation->size()) {
            memory_.credit(*allocation) = 0;
        }
        simplify(*allocation);
        if (allocation->settled()) continue;
        if (allocations.empty() || allocations.back() != allocation) {
            allocations.push_back(allocation);
            usages.emplace_back();
        }
        usages.back().add(touch->box.access, bytes);
    }

    std::vector<plan::AllocationPlan> plans;
    plans.reserve(usages.size());
    for (std::size_t i = 0; i < usages.size(); ++i) {
        plans.push_back(plan::plan_at_home(*allocations[i]->state(), usages[i]));
    }
    executor_.fetch(steps_of(allocations, plans));
    const cudaError_t result = run(stream, forward);
    for (std::size_t i = 0; result == cudaSuccess && i < plans.size(); ++i) {
        memory_.set_state(*allocations[i], allocations[i]->intern(std::move(plans[i].after)));
    }
    return result;
}

/// The allocation that holds all `size` bytes, unless it is a variable.
Allocation* StreamWork::heap_allocation(const void* pointer, std::size_t size) {
    Allocation* const allocation = memory_.find(pointer);
    if (!allocation || allocation->symbol()) return nullptr;
    if (size > std::size_t(allocation->size() - offset_in(*allocation, pointer))) return nullptr;
    simplify(*allocation);
    return allocation;
}

bool StreamWork::copy_in_place(const void* to, const void* from, std::size_t size) {
    Allocation* const target = heap_allocation(to, size);
    Allocation* const source = heap_allocation(from, size);
    if (!target || !source || !source->state()->distributed()) return false;
    const Offset to_offset = offset_in(*target, to), from_offset = offset_in(*source, from);
    std::optional<plan::InPlacePlan> plan = plan::plan_copy_in_place(
        *target->state(), to_offset, *source->state(), from_offset, Offset(size));
    if (!plan) return false;

    std::vector<Use> uses;
    for (DeviceId device = 0; device < DeviceId(plan->written.size()); ++device) {
        if (plan->written[device].empty()) continue;
        if (!memory_.make_replica(*target, device)) return false;
        uses.push_back({device, &source->replicas[device], false});
        uses.push_back({device, &target->replicas[device], true});
    }
    lanes_.run(uses, [&] {
        for (const Use& use : uses) {
            if (!use.writes) continue;
            char* const shifted_source =
                source->replicas[use.lane].address + from_offset - to_offset;
            mover_.copy(use.lane, {use.buffer->address}, {shifted_source},
                        plan::Layout(plan->written[use.lane]));
        }
    });
    memory_.set_state(*target, target->intern(std::move(plan->after)));
    return true;
}

bool StreamWork::set_in_place(const void* to, int value, std::size_t size) {
    Allocation* const target = heap_allocation(to, size);
    if (!target || !target->state()->distributed()) return false;
    std::optional<plan::InPlacePlan> plan =
        plan::plan_set_in_place(*target->state(), offset_in(*target, to), Offset(size));
    if (!plan) return false;

    std::vector<Use> uses;
    for (DeviceId device = 0; device < DeviceId(plan->written.size()); ++device) {
        if (!plan->written[device].empty())
            uses.push_back({device, &target->replicas[device], true});
    }
    lanes_.run(uses, [&] {
        for (const Use& use : uses) {
            mover_.fill(*use.buffer, plan::Layout(plan->written[use.lane]), std::uint8_t(value), 1);
        }
    });
    memory_.set_state(*target, target->intern(std::move(plan->after)));
    return true;
}

void StreamWork::gather_all() {
    gather(memory_.unsettled());
    memory_.cancel_all_credit();
    memory_.forget_mirrors();
}

void StreamWork::simplify(Allocation& allocation) {
    if (allocation.settled()) return;
    const std::size_t complexity = allocation.state()->complexity();
    allocation.effort += complexity;
    if (complexity <= ownership_budget && allocation.effort <= effort_budget) return;
    gather({&allocation});
    allocation.effort = 0;
}

void StreamWork::gather(const std::vector<Allocation*>& allocations) {
    std::vector<plan::AllocationPlan> plans;
    for (const Allocation* allocation : allocations) {
        plan::Usage everything;
        everything.read = plan::Region::range(0, allocation->size());
        plans.push_back(plan::plan_at_home(*allocation->state(), everything));
    }
    executor_.fetch(steps_of(allocations, plans));
    for (Allocation* allocation : allocations) memory_.settle(*allocation);
}

}  // namespace gpupart::exec
