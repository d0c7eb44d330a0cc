#include "runtime/plan/inspected.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/plan/pages.h"

namespace gpupart::plan {
namespace {

using Run = std::pair<Offset, Offset>;

/// The longest gap that must be closed so that few enough runs remain.
Offset longest_closed_gap(const std::vector<Run>& runs) {
    if (runs.size() <= most_marked_runs) return 0;
    std::vector<Offset> gaps;
    for (std::size_t i = 1; i < runs.size(); ++i)
        gaps.push_back(runs[i].first - runs[i - 1].second);
    const auto last_closed = gaps.end() - most_marked_runs;
    std::nth_element(gaps.begin(), last_closed, gaps.end());
    return *last_closed;
}

Region region_of(const std::vector<Run>& runs) {
    const Offset gap = longest_closed_gap(runs);
    Region region;
    for (auto next = runs.begin(); next != runs.end();) {
        auto [begin, end] = *next++;
        while (next != runs.end() && next->first - end <= gap) end = next++->second;
        region |= Region::range(begin, end);
    }
    region.compact();
    return region;
}

}  // namespace

/// The partitions of a random permutation do not overlap either, but each lies all over the array.
void Inspected::add(Entry entry) {
    constexpr Offset long_run = 64;
    Region all;
    Offset runs = 0;
    for (const Boxes& boxes : entry.boxes) {
        for (const Box& box : boxes) {
            if (!box.marked) continue;
            all |= *box.marked;
            entry.size += box.marked->size();
            runs += Offset(box.marked->complexity());
        }
    }
    entry.is_local = 2 * entry.size <= 3 * all.size() && runs * long_run <= entry.size;
    entries.push_back(std::move(entry));
}

const Inspected::Entry* Inspected::find(unsigned array, Access access) const {
    const auto found = std::find_if(entries.begin(), entries.end(), [&](const Entry& entry) {
        return entry.array == array && entry.access == access;
    });
    return found == entries.end() ? nullptr : &*found;
}

/// The measured boxes come last, since a usage that is ragged is widened by any other.
void Inspected::narrow(const Partition& partition, Boxes& boxes) const {
    const auto found = std::find_if(
        partitions.begin(), partitions.end(),
        [&](const Partition& own) { return std::memcmp(&own, &partition, sizeof own) == 0; });
    if (found == partitions.end()) return;
    for (const Box& box : std::exchange(boxes, {})) {
        if (!find(box.array, box.access)) boxes.push_back(box);
    }
    for (const Entry& entry : entries) {
        for (const Box& box : entry.boxes[found - partitions.begin()]) boxes.push_back(box);
    }
}

Boxes boxes_of(const Marks& marks, unsigned array, Access access) {
    Boxes boxes;
    const auto add = [&](Offset begin, Offset end) -> Box& {
        return boxes.emplace_back(Box{array, access, begin - marks.origin, end - begin, {}});
    };
    std::vector<Run> runs;
    for (std::size_t i = 0; i + 1 < marks.edges.size(); i += 2) {
        const Offset first = marks.edges[i] * marks.grouping - 1;
        const Offset last = marks.edges[i + 1] * marks.grouping - 1;
        if (first < 0) add(-Pages::widest_margin, 0);
        if (last > marks.units()) add(marks.size, marks.size + Pages::widest_margin);
        const Offset begin = std::max<Offset>(first, 0) << marks.shift;
        const Offset end = std::min(last << marks.shift, marks.size);
        if (begin < end) runs.emplace_back(begin, end);
    }
    if (runs.empty()) return boxes;
    add(runs.front().first, runs.back().second).marked =
        std::make_shared<const Region>(region_of(runs).shifted(-marks.origin));
    return boxes;
}

}  // namespace gpupart::plan
