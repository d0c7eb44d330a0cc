#include "runtime/plan/usage.h"

#include <algorithm>
#include <utility>

namespace gpupart::plan {
namespace {

void add_may(Region& set, const Region& more, bool keeps_all = false) {
    set |= more;
    if (!keeps_all && set.complexity() > footprint_budget) set = set.hull();
}

void add_must(Region& set, const Region& more) {
    Region both = set | more;
    if (both.complexity() <= footprint_budget) set = std::move(both);
}

Region& region_for(std::vector<ReducedRegion>& list, Reduction reduction) {
    const auto found = std::find_if(list.begin(), list.end(), [&](const ReducedRegion& entry) {
        return entry.reduction == reduction;
    });
    return found != list.end() ? found->region
                               : list.emplace_back(ReducedRegion{reduction, {}}).region;
}

}  // namespace

void Usage::add(Access access, const ClippedBox& box, Reduction reduction) {
    if (box.region.empty()) return;
    switch (access) {
    case Access::read:
        return add_may(read, box.region, box.marked);
    case Access::must_write:
        if (box.exact) add_must(must_write, box.region);
        [[fallthrough]];
    case Access::write:
        return add_may(write, box.region, box.marked);
    case Access::reduce:
        return add_may(region_for(reduce, reduction), box.region, box.marked);
    }
}

void Usage::add(const Usage& other) {
    add_may(read, other.read);
    add_may(write, other.write);
    add_must(must_write, other.must_write);
    for (const ReducedRegion& entry : other.reduce) {
        add_may(region_for(reduce, entry.reduction), entry.region);
    }
}

void Usage::shift(Offset distance) {
    for (Region* region : {&read, &write, &must_write}) region->shift(distance);
    for (ReducedRegion& entry : reduce) entry.region.shift(distance);
}

bool Usage::lies_within(Offset begin, Offset end) const {
    const auto inside = [&](const Region& region) {
        return region.empty() || (region.begin() >= begin && region.end() <= end);
    };
    return inside(read) && inside(write) && inside(must_write) &&
           std::all_of(reduce.begin(), reduce.end(),
                       [&](const ReducedRegion& entry) { return inside(entry.region); });
}

Region Usage::touched() const {
    Region all = read | write;
    for (const ReducedRegion& entry : reduce) all |= entry.region;
    return all;
}

}  // namespace gpupart::plan
