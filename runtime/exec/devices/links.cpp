#include "runtime/exec/devices/links.h"

#include <algorithm>
#include <string>

#include "runtime/exec/base/errors.h"

namespace gpupart::exec {
namespace {

bool enable_access(int gpu, int owner) {
    int possible = 0;
    attempt([&] { return cudaDeviceCanAccessPeer(&possible, gpu, owner); });
    return possible && attempt([&] {
                           const cudaError_t result = select_gpu(gpu);
                           return result ? result : cudaDeviceEnablePeerAccess(owner, 0);
                       }) == cudaSuccess;
}

void disable_access(int gpu, int owner) {
    attempt([&] {
        const cudaError_t result = select_gpu(gpu);
        return result ? result : cudaDeviceDisablePeerAccess(owner);
    });
}

/// Null if the GPU has too little free memory, or cannot open the page to the peer.
std::unique_ptr<PagedRange> shared_page(int gpu, int peer) {
    const Offset size = PagedRange::page_size({gpu});
    std::unique_ptr<PagedRange> range = PagedRange::reserve(gpu, size);
    return range && range->map(0, size) && range->grant(peer) ? std::move(range) : nullptr;
}

}  // namespace

Links::~Links() {
    for (const auto& [gpus, link] : links_) {
        if (link.enabled) disable(gpus);
    }
    attempt([&] {
        for (const auto& [gpu, probe] : probes_) {
            select_gpu(gpu);
            if (probe.stream) cudaStreamDestroy(probe.stream);
            cudaFree(probe.memory);
        }
        return cudaSuccess;
    });
}

bool Links::can_access(DeviceId device, const Buffer& buffer) {
    const int gpu = devices_.gpu(device);
    if (gpu == devices_.gpu(buffer.device)) return true;
    const Link& way = link(device, buffer.device, buffer.pages != nullptr);
    return way.enabled && buffer.open_to_peers &&
           (!buffer.pages || (way.carries_pages == true && buffer.pages->grant(gpu)));
}

bool Links::can_copy(const Buffer& to, const Buffer& from) {
    // Another GPU's copy might take a managed page away from home.
    if (to.shared_with_host || from.shared_with_host)
        return devices_.gpu(to.device) == devices_.gpu(from.device);
    if (!to.pages && !from.pages) return true;
    if (can_access(to.device, from) && can_access(from.device, to)) return true;
    return !link(to.device, from.device, from.pages != nullptr).enabled;
}

bool Links::connects(DeviceId a, DeviceId b, bool pages) {
    const Link& way = link(a, b, pages);
    return way.enabled && (!pages || way.carries_pages == true);
}

/// The link between devices on two GPUs, tested for plain memory and, if asked, for pages.
const Links::Link& Links::link(DeviceId device, DeviceId other, bool pages) {
    const int here = devices_.gpu(device), there = devices_.gpu(other);
    const Pair gpus = std::minmax(here, there);
    const auto [entry, is_new] = links_.try_emplace(gpus);
    Link& link = entry->second;
    if (is_new) link.enabled = enable(gpus);
    if (link.enabled && pages && !link.carries_pages) {
        link.carries_pages = test_pages(gpus);
        // Work may be relying on an older link for plain memory, so only a new one can be closed.
        if (is_new && link.carries_pages == false) {
            disable(gpus);
            link.enabled = false;
        }
    }
    return link;
}

bool Links::enable(Pair gpus) {
    const auto [a, b] = gpus;
    if (!devices_.may_use_peer_access() || !enable_access(a, b)) return false;
    if (!enable_access(b, a)) {
        disable_access(a, b);
        return false;
    }
    const LinkTest::End *const at_a = probe(a), *const at_b = probe(b);
    if (at_a && at_b && passes(*at_a, *at_b)) return true;
    disable(gpus);
    return false;
}

void Links::disable(Pair gpus) {
    disable_access(gpus.first, gpus.second);
    disable_access(gpus.second, gpus.first);
}

bool Links::test_pages(Pair gpus) {
    const auto [a, b] = gpus;
    const std::unique_ptr<PagedRange> of_a = shared_page(a, b), of_b = shared_page(b, a);
    return of_a && of_b &&
           passes({a, of_a->address(), probes_.at(a).stream},
                  {b, of_b->address(), probes_.at(b).stream});
}

bool Links::passes(const LinkTest::End& a, const LinkTest::End& b) {
    const LinkTest::Verdict verdict = test_.run(a, b);
    if (verdict == LinkTest::Verdict::corrupts && !std::exchange(warned_, true)) {
        devices_.note_broken_link();
        warn("peer access between GPUs " + std::to_string(a.gpu) + " and " + std::to_string(b.gpu) +
             " corrupts data, so a slower route is used: check the machine's IOMMU settings, or "
             "set GPUPART_PEER=off.");
    }
    return verdict == LinkTest::Verdict::sound;
}

/// Null if the GPU has too little free memory. Freeing would wait for the GPU, so a probe is kept.
const LinkTest::End* Links::probe(int gpu) {
    LinkTest::End& end =
        probes_.try_emplace(gpu, LinkTest::End{gpu, nullptr, nullptr}).first->second;
    const cudaError_t failure = attempt([&] {
        cudaError_t result = select_gpu(gpu);
        if (!result && !end.memory) result = cudaMalloc(&end.memory, LinkTest::size);
        if (result || end.stream) return result;
        // A test's kernel must not queue behind all the blocks of one of the program's.
        int least = 0, greatest = 0;
        cudaDeviceGetStreamPriorityRange(&least, &greatest);
        return cudaStreamCreateWithPriority(&end.stream, cudaStreamNonBlocking, greatest);
    });
    return failure ? nullptr : &end;
}

}  // namespace gpupart::exec
