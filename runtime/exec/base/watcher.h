// Tells the *watchers* what the runtime does. They make statistics, traces, reports and checks.
//
// Watchers are called under the runtime's lock, on the program's thread. They may make CUDA calls,
// and may change the current GPU unless the call's comment says otherwise. Without watchers each
// notice costs one comparison.
#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "runtime/exec/base/reason.h"
#include "runtime/plan/instructions.h"

namespace gpupart::exec {

class Allocation;
class BoundLaunch;
class Session;
struct LaunchCall;

using plan::Instruction;

struct WatchedLaunch {
    const LaunchCall& call;
    const BoundLaunch* bound;      ///< Null if the launch was not planned.
    const plan::LaunchPlan* plan;  ///< Null if the launch was not planned.
    Reason reason;                 ///< Why it stays home. Without a reason it is split.
};

/// Instructions of one kind that are put in one stream together. Only fetches and combines come
/// several at once.
struct Batch {
    const Instruction *first, *last;
    Allocation* const* allocations;  ///< What the instructions' numbers refer to.
    cudaStream_t stream;             ///< The device's lane or, at home, the program's stream.

    const Instruction* begin() const { return first; }
    const Instruction* end() const { return last; }
};

class Watcher {
public:
    virtual ~Watcher() = default;

    virtual void session_begins(Session&) {}
    /// The lanes are idle, and the allocations that are left go with the session.
    virtual void session_ends(Session&) {}

    /// Called inside the program's own call. Variables are not announced.
    virtual void allocated(const Allocation&) {}
    virtual void freed(const Allocation&) {}

    /// Nothing of the launch is enqueued yet, and ownership is as it was.
    virtual void launch_begins(const WatchedLaunch&) {}
    /// All of the launch is enqueued. If it has succeeded, ownership is as the launch leaves it.
    virtual void launch_ends(const WatchedLaunch&, cudaError_t) {}

    /// The batch's GPU is current in both calls, and must stay so. What the batch waits for is in
    /// the stream already. `moved` is false if CUDA has refused it, so that no bytes travel.
    virtual void batch_begins(const Batch&) {}
    virtual void batch_ends(const Batch&, bool /*moved*/) {}
    /// Tells how much the device's oldest uncounted merge has moved, of those that move only
    /// changes. The watcher must not change the current GPU.
    virtual void merge_counted(plan::DeviceId /*from*/, plan::Offset /*bytes*/) {}

    /// Asks for what only CUDA knows, because the session or the program is about to end.
    virtual void flush() {}
};

class Watchers {
public:
    /// The watcher must last as long as the process.
    void add(Watcher& watcher) { watchers_.push_back(&watcher); }
    bool empty() const { return watchers_.empty(); }

    template <typename... Parameters, typename... Arguments>
    void tell(void (Watcher::*notice)(Parameters...), Arguments&&... arguments) const {
        for (Watcher* watcher : watchers_) (watcher->*notice)(arguments...);
    }

private:
    std::vector<Watcher*> watchers_;
};

}  // namespace gpupart::exec
