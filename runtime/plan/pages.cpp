#include "runtime/plan/pages.h"

#include <algorithm>

namespace gpupart::plan {
namespace {

/// Calls `visit(begin, end)` for ranges that cover the region, and skip its gaps longer than `gap`.
template <typename Visit>
void for_each_range(const Region& region, Offset gap, const Visit& visit) {
    for (const Region::Segment& segment : region.segments()) {
        if (segment.period <= gap) {
            visit(segment.begin, segment.end);
        } else {
            for_each_range(segment.unrolled(segment.begin, segment.end), gap, visit);
        }
    }
}

/// cudaMalloc takes whole pages of 2 MiB, and packs allocations of up to half of that into one.
Offset memory_taken(Offset size) {
    constexpr Offset page = Offset(2) << 20, alignment = 512;
    return size > page / 2 ? round_up(size, page) : page / (page / round_up(size, alignment));
}

}  // namespace

Offset Pages::range_size() const { return round_up(lead + size + margin, page); }

Region Pages::shared() const {
    if (lead == margin) return {};
    return Region::range(0, page) | Region::range(lead + round_up(size, page), range_size());
}

Region Pages::holding(const Region& bytes) const {
    Region pages;
    for_each_range(bytes, page, [&](Offset begin, Offset end) {
        pages |= Region::range(begin < margin ? 0 : (begin + lead) / page * page,
                               end > size - margin ? range_size() : round_up(end + lead, page));
    });
    return pages;
}

Region Pages::bytes_in(Offset begin, Offset end) const {
    return Region::range(std::max<Offset>(begin - lead, 0), std::min(end - lead, size));
}

Offset waste_of_padding(Offset size, Offset padding) {
    return std::max(memory_taken(size + padding) - memory_taken(size), padding);
}

}  // namespace gpupart::plan
