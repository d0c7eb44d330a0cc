// Launches a kernel's clone for one partition after another, on each device's replicas.
#pragma once

#include <vector>

#include "gpupart/managed.h"
#include "runtime/exec/launch/linked_copies.h"

namespace gpupart::exec {

/// Keeps its buffers from launch to launch.
class CloneLaunch {
public:
    explicit CloneLaunch(Devices& devices) : devices_(devices) {}

    /// Copies the arguments. The launch and its plan must last while the partitions are enqueued.
    void prepare(const BoundLaunch& launch, const plan::LaunchPlan& plan, std::size_t shared_bytes,
                 bool starts_early, const Relocation* relocation);
    /// The device's GPU must be current.
    cudaError_t enqueue(DeviceId device, const Partition& partition);
    /// `scratch` is the address of the device's scratch for passes.
    cudaError_t enqueue(const plan::PassRun& run, const plan::PassPlan& passes, char* scratch);

private:
    void set_pointer(std::size_t array, const void* pointer);
    void set_pointers(DeviceId device);
    cudaError_t launch(DeviceId device, dim3 grid, void* part);
    dim3 grid_of(const Partition& partition) const;

    Devices& devices_;
    const BoundLaunch* launch_ = nullptr;
    const plan::LaunchPlan* plan_ = nullptr;
    const Relocation* relocation_ = nullptr;
    const void* clone_ = nullptr;
    std::size_t shared_bytes_ = 0;
    bool starts_early_ = false;
    Redirection variables_{};
    std::vector<char> bytes_;
    std::vector<void*> arguments_;
};

}  // namespace gpupart::exec
