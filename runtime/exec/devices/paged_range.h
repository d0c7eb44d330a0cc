// A range of one GPU's addresses that has memory behind it only where that was asked for.
//
// This is CUDA's virtual memory. Memory comes in *mappings* of whole pages, and can be given back
// only as it came. Peer access does not cover mappings, so each other GPU needs a *grant*.
// A mapping is the GPU's own memory, or is *borrowed* from the host, or is *lent* by another
// device, or is a page that many share.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/region/region.h"

namespace gpupart::exec {

/// Memory that has no address until it is mapped. Mappings keep it alive.
class PhysicalMemory {
public:
    /// These are empty if there is too little free memory. The host's memory is taken from near the
    /// GPU.
    static std::optional<PhysicalMemory> on_gpu(int gpu, plan::Offset size);
    static std::optional<PhysicalMemory> on_host(int gpu, plan::Offset size);

    plan::Offset size() const { return size_; }
    unsigned long long handle() const { return *handle_; }

private:
    PhysicalMemory(unsigned long long handle, plan::Offset size);

    std::shared_ptr<const unsigned long long> handle_;
    plan::Offset size_;
};

class PagedRange {
public:
    enum class Source { own, borrowed, lent, shared };

    using Offset = plan::Offset;

    /// A size that suits all these GPUs, or 0 if one of them has no virtual memory.
    static Offset page_size(const std::vector<int>& gpus);
    /// `size` is a number of whole pages. Null if there are too few addresses.
    static std::unique_ptr<PagedRange> reserve(int gpu, Offset size);

    PagedRange(const PagedRange&) = delete;
    PagedRange& operator=(const PagedRange&) = delete;
    /// No work may be using the range.
    ~PagedRange();

    int gpu() const { return gpus_.front(); }
    char* address() const { return address_; }
    Offset size() const { return size_; }
    const plan::Region& backed() const { return backed_; }
    /// Parts of that.
    const plan::Region& own() const { return own_; }
    const plan::Region& borrowed() const { return borrowed_; }
    bool whole() const { return backed_.size() == size_; }
    /// The end of each mapping, by its beginning.
    const std::map<Offset, Offset>& mappings() const { return mappings_; }

    const PhysicalMemory& memory_at(Offset begin) const { return memories_.at(begin); }

    /// Backs whole pages, none of which is backed yet. False if CUDA refuses.
    bool map(Offset begin, const PhysicalMemory& memory, Source source);
    /// The same with new memory of the GPU's own.
    bool map(Offset begin, Offset end);
    /// No work may be using the mapping.
    void unmap(Offset begin);
    /// Opens all mappings, present and future, to another GPU's kernels. False if it cannot.
    bool grant(int peer);
    /// Takes all grants back. No work on another GPU may be using the range.
    void revoke_grants();

private:
    PagedRange(int gpu, char* address, Offset size) : gpus_{gpu}, address_(address), size_(size) {}

    bool set_access(Offset begin, Offset end, int to_gpu, bool open) const;

    std::vector<int> gpus_;  ///< The owner, and then those with a grant.
    std::vector<int> refused_;
    char* address_;
    Offset size_;
    plan::Region backed_, own_, borrowed_;
    std::map<Offset, Offset> mappings_;
    std::map<Offset, PhysicalMemory> memories_;
};

}  // namespace gpupart::exec
