// What the shared view must know of a kernel besides its requirements, as plain values.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/result/remarks.h"

namespace gpupart::analysis {

/// An atomic operation or a fence on global memory that holds only within its GPU.
struct ScopedOperation {
    std::string subject;  ///< "atomicAdd on 'tail'", "memory barrier"
    InlineStack where;
};

/// See gpupart::LinkedAccess.
struct LinkedAccess {
    unsigned through = 0;
    std::int64_t first = 0, last = 0, step = 0;
    bool is_open = false;
    unsigned size = 0;
    int loads = -1;

    auto fields() const { return std::tie(through, first, last, step, is_open, size, loads); }
    bool operator==(const LinkedAccess& other) const { return fields() == other.fields(); }
    bool operator<(const LinkedAccess& other) const { return fields() < other.fields(); }
};

struct ViewFacts {
    /// An operation in a recursive function is listed once for each call that may lead to it.
    std::vector<ScopedOperation> device_scoped;
    std::vector<LinkedAccess> links;  ///< This is empty unless it lists all that it must.
    std::size_t arrays = 0;           ///< The classes of loaded pointers are numbered from here.
};

}  // namespace gpupart::analysis
