#include "runtime/plan/launch_request.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gpupart::plan {

Partition LaunchRequest::slabs(Axis axis, unsigned begin, unsigned end) const {
    Partition partition = whole_grid();
    partition.begin.*axis = begin;
    partition.end.*axis = end;
    return partition;
}

Partition LaunchRequest::thread_slabs(Axis axis, unsigned begin, unsigned end) const {
    const unsigned size = block.*axis;
    if (begin == end) return slabs(axis, begin / size, begin / size);
    Partition partition = slabs(axis, begin / size, (end - 1) / size + 1);
    partition.first_thread.*axis = begin;
    partition.threads.*axis = end - begin;
    return partition;
}

/// Where blocks are divided, each thread counts as a block of its own.
Launch LaunchRequest::values(const Partition& partition) const {
    Launch launch{arguments,       grid, block, partition.begin, partition.end, constants.data(),
                  constants.size()};
    for (const Axis axis : {&Dim3::x, &Dim3::y, &Dim3::z}) {
        if (partition.threads.*axis == 0) continue;
        launch.grid.*axis *= std::exchange(launch.block.*axis, 1);
        launch.begin.*axis = partition.first_thread.*axis;
        launch.end.*axis = launch.begin.*axis + partition.threads.*axis;
    }
    return launch;
}

Boxes LaunchRequest::boxes(const Partition& partition) const {
    Boxes result;
    list(partition, result);
    return result;
}

void LaunchRequest::list(const Partition& partition, Boxes& boxes) const {
    list_boxes(footprint, values(partition), boxes);
    if (inspected) inspected->narrow(partition, boxes);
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

std::uint64_t block_count(const Partition& partition) {
    const Dim3 begin = partition.begin, end = partition.end;
    return std::uint64_t(end.x - begin.x) * (end.y - begin.y) * (end.z - begin.z);
}

}  // namespace gpupart::plan
