// The devices that launches are split over, and the GPUs that they live on.
//
// Device 0 is home, on the program's own GPU. The others are dealt round the usable GPUs, so
// several share a GPU when there are more devices than GPUs. Each has one in-order stream. Opening
// a GPU takes long, so the devices are opened in order, and only as far as they are needed.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <map>
#include <vector>

#include "runtime/exec/settings.h"
#include "runtime/exec/slices.h"
#include "runtime/plan/cost.h"

namespace gpupart::exec {

using plan::DeviceId;
using plan::home;
using plan::Offset;

/// Makes a GPU current, if it is not.
cudaError_t select_gpu(int gpu);

class Devices {
public:
    /// `home_gpu` must be current. Opening it took `opening_time` seconds.
    Devices(const Settings& settings, int home_gpu, double opening_time);
    Devices(const Devices&) = delete;
    Devices& operator=(const Devices&) = delete;
    ~Devices();

    /// May fall at `open_first`, which leaves out the GPUs that cannot be opened.
    int count() const { return int(machine_.leaders.size()); }
    /// Only the devices below this number have streams and data.
    int opened() const { return int(streams_.size()); }
    int opened_gpus() const { return std::min(opened(), gpu_count()); }
    /// Opens devices until there are this many, or no more.
    void open_first(int wanted);
    /// In seconds. Each GPU is taken to be as slow to open as home was.
    double opening_time() const { return opening_time_; }
    /// What `open_first` would take now.
    double time_to_open(int wanted) const {
        return opening_time_ * std::max(std::min(wanted, gpu_count()) - opened(), 0);
    }

    int gpu(DeviceId device) const { return gpus_[device % gpus_.size()]; }
    /// The lowest device on the same GPU.
    DeviceId leader(DeviceId device) const { return machine_.leaders[device]; }
    /// The devices below this number lead their GPUs.
    int gpu_count() const { return int(gpus_.size()); }
    cudaStream_t stream(DeviceId device) const { return streams_[device]; }
    bool sliced() const { return settings_.slice_multiprocessors > 0; }
    const plan::Machine& machine() const { return machine_; }
    /// Whether devices compete for the same multiprocessors.
    bool compete() const { return opened() > gpu_count() && !sliced(); }
    void set_link_bandwidth(double measured) { machine_.link_bandwidth = measured; }
    void set_host_pace(double measured) { machine_.host_pace = measured; }
    /// Whether the GPUs accept a grid and block of these dimensions.
    bool accepts(dim3 grid, dim3 block) const;

    /// Makes the device's GPU current.
    void select(DeviceId device) { check(select_gpu(gpu(device))); }
    /// Gives the open GPUs from `first` on the stack size that the program has chosen at home.
    void mirror_limits(DeviceId first = 1);

    /// Takes the result of a call that had to succeed. After a failure the replicas cannot be
    /// trusted, so the first one is kept and reported at every synchronisation.
    void check(cudaError_t result);
    cudaError_t fault() const { return fault_; }

private:
    void describe_machine();
    void open(DeviceId device);
    void leave_out_gpu_of(DeviceId device);

    const Settings& settings_;
    double opening_time_;
    std::vector<int> gpus_;        ///< Home first.
    std::vector<int> spare_gpus_;  ///< Stand in for those that cannot be opened.
    plan::Machine machine_;
    dim3 max_grid_, max_block_;
    std::map<int, Slices> slices_;  ///< By GPU.
    std::vector<cudaStream_t> streams_;
    cudaError_t fault_ = cudaSuccess;
};

}  // namespace gpupart::exec
