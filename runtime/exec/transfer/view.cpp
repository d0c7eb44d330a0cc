#include "runtime/exec/transfer/view.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "runtime/exec/base/errors.h"
#include "runtime/exec/base/lock.h"
#include "runtime/plan/view.h"

namespace gpupart::exec {
namespace {

using plan::Region;

bool has_native_atomics(int gpu, int peer) {
    int supported = 0;
    attempt([&] {
        return cudaDeviceGetP2PAttribute(&supported, cudaDevP2PAttrNativeAtomicSupported, gpu,
                                         peer);
    });
    return supported != 0;
}

}  // namespace

const char* View::lack() const {
    if (!settings_.view) return "GPUPART_VIEW is 0";
    const bool is_cut_off = failed_ || !devices_.may_use_peer_access() ||
                            devices_.machine().link == plan::Link::through_host;
    return is_cut_off ? "not all GPUs have peer access to each other" : nullptr;
}

bool View::has_atomics() const { return !failed_ && devices_.machine().link <= plan::Link::nvlink; }

/// Neighbours come first, since a GPU may run out of peers and halos need theirs most.
bool View::test_links() {
    const int gpus = devices_.opened_gpus();
    const bool pages = memory_.pool.page > 0;
    if (lack() || (tested_gpus_ == gpus && tested_pages_ == pages)) return !lack();
    for (int distance = 1; distance < gpus; ++distance) {
        for (DeviceId a = 0, b = distance; b < gpus; ++a, ++b) {
            if (!mover_.links().connects(a, b, pages) ||
                (has_atomics() && !has_native_atomics(devices_.gpu(a), devices_.gpu(b))))
                return false;
        }
    }
    tested_gpus_ = gpus;
    tested_pages_ = pages;
    return true;
}

/// What is spread already can still be reached from home, which gathers it before other GPUs need
/// it.
bool View::give_up() {
    failed_ = true;
    for (Allocation* allocation : memory_.ownerships.not_home_only()) admit_atomics(*allocation);
    return false;
}

bool View::open(Allocation& allocation) {
    if (!test_links()) return give_up();
    if (allocation.is_spread() && !open_replicas()) return false;
    const Buffer& buffer = allocation.storage().viewed();
    for (DeviceId device = 1; buffer.pages && device < devices_.opened_gpus(); ++device) {
        if (!buffer.pages->grant(devices_.gpu(device))) return give_up();
    }
    return true;
}

bool View::open_all() {
    const std::pair now(memory_.addresses.added(), devices_.opened_gpus());
    if (!test_links()) return give_up();
    if (now == all_opened_) return true;
    for (Allocation* allocation : memory_.addresses.heap_allocations()) {
        if (!open(*allocation)) return false;
    }
    all_opened_ = now;
    return true;
}

bool View::open_replicas() {
    std::vector<int>& viewers = memory_.pool.viewers;
    while (int(viewers.size()) < devices_.opened_gpus()) {
        const int gpu = viewers.emplace_back(devices_.gpu(DeviceId(viewers.size())));
        for (Allocation* allocation : memory_.addresses.heap_allocations()) {
            for (DeviceId device = 0; device < devices_.opened(); ++device) {
                PagedRange* const range = allocation->replica(device).pages.get();
                if (range && !range->grant(gpu)) return give_up();
            }
        }
    }
    return true;
}

bool View::is_due(Allocation& allocation) {
    return ++allocation.view.misfits >= allocation.view.patience;
}

bool View::want_spread(Allocation& allocation, std::vector<plan::Regions> wishes) {
    if (!allocation.storage().paged() || devices_.opened() == 1 || !is_due(allocation))
        return false;
    if (open(allocation) && open_replicas()) spread(allocation, std::move(wishes));
    return true;
}

bool View::want_new_spread() {
    const std::uint64_t added = memory_.addresses.added();
    if (std::exchange(all_spread_, added) == added) return false;
    bool moved = false;
    for (Allocation* allocation : memory_.addresses.heap_allocations()) {
        if (allocation->view.patience == 1) moved = want_spread(*allocation, {}) || moved;
    }
    return moved;
}

bool View::want_gathered(Allocation& allocation) {
    if (!allocation.is_spread() || memory_.allocator.crowded() || !is_due(allocation)) return false;
    remap(allocation, {});
    return true;
}

bool View::want_all_gathered() {
    bool moved = false;
    for (Allocation* allocation : memory_.ownerships.not_home_only())
        moved = want_gathered(*allocation) || moved;
    return moved;
}

void View::gather_all() {
    for (Allocation* allocation : memory_.ownerships.not_home_only()) {
        if (allocation->is_spread()) remap(*allocation, {});
    }
}

bool View::admit_atomics(Allocation& allocation) {
    if (!allocation.is_spread() || has_atomics()) return true;
    remap(allocation, {});
    return !allocation.is_spread();
}

bool View::spread_all() {
    if (lack() || !has_atomics() || memory_.allocator.all_fit_at_home()) return false;
    devices_.open_first(devices_.count());
    if (devices_.opened() == 1 || !open_all() || !open_replicas()) return false;
    for (Allocation* allocation : memory_.addresses.heap_allocations()) {
        if (allocation->storage().paged() && !allocation->is_spread()) spread(*allocation, {});
    }
    return true;
}

/// Where this launch has no wish, that of an earlier one counts.
void View::spread(Allocation& allocation, std::vector<plan::Regions> wishes) {
    const int devices = devices_.opened();
    if (int(allocation.view.parts.size()) == devices) wishes.push_back(allocation.view.parts);
    remap(allocation,
          plan::deal_pages(allocation.storage().paged()->pages_of(home), devices, wishes));
    const Unrepeatable only_own_work_follows;
    for (DeviceId device = 1; device < devices && allocation.is_spread(); ++device) {
        if (memory_.allocator.crowded())
            drain(allocation, device);
        else
            take_in(allocation, device, Region::range(0, allocation.size()));
    }
}

void View::remap(Allocation& allocation, plan::Regions dealt) {
    lanes_.await_all();
    // Another thread may be in a download, which it makes without the lock.
    while (allocation.pinned()) std::this_thread::yield();
    stats_.has_used_view = true;
    stats_.remapped_bytes +=
        allocation.storage().paged()->remap(std::move(dealt), allocation.state()->held_by(home));
    memory_.accounts.count_eviction();
    memory_.ownerships.note_remapped(allocation);
    ViewHistory& history = allocation.view;
    history.misfits = 0;
    history.patience = history.patience == 1 ? 2 : std::min(4 * history.patience, 1U << 20);
}

/// Has a device copy what home lacks of some bytes from its replica to the view. Those mostly lie
/// on its own pages, so a fetch by home would take them over the link twice.
void View::take_in(Allocation& allocation, DeviceId device, const Region& bytes) {
    const plan::Ownership& before = *allocation.state();
    const Region part = before.stale(home, bytes & before.held_by(device));
    if (part.empty() || !allocation.storage().back(home, part)) return;
    plan::InPlacePlan plan{std::vector<Region>(device + 1), before.after({part}, {}), true};
    plan.written[device] = part;
    const plan::Regions& pages = *allocation.storage().pages();
    stats_.remapped_bytes += (device < DeviceId(pages.size()) ? part - pages[device] : part).size();
    const auto issue = [&](const Instruction&, cudaStream_t) {
        mover_.copy(device, {allocation.base()}, {allocation.replica(device).address},
                    plan::Layout(part));
        return cudaSuccess;
    };
    Allocation* const both[] = {&allocation, &allocation};
    back_end_.run(plan::lower_in_place(plan, true), {both, issue});
    memory_.ownerships.set(allocation, std::move(plan.after));
}

/// Does that for all of the device's replica, and gives its memory back as it goes.
void View::drain(Allocation& allocation, DeviceId device) {
    for (const Storage::Portion& portion : allocation.storage().portions(device)) {
        take_in(allocation, device, portion.bytes);
        lanes_.synchronize();
        const plan::Ownership& now = *allocation.state();
        const Region dropped =
            allocation.storage().release(device, now.held_by(device) - now.held_by(home));
        memory_.ownerships.set(allocation, now.without(device, dropped));
    }
}

}  // namespace gpupart::exec
