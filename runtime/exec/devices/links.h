// Peer access between GPUs, enabled for both directions of a pair when it is first wanted.
//
// A GPU may have as few as eight peers, and asking late gives those places to the GPUs that it
// really exchanges data with. A link can also be enabled and still corrupt data, as PCIe does under
// some IOMMU settings, so each is tested once on plain memory, and once on pages when those are
// first to cross it. A failure in either direction closes both. No answer ever changes, since plans
// rely on them.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "runtime/exec/devices/devices.h"
#include "runtime/exec/devices/lanes.h"
#include "runtime/exec/devices/link_test.h"

namespace gpupart::exec {

/// The questions may select any GPU.
class Links {
public:
    Links(Devices& devices, Stats& stats) : devices_(devices), test_(stats) {}
    Links(const Links&) = delete;
    Links& operator=(const Links&) = delete;
    ~Links();

    /// Whether kernels on the device may touch the buffer.
    bool can_access(DeviceId device, const Buffer& buffer);
    /// Whether one of CUDA's copies may go straight from one buffer to the other. CUDA does not say
    /// which GPU carries it out, so with pages either both must be able to access the other's end,
    /// or the two must have no peer access at all.
    bool can_copy(const Buffer& to, const Buffer& from);
    /// Whether the kernels of two devices can access each other's memory, and with `pages`, each
    /// other's mappings too.
    bool connects(DeviceId a, DeviceId b, bool pages);

private:
    /// The lower GPU first.
    using Pair = std::pair<int, int>;

    struct Link {
        bool enabled = false;
        std::optional<bool> carries_pages;  ///< Empty until that has been tested.
    };

    const Link& link(DeviceId device, DeviceId other, bool pages);
    bool enable(Pair gpus);
    static void disable(Pair gpus);
    bool test_pages(Pair gpus);
    bool passes(const LinkTest::End& a, const LinkTest::End& b);
    const LinkTest::End* probe(int gpu);

    Devices& devices_;
    LinkTest test_;
    std::map<Pair, Link> links_;           ///< A link is added when it is first wanted.
    std::map<int, LinkTest::End> probes_;  ///< By GPU.
    bool warned_ = false;
};

}  // namespace gpupart::exec
