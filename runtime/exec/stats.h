// What GPUPART_STATS reports: where launches ran and why, the bytes moved, and peak memory.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/exec/function_ref.h"

namespace gpupart::exec {

struct KernelStats {
    std::string name;
    std::uint64_t split_launches = 0;
    std::uint64_t fetched_bytes = 0;  ///< Moved between devices so that its launches could start.
    std::map<std::string, std::uint64_t, std::less<>> home_launches;  ///< By reason.

    void count_home_launch(std::string_view reason);
    std::uint64_t launches() const;
    /// The most frequent reason for staying home, or null.
    const std::string* reason() const;
};

class Stats {
public:
    int devices = 1;
    std::uint64_t peer_bytes = 0;
    std::uint64_t link_test_bytes = 0;  ///< Part of `peer_bytes`.
    std::uint64_t fetched_bytes = 0;    ///< Part of `peer_bytes`.
    std::uint64_t plans = 0;            ///< Launches that missed the plan cache.
    std::uint64_t joins = 0;            ///< Times that a program's stream waited for the lanes.
    std::uint64_t lane_waits = 0;       ///< Times that one lane waited for another.

    /// The entry for a kernel's host stub; `name` is asked only when it is new.
    KernelStats& kernel(const void* function, FunctionRef<std::string()> name);
    /// `bytes` is negative when memory is freed.
    void count_memory(int device, std::int64_t bytes);

    std::string json() const;
    std::string table() const;
    /// Writes the JSON to a file, or the table to stderr if the path is "-".
    void write(const std::string& path) const;

private:
    struct Memory {
        std::int64_t now = 0, peak = 0;
    };

    std::int64_t peak(int device) const;

    std::deque<KernelStats> kernels_;  ///< In the order of their first launches.
    std::unordered_map<const void*, KernelStats*> by_function_;
    std::vector<Memory> memory_;
};

}  // namespace gpupart::exec
