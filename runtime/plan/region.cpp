#include "runtime/plan/region.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace gpupart::plan {
namespace {

using Segment = Region::Segment;

constexpr Offset nowhere = std::numeric_limits<Offset>::max();

Segment solid_segment(Offset begin, Offset end) { return {begin, end, 0, 0, nullptr}; }

Segment shift(Segment segment, Offset distance) {
    segment.begin += distance;
    segment.end += distance;
    return segment;
}

bool apart(const Region& a, const Region& b) {
    return a.empty() || b.empty() || a.end() <= b.begin() || b.end() <= a.begin();
}

/// Whether `next` begins where `last` ends and goes on in the same way.
bool continues(const Segment& last, const Segment& next) {
    if (last.end != next.begin || last.period != next.period) return false;
    if (last.solid()) return true;
    const Offset end = next.begin + next.period;
    const Segment extension = last.over(next.begin, end);
    if (extension.phase == next.phase) {
        return last.pattern == next.pattern || *last.pattern == *next.pattern;
    }
    return last.pattern->size() == next.pattern->size() &&
           extension.unrolled() == next.over(next.begin, end).unrolled();
}

/// The length after which two segments over one interval repeat together, or that of the interval
/// if it does not hold two such periods.
Offset joint_period(const Segment& a, const Segment& b) {
    const Offset p = std::max<Offset>(a.period, 1), q = std::max<Offset>(b.period, 1);
    const Offset factor = q / std::gcd(p, q);
    return factor <= a.length() / 2 / p ? factor * p : a.length();
}

/// Whether `b` is `a` moved by `distance`.
bool is_copy(const Segment& a, const Segment& b, Offset distance) {
    return b.begin == a.begin + distance && b.end == a.end + distance && b.period == a.period &&
           b.phase == a.phase && (a.pattern == b.pattern || *a.pattern == *b.pattern);
}

/// How often a group of segments has to occur to count as a pattern, and how large it may be.
constexpr std::size_t occurrences = 3, largest_group = 4;

/// The number of segments, from `first` on, that recur at equal distances; or 0.
std::size_t recurring_group(const std::vector<Segment>& segments, std::size_t first) {
    for (std::size_t group = 1; group <= largest_group; ++group) {
        const std::size_t end = first + occurrences * group;
        if (end > segments.size()) break;
        const Offset stride = segments[first + group].begin - segments[first].begin;
        std::size_t i = first + group;
        while (i < end && is_copy(segments[i - group], segments[i], stride)) ++i;
        if (i == end) return group;
    }
    return 0;
}

}  // namespace

Segment Segment::over(Offset from, Offset to) const {
    return {from, to, period, solid() ? 0 : (phase + from - begin) % period, pattern};
}

Region Segment::unrolled() const {
    Region result;
    result.append_unrolled(*this);
    return result;
}

Region Region::range(Offset begin, Offset end) {
    Region result;
    result.append(solid_segment(begin, end));
    return result;
}

Region Region::slice(Offset from, Offset to) const {
    Region result;
    for (const Segment& segment : segments_) {
        const Offset begin = std::max(segment.begin, from), end = std::min(segment.end, to);
        if (begin < end) result.append(segment.over(begin, end));
    }
    return result;
}

Region Region::shifted(Offset distance) const {
    Region result = *this;
    for (Segment& segment : result.segments_) segment = shift(segment, distance);
    return result;
}

Region Region::repeated(Offset stride, Offset count) const {
    Region result;
    if (empty() || count <= 0) return result;
    result.append({0, stride * (count - 1) + end(), stride, 0, std::make_shared<Region>(*this)});
    return result;
}

Region Region::compacted() const {
    Region result;
    for (std::size_t i = 0; i < segments_.size(); ++i) {
        const Segment& next = segments_[i];
        if (result.extend_over(next)) continue;
        const std::size_t group = recurring_group(segments_, i);
        if (group == 0) {
            result.append(next);
            continue;
        }
        const auto pattern = std::make_shared<Region>();
        for (std::size_t k = 0; k < group; ++k)
            pattern->append(shift(segments_[i + k], -next.begin));
        const Offset stride = segments_[i + group].begin - next.begin;
        i += occurrences * group - 1;
        result.append({next.begin, segments_[i].end, stride, 0, pattern});
    }
    return result;
}

/// Lengthens the last segment, if its pattern goes on with just the offsets of `next`.
bool Region::extend_over(const Segment& next) {
    if (empty() || segments_.back().solid()) return false;
    const Segment more = segments_.back().over(end(), next.end);
    const Offset size = size_of(more);
    if (size != size_of(next)) return false;
    Region expected, actual;
    expected.append(more);
    actual.append(next);
    if (expected != actual) return false;
    segments_.back().end = next.end;
    size_ += size;
    return true;
}

Offset Region::size_of(const Segment& segment) {
    if (segment.solid()) return segment.length();
    const Region& pattern = *segment.pattern;
    const Offset reach = segment.phase + segment.length();
    return reach / segment.period * pattern.size() + pattern.size_below(reach % segment.period) -
           pattern.size_below(segment.phase);
}

Offset Region::size_below(Offset limit) const {
    Offset size = 0;
    for (const Segment& segment : segments_) {
        if (segment.begin >= limit) break;
        size += size_of(segment.over(segment.begin, std::min(segment.end, limit)));
    }
    return size;
}

/// Adds a segment that lies past all others, in its simplest form.
void Region::append(const Segment& segment) {
    if (segment.length() <= 0) return;
    if (!segment.solid()) {
        const Region& pattern = *segment.pattern;
        if (pattern.empty()) return;
        if (pattern.size() == segment.period) {
            return append(solid_segment(segment.begin, segment.end));
        }
        const Segment& inner = pattern.segments_.front();
        if (inner.length() == segment.period && segment.period % inner.period == 0) {
            const Segment endless = shift(inner, segment.begin - segment.phase);
            return append(endless.over(segment.begin, segment.end));
        }
        if (segment.length() < 2 * segment.period) return append_unrolled(segment);
    }
    size_ += size_of(segment);
    if (!empty() && continues(segments_.back(), segment)) {
        segments_.back().end = segment.end;
        return;
    }
    complexity_ += 1 + (segment.solid() ? 0 : segment.pattern->complexity());
    segments_.push_back(segment);
}

void Region::append_unrolled(const Segment& segment) {
    if (segment.solid()) return append(segment);
    for (Offset at = segment.begin - segment.phase; at < segment.end; at += segment.period) {
        for (const Segment& inner : segment.pattern->segments_) {
            const Offset begin = std::max(at + inner.begin, segment.begin);
            const Offset end = std::min(at + inner.end, segment.end);
            if (begin < end) append(shift(inner, at).over(begin, end));
        }
    }
}

/// Combines two segments over the same interval. Unrolling the longer period over one joint period
/// leaves only shorter periods, so the recursion ends.
void Region::append_overlap(const Segment& a, const Segment& b, Keep keep) {
    if (a.solid() || b.solid()) {
        const Segment& other = a.solid() ? b : a;
        const bool keep_gaps = a.solid() ? keep.first_only : keep.second_only;
        if (other.solid() || !keep_gaps) {
            if (keep.both) append(other);
            return;
        }
        if (keep.both) return append(solid_segment(a.begin, a.end));
    }
    const Offset period = joint_period(a, b);
    const auto first_period = [&](const Segment& segment) {
        const Segment part = segment.over(segment.begin, segment.begin + period);
        if (segment.period == std::max(a.period, b.period)) return part.unrolled();
        Region result;
        result.append(part);
        return result;
    };
    const Region joint = combine(first_period(a), first_period(b), keep);
    if (period == a.length()) {
        for (const Segment& segment : joint.segments_) append(segment);
    } else {
        append({a.begin, a.end, period, 0, std::make_shared<Region>(joint.shifted(-a.begin))});
    }
}

/// Sweeps over the intervals in which neither region changes segment.
Region Region::combine(const Region& a, const Region& b, Keep keep) {
    Region result;
    auto i = a.segments_.begin(), j = b.segments_.begin();
    const auto a_end = a.segments_.end(), b_end = b.segments_.end();
    for (Offset at = std::numeric_limits<Offset>::min(); i != a_end || j != b_end;) {
        const Offset a_next = i == a_end ? nowhere : std::max(i->begin, at);
        const Offset b_next = j == b_end ? nowhere : std::max(j->begin, at);
        const Offset begin = std::min(a_next, b_next);
        const bool in_a = a_next == begin, in_b = b_next == begin;
        at = std::min(in_a ? i->end : a_next, in_b ? j->end : b_next);
        if (in_a && in_b) {
            result.append_overlap(i->over(begin, at), j->over(begin, at), keep);
        } else if (in_a ? keep.first_only : keep.second_only) {
            result.append((in_a ? i : j)->over(begin, at));
        }
        if (in_a && i->end == at) ++i;
        if (in_b && j->end == at) ++j;
    }
    return result;
}

Region operator|(const Region& a, const Region& b) {
    if (a.empty() || b.empty()) return a.empty() ? b : a;
    return Region::combine(a, b, {true, true, true});
}

Region operator&(const Region& a, const Region& b) {
    return apart(a, b) ? Region() : Region::combine(a, b, {false, false, true});
}

Region operator-(const Region& a, const Region& b) {
    return apart(a, b) ? a : Region::combine(a, b, {true, false, false});
}

bool operator==(const Region& a, const Region& b) {
    return a.size() == b.size() && (a - b).empty();
}

}  // namespace gpupart::plan
