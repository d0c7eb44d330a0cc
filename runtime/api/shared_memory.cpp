// Managed and pinned memory: allocating it, and the program's advice and prefetches.
#include "runtime/api/wrap.h"
#include "runtime/exec/base/errors.h"
#include "runtime/exec/memory/shared_storage.h"

namespace gpupart::api {
namespace {

using exec::Offset;

enum class Kind { managed, pinned };

/// `on_host` is read once the call has succeeded.
cudaError_t add_range(const Call& call, Kind kind, void* const* on_host, std::size_t size) {
    const Entry entry;
    const cudaError_t result = entry.forward_unlocked(call.forward);
    if (result != cudaSuccess || size == 0) return result;
    void* base = *on_host;
    if (kind == Kind::pinned &&
        exec::attempt([&] { return cudaHostGetDevicePointer(&base, *on_host, 0); }))
        return result;
    exec::shared_ranges().add({static_cast<char*>(base), Offset(size), kind == Kind::managed,
                               *on_host,
                               counting_launches() ? exec::call_site() : exec::CallSite()});
    return result;
}

/// CUDA puts managed allocations back to back, where the start of one could not be told from the
/// end of another. One more byte keeps them apart.
std::size_t padded(std::size_t size) {
    constexpr std::size_t least_alignment = 256;
    return size > 0 && size % least_alignment == 0 ? size + 1 : size;
}

template <typename Real>
cudaError_t allocate_managed(const Call& call, Real real, void** base, std::size_t size,
                             unsigned flags) {
    const auto forward = [&] { return real(base, padded(size), flags); };
    return add_range({forward, call.default_stream}, Kind::managed, base, size);
}

/// CUDA takes only the size of a whole managed allocation.
template <typename Real>
cudaError_t attach(Real real, cudaStream_t stream, void* base, std::size_t size, unsigned flags) {
    const cudaError_t result = exec::attempt([&] { return real(stream, base, size, flags); });
    if (result == cudaErrorInvalidValue) return real(stream, base, padded(size), flags);
    return result ? exec::set_last_error(result) : result;
}

cudaMemLocation location_of(cudaMemLocation location) { return location; }

[[maybe_unused]] cudaMemLocation location_of(int gpu) {
    return {gpu == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, gpu};
}

cudaError_t advise(const Call& call, const void* pointer, std::size_t size, cudaMemoryAdvise advice,
                   cudaMemLocation location) {
    const Entry entry;
    const cudaError_t result = entry.forward(call.forward);
    if (result == cudaSuccess) {
        exec::shared_ranges().note_advice(pointer, Offset(size), advice,
                                          location.type != cudaMemLocationTypeDevice);
    }
    return result;
}

/// The program knows of one GPU. If it asks for pages there that are spread over several, the next
/// split launch takes each to its own instead.
cudaError_t prefetch(const Call& call, const void* pointer, std::size_t size, cudaMemLocation to,
                     cudaStream_t handle) {
    {
        const Entry entry;
        exec::Session* const session = entry.paused() ? nullptr : entry.session();
        const exec::Allocation* const allocation =
            session ? session->memory.addresses.find_shared(pointer) : nullptr;
        if (!allocation) return entry.forward(call.forward);
        allocation->storage().shared()->request_refresh();
        if (allocation->state()->distributed() && to.type == cudaMemLocationTypeDevice &&
            to.id == session->devices.gpu(exec::home) && size > 0 &&
            size <= std::size_t(allocation->size() - allocation->offset_of(pointer)) &&
            session->owns(call.stream(handle)))
            return cudaSuccess;
    }
    return ordered(call, handle);
}

}  // namespace

GPUPART_WRAP(cudaMallocManaged, (void** base, size_t size, unsigned flags), (base, size, flags),
             allocate_managed(call, real, base, size, flags));
// The memory may be from a time when the runtime was active.
GPUPART_WRAP_PER_THREAD_UNLESS(size == 0, cudaStreamAttachMemAsync, _ptsz,
                               (cudaStream_t in, void* base, size_t size, unsigned flags),
                               (in, base, size, flags), attach(real, in, base, size, flags))
GPUPART_WRAP(cudaMallocHost, (void** base, size_t size), (base, size),
             add_range(call, Kind::pinned, base, size));
GPUPART_WRAP(cudaHostAlloc, (void** base, size_t size, unsigned flags), (base, size, flags),
             add_range(call, Kind::pinned, base, size));
GPUPART_WRAP(cudaHostRegister, (void* base, size_t size, unsigned flags), (base, size, flags),
             add_range(call, Kind::pinned, &base, size));

#define GPUPART_WRAP_ADVICE(name, Location)                                             \
    GPUPART_WRAP_OPTIONAL(                                                              \
        name, (const void* pointer, size_t size, cudaMemoryAdvise advice, Location at), \
        (pointer, size, advice, at), advise(call, pointer, size, advice, location_of(at)))
#define GPUPART_WRAP_PREFETCH(name)                                                              \
    GPUPART_WRAP_OPTIONAL_PER_THREAD(                                                            \
        name, _ptsz,                                                                             \
        (const void* pointer, size_t size, cudaMemLocation to, unsigned flags, cudaStream_t in), \
        (pointer, size, to, flags, in), prefetch(call, pointer, size, to, in))

#if CUDART_VERSION < 13000
GPUPART_WRAP_ADVICE(cudaMemAdvise, int);
GPUPART_WRAP_PER_THREAD(cudaMemPrefetchAsync, _ptsz,
                        (const void* pointer, size_t size, int gpu, cudaStream_t in),
                        (pointer, size, gpu, in),
                        prefetch(call, pointer, size, location_of(gpu), in));
#else
GPUPART_WRAP_ADVICE(cudaMemAdvise, cudaMemLocation);
GPUPART_WRAP_PREFETCH(cudaMemPrefetchAsync);
#endif
GPUPART_WRAP_ADVICE(cudaMemAdvise_v2, cudaMemLocation);
GPUPART_WRAP_PREFETCH(cudaMemPrefetchAsync_v2);

GPUPART_WRAP_OPTIONAL_PER_THREAD(cudaMemDiscardBatchAsync, _ptsz,
                                 (void** pointers, size_t* sizes, size_t count,
                                  unsigned long long flags, cudaStream_t in),
                                 (pointers, sizes, count, flags, in), ordered(call, in));
GPUPART_WRAP_OPTIONAL_PER_THREAD(cudaMemDiscardAndPrefetchBatchAsync, _ptsz,
                                 (void** pointers, size_t* sizes, size_t count,
                                  cudaMemLocation* places, size_t* indices, size_t place_count,
                                  unsigned long long flags, cudaStream_t in),
                                 (pointers, sizes, count, places, indices, place_count, flags, in),
                                 ordered(call, in));

}  // namespace gpupart::api
