#include "runtime/exec/memory/paged_storage.h"

#include <unistd.h>

#include <algorithm>

#include "runtime/exec/memory/left_behind.h"

#include "runtime/exec/base/registry.h"

namespace gpupart::exec {
namespace {

using plan::Region;

/// Each mapping takes time to make, but only whole ones can be given back.
constexpr Offset largest_mapping = Offset(128) << 20;

/// Borrowed pages cannot be swapped out, so half of the host's memory is left to everything else.
Offset most_borrowed() { return Offset(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 2; }

}  // namespace

PagedStorage::PagedStorage(std::unique_ptr<PagedRange> range, const plan::Pages& pages,
                           Devices& devices, DeviceMemory& memory, PagePool& pool)
    : Storage(range->address() + pages.lead, pages.size, {pages.lead, pages.margin, pages.waste()},
              devices.count()),
      devices_(devices),
      memory_(memory),
      pool_(pool) {
    for (const int gpu : pool_.viewers) range->grant(gpu);
    replicas_[home].pages = std::move(range);
}

PagedStorage::~PagedStorage() {
    forget_lenders();
    if (replicas_[home].pages) pool_.borrowed -= replicas_[home].pages->borrowed().size();
    for (Buffer& each : replicas_) memory_.retire(each.device, std::move(each.pages));
}

Region PagedStorage::backed(DeviceId device) {
    const PagedRange* const range = replicas_[device].pages.get();
    return range ? range->backed().shifted(-pages_of(device).lead).slice(0, size) : Region();
}

bool PagedStorage::back(DeviceId device, const Region& bytes) {
    const plan::Pages pages = pages_of(device);
    Buffer& replica = replicas_[device];
    if (!replica.pages) {
        replica.pages = PagedRange::reserve(devices_.gpu(device), pages.range_size());
        if (!replica.pages) return false;
        replica.address = replica.pages->address() + pages.lead;
        for (const int gpu : pool_.viewers) replica.pages->grant(gpu);
    }
    if (replica.pages->whole()) return true;

    const Region wanted = pages.holding(bytes) - replica.pages->backed();
    const Region margins = wanted & pages.shared(), missing = wanted - margins;
    const bool is_spread = device == home && !dealt_.empty();
    if (!is_spread && !pool_.may_borrow && !memory_.within_limit(device, missing.size()))
        return memory_.run_short(device);
    // Sets of pages are never compacted into patterns, so each segment is one solid run.
    for (const Region::Segment& run : margins.segments()) {
        if (!map_margin_page(*replica.pages, run.begin) && !map(device, run.begin, run.end))
            return memory_.run_short(device);
    }
    return map_all(device, missing);
}

/// Backs pages of a replica, each with the memory of the device that is to give it.
bool PagedStorage::map_all(DeviceId device, const Region& pages) {
    // Data goes from replicas to the view a mapping at a time, and is in both meanwhile.
    const Offset largest = memory_.limit() > 0 && any_kernel_may_use_view()
                               ? std::min(largest_mapping, memory_.limit() / 16)
                               : largest_mapping;
    const Offset step = std::max<Offset>(largest / pool_.page, 1) * pool_.page;
    const auto take_from = [&](DeviceId keeper, const Region& part) {
        for (const Region::Segment& run : part.segments()) {
            for (Offset begin = run.begin; begin < run.end; begin += step) {
                const Offset end = std::min(begin + step, run.end);
                if (keeper != device && lend(keeper, begin, end)) continue;
                // Home stands in for a full lender only when nothing is left to evict.
                if ((keeper != device && !pool_.may_borrow) || !map(device, begin, end))
                    return memory_.run_short(keeper);
            }
        }
        return true;
    };
    if (device != home || dealt_.empty()) return take_from(device, pages);
    for (DeviceId keeper = 0; keeper < DeviceId(dealt_.size()); ++keeper) {
        if (!take_from(keeper, pages & dealt_[keeper])) return false;
    }
    return true;
}

bool PagedStorage::lend(DeviceId lender, Offset begin, Offset end) {
    if (!memory_.within_limit(lender, end - begin)) return false;
    const auto memory = PhysicalMemory::on_gpu(devices_.gpu(lender), end - begin);
    if (!memory || !replicas_[home].pages->map(begin, *memory, PagedRange::Source::lent))
        return false;
    memory_.count(lender, end - begin);
    lenders_[begin] = lender;
    return true;
}

void PagedStorage::unmap(DeviceId device, Offset begin) {
    PagedRange& range = *replicas_[device].pages;
    const Offset end = range.mappings().at(begin);
    if (device == home && lenders_.count(begin) > 0)
        memory_.count_release(lenders_.extract(begin).mapped(), end - begin);
    memory_.count_release(device, range.own().slice(begin, end).size());
    pool_.borrowed -= range.borrowed().slice(begin, end).size();
    range.unmap(begin);
}

void PagedStorage::forget_lenders() {
    for (const auto& [begin, lender] : std::exchange(lenders_, {}))
        memory_.count_release(lender, replicas_[home].pages->mappings().at(begin) - begin);
}

bool PagedStorage::map(DeviceId device, Offset begin, Offset end) {
    PagedRange& range = *replicas_[device].pages;
    if (memory_.within_limit(device, end - begin) && range.map(begin, end)) {
        memory_.count(device, end - begin);
        return true;
    }
    if (device != home || !pool_.may_borrow || pool_.borrowed + end - begin > most_borrowed())
        return false;
    devices_.select(home);
    const auto memory = PhysicalMemory::on_host(range.gpu(), end - begin);
    if (!memory || !range.map(begin, *memory, PagedRange::Source::borrowed)) return false;
    pool_.borrowed += end - begin;
    return true;
}

bool PagedStorage::map_margin_page(PagedRange& range, Offset begin) {
    if (!pool_.margin_page) pool_.margin_page = PhysicalMemory::on_gpu(range.gpu(), pool_.page);
    return pool_.margin_page && range.map(begin, *pool_.margin_page, PagedRange::Source::shared);
}

/// A split does not run on borrowed pages. Failing makes eviction move home's part back to the GPU.
bool PagedStorage::back_kernel(DeviceId device, const plan::Usage& usage, bool split) {
    const Region bytes = usage.touched();
    if (!back(device, bytes)) return false;
    const Region& borrowed = replicas_[device].pages->borrowed();
    return !split || borrowed.empty() || (pages_of(device).holding(bytes) & borrowed).empty() ||
           memory_.run_short(device);
}

/// A margin is backed along with the byte next to it.
bool PagedStorage::back_overhang(DeviceId device, const plan::Box& box, Offset offset) {
    const Offset margin = surroundings.after;
    const Region touched = plan::clip(box, offset + margin, size + 2 * margin).region;
    return touched.empty() ||
           ((touched.begin() >= margin || back(device, Region::range(0, 1))) &&
            (touched.end() <= margin + size || back(device, Region::range(size - 1, size))));
}

Region PagedStorage::release(DeviceId device, const Region& needed) {
    PagedRange* const range = replicas_[device].pages.get();
    Region dropped;
    if (!range) return dropped;
    for (const auto& [begin, end] : std::map(range->mappings())) {
        const Region bytes = pages_of(device).bytes_in(begin, end);
        // A mapping that is all margin stays as long as the byte next to it does.
        const Offset edge = begin == 0 ? 0 : size - 1;
        if (!(needed & (bytes.empty() ? Region::range(edge, edge + 1) : bytes)).empty()) continue;
        dropped |= bytes;
        unmap(device, begin);
    }
    return dropped;
}

std::vector<Storage::Portion> PagedStorage::portions(DeviceId device) {
    const PagedRange* const range = replicas_[device].pages.get();
    std::vector<Portion> all;
    if (!range || replicas_[device].spread) return all;
    for (const auto& [begin, end] : range->mappings()) {
        all.push_back(
            {pages_of(device).bytes_in(begin, end), !range->borrowed().slice(begin, end).empty()});
    }
    return all;
}

Offset PagedStorage::missing_at_home() const {
    const PagedRange& range = *replicas_[home].pages;
    return range.size() - pages_of(home).shared().size() - range.own().size();
}

void PagedStorage::leave_behind() {
    forget_lenders();
    memory_.count_release(home, replicas_[home].pages->own().size());
    exec::leave_behind(replicas_[home].address, std::move(replicas_[home].pages));
}

}  // namespace gpupart::exec
