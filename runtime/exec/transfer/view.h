// The shared view as memory: whether the links can serve it, and where its pages lie.
//
// Moving pages waits for all work, so an allocation gets other pages only once several launches
// have wanted them, and each time it takes more. Over a link without native atomic operations, no
// such operation may touch another GPU's pages, so work that may have any *gathers* them at home.
#pragma once

#include <vector>

#include "runtime/exec/memory/memory.h"
#include "runtime/exec/transfer/back_end.h"
#include "runtime/exec/transfer/mover.h"

namespace gpupart::exec {

/// All that moves pages may wait without the lock: see lock.h.
class View {
public:
    View(const Settings& settings, Devices& devices, Lanes& lanes, Memory& memory, Mover& mover,
         BackEnd& back_end, Stats& stats)
        : settings_(settings),
          devices_(devices),
          lanes_(lanes),
          memory_(memory),
          mover_(mover),
          back_end_(back_end),
          stats_(stats) {}

    /// What is known to rule the view out, as the end of a sentence. Null if nothing is.
    const char* lack() const;
    bool has_atomics() const;

    /// These test the links between all open GPUs, and open home's replica of one allocation, or of
    /// all, to them. If that fails, the view is given up for good.
    bool open(Allocation& allocation);
    bool open_all();

    /// Notes that a launch would have the pages dealt out as `wishes` says: see plan::deal_pages.
    /// True if they have moved for that.
    bool want_spread(Allocation& allocation, std::vector<plan::Regions> wishes);
    /// The same for work that may write anything, and for the allocations that it has not met yet.
    bool want_new_spread();
    /// The same for work that would have them all at home.
    bool want_gathered(Allocation& allocation);
    /// The same for work at home that may touch anything.
    bool want_all_gathered();
    /// Brings all pages home at once, as far as they fit.
    void gather_all();
    /// Makes the allocation safe for atomic operations. False if home has too little memory.
    bool admit_atomics(Allocation& allocation);
    /// Lets work at home have all paged allocations without home's memory. False if it cannot.
    bool spread_all();

private:
    bool test_links();
    bool open_replicas();
    bool give_up();
    bool is_due(Allocation& allocation);
    void spread(Allocation& allocation, std::vector<plan::Regions> wishes);
    void remap(Allocation& allocation, plan::Regions dealt);
    void take_in(Allocation& allocation, DeviceId device, const plan::Region& bytes);
    void drain(Allocation& allocation, DeviceId device);

    const Settings& settings_;
    Devices& devices_;
    Lanes& lanes_;
    Memory& memory_;
    Mover& mover_;
    BackEnd& back_end_;
    Stats& stats_;
    int tested_gpus_ = 1;
    bool tested_pages_ = false, failed_ = false;
    /// The counts of allocations and of GPUs when all were last opened.
    std::pair<std::uint64_t, int> all_opened_;
    /// The count of allocations when the new ones were last spread.
    std::uint64_t all_spread_ = 0;
};

}  // namespace gpupart::exec
