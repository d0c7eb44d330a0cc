// Peer access between GPUs, enabled for one direction of one pair when it is first wanted.
//
// A GPU may have as few as eight peers, and asking late gives those places to the GPUs that it
// really exchanges data with. A link can also be enabled and still corrupt data, as PCIe does under
// some IOMMU settings, so each is tested once. Data crosses the other links through the host.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "runtime/exec/devices.h"
#include "runtime/exec/stats.h"

namespace gpupart::exec {

class Links {
public:
    Links(Devices& devices, Stats& stats) : devices_(devices), stats_(stats) {}
    Links(const Links&) = delete;
    Links& operator=(const Links&) = delete;
    ~Links();

    /// Whether kernels on `device` may touch ordinary memory of `owner`. May select any GPU.
    bool reaches(DeviceId device, DeviceId owner);

private:
    /// A word of memory on one GPU, and a stream that never waits for the program's work.
    struct Probe {
        void* word = nullptr;
        cudaStream_t stream = nullptr;
    };

    bool enable(int gpu, int owner);
    void disable(int gpu, int owner);
    cudaError_t test(int gpu, int owner);
    cudaError_t select_probe(int gpu);

    Devices& devices_;
    Stats& stats_;
    std::map<std::pair<int, int>, bool> enabled_;  ///< By (GPU, owner); absent until asked for.
    std::map<int, Probe> probes_;
    std::uint32_t pattern_ = 0;
};

}  // namespace gpupart::exec
