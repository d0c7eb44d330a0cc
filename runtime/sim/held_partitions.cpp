#include "runtime/sim/held_partitions.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>
#include <utility>

#include "runtime/sim/monitor.h"
#include "runtime/sim/program.h"
#include "runtime/sim/visibility.h"

namespace gpupart::sim {
namespace {

/// Events around a launch that returned at once would show a very fast kernel. After this long they
/// show only the host's time, as they do for any kernel that runs inside its call.
constexpr std::chrono::microseconds launch_time{50};

}  // namespace

bool HeldPartitions::wants(const Launch& launch, const exec::ObservedFootprint& footprint) const {
    // If the times between events are to be believed, a kernel must run between its events.
    if (footprint.partitions < 2 || launch.cooperative || machine_.settings.slowdown > 1)
        return false;
    // The later partitions' footprints are not known yet, so this goes by the signs in one.
    return !held_.empty() || footprint.writes_anywhere || launch.kernel->communicates != 0 ||
           reaches_others(launch.gpu, footprint.may_write) ||
           reaches_others(launch.gpu, footprint.reduce);
}

bool HeldPartitions::reaches_others(int gpu, const std::vector<exec::AddressRange>& ranges) const {
    const Allocation* last = nullptr;
    return std::any_of(ranges.begin(), ranges.end(), [&](exec::AddressRange range) {
        if (last == nullptr || !last->holds(range.begin, 1))
            last = machine_.memory.find(range.begin);
        return last != nullptr && last->on_gpu() && (last->gpu != gpu || last->is_spread());
    });
}

void HeldPartitions::add(HeldPartition partition) {
    const bool last = partition.footprint.partition + 1 >= partition.footprint.partitions;
    held_.push_back(std::move(partition));
    if (last) return run();
    const auto end = std::chrono::steady_clock::now() + launch_time;
    while (std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

void HeldPartitions::run_before(const Clock& clock) {
    const auto is_before = [&](const HeldPartition& partition) {
        return clock[partition.operation->stream] >= partition.operation->tick;
    };
    if (std::any_of(held_.begin(), held_.end(), is_before)) run();
}

void HeldPartitions::run() {
    if (held_.empty()) return;
    Visibility visibility;
    std::deque<Monitor> monitors;
    std::vector<const Launch*> launches;
    for (HeldPartition& partition : held_) {
        monitors.emplace_back(machine_, partition.launch, &partition.footprint, &visibility,
                              launches.size());
        launches.push_back(&partition.launch);
    }
    const std::vector<cudaError_t> faults = run_grids(launches, random_, [&](std::size_t index) {
        program().bind(launches[index]->gpu, machine_.memory);
        monitors[index].make_current();
    });
    // A partition may read what any other has written, so all writes are noted first.
    for (Monitor& monitor : monitors) monitor.note_writes();
    for (std::size_t i = 0; i < held_.size(); ++i) {
        if (faults[i] != cudaSuccess) machine_.gpus[launches[i]->gpu].fault = faults[i];
        monitors[i].finish({held_[i].operation, held_[i].clock}, faults[i] != cudaSuccess);
    }
    monitors.clear();
    held_.clear();
}

}  // namespace gpupart::sim
