#include "runtime/plan/launch_plan.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gpupart::plan {
namespace {

LaunchPlan footprints_of(const LaunchRequest& request, const std::vector<Partition>& partitions) {
    LaunchPlan plan;
    plan.partitions = partitions;
    plan.store_units.resize(request.allocations.size(), Layout::max_alignment);
    for (const Binding& array : request.arrays) {
        if (array.allocation == Binding::unbound || array.store_unit == 0) continue;
        Offset& unit = plan.store_units[array.allocation];
        unit = std::gcd(unit, std::gcd(array.store_unit, array.offset));
    }
    for (const Partition& partition : partitions) {
        plan.boxes.push_back(request.boxes(partition));
        plan.usages.push_back(request.usages(plan.boxes.back()));
    }
    return plan;
}

/// The usages of a variable by the GPUs' leaders, which hold its copies. A variable that is only
/// read may be constant memory, which no kernel can fill, so it travels in solid pieces.
std::vector<Usage> usages_by_leader(const std::vector<Usage>& usages, const GpuLeaders& leaders) {
    std::vector<Usage> merged(usages.size());
    bool written = false;
    for (std::size_t device = 0; device < usages.size(); ++device) {
        merged[leaders[device]].add(usages[device]);
        written = written || usages[device].writes();
    }
    if (!written) {
        for (Usage& usage : merged) usage.read = usage.read.hull();
    }
    return merged;
}

}  // namespace

std::vector<Box> LaunchRequest::boxes(const Partition& partition) const {
    return boxes_of(footprint, {arguments, grid, block, partition.begin, partition.end,
                                constants.data(), constants.size()});
}

ClippedBox LaunchRequest::clip(const Box& box) const {
    const Binding& array = arrays[box.array];
    const Offset unit = box.access == Access::read     ? 1
                        : box.access == Access::reduce ? element_size(array.reduction)
                                                       : std::max<Offset>(array.store_unit, 1);
    return plan::clip(box, array.offset, allocations[array.allocation].size,
                      std::gcd(unit, array.offset));
}

std::vector<Usage> LaunchRequest::usages(const std::vector<Box>& boxes) const {
    std::vector<Usage> result(allocations.size());
    for (const Box& box : boxes) {
        const Binding& array = arrays[box.array];
        if (array.allocation == Binding::unbound) continue;
        result[array.allocation].add(box.access, clip(box), array.reduction);
    }
    return result;
}

Offset LaunchPlan::fetched_bytes() const {
    Offset total = 0;
    for (const AllocationPlan& plan : allocations) total += plan.fetched_bytes();
    return total;
}

Offset LaunchPlan::gathered_bytes() const {
    Offset total = 0;
    for (const AllocationPlan& plan : allocations) total += plan.gathered_bytes();
    return total;
}

LaunchPlan plan_home_launch(const LaunchRequest& request) {
    LaunchPlan plan = footprints_of(request, {request.whole_grid()});
    for (std::size_t i = 0; i < request.allocations.size(); ++i) {
        plan.allocations.push_back(
            plan_at_home(*request.allocations[i].ownership, plan.usages[home][i]));
    }
    return plan;
}

std::optional<LaunchPlan> plan_split_launch(const LaunchRequest& request,
                                            const std::vector<Partition>& partitions,
                                            const GpuLeaders& leaders) {
    LaunchPlan plan = footprints_of(request, partitions);
    for (std::size_t i = 0; i < request.allocations.size(); ++i) {
        const BoundAllocation& allocation = request.allocations[i];
        std::vector<Usage> usages;
        usages.reserve(partitions.size());
        for (const std::vector<Usage>& partition : plan.usages) usages.push_back(partition[i]);
        if (allocation.variable) usages = usages_by_leader(usages, leaders);

        std::optional<AllocationPlan> part =
            plan_allocation(*allocation.ownership, std::move(usages));
        if (!part) return std::nullopt;
        plan.allocations.push_back(std::move(*part));
    }
    return plan;
}

std::vector<unsigned> stray_arrays(const LaunchRequest& request, const std::vector<Box>& boxes) {
    struct Reach {
        bool used = false, inside = false, backwards = false;
    };
    std::vector<Reach> reaches(request.arrays.size());
    for (const Box& box : boxes) {
        if (extent_of(box) <= 0) continue;
        const Binding& array = request.arrays[box.array];
        Reach& reach = reaches[box.array];
        reach.used = true;
        if (array.allocation == Binding::unbound) continue;
        reach.inside = reach.inside || !request.clip(box).region.empty();
        if (array.doubtful) {
            Box before = box;
            before.clamp.end = std::min<Int>(box.clamp.end, 0);
            reach.backwards = reach.backwards || extent_of(before) > 0;
        }
    }
    std::vector<unsigned> strays;
    for (unsigned array = 0; array < reaches.size(); ++array) {
        const Reach reach = reaches[array];
        const bool matters = reach.used || request.arrays[array].doubtful;
        if (matters && (!reach.inside || reach.backwards)) strays.push_back(array);
    }
    return strays;
}

std::uint64_t block_count(const Partition& partition) {
    const Dim3 begin = partition.begin, end = partition.end;
    return std::uint64_t(end.x - begin.x) * (end.y - begin.y) * (end.z - begin.z);
}

}  // namespace gpupart::plan
