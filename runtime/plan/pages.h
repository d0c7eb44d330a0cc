// Where an allocation lies in a range of pages, and which pages its regions fall on.
//
// The allocation has a margin on both sides, which is backed along with the bytes next to it. A
// kernel that reads a row past the end of its array, and ignores the value, then still runs.
// Margins within the allocation's own pages can cost a page more than cudaMalloc takes. They cost
// nothing if the allocation is *aligned*: it then begins with a page, and the pages that are all
// margin need no memory of their own.
#pragma once

#include <algorithm>

#include "runtime/region/region.h"

namespace gpupart::plan {

struct Pages {
    static constexpr Offset widest_margin = Offset(256) << 10;

    Offset size;  ///< The size of the allocation.
    Offset page;
    Offset margin = std::min(page, widest_margin);
    Offset lead = margin;  ///< Where its first byte lies in the range; `page` if it is aligned.

    Offset range_size() const;
    /// The pages that need no memory of their own, as offsets in the range.
    Region shared() const;
    /// What a whole replica takes beyond the pages that the allocation's bytes would fill.
    Offset waste() const { return range_size() - shared().size() - round_up(size, page); }
    /// The whole pages that hold the bytes, as offsets in the range. Bytes may lie in the margins.
    Region holding(const Region& bytes) const;
    /// The bytes of the allocation that lie between two offsets in the range.
    Region bytes_in(Offset begin, Offset end) const;
};

/// About how much more memory cudaMalloc takes if it is asked for `padding` more bytes.
Offset waste_of_padding(Offset size, Offset padding);

}  // namespace gpupart::plan
