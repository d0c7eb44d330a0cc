#include "runtime/exec/transfer/stream_back_end.h"

#include <algorithm>

#include "runtime/exec/memory/shared_storage.h"

namespace gpupart::exec {
namespace {

using Kind = Instruction::Kind;
using Scratch = Mover::Scratch;

Fetch fetch_of(const Instruction& instruction, Allocation* const* allocations) {
    const Allocation& allocation = *allocations[instruction.allocation];
    return {&allocation.replica(instruction.to), &allocation.replica(instruction.from),
            instruction.bytes};
}

/// The memory that is shared with the host has one log, which goes by addresses.
BufferAccess access_to(Buffer& buffer, Lanes& lanes, bool writes, const plan::Region* bytes) {
    BufferAccess access(buffer.shared_with_host ? lanes.host_memory() : buffer.log, writes, bytes);
    if (buffer.shared_with_host && bytes)
        access.bytes.shift(reinterpret_cast<std::intptr_t>(buffer.address));
    return access;
}

template <typename Visit>
void for_each_in(const plan::Usage& usage, Buffer& buffer, Lanes& lanes, Visit visit) {
    if (!usage.read.empty()) visit(access_to(buffer, lanes, false, &usage.read));
    if (!usage.write.empty()) visit(access_to(buffer, lanes, true, &usage.write));
    for (const plan::ReducedRegion& each : usage.reduce)
        visit(access_to(buffer, lanes, true, &each.region));
}

}  // namespace

/// Visits the bytes behind one of an instruction's uses.
template <typename Visit>
void StreamBackEnd::for_each_access(const Instruction& instruction, const plan::ReplicaUse& use,
                                    const Operands& operands, Visit visit) {
    if (use.replica == plan::host)
        return visit(BufferAccess(lanes_.host_memory(), use.writes, operands.host_bytes));
    Buffer& buffer = operands.allocations[use.allocation]->replica(use.replica);
    if (!lanes_.wants_bytes()) return visit(access_to(buffer, lanes_, use.writes, nullptr));
    const plan::Usages* const usages =
        instruction.kind == Kind::copy ? operands.usages : instruction.usages;
    if (usages && (*usages)[use.allocation].writes() == use.writes)
        return for_each_in((*usages)[use.allocation], buffer, lanes_, visit);
    const bool is_known = instruction.bytes && use.allocation == instruction.allocation;
    visit(access_to(buffer, lanes_, use.writes, is_known ? &instruction.bytes->region() : nullptr));
}

/// Whether a merge or a combine can work on both replicas in place. Otherwise the sender's bytes
/// are first delivered to a staging buffer of the receiver's.
bool StreamBackEnd::can_access_both(const Instruction& instruction, const Allocation& allocation) {
    return instruction.kind == Kind::merge
               ? instruction.device == instruction.from
               : mover_.can_access(instruction.to, allocation.replica(instruction.from));
}

/// Whether one kernel can do both combines in turn, so that their rounds become one.
bool StreamBackEnd::share_kernel(const Instruction& a, const Instruction& b,
                                 const Operands& operands) {
    if (a.kind != Kind::combine || b.kind != Kind::combine || a.to != b.to ||
        a.allocation != b.allocation || !plan::operator==(a.reduction, b.reduction) ||
        !(*a.bytes == *b.bytes))
        return false;
    const Allocation& allocation = *operands.allocations[a.allocation];
    return can_access_both(a, allocation) && can_access_both(b, allocation);
}

bool StreamBackEnd::reserve(const plan::Instructions& instructions,
                            Allocation* const* allocations) {
    // New counters are cleared in the lane that is about to use them.
    const auto merges = [](const Instruction& each) { return each.kind == Kind::merge; };
    if (std::any_of(instructions.begin(), instructions.end(), merges)) lanes_.take_track();
    // The last snapshot of a device comes first, so that its space is reserved at full size at
    // once.
    return std::all_of(instructions.rbegin(), instructions.rend(), [&](const Instruction& each) {
        if (each.kind == Kind::fetch) return mover_.reserve_relay(fetch_of(each, allocations));
        if (each.kind != Kind::merge && each.kind != Kind::combine) return true;
        if (each.kind == Kind::merge &&
            !mover_.reserve(each.device, Scratch::snapshots, each.snapshot + each.bytes->size()))
            return false;
        if (!can_access_both(each, *allocations[each.allocation]))
            return mover_.reserve_delivery(fetch_of(each, allocations));
        return each.kind == Kind::combine || counters_.reserve(each.device);
    });
}

cudaError_t StreamBackEnd::run(const plan::Instructions& instructions, const Operands& operands) {
    if (instructions.empty()) return cudaSuccess;
    const Instruction& final = instructions.back();
    const Instruction *const begin = instructions.data(), *const end = final.in_program_stream
                                                                           ? &final
                                                                           : &final + 1;
    const DeviceId timed = link_timer_.device_to_time(instructions);
    ticks_.clear();
    for (const Instruction *first = begin, *last = begin; first != end; first = last) {
        while (last != end && last->round == first->round) ++last;
        while (last != end && last - first <= Job::max_others &&
               share_kernel(*first, *last, operands))
            ++last;
        const Tick tick = run_round(first, last, instructions, operands, timed);
        ticks_.resize(last[-1].round + 1, tick);
    }
    for (const Instruction* each = begin; each != end; ++each) {
        for (const plan::ReplicaUse& use : each->uses) {
            for_each_access(*each, use, operands, [&](const BufferAccess& access) {
                lanes_.note(each->device, access, ticks_[each->round]);
            });
        }
    }
    return final.in_program_stream ? run_in_program_stream(final, operands) : cudaSuccess;
}

/// An empty round makes the lanes wait as they would for the list.
void StreamBackEnd::await_turn(const plan::Instructions& instructions, const Operands& operands) {
    for (const Instruction& each : instructions) {
        if (each.in_program_stream) continue;
        lanes_.enlist(each.device);
        order_after_logs(each, each.device, operands);
        if (!involves_sender(each, operands)) continue;
        lanes_.enlist(each.from);
        order_after_logs(each, each.from, operands);
        lanes_.order_after(each.device, {scratch_[each.device], true});
        for (const DeviceId device : {each.from, each.device}) {
            for (const Scratch kind : {Scratch::outgoing, Scratch::relay})
                lanes_.order_after(device, {mover_.scratch(device, kind).log, true});
        }
    }
    if (!instructions.front().in_program_stream) {
        lanes_.run_round([] {});
        lanes_.await_track();
    }
    if (instructions.back().in_program_stream)
        lanes_.await(operands.stream, accesses_at_home(operands));
}

Tick StreamBackEnd::run_round(const Instruction* first, const Instruction* last,
                              const plan::Instructions& list, const Operands& operands,
                              DeviceId timed) {
    plan::SmallVector<DeviceId, 8> use_scratch;
    for (const Instruction* each = first; each != last; ++each) {
        const bool staged = involves_sender(*each, operands);
        order(*each, each->device, list, operands);
        if (staged) order(*each, each->from, list, operands);
        if (!staged && each->kind != Kind::snapshot && each->kind != Kind::merge &&
            (each->kind != Kind::combine ||
             can_access_both(*each, *operands.allocations[each->allocation])))
            continue;
        lanes_.order_after(each->device, {scratch_[each->device], true});
        use_scratch.push_back(each->device);
    }
    const Tick tick = lanes_.run_round([&] { enqueue_round(first, last, operands, timed); });
    for (const DeviceId device : use_scratch) lanes_.note(device, {scratch_[device], true}, tick);
    return tick;
}

/// Without a direct route, the sender's lane reads the bytes for the receiver's.
bool StreamBackEnd::involves_sender(const Instruction& instruction, const Operands& operands) {
    if (!instruction.bytes || instruction.from == instruction.device ||
        instruction.kind == Kind::prefetch)
        return false;
    const Fetch fetch = fetch_of(instruction, operands.allocations);
    if (instruction.kind == Kind::fetch) return mover_.involves_sender(fetch);
    return !can_access_both(instruction, *operands.allocations[instruction.allocation]) &&
           mover_.delivery_involves_sender(fetch);
}

/// Makes a lane wait for what the instruction needs. A sender's lane only reads its own replica, so
/// it waits only for those that have written that.
void StreamBackEnd::order(const Instruction& instruction, DeviceId lane,
                          const plan::Instructions& list, const Operands& operands) {
    const bool whole = lane == instruction.device;
    lanes_.enlist(lane);
    for (const int place : instruction.waits_for) {
        const Instruction& earlier = list[place];
        if (earlier.round >= int(ticks_.size())) continue;  // The two share a kernel.
        if (whole || earlier.writes(instruction.allocation, lane))
            lanes_.order_after(lane, earlier.device, ticks_[earlier.round]);
    }
    order_after_logs(instruction, lane, operands);
}

void StreamBackEnd::order_after_logs(const Instruction& instruction, DeviceId lane,
                                     const Operands& operands) {
    for (const plan::ReplicaUse& use : instruction.uses) {
        if (lane != instruction.device && use.replica != lane) continue;
        for_each_access(instruction, use, operands,
                        [&](const BufferAccess& access) { lanes_.order_after(lane, access); });
    }
}

/// All of a device's fetches in a round form one batch, since the small ones share a kernel.
/// So do a round's combines.
void StreamBackEnd::enqueue_round(const Instruction* first, const Instruction* last,
                                  const Operands& operands, DeviceId timed) {
    for (const Instruction* const leader = first; first != last;) {
        const DeviceId device = first->device;
        const bool fetches = first->kind == Kind::fetch;
        const auto on_other = [&](const Instruction& each) { return each.device != device; };
        const bool several = fetches || first->kind == Kind::combine;
        const Batch batch{first, several ? std::find_if(first, last, on_other) : first + 1,
                          operands.allocations, devices_.stream(device)};
        bool moved = false;
        devices_.select(device);
        watchers_.tell(&Watcher::batch_begins, batch);
        const auto enqueue_batch = [&] { moved = enqueue(batch, operands); };
        fetches&& device == timed ? link_timer_.time(device, enqueue_batch) : enqueue_batch();
        if (!watchers_.empty()) devices_.select(device);
        watchers_.tell(&Watcher::batch_ends, batch, moved);
        if (!moved && first == leader) return;
        for (; first != batch.last; ++first) {
            // Only the device knows how many bytes a merge changes, so MergeCounters adds those.
            if (moved && first->bytes && first->kind != Kind::prefetch &&
                !first->moves_only_changes())
                stats_.peer_bytes += first->size;
            if (fetches) stats_.fetched_bytes += first->size;
        }
    }
}

/// False if CUDA has refused the batch before any of its bytes could travel.
bool StreamBackEnd::enqueue(const Batch& batch, const Operands& operands) {
    const Instruction& instruction = *batch.first;
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a list with the program's work has it.
    if (!instruction.bytes) return (*operands.issue)(instruction, batch.stream) == cudaSuccess;
    const Allocation& allocation = *operands.allocations[instruction.allocation];
    const Buffer& own = allocation.replica(instruction.device);
    if (instruction.kind == Kind::fill) {
        mover_.fill(own.device, own, *instruction.bytes, instruction.value, instruction.word);
    } else if (instruction.kind == Kind::snapshot) {
        mover_.copy(own.device, snapshot_of(instruction), {own.address}, *instruction.bytes);
    } else if (instruction.kind == Kind::prefetch) {
        allocation.storage().shared()->prefetch(instruction.device, *instruction.bytes,
                                                instruction.duplicates);
    } else if (instruction.kind == Kind::fetch) {
        fetches_.clear();
        for (const Instruction& each : batch) fetches_.push_back(fetch_of(each, batch.allocations));
        mover_.transfer(fetches_);
    } else if (instruction.kind == Kind::fold) {
        return fold(instruction, own);
    } else {
        return merge_or_combine(batch, allocation);
    }
    return true;
}

Operand StreamBackEnd::snapshot_of(const Instruction& instruction) {
    return {mover_.scratch(instruction.device, Scratch::snapshots).address + instruction.snapshot,
            true};
}

bool StreamBackEnd::fold(const Instruction& instruction, const Buffer& replica) {
    Job job;
    job.reduction = instruction.reduction;
    job.value = plan::identity_of(instruction.reduction);
    job.slots = instruction.passes->slots;
    job.slot_size = instruction.passes->slot_size;
    char* const slots = mover_.scratch(instruction.device, Scratch::passes).address;
    return mover_.launch(instruction.device, combine_kernel(instruction.reduction.type),
                         plan::element_size(instruction.reduction), job, {replica.address},
                         {slots + instruction.snapshot, true}, *instruction.bytes);
}

bool StreamBackEnd::merge_or_combine(const Batch& batch, const Allocation& allocation) {
    const Instruction& instruction = *batch.first;
    const plan::Layout& bytes = *instruction.bytes;
    const Buffer& sender = allocation.replica(instruction.from);
    const bool in_place = can_access_both(instruction, allocation);
    const Operand to{allocation.replica(instruction.to).address};
    const Operand from =
        in_place ? Operand{sender.address} : mover_.deliver(instruction.to, sender, bytes);
    Job job;
    if (instruction.kind == Kind::combine) {
        job.reduction = instruction.reduction;
        job.with_host = allocation.replica(instruction.to).shared_with_host;
        job.value = plan::identity_of(instruction.reduction);
        std::transform(batch.first + 1, batch.last, job.others, [&](const Instruction& other) {
            return allocation.replica(other.from).address;
        });
        return mover_.launch(instruction.device, combine_kernel(instruction.reduction.type),
                             plan::element_size(instruction.reduction), job, to, from, bytes) ||
               !in_place;
    }
    job.snapshot = snapshot_of(instruction);
    if (instruction.moves_only_changes()) job.counter = counters_.next(instruction.device);
    const Offset word = word_size(bytes, to, from, instruction.word);
    mover_.launch(instruction.device, merge_kernel(word), word, job, to, from, bytes);
    return true;  // A merge that was refused has still taken a counter, which stays at 0.
}

/// Null if the program's work may touch anything.
const BufferAccesses* StreamBackEnd::accesses_at_home(const Operands& operands) {
    accesses_.clear();
    for (std::size_t i = 0; operands.usages && i < operands.usages->size(); ++i) {
        for_each_in((*operands.usages)[i], operands.allocations[i]->replica(home), lanes_,
                    [&](const BufferAccess& access) { accesses_.push_back(access); });
    }
    return operands.usages ? &accesses_ : nullptr;
}

/// If home is a slice, a kernel goes to its lane, since the program's streams have the whole GPU.
cudaError_t StreamBackEnd::run_in_program_stream(const Instruction& instruction,
                                                 const Operands& operands) {
    cudaError_t result = cudaSuccess;
    const auto issue_in = [&](cudaStream_t stream) {
        const Batch batch{&instruction, &instruction + 1, operands.allocations, stream};
        watchers_.tell(&Watcher::batch_begins, batch);
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a list with the program's work has
        // it.
        result = (*operands.issue)(instruction, stream);
        watchers_.tell(&Watcher::batch_ends, batch, result == cudaSuccess);
        return result;
    };
    const BufferAccesses* const known = accesses_at_home(operands);
    if (!devices_.sliced() || instruction.kind != Kind::kernel || operands.whole_gpu)
        return lanes_.run_in(
            operands.stream, [&] { return issue_in(operands.stream.handle); }, known);
    lanes_.run_alone(
        [&] {
            devices_.select(home);
            issue_in(devices_.stream(home));
        },
        known);
    return result;
}

}  // namespace gpupart::exec
