#include "runtime/sim/history.h"

#include <algorithm>
#include <iterator>

namespace gpupart::sim {
namespace {

bool conflict(AccessKind a, AccessKind b) {
    return (a != b || a == AccessKind::write) && !(is_atomic(a) && is_atomic(b));
}

/// The first of the disjoint spans that ends after `offset`.
template <typename Spans>
auto first_ending_after(Spans& spans, std::uint64_t offset) {
    auto span = spans.upper_bound(offset);
    if (span != spans.begin() && std::prev(span)->second.end > offset) --span;
    return span;
}

}  // namespace

void Clock::set(std::size_t stream, std::uint64_t tick) {
    if (stream >= ticks_.size()) ticks_.resize(stream + 1);
    ticks_[stream] = tick;
}

void Clock::join(const Clock& other) {
    if (other.ticks_.size() > ticks_.size()) ticks_.resize(other.ticks_.size());
    for (std::size_t stream = 0; stream < other.ticks_.size(); ++stream)
        ticks_[stream] = std::max(ticks_[stream], other.ticks_[stream]);
}

bool Clock::covers(const Clock& other) const {
    for (std::size_t stream = 0; stream < other.ticks_.size(); ++stream)
        if ((*this)[stream] < other.ticks_[stream]) return false;
    return true;
}

std::optional<Race> History::find_race(AccessKind kind, const Runs& runs, const Clock& clock,
                                       Sharing sharing) const {
    const bool is_partition = sharing.whole_launch != 0;
    for (const Track& track : tracks_) {
        std::uint64_t known = clock[track.stream];
        const bool narrow = kind == AccessKind::atomic || track.kind == AccessKind::atomic;
        const bool scoped = is_partition && narrow &&
                            (sharing.host_memory || (is_atomic(kind) && is_atomic(track.kind)));
        if (track.last_tick <= known || (!conflict(kind, track.kind) && !scoped)) continue;
        const auto conflicts = [&](const Operation& earlier) {
            return conflict(kind, track.kind) &&
                   (!is_partition || earlier.whole_launch != sharing.whole_launch);
        };
        const auto races = [&](const Operation& earlier) {
            return (scoped && earlier.gpu != sharing.gpu) || conflicts(earlier);
        };
        for (Run run : runs)
            for (auto span = first_ending_after(track.spans, run.begin);
                 span != track.spans.end() && span->first < run.end; ++span)
                if (span->second.operation->tick > known && races(*span->second.operation))
                    return Race{span->second.operation, track.kind,
                                std::max(run.begin, span->first),
                                !conflicts(*span->second.operation)};
    }
    return std::nullopt;
}

void History::record(AccessKind kind, const Runs& runs, const OperationRef& operation) {
    auto track = std::find_if(tracks_.begin(), tracks_.end(), [&](const Track& other) {
        return other.stream == operation->stream && other.kind == kind;
    });
    if (track == tracks_.end())
        track = tracks_.insert(track, Track{operation->stream, kind, 0, {}});
    track->last_tick = operation->tick;
    for (Run run : runs) track->assign(run, operation);
}

bool History::is_over(const Clock& finished) const {
    return std::all_of(tracks_.begin(), tracks_.end(),
                       [&](const Track& track) { return track.is_over(finished); });
}

void History::forget(const Clock& finished) {
    auto done = [&](const Track& track) { return track.is_over(finished); };
    tracks_.erase(std::remove_if(tracks_.begin(), tracks_.end(), done), tracks_.end());
}

void History::Track::assign(Run run, const OperationRef& operation) {
    auto span = first_ending_after(spans, run.begin);
    if (span != spans.end() && Run{span->first, span->second.end} == run) {
        span->second.operation = operation;  // Iterated programs take this path.
        return;
    }
    while (span != spans.end() && span->first < run.end) {
        if (span->second.end > run.end) spans.emplace_hint(std::next(span), run.end, span->second);
        if (span->first < run.begin)
            (span++)->second.end = run.begin;
        else
            span = spans.erase(span);
    }
    spans.emplace_hint(span, run.begin, Span{run.end, operation});
}

}  // namespace gpupart::sim
