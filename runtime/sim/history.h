// Finds races between streams from happens-before, whatever order the work ran in.
//
// Each stream numbers its operations. A vector clock holds, per stream, the last operation that is
// known to have finished. An allocation's history remembers for each byte, stream and kind of
// access the last such operation: earlier ones come before it in their stream, so whatever is
// ordered after it is ordered after them. A new access races with a remembered one that its clock
// does not cover, unless both read or both are atomic. Partitions have rules of their own.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/sim/abi.h"
#include "runtime/sim/byte_set.h"

namespace gpupart::sim {

class Clock {
public:
    std::uint64_t operator[](std::size_t stream) const {
        return stream < ticks_.size() ? ticks_[stream] : 0;
    }
    void set(std::size_t stream, std::uint64_t tick);
    void join(const Clock& other);
    bool covers(const Clock& other) const;

private:
    std::vector<std::uint64_t> ticks_;
};

/// A kernel, copy or the like that was put in a stream.
struct Operation {
    std::string name;         ///< "kernel 'step'", "cudaMemcpyAsync"
    std::string stream_name;  ///< "stream 2"
    int gpu;
    std::size_t stream;  ///< This is the stream's index in a clock.
    std::uint64_t tick;
    /// The partitions of one launch share a number above zero.
    std::uint64_t whole_launch = 0;
};

using OperationRef = std::shared_ptr<const Operation>;

/// What matters about an access that a partition makes.
struct Sharing {
    /// Partitions of this launch share memory as the blocks of the original kernel did.
    std::uint64_t whole_launch = 0;
    /// Atomic operations of two GPUs conflict, unless both have system scope.
    int gpu = 0;
    /// Here one without that scope conflicts with any access of another GPU.
    bool host_memory = false;
};

struct Race {
    OperationRef earlier;
    AccessKind earlier_kind;
    std::uint64_t offset;
    bool lacks_scope;  ///< There would be no race if the atomic operations had system scope.
};

class History {
public:
    /// Finds a remembered access that conflicts with this one and that `clock` does not cover.
    std::optional<Race> find_race(AccessKind kind, const Runs& runs, const Clock& clock,
                                  Sharing sharing = {}) const;

    void record(AccessKind kind, const Runs& runs, const OperationRef& operation);

    /// Whether `finished` covers every remembered access.
    bool is_over(const Clock& finished) const;
    /// Drops accesses that all future work comes after.
    void forget(const Clock& finished);

private:
    struct Span {
        std::uint64_t end;
        OperationRef operation;
    };

    /// One stream's accesses of one kind.
    struct Track {
        std::size_t stream;
        AccessKind kind;
        std::uint64_t last_tick;
        /// They are disjoint, and keyed by their first offsets.
        std::map<std::uint64_t, Span> spans;

        bool is_over(const Clock& finished) const { return last_tick <= finished[stream]; }
        void assign(Run run, const OperationRef& operation);
    };

    std::vector<Track> tracks_;
};

}  // namespace gpupart::sim
