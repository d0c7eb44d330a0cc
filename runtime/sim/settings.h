// The machine to simulate, as the GPUPART_SIM_* variables describe it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string>

namespace gpupart::sim {

constexpr int max_gpus = 64;

enum class PeerAccess {
    on,
    off,
    broken,  ///< It can be enabled, but loses the data of copies, loads and stores.
};

/// A route is one use of peer access. It has one bit from each line below: the means, the kind of
/// memory, and whether the data goes to a GPU of a higher or a lower number.
struct Route {
    static constexpr unsigned copies = 1, loads = 2, stores = 4;
    static constexpr unsigned plain = 8, pages = 16;
    static constexpr unsigned up = 32, down = 64;
};

/// A figure in which one GPU differs from the others.
struct Oddity {
    int gpu = -1;
    std::uint64_t value = 0;

    std::uint64_t of(int asked, std::uint64_t usual) const { return asked == gpu ? value : usual; }
};

/// The numbers from `first` to `last`.
struct Interval {
    std::uint64_t first = 1, last = 0;

    bool holds(std::uint64_t number) const { return first <= number && number <= last; }
};

struct Settings {
    int gpus = 4;
    int home = 0;
    int unavailable = -1;
    int without_paging = -1;
    /// A build with CUDA 12.2 also runs what CUDA 12.9 has compiled.
    int driver_version = CUDART_VERSION < 12090 ? 12090 : CUDART_VERSION;
    PeerAccess peer = PeerAccess::on;
    unsigned broken_routes = 0;  ///< A route is broken if all of its bits are here.
    bool nvlink = true;          ///< Only this link has native atomic operations.
    std::uint64_t page = 4096;   ///< The granularity of virtual memory.
    int max_peers = 8;
    std::uint64_t memory = std::uint64_t{16} << 30;
    std::uint64_t host_pages = std::uint64_t{16} << 30;  ///< What cuMemCreate gets of the host.
    Oddity taken;                  ///< The bytes of memory that other processes hold.
    Oddity busy;                   ///< Other processes get this percentage of the time.
    Oddity clock;                  ///< The clock runs at this percentage of the other GPUs' rate.
    std::uint64_t code_size = 0;   ///< What loading a kernel takes of a GPU's memory.
    std::uint64_t local_size = 0;  ///< The local memory of each thread of each kernel.
    std::uint64_t failing_allocation = 0;  ///< Allocations are counted from 1.
    Interval failing_grants;     ///< Grants of a mapping to another GPU are counted from 1.
    Interval failing_launches;   ///< The launches of `failing_kernel` are counted from 1.
    std::string failing_kernel;  ///< This is any part of the kernel's name.
    int slowdown = 1;            ///< It multiplies the times between events.
    /// Without this no GPU has concurrentManagedAccess, and registered memory need not be portable.
    bool full_sharing = true;
    std::uint64_t seed = 1;  ///< It chooses the order in which partitions take turns.
    bool callbacks_beside = false;
    bool reuses_addresses = false;
    bool stop_on_unwritten = false;
    bool stop_on_host_race = false;
    bool stop_on_bad_stream = true;
    std::string stats_file;

    /// Whether data is lost that goes between these GPUs by one of the means of a Route.
    bool breaks(unsigned means, bool mapped, int from, int to) const {
        const unsigned route =
            means | (mapped ? Route::pages : Route::plain) | (to > from ? Route::up : Route::down);
        return (broken_routes & route) == route;
    }
};

/// `environment` is a null-terminated list of NAME=VALUE. Stops the program on a bad setting.
Settings read_settings(const char* const* environment);

}  // namespace gpupart::sim
