// A region in the form that copies and kernels take: a list of strided blocks of bytes.
//
// The bytes of a layout have an order, block after block and row after row. A buffer that holds
// them in that order without gaps is *packed*.
#pragma once

#include "runtime/plan/region.h"

namespace gpupart::plan {

/// Rows of `width` bytes at `offset + i * stride[0] + j * stride[1] + k * stride[2]`.
struct Block {
    static constexpr int max_rank = 3;

    Offset offset = 0, width = 0;
    Offset stride[max_rank] = {0, 0, 0};
    Offset count[max_rank] = {1, 1, 1};
    Offset packed_offset = 0;  ///< Where its first byte lies in a packed buffer.

    Offset rows() const { return count[0] * count[1] * count[2]; }
    Offset row_offset(Offset row) const;
};

using Blocks = SmallVector<Block, 1>;

class Layout {
public:
    /// The widest word that the runtime's kernels move.
    static constexpr Offset max_alignment = 16;

    explicit Layout(Region&& region);
    explicit Layout(const Region& region) : Layout(Region(region)) {}

    const Region& region() const { return region_; }
    const Blocks& blocks() const { return blocks_; }
    Offset size() const { return region_.size(); }
    Offset rows() const { return rows_; }
    /// The greatest power of two, up to `max_alignment`, that divides both ends of every row.
    Offset alignment() const { return alignment_; }

    /// Calls `visit(offset, width, packed_offset)` for each row.
    template <typename Visit>
    void for_each_row(Visit visit) const {
        for (const Block& block : blocks_) {
            for (Offset row = 0; row < block.rows(); ++row) {
                visit(block.row_offset(row), block.width, block.packed_offset + row * block.width);
            }
        }
    }

    /// Whether both have the same bytes in the same order.
    friend bool operator==(const Layout& a, const Layout& b);

private:
    Region region_;
    Blocks blocks_;
    Offset rows_ = 0;
    Offset alignment_ = max_alignment;
};

}  // namespace gpupart::plan
