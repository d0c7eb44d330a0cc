// The back end that puts lists of instructions in CUDA streams.
//
// Each instruction goes to its device's lane. It waits there for the instructions that it names,
// and for the work of earlier lists on the replicas and the scratch memory that it uses.
#pragma once

#include <vector>

#include "runtime/exec/devices/link_timer.h"
#include "runtime/exec/transfer/back_end.h"
#include "runtime/exec/transfer/merge_counters.h"
#include "runtime/exec/transfer/mover.h"

namespace gpupart::exec {

class StreamBackEnd final : public BackEnd {
public:
    StreamBackEnd(Devices& devices, Lanes& lanes, Mover& mover, MergeCounters& counters,
                  LinkTimer& link_timer, Stats& stats, const Watchers& watchers)
        : devices_(devices),
          lanes_(lanes),
          mover_(mover),
          counters_(counters),
          link_timer_(link_timer),
          stats_(stats),
          watchers_(watchers) {}

    bool reserve(const plan::Instructions& instructions, Allocation* const* allocations) override;
    cudaError_t run(const plan::Instructions& instructions, const Operands& operands) override;
    void await_turn(const plan::Instructions& instructions, const Operands& operands) override;

private:
    void order(const Instruction& instruction, DeviceId lane, const plan::Instructions& list,
               const Operands& operands);
    void order_after_logs(const Instruction& instruction, DeviceId lane, const Operands& operands);
    const BufferAccesses* accesses_at_home(const Operands& operands);
    void enqueue_round(const Instruction* first, const Instruction* last, const Operands& operands,
                       DeviceId timed);
    bool enqueue(const Batch& batch, const Operands& operands);
    bool fold(const Instruction& instruction, const Buffer& replica);
    bool merge_or_combine(const Batch& batch, const Allocation& allocation);
    cudaError_t run_in_program_stream(const Instruction& instruction, const Operands& operands);
    template <typename Visit>
    void for_each_access(const Instruction& instruction, const plan::ReplicaUse& use,
                         const Operands& operands, Visit visit);
    Tick run_round(const Instruction* first, const Instruction* last,
                   const plan::Instructions& list, const Operands& operands, DeviceId timed);
    bool involves_sender(const Instruction& instruction, const Operands& operands);
    bool can_access_both(const Instruction& instruction, const Allocation& allocation);
    bool share_kernel(const Instruction& a, const Instruction& b, const Operands& operands);
    Operand snapshot_of(const Instruction& instruction);

    Devices& devices_;
    Lanes& lanes_;
    Mover& mover_;
    MergeCounters& counters_;
    LinkTimer& link_timer_;
    Stats& stats_;
    const Watchers& watchers_;
    std::vector<Tick> ticks_;  ///< The tick of each round of the list that is being enqueued.
    std::vector<Fetch> fetches_;
    BufferAccesses accesses_;
    /// The log of each device's snapshots, staging buffer and counters, which all tracks share.
    std::vector<AccessLog> scratch_{std::size_t(devices_.count())};
};

}  // namespace gpupart::exec
