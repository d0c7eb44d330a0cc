#include "runtime/region/layout.h"

#include <algorithm>
#include <utility>

namespace gpupart::plan {
namespace {

/// The lock that all users of regions hold guards it.
std::uint64_t layouts_made = 0;

/// Adds `count` copies of a chunk, `stride` apart. If that takes one dimension too many, the
/// shortest dimension is written out.
void add_repeated(Chunk chunk, Offset stride, Offset count, Chunks& chunks) {
    const auto shortest =
        std::min_element(chunk.count, chunk.count + Chunk::max_rank) - chunk.count;
    if (chunk.count[shortest] < count) {
        std::swap(chunk.count[shortest], count);
        std::swap(chunk.stride[shortest], stride);
    }
    for (Offset i = 0; i < count; ++i, chunk.offset += stride) chunks.push_back(chunk);
}

/// Adds one row, as part of the last chunk if it goes on from it.
void add_row(Offset offset, Offset width, Chunks& chunks) {
    if (!chunks.empty()) {
        Chunk& last = chunks.back();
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
    chunks.push_back({offset, width});
}

void add_region(const Region& region, Chunks& chunks, Offset shift = 0);

/// Adds a segment of rows: the whole ones as a chunk, and a partial first or last row on its own.
void add_rows(const Region::Segment& segment, Chunks& chunks, Offset shift) {
    const Offset period = segment.period, width = segment.width;
    const Offset end = segment.end + shift;
    Offset first = segment.begin + shift;
    if (segment.phase > 0) {
        add_row(first, width - segment.phase, chunks);
        first += period - segment.phase;
    }
    const Offset count = (end - first + period - width) / period;
    add_repeated({first, width}, period, count, chunks);
    const Offset rest = first + count * period;
    if (rest < end) add_row(rest, end - rest, chunks);
}

/// Adds a segment with a pattern as a head, whole periods and a tail. Whole periods are counted
/// from the end of a row, so that no row is divided.
void add_pattern(const Region::Segment& segment, Chunks& chunks, Offset shift) {
    const auto part = [&](Offset from, Offset to) { return segment.unrolled(from, to); };
    const Offset period = segment.period;
    const Offset start = part(segment.begin, segment.begin + period).segments().front().end;
    const Offset count = (segment.end - start) / period;

    add_region(part(segment.begin, start), chunks, shift);
    Chunks one_period;
    add_region(part(start, start + period), one_period, shift);
    for (const Chunk& chunk : one_period) add_repeated(chunk, period, count, chunks);
    add_region(part(start + count * period, segment.end), chunks, shift);
}

void add_region(const Region& region, Chunks& chunks, Offset shift) {
    for (const Region::Segment& segment : region.segments()) {
        if (segment.solid()) {
            add_row(segment.begin + shift, segment.length(), chunks);
        } else if (segment.is_bundle()) {
            add_region(*segment.pattern, chunks, segment.begin + shift);
        } else if (segment.has_rows()) {
            add_rows(segment, chunks, shift);
        } else if (const Region flat = segment.flattened();
                   flat.depth() <= segment.pattern->depth()) {
            add_region(flat, chunks, shift);
        } else {
            add_pattern(segment, chunks, shift);
        }
    }
}

}  // namespace

Offset Chunk::row_offset(Offset row) const {
    Offset result = offset;
    for (int d = 0; d < max_rank; row /= count[d++]) result += row % count[d] * stride[d];
    return result;
}

Layout::Layout(Region&& region) : region_(std::move(region)), number_(++layouts_made) {
    add_region(region_, chunks_);
    Offset packed = 0, bits = max_alignment;
    for (Chunk& chunk : chunks_) {
        chunk.packed_offset = packed;
        packed += chunk.rows() * chunk.width;
        rows_ += chunk.rows();
        bits |= chunk.offset | chunk.width;
        for (const Offset stride : chunk.stride) bits |= stride;
    }
    alignment_ = bits & -bits;
}

bool operator==(const Layout& a, const Layout& b) {
    const auto same = [](const Chunk& x, const Chunk& y) {
        return x.offset == y.offset && x.width == y.width &&
               std::equal(x.stride, x.stride + Chunk::max_rank, y.stride) &&
               std::equal(x.count, x.count + Chunk::max_rank, y.count);
    };
    return std::equal(a.chunks_.begin(), a.chunks_.end(), b.chunks_.begin(), b.chunks_.end(), same);
}

}  // namespace gpupart::plan
