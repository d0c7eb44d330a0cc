#include "runtime/plan/launch_plan.h"

#include <algorithm>
#include <utility>

#include "runtime/plan/partition_usages.h"
#include "runtime/plan/sharing.h"
#include "runtime/plan/view.h"

namespace gpupart::plan {
namespace {

std::vector<Boxes> boxes_of(const LaunchRequest& request,
                            const std::vector<Partition>& partitions) {
    std::vector<Boxes> boxes;
    boxes.reserve(partitions.size());
    for (const Partition& partition : partitions) request.list(partition, boxes.emplace_back());
    return boxes;
}

LaunchPlan with_usages(const LaunchRequest& request, std::vector<Partition> partitions,
                       std::vector<Boxes> boxes) {
    LaunchPlan plan;
    plan.partitions = std::move(partitions);
    plan.boxes = std::move(boxes);
    plan.usages = usages_by_partition(request, plan.boxes);
    plan.allocations.reserve(request.allocations.size());
    return plan;
}

/// The usages of an allocation by the devices whose replicas the kernels work on. A variable that
/// is only read may be constant memory, which no kernel can fill, so it travels in solid pieces.
std::vector<Usage> usages_by_replica(const LaunchPlan& plan, const BoundAllocation& allocation,
                                     std::size_t index, const GpuLeaders& leaders) {
    std::vector<Usage> merged(plan.usages.size());
    bool written = false;
    for (std::size_t device = 0; device < merged.size(); ++device) {
        const Usage& usage = plan.usages[device][index];
        merged[allocation.one_copy_per_gpu() ? leaders[device] : device].add(usage);
        written = written || usage.writes();
    }
    if (allocation.variable && !written) {
        for (Usage& usage : merged) usage.read = usage.read.hull();
    }
    return merged;
}

/// Makes a fetch of each solid piece, where translated pointers have left gaps in a variable.
void take_fetches_apart(AllocationPlan& plan) {
    for (const Transfer& fetch : std::exchange(plan.fetches, {})) {
        fetch.bytes.for_each_row([&](Offset offset, Offset width, Offset) {
            plan.fetches.emplace_back(fetch.from, fetch.to,
                                      Layout(Region::range(offset, offset + width)), fetch.round);
        });
    }
}

std::optional<AllocationPlan> plan_apart(const LaunchRequest& request, const LaunchPlan& plan,
                                         std::size_t index, const GpuLeaders& leaders) {
    const BoundAllocation& allocation = request.allocations[index];
    Region translated;
    for (const auto [container, offset, target, is_handle] : request.translated)
        if (container == int(index)) translated |= Region::range(offset, offset + sizeof(void*));
    if (allocation.sharing != Sharing::none) {
        return plan_shared(allocation, usages_by_replica(plan, allocation, index, leaders), leaders,
                           demanded_use(request, int(index)), translated);
    }
    if (translated.empty() && !allocation.one_copy_per_gpu())
        return plan_allocation(*allocation.ownership, plan.usages, index);

    std::vector<Usage> usages = usages_by_replica(plan, allocation, index, leaders);
    const bool is_written = std::any_of(usages.begin(), usages.end(),
                                        [](const Usage& usage) { return usage.writes(); });
    for (Usage& usage : usages) usage.read -= translated;
    std::optional<AllocationPlan> part = plan_allocation(*allocation.ownership, std::move(usages));
    if (part && allocation.variable && !is_written && !translated.empty())
        take_fetches_apart(*part);
    return part;
}

std::vector<Usage> usages_of(const LaunchPlan& plan, std::size_t index) {
    std::vector<Usage> usages;
    usages.reserve(plan.usages.size());
    for (const Usages& each : plan.usages) usages.push_back(each[index]);
    return usages;
}

/// Nothing if atomic operations would meet that do not hold between the devices.
std::optional<AllocationPlan> plan_together(const LaunchRequest& request, std::size_t index,
                                            std::vector<Usage> usages, const GpuLeaders& leaders) {
    const BoundAllocation& allocation = request.allocations[index];
    if (allocation.sharing != Sharing::none) {
        const bool atomics = request.shares_atomics && allocation.sharing == Sharing::managed;
        return plan_shared(allocation, std::move(usages), leaders,
                           atomics ? SharedUse::with_atomics : SharedUse::in_place, {});
    }
    if (!request.shares_atomics && atomics_meet(usages)) return std::nullopt;
    return plan_in_view(allocation, usages);
}

/// Chooses between replicas and the shared view.
std::optional<AllocationPlan> plan_part(const LaunchRequest& request, const LaunchPlan& plan,
                                        std::size_t index, const GpuLeaders& leaders) {
    using Use = ViewTerms::Use;
    const BoundAllocation& allocation = request.allocations[index];
    const Use use = allocation.view.use;
    if (use == Use::impossible) return std::nullopt;
    const bool signals = request.communicates && partitions_communicate(plan.usages, index);
    if (signals &&
        (use == Use::never || !request.shares_atomics || allocation.sharing == Sharing::mapped))
        return std::nullopt;
    if (use == Use::never) return plan_apart(request, plan, index, leaders);

    const std::vector<Usage> usages = usages_of(plan, index);
    bool is_near = false, misplaced = false;
    if (allocation.pages && !allocation.view.guess) {
        const Nearness nearness(usages, allocation.pages);
        is_near = nearness.is_near();
        misplaced = nearness.wants_other_pages(allocation.size);
    }
    const bool must = signals || use == Use::required;
    const bool wants = use == Use::preferred || (use == Use::if_near && is_near);
    // Partial results cost less than atomic operations on other GPUs, unless they are whole arrays.
    const bool combines = !allocation.view.guess && atomics_meet(usages);
    const bool together = must || (wants && !combines);

    std::optional<AllocationPlan> part;
    if (together) part = plan_together(request, index, usages, leaders);
    if (!part && !must) part = plan_apart(request, plan, index, leaders);
    if (!part && !together) part = plan_together(request, index, usages, leaders);
    if (part) part->shared.misplaced = misplaced;
    return part;
}

}  // namespace

Offset LaunchPlan::fetched_bytes() const {
    Offset total = 0;
    for (const AllocationPlan& plan : allocations) total += plan.fetched_bytes();
    return total;
}

Offset LaunchPlan::shared_write_bytes() const {
    Offset total = 0;
    for (const AllocationPlan& plan : allocations) total += plan.shared_write_bytes();
    return total;
}

LaunchPlan footprints_of(const LaunchRequest& request, std::vector<Partition> partitions) {
    std::vector<Boxes> boxes = boxes_of(request, partitions);
    return with_usages(request, std::move(partitions), std::move(boxes));
}

LaunchPlan plan_home_launch(const LaunchRequest& request) {
    LaunchPlan plan = footprints_of(request, {request.whole_grid()});
    for (std::size_t i = 0; i < request.allocations.size(); ++i) {
        const BoundAllocation& allocation = request.allocations[i];
        AllocationPlan& part =
            plan.allocations.emplace_back(plan_at_home(allocation, plan.usages[home][i]));
        if (!allocation.pages) continue;
        const Nearness nearness(usages_of(plan, i), allocation.pages);
        part.shared.remote_bytes = nearness.remote;
        part.shared.misplaced = nearness.wants_other_pages(allocation.size);
    }
    return plan;
}

std::optional<LaunchPlan> plan_split_launch(const LaunchRequest& request,
                                            std::vector<Partition> partitions,
                                            const GpuLeaders& leaders) {
    std::vector<Boxes> boxes = boxes_of(request, partitions);
    return plan_split_launch(request, std::move(partitions), std::move(boxes), leaders);
}

std::optional<LaunchPlan> plan_split_launch(const LaunchRequest& request,
                                            std::vector<Partition> partitions,
                                            std::vector<Boxes> boxes, const GpuLeaders& leaders) {
    LaunchPlan plan = with_usages(request, std::move(partitions), std::move(boxes));
    for (std::size_t i = 0; i < request.allocations.size(); ++i) {
        std::optional<AllocationPlan> part = plan_part(request, plan, i, leaders);
        if (!part) return std::nullopt;
        plan.allocations.push_back(std::move(*part));
    }
    return plan;
}

}  // namespace gpupart::plan
