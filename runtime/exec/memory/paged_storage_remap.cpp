// How the pages of home's replica move from one device to another, while their addresses stay.
#include "runtime/exec/base/errors.h"
#include "runtime/exec/memory/paged_storage.h"

namespace gpupart::exec {

using plan::Region;

DeviceId PagedStorage::keeper_of(Offset mapping) const {
    const auto lender = lenders_.find(mapping);
    return lender == lenders_.end() ? home : lender->second;
}

Offset PagedStorage::remap(plan::Regions dealt, const Region& held) {
    const PagedRange& range = *replicas_[home].pages;
    const plan::Pages pages = pages_of(home);
    dealt_ = std::move(dealt);
    Offset moved = 0;
    for (const auto& [begin, end] : std::map(range.mappings())) {
        const DeviceId keeper = keeper_of(begin);
        const bool is_own = keeper != home || !range.own().slice(begin, end).empty();
        // Only whole mappings move, so one that is nearly in its place stays.
        const Offset in_place =
            keeper < DeviceId(dealt_.size()) ? dealt_[keeper].slice(begin, end).size() : 0;
        const bool stays = dealt_.empty() ? keeper == home
                           : is_own       ? 8 * in_place >= 7 * (end - begin)
                                          : range.borrowed().slice(begin, end).empty();
        if (stays) continue;
        const Region bytes = pages.bytes_in(begin, end);
        if (!bytes.empty() && (bytes & held).empty())
            unmap(home, begin);
        else if (move_mapping(begin, end))
            moved += end - begin;
    }

    if (dealt_.empty() && !lenders_.empty()) dealt_.push_back(Region::range(0, range.size()));
    for (const auto& [begin, end] : range.mappings()) {
        if (dealt_.empty()) break;
        dealt_.grow_to(std::max<std::size_t>(dealt_.size(), keeper_of(begin) + 1));
        for (Region& part : dealt_) part -= Region::range(begin, end);
        dealt_[keeper_of(begin)] |= Region::range(begin, end);
    }
    dealt_bytes_.clear();
    for (const Region& part : dealt_)
        dealt_bytes_.push_back(part.shifted(-pages.lead).slice(0, size));
    replicas_[home].spread = !dealt_.empty();
    return moved;
}

/// The old memory is mapped at a second address, from which the new memory takes its contents.
bool PagedStorage::move_mapping(Offset begin, Offset end) {
    using Source = PagedRange::Source;
    PagedRange& range = *replicas_[home].pages;
    const PhysicalMemory old = range.memory_at(begin);
    const DeviceId keeper = keeper_of(begin);
    const bool was_borrowed = !range.borrowed().slice(begin, end).empty();
    const std::unique_ptr<PagedRange> aside = PagedRange::reserve(range.gpu(), end - begin);
    if (!aside || !aside->map(0, old, Source::shared)) return false;
    for (const int gpu : pool_.viewers) aside->grant(gpu);

    unmap(home, begin);
    if (map_all(home, Region::range(begin, end))) {
        devices_.select(home);
        devices_.check(devices_.insist(home, [&] {
            return cudaMemcpyAsync(range.address() + begin, aside->address(), end - begin,
                                   cudaMemcpyDefault, devices_.stream(home));
        }));
        devices_.check(cudaStreamSynchronize(devices_.stream(home)));
        return true;
    }

    for (const auto& mapping : std::map(range.mappings())) {
        if (mapping.first >= begin && mapping.first < end) unmap(home, mapping.first);
    }
    const Source source = was_borrowed     ? Source::borrowed
                          : keeper == home ? Source::own
                                           : Source::lent;
    if (!range.map(begin, old, source)) {
        devices_.check(cudaErrorMemoryAllocation);
        return false;
    }
    was_borrowed ? void(pool_.borrowed += end - begin) : memory_.count(keeper, end - begin);
    if (keeper != home) lenders_[begin] = keeper;
    return false;
}

}  // namespace gpupart::exec
