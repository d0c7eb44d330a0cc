#include "runtime/sim/block.h"

#include <algorithm>
#include <limits>

namespace gpupart::sim {
namespace {

/// Lanes are passed over at most this often, since the lanes at an earlier place may be waiting for
/// them.
constexpr unsigned max_passed_over = 256;

std::uint32_t lane_bit(const Thread& thread) { return 1U << thread.rank % warp_size; }

}  // namespace

Block::Block(dim3 size)
    : threads_(std::size_t{size.x} * size.y * size.z),
      warps_((threads_.size() + warp_size - 1) / warp_size) {
    for (unsigned rank = 0; rank < threads_.size(); ++rank) {
        threads_[rank].rank = rank;
        threads_[rank].index = {rank % size.x, rank / size.x % size.y, rank / size.x / size.y};
    }
}

void Block::start(uint3 place) {
    static Word blocks = 0;
    serial = ++blocks;
    index = place;
    started_ = 0;
    live_ = threads_.size();
    saved_shared.clear();
    for (Warp& warp : warps_) warp.live = ~0U;
    warps_.back().live >>= warps_.size() * warp_size - threads_.size();
    for (Barrier& barrier : barriers_) barrier.arrived = barrier.true_count = 0;
}

Thread* Block::next() {
    if (Thread* thread = next_new()) return thread;
    if (ready_.empty()) return nullptr;
    Thread* thread = ready_.front();
    ready_.pop_front();
    return thread;
}

void Block::end(Thread& thread) {
    unsigned number = thread.rank / warp_size;
    Warp& warp = warps_[number];
    thread.fiber = nullptr;
    thread.polls = 0;
    --live_;
    warp.live &= ~lane_bit(thread);
    if (at_barriers_ > 0)
        for (Barrier& barrier : barriers_) release_if_complete(barrier);
    for_each_lane(warp.in_operation, [&](unsigned lane) { complete_operation(number, lane); });
    release_converged(number);
}

void Block::barrier(Thread& thread, BarrierOp op, Word number, Word count, bool predicate) {
    Barrier& barrier = barriers_[number % barriers_.size()];
    barrier.expected = count;
    ++barrier.arrived;
    barrier.true_count += predicate ? 1 : 0;
    if (op != BarrierOp::arrive) {
        barrier.op = op;
        barrier.waiting.push_back(&thread);
        ++at_barriers_;
        warps_[thread.rank / warp_size].at_barrier |= lane_bit(thread);
    }
    release_if_complete(barrier);
    release_converged(thread.rank / warp_size);
}

void Block::release_if_complete(Barrier& barrier) {
    unsigned expected = barrier.expected == 0 ? live_ : std::min(barrier.expected, live_);
    if (barrier.arrived == 0 || barrier.arrived < expected) return;
    Word result = barrier.true_count;
    if (barrier.op == BarrierOp::all) result = barrier.true_count == barrier.arrived;
    if (barrier.op == BarrierOp::any) result = barrier.true_count != 0;
    for (Thread* thread : barrier.waiting) {
        warps_[thread->rank / warp_size].at_barrier &= ~lane_bit(*thread);
        thread->met_block = present_moment;
        wake(thread->rank, result);
    }
    at_barriers_ -= barrier.waiting.size();
    barrier.waiting.clear();
    barrier.arrived = barrier.true_count = 0;
}

void Block::warp_operation(Thread& thread, WarpOp op, std::uint32_t mask, LaneOperands operands) {
    unsigned number = thread.rank / warp_size, lane = thread.rank % warp_size;
    Warp& warp = warps_[number];
    warp.in_operation |= lane_bit(thread);
    warp.ops[lane] = op;
    warp.masks[lane] = mask | lane_bit(thread);
    warp.operands[lane] = operands;
    complete_operation(number, lane);
    release_converged(number);
}

/// An operation is complete when every live lane of its mask is in one of the same kind and mask.
void Block::complete_operation(unsigned number, unsigned lane) {
    Warp& warp = warps_[number];
    std::uint32_t present = warp.masks[lane] & warp.live;
    if ((present & ~warp.in_operation) != 0) return;
    bool same = true;
    for_each_lane(present, [&](unsigned other) {
        same =
            same && warp.ops[other] == warp.ops[lane] && (warp.masks[other] & warp.live) == present;
    });
    if (!same) return;
    warp.in_operation &= ~present;
    for_each_lane(present, [&](unsigned other) {
        threads_[number * warp_size + other].met_warp = present_moment;
        wake(number * warp_size + other,
             warp_result(warp.ops[lane], warp.operands, present, other));
    });
}

void Block::converge(Thread& thread, Word place) {
    Warp& warp = warps_[thread.rank / warp_size];
    warp.converging |= lane_bit(thread);
    warp.places[thread.rank % warp_size] = place;
    release_converged(thread.rank / warp_size);
}

/// Once no lane can run, those at the earliest place go on together, as in a warp in lockstep.
void Block::release_converged(unsigned number) {
    Warp& warp = warps_[number];
    if (warp.converging == 0 ||
        (warp.converging | warp.at_barrier | warp.in_operation) != warp.live)
        return;
    bool everyone = warp.passed_over >= max_passed_over;
    do {
        Word earliest = std::numeric_limits<Word>::max();
        for_each_lane(warp.converging,
                      [&](unsigned lane) { earliest = std::min(earliest, warp.places[lane]); });
        std::uint32_t group = 0;
        for_each_lane(warp.converging, [&](unsigned lane) {
            if (warp.places[lane] == earliest) group |= 1U << lane;
        });
        warp.converging &= ~group;
        for_each_lane(group, [&](unsigned lane) { wake(number * warp_size + lane, group); });
    } while (everyone && warp.converging != 0);
    warp.passed_over = warp.converging == 0 ? 0 : warp.passed_over + 1;
}

void Block::wake(unsigned rank, Word result) {
    threads_[rank].result = result;
    ready_.push_back(&threads_[rank]);
}

}  // namespace gpupart::sim
