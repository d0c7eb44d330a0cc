// Frees memory on a device that has run short, and refuses work for which there is none.
//
// First all devices *reclaim*: they give back scratch space, and all memory that holds no value or
// only one that another device has too. If that is not enough, the device that ran short moves what
// it holds beyond its equal share of each allocation to the others. Both steps change ownership,
// and wait for all work. Work that must run at home and still does not fit gets the pages of
// other devices through the shared view, or else borrows the host's memory.
#pragma once

#include <set>
#include <string>

#include "runtime/exec/base/errors.h"
#include "runtime/exec/memory/memory.h"
#include "runtime/exec/memory/shortage.h"
#include "runtime/exec/transfer/back_end.h"
#include "runtime/exec/transfer/view.h"

namespace gpupart::exec {

/// Each method takes `reserve`, which tries to get the memory for some work and says whether it
/// has.
class Eviction {
public:
    using Reserve = FunctionRef<bool()>;

    Eviction(Devices& devices, Lanes& lanes, Memory& memory, Mover& mover, BackEnd& back_end,
             View& view)
        : devices_(devices),
          lanes_(lanes),
          memory_(memory),
          mover_(mover),
          back_end_(back_end),
          view_(view) {}

    /// Whether `reserve` succeeds, at once or after eviction.
    bool fit(Reserve reserve) { return reserve() || retry(reserve); }
    /// The same after `reserve` has just failed.
    bool retry(Reserve reserve);
    /// The same as `fit`, for work that has no other place than home. If it fits only in borrowed
    /// pages, or not at all, stderr says so once. If not at all, the work is lost, and that is a
    /// fault, which every later call that waits reports.
    bool fit_at_home(Reserve reserve, FunctionRef<Need()> need);
    /// The result of a call for which that has failed. It becomes the thread's last error.
    cudaError_t refusal() const { return set_last_error(devices_.fault()); }
    /// Describes work that may touch any allocation.
    Need need_of_all(std::string work, Reason reason = {}) const {
        return {std::move(work), reason, describe_buffers(memory_.addresses.heap_allocations())};
    }

    /// Gives back all memory that holds no value, or only one that home holds too.
    void drop_duplicates() { reclaim(1 % devices_.count()); }

private:
    /// These are false if they gave nothing back. `first` loses its duplicates before the others.
    bool reclaim(DeviceId first);
    bool move_surplus(DeviceId device);
    bool pull_home();
    void hand_out(Allocation& allocation, const std::vector<plan::Region>& bytes);
    void drop_spare(Allocation& allocation, DeviceId device);

    Devices& devices_;
    Lanes& lanes_;
    Memory& memory_;
    Mover& mover_;
    BackEnd& back_end_;
    View& view_;
    std::set<std::string> said_;
};

}  // namespace gpupart::exec
