// Allocating, freeing and asking about memory of every kind.

#include "runtime/sim/api/allocation.h"

#include "runtime/sim/api/transfer.h"
#include "runtime/sim/program.h"

using namespace gpupart::sim;

namespace {

constexpr size_t pitch_alignment = 512;

cudaError_t allocate(const char* function, MemoryKind kind, void** pointer, size_t size,
                     unsigned host_flags = 0) {
    return on_device(function, [&](Call& call) {
        if (pointer == nullptr) return cudaErrorInvalidValue;
        call.expect_safe_for_captures();
        *pointer = nullptr;
        if (size == 0) return cudaSuccess;
        Allocation* allocation = call.machine.memory.allocate(kind, call.gpu, size);
        if (allocation == nullptr) return cudaErrorMemoryAllocation;
        allocation->host_flags = host_flags;
        return give(pointer, reinterpret_cast<void*>(allocation->address));
    });
}

/// The bytes of a pitched array, or more than any machine has if they overflow.
size_t pitched_size(size_t pitch, cudaExtent extent) {
    size_t size = 0;
    bool overflows = pitch < extent.width || __builtin_mul_overflow(pitch, extent.height, &size) ||
                     __builtin_mul_overflow(size, extent.depth, &size);
    return overflows ? SIZE_MAX : size;
}

/// Programs rely on cudaFree to outlast the work of the memory's own GPU. Nothing is promised for
/// other GPUs' work, nor for a pool's memory, and later work gains no order from it.
void check_free(const Call& call, Allocation& allocation) {
    if (!allocation.on_gpu()) return;
    Clock finished = call.machine.host_clock();
    if (allocation.pool == nullptr) finished.join(call.machine.gpus[allocation.gpu].all_work);
    if (auto race =
            allocation.history.find_race(AccessKind::write, {{0, allocation.size}}, finished))
        report_race(*race, allocation, concat(call.name, " frees"));
}

cudaError_t release(const char* function, void* pointer, std::initializer_list<MemoryKind> kinds,
                    cudaError_t if_unknown) {
    return on_device(function, [&](Call& call) {
        if (pointer == nullptr) return cudaSuccess;
        Allocation* allocation = call.machine.memory.find_start(pointer, kinds);
        if (allocation == nullptr) return if_unknown;
        free_after_work(call, *allocation);
        return cudaSuccess;
    });
}

cudaError_t copy_peer(const char* function, void* to, int to_gpu, const void* from, int from_gpu,
                      size_t count, Queue queue) {
    Copy copy{{to, count}, {from, count}, {count, 1, 1}, cudaMemcpyDeviceToDevice};
    return on_device(function, [&](Call& call) {
        return copy_between_peers(call, copy, to_gpu, from_gpu, queue);
    });
}

}  // namespace

void gpupart::sim::free_after_work(const Call& call, Allocation& allocation) {
    call.expect_safe_for_captures();
    call.machine.held.run();
    if (allocation.pool == nullptr) call.machine.await(call.current().all_work);
    check_free(call, allocation);
    call.machine.memory.free(allocation);
}

cudaError_t cudaMalloc(void** pointer, size_t size) {
    return allocate(__func__, MemoryKind::device, pointer, size);
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
    if (cudaError_t error = give(pitch, round_up(width, pitch_alignment))) return remember(error);
    return allocate(__func__, MemoryKind::device, pointer,
                    pitched_size(*pitch, {width, height, 1}));
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* array, cudaExtent extent) {
    if (array == nullptr) return remember(cudaErrorInvalidValue);
    *array = {nullptr, round_up(extent.width, pitch_alignment), extent.width, extent.height};
    return allocate(__func__, MemoryKind::device, &array->ptr, pitched_size(array->pitch, extent));
}

cudaError_t cudaMallocManaged(void** pointer, size_t size, unsigned flags) {
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
        return remember(cudaErrorInvalidValue);
    return allocate(__func__, MemoryKind::managed, pointer, size);
}

cudaError_t cudaMallocHost(void** pointer, size_t size) {
    return allocate(__func__, MemoryKind::pinned, pointer, size);
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned flags) {
    return allocate(__func__, MemoryKind::pinned, pointer, size, flags);
}

cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned flags) {
    return on_device(__func__, [&](Call& call) {
        Memory& memory = call.machine.memory;
        if (pointer == nullptr || size == 0 ||
            memory.is_device_address(reinterpret_cast<Word>(pointer)))
            return cudaErrorInvalidValue;
        Allocation* allocation = memory.adopt(MemoryKind::registered, call.gpu, pointer, size);
        if (allocation == nullptr) return cudaErrorHostMemoryAlreadyRegistered;
        allocation->host_flags = flags;
        return cudaSuccess;
    });
}

cudaError_t cudaFree(void* pointer) {
    return release(__func__, pointer, {MemoryKind::device, MemoryKind::pool, MemoryKind::managed},
                   cudaErrorInvalidValue);
}

cudaError_t cudaFreeHost(void* pointer) {
    return release(__func__, pointer, {MemoryKind::pinned}, cudaErrorInvalidValue);
}

cudaError_t cudaHostUnregister(void* pointer) {
    return release(__func__, pointer, {MemoryKind::registered}, cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaHostGetDevicePointer(void** device_pointer, void* pointer, unsigned flags) {
    return on_device(__func__, [&](Call& call) {
        const Allocation* allocation = call.machine.memory.find_live(pointer);
        if (allocation == nullptr || !allocation->on_host() || flags != 0)
            return cudaErrorInvalidValue;
        return give(device_pointer, pointer);
    });
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
    return on_device(__func__, [&](Call& call) {
        const Allocation* allocation = call.machine.memory.find_live(pointer);
        if (allocation == nullptr || !allocation->on_host()) return cudaErrorInvalidValue;
        return give(flags, allocation->host_flags | cudaHostAllocMapped);
    });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* result, const void* pointer) {
    return on_machine(__func__, [&](Call& call) {
        // CUDA does not put off loading a module that has managed variables.
        if (program().lies_in_managed_variable(pointer))
            program().bind(call.gpu, call.machine.memory);
        cudaPointerAttributes attributes{};
        attributes.device = cudaInvalidDeviceId;
        attributes.hostPointer = const_cast<void*>(pointer);
        if (const Allocation* allocation = call.machine.memory.find_live(pointer)) {
            attributes.type = allocation->on_host() ? cudaMemoryTypeHost : cudaMemoryTypeManaged;
            attributes.device = allocation->gpu;
            if (call.machine.can_access(call.gpu, *allocation))
                attributes.devicePointer = attributes.hostPointer;
            if (allocation->on_gpu()) {
                attributes.type = cudaMemoryTypeDevice;
                attributes.hostPointer = nullptr;
            }
        }
        return give(result, attributes);
    });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
    return on_device(__func__, [&](Call& call) {
        give(free, call.machine.settings.memory - call.machine.memory.used(call.gpu));
        give(total, call.machine.settings.memory);
        return cudaSuccess;
    });
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
    return on_device(__func__, [&](Call& call) {
        if (address == nullptr) return cudaErrorInvalidValue;
        return locate_symbol(call, symbol, 0, 0, *address);
    });
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
    return on_device(__func__, [&](Call&) {
        const Variable* variable = program().variable(symbol);
        return variable == nullptr ? cudaErrorInvalidSymbol : give(size, variable->size);
    });
}

// These two have no form for the per-thread default stream.

cudaError_t cudaMemcpyPeer(void* to, int to_gpu, const void* from, int from_gpu, size_t count) {
    return copy_peer(__func__, to, to_gpu, from, from_gpu, count, {nullptr, false});
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_gpu, const void* from, int from_gpu, size_t count,
                                cudaStream_t stream) {
    return copy_peer(__func__, to, to_gpu, from, from_gpu, count, {stream, true});
}
