#include "runtime/exec/transfer/stream_work.h"

#include <algorithm>
#include <utility>

#include "runtime/exec/base/lock.h"
#include "runtime/plan/sharing.h"

namespace gpupart::exec {
namespace {

/// An allocation is brought home if one device's share of it has more segments than this.
constexpr std::size_t ownership_budget = 16384;
/// Each of many small copies can add a segment, which would make their cost quadratic. So it is
/// also brought home once this many segments have been planned over, unless it has only a few.
constexpr std::size_t effort_budget = 65536, simple_ownership = 8;

/// One side of a copy. Its allocation is null if the pointer is to the host or to unknown memory.
struct Side {
    Side(Allocation* allocation, const Touch& touch) : allocation(allocation) {
        if (allocation)
            bytes = plan::clip(touch.box, allocation->offset_of(touch.pointer), allocation->size());
    }

    /// CUDA wants memory behind all of a strided copy's span, the gaps included.
    bool back() const {
        return !allocation || allocation->home_only() ||
               allocation->storage().back(home, bytes.region.hull());
    }

    Allocation* allocation;
    plan::ClippedBox bytes;
};

/// Whether no row is wider than its pitch, and no slice higher than the distance to the next.
bool fits_pitches(const plan::Box& box) {
    Int extent = box.size;
    for (const Span& span : box.spans) {
        if (span.stride < extent) return false;
        extent = span.stride * (span.last - span.first + 1);
    }
    return true;
}

/// Where a spread replica's bytes lie. Nothing unless it is spread, and has all that are written.
std::optional<plan::Ownership> places_in_view(const Allocation& allocation,
                                              const plan::Region& bytes) {
    const plan::Regions* const pages = allocation.storage().pages();
    if (!pages || !allocation.state()->stale(home, bytes).empty()) return std::nullopt;
    plan::Regions places = *pages;
    for (plan::Region& each : places) each &= allocation.state()->held_by(home);
    return plan::Ownership().after({}, places);
}

/// Has the devices write a spread replica in place, so that home holds the result.
void write_in_view(const Allocation& target, plan::InPlacePlan& plan) {
    plan::Region all;
    for (const plan::Region& each : plan.written) all |= each;
    plan.after = target.state()->after({}, {all});
    plan.target_in_view = true;
}

}  // namespace

Touch volume(Access access, const cudaPitchedPtr& memory, cudaPos at, cudaExtent extent) {
    const Int slice = Int(memory.pitch) * std::uint32_t(memory.ysize);
    const Span ys{memory.pitch, at.y, Int(at.y) + extent.height - 1};
    const Span zs{slice, at.z, Int(at.z) + extent.depth - 1};
    return {memory.ptr, {0, access, at.x, extent.width, {ys, zs}}};
}

cudaError_t StreamWork::run_copy(ProgramStream stream, const Touch& to, const Touch& from,
                                 Forward forward, bool waits) {
    const Side target(memory_.addresses.find(to.pointer), to);
    const Side source(memory_.addresses.find(from.pointer), from);
    std::vector<Allocation*> allocations;
    plan::Usages usages;
    for (const Side* side : {&target, &source}) {
        if (!side->allocation) continue;
        simplify(*side->allocation);
        if (allocations.empty() || allocations.back() != side->allocation) {
            allocations.push_back(side->allocation);
            usages.emplace_back();
        }
        usages.back().add((side == &target ? to : from).box.access, side->bytes);
    }
    const auto need = [&] {
        return Need{from.pointer ? "a copy" : "a memset", {}, describe_buffers(allocations)};
    };
    if (!eviction_.fit_at_home([&] { return target.back() && source.back(); }, need))
        return eviction_.refusal();

    for (const Touch* touch : {&to, &from}) {
        Allocation* const shared = memory_.addresses.find_shared(touch->pointer);
        if (shared && 2 * plan::extent_of(touch->box) > shared->size())
            memory_.ownerships.note_trip_home(*shared);
        if (shared && touch == &to) shared->note_copied(Side(shared, to).bytes.region);
    }
    // A copy to a __managed__ variable by its symbol has no pointer.
    if (!to.pointer) memory_.mirrors.forget_managed();
    if (target.allocation) target.allocation->note_copied(target.bytes.region);
    Instruction copy(Instruction::Kind::copy, home);
    if (from.pointer && !target.allocation != !source.allocation) {
        copy.size = (target.allocation ? target : source).bytes.region.size();
        if (copy.size > 0) (target.allocation ? copy.from : copy.to) = plan::host;
        // Once sparse storage is distributed, such copies go straight to and from the devices.
        if (!allocations[0]->storage().sparse() && 2 * copy.size > allocations[0]->size())
            memory_.ownerships.note_trip_home(*allocations[0]);
    }
    std::vector<plan::AllocationPlan> plans(allocations.size());
    for (std::size_t i = 0; i < plans.size(); ++i) {
        if (!allocations[i]->home_only())
            plans[i] = plan::plan_at_home(*allocations[i]->state(), usages[i]);
    }
    const plan::Instructions instructions = plan::lower_at_home(plans, copy);

    const bool fetches = instructions.size() > 1;
    cudaError_t result = cudaSuccess;
    if (waits && source.allocation && !fetches && watchers_.empty() &&
        memory_.addresses.is_host_memory(to.pointer)) {
        // This changes no ownership. Waiting first would add to the latency of every such read.
        const BufferAccesses read{
            {source.allocation->replica(home).log, false, &source.bytes.region}};
        lanes_.join_for(stream, &read);
        Allocation::Pin pin = source.allocation->pin();
        call_unlocked([&] {
            result = forward();
            pin.reset();  // A thread that has the lock may be waiting for this.
        });
        return result;
    }
    const auto issue = [&](const Instruction&, cudaStream_t) { return forward(); };
    const Operands operands{allocations.data(), issue, stream, false, &usages};
    if (waits) back_end_.await_turn(instructions, operands);
    result = back_end_.run(instructions, operands);
    for (std::size_t i = 0; result == cudaSuccess && i < plans.size(); ++i) {
        if (!allocations[i]->home_only())
            memory_.ownerships.set(*allocations[i], std::move(plans[i].after));
    }
    return result;
}

/// The allocation that holds all `size` bytes, unless it is a variable.
Allocation* StreamWork::heap_allocation(const void* pointer, std::size_t size) {
    Allocation* const allocation = memory_.addresses.find(pointer);
    if (!allocation || allocation->symbol()) return nullptr;
    if (size > std::size_t(allocation->size() - allocation->offset_of(pointer))) return nullptr;
    simplify(*allocation);
    return allocation;
}

bool StreamWork::copy_in_place(const void* to, const void* from, std::size_t size) {
    Allocation* const both[] = {heap_allocation(to, size), heap_allocation(from, size)};
    Allocation *const target = both[0], *const source = both[1];
    if (!target || !source || (!source->state()->distributed() && !source->is_spread()))
        return false;
    const Offset to_offset = target->offset_of(to), from_offset = source->offset_of(from);
    const auto places =
        places_in_view(*source, plan::Region::range(from_offset, from_offset + Offset(size)));
    std::optional<plan::InPlacePlan> plan =
        plan::plan_copy_in_place(*target->state(), to_offset, places ? *places : *source->state(),
                                 from_offset, Offset(size));
    if (!plan) return false;
    if ((places && !view_.open(*source)) || (target->is_spread() && !view_.open(*target)))
        return false;
    plan->source_in_view = places.has_value();
    if (target->is_spread()) write_in_view(*target, *plan);
    const auto keeper = [](bool in_view, DeviceId device) { return in_view ? home : device; };

    memory_.allocator.note_distributed(*target);
    const plan::Instructions parts = plan::lower_in_place(*plan, true);
    for (const Instruction& part : parts) {
        if (!target->storage().back(keeper(plan->target_in_view, part.device),
                                    plan->written[part.device]))
            return false;
    }
    const auto issue = [&](const Instruction& part, cudaStream_t) {
        char* const shifted_source =
            source->replica(keeper(plan->source_in_view, part.device)).address + from_offset -
            to_offset;
        mover_.copy(part.device,
                    {target->replica(keeper(plan->target_in_view, part.device)).address},
                    {shifted_source}, plan::Layout(plan->written[part.device]));
        return cudaSuccess;
    };
    target->note_copied(plan::Region::range(to_offset, to_offset + Offset(size)));
    plan::Usages usages;
    usages.emplace_back().write = plan::Region::range(to_offset, to_offset + Offset(size));
    usages.emplace_back().read = plan::Region::range(from_offset, from_offset + Offset(size));
    back_end_.run(parts, {both, issue, {}, false, &usages});
    memory_.ownerships.set(*target, std::move(plan->after));
    return true;
}

bool StreamWork::set_in_place(const Touch& to, int value) {
    Allocation* const target = heap_allocation(to.pointer, 0);
    if (!target || (!target->state()->distributed() && !target->is_spread())) return false;
    const plan::ClippedBox bytes = Side(target, to).bytes;
    if (!bytes.exact || !fits_pitches(to.box) ||
        plan::bounds_of(to.box).end > target->size() - target->offset_of(to.pointer))
        return false;
    // Never-written bytes would all go to home, which need not have the memory for them.
    if (target->storage().sparse() && !(bytes.region - target->state()->written()).empty())
        return false;
    const auto places = places_in_view(*target, bytes.region);
    std::optional<plan::InPlacePlan> plan =
        plan::plan_set_in_place(places ? *places : *target->state(), bytes.region);
    if (!plan || (places && !view_.open(*target))) return false;
    if (places) write_in_view(*target, *plan);

    const auto issue = [&](const Instruction& part, cudaStream_t) {
        mover_.fill(part.device, target->replica(places ? home : part.device),
                    plan::Layout(plan->written[part.device]), std::uint8_t(value), 1);
        return cudaSuccess;
    };
    target->note_copied(bytes.region);
    plan::Usages usages;
    usages.emplace_back().write = bytes.region;
    back_end_.run(plan::lower_in_place(*plan, false), {&target, issue, {}, false, &usages});
    memory_.ownerships.set(*target, std::move(plan->after));
    return true;
}

bool StreamWork::back_all_as_is() {
    const std::vector<Allocation*> others = memory_.ownerships.not_home_only();
    return std::all_of(others.begin(), others.end(), [&](Allocation* each) {
        return view_.admit_atomics(*each) && each->storage().back_at_home();
    });
}

bool StreamWork::back_all(FunctionRef<Need()> need) {
    return eviction_.fit_at_home([&] { return back_all_as_is(); }, need);
}

bool StreamWork::bring_all_home(FunctionRef<Need()> need) {
    if (!back_all(need)) return false;
    memory_.ownerships.note_trip_home_of_all();
    memory_.mirrors.forget_all();
    for (Allocation* allocation : memory_.ownerships.not_home_only()) bring_home(*allocation);
    return true;
}

bool StreamWork::bring_all_home_if_it_fits() {
    if (!memory_.allocator.all_fit_at_home() || !eviction_.fit([&] { return back_all_as_is(); }))
        return false;
    bring_all_home([] { return Need(); });  // All is backed, so this cannot fail.
    eviction_.drop_duplicates();
    return true;
}

bool StreamWork::bring_home(Allocation& allocation) {
    if (!allocation.storage().back_at_home()) return false;
    plan::Usage everything;
    everything.read = plan::Region::range(0, allocation.size());
    back_end_.fetch(plan::plan_at_home(allocation.bound(), everything), &allocation);
    memory_.ownerships.set_home_only(allocation);
    return true;
}

bool StreamWork::fetch_home(Allocation& allocation, const plan::Region& bytes) {
    if (allocation.home_only() || allocation.storage().shared()) return true;
    if (!allocation.storage().back(home, bytes)) return false;
    plan::Usage usage;
    usage.read = bytes;
    plan::AllocationPlan plan = plan::plan_at_home(*allocation.state(), usage);
    back_end_.fetch(plan, &allocation);
    memory_.ownerships.set(allocation, std::move(plan.after));
    return true;
}

void StreamWork::simplify(Allocation& allocation) {
    if (allocation.home_only()) return;
    const std::size_t complexity = allocation.state()->complexity();
    if (complexity > simple_ownership) allocation.effort += complexity;
    if (complexity <= ownership_budget && allocation.effort <= effort_budget) return;
    bring_home(allocation);
    allocation.effort = 0;
}

}  // namespace gpupart::exec
