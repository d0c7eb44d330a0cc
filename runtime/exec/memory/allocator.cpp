#include "runtime/exec/memory/allocator.h"

#include <algorithm>

#include "runtime/exec/base/errors.h"
#include "runtime/exec/memory/whole_storage.h"

#include "runtime/exec/base/registry.h"

namespace gpupart::exec {
namespace {

/// Below this size, an allocation has too few pages for several devices to share.
constexpr Offset least_paged = Offset(4) << 20;
/// Under `auto`, the least that is spread before any launch has shown that it pays, and how much
/// more for each second that opening the other GPUs would take.
constexpr double least_spread = 64 << 20, spread_per_second = 1e9;
/// Padding and margins may waste this part of home's memory, and always the least.
constexpr Offset spare_one_in = 512, least_spare = Offset(64) << 10;

}  // namespace

bool Allocator::pages(Offset size) {
    if ((size < least_paged && !any_kernel_may_use_view()) || paging == Paging::none ||
        devices_.count() == 1 || settings_.split == SplitMode::never) {
        return false;
    }
    if (is_temporary(size)) return false;
    if (pool_.page < 0) pool_.page = PagedRange::page_size(devices_.possible_gpus());
    // Smaller pages are worth their cost only to the shared view.
    if (size < std::min(least_paged, 2 * pool_.page)) return false;
    // Asking takes longer than allocating, so it is repeated only when the answer matters.
    const bool ample =
        gpu_capacity_ > 0 && size < home_capacity() / 4 - addresses_.allocated_bytes();
    return pool_.page > 0 && (ample || measure_capacity());
}

void Allocator::note_free(const Allocation& allocation) {
    const Offset size = allocation.size();
    const Offset moderate = std::min(Offset(least_spread), home_capacity() / 64);
    if (settings_.split != SplitMode::automatic || size >= moderate) return;
    for (DeviceId device = 1; device < devices_.count(); ++device) {
        if (allocation.replica(device).address) return;
    }
    ++temporaries_.count;
    temporaries_.size = std::max(temporaries_.size, std::min(size + size / 4, moderate - 1));
}

void Allocator::note_distributed(const Allocation& allocation) {
    if (!allocation.storage().sparse() && allocation.size() >= least_paged) temporaries_ = {};
}

/// What is not paged cannot be moved out of home, so it may take only a small part of it.
bool Allocator::is_temporary(Offset size) const {
    constexpr std::uint64_t habit = 3;
    return temporaries_.count >= habit && size <= temporaries_.size &&
           addresses_.allocated_bytes() + size <= home_capacity() / 16;
}

bool Allocator::measure_capacity() {
    std::size_t free = 0, total = 0;
    devices_.select(home);
    if (attempt([&] { return cudaMemGetInfo(&free, &total); }) != cudaSuccess) return false;
    gpu_capacity_ = Offset(free) + addresses_.wasted_bytes() + (pool_.margin_page ? pool_.page : 0);
    for (DeviceId device = 0; device < devices_.count(); device += devices_.gpu_count()) {
        gpu_capacity_ += memory_.used(device);
    }
    return true;
}

Offset Allocator::home_capacity() const {
    return settings_.memory_limit > 0 ? std::min(settings_.memory_limit, gpu_capacity_)
                                      : gpu_capacity_;
}

bool Allocator::admits(Offset size) {
    if (pool_.page <= 0) return true;  // Nothing is paged, so CUDA sees all that the program has.
    const auto fits = [&] {
        const Offset capacity =
            paging == Paging::beyond_home && settings_.overcommit
                ? std::min(home_capacity() * devices_.count(), gpu_capacity_ * devices_.gpu_count())
                : home_capacity();
        return size <= capacity - addresses_.allocated_bytes();
    };
    return fits() || (measure_capacity() && fits());
}

bool Allocator::can_spare(Offset bytes) {
    const Offset waste = addresses_.wasted_bytes() + bytes;
    if (bytes == 0 || waste <= least_spare) return true;
    return (gpu_capacity_ > 0 || measure_capacity()) && waste <= home_capacity() / spare_one_in;
}

/// An aligned allocation has two more mappings to make, so it is the second choice.
Allocation* Allocator::allocate_paged(Offset size) {
    if (!pages(size) || !admits(size)) return nullptr;
    plan::Pages layout{size, pool_.page};
    if (!can_spare(layout.waste())) layout.lead = pool_.page;
    auto range = PagedRange::reserve(devices_.gpu(home), layout.range_size());
    if (!range) return nullptr;
    Allocation& allocation = addresses_.add(
        std::make_unique<PagedStorage>(std::move(range), layout, devices_, memory_, pool_));
    allocation.site = call_site();
    return &allocation;
}

Allocation& Allocator::adopt(void* base, Offset size, Offset padded) {
    return addresses_.add(
        std::make_unique<WholeStorage>(base, size, padded, devices_.count(), memory_));
}

int Allocator::spread_of(const Allocation& allocation, bool overlaps) const {
    const double least = least_spread + spread_per_second * devices_.time_to_open(devices_.count());
    if (settings_.split == SplitMode::always || crowded() ||
        (!overlaps && double(allocation.size()) >= least)) {
        return devices_.count();
    }
    return allocation.state()->distributed() ? devices_.opened() : 1;
}

}  // namespace gpupart::exec
