// How a stream tells others that it has come so far: by an event, or by a callback on the host.
#pragma once

#include <future>
#include <thread>

#include "runtime/sim/api/call.h"
#include "runtime/sim/device_output.h"

namespace gpupart::sim {

inline cudaError_t record_in(const Call& call, Stream& stream, Event& event) {
    event.capture = 0;
    event.clock = call.machine.mark(stream, call.name).clock;
    event.recorded = std::chrono::steady_clock::now();
    return cudaSuccess;
}

template <typename Callback>
cudaError_t call_back(const Call& call, Stream& stream, Callback callback) {
    Work work = call.machine.enqueue(stream, call.name);
    if (call.machine.settings.callbacks_beside) {
        cudaError_t status = call.machine.gpus[stream.gpu].fault;
        std::packaged_task<void(cudaError_t)> task(callback);
        call.machine.callbacks.emplace_back(work.operation, task.get_future());
        std::thread(std::move(task), status).detach();
        return cudaSuccess;
    }
    thread_state.callback = &work.clock;
    call.machine.host_guard.update(call.machine.host_clock());
    flush_device_output(stream.gpu);
    callback(call.machine.gpus[stream.gpu].fault);
    thread_state.callback = nullptr;
    return cudaSuccess;
}

inline cudaError_t call_host_function(const Call& call, Stream& stream, cudaHostNodeParams host) {
    return call_back(call, stream, [=](cudaError_t fault) {
        if (fault == cudaSuccess) host.fn(host.userData);
    });
}

}  // namespace gpupart::sim
