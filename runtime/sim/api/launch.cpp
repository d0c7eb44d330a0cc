#include "runtime/sim/api/launch.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "runtime/sim/grid.h"
#include "runtime/sim/monitor.h"
#include "runtime/sim/program.h"
#include "runtime/sim/warp.h"

namespace gpupart::sim {
namespace {

/// A plain pointer, because launches go on after the destructors of thread-local objects.
thread_local exec::ObservedFootprint* announced = nullptr;

std::optional<exec::ObservedFootprint> take_footprint() {
    std::unique_ptr<exec::ObservedFootprint> footprint(std::exchange(announced, nullptr));
    if (footprint == nullptr) return std::nullopt;
    return std::move(*footprint);
}

Word volume(dim3 size) { return Word{size.x} * size.y * size.z; }

bool fits(dim3 size, dim3 limit) {
    return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

cudaError_t validate(const Call& call, const KernelCode& kernel, const LaunchRequest& request) {
    if (!fits(request.grid, {max_grid_width, max_grid_height, max_grid_height}) ||
        !fits(request.block, {max_threads_per_block, max_threads_per_block, max_block_depth}) ||
        volume(request.block) > kernel.max_block_size ||
        request.dynamic_shared > max_dynamic_shared(call.current(), kernel) ||
        (request.arguments == nullptr && kernel.parameter_count > 0))
        return cudaErrorInvalidValue;
    Word resident = resident_blocks(kernel, volume(request.block), request.dynamic_shared);
    if (request.cooperative && volume(request.grid) > resident * multiprocessors)
        return cudaErrorCooperativeLaunchTooLarge;
    return cudaSuccess;
}

void run(const Call& call, const Launch& launch, const Work& work,
         std::optional<exec::ObservedFootprint> footprint) {
    Machine& machine = call.machine;
    ++machine.statistics.launches;
    if (footprint) ++machine.statistics.checked_launches;
    program().bind(launch.gpu, machine.memory);
    Monitor monitor(machine, launch, std::move(footprint));
    call.current().fault = run_grid(launch);
    monitor.finish(work, call.current().fault != cudaSuccess);
}

}  // namespace

void announce_footprint(const exec::ObservedFootprint& footprint) {
    take_footprint();
    announced = new exec::ObservedFootprint(footprint);
}

cudaError_t launch(const char* function, const LaunchRequest& request) {
    std::optional<exec::ObservedFootprint> footprint = take_footprint();
    return on_device(function, [&](Call& call) {
        const KernelCode* kernel = program().kernel(request.stub);
        if (kernel == nullptr) return cudaErrorInvalidDeviceFunction;
        Stream& stream = call.stream(request.stream);
        if (stream.gpu != call.gpu)
            stop("kernel '", kernel->name, "' is launched into ", stream.name, " of GPU ",
                 stream.gpu, " while the current device is GPU ", call.gpu);
        if (cudaError_t error = validate(call, *kernel, request)) return error;
        Work work = call.machine.enqueue(stream, text("kernel '", kernel->name, "'"));
        if (call.current().fault != cudaSuccess) return cudaSuccess;

        Memory& memory = call.machine.memory;
        Allocation* workspace = nullptr;
        if (request.cooperative) {
            workspace = memory.allocate(MemoryKind::variable, call.gpu, sizeof(Word));
            if (workspace == nullptr) return cudaErrorMemoryAllocation;
        }
        run(call,
            {kernel, call.gpu, request.grid, request.block, request.dynamic_shared,
             request.arguments, workspace == nullptr ? 0 : workspace->address},
            work, std::move(footprint));
        if (workspace != nullptr) memory.free(*workspace);
        return cudaSuccess;
    });
}

Word max_dynamic_shared(const Gpu& gpu, const KernelCode& kernel) {
    auto set = gpu.functions.find(&kernel);
    Word unset = default_shared_size - kernel.static_shared_size;
    return set == gpu.functions.end() ? unset : set->second.max_dynamic_shared.value_or(unset);
}

int resident_blocks(const KernelCode& kernel, Word threads, Word dynamic_shared) {
    if (threads > kernel.max_block_size || dynamic_shared > max_shared_size) return 0;
    Word shared = kernel.static_shared_size + dynamic_shared + reserved_shared_size;
    return static_cast<int>(std::min<Word>(
        {blocks_per_multiprocessor, threads_per_multiprocessor / round_up(threads, warp_size),
         shared_size_per_multiprocessor / shared}));
}

}  // namespace gpupart::sim
