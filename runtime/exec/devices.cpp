#include "runtime/exec/devices.h"

#include <algorithm>

#include "runtime/exec/errors.h"

namespace gpupart::exec {
namespace {

int attribute(int gpu, cudaDeviceAttr which) {
    int value = -1;
    attempt([&] { return cudaDeviceGetAttribute(&value, which, gpu); });
    return value;
}

/// A GPU of another architecture would run other code, if any, and might round otherwise.
bool can_join(int gpu, int home_gpu) {
    const auto same = [&](cudaDeviceAttr a) { return attribute(gpu, a) == attribute(home_gpu, a); };
    return same(cudaDevAttrComputeCapabilityMajor) && same(cudaDevAttrComputeCapabilityMinor) &&
           attribute(gpu, cudaDevAttrComputeMode) != cudaComputeModeProhibited;
}

std::vector<int> usable_gpus(int home_gpu) {
    int visible = 0;
    cudaGetDeviceCount(&visible);
    std::vector<int> gpus{home_gpu};
    for (int i = 1; i < visible && int(gpus.size()) < Settings::max_devices; ++i) {
        const int gpu = (home_gpu + i) % visible;
        if (can_join(gpu, home_gpu)) gpus.push_back(gpu);
    }
    return gpus;
}

/// Fails if, say, another process holds the GPU exclusively, or has filled its memory.
bool can_open(int gpu) {
    return attempt([&] {
               const cudaError_t result = cudaSetDevice(gpu);
               return result ? result : cudaFree(nullptr);
           }) == cudaSuccess;
}

bool within(dim3 size, dim3 limit) {
    return std::min({size.x, size.y, size.z}) > 0 && size.x <= limit.x && size.y <= limit.y &&
           size.z <= limit.z;
}

}  // namespace

cudaError_t select_gpu(int gpu) {
    int current = -1;
    cudaGetDevice(&current);
    return current == gpu ? cudaSuccess : cudaSetDevice(gpu);
}

Devices::Devices(const Settings& settings, int home_gpu, double opening_time)
    : settings_(settings), opening_time_(opening_time), gpus_(usable_gpus(home_gpu)) {
    const auto limit = [&](cudaDeviceAttr which) { return unsigned(attribute(home_gpu, which)); };
    max_grid_ = {limit(cudaDevAttrMaxGridDimX), limit(cudaDevAttrMaxGridDimY),
                 limit(cudaDevAttrMaxGridDimZ)};
    max_block_ = {limit(cudaDevAttrMaxBlockDimX), limit(cudaDevAttrMaxBlockDimY),
                  limit(cudaDevAttrMaxBlockDimZ)};
    if (settings.devices > 0 && settings.devices < gpu_count()) {
        spare_gpus_.assign(gpus_.begin() + settings.devices, gpus_.end());
        gpus_.resize(settings.devices);
    }
    describe_machine();
    open(home);
}

Devices::~Devices() {
    attempt([&] {
        for (DeviceId device = 0; device < opened(); ++device) {
            select(device);
            cudaStreamDestroy(streams_[device]);
        }
        // The program can recover from a fault by a reset, but knows only of home.
        for (DeviceId device = 1; fault_ && device < opened_gpus(); ++device) {
            if (select_gpu(gpu(device)) == cudaSuccess) cudaDeviceReset();
        }
        return cudaSuccess;
    });
}

void Devices::describe_machine() {
    machine_.leaders.resize(settings_.devices > 0 ? settings_.devices : gpu_count());
    for (DeviceId device = 0; device < count(); ++device) {
        machine_.leaders[device] = device % gpu_count();
    }
    machine_.multiprocessors = sliced() ? settings_.slice_multiprocessors
                                        : attribute(gpu(home), cudaDevAttrMultiProcessorCount);
    machine_.sizes.clear();
    for (DeviceId device = 0; device < count() && !sliced(); ++device) {
        machine_.sizes.push_back(attribute(gpu(device), cudaDevAttrMultiProcessorCount));
    }
    const auto like_home = [&](int size) { return size == machine_.multiprocessors; };
    if (std::all_of(machine_.sizes.begin(), machine_.sizes.end(), like_home))
        machine_.sizes.clear();

    machine_.link = plan::Link::same_gpu;
    if (gpu_count() > 1) {
        int direct = 0;
        attempt([&] { return cudaDeviceCanAccessPeer(&direct, gpus_[0], gpus_[1]); });
        machine_.link = direct ? plan::Link::peer : plan::Link::through_host;
    }
    // Once two devices are open, their link stays, and may have been timed.
    if (opened_gpus() < 2) machine_.link_bandwidth = plan::usual_bandwidth(machine_.link);
}

void Devices::open(DeviceId device) {
    select(device);
    cudaStream_t& stream = streams_.emplace_back();
    if (!sliced()) return check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

    const int sharing = (count() - leader(device) + gpu_count() - 1) / gpu_count();
    const auto slices =
        slices_.try_emplace(gpu(device), gpu(device), sharing, settings_.slice_multiprocessors)
            .first;
    stream = slices->second.create_stream(device / gpu_count());
}

void Devices::open_first(int wanted) {
    const int gpus_before = opened_gpus();
    while (opened() < std::min(wanted, count())) {
        const DeviceId next = opened();
        next >= gpu_count() || can_open(gpu(next)) ? open(next) : leave_out_gpu_of(next);
    }
    mirror_limits(gpus_before);
}

/// The devices before this one keep their GPUs.
void Devices::leave_out_gpu_of(DeviceId device) {
    gpus_.erase(gpus_.begin() + device);
    if (!spare_gpus_.empty()) {
        gpus_.push_back(spare_gpus_.front());
        spare_gpus_.erase(spare_gpus_.begin());
    } else if (sliced()) {
        fail(
            "a GPU that GPUPART_SLICE_SMS would slice is unavailable: leave it out of "
            "CUDA_VISIBLE_DEVICES.");
    }
    describe_machine();
}

void Devices::mirror_limits(DeviceId first) {
    if (opened_gpus() <= first) return;
    std::size_t stack_size = 0;
    select(home);
    if (attempt([&] { return cudaDeviceGetLimit(&stack_size, cudaLimitStackSize); })) return;
    for (DeviceId device = first; device < opened_gpus(); ++device) {
        select(device);
        check(cudaDeviceSetLimit(cudaLimitStackSize, stack_size));
    }
}

bool Devices::accepts(dim3 grid, dim3 block) const {
    return within(grid, max_grid_) && within(block, max_block_);
}

void Devices::check(cudaError_t result) {
    if (fault_ == cudaSuccess) fault_ = result;
}

}  // namespace gpupart::exec
