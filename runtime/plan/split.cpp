#include "runtime/plan/split.h"

#include <algorithm>
#include <utility>

#include "runtime/plan/broadcast.h"

namespace gpupart::plan {
namespace {

/// How many launches like this one are expected to follow.
constexpr double horizon = 8;
/// What a row of a halo costs beyond its bytes: at equal size, whole rows beat columns.
constexpr double row_cost = 8;
/// What it costs to touch a byte, where moving it costs 1.
constexpr double touch_cost = 1.0 / 16;

/// A kernel's first plans are likely to be used many times, so each gets a search.
constexpr std::uint64_t first_searches = 8;
/// A better cut may come up, so one is kept only for so many launches for each device. A search
/// grows with the square of the devices, since a cut across the data has all of them exchange.
constexpr unsigned reuses_per_device = 32;
/// Traffic that is not worth a search.
constexpr Offset little_traffic = 4096;

Offset redistributed_bytes(const LaunchRequest& request, const LaunchPlan& plan) {
    Offset total = 0;
    for (std::size_t i = 0; i < plan.allocations.size(); ++i) {
        if (request.allocations[i].ownership->distributed()) {
            total += plan.allocations[i].fetched_bytes();
        }
    }
    return total;
}

/// How much longer the slowest device takes than all would with exactly fair shares.
double imbalance_of(const LaunchRequest& request, const LaunchPlan& plan, const Parts& parts) {
    double slowest = 0;
    for (unsigned device = 0; device < parts.count; ++device) {
        const auto blocks = double(block_count(plan.partitions[device]));
        slowest = std::max(slowest, blocks / double(parts.weight(device)));
    }
    return slowest * double(parts.total_weight()) / double(block_count(request.whole_grid())) - 1;
}

double score(const LaunchRequest& request, const LaunchPlan& plan, const Parts& parts) {
    double shared = 0, touched = 0, rows = 0;
    for (std::size_t i = 0; i < plan.allocations.size(); ++i) {
        Region seen;
        for (const Usages& usages : plan.usages) {
            const Layout mine(usages[i].touched()), overlap(mine.region() & seen);
            shared += double(overlap.size()) + row_cost * double(overlap.rows());
            rows += double(mine.rows());
            seen |= mine.region();
        }
        touched += double(seen.size());
    }
    const double imbalance = touch_cost * touched * imbalance_of(request, plan, parts);
    // Each row counts as a byte, so that the more contiguous of two equal cuts wins.
    return double(redistributed_bytes(request, plan)) + rows +
           horizon * (shared + double(plan.shared_write_bytes()) + imbalance);
}

std::optional<LaunchPlan> plan_cut(const LaunchRequest& request, const Cut& cut,
                                   const GpuLeaders& leaders) {
    std::vector<Partition> partitions;
    partitions.reserve(cut.borders.size() - 1);
    for (std::size_t i = 0; i + 1 < cut.borders.size(); ++i) {
        partitions.push_back(request.slabs(cut.axis, cut.borders[i], cut.borders[i + 1]));
    }
    return plan_split_launch(request, std::move(partitions), leaders);
}

Offset traffic_of(const LaunchPlan& plan) {
    return plan.fetched_bytes() + plan.shared_write_bytes();
}

struct Trial {
    Cut cut;
    LaunchPlan plan;
};

std::vector<Trial> trials_for(const LaunchRequest& request, const GpuLeaders& leaders,
                              const Parts& parts) {
    std::vector<Trial> trials;
    const auto add = [&](const Cut& cut) {
        std::optional<LaunchPlan> plan = plan_cut(request, cut, leaders);
        if (plan) trials.push_back({cut, std::move(*plan)});
        return plan.has_value();
    };
    for (const Axis axis : {&Dim3::z, &Dim3::y, &Dim3::x}) {
        if (request.grid.*axis < parts.count) continue;
        const Cut fair{axis, fair_borders(request.grid.*axis, parts)};
        if (!add(fair) || redistributed_bytes(request, trials.back().plan) == 0) continue;
        const Cut moved{axis, follow_data(request, axis, fair.borders)};
        if (moved.borders != fair.borders) add(moved);
    }
    return trials;
}

std::optional<LaunchPlan> search(const LaunchRequest& request, const GpuLeaders& leaders,
                                 const Parts& parts, CutMemory& memory) {
    std::vector<Trial> trials = trials_for(request, leaders, parts);
    if (trials.empty()) return std::nullopt;
    std::vector<double> scores(trials.size());
    for (std::size_t i = 0; trials.size() > 1 && i < trials.size(); ++i) {
        scores[i] = score(request, trials[i].plan, parts);
    }
    Trial& best = trials[std::min_element(scores.begin(), scores.end()) - scores.begin()];
    memory = {std::move(best.cut), traffic_of(best.plan), memory.searches + 1};
    return std::move(best.plan);
}

/// The plan for the last cut, or for a fair one along its axis if the grid has changed. Nothing if
/// it is time for a search.
std::optional<LaunchPlan> keep_cut(const LaunchRequest& request, const GpuLeaders& leaders,
                                   const Parts& parts, CutMemory& memory) {
    if (memory.searches < first_searches || ++memory.reuses > reuses_per_device * parts.count)
        return std::nullopt;
    Cut& cut = memory.cut;
    const unsigned extent = request.grid.*cut.axis;
    if (extent < parts.count) return std::nullopt;
    if (cut.borders.back() != extent || cut.borders.size() != parts.count + 1) {
        cut.borders = fair_borders(extent, parts);
    }
    std::optional<LaunchPlan> plan = plan_cut(request, cut, leaders);
    if (!plan) return std::nullopt;

    const Offset traffic = traffic_of(*plan);
    Offset& usual = memory.usual_traffic;
    // The cut is searched for again once it moves a quarter more than it used to.
    if (traffic > usual + usual / 4 + little_traffic) return std::nullopt;
    // The usual traffic follows the real one down. Otherwise the launch that first distributed the
    // data would set so high a mark that no later traffic could start a search.
    usual = std::clamp(traffic, usual / 2, usual);
    return plan;
}

/// Measured footprints hold for one cut alone, and no other is likely to beat them.
std::optional<LaunchPlan> plan_inspected_cut(const LaunchRequest& request,
                                             const GpuLeaders& leaders) {
    if (!request.inspected) return std::nullopt;
    const std::vector<Partition>& partitions = request.inspected->partitions;
    const Dim3 ours = request.grid, theirs = partitions.front().grid;
    const bool fits = ours.x == theirs.x && ours.y == theirs.y && ours.z == theirs.z &&
                      partitions.size() <= leaders.size();
    return fits ? plan_split_launch(request, partitions, leaders) : std::nullopt;
}

/// Whether no two devices share a GPU.
bool has_own_links(const GpuLeaders& leaders) {
    for (DeviceId device = 0; device < DeviceId(leaders.size()); ++device) {
        if (leaders[device] != device) return false;
    }
    return true;
}

}  // namespace

std::optional<LaunchPlan> choose_split(const LaunchRequest& request, const GpuLeaders& leaders,
                                       const Weights& weights, CutMemory* memory) {
    const Dim3 grid = request.grid;
    const Parts parts{std::min(unsigned(leaders.size()), std::max({grid.x, grid.y, grid.z})),
                      weights};
    CutMemory blank;
    if (!memory) memory = &blank;
    std::optional<LaunchPlan> plan = plan_inspected_cut(request, leaders);
    if (!plan) plan = keep_cut(request, leaders, parts, *memory);
    if (!plan) plan = search(request, leaders, parts, *memory);
    if (!plan || !has_own_links(leaders)) return plan;
    for (std::size_t i = 0; i < request.allocations.size(); ++i) {
        spread_broadcasts(*request.allocations[i].ownership, plan->allocations[i].fetches);
    }
    return plan;
}

}  // namespace gpupart::plan
