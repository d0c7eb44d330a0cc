#include "runtime/plan/split.h"

#include <algorithm>
#include <utility>

namespace gpupart::plan {
namespace {

/// How many launches like this one are expected to follow.
constexpr double horizon = 8;
/// What a row of a halo costs beyond its bytes: at equal size, whole rows beat columns.
constexpr double row_cost = 8;
/// What it costs to touch a byte, where moving it costs 1.
constexpr double touch_cost = 1.0 / 16;

using Axis = unsigned Dim3::*;
/// Device d gets the slabs from borders[d] up to borders[d + 1].
using Borders = std::vector<unsigned>;

Partition slabs(const LaunchRequest& request, Axis axis, unsigned begin, unsigned end) {
    Partition partition = request.whole_grid();
    partition.begin.*axis = begin;
    partition.end.*axis = end;
    return partition;
}

Borders even_borders(unsigned extent, unsigned parts) {
    Borders borders;
    for (std::uint64_t i = 0; i <= parts; ++i) borders.push_back(unsigned(i * extent / parts));
    return borders;
}

/// How many more bytes of one slab's footprint device `a` holds than device `b`.
Offset affinity(const LaunchRequest& request, Axis axis, unsigned slab, DeviceId a, DeviceId b) {
    const auto usages = request.usages(request.boxes(slabs(request, axis, slab, slab + 1)));
    Offset difference = 0;
    for (std::size_t i = 0; i < usages.size(); ++i) {
        const Ownership& ownership = *request.allocations[i].ownership;
        if (!ownership.distributed()) continue;
        const Region touched = usages[i].touched();
        difference += (touched & ownership.held_by(a)).size();
        difference -= (touched & ownership.held_by(b)).size();
    }
    return difference;
}

/// The length of the run 0, 1, ... over which `holds` is true; 0 if it is longer than `limit`.
template <typename Predicate>
unsigned run_length(unsigned limit, Predicate holds) {
    if (limit == 0 || !holds(0) || holds(limit)) return 0;
    unsigned inside = 0, outside = limit;
    while (outside - inside > 1) {
        const unsigned middle = inside + (outside - inside) / 2;
        (holds(middle) ? inside : outside) = middle;
    }
    return outside;
}

/// Moves each border past the nearby slabs whose data lies on its other side.
Borders follow_data(const LaunchRequest& request, Axis axis, Borders borders) {
    const unsigned share = borders.back() / (borders.size() - 1);
    const unsigned reach = std::max(share / 16, std::min(share / 2, 8U));
    for (DeviceId right = 1; right + 1 < DeviceId(borders.size()); ++right) {
        const DeviceId left = right - 1;
        unsigned& border = borders[right];
        const unsigned up = run_length(
            std::min(reach, borders[right + 1] - border - 1),
            [&](auto i) { return affinity(request, axis, border + i, left, right) > 0; });
        border += up;
        if (up > 0) continue;
        border -= run_length(std::min(reach, border - borders[left] - 1), [&](auto i) {
            return affinity(request, axis, border - 1 - i, right, left) > 0;
        });
    }
    return borders;
}

Offset redistributed_bytes(const LaunchRequest& request, const LaunchPlan& plan) {
    Offset total = 0;
    for (std::size_t i = 0; i < plan.allocations.size(); ++i) {
        if (request.allocations[i].ownership->distributed()) {
            total += plan.allocations[i].fetched_bytes();
        }
    }
    return total;
}

double score(const LaunchRequest& request, const LaunchPlan& plan) {
    double shared = 0, touched = 0, rows = 0;
    for (std::size_t i = 0; i < plan.allocations.size(); ++i) {
        Region seen;
        for (const std::vector<Usage>& usages : plan.usages) {
            const Layout mine(usages[i].touched()), overlap(mine.region() & seen);
            shared += double(overlap.size()) + row_cost * double(overlap.rows());
            rows += double(mine.rows());
            seen |= mine.region();
        }
        touched += double(seen.size());
    }
    std::uint64_t largest = 0;
    for (const Partition& part : plan.partitions) largest = std::max(largest, block_count(part));
    const double even = double(block_count(request.whole_grid())) / double(plan.partitions.size());
    const double imbalance = touch_cost * touched * (double(largest) / even - 1);
    // Each row counts as a byte, so that the more contiguous of two equal cuts wins.
    return double(redistributed_bytes(request, plan)) + rows +
           horizon * (shared + double(plan.gathered_bytes()) + imbalance);
}

std::optional<LaunchPlan> plan_cut(const LaunchRequest& request, Axis axis, const Borders& borders,
                                   const GpuLeaders& leaders) {
    std::vector<Partition> partitions;
    for (std::size_t i = 0; i + 1 < borders.size(); ++i) {
        partitions.push_back(slabs(request, axis, borders[i], borders[i + 1]));
    }
    return plan_split_launch(request, partitions, leaders);
}

}  // namespace

std::optional<LaunchPlan> choose_split(const LaunchRequest& request, const GpuLeaders& leaders) {
    const Dim3 grid = request.grid;
    const unsigned parts = std::min(unsigned(leaders.size()), std::max({grid.x, grid.y, grid.z}));

    std::vector<LaunchPlan> plans;
    for (const Axis axis : {&Dim3::z, &Dim3::y, &Dim3::x}) {
        if (grid.*axis < parts) continue;
        const Borders even = even_borders(grid.*axis, parts);
        std::optional<LaunchPlan> plan = plan_cut(request, axis, even, leaders);
        if (!plan) continue;
        plans.push_back(std::move(*plan));
        if (redistributed_bytes(request, plans.back()) == 0) continue;

        const Borders moved = follow_data(request, axis, even);
        if (moved == even) continue;
        plan = plan_cut(request, axis, moved, leaders);
        if (plan) plans.push_back(std::move(*plan));
    }
    if (plans.empty()) return std::nullopt;
    if (plans.size() == 1) return std::move(plans.front());

    std::vector<double> scores;
    scores.reserve(plans.size());
    for (const LaunchPlan& plan : plans) scores.push_back(score(request, plan));
    return std::move(plans[std::min_element(scores.begin(), scores.end()) - scores.begin()]);
}

}  // namespace gpupart::plan
