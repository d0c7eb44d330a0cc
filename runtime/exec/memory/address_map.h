// Keeps the program's allocations and variables, and finds them by address.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "runtime/exec/base/watcher.h"
#include "runtime/exec/memory/device_memory.h"
#include "runtime/exec/memory/ownerships.h"
#include "runtime/exec/memory/texel_objects.h"

namespace gpupart::exec {

/// The allocation that a kernel's pointer was derived from.
struct Origin {
    Allocation* allocation = nullptr;
    bool doubtful = false;  ///< The pointer may also have been derived from a neighbour.
};

class AddressMap {
public:
    AddressMap(Devices& devices, DeviceMemory& accounts, Ownerships& ownerships,
               const Watchers& watchers)
        : devices_(devices), accounts_(accounts), ownerships_(ownerships), watchers_(watchers) {}

    /// Tracks what the program has just allocated. None of its bytes has a holder yet.
    Allocation& add(std::unique_ptr<Storage> storage);
    /// Stops tracking an allocation, which retires its replicas.
    void remove(Allocation& allocation);

    /// The allocation that a pointer points into or just past, or null. Copies leave managed and
    /// mapped memory to CUDA, so only the second finds that, once a kernel has used it.
    Allocation* find(const void* pointer);
    Allocation* find_shared(const void* pointer);
    /// Finds memory of both kinds, also for a pointer that lies a little outside, as `p - 1` does.
    Origin origin_of(const void* pointer);
    /// Null for an address that is no variable. A managed one is found only by its ManagedVariable.
    Allocation* find_variable(const void* symbol);
    /// The offsets from the allocation's start that lie between its two neighbours.
    Clamp vacant_around(const Allocation& allocation) const;
    /// Whether CUDA would accept a copy of these bytes if allocations had no padding. Notes the
    /// pointer if so.
    bool admits(const void* pointer, const plan::Box& bytes);
    /// Whether the pointer is to pageable or pinned memory of the host's.
    bool is_host_memory(const void* pointer);
    bool is_pageable(const void* pointer);

    /// The textures and surfaces, each of which stands for an address.
    TexelObjects& objects() { return objects_; }

    /// All allocations but the variables and those that the host shares.
    std::vector<Allocation*> heap_allocations();
    /// How many allocations have been added so far.
    std::uint64_t added() const { return added_; }
    /// What the program has asked for, and what padding and margins would add to that at home.
    Offset allocated_bytes() const { return allocated_bytes_; }
    Offset wasted_bytes() const { return wasted_bytes_; }

private:
    Allocation* find_any(const void* pointer);
    void adopt_shared(const char* address);
    void remove_overlapping(const char* base, Offset size);

    Devices& devices_;
    DeviceMemory& accounts_;
    Ownerships& ownerships_;
    const Watchers& watchers_;
    std::map<const char*, Allocation> by_base_;
    std::unordered_map<const void*, Allocation*> by_symbol_;
    TexelObjects objects_{devices_};
    Offset allocated_bytes_ = 0, wasted_bytes_ = 0;
    std::uint64_t added_ = 0;
    std::deque<Legacy> legacies_;  ///< The latest first.
};

/// Whether the host can touch the memory without a CUDA call: it is managed, or pinned and mapped.
bool shared_with_host(const void* pointer);

}  // namespace gpupart::exec
