#include "runtime/sim/memory.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "runtime/sim/stop.h"

namespace gpupart::sim {
namespace {

constexpr std::uint64_t alignment = 512;
constexpr std::uint64_t gap = std::uint64_t{1} << 20;
constexpr std::uint64_t reservation_size = std::uint64_t{16} << 30;
constexpr std::uint64_t small_backing = std::uint64_t{64} << 10;

/// This GPU's fresh memory is zero, which is the garbage that a program is most likely to store by
/// chance.
constexpr int zeroed_gpu = 1;

bool counts_against_gpu(MemoryKind kind) {
    return kind == MemoryKind::device || kind == MemoryKind::pool ||
           kind == MemoryKind::device_pages;
}

/// Programs reach such memory only through mappings.
bool is_backing(MemoryKind kind) {
    return kind == MemoryKind::device_pages || kind == MemoryKind::host_pages;
}

}  // namespace

void fill_with_garbage(unsigned char* bytes, std::uint64_t count, std::uint64_t seed) {
    std::uint64_t state = (seed + 1) * 0x9e3779b97f4a7c15;
    for (std::uint64_t offset = 0; offset < count; offset += sizeof state) {
        state ^= state << 13;  // Marsaglia's xorshift.
        state ^= state >> 7;
        state ^= state << 17;
        std::memcpy(bytes + offset, &state, std::min(sizeof state, count - offset));
    }
}

unsigned char* Allocation::bytes(std::uint64_t offset, std::uint64_t count) {
    for (std::uint64_t chunk = offset / chunk_size;
         chunk < unfilled.size() && chunk * chunk_size < offset + count; ++chunk) {
        if (!unfilled[chunk]) continue;
        unfilled[chunk] = false;
        std::uint64_t begin = chunk * chunk_size;
        fill_with_garbage(storage + begin, std::min(chunk_size, size - begin),
                          begin + size * max_gpus + gpu);
    }
    return storage + offset;
}

const char* Allocation::permission() const {
    if (kind == MemoryKind::mapped) return "access from cuMemSetAccess";
    return pool != nullptr ? "access to that pool" : "peer access";
}

std::string Allocation::describe(std::uint64_t offset) const {
    std::string what = variable != nullptr
                           ? concat("'", variable->name, "'")
                           : concat("a ", freed ? "freed " : "", size, "-byte allocation");
    if (on_gpu()) return concat("byte ", offset, " of ", what, " on GPU ", gpu);
    return concat("byte ", offset, " of ", what, on_host() ? " in pinned" : " in managed",
                  " memory");
}

Memory::Memory(const Settings& settings) : settings_(settings), charged_(settings.gpus) {
    for (int gpu = 0; gpu < settings.gpus; ++gpu)
        used_.push_back(std::min(settings.taken.of(gpu, 0), settings.memory));
}

bool Memory::charge(int gpu, std::uint64_t size) {
    if (size > settings_.memory - used_[gpu]) return false;
    used_[gpu] += size;
    charged_[gpu] += size;
    return true;
}

Allocation* Memory::allocate(MemoryKind kind, int gpu, std::uint64_t size) {
    if (counts_against_gpu(kind) && (++device_allocations_ == settings_.failing_allocation ||
                                     size > settings_.memory - used_[gpu]))
        return nullptr;
    size = std::max<std::uint64_t>(size, 1);
    bool host_visible = kind == MemoryKind::pinned || kind == MemoryKind::managed;
    bool guarded = host_visible && settings_.stop_on_host_race;
    const bool small = is_backing(kind) && size <= small_backing;
    auto [pages, view] =
        guarded ? Pages::twins(size) : std::pair(small ? Pages() : Pages(size), Pages());
    if (!small && pages.data() == nullptr) return nullptr;
    Word address = host_visible ? reinterpret_cast<Word>((guarded ? view : pages).data())
                                : address_for(kind, gpu, size);
    if (address == 0) return nullptr;

    Allocation& allocation = allocations_[address] = {kind, gpu, address, size};
    if (small) allocation.small_storage.resize(size);
    allocation.storage = small ? allocation.small_storage.data() : pages.data();
    allocation.pages = std::move(pages);
    allocation.view = std::move(view);
    if (!host_visible && kind != MemoryKind::variable) {
        if (gpu != zeroed_gpu)
            allocation.unfilled.assign((size + Allocation::chunk_size - 1) / Allocation::chunk_size,
                                       true);
        if (settings_.stop_on_unwritten && kind != MemoryKind::heap)
            allocation.written = std::make_unique<ByteSet>(size);
    }
    if (counts_against_gpu(kind)) used_[gpu] += size;
    return &allocation;
}

Allocation* Memory::adopt(MemoryKind kind, int gpu, void* memory, std::uint64_t size) {
    auto address = reinterpret_cast<Word>(memory);
    if (is_taken(address, size)) return nullptr;
    Allocation& allocation = allocations_[address] = {kind, gpu, address, size};
    allocation.storage = static_cast<unsigned char*>(memory);
    return &allocation;
}

void Memory::free(Allocation& allocation) {
    if (allocation.backing != nullptr) {
        std::vector<Allocation*>& mappings = allocation.backing->mappings;
        mappings.erase(std::find(mappings.begin(), mappings.end(), &allocation));
    }
    if (allocation.kind == MemoryKind::registered || allocation.kind == MemoryKind::mapped) {
        allocations_.erase(allocations_.find(allocation.address));
        return;
    }
    if (counts_against_gpu(allocation.kind)) used_[allocation.gpu] -= allocation.size;
    allocation.freed = true;
    allocation.history = {};
    allocation.written.reset();
    allocation.touched.clear();
    allocation.small_storage = std::vector<unsigned char>();
    allocation.view.seal();
    if (allocation.on_gpu() || allocation.view.data() != nullptr)
        allocation.pages = {};
    else
        allocation.pages.seal();
}

void Memory::free_all_of(int gpu) {
    used_[gpu] -= std::exchange(charged_[gpu], 0);
    for (auto next = allocations_.begin(); next != allocations_.end();) {
        Allocation& allocation = (next++)->second;
        bool managed_variable = allocation.variable != nullptr && !allocation.on_gpu();
        if (allocation.gpu == gpu && !allocation.freed && !managed_variable) free(allocation);
    }
}

Allocation* Memory::find(std::uint64_t address) {
    auto next = allocations_.upper_bound(address);
    if (next == allocations_.begin()) return nullptr;
    Allocation& allocation = std::prev(next)->second;
    return allocation.holds(address, 1) ? &allocation : nullptr;
}

bool Memory::is_taken(std::uint64_t address, std::uint64_t size) {
    auto next = allocations_.lower_bound(address);
    return find(address) != nullptr || (next != allocations_.end() && next->first - address < size);
}

Allocation* Memory::find_live(const void* address) {
    Allocation* allocation = find(address);
    return allocation != nullptr && !allocation->freed ? allocation : nullptr;
}

Allocation* Memory::find_start(const void* address, std::initializer_list<MemoryKind> kinds) {
    auto found = allocations_.find(reinterpret_cast<Word>(address));
    if (found == allocations_.end()) return nullptr;
    Allocation& allocation = found->second;
    bool wanted = std::find(kinds.begin(), kinds.end(), allocation.kind) != kinds.end();
    return wanted && !allocation.freed && allocation.variable == nullptr ? &allocation : nullptr;
}

bool Memory::is_device_address(std::uint64_t address) const {
    return std::any_of(reservations_.begin(), reservations_.end(), [&](const Pages& pages) {
        return address - reinterpret_cast<Word>(pages.data()) < pages.size();
    });
}

std::string Memory::describe_stray(std::uint64_t address) {
    if (const Allocation* allocation = find(address))
        return concat(
            allocation->freed ? "freed memory: " : "which runs into unmapped memory from ",
            allocation->describe(address - allocation->address));
    auto next = allocations_.upper_bound(address);
    if (next != allocations_.begin()) {
        const Allocation& before = std::prev(next)->second;
        if (address - before.address - before.size < gap / 2)
            return concat("unmapped memory: ", before.describe(address - before.address));
    }
    if (next != allocations_.end() && next->first - address < gap / 2)
        return concat("unmapped memory: ", next->first - address, " bytes before ",
                      next->second.describe(0));
    return is_device_address(address) ? "unmapped memory" : "memory that is unmapped on the GPU";
}

std::uint64_t Memory::address_for(MemoryKind kind, int gpu, std::uint64_t size) {
    if (is_backing(kind)) return reserve_addresses(size, false);
    if (!settings_.reuses_addresses) return reserve_addresses(size);
    for (const auto& [address, old] : allocations_)
        if (old.freed && old.kind == kind && old.gpu == gpu && old.size == size) return address;
    return reserve_addresses(size);
}

std::uint64_t Memory::reserve_addresses(std::uint64_t size, bool with_gap) {
    // The last allocation that a program can point to keeps the gap that follows it.
    const std::uint64_t before = std::exchange(gap_owed_, with_gap) || with_gap ? gap : 0;
    std::uint64_t needed = before + round_up(size, alignment);
    if (reservations_.empty() || reserved_ + needed + gap > reservations_.back().size()) {
        Pages pages(std::max(reservation_size, needed + gap), PROT_NONE);
        if (pages.data() == nullptr) pages = Pages(needed + gap, PROT_NONE);
        if (pages.data() == nullptr) return 0;
        reservations_.push_back(std::move(pages));
        reserved_ = 0;
    }
    Word address = reinterpret_cast<Word>(reservations_.back().data()) + reserved_ + before;
    reserved_ += needed;
    return address;
}

}  // namespace gpupart::sim
