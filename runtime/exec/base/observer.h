// Lets whatever stands in for CUDA watch the footprints that the runtime relies on.
//
// The simulator installs an observer and holds every load and store of the next launch against it.
// Without an observer the runtime computes none of this.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpupart::exec {

/// The device addresses [begin, end).
struct AddressRange {
    std::uintptr_t begin, end;
};

/// One partition's footprint, in the addresses of the replicas that it runs on. Each list is sorted
/// and its ranges do not overlap.
struct ObservedFootprint {
    std::string kernel;
    std::vector<AddressRange> may_read, may_write, must_write, reduce;
    int partition = 0;  ///< A launch's partitions are announced in order, from 0.
    /// The kernel also follows pointers that it loads, so it may read, or write too, anywhere.
    bool reads_anywhere = false, writes_anywhere = false;
    int partitions = 1;  ///< The launch has so many.
};

/// Called on the launching thread just before the CUDA launch call that the footprint describes.
using FootprintObserver = void (*)(const ObservedFootprint&);

/// Set before main, if at all.
inline FootprintObserver footprint_observer = nullptr;

/// Called once at exit with the bytes that the runtime moved between GPUs, link tests included.
/// Not called if devices shared a GPU, if the program drove several GPUs itself, or if kernels
/// have used the shared view, whose traffic the runtime cannot count.
using TrafficObserver = void (*)(std::uint64_t bytes);

/// Set before main, if at all.
inline TrafficObserver traffic_observer = nullptr;

}  // namespace gpupart::exec
