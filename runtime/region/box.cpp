#include "runtime/region/box.h"

#include <algorithm>

#include "runtime/region/box_shape.h"

namespace gpupart::plan {
namespace {

/// A box that is a range, rows, or planes of either. If a box has three spans, the first counts as
/// planes even where rows would do, so that the box is in step with the others of its array.
struct Plain {
    Offset begin = 0, extent = 0;  ///< `begin` is counted from the pointer.
    Offset width = 0;
    Repeat rows{0, 0}, planes{0, 0};  ///< A count of 0 means that the box has none.
};

bool is_narrow(Int value) { return value == Offset(value); }
bool is_narrow(const Span& span) {
    return is_narrow(span.stride) && is_narrow(span.first) && is_narrow(span.last);
}

/// Most boxes are plain, list their shortest stride last, and need only 64 bits. Returns false
/// for the others.
bool find_plain(const Box& box, Plain& plain) {
    if (!is_narrow(box.offset) || !is_narrow(box.size) || box.size <= 0) return false;
    plain.begin = Offset(box.offset);
    plain.extent = plain.width = Offset(box.size);
    for (std::size_t i = box.spans.size(); i-- > 0;) {
        const Span& span = box.spans[i];
        if (!is_narrow(span)) return false;
        const auto stride = Offset(span.stride), first = Offset(span.first);
        const Offset inner = plain.extent;
        Offset steps = 0, start = 0, length = 0;
        if (__builtin_sub_overflow(Offset(span.last), first, &steps) || (stride | steps) < 0 ||
            __builtin_mul_overflow(stride, first, &start) ||
            __builtin_add_overflow(plain.begin, start, &plain.begin) ||
            __builtin_mul_overflow(stride, steps, &length) ||
            __builtin_add_overflow(inner, length, &plain.extent)) {
            return false;
        }
        if (stride <= inner && plain.rows.count == 0) {
            plain.width = plain.extent;
        } else if (steps > 0) {
            Repeat& level = i == 0 && box.spans.size() > 2 ? plain.planes : plain.rows;
            if (stride <= inner || level.count > 0) return false;
            level = {stride, steps + 1};
        }
    }
    return true;
}

Region region_of(const Plain& plain, Offset base) {
    const auto plane = [&](Offset at) {
        return plain.rows.count == 0
                   ? Region::range(at, at + plain.width)
                   : Region::rows(at, plain.width, plain.rows.stride, plain.rows.count);
    };
    const auto [stride, count] = plain.planes;
    if (count == 0) return plane(base + plain.begin);
    const Offset inset = inset_of(plain.begin, plain.extent - stride * (count - 1), stride);
    return Region::periods(base + plain.begin - inset, plane(inset), stride, count);
}

bool same(const Span& a, const Span& b) {
    return a.stride == b.stride && a.first == b.first && a.last == b.last;
}

bool same_but_for_first_span(const Box& a, const Box& b) {
    if (a.array != b.array || a.access != b.access || a.spans.size() != b.spans.size())
        return false;
    for (std::size_t i = 1; i < a.spans.size(); ++i) {
        if (!same(a.spans[i], b.spans[i])) return false;
    }
    return a.offset == b.offset && a.size == b.size && a.clamp.begin == b.clamp.begin &&
           a.clamp.end == b.clamp.end && a.marked == b.marked;
}

}  // namespace

bool operator==(const Box& a, const Box& b) {
    return same_but_for_first_span(a, b) && (a.spans.empty() || same(a.spans[0], b.spans[0]));
}

std::optional<Offset> distance_between(const Box& from, const Box& to) {
    if (!same_but_for_first_span(from, to)) return std::nullopt;
    if (from.spans.empty() || same(from.spans[0], to.spans[0])) return 0;
    const Span &a = from.spans[0], &b = to.spans[0];
    Offset steps = 0, last_steps = 0, distance = 0;
    const bool moves = from.clamp.begin <= -unbounded && from.clamp.end >= unbounded &&
                       a.stride == b.stride && is_narrow(a) && is_narrow(b) &&
                       !__builtin_sub_overflow(Offset(b.first), Offset(a.first), &steps) &&
                       !__builtin_sub_overflow(Offset(b.last), Offset(a.last), &last_steps) &&
                       steps == last_steps &&
                       !__builtin_mul_overflow(Offset(a.stride), steps, &distance);
    return moves ? std::optional(distance) : std::nullopt;
}

ClippedBox clip(const Box& box, Offset base, Offset size, Offset unit) {
    if (box.marked)
        return {box.marked->shifted(base).slice(0, size / unit * unit), false, false, true};
    const Offset first = base + Offset(std::clamp<Int>(box.clamp.begin, -base, size - base));
    const Offset last = base + Offset(std::clamp<Int>(box.clamp.end, -base, size - base));
    const Offset begin = round_up(first, unit), end = last / unit * unit;
    Plain plain;
    const bool is_plain = find_plain(box, plain) && plain.begin >= begin - base &&
                          plain.begin < end - base && plain.extent <= end - base - plain.begin;
    ClippedBox result = is_plain ? ClippedBox{region_of(plain, base), true, true}
                                 : bytes_within({begin - base, end - base}, box);
    Region& region = result.region;
    if (!is_plain) region.shift(base);
    if (!region.empty() && (region.begin() < begin || region.end() > end)) {
        region = region.slice(begin, end);
    }
    return result;
}

}  // namespace gpupart::plan
