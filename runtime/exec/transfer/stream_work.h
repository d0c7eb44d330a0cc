// The copies and memsets that the program puts in its streams, and the fence before foreign work.
//
// Such work runs as the program asked for it, on home's replicas, after home has fetched what the
// work needs. Afterwards, if CUDA accepted the call, home alone holds what the work wrote. The
// exceptions are plain copies and memsets of distributed data, which each device does in place.
#pragma once

#include "runtime/exec/transfer/eviction.h"

namespace gpupart::exec {

/// Bytes at a pointer that a copy or memset reads or writes. The pointer may be any, or null.
struct Touch {
    const void* pointer = nullptr;
    plan::Box box;
};

/// The bytes of one side of a 3D copy.
Touch volume(Access access, const cudaPitchedPtr& memory, cudaPos at, cudaExtent extent);

class StreamWork {
public:
    StreamWork(Lanes& lanes, Memory& memory, Eviction& eviction, View& view, Mover& mover,
               BackEnd& back_end, const Watchers& watchers)
        : lanes_(lanes),
          memory_(memory),
          eviction_(eviction),
          view_(view),
          mover_(mover),
          back_end_(back_end),
          watchers_(watchers) {}

    /// Runs a copy, or a memset, whose source is null. If CUDA's call `waits` for the GPU, a
    /// download may be made without the lock, and the session may be gone when this returns.
    cudaError_t run_copy(ProgramStream stream, const Touch& to, const Touch& from, Forward forward,
                         bool waits);

    /// These are false, with nothing done, if the work is better left to `run_copy`.
    bool copy_in_place(const void* to, const void* from, std::size_t size);
    bool set_in_place(const Touch& to, int value);

    /// Backs all of home's replicas, for any work at all. False, with a fault, if there is too
    /// little memory.
    bool back_all(FunctionRef<Need()> need);
    /// Does the same, and then makes home the only holder of everything. This is a fence.
    bool bring_all_home(FunctionRef<Need()> need);
    /// Leaves home's memory as it would be without gpupart, if everything fits there.
    bool bring_all_home_if_it_fits();
    /// Makes home the only holder of an allocation. False if it does not fit there.
    bool bring_home(Allocation& allocation);
    /// Makes home one of the holders of some bytes. False if they do not fit there.
    bool fetch_home(Allocation& allocation, const plan::Region& bytes);
    /// Brings an allocation home if its ownership has grown too intricate to go on planning with.
    void simplify(Allocation& allocation);

private:
    Allocation* heap_allocation(const void* pointer, std::size_t size);
    bool back_all_as_is();

    Lanes& lanes_;
    Memory& memory_;
    Eviction& eviction_;
    View& view_;
    Mover& mover_;
    BackEnd& back_end_;
    const Watchers& watchers_;
};

}  // namespace gpupart::exec
