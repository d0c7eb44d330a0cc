#include "runtime/plan/layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gpupart::plan {
namespace {

/// Adds `count` copies of a block, `stride` apart. If that takes one dimension too many, the
/// shortest dimension is written out.
void add_repeated(Block block, Offset stride, Offset count, std::vector<Block>& blocks) {
    const auto shortest =
        std::min_element(block.count, block.count + Block::max_rank) - block.count;
    if (block.count[shortest] < count) {
        std::swap(block.count[shortest], count);
        std::swap(block.stride[shortest], stride);
    }
    for (Offset i = 0; i < count; ++i, block.offset += stride) blocks.push_back(block);
}

/// Adds one row, as part of the last block if it goes on from it.
void add_row(Offset offset, Offset width, std::vector<Block>& blocks) {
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

void add_region(const Region& region, std::vector<Block>& blocks);

/// Adds a periodic segment as a head, whole periods and a tail. Whole periods are counted from the
/// end of a row, so that no row is cut in two.
void add_periodic(const Region::Segment& segment, std::vector<Block>& blocks) {
    const auto part = [&](Offset from, Offset to) { return segment.over(from, to).unrolled(); };
    const Offset period = segment.period;
    const Offset start = part(segment.begin, segment.begin + period).segments().front().end;
    const Offset count = (segment.end - start) / period;

    add_region(part(segment.begin, start), blocks);
    std::vector<Block> one_period;
    add_region(part(start, start + period), one_period);
    for (const Block& block : one_period) add_repeated(block, period, count, blocks);
    add_region(part(start + count * period, segment.end), blocks);
}

void add_region(const Region& region, std::vector<Block>& blocks) {
    for (const Region::Segment& segment : region.segments()) {
        if (segment.solid()) {
            add_row(segment.begin, segment.length(), blocks);
        } else {
            add_periodic(segment, blocks);
        }
    }
}

}  // namespace

Offset Block::row_offset(Offset row) const {
    Offset result = offset;
    for (int d = 0; d < max_rank; row /= count[d++]) result += row % count[d] * stride[d];
    return result;
}

Layout::Layout(Region region) : region_(std::move(region)) {
    add_region(region_, blocks_);
    Offset packed = 0;
    for (Block& block : blocks_) {
        block.packed_offset = packed;
        packed += block.rows() * block.width;
        rows_ += block.rows();
        alignment_ = std::gcd(alignment_, std::gcd(block.offset, block.width));
        for (const Offset stride : block.stride) alignment_ = std::gcd(alignment_, stride);
    }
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
