// Allocations and frees that go to a stream. Compiled twice: see default_stream.h.

#include "runtime/sim/api/default_stream.h"

using namespace gpupart::sim;

namespace {

/// Counts the call as a write of the whole allocation, so that other streams must be ordered
/// against it.
void claim(const Call& call, Stream& stream, Allocation& allocation) {
    if (stream.capture != nullptr)
        call.stop("is captured into a graph, which the simulator cannot run");
    auto written = std::move(allocation.written);
    call.machine.touch(call.machine.enqueue(stream, call.name), allocation, AccessKind::write,
                       {{0, allocation.size}});
    allocation.written = std::move(written);
}

cudaError_t allocate_from(const Call& call, Stream& stream, Pool* pool, void** pointer,
                          size_t size) {
    if (pointer == nullptr || pool == nullptr) return cudaErrorInvalidValue;
    *pointer = nullptr;
    if (size == 0) return cudaSuccess;
    Allocation* allocation = call.machine.memory.allocate(MemoryKind::pool, pool->gpu, size);
    if (allocation == nullptr) return cudaErrorMemoryAllocation;
    allocation->pool = pool;
    claim(call, stream, *allocation);
    return give(pointer, reinterpret_cast<void*>(allocation->address));
}

}  // namespace

cudaError_t cudaMallocAsync(void** pointer, size_t size, cudaStream_t in) {
    return on_stream(__func__, in, [&](Call& call, Stream& stream) {
        return allocate_from(call, stream, call.machine.gpus[stream.gpu].pool, pointer, size);
    });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t pool,
                                    cudaStream_t in) {
    return on_stream(__func__, in, [&](Call& call, Stream& stream) {
        return allocate_from(call, stream, call.machine.find_pool(pool), pointer, size);
    });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t in) {
    return on_stream(__func__, in, [&](Call& call, Stream& stream) {
        if (pointer == nullptr) return cudaSuccess;
        Allocation* allocation =
            call.machine.memory.find_start(pointer, {MemoryKind::pool, MemoryKind::device});
        if (allocation == nullptr) return cudaErrorInvalidValue;
        claim(call, stream, *allocation);
        call.machine.memory.free(*allocation);
        return cudaSuccess;
    });
}

// Managed memory has one copy that all GPUs can access, so there is nothing to attach.
cudaError_t cudaStreamAttachMemAsync(cudaStream_t in, void* pointer, size_t count,
                                     unsigned /*flags*/) {
    return on_stream(__func__, in, [&](Call& call, Stream&) {
        const cudaError_t result = call.expect_managed(pointer, count);
        if (result || count == 0) return result;
        return count == call.machine.memory.find_live(pointer)->size ? cudaSuccess
                                                                     : cudaErrorInvalidValue;
    });
}
