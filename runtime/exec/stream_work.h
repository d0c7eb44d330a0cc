// Everything that the program puts in a stream, but for split launches.
//
// Such work runs as the program asked for it, on home's replicas. First home fetches what the work
// needs, and the stream joins the lanes. Afterwards, if CUDA accepted the call, home alone holds
// what the work wrote. The exceptions are plain copies and memsets of data that is spread out,
// which each device does in place.
#pragma once

#include <vector>

#include "runtime/exec/executor.h"
#include "runtime/plan/in_place.h"

namespace gpupart::exec {

/// Makes the program's own CUDA call.
using Forward = FunctionRef<cudaError_t()>;

/// Bytes at a pointer that a copy or memset reads or writes. The pointer may be any, or null.
struct Touch {
    const void* pointer = nullptr;
    plan::Box box;
};

class StreamWork {
public:
    StreamWork(Lanes& lanes, Memory& memory, Mover& mover, Executor& executor)
        : lanes_(lanes), memory_(memory), mover_(mover), executor_(executor) {}

    /// Work that touches no replicated memory: an event, a wait, a callback.
    cudaError_t run(ProgramStream stream, Forward forward);
    /// Work that may touch any memory.
    cudaError_t run_foreign(ProgramStream stream, Forward forward);
    /// A copy; or a memset, whose source is null.
    cudaError_t run_copy(ProgramStream stream, const Touch& to, const Touch& from, Forward forward);

    /// These are false, with nothing done, if the work is better left to `run_copy`.
    bool copy_in_place(const void* to, const void* from, std::size_t size);
    bool set_in_place(const void* to, int value, std::size_t size);

    /// Makes home the only holder of everything.
    void gather_all();
    /// Gathers an allocation whose ownership has grown too intricate to go on planning with.
    void simplify(Allocation& allocation);
    /// Makes home the only holder of these.
    void gather(const std::vector<Allocation*>& allocations);

private:
    Allocation* heap_allocation(const void* pointer, std::size_t size);

    Lanes& lanes_;
    Memory& memory_;
    Mover& mover_;
    Executor& executor_;
};

}  // namespace gpupart::exec
