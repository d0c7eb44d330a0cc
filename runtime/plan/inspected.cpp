#include "runtime/plan/inspected.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "gpupart/inspector.h"
#include "runtime/plan/pages.h"

namespace gpupart::plan {
namespace {

using Runs = std::vector<std::pair<Offset, Offset>>;

/// The runs reach a little past the allocation where there are marks outside it.
Runs runs_of(const Marks& marks) {
    const auto offset_of = [&](std::uint32_t edge) {
        const Offset unit = edge * marks.grouping - Inspection::Bitmap::first;
        if (unit < 0) return Offset(-1);
        return unit > marks.units() ? marks.size + 1 : std::min(unit << marks.shift, marks.size);
    };
    Runs runs;
    for (std::size_t i = 0; i + 1 < marks.edges.size(); i += 2)
        runs.emplace_back(offset_of(marks.edges[i]), offset_of(marks.edges[i + 1]));
    return runs;
}

/// Closes the shortest gaps, as far as they fit in `spare` bytes or too many runs remain.
Region region_of(const Runs& runs, Offset spare) {
    std::vector<std::pair<Offset, std::size_t>> gaps;
    for (std::size_t i = 1; i < runs.size(); ++i)
        gaps.emplace_back(runs[i].first - runs[i - 1].second, i);
    std::sort(gaps.begin(), gaps.end());
    std::vector<bool> joins(runs.size());
    std::size_t left = runs.size();
    for (const auto& [gap, run] : gaps) {
        spare -= gap;
        if (spare < 0 && left <= most_marked_runs) break;
        joins[run] = true;
        --left;
    }
    Region region;
    for (std::size_t first = 0, next = 1; first < runs.size(); first = next++) {
        while (next < runs.size() && joins[next]) ++next;
        region |= Region::range(runs[first].first, runs[next - 1].second);
    }
    region.compact();
    return region;
}

/// How many more bytes the partitions have, added up, than they have together.
Offset overlap_of(const std::vector<Runs>& partitions) {
    Runs all;
    for (const Runs& runs : partitions) {
        const auto added = all.insert(all.end(), runs.begin(), runs.end());
        std::inplace_merge(all.begin(), added, all.end());
    }
    Offset overlap = 0, reached = 0;
    for (const auto& [begin, end] : all) {
        overlap += std::max<Offset>(std::min(end, reached) - std::max<Offset>(begin, 0), 0);
        reached = std::max(reached, end);
    }
    return overlap;
}

}  // namespace

/// Whole runs are far quicker to plan and to move than scattered words, so a halo may grow by half
/// for that. A write that grew would have to be reconciled.
void Inspected::add(unsigned array, Access access, const std::vector<Marks>& marks) {
    std::vector<Runs> runs(marks.size());
    std::transform(marks.begin(), marks.end(), runs.begin(), runs_of);
    const Offset overlap = overlap_of(runs);
    const Offset spare = access == Access::read ? overlap / Offset(2 * marks.size()) : 0;
    const Offset size = marks.front().size, origin = marks.front().origin;
    Entry entry{array, access, {}};
    Offset pieces = 0, spanned = 0;
    Region hulls;
    for (const Runs& own : runs) {
        Boxes& boxes = entry.boxes.emplace_back();
        const auto add_box = [&](Offset begin, Offset end) -> Box& {
            return boxes.emplace_back(Box{array, access, begin - origin, end - begin, {}});
        };
        Runs inside;
        for (const auto& [begin, end] : own) {
            if (begin < 0) add_box(-Pages::widest_margin, 0);
            if (end > size) add_box(size, size + Pages::widest_margin);
            if (end > 0 && begin < size)
                inside.emplace_back(std::max<Offset>(begin, 0), std::min(end, size));
        }
        if (inside.empty()) continue;
        const Region bytes = region_of(inside, spare);
        add_box(bytes.begin(), bytes.end()).marked =
            std::make_shared<const Region>(bytes.shifted(-origin));
        entry.size += bytes.size();
        pieces += Offset(bytes.complexity());
        spanned += bytes.hull().size();
        hulls |= bytes.hull();
    }
    // The partitions of a random permutation do not overlap, but each lies all over the array.
    constexpr Offset long_run = 64;
    const bool keep_apart = pieces * long_run <= entry.size || 2 * spanned <= 3 * hulls.size();
    entry.is_local = 3 * overlap <= entry.size && keep_apart && 2 * entry.size <= 3 * size;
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

}  // namespace gpupart::plan
