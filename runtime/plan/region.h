// A set of byte offsets that stays small when it is strided.
//
// A region is a sorted list of disjoint segments. A segment is solid, or it repeats a pattern,
// which is a region again. So the interior of a 16384² grid is one segment, whose pattern is a row
// without its two ends, and one field of every struct in a slab of a 3D array is three nested
// segments.
//
// All operations are exact. Their cost follows the number of segments and not the number of rows,
// except where two periods do not divide each other: then the longer one is unrolled up to their
// least common multiple. `complexity` lets callers notice that and simplify.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace gpupart::plan {

/// A place in an allocation, or a number of bytes.
using Offset = std::int64_t;

class Region {
public:
    /// Part of a region: the offsets in [begin, end) that the pattern selects.
    struct Segment {
        Offset begin = 0, end = 0;
        Offset period = 0;  ///< 0 if solid. In a region, a segment holds two periods or more.
        Offset phase = 0;   ///< The place in the pattern that `begin` falls on.
        std::shared_ptr<const Region> pattern;  ///< Within [0, period); neither empty nor full.

        bool solid() const { return period == 0; }
        Offset length() const { return end - begin; }
        /// The same pattern over [from, to) instead. Requires `from >= begin`.
        Segment over(Offset from, Offset to) const;
        /// The segment with each of its periods written out.
        Region unrolled() const;
    };

    Region() = default;
    /// The offsets in [begin, end).
    static Region range(Offset begin, Offset end);

    bool empty() const { return segments_.empty(); }
    /// The number of offsets in the region.
    Offset size() const { return size_; }
    /// Bounds that enclose a region that is not empty.
    Offset begin() const { return segments_.front().begin; }
    Offset end() const { return segments_.back().end; }
    /// The number of segments at all levels.
    std::size_t complexity() const { return complexity_; }
    const std::vector<Segment>& segments() const { return segments_; }

    /// A solid range that encloses the region.
    Region hull() const { return empty() ? Region() : range(begin(), end()); }
    Region slice(Offset from, Offset to) const;
    Region shifted(Offset distance) const;
    /// `count` copies, `stride` apart. Requires that the region lies in [0, stride).
    Region repeated(Offset stride, Offset count) const;
    /// The same set, with strides found again where it was put together row by row.
    Region compacted() const;

    friend Region operator|(const Region& a, const Region& b);
    friend Region operator&(const Region& a, const Region& b);
    friend Region operator-(const Region& a, const Region& b);
    Region& operator|=(const Region& other) { return *this = *this | other; }
    Region& operator-=(const Region& other) { return *this = *this - other; }

    /// Compares the sets, however they are written.
    friend bool operator==(const Region& a, const Region& b);
    friend bool operator!=(const Region& a, const Region& b) { return !(a == b); }

private:
    /// A set operation, as the offsets that it keeps.
    struct Keep {
        bool first_only, second_only, both;
    };

    static Region combine(const Region& a, const Region& b, Keep keep);
    void append(const Segment& segment);
    void append_unrolled(const Segment& segment);
    void append_overlap(const Segment& a, const Segment& b, Keep keep);
    bool extend_over(const Segment& next);
    Offset size_below(Offset limit) const;
    static Offset size_of(const Segment& segment);

    std::vector<Segment> segments_;
    Offset size_ = 0;
    std::size_t complexity_ = 0;
};

}  // namespace gpupart::plan
