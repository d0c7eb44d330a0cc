// One of the program's allocations or variables: where its bytes live, and who holds which.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/exec/base/call_site.h"
#include "runtime/exec/memory/mirror.h"
#include "runtime/exec/memory/storage.h"
#include "runtime/exec/memory/translations.h"
#include "runtime/plan/launch_request.h"

namespace gpupart::exec {

/// An ownership that never changes. One that recurs is the same object, a key for cached plans.
using State = std::shared_ptr<const plan::Ownership>;

/// What a freed allocation leaves to the next of its size at its address. That one passes through
/// the same states, so a buffer that is made anew in each step finds the plans of the one before.
struct Legacy {
    const char* base;
    Offset size, padding, largest_split;
    State unwritten, home_only;
    std::deque<State> recent;
};

/// Some bytes of an allocation that something else was derived from.
struct WatchedBytes {
    plan::Region bytes;
    bool changed = false;
};

/// What the choice of the shared view, and of its pages, remembers of an allocation.
struct ViewHistory {
    /// A time step seldom launches more kernels on one array than this.
    static constexpr unsigned lasting_demand = 64;

    /// For so many more launches it is written in place, since one has needed it there.
    unsigned demand = 0;
    /// The launches that have wanted other pages, and how many must before they get them.
    unsigned misfits = 0, patience = 1;
    /// The count of its writes at the latest loose read, and how many reads have found no more.
    std::uint64_t writes_seen = 0, quiet_reads = 0;
    bool written_by_kernel = false;
    /// The parts that the devices had in the latest plan that divided it among them.
    plan::Regions parts;
};

class Allocation {
public:
    /// `symbol` is null unless this is a __device__ or __constant__ variable.
    Allocation(std::unique_ptr<Storage> storage, const void* symbol);
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;
    ~Allocation() { tell_watches(plan::Region::range(0, size())); }

    char* base() const { return base_; }
    Offset size() const { return storage_->size; }
    Offset offset_of(const void* pointer) const {
        return static_cast<const char*>(pointer) - base();
    }
    const void* symbol() const { return symbol_; }
    Storage& storage() const { return *storage_; }
    Buffer& replica(DeviceId device) const { return storage_->replica(device); }
    /// Whether the kernels of all devices of a GPU work on one replica, as they do on a variable.
    bool one_copy_per_gpu() const { return symbol_ || leaders_; }
    /// Makes that so from now on. The list of the GPUs' leaders must outlive the allocation.
    void share_on_each_gpu(const std::vector<DeviceId>& leaders);
    /// The replica that the device's kernels work on.
    Buffer& kernel_replica(DeviceId device) const {
        return replica(leaders_ ? (*leaders_)[device] : device);
    }
    /// How many bytes follow the last one at home before another allocation can begin.
    Offset padding() const { return storage_->surroundings.after; }

    /// Whether the pointer at this offset is known to be used for this allocation, and not to be
    /// another allocation's, shifted.
    bool owns_pointer(Offset offset) const;
    /// Notes that a copy or a kernel has used the pointer for bytes of this allocation alone.
    void note_pointer(Offset offset);

    /// The allocation as the planner sees it now.
    plan::BoundAllocation bound() const;
    const State& state() const { return state_; }
    /// Whether home alone holds every byte, as it would without gpupart.
    bool home_only() const { return state_ == home_only_ && !spread_; }
    /// Whether some pages of home's replica are the memory of other devices.
    bool is_spread() const { return spread_; }
    /// A recent state that equals the ownership, or a new one.
    State intern(plan::Ownership ownership);

    /// The state before anything is written.
    const State& unwritten() const { return unwritten_; }
    /// Nothing if its plans suit no successor.
    std::optional<Legacy> legacy() const;
    /// Takes the legacy if it is meant for this allocation, which must be new.
    bool inherit(Legacy& legacy);

    /// While a pin lasts, home's replica stays backed. A pin may be dropped without the lock.
    using Pin = std::shared_ptr<const void>;
    Pin pin() { return pins_ ? pins_ : pins_ = std::make_shared<char>(); }
    bool pinned() const { return pins_.use_count() > 1; }

    /// Notes that a copy or a memset has written these bytes, on devices that hold them afterwards.
    void note_copied(const plan::Region& bytes) {
        mirror.forget(bytes);
        if (!watched_.empty()) tell_watches(bytes);
        ++writes;
    }
    /// Notes that a planned launch may have written these bytes, in any replica.
    void note_written(const plan::Region& bytes) {
        note_copied(bytes);
        translations.forget(bytes);
        view.written_by_kernel = true;
    }
    /// The result is marked as changed once one of those two notes any of the bytes, or the
    /// allocation is freed.
    std::shared_ptr<const WatchedBytes> watch(plan::Region bytes);

    /// The segments of its ownership that have been planned over since a launch was last split.
    std::size_t effort = 0;
    Offset largest_split = 0;  ///< The most bytes that a split which uses it was planned to access.
    std::uint64_t last_split = 0;  ///< The number of the latest large split under `auto` to use it.
    std::uint64_t writes = 0;      ///< It grows whenever a planned launch writes the allocation.
    std::uint64_t number = 0;      ///< A later allocation of the program's has a higher one.
    ViewHistory view;
    Mirror mirror;
    Translations translations;
    CallSite site;  ///< Where it was allocated, which is known only for sparse or shared storage.

private:
    friend class Ownerships;

    void renew_states();
    void tell_watches(const plan::Region& bytes);

    std::unique_ptr<Storage> storage_;
    char* base_;
    const void* symbol_;
    const std::vector<DeviceId>* leaders_ = nullptr;
    std::vector<Offset> pointers_;  ///< The offsets of the noted pointers, sorted.
    Pin pins_;
    std::vector<std::weak_ptr<WatchedBytes>> watched_;
    bool spread_ = false;
    State unwritten_, home_only_, state_;
    std::deque<State> recent_;
    std::uint64_t last_trip_ = 0;
};

}  // namespace gpupart::exec
