// The kinds of storage whose replicas are backed whole or not at all.
#pragma once

#include "runtime/exec/memory/device_memory.h"
#include "runtime/exec/memory/storage.h"

namespace gpupart::exec {

/// Home's replica is memory that CUDA has given to the program. The others come from cudaMalloc.
class WholeStorage : public Storage {
public:
    /// CUDA was asked for `padded` more bytes than `size`.
    WholeStorage(void* base, Offset size, Offset padded, int devices, DeviceMemory& memory);
    ~WholeStorage() override;

    bool back(DeviceId device, const plan::Region& bytes) override;
    plan::Region release(DeviceId device, const plan::Region& needed) override;

protected:
    /// For memory that does not count as home's.
    WholeStorage(void* base, Offset size, int devices, DeviceMemory& memory)
        : Storage(static_cast<char*>(base), size, {}, devices), memory_(memory) {}

private:
    void retire(DeviceId device);

    DeviceMemory& memory_;
    Offset counted_at_home_ = 0;
};

/// A __device__ or __constant__ variable, of which each GPU has one copy for all its devices.
class VariableStorage final : public Storage {
public:
    VariableStorage(const void* symbol, void* base, Offset size, Devices& devices,
                    DeviceMemory& memory);
    ~VariableStorage() override;

    Buffer& replica(DeviceId device) override { return replicas_[devices_.leader(device)]; }
    bool back(DeviceId device, const plan::Region& bytes) override;
    /// Other GPUs cannot access a variable, so a launch in the view works on a copy at home.
    Buffer& viewed() override { return copy_; }
    /// Gets the memory for that copy. False if home has too little.
    bool back_copy();

private:
    const void* symbol_;
    Devices& devices_;
    DeviceMemory& memory_;
    Buffer copy_;
};

}  // namespace gpupart::exec
