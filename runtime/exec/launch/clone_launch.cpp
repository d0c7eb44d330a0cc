#include "runtime/exec/launch/clone_launch.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "runtime/plan/covering.h"

namespace gpupart::exec {
namespace {

constexpr double wave_threads = 2048;  ///< So many run at once on a multiprocessor.
/// Blocks that start beside another kernel are spread unevenly, which only later waves make up for.
/// So a clone starts early only with this many threads for each multiprocessor: four full waves.
constexpr double early_threads = 4 * wave_threads;

}  // namespace

void CloneLaunch::prepare(const BoundLaunch& launch, const plan::LaunchPlan& plan,
                          std::size_t shared_bytes, bool starts_early,
                          const Relocation* relocation) {
    relocation_ = relocation;
    launch_ = &launch;
    plan_ = &plan;
    const StridedLoop& loop = launch.kernel().loop;
    const bool covers =
        loop.clone && plan.partitions.front().grid.*loop.axis != launch.grid().*loop.axis;
    clone_ = covers || plan.passes ? loop.clone : launch.kernel().clone;
    shared_bytes_ = shared_bytes;
    starts_early_ = starts_early && !plan.passes;
    const std::vector<std::size_t>& sizes = launch.kernel().parameter_sizes;
    // CUDA copies arguments byte by byte, so they need no alignment here.
    bytes_.resize(std::accumulate(sizes.begin(), sizes.end(), std::size_t(0)));
    arguments_.clear();
    char* place = bytes_.data();
    for (std::size_t i = 0; i < sizes.size(); place += sizes[i++]) {
        arguments_.push_back(std::memcpy(place, launch.arguments()[i], sizes[i]));
    }
    arguments_.push_back(nullptr);
    arguments_.push_back(&variables_);  // CUDA ignores it unless the clone has that parameter.
}

cudaError_t CloneLaunch::enqueue(DeviceId device, const Partition& partition) {
    set_pointers(device);
    Partition argument = partition;
    return launch(device, grid_of(partition), &argument);
}

cudaError_t CloneLaunch::enqueue(const plan::PassRun& run, const plan::PassPlan& passes,
                                 char* scratch) {
    set_pointers(run.device);
    for (const plan::Fold& fold : passes.folds) {
        const Offset before = fold.bytes.region().begin() - launch_->bindings()[fold.array].offset;
        if (run.slot >= 0) set_pointer(fold.array, scratch + run.slot + fold.place - before);
    }
    Pass pass = run.pass;
    pass.state = reinterpret_cast<unsigned*>(scratch);
    const Dim3 grid = launch_->grid();
    return launch(run.device, {grid.x, grid.y, grid.z}, &pass);
}

void CloneLaunch::set_pointer(std::size_t array, const void* pointer) {
    const Array& place = launch_->kernel().arrays[array];
    std::memcpy(static_cast<char*>(arguments_[place.parameter]) + place.offset,
                static_cast<const void*>(&pointer), sizeof pointer);
}

void CloneLaunch::set_pointers(DeviceId device) {
    const std::vector<Array>& arrays = launch_->kernel().arrays;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
        if (const int slot = launch_->slot_of(i); slot >= 0)
            variables_.variables[slot] = const_cast<void*>(launch_->pointer_on(*plan_, device, i));
        if (arrays[i].parameter >= 0) set_pointer(i, launch_->pointer_on(*plan_, device, i));
    }
    if (!relocation_ || !relocation_->copies[device]) return;
    for (const auto& [array, offset] : relocation_->arrays)
        set_pointer(array, relocation_->copies[device] + offset);
}

cudaError_t CloneLaunch::launch(DeviceId device, dim3 grid, void* part) {
    arguments_[arguments_.size() - 2] = part;
    const Dim3 block = launch_->block();
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const double threads = double(plan::count_of(grid)) * double(plan::count_of(block));
    const bool many_waves = threads >= early_threads * devices_.machine().multiprocessors;
    const cudaLaunchConfig_t config{grid,          dim3(block.x, block.y, block.z),
                                    shared_bytes_, devices_.stream(device),
                                    &early,        starts_early_ && many_waves ? 1U : 0U};
    return cudaLaunchKernelExC(&config, clone_, arguments_.data());
}

dim3 CloneLaunch::grid_of(const Partition& partition) const {
    const KernelInfo& kernel = launch_->kernel();
    const Dim3 grid = launch_->grid(), begin = partition.begin, end = partition.end;
    if (clone_ == kernel.clone && kernel.clone_kind == CloneKind::whole_grid) {
        return {grid.x, grid.y, grid.z};
    }
    // Only the partition of a strided loop can be wider than the program's grid.
    Dim3 blocks{std::min(end.x - begin.x, grid.x), std::min(end.y - begin.y, grid.y),
                std::min(end.z - begin.z, grid.z)};
    if (clone_ != kernel.clone) {
        const Axis axis = kernel.loop.axis;
        const double threads =
            double(plan::count_of(blocks)) * double(plan::count_of(launch_->block()));
        const double waves = threads / (wave_threads * devices_.machine().multiprocessors);
        blocks.*axis = plan::blocks_to_launch(partition, axis, grid, waves);
    }
    return {blocks.x, blocks.y, blocks.z};
}

}  // namespace gpupart::exec
