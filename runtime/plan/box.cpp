#include "runtime/plan/box.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace gpupart::plan {
namespace {

/// Spans are cut off at this many bytes from the pointer, so that their sums fit in an Int.
constexpr Int far = Int(1) << 110;
/// A span that reaches past this is *long*. No sum of shorter ones comes back from `far`.
constexpr Int near = Int(1) << 96;
/// A box is built exactly only if it is shorter than this, so that its offsets fit in an Offset.
constexpr Int max_extent = Int(1) << 56;
/// How many shifted copies may be united to build a box that overlaps itself.
constexpr Offset max_interleaved = 64;

Int floor_div(Int a, Int b) { return a / b - (a % b < 0 ? 1 : 0); }
Int ceil_div(Int a, Int b) { return -floor_div(-a, b); }
Int gcd(Int a, Int b) { return b == 0 ? a : gcd(b, a % b); }

/// A box with positive strides, and the least and greatest offsets at which an element begins.
struct Shape {
    Int size, low, high;
    std::vector<Span> spans;
    bool exact = true;  ///< Otherwise it holds more than the box.
};

bool long_up(const Span& span) { return span.last >= unbounded || span.last > near / span.stride; }
bool long_down(const Span& span) { return long_up({span.stride, -span.last, -span.first}); }

/// Long spans that run in opposite directions can cancel anywhere, however far out, so they cannot
/// be cut off. They are replaced by all multiples of their strides' gcd. False if there are none.
bool merge_opposed(std::vector<Span>& spans) {
    const auto is_short = [](const Span& span) { return !long_up(span) && !long_down(span); };
    const auto first_long = std::partition(spans.begin(), spans.end(), is_short);
    if (spans.end() - first_long < 2 || std::none_of(first_long, spans.end(), long_up) ||
        std::none_of(first_long, spans.end(), long_down)) {
        return false;
    }
    Int step = 0;
    for (auto span = first_long; span != spans.end(); ++span) step = gcd(span->stride, step);
    *first_long = {step, -unbounded, unbounded};
    spans.erase(first_long + 1, spans.end());
    return true;
}

/// Nothing if the box is too far out to compute with.
std::optional<Shape> shape_of(const Box& box) {
    if (box.offset > near || box.offset < -near) return std::nullopt;
    Shape shape{std::min(box.size, far), box.offset, box.offset, {}};
    shape.spans.reserve(box.spans.size());
    for (const Span& span : box.spans) {
        if (span.stride > 0) shape.spans.push_back(span);
        if (span.stride < 0) shape.spans.push_back({-span.stride, -span.last, -span.first});
    }
    shape.exact = !merge_opposed(shape.spans);
    for (Span& span : shape.spans) {
        const Int limit = far / span.stride;
        if (span.first > limit || span.last < -limit) return std::nullopt;
        span.first = span.first <= -unbounded ? -limit : std::max(span.first, -limit);
        span.last = span.last >= unbounded ? limit : std::min(span.last, limit);
        shape.low += span.stride * span.first;
        shape.high += span.stride * span.last;
    }
    return shape;
}

/// Drops from each span the indices that cannot reach the window, whatever the other spans add.
/// False if nothing is left.
bool tighten(Shape& shape, Clamp window) {
    for (Span& span : shape.spans) {
        const Int others_low = shape.low - span.stride * span.first;
        const Int others_high = shape.high - span.stride * span.last;
        span.first = std::max(span.first,
                              ceil_div(window.begin - shape.size + 1 - others_high, span.stride));
        span.last = std::min(span.last, floor_div(window.end - 1 - others_low, span.stride));
        if (span.first > span.last) return false;
        shape.low = others_low + span.stride * span.first;
        shape.high = others_high + span.stride * span.last;
    }
    return shape.low < window.end && shape.high + shape.size > window.begin;
}

struct Repeat {
    Offset stride, count;
};

/// The spans by rising stride, with those joined that together make one arithmetic progression.
std::vector<Repeat> repeats_of(Shape shape) {
    std::sort(shape.spans.begin(), shape.spans.end(),
              [](const Span& a, const Span& b) { return a.stride < b.stride; });
    std::vector<Repeat> repeats;
    for (const Span& span : shape.spans) {
        if (span.first == span.last) continue;
        const Repeat next{Offset(span.stride), Offset(span.last - span.first + 1)};
        Repeat* last = repeats.empty() ? nullptr : &repeats.back();
        if (last && next.stride % last->stride == 0 && next.stride <= last->stride * last->count) {
            last->count += next.stride / last->stride * (next.count - 1);
        } else {
            repeats.push_back(next);
        }
    }
    return repeats;
}

/// Repeats a region that begins at 0. If it is longer than k - 1 strides, only every k-th copy is
/// clear of the last, and the result is the union of k such series.
std::optional<Region> repeat(const Region& region, Repeat by) {
    if (region.size() == region.end() && by.stride <= region.end()) {
        return Region::range(0, region.end() + by.stride * (by.count - 1));
    }
    const auto k = Offset(ceil_div(region.end(), by.stride));
    if (k > 1 && std::min(k, by.count) * Int(region.complexity()) > max_interleaved) {
        return std::nullopt;
    }
    Region result;
    for (Offset i = 0; i < std::min(k, by.count); ++i) {
        const auto count = Offset(ceil_div(by.count - i, k));
        result |= region.repeated(k * by.stride, count).shifted(i * by.stride);
    }
    return result;
}

std::optional<Region> exact_region(const Shape& shape) {
    if (shape.high - shape.low + shape.size > max_extent) return std::nullopt;
    std::optional<Region> region = Region::range(0, Offset(shape.size));
    for (const Repeat by : repeats_of(shape)) {
        region = repeat(*region, by);
        if (!region) return std::nullopt;
    }
    return region->shifted(Offset(shape.low));
}

/// A superset with one span: every offset of the box is `low` plus a multiple of the strides' gcd.
Region lattice_region(const Shape& shape, Clamp window) {
    Int step = 0;
    for (const Span& span : shape.spans) {
        if (span.first != span.last) step = gcd(span.stride, step);
    }
    if (step > shape.size) {
        Shape lattice{
            shape.size, shape.low, shape.high, {{step, 0, (shape.high - shape.low) / step}}};
        if (!tighten(lattice, window)) return {};
        if (const std::optional<Region> region = exact_region(lattice)) return *region;
    }
    return Region::range(Offset(std::max(shape.low, window.begin)),
                         Offset(std::min(shape.high + shape.size, window.end)));
}

bool plainly_empty(const Box& box) {
    return box.size <= 0 || box.clamp.begin >= box.clamp.end ||
           std::any_of(box.spans.begin(), box.spans.end(),
                       [](const Span& span) { return span.first > span.last; });
}

class BoxList final : public Footprint {
public:
    void add(unsigned array, Access access, Int offset, Int size, std::initializer_list<Span> spans,
             Clamp clamp) override {
        Box box{array, access, offset, size, spans, clamp};
        if (!plainly_empty(box)) boxes.push_back(std::move(box));
    }

    std::vector<Box> boxes;
};

}  // namespace

bool operator==(const Box& a, const Box& b) {
    const auto same = [](const Span& x, const Span& y) {
        return x.stride == y.stride && x.first == y.first && x.last == y.last;
    };
    return a.array == b.array && a.access == b.access && a.offset == b.offset && a.size == b.size &&
           a.clamp.begin == b.clamp.begin && a.clamp.end == b.clamp.end &&
           std::equal(a.spans.begin(), a.spans.end(), b.spans.begin(), b.spans.end(), same);
}

std::vector<Box> boxes_of(FootprintFunction function, const Launch& launch) {
    BoxList list;
    function(launch, list);
    return std::move(list.boxes);
}

Int extent_of(const Box& box) {
    const std::optional<Shape> shape = shape_of(box);
    if (!shape) return unbounded;
    return std::min(shape->high + shape->size, box.clamp.end) -
           std::max(shape->low, box.clamp.begin);
}

ClippedBox clip(const Box& box, Offset base, Offset size, Offset unit) {
    // The window is relative to the pointer, as the box is.
    const Int begin = std::max(box.clamp.begin, Int(-base));
    const Int end = std::min(box.clamp.end, Int(size - base));
    if (plainly_empty(box) || begin >= end) return {};
    const Clamp window{ceil_div(begin + base, unit) * unit - base,
                       floor_div(end + base, unit) * unit - base};
    const auto place = [&](const Region& region) {
        return region.slice(Offset(window.begin), Offset(window.end)).shifted(base);
    };

    std::optional<Shape> shape = shape_of(box);
    if (!shape) return {place(Region::range(-base, size - base)), false};
    if (!tighten(*shape, window)) return {};
    if (const std::optional<Region> region = exact_region(*shape)) {
        return {place(*region), shape->exact};
    }
    return {place(lattice_region(*shape, window)), false};
}

}  // namespace gpupart::plan
