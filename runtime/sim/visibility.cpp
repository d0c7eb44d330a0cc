#include "runtime/sim/visibility.h"

#include <algorithm>

#include "runtime/sim/stop.h"

namespace gpupart::sim {
namespace {

/// A store arrives in the end, so that a thread that polls for it goes on.
constexpr unsigned max_stale_loads = 64;
/// No instruction stores more, and the parts of one store arrive together.
constexpr Word widest_store = 16;

void raise(std::vector<Word>& moments, std::size_t index, Word moment) {
    if (index >= moments.size()) moments.resize(index + 1);
    moments[index] = std::max(moments[index], moment);
}

/// The bytes of the word at `address` that an access has, as bits.
std::uint8_t bytes_in(Word address, Word host, Word size) {
    const Word begin = std::max(host, address) - address;
    const Word end = std::min<Word>(host + size - address, 4);
    return (1U << end) - (1U << begin);
}

}  // namespace

bool Visibility::Reach::covers(unsigned rank, Word moment) const {
    const unsigned warp = rank / warp_size;
    return moment <= block || (warp < warps.size() && moment <= warps[warp]) ||
           (rank < threads.size() && moment <= threads[rank]);
}

void Visibility::Reach::extend(const Thread& thread) {
    block = std::max(block, thread.met_block);
    raise(warps, thread.rank / warp_size, thread.met_warp);
    raise(threads, thread.rank, present_moment);
}

void Visibility::Reach::join(const Reach& other) {
    block = std::max(block, other.block);
    for (std::size_t i = 0; i < other.warps.size(); ++i) raise(warps, i, other.warps[i]);
    for (std::size_t i = 0; i < other.threads.size(); ++i) raise(threads, i, other.threads[i]);
}

Word Visibility::access(const AccessSite& site, Word host, Word size, Detours& detours) {
    if (site.kind == AccessKind::read) {
        const Word source = load(site, host, size, detours);
        if (site.scope != Scope::none && source == host) look(host);
        return source;
    }
    // An atomic operation works on the newest value, and any store replaces that value.
    for (Word word = host / word_size; word * word_size < host + size; ++word) publish(word);
    if (site.scope != Scope::none) signal(host);
    if (is_atomic(site.kind))
        look(host);
    else if (site.scope != Scope::system)
        store(host, size);
    return host;
}

void Visibility::fence(Scope scope, Location location) {
    BlockRecord& block = running_record();
    std::vector<BlockRecord*>& awaiting = awaiting_[block.gpu];
    if (scope == Scope::block) {
        block.block_fence = present_moment;
        return;
    }
    Reach& reach = scope == Scope::system ? block.published : block.device_fenced;
    reach.extend(running_thread());
    reach.block = std::max(reach.block, block.block_fence);
    if (scope == Scope::device) {
        block.device_fence = ++present_moment;
        block.device_fence_location = location;
        if (!std::exchange(block.awaits_system_fence, true)) awaiting.push_back(&block);
        return;
    }
    for (BlockRecord* other : awaiting) {
        other->published.join(other->device_fenced);
        other->awaits_system_fence = false;
    }
    awaiting.clear();
}

Visibility::BlockRecord& Visibility::running_record() {
    const Block& block = running_block();
    if (last_block_.second == nullptr || last_block_.first != block.serial) {
        last_block_ = {block.serial, &blocks_[block.serial]};
        last_block_.second->gpu = running_gpu();
        last_block_.second->index = block.index;
    }
    return *last_block_.second;
}

Visibility::Store* Visibility::store_at(Word word, bool create) {
    auto page = pages_.find(word / words_per_page);
    if (page == pages_.end()) {
        if (!create) return nullptr;
        page = pages_.emplace(word / words_per_page, std::make_unique<Page>()).first;
    }
    return &(*page->second)[word % words_per_page];
}

void Visibility::publish(Word word) {
    constexpr Word group = widest_store / word_size;
    Store* const store = store_at(word, false);
    if (store == nullptr || store->block == nullptr) return;
    Store* const first = store - word % group;
    for (Store* part = first; part != first + group; ++part)
        if (part->moment == store->moment) part->block = nullptr;
}

void Visibility::store(Word host, Word size) {
    BlockRecord& block = running_record();
    const auto rank = static_cast<std::uint16_t>(running_thread().rank);
    ++present_moment;
    for (Word word = host / word_size; word * word_size < host + size; ++word) {
        Store& store = *store_at(word, true);
        store = {&block, present_moment, {}, rank, bytes_in(word * word_size, host, size), 0};
        const auto* present = reinterpret_cast<const unsigned char*>(word * word_size);
        for (Word i = 0; i < word_size; ++i)
            if ((store.bytes >> i & 1) != 0) store.replaced[i] = present[i];
    }
}

Word Visibility::load(const AccessSite& site, Word host, Word size, Detours& detours) {
    const auto for_each_store = [&](auto visit) {
        for (Word word = host / word_size; word * word_size < host + size; ++word) {
            Store* const store = store_at(word, false);
            if (store == nullptr || store->block == nullptr) continue;
            const unsigned bytes = store->bytes & bytes_in(word * word_size, host, size);
            if (bytes != 0) visit(word, *store, bytes);
        }
    };
    bool stale = false;
    for_each_store([&](Word word, Store& store, unsigned /*bytes*/) {
        const bool own = store.block->gpu == running_gpu();
        // What a thread has seen must not vanish again, and it may pass a signal on.
        if (own ? site.scope != Scope::none : !misses(site, host - site.storage + site.base, store))
            publish(word);
        else if (!own)
            stale = true;
    });
    if (!stale) return host;
    const auto* newest = reinterpret_cast<const unsigned char*>(host);
    unsigned char* const seen = detours.load({newest, newest + size});
    for_each_store([&](Word word, const Store& store, unsigned bytes) {
        for (Word i = 0; i < word_size && store.block->gpu != running_gpu(); ++i)
            if ((bytes >> i & 1) != 0) seen[word * word_size + i - host] = store.replaced[i];
    });
    return reinterpret_cast<Word>(seen);
}

bool Visibility::misses(const AccessSite& site, Word address, Store& store) {
    const BlockRecord &writer = *store.block, &reader = running_record();
    if (writer.published.covers(store.rank, store.moment) || writer.last_signal < store.moment ||
        reader.last_look < store.moment)
        return false;
    const auto was_received = [&](const auto& signal) {
        const auto [where, fence] = signal.first;
        const auto look = reader.looks.find(where);
        return fence > store.moment && look != reader.looks.end() && look->second > signal.second;
    };
    if (writer.device_fenced.covers(store.rank, store.moment) &&
        std::any_of(writer.fenced_signals.begin(), writer.fenced_signals.end(), was_received))
        stop(describe_thread(site.location), " reads ", Hex{address},
             " after a signal from block (", writer.index.x, ",", writer.index.y, ",",
             writer.index.z, ") on GPU ", writer.gpu, ", which wrote it, but the fence at ",
             writer.device_fence_location.file, ":", writer.device_fence_location.line,
             " holds only on that GPU: it needs __threadfence_system");
    return ++store.stale_loads <= max_stale_loads;
}

void Visibility::signal(Word host) {
    BlockRecord& block = running_record();
    block.last_signal = ++present_moment;
    if (!block.awaits_system_fence) return;
    block.fenced_signals.try_emplace({host, block.device_fence}, present_moment);
    fenced_signals_.insert(host);
}

void Visibility::look(Word host) {
    BlockRecord& block = running_record();
    block.last_look = ++present_moment;
    if (fenced_signals_.count(host) != 0) block.looks[host] = present_moment;
}

}  // namespace gpupart::sim
