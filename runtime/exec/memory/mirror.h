// The host's copy of the bytes of an allocation that launches depend on, such as a struct of field
// pointers or a grid's width.
//
// A mirror learns bytes from the program's small uploads, or by reading them from home, which waits
// for the GPU. It forgets them whenever something may write them.
//
// The host writes managed memory without a call. So there a mirror only shows that no unfinished
// work leads to a change of the bytes, and each launch takes their value from the one copy.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "runtime/region/region.h"

namespace gpupart::exec {

class Mirrors;

class Mirror {
public:
    /// Bytes are kept in pages of this size, and a __constant__ variable fits in one.
    static constexpr plan::Offset page_size = 65536;

    /// Null unless all these bytes are known and lie in one page.
    const char* find(plan::Offset offset, plan::Offset size) const;
    /// Differs between any two contents that mirrors have had.
    std::uint64_t version() const { return version_; }
    /// False if it has been forgotten along with all the others since it last learnt something.
    bool is_current() const;
    /// Whether it has ever held bytes of the page with this offset in it.
    bool has_page(plan::Offset offset) const { return pages_.count(offset / page_size) != 0; }

    void forget(const plan::Region& bytes) {
        if (!known_.empty()) known_ -= bytes;
    }
    /// Notes that this is a __constant__ variable, which no kernel can write by its name.
    void note_constant() { constant_ = true; }
    void note_managed() { managed_ = true; }

    /// The launch that last waited to read it, and how many must pass before another may.
    std::uint64_t last_wait = 0, pause = 0;

private:
    friend class Mirrors;

    const Mirrors* all_ = nullptr;
    std::map<plan::Offset, std::vector<char>> pages_;
    plan::Region known_;
    std::uint64_t version_ = 0;
    bool constant_ = false, managed_ = false;
};

/// Fills mirrors, and forgets all of them at once when work may have written to any.
class Mirrors {
public:
    /// Makes the bytes known, unless they lie in several pages.
    void record(Mirror& mirror, plan::Offset offset, const void* source, plan::Offset size);

    void forget_all() { all_forgotten_ = writable_forgotten_ = clock_; }
    /// Notes that the program has got a pointer to a variable, through which any kernel may write.
    void expose() { exposed_ = true; }
    /// Called for a launch that is not planned, and whose pointers are therefore not looked at.
    void forget_writable() {
        writable_forgotten_ = clock_;
        if (exposed_) all_forgotten_ = clock_;
    }
    /// Called for work that may run host code or wait for it, such as a callback. The host may then
    /// write managed memory after a later launch has been made, and before that runs.
    void forget_managed() { managed_forgotten_ = clock_; }

    /// A time for `all_writes_seen_since`.
    std::uint64_t now() { return ++clock_; }
    /// Whether all work since then has told the allocations which of their bytes it may write.
    bool all_writes_seen_since(std::uint64_t time) const { return time > writable_forgotten_; }

private:
    friend class Mirror;

    /// The latest version, and the latest ones that have been forgotten.
    std::uint64_t clock_ = 0, all_forgotten_ = 0, writable_forgotten_ = 0, managed_forgotten_ = 0;
    bool exposed_ = false;
};

}  // namespace gpupart::exec
