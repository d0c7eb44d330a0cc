// From the boxes that a footprint function reports to regions of an allocation.
//
// A box may be unbounded, run backwards and overlap itself. It is clipped to the allocation first,
// so only its visible part costs anything. Where the exact region would be too complex, the result
// is a superset and says so.
#pragma once

#include <memory>
#include <optional>

#include "gpupart/footprint.h"
#include "runtime/region/region.h"

namespace gpupart::plan {

/// The arguments of one call of Footprint::add.
struct Box {
    using Spans = SmallVector<Span, 3>;

    unsigned array = 0;
    Access access = Access::read;
    Int offset = 0, size = 0;
    Spans spans;
    Clamp clamp{-unbounded, unbounded};
    /// If this is set, the box has only these of its bytes, which an inspector has marked. They
    /// are counted from the array's pointer.
    std::shared_ptr<const Region> marked = {};
};

/// A quick test: if it holds, a box of these parts has no byte.
template <typename Spans>
bool plainly_empty(const Int& size, const Spans& spans, const Clamp& clamp) {
    for (const Span& span : spans) {
        if (span.first > span.last) return true;
    }
    return size <= 0 || clamp.begin >= clamp.end;
}

bool operator==(const Box& a, const Box& b);

/// Few partitions have more boxes than this.
using Boxes = SmallVector<Box, 4>;

/// How far `to` lies past `from`, if it is the same box moved along its first span.
std::optional<Offset> distance_between(const Box& from, const Box& to);

/// The range from the first byte of a box to its last, regardless of where its allocation ends.
Clamp bounds_of(const Box& box);
inline Int extent_of(const Box& box) {
    const Clamp bounds = bounds_of(box);
    return bounds.end - bounds.begin;
}

struct ClippedBox {
    Region region;
    bool exact = true;    ///< Otherwise `region` holds more than the box.
    bool whole = false;   ///< If it holds, clipping removed nothing.
    bool marked = false;  ///< The region is an inspector's, and is to be kept however ragged it is.
};

/// The bytes of the box in an allocation of `size` bytes, for a pointer to its byte `base`.
/// Accesses are known to be aligned to `unit`, so a partial unit at either limit is left out.
ClippedBox clip(const Box& box, Offset base, Offset size, Offset unit = 1);

}  // namespace gpupart::plan
