#include "runtime/plan/covering.h"

#include <algorithm>

#include "runtime/plan/view.h"

namespace gpupart::plan {
namespace {

bool meet(const Region& a, const Region& b) { return !(a & b).empty(); }

/// Whether `a` changes bytes that `b` touches, other than by a reduction that both apply.
bool disturbs(const Usage& a, const Usage& b) {
    if (!a.write.empty() && meet(a.write, b.touched())) return true;
    return std::any_of(a.reduce.begin(), a.reduce.end(), [&b](const ReducedRegion& ours) {
        return meet(ours.region, b.read) ||
               std::any_of(b.reduce.begin(), b.reduce.end(), [&ours](const ReducedRegion& theirs) {
                   return !(ours.reduction == theirs.reduction) && meet(ours.region, theirs.region);
               });
    });
}

/// Whether the blocks below `end` conflict with those from `begin` on.
bool sides_conflict(const LaunchRequest& request, Axis axis, unsigned end, unsigned begin) {
    return conflict(request.usages(request.boxes(request.slabs(axis, 0, end))),
                    request.usages(request.boxes(request.slabs(axis, begin, request.grid.*axis))));
}

/// Whether the border may separate two iterations of one thread that depend on each other. Those
/// lie `period` blocks apart or more, so at least one of them is half a period away from the
/// border. Footprints that overlap only nearer to it, as those do that are rounded out to whole
/// rows, are therefore harmless.
bool may_part_dependents(const LaunchRequest& request, Axis axis, unsigned border,
                         unsigned period) {
    const unsigned back = std::min(period / 2, border - 1);
    const unsigned ahead = std::min(period / 2, request.grid.*axis - border - 1);
    return sides_conflict(request, axis, border - back, border) ||
           sides_conflict(request, axis, border, border + ahead);
}

/// Leaves out the flags whose bytes the launch reaches through no other array.
LaunchRequest without_flags(const LaunchRequest& request) {
    LaunchRequest result = request;
    const Boxes boxes = request.flags ? request.boxes(request.whole_grid()) : Boxes();
    for (std::uint64_t rest = request.flags; rest != 0; rest &= rest - 1) {
        const auto flag = unsigned(__builtin_ctzll(rest));
        Boxes own, others;
        for (const Box& box : boxes) (box.array == flag ? own : others).push_back(box);
        if (!conflict(request.usages(own), request.usages(others)))
            result.arrays[flag].allocation = Binding::unbound;
    }
    return result;
}

}  // namespace

bool conflict(const Usage& a, const Usage& b) { return disturbs(a, b) || disturbs(b, a); }

bool conflict(const Usages& a, const Usages& b) {
    return !std::equal(a.begin(), a.end(), b.begin(),
                       [](const Usage& x, const Usage& y) { return !conflict(x, y); });
}

bool partitions_conflict(const LaunchPlan& plan) {
    for (std::size_t i = 0; i < plan.usages.front().size(); ++i) {
        if (partitions_communicate(plan.usages, i)) return true;
    }
    return false;
}

std::optional<LaunchRequest> covering_request(LaunchRequest own, const StridedLoop& loop) {
    if (!loop.clone) return std::nullopt;
    const unsigned blocks = loop.covering_blocks(own.values(own.whole_grid()));
    if (blocks == 0) return std::nullopt;
    own.grid.*loop.axis = blocks;
    own.footprint = loop.footprint;
    own.flags = loop.flags;
    return own;
}

bool keeps_results(const LaunchPlan& plan, const LaunchRequest& covering, Axis axis,
                   Dim3 own_grid) {
    // The original kernel may read a value once before its loop, where the clone reads it before
    // each iteration. That differs if an iteration writes the value. The conflict shows between
    // partitions only if the grid is cut along the loop, so any other cut is refused.
    const auto is_uncut = [&](const Partition& part) {
        return part.begin.*axis == 0 && part.end.*axis == covering.grid.*axis;
    };
    if (std::any_of(plan.partitions.begin(), plan.partitions.end(), is_uncut)) return false;
    const unsigned period = own_grid.*axis;
    if (covering.grid.*axis <= period || !partitions_conflict(plan)) return true;
    const LaunchRequest ordered = without_flags(covering);
    return std::none_of(plan.partitions.begin(), plan.partitions.end(), [&](const Partition& part) {
        return part.begin.*axis > 0 && may_part_dependents(ordered, axis, part.begin.*axis, period);
    });
}

unsigned blocks_to_launch(const Partition& partition, Axis axis, Dim3 own_grid, double waves) {
    constexpr double least_waves = 32;  // The last wave may be nearly empty.
    const unsigned period = own_grid.*axis, size = partition.end.*axis - partition.begin.*axis;
    const unsigned most = std::min(size, period);
    const double fair = double(period) * size / partition.grid.*axis;
    auto factor = unsigned(std::max(std::min(most / fair + 0.5, waves / least_waves), 1.0));
    if (size <= period) return (size - 1) / factor + 1;
    // Iterations that lie a period apart must stay in one thread.
    while (period % factor != 0) --factor;
    return period / factor;
}

}  // namespace gpupart::plan
