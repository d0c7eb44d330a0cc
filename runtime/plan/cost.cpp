#include "runtime/plan/cost.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "runtime/plan/view.h"

namespace gpupart::plan {
namespace {

// Round figures for an H100 and its host. The first four are the host's times.
constexpr double launch_call = 4.3e-6;
constexpr double copy_call = 7e-6;     ///< This includes the events that order the copy.
constexpr double meeting_call = 1e-6;  ///< Each device costs this when all have to meet.
constexpr double planning = 3e-6;      ///< Each device costs this in a new plan.
/// What a device loses between two kernels, and by a copy or a meeting between them.
constexpr double launch_gap = 2e-6, copy_gap = 8e-6, meeting_gap = 12e-6;
/// A launch that is shorter than this is never split, since the saving would be within the error of
/// these figures.
constexpr double shortest_split = 25e-6;
/// What two events measure round a kernel that does nothing.
constexpr double empty_kernel = 6e-6;
constexpr double multiprocessor_bandwidth = 20e9;
/// The machine instructions of single threads that a multiprocessor runs in a second. This is about
/// half of the peak.
constexpr double multiprocessor_rate = 100e9;
/// A multiprocessor's time for a block that returns at once.
constexpr double idle_block = 85e-9;
/// What a thread costs in bytes at the least, and what its access to an unknown address costs.
constexpr double thread_bytes = 8, scattered_bytes = 32;

struct LinkFigures {
    double bandwidth;
    double latency;  ///< What an exchange takes beyond `copy_gap`, however small it is.
};

/// Only the figures for one GPU have been measured. The others are round figures for such links.
LinkFigures figures_of(Link link) {
    constexpr LinkFigures same_gpu{1000e9, 0}, nvlink{250e9, 2e-6}, peer{50e9, 5e-6},
        through_host{10e9, 15e-6};
    return std::array{same_gpu, nvlink, peer, through_host}[int(link)];
}

/// What a device loses between two kernels by an exchange of next to nothing.
double exchange_gap(const Machine& machine) { return copy_gap + figures_of(machine.link).latency; }

double run_time(std::uint64_t blocks, double block_time, DeviceId device, const Machine& machine) {
    const int size = machine.sizes.empty() ? machine.multiprocessors : machine.sizes[device];
    return std::ceil(double(blocks) / size) * block_time;
}

/// The time of a kernel that reads and writes this many bytes.
double streaming_time(Offset bytes, const Machine& machine) {
    return double(bytes) / (multiprocessor_bandwidth * machine.multiprocessors);
}

double host_time(int partitions, HostBehaviour behaviour) {
    const bool meets = partitions > 1 && behaviour.interrupted;
    return partitions *
           (launch_call + (meets ? meeting_call : 0) + (behaviour.plans_recur ? 0 : planning));
}

/// Snapshots are taken side by side, but the merges into one replica follow each other.
void add_shared_writes(const Instructions& instructions, const Machine& machine, Load& load) {
    using Kind = Instruction::Kind;
    std::vector<Offset> largest;  // By allocation, the largest merge.
    Offset combined = 0;
    for (const Instruction& each : instructions) {
        if (each.kind == Kind::fill) ++load.shared_write_calls;
        if (each.kind != Kind::merge && each.kind != Kind::combine) continue;
        load.shared_write_calls += each.kind == Kind::merge ? 2 : 1;  // A merge needs a snapshot.
        load.shared_write_time += exchange_gap(machine);
        (each.kind == Kind::merge ? load.reconciled : combined) += each.size;
        if (each.kind == Kind::combine) continue;
        largest.resize(std::max<std::size_t>(largest.size(), each.allocation + 1));
        largest[each.allocation] = std::max(largest[each.allocation], each.size);
    }
    const Offset changed = std::accumulate(largest.begin(), largest.end(), Offset(0));
    load.shared_write_time +=
        streaming_time(2 * (changed + load.reconciled) + 3 * combined, machine);
    // Where a merge can store into its target, only changes travel, and a byte changes once.
    load.shared_write_bytes =
        combined + (machine.link == Link::through_host ? load.reconciled : changed);
}

/// The passes of a round run side by side, and each round after the one before. Calls beyond one
/// kernel and one fetch for each device count with those for shared writes.
void add_passes(const Instructions& instructions, double block_time, const Machine& machine,
                Load& load) {
    std::vector<double> rounds;
    int calls = 0;
    for (const Instruction& each : instructions) {
        const bool follows_pass = each.kind == Instruction::Kind::fetch && !rounds.empty();
        calls += each.pass || each.passes || follows_pass ? 1 : 0;
        if (!each.pass) continue;
        rounds.resize(each.pass->round + 1);
        const auto blocks = std::uint64_t(each.pass->share * double(block_count(*each.partition)));
        rounds.back() = std::max(rounds.back(), run_time(blocks, block_time, each.device, machine));
        load.partitions = std::max(load.partitions, each.device + 1);
    }
    load.kernel = std::accumulate(rounds.begin(), rounds.end(), 0.0);
    load.shared_write_calls += calls - load.partitions;
    load.shared_write_time += double(rounds.size()) * exchange_gap(machine);
}

}  // namespace

double usual_bandwidth(Link link) { return figures_of(link).bandwidth; }

Offset least_timed_bytes(Link link) {
    constexpr double long_enough = 150e-6;
    // A fetch of 32 MiB is timed even if the link is guessed to be fast, since the guess may be
    // wrong.
    return std::min(Offset(long_enough * usual_bandwidth(link)), Offset(32) << 20);
}

double joining_time(double opening, Link link) {
    // A GPU gets two links, to home and to a neighbour. Setting one up has not been measured, and
    // is guessed at a tenth of the time that opening a GPU has taken.
    constexpr double links = 2, part = 0.1;
    const bool direct = link == Link::nvlink || link == Link::peer;
    return opening * (1 + (direct ? links * part : 0));
}

double block_time(const LaunchRequest& request) {
    const Dim3 grid = request.grid, middle{grid.x / 2, grid.y / 2, grid.z / 2};
    const auto threads = double(count_of(request.block));
    const auto blocks = double(block_count(request.whole_grid()));

    // A solid box far larger than its allocation stands for addresses that depend on data. The
    // block does not touch it all, so it is charged its share.
    Usages usages;
    usages.grow_to(request.allocations.size());
    std::vector<double> shares(request.allocations.size());
    for (const Box& box :
         request.boxes({middle, {middle.x + 1, middle.y + 1, middle.z + 1}, grid, {}, {}})) {
        const Binding& array = request.arrays[box.array];
        if (array.allocation == Binding::unbound) continue;
        const Offset size = request.allocations[array.allocation].size;
        const ClippedBox clipped = request.clip(box);
        if (double(clipped.region.size()) > double(size) / 16 && extent_of(box) > 2 * Int(size)) {
            shares[array.allocation] = std::max(scattered_bytes * threads, double(size) / blocks);
        } else {
            usages[array.allocation].add(box.access, clipped, array.reduction);
        }
    }
    double bytes = 0;
    for (std::size_t i = 0; i < usages.size(); ++i) {
        bytes += shares[i] + double(usages[i].touched().size());
    }
    return std::max(bytes, thread_bytes * threads) / multiprocessor_bandwidth;
}

double arithmetic_time(Dim3 grid, Dim3 block, double thread_cost, const Machine& machine) {
    const auto threads = double(count_of(block));
    return run_time(count_of(grid), threads * thread_cost / multiprocessor_rate, home, machine);
}

Load home_load(const LaunchRequest& request, double block_time, const Boxes& boxes,
               const Machine& machine) {
    const Usages usages = request.usages(boxes);
    Offset fetched = 0;
    for (std::size_t i = 0; i < usages.size(); ++i) {
        const BoundAllocation& allocation = request.allocations[i];
        fetched += stale_at_home(*allocation.ownership, usages[i]).size();
        if (allocation.pages) fetched += Nearness({usages[i]}, allocation.pages).remote;
    }
    return {run_time(block_count(request.whole_grid()), block_time, home, machine), 1,
            fetched > 0 ? 1 : 0, fetched};
}

Load split_load(const Instructions& instructions, double block_time, CloneKind clone,
                const Machine& machine) {
    const Traffic traffic(instructions, machine);
    Load load{0, 0, 0, traffic.busiest};
    add_shared_writes(instructions, machine, load);
    for (const Instruction& each : instructions) {
        if (each.pass) {
            add_passes(instructions, block_time, machine, load);
            load.fetch_calls = traffic.busiest > 0 ? load.partitions - 1 : 0;
            break;
        }
        if (!each.partition) continue;
        const Partition& part = *each.partition;
        const std::uint64_t idle = clone == CloneKind::whole_grid ? count_of(part.grid) : 0;
        load.kernel =
            std::max(load.kernel, run_time(block_count(part), block_time, each.device, machine) +
                                      run_time(idle, idle_block, each.device, machine));
        ++load.partitions;
        if (traffic.received[each.device] > 0) ++load.fetch_calls;
    }
    return load;
}

Traffic::Traffic(const Instructions& instructions, const Machine& machine) {
    for (std::size_t device = 0; device < machine.leaders.size(); ++device) received.push_back(0);
    SmallVector<Offset, 64> sent = received;
    for (const Instruction& each : instructions) {
        if (each.kind != Instruction::Kind::fetch) continue;
        busiest = std::max({busiest, sent[each.from] += each.size, received[each.to] += each.size});
    }
    // Devices on one GPU share its memory's bandwidth.
    if (machine.link == Link::same_gpu)
        busiest = std::accumulate(sent.begin(), sent.end(), Offset(0));
}

Cost cost_of(const Load& load, double pace, HostBehaviour behaviour, const Machine& machine) {
    // The host enqueues while the devices run, so the slower of the two sets the time.
    const auto both = [&](double on_host, double on_devices) {
        return behaviour.awaited ? on_host + on_devices
                                 : std::max(on_host - behaviour.lead, on_devices);
    };
    const double on_host = machine.host_pace * (host_time(load.partitions, behaviour) +
                                                load.shared_write_calls * copy_call);
    const double on_devices = pace * load.kernel + launch_gap + load.shared_write_time +
                              double(load.shared_write_bytes) / machine.link_bandwidth +
                              (load.partitions > 1 && behaviour.interrupted ? meeting_gap : 0);
    Cost cost{both(on_host, on_devices), 0, on_devices, on_host};
    if (load.fetch_calls > 0) {
        cost.busy += exchange_gap(machine) + double(load.fetched) / machine.link_bandwidth;
        cost.calls += machine.host_pace * load.fetch_calls * copy_call;
        cost.fetch = both(cost.calls, cost.busy) - cost.run;
    }
    return cost;
}

double least_split_time(int partitions, HostBehaviour behaviour) {
    return std::max(host_time(partitions, behaviour), shortest_split) - behaviour.lead;
}

double pace_of(double measured, double guess) {
    // What cannot be told from an empty kernel is no evidence against the guess.
    const double pace = std::max(measured - empty_kernel, 0.0) / guess;
    return measured < 2 * empty_kernel ? std::min(pace, 1.0) : pace;
}

/// Small steps up or down find the median, which a few long calls do not disturb.
double next_host_pace(double pace, double measured, const Cost& cost) {
    constexpr double step = 1.03, fastest = 0.5, slowest = 3;
    // The calls for a long kernel may have waited for a place in the GPU's queue.
    if (cost.busy > 2 * cost.calls / pace) return pace;
    return std::clamp(measured > cost.calls ? pace * step : pace / step, fastest, slowest);
}

}  // namespace gpupart::plan
