#include "runtime/plan/sharing_cost.h"

#include <algorithm>

namespace gpupart::plan {
namespace {

// None of these figures has been measured, so each errs towards staying home.
constexpr double prefetch_bandwidth = 25e9;
/// What all GPUs together get of the host's memory.
constexpr double host_bandwidth = 10e9;
constexpr double page_fault = 25e-6;
/// Only home's GPU copies from the one copy, so a fetch from there takes this many more calls.
constexpr int relay_calls = 2;

/// Without peer access a GPU takes each page that it touches, and the page's GPU takes it back.
double access_time(const SharedPlan& shared, int devices, const Machine& machine) {
    // In the shared view each device has a link of its own, and those of one GPU need none.
    if (shared.viewed) {
        const auto bytes = double(shared.remote_bytes + shared.guessed_bytes);
        return machine.link == Link::same_gpu ? 0 : bytes / devices / machine.link_bandwidth;
    }
    const double remote = machine.link == Link::through_host
                              ? 2 * page_fault * double(shared.remote_pages)
                              : double(shared.remote_bytes) / machine.link_bandwidth;
    return remote + page_fault * double(shared.invalidated_pages) +
           double(shared.host_bytes) / host_bandwidth;
}

}  // namespace

std::optional<int> add_sharing(const LaunchPlan& plan, const Machine& machine, Load& load) {
    std::optional<int> worst;
    double longest = load.kernel;
    for (int i = 0; i < int(plan.allocations.size()); ++i) {
        const AllocationPlan& each = plan.allocations[i];
        if (each.shared.privately && machine.link != Link::same_gpu)
            load.shared_write_calls += relay_calls * int(each.fetches.size());
        load.fetch_calls += int(each.shared.moves.size() + each.shared.duplicates.size());
        load.fetched += Offset(double(each.shared.prefetched_bytes()) *
                               std::max(machine.link_bandwidth / prefetch_bandwidth, 1.0));
        const double time = access_time(each.shared, load.partitions, machine);
        load.shared_write_time += time;
        if (time <= longest) continue;
        longest = time;
        worst = i;
    }
    return worst;
}

}  // namespace gpupart::plan
