#include "runtime/sim/api/transfer.h"

#include <cstring>
#include <optional>
#include <utility>

#include "runtime/sim/api/array_copies.h"
#include "runtime/sim/program.h"

namespace gpupart::sim {
namespace {

/// One side of a copy.
struct End {
    Place place;
    Allocation* allocation;  ///< This is null for pageable host memory.

    Word address() const { return reinterpret_cast<Word>(place.first); }
    bool on_gpu() const { return allocation != nullptr && allocation->on_gpu(); }
    bool on_host() const { return allocation == nullptr || allocation->on_host(); }
    bool is_spread() const { return allocation != nullptr && allocation->is_spread(); }

    Word row_address(std::size_t y, std::size_t z) const {
        return address() + y * place.pitch + z * place.slice_pitch;
    }
};

bool is_empty(cudaExtent extent) {
    return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

bool pitch_fits(Place place, cudaExtent extent) {
    return extent.width <= place.pitch &&
           (extent.depth == 1 || extent.height <= place.slice_pitch / place.pitch);
}

/// Whether mappings that some GPU may access cover all the bytes.
bool is_mapped(Memory& memory, Word address, __uint128_t size) {
    for (Word at = address; at - address < size;) {
        const Allocation* mapping = memory.find(at);
        if (mapping == nullptr || mapping->kind != MemoryKind::mapped || mapping->granted.none())
            return false;
        at = mapping->address + mapping->size;
    }
    return true;
}

/// Returns nothing unless the bytes are all in one live allocation, in mappings, or in pageable
/// memory.
std::optional<End> resolve(Memory& memory, Place place, cudaExtent extent) {
    End end{place, memory.find(place.first)};
    if (end.allocation == nullptr) {
        if (place.first == nullptr || memory.is_device_address(end.address())) return std::nullopt;
        return end;
    }
    auto span = __uint128_t{extent.height - 1} * place.pitch +
                __uint128_t{extent.depth - 1} * place.slice_pitch + extent.width;
    const Allocation& allocation = *end.allocation;
    bool fits = span <= allocation.size && allocation.holds(end.address(), static_cast<Word>(span));
    if (allocation.kind == MemoryKind::mapped) fits = is_mapped(memory, end.address(), span);
    if (allocation.freed || !fits) return std::nullopt;
    return end;
}

/// The part of some bytes that lies in one allocation. Only mappings follow each other directly.
struct Stretch {
    Allocation* allocation;
    Word offset, size;
    unsigned char* bytes;
};

Stretch stretch_at(Memory& memory, const End& end, Word address, Word size) {
    if (end.allocation == nullptr)
        return {nullptr, 0, size, reinterpret_cast<unsigned char*>(address)};
    Allocation* allocation =
        end.allocation->holds(address, 1) ? end.allocation : memory.find(address);
    Word offset = address - allocation->address;
    size = std::min(size, allocation->size - offset);
    return {allocation, offset, size, allocation->bytes(offset, size)};
}

/// Calls `visit(stretch, x, y, z)` for all the bytes, where the stretch begins at byte x of its
/// row.
template <typename Visit>
void for_each_stretch(Memory& memory, const End& end, cudaExtent extent, Visit visit) {
    for (std::size_t z = 0; z < extent.depth; ++z)
        for (std::size_t y = 0; y < extent.height; ++y)
            for (Word x = 0; x < extent.width;) {
                Stretch stretch =
                    stretch_at(memory, end, end.row_address(y, z) + x, extent.width - x);
                visit(stretch, x, y, z);
                x += stretch.size;
            }
}

void touch(Machine& machine, const Work& work, const End& end, cudaExtent extent, AccessKind kind) {
    if (end.allocation == nullptr) return;
    Allocation* allocation = end.allocation;
    Runs runs;
    for_each_stretch(machine.memory, end, extent, [&](const Stretch& stretch, auto...) {
        if (stretch.allocation != allocation)
            machine.touch(work, *std::exchange(allocation, stretch.allocation), kind,
                          std::exchange(runs, {}));
        if (runs.empty() || runs.back().end != stretch.offset)
            runs.push_back({stretch.offset, stretch.offset});
        runs.back().end += stretch.size;
    });
    machine.touch(work, *allocation, kind, runs);
}

/// Stops the program unless the stream's GPU can access all the bytes.
void expect_access(const Call& call, const Stream& stream, const End& end, cudaExtent extent,
                   AccessKind kind) {
    if (end.allocation == nullptr) return;
    for_each_stretch(call.machine.memory, end, extent, [&](const Stretch& stretch, auto...) {
        const Allocation& allocation = *stretch.allocation;
        if (!call.machine.can_access(stream.gpu, allocation))
            stop(call.name, " in ", stream.name, " of GPU ", stream.gpu, " ", verb(kind), " ",
                 Hex{allocation.address + stretch.offset}, ", ",
                 allocation.describe(stretch.offset), ", without ", allocation.permission());
    });
}

/// With unified addressing CUDA looks at the pointers, and only insists that an end that is said
/// to be on a device is not pageable memory.
bool direction_fits(cudaMemcpyKind kind, const End& to, const End& from) {
    bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    return (!to_device || to.allocation != nullptr) && (!from_device || from.allocation != nullptr);
}

bool between_gpus(const End& to, const End& from) {
    return to.on_gpu() && from.on_gpu() && to.allocation->gpu != from.allocation->gpu;
}

bool is_mapping(const End& end) { return end.allocation->kind == MemoryKind::mapped; }

/// The number of a copy's two GPUs that can access the other's end.
int open_ends(const Machine& machine, const End& to, const End& from) {
    return int(machine.can_access(to.allocation->gpu, *from.allocation)) +
           int(machine.can_access(from.allocation->gpu, *to.allocation));
}

/// CUDA does not say which GPU carries a copy out, so with a mapping either must be able to. A call
/// that names both GPUs is also allowed if neither is able to, and then goes through the host.
void check_mappings(const Call& call, const End& to, const End& from, bool names_gpus) {
    if (!between_gpus(to, from) || (!is_mapping(to) && !is_mapping(from))) return;
    int open = open_ends(call.machine, to, from);
    if (open == 2 || (open == 0 && names_gpus)) return;
    call.stop("copies from ", Hex{from.address()}, " on GPU ", from.allocation->gpu, " to ",
              Hex{to.address()}, " on GPU ", to.allocation->gpu, ", with a mapping, but ",
              open == 1 ? "only one of the two GPUs has access to the other's end"
                        : "neither has access to the other's end: that needs cudaMemcpyPeer");
}

/// Counts a piece of a copy if it goes between GPUs, and returns whether it is lost on the way.
bool cross(Machine& machine, const End& to, const End& from, Word size) {
    if (!between_gpus(to, from)) return false;
    machine.statistics.copied_bytes += size;
    return machine.settings.breaks(Route::copies, is_mapping(to) || is_mapping(from),
                                   from.allocation->gpu, to.allocation->gpu) &&
           (open_ends(machine, to, from) > 0 || to.is_spread() || from.is_spread());
}

void move_bytes(Machine& machine, const End& to, const End& from, cudaExtent extent) {
    auto write = [&](const Stretch& target, Word x, std::size_t y, std::size_t z) {
        for (Word done = 0, first = from.row_address(y, z) + x; done < target.size;) {
            Stretch source = stretch_at(machine.memory, from, first + done, target.size - done);
            if (cross(machine, {to.place, target.allocation}, {from.place, source.allocation},
                      source.size))
                fill_with_garbage(target.bytes + done, source.size, y);
            else
                std::memmove(target.bytes + done, source.bytes, source.size);
            done += source.size;
        }
    };
    for_each_stretch(machine.memory, to, extent, write);
}

/// No one GPU is the owner of a range that is spread over several, so the stream's GPU carries the
/// copy out.
bool falls_to_stream(const End& to, const End& from) { return to.is_spread() || from.is_spread(); }

/// Calls `run` with the two ends, unless the copy is empty or invalid.
template <typename Run>
cudaError_t with_ends(const Call& call, const Copy& copy, Run run) {
    if (static_cast<unsigned>(copy.kind) > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if (is_empty(copy.extent)) return cudaSuccess;
    if (!pitch_fits(copy.to, copy.extent) || !pitch_fits(copy.from, copy.extent))
        return cudaErrorInvalidPitchValue;
    std::optional<End> to = resolve(call.machine.memory, copy.to, copy.extent);
    std::optional<End> from = resolve(call.machine.memory, copy.from, copy.extent);
    if (!to || !from || !direction_fits(copy.kind, *to, *from)) return cudaErrorInvalidValue;
    return run(*to, *from);
}

cudaError_t run_copy(const Call& call, const End& to, const End& from, cudaExtent extent,
                     Queue queue) {
    Machine& machine = call.machine;
    Stream& stream = call.stream(queue.stream);
    if (stream.capture != nullptr && queue.asynchronous)
        return machine.capture(stream,
                               copy_node({to.place, from.place, extent, cudaMemcpyDefault}));
    if (falls_to_stream(to, from)) {
        expect_access(call, stream, from, extent, AccessKind::read);
        expect_access(call, stream, to, extent, AccessKind::write);
    }
    // From pageable memory, a blocking call waits for the stream and then only stages the data.
    bool staged = from.allocation == nullptr && to.on_gpu();
    if (staged && !queue.asynchronous)
        if (cudaError_t fault = machine.synchronize(stream.gpu, machine.catch_up(stream)))
            return fault;

    Work work = machine.enqueue(stream, call.name);
    if (machine.gpus[stream.gpu].fault == cudaSuccess) {
        touch(machine, work, from, extent, AccessKind::read);
        touch(machine, work, to, extent, AccessKind::write);
        move_bytes(machine, to, from, extent);
    }
    bool waits = queue.asynchronous ? to.allocation == nullptr || (to.on_host() && from.on_host())
                                    : !staged && !(to.on_gpu() && from.on_gpu());
    return waits ? machine.synchronize(stream.gpu, work.clock) : cudaSuccess;
}

void expect_on(const Call& call, const End& end, cudaExtent extent, int gpu) {
    if (!end.on_gpu()) return;
    for_each_stretch(call.machine.memory, end, extent, [&](const Stretch& stretch, auto...) {
        const Allocation& allocation = *stretch.allocation;
        if (allocation.gpu != gpu)
            call.stop("is told that ", Hex{allocation.address + stretch.offset}, " is on GPU ", gpu,
                      ", but it is ", allocation.describe(stretch.offset));
    });
}

}  // namespace

Place place_of(const cudaPitchedPtr& array, const cudaPos& position) {
    std::size_t slice_pitch = array.pitch * array.ysize;
    return {static_cast<const char*>(array.ptr) + position.x + position.y * array.pitch +
                position.z * slice_pitch,
            array.pitch, slice_pitch};
}

cudaError_t copy_bytes(const Call& call, void* to, const void* from, std::size_t count,
                       cudaMemcpyKind kind, Queue queue) {
    Copy copy{{to, count}, {from, count}, {count, 1, 1}, kind};
    return with_ends(call, copy, [&](const End& target, const End& source) {
        if (!falls_to_stream(target, source)) check_mappings(call, target, source, false);
        return run_copy(call, target, source, copy.extent, queue);
    });
}

cudaError_t copy_strided(const Call& call, const Copy& copy, Queue queue) {
    return with_ends(call, copy, [&](const End& to, const End& from) {
        if (between_gpus(to, from) && !falls_to_stream(to, from))
            call.stop("copies from ", Hex{from.address()}, " on GPU ", from.allocation->gpu, " to ",
                      Hex{to.address()}, " on GPU ", to.allocation->gpu,
                      ": strided copies between GPUs need cudaMemcpy3DPeer or its Async form");
        return run_copy(call, to, from, copy.extent, queue);
    });
}

cudaError_t copy_between_peers(const Call& call, const Copy& copy, int to_gpu, int from_gpu,
                               Queue queue) {
    Machine& machine = call.machine;
    if (!machine.exists(to_gpu) || !machine.exists(from_gpu)) return cudaErrorInvalidDevice;
    return with_ends(call, copy, [&](const End& to, const End& from) {
        expect_on(call, to, copy.extent, to_gpu);
        expect_on(call, from, copy.extent, from_gpu);
        if (!falls_to_stream(to, from)) check_mappings(call, to, from, true);
        if (queue.asynchronous) return run_copy(call, to, from, copy.extent, queue);
        // The plain form is serialised with all work, past and future, of the three GPUs.
        Stream& stream = call.stream(queue.stream);
        for (int gpu : {call.gpu, to_gpu, from_gpu}) stream.clock.join(machine.gpus[gpu].all_work);
        cudaError_t result = run_copy(call, to, from, copy.extent, queue);
        for (int gpu : {call.gpu, to_gpu, from_gpu}) {
            machine.gpus[gpu].serialised.join(stream.clock);
            machine.gpus[gpu].all_work.join(stream.clock);
        }
        return result;
    });
}

cudaError_t fill(const Call& call, Place place, cudaExtent extent, int value, Queue queue,
                 unsigned element_size) {
    if (is_empty(extent)) return cudaSuccess;
    Machine& machine = call.machine;
    if (program().lies_in_managed_variable(place.first)) program().bind(call.gpu, machine.memory);
    std::optional<End> end = resolve(machine.memory, place, extent);
    if (!pitch_fits(place, extent) || !end || end->allocation == nullptr)
        return cudaErrorInvalidValue;
    Stream& stream = call.stream(queue.stream);
    if (stream.capture != nullptr && queue.asynchronous) {
        for (std::size_t z = 0; z < extent.depth; ++z) {
            NodeWork node{cudaGraphNodeTypeMemset};
            node.set = {reinterpret_cast<void*>(end->row_address(0, z)),
                        place.pitch,
                        std::uint8_t(value),
                        1,
                        extent.width,
                        extent.height};
            machine.capture(stream, node);
        }
        return cudaSuccess;
    }
    expect_access(call, stream, *end, extent, AccessKind::write);
    Work work = machine.enqueue(stream, call.name);
    if (machine.gpus[stream.gpu].fault == cudaSuccess) {
        touch(machine, work, *end, extent, AccessKind::write);
        for_each_stretch(machine.memory, *end, extent, [&](const Stretch& stretch, auto...) {
            std::memset(stretch.bytes, value, stretch.size);
            for (Word at = 0; element_size > 1 && at < stretch.size; at += element_size)
                std::memcpy(stretch.bytes + at, &value, element_size);
        });
    }
    bool waits = !queue.asynchronous && end->on_host();
    return waits ? machine.synchronize(stream.gpu, work.clock) : cudaSuccess;
}

NodeWork copy_node(const Copy& copy) {
    const auto pitched = [&](Place place) {
        return cudaPitchedPtr{
            const_cast<void*>(place.first), place.pitch, copy.extent.width,
            place.slice_pitch == 0 ? copy.extent.height : place.slice_pitch / place.pitch};
    };
    NodeWork node{cudaGraphNodeTypeMemcpy};
    node.copy = {nullptr,          {},          pitched(copy.from), nullptr, {},
                 pitched(copy.to), copy.extent, copy.kind};
    name_arrays(node.copy);
    // CUDA gives the node of a linear copy no pitches.
    if (copy.extent.height == 1 && copy.extent.depth == 1 && node.copy.srcPtr.ptr &&
        node.copy.dstPtr.ptr)
        node.copy.srcPtr.pitch = node.copy.dstPtr.pitch = 0;
    return node;
}

cudaError_t run_copy_node(const Call& call, const cudaMemcpy3DParms& node, cudaStream_t stream) {
    const std::optional<Copy> described = copy_of(call, node);
    if (!described) return cudaErrorInvalidValue;
    Copy copy = *described;
    if (node.extent.height == 1 && node.extent.depth == 1)
        copy.to.pitch = copy.from.pitch = copy.extent.width;
    return with_ends(call, copy, [&](const End& to, const End& from) {
        return run_copy(call, to, from, copy.extent, {stream, true});
    });
}

cudaError_t locate_symbol(const Call& call, const void* symbol, std::size_t offset,
                          std::size_t count, void*& address) {
    Variable* variable = program().variable(symbol);
    if (variable == nullptr) return cudaErrorInvalidSymbol;
    const Allocation& instance = program().instance(*variable, call.gpu, call.machine.memory);
    if (!instance.holds(instance.address + offset, count)) return cudaErrorInvalidValue;
    address = reinterpret_cast<void*>(instance.address + offset);
    return cudaSuccess;
}

}  // namespace gpupart::sim
