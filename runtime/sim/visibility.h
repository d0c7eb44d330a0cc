// Which stores of one launch's partitions the other GPUs are sure to see.
//
// Memory always has the newest value. A store is also remembered, with the bytes that it replaced,
// until a fence of system scope publishes it. Such a fence publishes its own thread's stores, those
// that a barrier or a warp operation has put before it, and those that a narrower fence has shown
// to its block or its GPU.
//
// A signal is an atomic operation or a volatile store. Suppose that a block stores and then
// signals, and that a block of another GPU looks at a signal and then loads what is still
// unpublished. If a fence of device scope was meant to publish the store, the program is stopped.
// Without any fence the race may be a benign one, so the load gets the old bytes, as it may on real
// GPUs. Every other load gets the newest bytes.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "runtime/sim/detours.h"
#include "runtime/sim/grid.h"
#include "runtime/sim/settings.h"

namespace gpupart::sim {

class Visibility {
public:
    /// Follows an access that the running thread is about to make at a host address. Returns where
    /// to make it, which for a load may be a buffer with old bytes.
    Word access(const AccessSite& site, Word host, Word size, Detours& detours);
    void fence(Scope scope, Location location);

private:
    /// Some of a block's stores: those up to a moment, for the block, each warp and each thread.
    struct Reach {
        Word block = 0;
        std::vector<Word> warps, threads;

        bool covers(unsigned rank, Word moment) const;
        /// Adds all the stores that come before the thread's present instruction.
        void extend(const Thread& thread);
        void join(const Reach& other);
    };

    struct BlockRecord {
        int gpu = 0;
        uint3 index{};
        Reach published, device_fenced;
        Word block_fence = 0, device_fence = 0;  ///< The moments of the last such fences.
        Location device_fence_location{};
        bool awaits_system_fence = false;
        Word last_signal = 0, last_look = 0;
        /// When the block first signalled at an address after a device fence, by that address and
        /// the moment of that fence.
        std::map<std::pair<Word, Word>, Word> fenced_signals;
        std::unordered_map<Word, Word> looks;  ///< When it last looked at such an address.
    };

    /// The last store to an aligned word of four bytes.
    struct Store {
        BlockRecord* block;  ///< This is null if all GPUs see the store.
        Word moment;
        std::array<unsigned char, 4> replaced;
        std::uint16_t rank;
        std::uint8_t bytes;  ///< It has a bit for each byte that was stored.
        std::uint8_t stale_loads;
    };

    static constexpr Word word_size = 4, words_per_page = 1024;
    using Page = std::array<Store, words_per_page>;

    BlockRecord& running_record();
    /// Null if there is none and `create` is false.
    Store* store_at(Word word, bool create);
    void publish(Word word);
    void store(Word host, Word size);
    Word load(const AccessSite& site, Word host, Word size, Detours& detours);
    /// Whether the running thread's load does not see the store.
    bool misses(const AccessSite& site, Word address, Store& store);
    void signal(Word host);
    void look(Word host);

    std::unordered_map<Word, BlockRecord> blocks_;
    std::pair<Word, BlockRecord*> last_block_{};
    std::unordered_map<Word, std::unique_ptr<Page>> pages_;
    std::unordered_set<Word> fenced_signals_;  ///< All the blocks' addresses of such signals.
    /// The next system fence on each GPU also publishes what these blocks have fenced.
    std::array<std::vector<BlockRecord*>, max_gpus> awaiting_;
};

}  // namespace gpupart::sim
