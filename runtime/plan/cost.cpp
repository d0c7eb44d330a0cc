#include "runtime/plan/cost.h"

#include <algorithm>
#include <cmath>

namespace gpupart::plan {
namespace {

/// The host's time for one device's part of a split launch: the launch, its events and its copies.
constexpr double device_overhead = 15e-6;
/// The host's time to plan one device's part.
constexpr double planning = 100e-6;
/// A multiprocessor's time for a block that returns at once.
constexpr double idle_block = 85e-9;
/// What a thread costs in bytes at the least, and what its access to an unknown address costs.
constexpr double thread_bytes = 8, scattered_bytes = 32;

double run_time(double blocks, double block_time, const Machine& machine) {
    return std::ceil(blocks / machine.multiprocessors) * block_time;
}

double home_time(const LaunchPlan& at_home, double block_time, const Machine& machine) {
    return run_time(double(block_count(at_home.partitions[home])), block_time, machine);
}

double planning_time(const Demand& demand, const Machine& machine) {
    return demand.plans_recur ? 0 : planning * double(machine.leaders.size());
}

double move_time(Offset bytes, const Machine& machine) {
    return double(bytes) / machine.link_bandwidth;
}

}  // namespace

double block_time(const LaunchRequest& request) {
    const Dim3 grid = request.grid, middle{grid.x / 2, grid.y / 2, grid.z / 2};
    const double threads = double(request.block.x) * request.block.y * request.block.z;
    const auto blocks = double(block_count(request.whole_grid()));

    // A solid box far larger than its allocation stands for addresses that depend on data. The
    // block does not touch it all, so it is charged its share.
    std::vector<Usage> usages(request.allocations.size());
    std::vector<double> shares(request.allocations.size());
    for (const Box& box :
         request.boxes({middle, {middle.x + 1, middle.y + 1, middle.z + 1}, grid})) {
        const Binding& array = request.arrays[box.array];
        if (array.allocation == Binding::unbound) continue;
        const Offset size = request.allocations[array.allocation].size;
        const ClippedBox clipped = request.clip(box);
        if (extent_of(box) > 2 * Int(size) && double(clipped.region.size()) > double(size) / 16) {
            shares[array.allocation] = std::max(scattered_bytes * threads, double(size) / blocks);
        } else {
            usages[array.allocation].add(box.access, clipped, array.reduction);
        }
    }
    double bytes = 0;
    for (std::size_t i = 0; i < usages.size(); ++i) {
        bytes += shares[i] + double(usages[i].touched().size());
    }
    return std::max(bytes, thread_bytes * threads) / bandwidth::multiprocessor;
}

bool might_pay(const LaunchPlan& at_home, const Demand& demand, const Machine& machine) {
    return home_time(at_home, demand.block_time, machine) +
               move_time(at_home.fetched_bytes(), machine) >
           2 * device_overhead + planning_time(demand, machine);
}

Estimate estimate(const LaunchPlan& at_home, const LaunchPlan& split, const Demand& demand,
                  const Machine& machine) {
    const double block_time = demand.block_time;
    std::uint64_t largest = 0;
    for (const Partition& part : split.partitions) largest = std::max(largest, block_count(part));
    const double idle =
        demand.clone == CloneKind::whole_grid ? home_time(at_home, idle_block, machine) : 0;
    // The host enqueues while the devices run, so the slower of the two sets the pace.
    const double pace = std::max(
        run_time(double(largest), block_time, machine) + idle,
        device_overhead * double(split.partitions.size()) + planning_time(demand, machine));
    // What is gathered on one device has to go out again before the next such launch.
    const double split_time =
        pace + device_overhead + 2 * move_time(split.gathered_bytes(), machine);
    return {home_time(at_home, block_time, machine) - split_time,
            move_time(split.fetched_bytes() - at_home.fetched_bytes(), machine)};
}

}  // namespace gpupart::plan
