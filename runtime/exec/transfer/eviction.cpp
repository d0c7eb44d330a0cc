#include "runtime/exec/transfer/eviction.h"

#include "runtime/exec/base/lock.h"

namespace gpupart::exec {
namespace {

using plan::Region;

Region held_only_by(DeviceId device, const plan::Ownership& ownership) {
    Region bytes = ownership.held_by(device);
    for (DeviceId other = 0; other < ownership.device_limit(); ++other) {
        if (other != device) bytes -= ownership.held_by(other);
    }
    return bytes;
}

}  // namespace

bool Eviction::retry(Reserve reserve) {
    lanes_.await_all();
    const Unrepeatable only_own_work_follows;
    if (reclaim(memory_.accounts.last_short()) && reserve()) return true;
    const DeviceId device = memory_.accounts.last_short();
    reclaim(device);  // The failed attempt may have taken some memory.
    const bool pooled =
        devices_.count() > devices_.gpu_count() && memory_.allocator.all_fit_at_home();
    if ((pooled && device == home ? pull_home() : move_surplus(device)) && reserve()) return true;
    reclaim(device);
    return false;
}

bool Eviction::fit_at_home(Reserve reserve, FunctionRef<Need()> need) {
    if (fit(reserve)) return true;
    if (devices_.fault() != cudaSuccess) return false;
    const Unrepeatable has_waited_for_all;
    if (view_.spread_all() && fit(reserve)) return true;
    memory_.pool.may_borrow = true;
    const bool borrowed = reserve();
    memory_.pool.may_borrow = false;
    const Need what = need();
    if (said_.insert(what.work + (borrowed ? "" : " is lost")).second)
        warn(borrowed ? borrowing(what) : shortage(what));
    if (!borrowed) devices_.check(cudaErrorMemoryAllocation);
    return borrowed;
}

bool Eviction::reclaim(DeviceId first) {
    const std::uint64_t before = memory_.accounts.releases();
    lanes_.await_all();
    mover_.release_scratch();
    for (Allocation* allocation : memory_.addresses.heap_allocations()) {
        for (DeviceId i = 0; i < devices_.count(); ++i)
            drop_spare(*allocation, (first + i) % devices_.count());
    }
    memory_.accounts.release_retired();
    return memory_.accounts.releases() != before;
}

void Eviction::drop_spare(Allocation& allocation, DeviceId device) {
    if (!allocation.replica(device).address || (device == home && allocation.pinned())) return;
    memory_.accounts.count_eviction();
    const plan::Ownership& ownership = *allocation.state();
    const Region dropped = allocation.storage().release(device, held_only_by(device, ownership));
    if (!dropped.empty()) memory_.ownerships.set(allocation, ownership.without(device, dropped));
}

/// Copies the portions that are borrowed, or lie mostly outside the device's share, to the devices
/// whose shares they are in. Only whole portions can be given back, so the bytes in them that are
/// the device's own share go to the next device.
bool Eviction::move_surplus(DeviceId device) {
    if (devices_.count() == 1) return false;
    for (Allocation* allocation : memory_.addresses.heap_allocations()) {
        const std::vector<Storage::Portion> portions = allocation->storage().portions(device);
        if (!portions.empty()) devices_.open_first(devices_.count());
        const int count = devices_.count();
        if (portions.empty() || count == 1) continue;
        const Offset size = allocation->size();
        std::vector<Region> shares(count);
        for (const plan::Placement& part : plan::place({0, 1, 1, size}, {}, size, count))
            shares[part.device] = part.rows.region();
        Region leaving;
        for (const auto& [bytes, borrowed] : portions) {
            if (borrowed || 3 * (bytes & shares[device]).size() < 2 * bytes.size())
                leaving |= bytes;
        }
        leaving &= held_only_by(device, *allocation->state());
        shares[(device + 1) % count] |= std::exchange(shares[device], {});
        for (Region& share : shares) share &= leaving;
        hand_out(*allocation, shares);
    }
    return reclaim(device);
}

/// Gives device d a copy of `bytes[d]`, if it has the memory.
void Eviction::hand_out(Allocation& allocation, const std::vector<Region>& bytes) {
    std::vector<plan::Usage> usages(devices_.count());
    for (DeviceId to = 0; to < DeviceId(bytes.size()); ++to) {
        if (!bytes[to].empty() && allocation.storage().back(to, bytes[to]))
            usages[to].read = bytes[to];
    }
    std::optional<plan::AllocationPlan> plan = plan::plan_allocation(*allocation.state(), usages);
    if (!plan) return;
    back_end_.fetch(*plan, &allocation);
    memory_.ownerships.set(allocation, std::move(plan->after));
}

/// Devices that share home's GPU take up the memory that home needs, so they give up their data
/// one portion at a time.
bool Eviction::pull_home() {
    const Offset before = memory_.accounts.used(home);
    for (Allocation* allocation : memory_.addresses.heap_allocations()) {
        for (DeviceId device = devices_.gpu_count(); device < devices_.count();
             device += devices_.gpu_count()) {
            for (const Storage::Portion& portion : allocation->storage().portions(device)) {
                hand_out(*allocation, {portion.bytes & allocation->state()->held_by(device)});
                lanes_.synchronize();
                drop_spare(*allocation, device);
            }
        }
    }
    return memory_.accounts.used(home) > before;
}

}  // namespace gpupart::exec
