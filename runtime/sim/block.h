// One block of a running kernel: which of its threads can run, and what the others wait for.
//
// A thread runs until it ends or has to wait. Threads start in order, each on the fiber that the
// last one ended on, so a kernel without barriers needs one fiber in all.
#pragma once

#include <vector_types.h>

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "runtime/sim/abi.h"
#include "runtime/sim/warp.h"

namespace gpupart::sim {

class Fiber;

/// Puts the stores, fences and barriers of all blocks in order, for runtime/sim/visibility.h.
inline Word present_moment = 0;

struct Thread {
    unsigned rank = 0;
    uint3 index{};
    Fiber* fiber = nullptr;  ///< This is null before the thread starts and after it ends.
    /// This is the result of the barrier or warp operation that it waited for.
    Word result = 0;
    unsigned polls = 0;
    /// The moments at which its last barrier and its last warp operation were complete.
    Word met_block = 0, met_warp = 0;
};

/// Each operation that waits puts the thread aside; `next` returns it once it may go on.
class Block {
public:
    explicit Block(dim3 size);

    /// Makes all threads ready to start, as the block at `place` in the grid.
    void start(uint3 place);
    bool has_begun() const { return started_ > 0; }
    bool finished() const { return live_ == 0; }
    /// The next thread to run; null if all have ended or wait for ever.
    Thread* next();
    /// The next thread, if that is one that has not yet started.
    Thread* next_new() { return started_ < threads_.size() ? &threads_[started_++] : nullptr; }
    std::vector<Thread>& threads() { return threads_; }

    void end(Thread& thread);
    /// With BarrierOp::arrive the thread is counted, but not put aside.
    void barrier(Thread& thread, BarrierOp op, Word number, Word count, bool predicate);
    void warp_operation(Thread& thread, WarpOp op, std::uint32_t mask, LaneOperands operands);
    void converge(Thread& thread, Word place);

    uint3 index{};
    Word serial = 0;                          ///< No other block of any launch has this number.
    std::vector<unsigned char> saved_shared;  ///< Its shared memory, while another block runs.

private:
    struct Barrier {
        BarrierOp op = BarrierOp::sync;
        /// Zero means that every thread that has not ended must arrive.
        unsigned expected = 0;
        unsigned arrived = 0, true_count = 0;
        std::vector<Thread*> waiting;
    };

    /// The masks are sets of lanes. A lane can run if it is in `live` and in no other set.
    struct Warp {
        std::uint32_t live = 0, at_barrier = 0, in_operation = 0, converging = 0;
        unsigned passed_over = 0;
        std::array<WarpOp, warp_size> ops{};
        std::array<std::uint32_t, warp_size> masks{};
        std::array<LaneOperands, warp_size> operands{};
        std::array<Word, warp_size> places{};
    };

    void release_if_complete(Barrier& barrier);
    void complete_operation(unsigned warp, unsigned lane);
    void release_converged(unsigned warp);
    void wake(unsigned rank, Word result);

    std::vector<Thread> threads_;
    std::vector<Warp> warps_;
    std::array<Barrier, 16> barriers_;
    unsigned started_ = 0, live_ = 0, at_barriers_ = 0;
    std::deque<Thread*> ready_;
};

}  // namespace gpupart::sim
