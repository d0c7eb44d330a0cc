#include "runtime/sim/api/launch.h"

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/sim/monitor.h"
#include "runtime/sim/program.h"
#include "runtime/sim/warp.h"

namespace gpupart::sim {
namespace {

/// This is a plain pointer, because launches go on after the destructors of thread-local objects.
thread_local exec::ObservedFootprint* announced = nullptr;

Word volume(dim3 size) { return Word{size.x} * size.y * size.z; }

bool fits(dim3 size, dim3 limit) {
    return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

cudaError_t validate(const Call& call, const KernelCode& kernel, const LaunchRequest& request) {
    if (!fits(request.grid, {max_grid_x, max_grid_y_z, max_grid_y_z}) ||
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

/// Loads the kernel and grows the GPU's stacks for it. A failure leaves the GPU usable.
cudaError_t admit(const Call& call, const KernelCode& kernel) {
    Machine& machine = call.machine;
    const Settings& settings = machine.settings;
    if (std::string_view(kernel.name).find(settings.failing_kernel) != std::string_view::npos &&
        settings.failing_launches.holds(++machine.fallible_launches))
        return cudaErrorLaunchOutOfResources;
    bool fits = machine.load(call.gpu, kernel) && machine.grow_stack(call.gpu, settings.local_size);
    return fits ? cudaSuccess : cudaErrorMemoryAllocation;
}

std::shared_ptr<Arguments> copy_arguments(const KernelCode& kernel, const LaunchRequest& request) {
    auto arguments = std::make_shared<Arguments>();
    auto& [values, pointers] = *arguments;
    for (Word i = 0; i < kernel.parameter_count; ++i)
        values.emplace_back(static_cast<const char*>(request.arguments[i]),
                            kernel.parameter_layout[2 * i + 1]);
    for (std::string& value : values) pointers.push_back(value.data());
    return arguments;
}

cudaError_t run(const Call& call, const KernelCode& kernel, const LaunchRequest& request,
                exec::ObservedFootprint* footprint) {
    Machine& machine = call.machine;
    Stream& stream = call.stream(request.stream);
    cudaError_t& fault = machine.gpus[stream.gpu].fault;
    if (footprint && footprint->partition == 0) {
        machine.held.run();
        ++machine.whole_launches;
    }
    Work work = machine.enqueue(stream, concat("kernel '", kernel.name, "'"),
                                footprint ? machine.whole_launches : 0);
    if (fault != cudaSuccess) return cudaSuccess;

    Allocation* workspace = nullptr;
    if (request.cooperative) {
        workspace = machine.memory.allocate(MemoryKind::variable, stream.gpu, sizeof(Word));
        if (workspace == nullptr) return cudaErrorMemoryAllocation;
    }
    ++machine.statistics.launches;
    if (footprint) ++machine.statistics.checked_launches;
    Launch launch{request, &kernel, stream.gpu, workspace == nullptr ? 0 : workspace->address};
    if (footprint && machine.held.wants(launch, *footprint)) {
        const std::shared_ptr<Arguments> arguments = copy_arguments(kernel, request);
        launch.arguments = arguments->pointers.data();
        machine.held.add({launch, arguments, std::move(*footprint), work.operation, work.clock});
        return cudaSuccess;
    }
    program().bind(stream.gpu, machine.memory);
    Monitor monitor(machine, launch, footprint);
    monitor.make_current();
    fault = run_grid(launch);
    monitor.finish(work, fault != cudaSuccess);
    if (workspace != nullptr) machine.memory.free(*workspace);
    return cudaSuccess;
}

NodeWork node_for(const KernelCode& kernel, const LaunchRequest& request) {
    NodeWork work{cudaGraphNodeTypeKernel};
    work.arguments = copy_arguments(kernel, request);
    work.kernel = {const_cast<void*>(request.stub),
                   request.grid,
                   request.block,
                   static_cast<unsigned>(request.dynamic_shared),
                   work.arguments->pointers.data(),
                   nullptr};
    return work;
}

LaunchRequest request_of(const cudaKernelNodeParams& node, cudaStream_t stream) {
    return {node.func, node.gridDim, node.blockDim, node.kernelParams, node.sharedMemBytes, stream};
}

}  // namespace

void announce_footprint(const exec::ObservedFootprint& footprint) {
    delete std::exchange(announced, new exec::ObservedFootprint(footprint));
}

cudaError_t launch(const char* function, const LaunchRequest& request) {
    const std::unique_ptr<exec::ObservedFootprint> footprint(std::exchange(announced, nullptr));
    return on_device(function, [&](Call& call) {
        const KernelCode* kernel = program().kernel(request.stub);
        if (kernel == nullptr) return cudaErrorInvalidDeviceFunction;
        Stream& stream = call.stream(request.stream);
        if (stream.gpu != call.gpu)
            stop("kernel '", kernel->name, "' is launched into ", stream.name, " of GPU ",
                 stream.gpu, " while the current device is GPU ", call.gpu);
        if (cudaError_t error = validate(call, *kernel, request)) return error;
        if (cudaError_t error = admit(call, *kernel)) return error;
        if (stream.capture == nullptr) return run(call, *kernel, request, footprint.get());
        call.machine.capture(stream, node_for(*kernel, request));
        Node& node = call.machine.graphs.node(stream.frontier.front());
        node.attributes[cudaLaunchAttributeCooperative].cooperative = request.cooperative;
        return cudaSuccess;
    });
}

std::optional<NodeWork> make_kernel_node(const Call& call, const cudaKernelNodeParams& parameters) {
    if (parameters.extra != nullptr)
        call.stop("is given packed arguments, which the simulator cannot run");
    const KernelCode* kernel = program().kernel(parameters.func);
    const LaunchRequest request = request_of(parameters, nullptr);
    if (kernel == nullptr || validate(call, *kernel, request) != cudaSuccess) return std::nullopt;
    return node_for(*kernel, request);
}

cudaError_t run_kernel_node(const Call& call, const Node& node, cudaStream_t stream) {
    LaunchRequest request = request_of(node.work.kernel, stream);
    const auto cooperative = node.attributes.find(cudaLaunchAttributeCooperative);
    request.cooperative = cooperative != node.attributes.end() && cooperative->second.cooperative;
    return run(call, *program().kernel(request.stub), request, nullptr);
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
