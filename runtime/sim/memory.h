// The one address space that the host and all simulated GPUs share.
//
// Device addresses are reserved in the host process but not backed, so host code that follows one
// faults as it would with a real GPU; the bytes lie elsewhere, in the allocation's storage. Pinned
// and managed memory is its own storage. No address is used twice, and a gap follows each device
// allocation, so a stale or stray pointer never lands in live memory by luck.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/sim/abi.h"
#include "runtime/sim/byte_set.h"
#include "runtime/sim/history.h"
#include "runtime/sim/pages.h"
#include "runtime/sim/settings.h"

namespace gpupart::sim {

using GpuSet = std::bitset<max_gpus>;

/// Peer access does not open a pool's memory, which has grants of its own.
struct Pool {
    int gpu;
    GpuSet granted;
    std::uint64_t release_threshold = 0;
    bool destroyed = false;
};

/// Addresses that were reserved for mappings.
struct MappableRange {
    std::uint64_t size;
    GpuSet owners = {};  ///< Pages of these GPUs have been mapped in it.
};

enum class MemoryKind {
    device,
    pool,
    device_pages,
    host_pages,
    mapped,
    variable,
    heap,
    managed,
    pinned,
    registered
};

/// What has been asked for one page of managed memory. No page really moves.
struct PageAdvice {
    static constexpr std::uint64_t page_size = 4096;

    int read_mostly = 0, preferred = cudaInvalidDeviceId, prefetched = cudaInvalidDeviceId;
};

/// What a running kernel has touched of one allocation.
struct Touched {
    std::array<std::unique_ptr<ByteSet>, 4> bytes;  ///< There is a set for each AccessKind.
    bool in_use = false;
};

struct Allocation {
    /// Fresh memory is filled with garbage in chunks of this size, as it is first used.
    static constexpr std::uint64_t chunk_size = std::uint64_t{4} << 20;

    MemoryKind kind;
    /// This GPU has the memory, or for pinned and managed memory, was current when it was
    /// allocated.
    int gpu;
    std::uint64_t address, size;
    bool freed = false;
    unsigned host_flags = 0;
    Pool* pool = nullptr;
    const Variable* variable = nullptr;

    /// A mapping shows the storage of its backing, but only to the GPUs that are granted access.
    Allocation* backing = nullptr;
    const MappableRange* range = nullptr;
    GpuSet granted = {};
    std::vector<Allocation*> mappings = {};  ///< This allocation is the backing of these.

    unsigned char* storage = nullptr;
    Pages pages = {};
    std::vector<unsigned char> small_storage = {};  ///< Small pages need no system call.
    Pages view = {};  ///< Where the host sees the storage, if a HostGuard is to watch that.
    std::vector<bool> unfilled = {};  ///< These chunks still await their garbage. It may be empty.

    std::vector<PageAdvice> advice = {};  ///< It is empty until a page has any.

    History history = {};
    /// This has all bytes that were ever written. It is null unless a check needs it.
    std::shared_ptr<ByteSet> written = {};
    /// Each of the kernels that run together has its own entry. They are kept for later kernels.
    std::vector<Touched> touched = {};

    bool on_host() const { return kind == MemoryKind::pinned || kind == MemoryKind::registered; }
    bool on_gpu() const { return !on_host() && kind != MemoryKind::managed; }
    /// Whether it is a mapping in a range that is spread over several GPUs.
    bool is_spread() const { return range != nullptr && range->owners.count() > 1; }
    bool holds(std::uint64_t begin, std::uint64_t count) const {
        return begin - address <= size && count <= size - (begin - address);
    }

    /// Calls `visit` with the advice of each page that has some of these bytes.
    template <typename Visit>
    void for_each_page(const void* first, std::uint64_t count, Visit visit) {
        constexpr std::uint64_t page = PageAdvice::page_size;
        const std::uint64_t offset = reinterpret_cast<Word>(first) - address;
        advice.resize(size / page + 1);
        for (std::uint64_t i = offset / page; i * page < offset + count; ++i) visit(advice[i]);
    }

    /// The storage of `count` bytes at `offset`.
    unsigned char* bytes(std::uint64_t offset, std::uint64_t count);

    /// Names the permission that a GPU lacks if it cannot access the allocation.
    const char* permission() const;
    /// "byte 16 of a 4096-byte allocation on GPU 1"
    std::string describe(std::uint64_t offset) const;
};

class Memory {
public:
    explicit Memory(const Settings& settings);

    /// Returns null if the GPU or the host is out of memory, or if this allocation is set to fail.
    Allocation* allocate(MemoryKind kind, int gpu, std::uint64_t size);
    /// The address for a new allocation: that of a like one that was freed, if the settings reuse
    /// addresses, or else a fresh one. Returns zero if the host has too few.
    std::uint64_t address_for(MemoryKind kind, int gpu, std::uint64_t size);
    /// Sets device addresses aside for ever. Returns zero if the host has too few.
    std::uint64_t reserve_addresses(std::uint64_t size, bool with_gap = true);
    /// Makes an allocation of memory that the program owns. Returns null if that overlaps another.
    Allocation* adopt(MemoryKind kind, int gpu, void* memory, std::uint64_t size);
    void free(Allocation& allocation);
    void free_all_of(int gpu);
    /// Takes memory for the driver's own use, until the GPU is reset. Returns false if there is too
    /// little.
    bool charge(int gpu, std::uint64_t size);

    /// The allocation, live or freed, that holds the address.
    Allocation* find(std::uint64_t address);
    Allocation* find(const void* address) { return find(reinterpret_cast<Word>(address)); }
    /// Whether any allocation, live or freed, has some of these addresses.
    bool is_taken(std::uint64_t address, std::uint64_t size);
    Allocation* find_live(const void* address);
    /// The live allocation of one of these kinds that begins at the address.
    Allocation* find_start(const void* address, std::initializer_list<MemoryKind> kinds);
    /// Whether the address is set aside for device memory, allocated or not.
    bool is_device_address(std::uint64_t address) const;
    /// Says what lies at an address that is not all inside live memory.
    std::string describe_stray(std::uint64_t address);

    std::uint64_t used(int gpu) const { return used_[gpu]; }

private:
    const Settings& settings_;
    std::map<std::uint64_t, Allocation> allocations_;
    std::vector<Pages> reservations_;
    std::uint64_t reserved_ = 0;  ///< This much of the last reservation is taken.
    bool gap_owed_ = false;
    /// Each GPU has an entry. What is charged also counts as used.
    std::vector<std::uint64_t> used_, charged_;
    std::uint64_t device_allocations_ = 0;
};

/// Fills memory with bytes that depend on `seed`, and that no program is likely to store.
void fill_with_garbage(unsigned char* bytes, std::uint64_t count, std::uint64_t seed);

}  // namespace gpupart::sim
