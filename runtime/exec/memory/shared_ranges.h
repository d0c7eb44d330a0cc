// The managed and pinned memory that the program has, and the advice that it has given on it.
//
// Such memory belongs to no GPU, so the list outlasts sessions, and adding to it opens none. A
// range becomes an allocation only once a kernel is given a pointer into it.
#pragma once

#include <cuda_runtime_api.h>

#include <map>

#include "runtime/exec/base/call_site.h"
#include "runtime/region/region.h"

namespace gpupart::exec {

struct SharedRange {
    char* base;  ///< What kernels are given, which need not be the host's pointer.
    plan::Offset size;
    bool managed;
    const void* on_host;
    CallSite site;  ///< Where it was allocated, which is known only if there are watchers.
    bool variable = false;
};

/// The addresses of `size` bytes.
plan::Region addresses_of(const void* base, plan::Offset size);

/// The runtime's lock guards it.
class SharedRanges {
public:
    void add(SharedRange range);
    /// Forgets the range that the host knows by this pointer, and returns its base, or null.
    const char* remove(const void* on_host);
    /// Forgets what has been freed out of sight, by a library, since its addresses are in use
    /// again.
    void remove_overlapping(const char* base, plan::Offset size);
    /// Adds the __managed__ variables that have been registered since the last call. That starts
    /// CUDA if there are any.
    void add_variables();
    /// The range that the pointer lies in, or else just past, or null.
    const SharedRange* find(const void* pointer) const;
    bool empty() const { return by_base_.empty(); }
    bool has_mapped() const { return mapped_ > 0; }

    void note_advice(const void* base, plan::Offset size, cudaMemoryAdvise advice, bool for_host);
    /// The addresses for which the program has set or unset a preferred location, those of them
    /// that it wants on the host, and those that it has said to be mostly read or not to be.
    const plan::Region& placed() const { return placed_; }
    const plan::Region& kept_on_host() const { return kept_on_host_; }
    const plan::Region& classed() const { return classed_; }

private:
    std::map<const char*, SharedRange> by_base_;
    std::map<const void*, const char*> bases_;  ///< By the host's pointers.
    plan::Region placed_, kept_on_host_, classed_;
    std::size_t variables_ = 0, mapped_ = 0;
};

/// The process has one list, which is never destroyed.
SharedRanges& shared_ranges();

}  // namespace gpupart::exec
