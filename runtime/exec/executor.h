// Carries plans out on the lanes: fetches, fills, snapshots, kernels, merges and combines.
//
// A merge compares a replica with a snapshot taken before the kernel. With peer access the sender
// keeps the snapshot and stores only what changed. Without it the whole range is delivered, and the
// receiver compares it with a snapshot of its own, which is the same.
//
// Nothing here changes ownership, so a step that fails early leaves no trace.
#pragma once

#include <vector>

#include "runtime/exec/mover.h"
#include "runtime/plan/launch_plan.h"

namespace gpupart::exec {

/// What a launch does to one allocation.
struct Step {
    Allocation* allocation;
    const plan::AllocationPlan* plan;
    Offset store_unit = 1;
};

class Executor {
public:
    /// `count_merges` makes merges count the bytes that they store on other devices.
    Executor(Devices& devices, Lanes& lanes, Memory& memory, Mover& mover, bool count_merges);
    Executor(const Executor&) = delete;
    Executor& operator=(const Executor&) = delete;
    ~Executor();

    /// Runs only the fetches. Their replicas must exist.
    void fetch(const std::vector<Step>& steps);

    /// Runs a split launch, in which `steps[i]` belongs to allocation i of the plan, and `launch`
    /// enqueues one device's partition. False, with nothing done, if memory is short.
    bool run(const plan::LaunchPlan& plan, const std::vector<Step>& steps,
             FunctionRef<void(DeviceId)> launch);

    /// The bytes that merges have stored on other devices since the last call. Waits for the lanes.
    std::uint64_t take_merged_bytes();

private:
    /// A merge, and where its snapshot lies.
    struct Merge {
        const Step* step;
        const plan::Transfer* transfer;
        bool direct;          ///< The sender stores into the receiver's replica.
        DeviceId keeper;      ///< The device that has the snapshot.
        Offset offset;        ///< In that device's snapshots.
        bool takes_snapshot;  ///< Otherwise an earlier merge has taken the same.
    };

    bool make_replicas(const plan::LaunchPlan& plan, const std::vector<Step>& steps);
    std::vector<Merge> arrange_merges(const std::vector<Step>& steps);
    bool reserve_scratch(const std::vector<Step>& steps, const std::vector<Merge>& merges);
    void prepare(const std::vector<Step>& steps, const std::vector<Merge>& merges);
    void merge(const Merge& merge);
    void combine(const Step& step, const plan::Combine& combine);
    Operand snapshot_of(const Merge& merge);
    unsigned long long* counter(DeviceId device);

    Devices& devices_;
    Lanes& lanes_;
    Memory& memory_;
    Mover& mover_;
    bool count_merges_;
    std::vector<char*> counters_;  ///< By device; null until it merges.
};

}  // namespace gpupart::exec
