// Accounts for the memory that the program and the runtime take on each device.
//
// Work that is still running may be using memory that is no longer wanted. Such memory is
// *retired*, and is given back the next time that the host has waited for all work anyway.
#pragma once

#include <memory>
#include <vector>

#include "runtime/exec/base/stats.h"
#include "runtime/exec/devices/devices.h"
#include "runtime/exec/devices/paged_range.h"

namespace gpupart::exec {

class DeviceMemory {
public:
    /// `limit` is the most that each device may take, or 0 for no limit.
    DeviceMemory(Devices& devices, Offset limit, Stats& stats)
        : devices_(devices), stats_(stats), limit_(limit), used_(devices.count()) {}
    DeviceMemory(const DeviceMemory&) = delete;
    DeviceMemory& operator=(const DeviceMemory&) = delete;
    ~DeviceMemory() { release_retired(); }

    /// Null if the device has too little free memory.
    char* allocate(DeviceId device, Offset size);
    void release(DeviceId device, char* address, Offset size);

    Offset limit() const { return limit_; }
    Offset used(DeviceId device) const { return used_[device]; }
    bool within_limit(DeviceId device, Offset more) const {
        return limit_ == 0 || more <= limit_ - used_[device];
    }
    /// These two count memory that did not come from `allocate`.
    void count(DeviceId device, Offset bytes);
    void count_release(DeviceId device, Offset bytes) {
        count(device, -bytes);
        ++releases_;
    }
    /// Counts the times that memory was given back. While it stays the same, so do all replicas.
    std::uint64_t releases() const { return releases_; }

    /// Counts the times that memory was taken from an allocation or a buffer that lives on.
    std::uint64_t evictions() const { return evictions_; }
    void count_eviction() { ++evictions_; }

    /// Notes that the device had too little memory for something, so that eviction starts there.
    /// Returns false.
    bool run_short(DeviceId device) {
        last_short_ = device;
        return false;
    }
    DeviceId last_short() const { return last_short_; }

    void retire(DeviceId device, char* address, Offset size) {
        if (address) retired_.push_back({device, address, size, nullptr});
    }
    void retire(DeviceId device, std::unique_ptr<PagedRange> pages) {
        if (pages) retired_.push_back({device, nullptr, pages->own().size(), std::move(pages)});
    }
    bool has_retired() const { return !retired_.empty(); }
    Offset retired_bytes() const;
    /// No work may be using that memory, on the lanes or in the program's streams.
    void release_retired();

private:
    struct Retired {
        DeviceId device;
        char* address;
        Offset size;
        std::unique_ptr<PagedRange> pages;
    };

    Devices& devices_;
    Stats& stats_;
    Offset limit_;
    std::vector<Offset> used_;  ///< By device.
    std::vector<Retired> retired_;
    DeviceId last_short_ = home;
    std::uint64_t releases_ = 0, evictions_ = 0;
};

}  // namespace gpupart::exec
