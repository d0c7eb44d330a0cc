#include "runtime/exec/memory/address_map.h"

#include <utility>

#include "runtime/exec/base/errors.h"
#include "runtime/exec/base/managed_variables.h"
#include "runtime/exec/memory/shared_storage.h"

namespace gpupart::exec {
namespace {

/// A time step seldom frees more buffers than this.
constexpr std::size_t most_legacies = 32;

cudaMemoryType memory_type(const void* pointer) {
    cudaPointerAttributes attributes{};
    attempt([&] { return cudaPointerGetAttributes(&attributes, pointer); });
    return attributes.type;
}

/// Whether an address below the allocation is one that its storage has reserved.
bool lies_just_before(const char* address, const Allocation& allocation) {
    return allocation.base() - address <= allocation.storage().surroundings.before;
}

}  // namespace

/// Whatever was tracked at new addresses has been freed out of sight, by a graph or a library.
void AddressMap::remove_overlapping(const char* base, Offset size) {
    for (auto next = by_base_.lower_bound(base + size); next != by_base_.begin();) {
        Allocation& old = std::prev(next)->second;
        if (old.symbol() || old.base() + old.size() <= base) break;
        remove(old);
    }
}

Allocation& AddressMap::add(std::unique_ptr<Storage> storage) {
    const char* const base = storage->replica(home).address;
    remove_overlapping(base, storage->size);
    shared_ranges().remove_overlapping(base, storage->size);
    allocated_bytes_ += storage->size;
    wasted_bytes_ += storage->surroundings.waste;
    Allocation& allocation = by_base_.try_emplace(base, std::move(storage), nullptr).first->second;
    allocation.number = ++added_;
    for (auto legacy = legacies_.begin(); legacy != legacies_.end(); ++legacy) {
        if (!allocation.inherit(*legacy)) continue;
        legacies_.erase(legacy);
        break;
    }
    ownerships_.set(allocation, allocation.unwritten());
    watchers_.tell(&Watcher::allocated, allocation);
    return allocation;
}

/// Makes an allocation of the managed or mapped memory at the address, unless it is one already.
void AddressMap::adopt_shared(const char* address) {
    shared_ranges().add_variables();
    const SharedRange* const range = shared_ranges().find(address);
    if (!range) return;
    const auto known = by_base_.find(range->base);
    if (known != by_base_.end() && known->second.storage().shared() &&
        known->second.storage().shared()->is(*range))
        return;
    if (!shared_with_host(range->base)) return;
    remove_overlapping(range->base, range->size);
    auto storage = std::make_unique<SharedStorage>(*range, devices_, accounts_);
    Allocation& allocation =
        by_base_.try_emplace(range->base, std::move(storage), nullptr).first->second;
    allocation.site = range->site;
    if (!range->variable) watchers_.tell(&Watcher::allocated, allocation);
}

void AddressMap::remove(Allocation& allocation) {
    watchers_.tell(&Watcher::freed, allocation);
    if (!allocation.storage().shared()) allocated_bytes_ -= allocation.size();
    wasted_bytes_ -= allocation.storage().surroundings.waste;
    ownerships_.forget(allocation);
    if (std::optional<Legacy> legacy = allocation.legacy())
        legacies_.push_front(std::move(*legacy));
    if (legacies_.size() > most_legacies) legacies_.pop_back();
    by_base_.erase(allocation.base());
}

std::vector<Allocation*> AddressMap::heap_allocations() {
    std::vector<Allocation*> all;
    for (auto& [base, allocation] : by_base_) {
        if (!allocation.symbol() && !allocation.storage().shared()) all.push_back(&allocation);
    }
    return all;
}

Allocation* AddressMap::find(const void* pointer) {
    Allocation* const allocation = find_any(pointer);
    return allocation && !allocation->storage().shared() ? allocation : nullptr;
}

Allocation* AddressMap::find_shared(const void* pointer) {
    Allocation* const allocation = find_any(pointer);
    return allocation && allocation->storage().shared() ? allocation : nullptr;
}

Allocation* AddressMap::find_any(const void* pointer) {
    const char* const address = static_cast<const char*>(pointer);
    const auto next = by_base_.upper_bound(address);
    if (next == by_base_.begin()) return nullptr;
    Allocation& allocation = std::prev(next)->second;
    return address <= allocation.base() + allocation.size() ? &allocation : nullptr;
}

Origin AddressMap::origin_of(const void* pointer) {
    const char* const address = static_cast<const char*>(pointer);
    adopt_shared(address);
    const auto end_of = [](const Allocation& a) { return a.base() + a.size(); };
    const auto above = by_base_.upper_bound(address);
    const auto below = above == by_base_.begin() ? by_base_.end() : std::prev(above);
    Allocation* const last = below == by_base_.end() ? nullptr : &below->second;
    if (last && address < end_of(*last)) {
        // Variables and shared memory have no padding, so one may begin where another ends.
        return {last, below != by_base_.begin() && end_of(std::prev(below)->second) == address};
    }
    if (last && address == end_of(*last)) return {last};

    const bool in_padding = last && address < end_of(*last) + last->padding();
    if (above == by_base_.end() || above->first - address > padding / 2) {
        return {in_padding ? last : nullptr};
    }
    if (in_padding || lies_just_before(address, above->second) ||
        memory_type(address) == cudaMemoryTypeUnregistered) {
        return {&above->second};
    }
    return {nullptr, true};
}

Clamp AddressMap::vacant_around(const Allocation& allocation) const {
    Clamp vacant{-unbounded, unbounded};
    const auto own = by_base_.find(allocation.base());
    if (own != by_base_.begin()) {
        const Allocation& before = std::prev(own)->second;
        vacant.begin = allocation.offset_of(before.base()) + before.size();
    }
    if (std::next(own) != by_base_.end()) vacant.end = allocation.offset_of(std::next(own)->first);
    return vacant;
}

bool AddressMap::admits(const void* pointer, const plan::Box& bytes) {
    const char* const address = static_cast<const char*>(pointer);
    if (plan::plainly_empty(bytes.size, bytes.spans, bytes.clamp)) return true;
    const auto above = by_base_.upper_bound(address);
    if (above != by_base_.end() && lies_just_before(address, above->second)) return false;
    if (above == by_base_.begin()) return true;
    Allocation& allocation = std::prev(above)->second;
    const Offset offset = allocation.offset_of(pointer);
    if (offset >= allocation.size() + allocation.padding() || allocation.padding() == 0)
        return true;
    if (plan::bounds_of(bytes).end > allocation.size() - offset) return false;
    allocation.note_pointer(offset);
    return true;
}

Allocation* AddressMap::find_variable(const void* symbol) {
    const auto [entry, is_new] = by_symbol_.try_emplace(symbol, nullptr);
    if (!is_new) return entry->second;
    if (const ManagedVariable* const managed = as_managed_variable(symbol)) {
        const void* const address = managed->address();
        adopt_shared(static_cast<const char*>(address));
        return entry->second = find_shared(address);
    }

    void* base = nullptr;
    std::size_t size = 0;
    devices_.select(home);
    attempt([&] { return cudaGetSymbolAddress(&base, symbol); });
    if (!base || shared_with_host(base)) return nullptr;
    devices_.check(cudaGetSymbolSize(&size, symbol));
    auto storage = std::make_unique<VariableStorage>(symbol, base, size, devices_, accounts_);
    const auto found = by_base_.try_emplace(static_cast<char*>(base), std::move(storage), symbol);
    return entry->second = &found.first->second;
}

bool AddressMap::is_host_memory(const void* pointer) {
    if (!pointer || find(pointer)) return false;
    const cudaMemoryType type = memory_type(pointer);
    return type == cudaMemoryTypeUnregistered || type == cudaMemoryTypeHost;
}

bool AddressMap::is_pageable(const void* pointer) {
    return pointer && !find(pointer) && memory_type(pointer) == cudaMemoryTypeUnregistered;
}

bool shared_with_host(const void* pointer) {
    const cudaMemoryType type = memory_type(pointer);
    return type == cudaMemoryTypeManaged || type == cudaMemoryTypeHost;
}

}  // namespace gpupart::exec
