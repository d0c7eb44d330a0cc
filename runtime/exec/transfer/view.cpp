#include "runtime/exec/transfer/view.h"

#include <algorithm>
#include <thread>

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

bool View::is_due(Allocation& allocation) {
    return ++allocation.view.misfits >= allocation.view.patience;
}

bool View::want_spread(Allocation& allocation, std::vector<plan::Regions> wishes) {
    if (!allocation.storage().paged() || devices_.opened() == 1 || !is_due(allocation))
        return false;
    if (open(allocation)) spread(allocation, std::move(wishes));
    return true;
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

bool View::admit_atomics(Allocation& allocation) {
    if (!allocation.is_spread() || has_atomics()) return true;
    remap(allocation, {});
    return !allocation.is_spread();
}

bool View::spread_all() {
    if (lack() || !has_atomics() || memory_.allocator.all_fit_at_home()) return false;
    devices_.open_first(devices_.count());
    if (devices_.opened() == 1 || !open_all()) return false;
    for (Allocation* allocation : memory_.addresses.heap_allocations()) {
        if (allocation->storage().paged() && !allocation->is_spread()) spread(*allocation, {});
    }
    return true;
}

/// Where the launch has no wish, the pages go to where the data lies, if all devices have some.
void View::spread(Allocation& allocation, std::vector<plan::Regions> wishes) {
    const int devices = devices_.opened();
    plan::Regions held;
    for (DeviceId device = 0; device < devices; ++device)
        held.push_back(allocation.state()->held_by(device));
    if (std::none_of(held.begin(), held.end(), [](const Region& each) { return each.empty(); }))
        wishes.push_back(std::move(held));
    remap(allocation,
          plan::deal_pages(allocation.storage().paged()->pages_of(home), devices, wishes));
    for (DeviceId device = 1; device < devices; ++device) drain(allocation, device);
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

/// Moves what the device's replica holds into the view, and gives that memory back as it goes.
void View::drain(Allocation& allocation, DeviceId device) {
    const Unrepeatable only_own_work_follows;
    Storage& storage = allocation.storage();
    for (const Storage::Portion& portion : storage.portions(device)) {
        plan::Usage usage;
        usage.read = portion.bytes & allocation.state()->held_by(device);
        if (!storage.back(home, usage.read)) return;
        plan::AllocationPlan plan = plan::plan_at_home(*allocation.state(), usage);
        back_end_.fetch(plan, &allocation);
        lanes_.synchronize();
        const Region dropped =
            storage.release(device, plan.after.held_by(device) - plan.after.held_by(home));
        memory_.ownerships.set(allocation, plan.after.without(device, dropped));
    }
}

}  // namespace gpupart::exec
