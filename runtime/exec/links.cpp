#include "runtime/exec/links.h"

#include "runtime/exec/errors.h"

namespace gpupart::exec {

Links::~Links() {
    for (const auto& [link, enabled] : enabled_) disable(link.first, link.second);
    attempt([&] {
        for (const auto& [gpu, probe] : probes_) {
            select_gpu(gpu);
            if (probe.stream) cudaStreamDestroy(probe.stream);
            cudaFree(probe.word);
        }
        return cudaSuccess;
    });
}

bool Links::reaches(DeviceId device, DeviceId owner) {
    const int gpu = devices_.gpu(device), other = devices_.gpu(owner);
    if (gpu == other) return true;
    const auto [link, is_new] = enabled_.try_emplace({gpu, other}, false);
    if (!is_new) return link->second;

    link->second = enable(gpu, other);
    if (link->second && attempt([&] { return test(gpu, other); }) != cudaSuccess) {
        disable(gpu, other);
        enabled_.try_emplace({other, gpu}, false);
    }
    return link->second;
}

bool Links::enable(int gpu, int owner) {
    int possible = 0;
    attempt([&] { return cudaDeviceCanAccessPeer(&possible, gpu, owner); });
    devices_.check(select_gpu(gpu));
    return possible && attempt([&] { return cudaDeviceEnablePeerAccess(owner, 0); }) == cudaSuccess;
}

void Links::disable(int gpu, int owner) {
    if (!std::exchange(enabled_.at({gpu, owner}), false)) return;
    attempt([&] {
        select_gpu(gpu);
        return cudaDeviceDisablePeerAccess(owner);
    });
}

cudaError_t Links::select_probe(int gpu) {
    Probe& probe = probes_[gpu];
    cudaError_t result = select_gpu(gpu);
    if (!result && !probe.word) result = cudaMalloc(&probe.word, sizeof pattern_);
    if (!result && !probe.stream) {
        result = cudaStreamCreateWithFlags(&probe.stream, cudaStreamNonBlocking);
    }
    return result;
}

/// Sends a word that neither GPU has held before across the link.
cudaError_t Links::test(int gpu, int owner) {
    constexpr std::size_t size = sizeof pattern_;
    pattern_ += 0x9e3779b9;
    const Probe &from = probes_[owner], &to = probes_[gpu];
    std::uint32_t received = 0;

    cudaError_t result = select_probe(owner);
    if (!result) {
        result = cudaMemcpyAsync(from.word, &pattern_, size, cudaMemcpyHostToDevice, from.stream);
    }
    if (!result) result = cudaStreamSynchronize(from.stream);
    if (!result) result = select_probe(gpu);
    if (!result) result = cudaMemcpyPeerAsync(to.word, gpu, from.word, owner, size, to.stream);
    if (result) return result;

    stats_.peer_bytes += size;
    stats_.link_test_bytes += size;
    result = cudaMemcpyAsync(&received, to.word, size, cudaMemcpyDeviceToHost, to.stream);
    if (!result) result = cudaStreamSynchronize(to.stream);
    return result || received == pattern_ ? result : cudaErrorPeerAccessUnsupported;
}

}  // namespace gpupart::exec
