// A region in the form that copies and kernels take: a list of strided chunks of bytes.
//
// The bytes of a layout have an order, chunk after chunk and row after row. A buffer that holds
// them in that order without gaps is *packed*.
#pragma once

#include "runtime/region/region.h"

namespace gpupart::plan {

using Chunks = SmallVector<Chunk, 1>;

class Layout {
public:
    /// The widest word that the runtime's kernels move.
    static constexpr Offset max_alignment = 16;

    explicit Layout(Region&& region);
    explicit Layout(const Region& region) : Layout(Region(region)) {}

    const Region& region() const { return region_; }
    const Chunks& chunks() const { return chunks_; }
    Offset size() const { return region_.size(); }
    Offset rows() const { return rows_; }
    /// Only copies of this layout have the same number.
    std::uint64_t number() const { return number_; }
    /// The greatest power of two, up to `max_alignment`, that divides both ends of every row.
    Offset alignment() const { return alignment_; }

    /// Calls `visit(offset, width, packed_offset)` for each row.
    template <typename Visit>
    void for_each_row(Visit visit) const {
        for (const Chunk& chunk : chunks_) {
            for (Offset row = 0; row < chunk.rows(); ++row) {
                visit(chunk.row_offset(row), chunk.width, chunk.packed_offset + row * chunk.width);
            }
        }
    }

    /// Whether both layouts have the same bytes in the same order.
    friend bool operator==(const Layout& a, const Layout& b);

private:
    Region region_;
    Chunks chunks_;
    std::uint64_t number_;
    Offset rows_ = 0;
    Offset alignment_ = max_alignment;
};

}  // namespace gpupart::plan
