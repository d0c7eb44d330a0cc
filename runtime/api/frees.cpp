// Freeing memory.
#include <optional>

#include "runtime/api/wrap.h"
#include "runtime/exec/left_behind.h"

namespace gpupart::api {
namespace {

using exec::Session;

void untrack(const Entry& entry, void* base) {
    Session* const session = entry.session();
    exec::Allocation* const allocation = session ? session->memory.find(base) : nullptr;
    if (!allocation || allocation->base() != base || allocation->symbol()) return;
    session->memory.remove(*allocation);
    if (!entry.capturing()) session->release_retired();
}

/// CUDA cannot free a paged allocation. Nothing if this is none.
std::optional<cudaError_t> free_paged(const Entry& entry, void* base) {
    Session* const session = entry.session();
    if (!session) return exec::free_left_behind(base);
    const exec::Allocation* const allocation = session->memory.find(base);
    if (!allocation || allocation->base() != base || !allocation->paged()) return std::nullopt;
    session->backing.note_free(*allocation);
    untrack(entry, base);
    return session->after_waiting(cudaSuccess);
}

/// CUDA would wait, at most, for home's own work, while other devices may still be reading.
cudaError_t free_now(const Call& call, void* base) {
    if (!base) return call.forward();
    const Entry entry;
    if (const auto result = free_paged(entry, base)) return *result;
    Session* const session = entry.session();
    if (session) session->lanes.synchronize();
    const cudaError_t result = entry.forward(call.forward);
    if (result == cudaSuccess) untrack(entry, base);
    return session ? session->after_waiting(result) : result;
}

cudaError_t free_in_stream(const Call& call, void* base, cudaStream_t handle) {
    Entry entry;
    const exec::ProgramStream stream = call.stream(handle);
    Session* const session = entry.active_session(stream);
    if (const auto result = free_paged(entry, base)) return *result;
    const cudaError_t result =
        session ? session->work.run(stream, call.forward) : entry.forward(call.forward);
    if (result == cudaSuccess) untrack(entry, base);
    return result;
}

/// CUDA would wait for copies in the program's streams, but not for those on other GPUs.
cudaError_t release_host_memory(const Call& call) {
    const Entry entry;
    if (entry.session() && !entry.paused()) entry.session()->host_copies.await();
    return entry.forward(call.forward);
}

}  // namespace

GPUPART_WRAP_UNLESS(bypassed_for_memory(), cudaFree, nullptr, (void* base), (base),
                    free_now(call, base))
GPUPART_WRAP_UNLESS(bypassed_for_memory(), cudaFreeAsync, cudaStreamLegacy,
                    (void* base, cudaStream_t stream), (base, stream),
                    free_in_stream(call, base, stream))
GPUPART_WRAP_UNLESS(bypassed_for_memory(), cudaFreeAsync_ptsz, cudaStreamPerThread,
                    (void* base, cudaStream_t stream), (base, stream),
                    free_in_stream(call, base, stream))
GPUPART_WRAP(cudaFreeHost, (void* base), (base), release_host_memory(call));
GPUPART_WRAP(cudaHostUnregister, (void* base), (base), release_host_memory(call));

}  // namespace gpupart::api
