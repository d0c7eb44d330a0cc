// How a bound launch shows its footprints to the observer.
#include <algorithm>

#include "runtime/exec/base/observer.h"
#include "runtime/exec/devices/cuda_array.h"
#include "runtime/exec/planning/bound_launch.h"

namespace gpupart::exec {
namespace {

/// A footprint in device addresses.
struct Addresses {
    std::vector<AddressRange> ranges;

    void add(const void* base, const plan::Region& region) {
        plan::Layout(region).for_each_row([&](Offset offset, Offset width, Offset) {
            const std::uintptr_t begin = reinterpret_cast<std::uintptr_t>(base) + offset;
            ranges.push_back({begin, begin + width});
        });
    }

    std::vector<AddressRange> sorted() {
        std::sort(ranges.begin(), ranges.end(), [](auto a, auto b) { return a.begin < b.begin; });
        std::vector<AddressRange> result;
        for (const AddressRange range : ranges) {
            if (result.empty() || result.back().end < range.begin) result.push_back(range);
            result.back().end = std::max(result.back().end, range.end);
        }
        return result;
    }
};

}  // namespace

void BoundLaunch::observe(const plan::LaunchPlan& plan, DeviceId device,
                          const char* scratch) const {
    if (!footprint_observer) return;
    Addresses read, write, must_write, reduce;
    for (std::size_t i = 0; i < allocations_.size(); ++i) {
        const void* base = replica_on(plan, device, i).address;
        if (const CudaArray* const array = CudaArray::at(base)) base = array->handle;
        const plan::Usage& usage = plan.usages[device][i];
        read.add(base, usage.read);
        write.add(base, usage.write);
        must_write.add(base, usage.must_write);
        for (const plan::ReducedRegion& entry : usage.reduce) reduce.add(base, entry.region);
    }
    // A loop around atomicCAS begins by loading its target.
    for (const plan::Box& box : plan.boxes[device]) {
        const plan::Binding& binding = bindings_[box.array];
        if (box.access != Access::reduce || !binding.reduction.loads ||
            binding.allocation == plan::Binding::unbound)
            continue;
        read.add(replica_on(plan, device, binding.allocation).address, request().clip(box).region);
    }
    if (plan.passes && plan.passes->runs.size() > plan.partitions.size()) must_write = {};
    if (scratch) {
        for (Addresses* list : {&read, &write})
            list->add(scratch, plan::Region::range(0, plan.passes->scratch_size));
    }
    // Memory that a library shares with the host has no known size, so a hull around the pointer
    // stands in.
    constexpr Offset span = Offset(1) << 36;
    for (const plan::Box& box : plan.boxes[device]) {
        if (bindings_[box.array].allocation != plan::Binding::unbound) continue;
        const void* const base = stray_address(box.array);
        if (!base) continue;
        Addresses& list = box.access == Access::read     ? read
                          : box.access == Access::reduce ? reduce
                                                         : write;
        list.add(base, plan::clip(box, span, 2 * span).region.hull().shifted(-span));
    }
    const auto is_busy = [](const Partition& each) { return plan::block_count(each) > 0; };
    const auto earlier =
        std::count_if(plan.partitions.begin(), plan.partitions.begin() + device, is_busy);
    ObservedFootprint footprint{kernel_.name,
                                read.sorted(),
                                write.sorted(),
                                must_write.sorted(),
                                reduce.sorted(),
                                int(earlier),
                                kernel_.view.reads_anywhere,
                                kernel_.view.writes_anywhere};
    footprint.partitions =
        int(std::count_if(plan.partitions.begin(), plan.partitions.end(), is_busy));
    footprint_observer(footprint);
}

}  // namespace gpupart::exec
