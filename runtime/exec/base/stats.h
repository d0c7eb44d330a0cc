// What the runtime counts as it goes: where launches ran and why, the bytes moved, and peak memory.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtime/exec/base/call_site.h"
#include "runtime/exec/base/function_ref.h"
#include "runtime/exec/base/settings.h"

namespace gpupart::exec {

struct KernelInfo;

/// The launches of one kernel from one place.
struct SiteStats {
    std::string place;  ///< "jacobi.cu:31". Empty until the end if the launch is not rewritten.
    std::uint64_t first_launch = 0, launches = 0, split_launches = 0, moved_bytes = 0;
};

struct KernelStats {
    std::string name, full_name;
    const KernelInfo* info = nullptr;  ///< Null if it is not registered.
    std::uint64_t split_launches = 0;
    std::uint64_t refused_launches = 0;  ///< These found no memory, and `launches()` omits them.
    std::uint64_t fetched_bytes = 0;  ///< Moved between devices so that its launches could start.
    std::uint64_t reconciled_bytes = 0, reduced_bytes = 0;  ///< Moved after its launches.
    std::map<std::string, std::uint64_t> home_launches;     ///< By the words of their reason.
    /// For each array, how many split launches each mechanism has served.
    std::map<std::string_view, std::map<std::string_view, std::uint64_t>> mechanisms;
    /// The key is the place that a rewritten launch names, or else the stack of calls.
    std::map<std::pair<std::string, CallSite>, SiteStats> sites;

    /// The entry for the intercepted call in progress. `place` is null if it is not rewritten.
    SiteStats& site(const char* place);
    std::uint64_t launches() const;
    std::uint64_t moved_bytes() const { return fetched_bytes + reconciled_bytes + reduced_bytes; }
    /// The most frequent reason for staying home, or null.
    const std::string* reason() const;
};

class Stats {
public:
    int devices = 1;
    int opened_devices = 1;  ///< The others have had no work.
    std::uint64_t peer_bytes = 0;
    std::uint64_t link_test_bytes = 0;  ///< Part of `peer_bytes`.
    std::uint64_t fetched_bytes = 0;    ///< Part of `peer_bytes`.
    std::uint64_t plans = 0;            ///< Launches that missed the plan cache.
    std::uint64_t joins = 0;            ///< Times that a program's stream waited for the lanes.
    std::uint64_t mirror_reads = 0;     ///< Times that the host waited to read a mirror's bytes.
    std::uint64_t lane_waits = 0;       ///< Times that one lane waited for another.
    std::uint64_t inspections = 0;
    double inspection_seconds = 0;     ///< Without earlier work, fetches and loading kernels.
    std::uint64_t view_launches = 0;   ///< Split launches that used some array in the shared view.
    std::uint64_t remapped_bytes = 0;  ///< What has gone to other devices' pages for the view.
    bool has_used_view = false;        ///< Some traffic has gone uncounted.

    /// These three are kept only if there are watchers.
    std::uint64_t launch_number = 0;   ///< The number of the latest launch, from 1.
    KernelStats* launching = nullptr;  ///< Null outside a launch.
    SiteStats* launch_site = nullptr;  ///< Null outside a launch.

    /// The entry for a kernel's host stub; its full name is asked only when it is new.
    KernelStats& kernel(const void* function, FunctionRef<std::string()> name);
    /// `bytes` is negative when memory is freed.
    void count_memory(int device, std::int64_t bytes);

    /// The kernels are in the order of their first launches, which may have failed.
    const std::deque<KernelStats>& kernels() const { return kernels_; }
    std::deque<KernelStats>& kernels() { return kernels_; }
    std::int64_t peak(int device) const { return memory_[device].peak; }

private:
    struct Memory {
        std::int64_t now = 0, peak = 0;
    };

    std::deque<KernelStats> kernels_;
    std::unordered_map<const void*, KernelStats*> by_function_;
    std::array<Memory, Settings::max_devices> memory_;
};

}  // namespace gpupart::exec
