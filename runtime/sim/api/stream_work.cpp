// Launches, events and all else that goes to a stream. Compiled twice: see default_stream.h.

#include "runtime/sim/api/call.h"
#include "runtime/sim/api/default_stream.h"
#include "runtime/sim/api/launch.h"
#include "runtime/sim/api/virtual_memory.h"

using namespace gpupart::sim;

namespace {

cudaError_t wait_for(const Call& call, Stream& stream) {
    call.expect_safe_for_captures();
    return call.machine.synchronize(stream.gpu, call.machine.catch_up(stream));
}

cudaError_t record(const char* function, cudaEvent_t handle, cudaStream_t in) {
    return on_stream(function, in, [&](Call& call, Stream& stream) {
        if (handle == nullptr) return cudaErrorInvalidResourceHandle;
        Event& event = call.event(handle);
        if (event.gpu != stream.gpu)
            stop(call.name, " records an event of GPU ", event.gpu, " in ", stream.name, " of GPU ",
                 stream.gpu);
        event.capture = stream.capture != nullptr ? stream.capture->id : 0;
        if (event.capture != 0) return cudaSuccess;
        event.clock = call.machine.enqueue(stream, call.name).clock;
        event.recorded = std::chrono::steady_clock::now();
        return cudaSuccess;
    });
}

/// An event of a capture draws the stream into that capture.
cudaError_t wait_in(const Call& call, Stream& stream, const Event& event) {
    if (event.capture == 0 && stream.capture == nullptr) {
        call.machine.wait(stream, event.clock);
        return cudaSuccess;
    }
    if (event.capture == 0 && !event.recorded) return cudaSuccess;
    for (Capture& capture : call.machine.captures) {
        if (capture.id != event.capture || stream.kind == StreamKind::legacy) continue;
        if (stream.capture == nullptr) stream.capture = &capture;
        if (stream.capture == &capture) return cudaSuccess;
    }
    call.stop("makes ", stream.name, " of GPU ", stream.gpu,
              " wait across the border of a capture");
}

template <typename Callback>
cudaError_t call_back(const Call& call, Stream& stream, Callback callback) {
    thread_state().callback = &call.machine.enqueue(stream, call.name).clock;
    call.machine.host_guard.update(call.machine.host_clock());
    flush_device_output();
    callback(call.machine.gpus[stream.gpu].fault);
    thread_state().callback = nullptr;
    return cudaSuccess;
}

/// Counts as a write of all of it, so that other streams must be ordered against the call.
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

cudaError_t expect_managed(const Call& call, const void* pointer, size_t count) {
    const Allocation* allocation = call.machine.memory.find(pointer);
    bool managed = allocation != nullptr && !allocation->freed &&
                   allocation->kind == MemoryKind::managed &&
                   allocation->holds(reinterpret_cast<Word>(pointer), count);
    return managed ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t look_up(const char* symbol, void** result, cudaDriverEntryPointQueryResult* status) {
    void* function = symbol == nullptr ? nullptr : find_driver_function(symbol);
    give(status,
         function != nullptr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound);
    return remember(give(result, function));
}

}  // namespace

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t stream) {
    return launch(__func__, {stub, grid, block, arguments, shared, or_default(stream)});
}

cudaError_t cudaLaunchCooperativeKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                                        size_t shared, cudaStream_t stream) {
    return launch(__func__, {stub, grid, block, arguments, shared, or_default(stream), true});
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* stub,
                                void** arguments) {
    if (config == nullptr) return remember(cudaErrorInvalidValue);
    LaunchRequest request{stub,      config->gridDim,          config->blockDim,
                          arguments, config->dynamicSmemBytes, or_default(config->stream)};
    for (unsigned i = 0; i < config->numAttrs; ++i) {
        const cudaLaunchAttribute& attribute = config->attrs[i];
        switch (attribute.id) {
        case cudaLaunchAttributeCooperative:
            request.cooperative = attribute.val.cooperative != 0;
            break;
        case cudaLaunchAttributeClusterDimension:
        case cudaLaunchAttributeProgrammaticEvent:
        case cudaLaunchAttributeLaunchCompletionEvent:
            stop(__func__,
                 " is given a cluster size or an event as a launch attribute, which the "
                 "simulator cannot run");
        default:
            break;  // The others are hints, or allow an overlap that need not happen.
        }
    }
    return launch(__func__, request);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t in, cudaHostFn_t function, void* data) {
    return on_stream(__func__, in, [&](Call& call, Stream& stream) {
        if (function == nullptr) return cudaErrorInvalidValue;
        auto node = [=](const Call& caller, cudaStream_t handle) {
            return call_back(caller, caller.stream(handle), [&](cudaError_t fault) {
                if (fault == cudaSuccess) function(data);
            });
        };
        return stream.capture != nullptr ? stream.capture->add(node) : node(call, or_default(in));
    });
}

cudaError_t cudaStreamAddCallback(cudaStream_t in, cudaStreamCallback_t function, void* data,
                                  unsigned flags) {
    return on_stream(__func__, in, [&](Call& call, Stream& stream) {
        if (function == nullptr || flags != 0) return cudaErrorInvalidValue;
        return call_back(call, stream, [&](cudaError_t fault) { function(in, fault, data); });
    });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return on_stream(__func__, stream, wait_for);
}

cudaError_t cudaStreamQuery(cudaStream_t in) {
    return on_stream(__func__, in, [](Call& call, Stream& stream) {
        return call.machine.query(stream.gpu, call.machine.catch_up(stream), stream.queried);
    });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return record(__func__, event, stream);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    return flags == 0 ? record(__func__, event, stream) : remember(cudaErrorInvalidValue);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t in, cudaEvent_t event, unsigned flags) {
    return on_stream(__func__, in, [&](Call& call, Stream& stream) {
        if (event == nullptr) return cudaErrorInvalidResourceHandle;
        if (flags != 0) return cudaErrorInvalidValue;
        return wait_in(call, stream, call.event(event));
    });
}

cudaError_t cudaStreamGetDevice(cudaStream_t in, int* gpu) {
    return on_stream(__func__, in, [&](Call&, Stream& stream) { return give(gpu, stream.gpu); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t in, unsigned* flags) {
    return on_stream(__func__, in, [&](Call&, Stream& stream) {
        bool blocking = stream.kind != StreamKind::non_blocking;
        return give(flags, blocking ? cudaStreamDefault : cudaStreamNonBlocking);
    });
}

cudaError_t cudaStreamGetId(cudaStream_t in, unsigned long long* id) {
    return on_stream(__func__, in, [&](Call&, Stream& stream) { return give(id, stream.id); });
}

cudaError_t cudaStreamGetPriority(cudaStream_t in, int* priority) {
    return on_stream(__func__, in,
                     [&](Call&, Stream& stream) { return give(priority, stream.priority); });
}

// A stream's other attributes are hints about caches and scheduling.

cudaError_t cudaStreamSetAttribute(cudaStream_t in, cudaStreamAttrID attribute,
                                   const cudaStreamAttrValue* value) {
    return on_stream(__func__, in, [&](Call&, Stream& stream) {
        if (value == nullptr) return cudaErrorInvalidValue;
        return attribute == cudaStreamAttributePriority ? give(&stream.priority, value->priority)
                                                        : cudaSuccess;
    });
}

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

// Managed memory has one copy that all can reach, so there is nothing to move or attach.

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t count, cudaMemLocation location,
                                 unsigned /*flags*/, cudaStream_t in) {
    return on_stream(__func__, in, [&](Call& call, Stream&) {
        if (location.type == cudaMemLocationTypeDevice && !call.machine.exists(location.id))
            return cudaErrorInvalidDevice;
        return expect_managed(call, pointer, count);
    });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t in, void* pointer, size_t count,
                                     unsigned /*flags*/) {
    return on_stream(__func__, in,
                     [&](Call& call, Stream&) { return expect_managed(call, pointer, count); });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function,
                                             unsigned /*version*/, unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* status) {
    return look_up(symbol, function, status);
}

cudaError_t cudaGetDriverEntryPoint(const char* symbol, void** function,
                                    unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* status) {
    return look_up(symbol, function, status);
}
