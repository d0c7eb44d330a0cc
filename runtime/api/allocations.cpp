// Allocating device memory.
#include <algorithm>
#include <climits>

#include "runtime/api/wrap.h"
#include "runtime/exec/base/errors.h"
#include "runtime/exec/memory/array_storage.h"

namespace gpupart::api {
namespace {

using exec::Offset;
using exec::Session;

/// Nothing this large can be allocated, and sums of smaller sizes cannot overflow.
constexpr std::size_t too_large = std::size_t(1) << 56;

/// What cudaMallocPitch rounds rows up to.
constexpr std::size_t row_alignment = 512;

/// The size that the program asks for, and the padding that it should get.
struct Request {
    Offset size, padding;
};

/// Makes CUDA's call for the size with that much padding.
using Allocate = exec::FunctionRef<cudaError_t(Offset padding)>;

/// Allocates with padding if home can spare it, and as the program asked if not. Replicas give way
/// to the program. Leaves the padding that was given in the request.
cudaError_t allocate(Entry& entry, Session& session, Request& request, Allocate allocate_with) {
    // Near the limit CUDA decides, with everything at home as it would be without gpupart.
    const bool admitted = session.memory.allocator.admits(request.size);
    if (!admitted && !entry.paused() && !session.work.bring_all_home_if_it_fits())
        return exec::set_last_error(cudaErrorMemoryAllocation);
    if (!admitted ||
        !session.memory.allocator.can_spare(plan::waste_of_padding(request.size, request.padding)))
        request.padding = 0;

    const auto within_limit = [&] {
        return session.memory.accounts.within_limit(exec::home, request.size);
    };
    const auto call = [&] { return entry.forward([&] { return allocate_with(request.padding); }); };
    cudaError_t result = cudaErrorMemoryAllocation;
    const auto fits = [&] {
        return within_limit() && (result = exec::attempt(call)) != cudaErrorMemoryAllocation;
    };
    if (!fits() && admitted && !entry.paused()) session.evict_for(fits);
    if (result == cudaSuccess) return result;
    request.padding = 0;
    return within_limit() ? call() : exec::set_last_error(cudaErrorMemoryAllocation);
}

/// While the runtime is paused, writes go unseen, so all memory must be there at once.
bool allocate_paged(const Entry& entry, Session& session, void** base, Int size) {
    if (!base || size >= too_large || entry.paused() || session.devices.fault() != cudaSuccess)
        return false;
    const exec::Allocation* const allocation =
        session.memory.allocator.allocate_paged(Offset(size));
    if (allocation) *base = allocation->base();
    return allocation != nullptr;
}

exec::Allocation& track(const Entry& entry, Session& session, void* base, std::size_t size,
                        Offset padding) {
    exec::Allocation& allocation = session.memory.allocator.adopt(base, Offset(size), padding);
    if (entry.paused())
        session.memory.ownerships.set_home_only(allocation);  // Writes to it will go unseen.
    return allocation;
}

template <typename Real>
cudaError_t allocate_linear(const Call& call, Real real, void** base, std::size_t size) {
    Entry entry;
    Session* const session = entry.open_session();
    if (!session || size == 0 || size >= too_large) return entry.forward(call.forward);
    if (allocate_paged(entry, *session, base, size)) return cudaSuccess;
    if (base) *base = nullptr;
    Request request{Offset(size), exec::padding};
    const cudaError_t result = allocate(entry, *session, request,
                                        [&](Offset padding) { return real(base, size + padding); });
    if (result == cudaSuccess) track(entry, *session, *base, size, request.padding);
    return result;
}

/// The padding is one more row.
cudaError_t allocate_rows(const Call& call, void** base, std::size_t* pitch, std::size_t width,
                          Int rows, exec::FunctionRef<cudaError_t(std::size_t)> allocate_with) {
    Entry entry;
    Session* const session = entry.open_session();
    if (!session || width == 0 || rows == 0 || rows >= too_large / width) {
        return entry.forward(call.forward);
    }
    const auto count = std::size_t(rows);
    const Int likely_pitch = plan::round_up(Offset(width), row_alignment);
    if (!pitch || likely_pitch * rows >= too_large) return entry.forward(call.forward);
    *pitch = std::size_t(likely_pitch);
    if (likely_pitch <= INT_MAX && allocate_paged(entry, *session, base, likely_pitch * rows))
        return cudaSuccess;
    if (base) *base = nullptr;
    Request request{Offset(likely_pitch * rows), Offset(likely_pitch)};
    const cudaError_t result = allocate(entry, *session, request, [&](Offset padding) {
        return padding > 0 ? allocate_with(count + 1) : call.forward();
    });
    if (result == cudaSuccess)
        track(entry, *session, *base, *pitch * count, request.padding > 0 ? Offset(*pitch) : 0);
    return result;
}

template <typename Real>
cudaError_t allocate_3d(const Call& call, Real real, cudaPitchedPtr* pointer, cudaExtent extent) {
    if (!pointer || extent.height >= too_large) return call.forward();
    pointer->xsize = extent.width;
    pointer->ysize = extent.height;
    return allocate_rows(call, &pointer->ptr, &pointer->pitch, extent.width,
                         Int(extent.height) * extent.depth, [&](std::size_t rows) {
                             const cudaError_t result = real(pointer, {extent.width, rows, 1});
                             pointer->ysize = extent.height;
                             return result;
                         });
}

/// Home holds all of a new array, so that no texel is ever without a holder.
cudaError_t allocate_array(const Call& call, const cudaArray_t* array,
                           const cudaChannelFormatDesc* format, cudaExtent extent, unsigned flags) {
    constexpr std::size_t too_long = std::size_t(1) << 18;
    if (!format || std::max({extent.width, extent.height, extent.depth}) >= too_long)
        return call.forward();
    const exec::ArrayShape shape{*format, extent, flags};
    Entry entry;
    Session* const session = shape.is_plain() ? entry.open_session() : nullptr;
    if (!session) return entry.forward(call.forward);
    Request request{shape.size(), 0};
    const cudaError_t result =
        allocate(entry, *session, request, [&](Offset) { return call.forward(); });
    if (result != cudaSuccess) return result;
    exec::Memory& memory = session->memory;
    memory.ownerships.set_home_only(memory.addresses.add(std::make_unique<exec::ArrayStorage>(
        std::make_unique<exec::CudaArray>(*array, shape), session->devices, memory.accounts)));
    return result;
}

/// Memory that is allocated during a capture belongs to the graph, and is left unknown.
cudaError_t allocate_in_stream(const Call& call, void** base, std::size_t size, cudaStream_t handle,
                               exec::FunctionRef<cudaError_t(std::size_t)> allocate_with) {
    Entry entry;
    register_private_addresses();
    const exec::ProgramStream stream = call.stream(handle);
    Session* const session = entry.active_session(stream);
    if (!session || size == 0 || size >= too_large) return entry.forward(call.forward);
    Request request{Offset(size), exec::padding};
    const cudaError_t result = allocate(
        entry, *session, request, [&](Offset padding) { return allocate_with(size + padding); });
    if (result != cudaSuccess) return result;
    exec::Buffer& own = track(entry, *session, *base, size, request.padding).replica(exec::home);
    own.open_to_peers = false;
    session->lanes.note_work(stream, {{own.log, true}});
    return result;
}

/// From now on the program can access the variable through a pointer.
cudaError_t get_symbol_address(const Call& call, const void* symbol) {
    Entry entry;
    Session* const session = entry.open_session();
    const cudaError_t result = entry.forward(call.forward);
    if (session && result == cudaSuccess) {
        session->memory.addresses.find_variable(symbol);
        session->memory.mirrors.expose();
        register_private_addresses();
    }
    return result;
}

}  // namespace

GPUPART_WRAP(cudaMalloc, (void** base, size_t size), (base, size),
             allocate_linear(call, real, base, size));
GPUPART_WRAP(cudaMallocPitch, (void** base, size_t* pitch, size_t width, size_t height),
             (base, pitch, width, height),
             allocate_rows(call, base, pitch, width, height,
                           [&](size_t rows) { return real(base, pitch, width, rows); }));
GPUPART_WRAP(cudaMalloc3D, (cudaPitchedPtr * pointer, cudaExtent extent), (pointer, extent),
             allocate_3d(call, real, pointer, extent));
GPUPART_WRAP(cudaMallocArray,
             (cudaArray_t * array, const cudaChannelFormatDesc* format, size_t width, size_t height,
              unsigned flags),
             (array, format, width, height, flags),
             allocate_array(call, array, format, {width, height, 0}, flags));
GPUPART_WRAP(cudaMalloc3DArray,
             (cudaArray_t * array, const cudaChannelFormatDesc* format, cudaExtent extent,
              unsigned flags),
             (array, format, extent, flags), allocate_array(call, array, format, extent, flags));
GPUPART_WRAP_PER_THREAD(cudaMallocAsync, _ptsz, (void** base, size_t size, cudaStream_t stream),
                        (base, size, stream),
                        allocate_in_stream(call, base, size, stream, [&](size_t bytes) {
                            return real(base, bytes, stream);
                        }));
GPUPART_WRAP(cudaGetSymbolAddress, (void** address, const void* symbol), (address, symbol),
             get_symbol_address(call, symbol));

// A pool that the program has made may lie on any GPU, or be shared with another process.
GPUPART_WRAP_PER_THREAD(cudaMallocFromPoolAsync, _ptsz,
                        (void** base, size_t size, cudaMemPool_t pool, cudaStream_t stream),
                        (base, size, pool, stream),
                        (gpupart::register_private_addresses(), ordered(call, stream)));
GPUPART_WRAP(cudaIpcGetMemHandle, (cudaIpcMemHandle_t * handle, void* base), (handle, base),
             step_aside(call, {Cause::shares_memory}));
GPUPART_WRAP(cudaMemPoolExportPointer, (cudaMemPoolPtrExportData * data, void* base), (data, base),
             step_aside(call, {Cause::shares_memory}));

}  // namespace gpupart::api
