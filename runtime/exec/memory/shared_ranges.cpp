#include "runtime/exec/memory/shared_ranges.h"

#include <unistd.h>

#include <utility>

#include "runtime/exec/base/managed_variables.h"

namespace gpupart::exec {

using plan::Offset;
using plan::Region;

Region addresses_of(const void* base, Offset size) {
    const auto begin = reinterpret_cast<Offset>(base);
    return Region::range(begin, begin + size);
}

void SharedRanges::remove_overlapping(const char* base, Offset size) {
    for (auto next = by_base_.lower_bound(base + size); next != by_base_.begin();) {
        const SharedRange& old = std::prev(next)->second;
        if (old.base + old.size <= base) break;
        remove(old.on_host);
    }
}

void SharedRanges::add(SharedRange range) {
    remove_overlapping(range.base, range.size);
    remove(range.on_host);
    const char* const base = bases_[range.on_host] = range.base;
    mapped_ += !range.managed;
    by_base_.emplace(base, std::move(range));
}

void SharedRanges::add_variables() {
    for (; const ManagedVariable* const variable = managed_variable_at(variables_); ++variables_) {
        char* const base = static_cast<char*>(const_cast<void*>(variable->address()));
        if (base && variable->size > 0 && bases_.count(base) == 0)
            add({base, Offset(variable->size), true, base, {}, true});
    }
}

const char* SharedRanges::remove(const void* on_host) {
    const auto entry = bases_.extract(on_host);
    if (!entry) return nullptr;
    const char* const base = entry.mapped();
    const SharedRange range = std::move(by_base_.extract(base).mapped());
    mapped_ -= !range.managed;
    const Region addresses = addresses_of(base, range.size);
    for (Region* advised : {&placed_, &kept_on_host_, &classed_}) *advised -= addresses;
    return base;
}

const SharedRange* SharedRanges::find(const void* pointer) const {
    const char* const address = static_cast<const char*>(pointer);
    const auto next = by_base_.upper_bound(address);
    if (next == by_base_.begin()) return nullptr;
    const SharedRange& range = std::prev(next)->second;
    return address <= range.base + range.size ? &range : nullptr;
}

void SharedRanges::note_advice(const void* base, Offset size, cudaMemoryAdvise advice,
                               bool for_host) {
    // CUDA applies advice to whole pages.
    const Offset page = getpagesize(), begin = reinterpret_cast<Offset>(base);
    const Region pages = Region::range(begin / page * page, plan::round_up(begin + size, page));
    if (advice == cudaMemAdviseSetReadMostly || advice == cudaMemAdviseUnsetReadMostly)
        classed_ |= pages;
    const bool prefers = advice == cudaMemAdviseSetPreferredLocation;
    if (!prefers && advice != cudaMemAdviseUnsetPreferredLocation) return;
    placed_ |= pages;
    prefers&& for_host ? kept_on_host_ |= pages : kept_on_host_ -= pages;
}

SharedRanges& shared_ranges() {
    static SharedRanges& ranges = *new SharedRanges;
    return ranges;
}

}  // namespace gpupart::exec
