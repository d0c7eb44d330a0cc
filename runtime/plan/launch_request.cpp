#include "runtime/plan/launch_request.h"

#include <algorithm>
#include <numeric>

namespace gpupart::plan {

Partition LaunchRequest::slabs(Axis axis, unsigned begin, unsigned end) const {
    Partition partition = whole_grid();
    partition.begin.*axis = begin;
    partition.end.*axis = end;
    return partition;
}

Launch LaunchRequest::values(const Partition& partition) const {
    return {arguments,       grid, block, partition.begin, partition.end, constants.data(),
            constants.size()};
}

Boxes LaunchRequest::boxes(const Partition& partition) const {
    Boxes result;
    list_boxes(footprint, values(partition), result);
    return result;
}

ClippedBox LaunchRequest::clip(const Box& box) const {
    const Binding& array = arrays[box.array];
    const Offset unit = box.access == Access::read     ? 1
                        : box.access == Access::reduce ? element_size(array.reduction)
                                                       : std::max<Offset>(array.store_unit, 1);
    return plan::clip(box, array.offset, allocations[array.allocation].size,
                      std::gcd(unit, array.offset));
}

Usages LaunchRequest::usages(const Boxes& boxes) const {
    Usages result;
    result.grow_to(allocations.size());
    for (const Box& box : boxes) {
        const Binding& array = arrays[box.array];
        if (array.allocation == Binding::unbound) continue;
        result[array.allocation].add(box.access, clip(box), array.reduction);
    }
    return result;
}

std::vector<unsigned> stray_arrays(const LaunchRequest& request, const Boxes& boxes) {
    struct Reach {
        bool used = false, inside = false, backwards = false;
    };
    SmallVector<Reach, few_arrays> reaches;
    reaches.grow_to(request.arrays.size());
    for (const Box& box : boxes) {
        const Binding& array = request.arrays[box.array];
        Reach& reach = reaches[box.array];
        if (array.allocation != Binding::unbound && !reach.inside) {
            reach.inside = !request.clip(box).region.empty();
        }
        reach.used = reach.used || reach.inside || extent_of(box) > 0;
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
