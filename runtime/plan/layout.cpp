#include "runtime/plan/layout.h"

#include <algorithm>
#include <utility>

namespace gpupart::plan {
namespace {

/// Adds `count` copies of a block, `stride` apart. If that takes one dimension too many, the
/// shortest dimension is written out.
void add_repeated(Block block, Offset stride, Offset count, Blocks& blocks) {
    const auto shortest =
        std::min_element(block.count, block.count + Block::max_rank) - block.count;
    if (block.count[shortest] < count) {
        std::swap(block.count[shortest], count);
        std::swap(block.stride[shortest], stride);
    }
    for (Offset i = 0; i < count; ++i, block.offset += stride) blocks.push_back(block);
}

/// Adds one row, as part of the last block if it goes on from it.
void add_row(Offset offset, Offset width, Blocks& blocks) {
    if (!blocks.empty()) {
        Block& last = blocks.back();
        if (last.rows() == 1 && last.offset + last.width == offset) {
            last.width += width;
            return;
        }
        if (last.width == width && last.rows() == last.count[0]) {
            if (last.count[0] == 1) last.stride[0] = offset - last.offset;
            if (offset == last.offset + last.stride[0] * last.count[0]) {
                ++last.count[0];
                return;
            }
        }
    }
    blocks.push_back({offset, width});
}

void add_region(const Region& region, Blocks& blocks, Offset shift = 0);

/// Adds a segment of rows: the whole ones as a block, and those that are cut on their own.
void add_rows(const Region::Segment& segment, Blocks& blocks, Offset shift) {
    const Offset period = segment.period, width = segment.width;
    const Offset end = segment.end + shift;
    Offset first = segment.begin + shift;
    if (segment.phase > 0) {
        add_row(first, width - segment.phase, blocks);
        first += period - segment.phase;
    }
    const Offset count = (end - first + period - width) / period;
    add_repeated({first, width}, period, count, blocks);
    const Offset rest = first + count * period;
    if (rest < end) add_row(rest, end - rest, blocks);
}

/// Adds a segment with a pattern as a head, whole periods and a tail. Whole periods are counted
/// from the end of a row, so that no row is cut in two.
void add_pattern(const Region::Segment& segment, Blocks& blocks, Offset shift) {
    const auto part = [&](Offset from, Offset to) { return segment.unrolled(from, to); };
    const Offset period = segment.period;
    const Offset start = part(segment.begin, segment.begin + period).segments().front().end;
    const Offset count = (segment.end - start) / period;

    add_region(part(segment.begin, start), blocks, shift);
    Blocks one_period;
    add_region(part(start, start + period), one_period, shift);
    for (const Block& block : one_period) add_repeated(block, period, count, blocks);
    add_region(part(start + count * period, segment.end), blocks, shift);
}

void add_region(const Region& region, Blocks& blocks, Offset shift) {
    for (const Region::Segment& segment : region.segments()) {
        if (segment.solid()) {
            add_row(segment.begin + shift, segment.length(), blocks);
        } else if (segment.is_bundle()) {
            add_region(*segment.pattern, blocks, segment.begin + shift);
        } else if (segment.has_rows()) {
            add_rows(segment, blocks, shift);
        } else if (const Region flat = segment.flattened();
                   flat.depth() <= segment.pattern->depth()) {
            add_region(flat, blocks, shift);
        } else {
            add_pattern(segment, blocks, shift);
        }
    }
}

}  // namespace

Offset Block::row_offset(Offset row) const {
    Offset result = offset;
    for (int d = 0; d < max_rank; row /= count[d++]) result += row % count[d] * stride[d];
    return result;
}

Layout::Layout(Region&& region) : region_(std::move(region)) {
    add_region(region_, blocks_);
    Offset packed = 0, bits = max_alignment;
    for (Block& block : blocks_) {
        block.packed_offset = packed;
        packed += block.rows() * block.width;
        rows_ += block.rows();
        bits |= block.offset | block.width;
        for (const Offset stride : block.stride) bits |= stride;
    }
    alignment_ = bits & -bits;
}

bool operator==(const Layout& a, const Layout& b) {
    const auto same = [](const Block& x, const Block& y) {
        return x.offset == y.offset && x.width == y.width &&
               std::equal(x.stride, x.stride + Block::max_rank, y.stride) &&
               std::equal(x.count, x.count + Block::max_rank, y.count);
    };
    return std::equal(a.blocks_.begin(), a.blocks_.end(), b.blocks_.begin(), b.blocks_.end(), same);
}

}  // namespace gpupart::plan
