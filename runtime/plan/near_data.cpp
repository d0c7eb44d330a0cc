#include "runtime/plan/near_data.h"

#include <algorithm>
#include <functional>

#include "runtime/plan/borders.h"
#include "runtime/plan/covering.h"

namespace gpupart::plan {
namespace {

/// The neighbourhood of some bytes reaches this fraction of their allocation to either side.
constexpr Offset neighbourhood = 64;
/// What one more busy device costs in bytes, so that the fewest win among equals.
constexpr double device_cost = 16;

double share_of(const Region& bytes, const Region& held) {
    return double((bytes & held).size()) / double(bytes.size());
}

/// Written bytes will probably be wanted where they are now. But the last writer holds them too,
/// and would keep them for ever, so the holder of their neighbourhood counts as much.
double cost_on(DeviceId device, const BoundAllocation& allocation, const Usage& usage) {
    const Ownership& ownership = *allocation.ownership;
    const Region needed = usage.touched() - (usage.must_write - usage.read);
    const auto fetched = double(ownership.stale(device, needed).size());
    if (usage.write.empty()) return fetched;
    const Offset margin = allocation.size / neighbourhood;
    const Region around = Region::range(std::max<Offset>(usage.write.begin() - margin, 0),
                                        std::min(usage.write.end() + margin, allocation.size));
    const Region& held = ownership.held_by(device);
    return fetched + double(usage.write.size()) *
                         (1 - (share_of(usage.write, held) + share_of(around, held)) / 2);
}

struct NearPlan {
    LaunchPlan plan;
    double cost;  ///< The bytes that it moves, now or when they are next used.
};

/// What a search's borders count.
enum class Unit { blocks, threads };

class Search {
public:
    Search(const LaunchRequest& request, const GpuLeaders& leaders, Unit unit = Unit::blocks)
        : request_(request), leaders_(leaders), unit_(unit) {}

    /// The lowest of the devices on which the partition costs least. Home's cost counts only by the
    /// given factor.
    DeviceId nearest(const Usages& usages, double home_factor = 1) const {
        std::vector<double> costs;
        costs.reserve(leaders_.size());
        for (DeviceId device = 0; device < devices(); ++device)
            costs.push_back(cost(device, usages));
        costs[home] *= home_factor;
        return DeviceId(std::min_element(costs.begin(), costs.end()) - costs.begin());
    }

    /// Bisects for each border, as if later slabs never had their data on earlier devices.
    Borders borders_along(Axis axis) const {
        const unsigned extent = extent_along(axis);
        Borders borders = {0};
        for (DeviceId device = 1; device < devices(); ++device) {
            unsigned first = borders.back(), last = extent;
            while (first < last) {
                const unsigned middle = first + (last - first) / 2;
                const Usages usages =
                    request_.usages(request_.boxes(slabs(axis, middle, middle + 1)));
                // What a guard turns away at either end of the grid belongs to that end.
                const bool is_idle =
                    std::all_of(usages.begin(), usages.end(), std::mem_fn(&Usage::empty));
                if (is_idle ? middle < extent / 2 : nearest(usages) < device)
                    first = middle + 1;
                else
                    last = middle;
            }
            borders.push_back(first);
        }
        borders.push_back(extent);
        return borders;
    }

    void try_cut(Axis axis, const Borders& borders) {
        std::vector<Partition> partitions;
        for (std::size_t i = 0; borders[i] < borders.back(); ++i)
            partitions.push_back(slabs(axis, borders[i], borders[i + 1]));
        std::optional<LaunchPlan> plan =
            plan_split_launch(request_, std::move(partitions), leaders_);
        // Threads of one block may rely on their order, which only whole blocks keep.
        if (!plan || (unit_ == Unit::threads && partitions_conflict(*plan))) return;
        NearPlan next{std::move(*plan), 0};
        next.cost = device_cost * busy_devices(next.plan.partitions) +
                    double(next.plan.shared_write_bytes());
        for (DeviceId device = 0; device < DeviceId(next.plan.usages.size()); ++device)
            next.cost += cost(device, next.plan.usages[device]);
        if (!best_ || next.cost < best_->cost) best_ = std::move(next);
    }

    /// A kernel that updates several edges at once has no borders, and does best with fair shares.
    void try_cuts(Axis axis) {
        const unsigned extent = extent_along(axis);
        if (extent == 1) return;
        try_cut(axis, borders_along(axis));
        if (unit_ == Unit::blocks && extent >= leaders_.size())
            try_cut(axis, fair_borders(extent, {unsigned(leaders_.size()), {}}));
    }

    DeviceId devices() const { return DeviceId(leaders_.size()); }
    std::optional<NearPlan> take_best() { return std::move(best_); }

private:
    unsigned extent_along(Axis axis) const {
        return request_.grid.*axis * (unit_ == Unit::threads ? request_.block.*axis : 1);
    }
    Partition slabs(Axis axis, unsigned begin, unsigned end) const {
        return unit_ == Unit::threads ? request_.thread_slabs(axis, begin, end)
                                      : request_.slabs(axis, begin, end);
    }

    double cost(DeviceId device, const Usages& usages) const {
        double total = 0;
        for (std::size_t i = 0; i < usages.size(); ++i) {
            const BoundAllocation& allocation = request_.allocations[i];
            if (usages[i].empty()) continue;
            total += cost_on(allocation.one_copy_per_gpu() ? leaders_[device] : device, allocation,
                             usages[i]);
        }
        return total;
    }

    const LaunchRequest& request_;
    const GpuLeaders& leaders_;
    Unit unit_;
    std::optional<NearPlan> best_;
};

std::optional<NearPlan> through_blocks(const LaunchRequest& request, unsigned thread_axes,
                                       const GpuLeaders& leaders) {
    // The footprints hold only for grids that CUDA allows.
    constexpr std::pair<Axis, std::uint64_t> limits[] = {
        {&Dim3::x, 0x7fffffff}, {&Dim3::y, 0xffff}, {&Dim3::z, 0xffff}};
    Search search(request, leaders, Unit::threads);
    for (const auto& [axis, limit] : limits) {
        if (thread_axes & 1 && std::uint64_t(request.grid.*axis) * request.block.*axis <= limit)
            search.try_cuts(axis);
        thread_axes >>= 1;
    }
    return search.take_best();
}

}  // namespace

int busy_devices(const std::vector<Partition>& partitions) {
    return int(std::count_if(partitions.begin(), partitions.end(),
                             [](const Partition& each) { return block_count(each) > 0; }));
}

bool has_data_elsewhere(const LaunchRequest& request) {
    return std::any_of(
        request.allocations.begin(), request.allocations.end(), [](const BoundAllocation& each) {
            return each.ownership->held_by(home).size() < each.ownership->written().size();
        });
}

DeviceId nearest_device(const LaunchRequest& request, const GpuLeaders& leaders) {
    // A launch that gathers from all devices should not leave home for a slightly larger share.
    return Search(request, leaders)
        .nearest(request.usages(request.boxes(request.whole_grid())), 0.5);
}

std::optional<LaunchPlan> plan_near_data(const LaunchRequest& own, const StridedLoop* loop,
                                         unsigned thread_axes, const GpuLeaders& leaders) {
    Search search(own, leaders);
    Borders whole(nearest_device(own, leaders) + 1, 0);
    whole.push_back(own.grid.x);
    search.try_cut(&Dim3::x, whole);
    for (const Axis axis : {&Dim3::z, &Dim3::y, &Dim3::x}) search.try_cuts(axis);
    std::optional<NearPlan> best = search.take_best();

    if (const auto covering = loop ? covering_request(own, *loop) : std::nullopt) {
        Search covered(*covering, leaders);
        covered.try_cuts(loop->axis);
        std::optional<NearPlan> other = covered.take_best();
        if (other && (!best || other->cost < best->cost) &&
            keeps_results(other->plan, *covering, loop->axis, own.grid))
            best = std::move(other);
    }
    if (best && best->plan.fetched_bytes() + best->plan.shared_write_bytes() > 0) {
        std::optional<NearPlan> finer = through_blocks(own, thread_axes, leaders);
        if (finer && finer->cost < best->cost) best = std::move(finer);
    }
    return best ? std::optional(std::move(best->plan)) : std::nullopt;
}

}  // namespace gpupart::plan
