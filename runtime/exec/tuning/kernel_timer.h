// Times some of one kernel's similar launches, at home and split.
//
// The first launch is timed, then ever fewer later ones, and any after a pause or a change of
// place. The host runs far ahead of the GPU, so it waits for the early measurements.
#pragma once

#include <cstdint>

#include "runtime/exec/base/stopwatch.h"

namespace gpupart::exec {

class KernelTimer {
public:
    /// Counts a launch. True if an earlier one's measurement has come in. The more `timers`
    /// the program has, the more rarely each measures.
    bool begin(bool may_wait, std::size_t timers);
    /// When the present launch began, after any wait.
    Stopwatch::Clock::time_point began() const { return began_; }
    /// Whether the present launch is to be timed.
    bool due() const { return due_; }
    /// Whether the last launch that `run` saw was split.
    bool was_split() const { return was_split_; }

    bool has_timed(bool split) const { return (split ? split_pace_ : home_pace_).has_value(); }
    /// The measured time over the guessed. Until the kernel has been timed in one place its pace in
    /// the other stands in, or else `guessed`.
    double pace(bool split, double guessed) const;

    /// Calls `enqueue`, which puts the launch or its first partition in a stream of the home GPU.
    /// `guess` is the time expected of it; with 0 it is not timed. `original` is its host stub.
    void run(const void* original, bool split, double guess, cudaStream_t stream,
             FunctionRef<void()> enqueue);

private:
    bool take_time(bool may_wait);

    std::optional<double> home_pace_, split_pace_;
    Stopwatch stopwatch_;
    Stopwatch::Clock::time_point began_, timed_at_;
    std::uint64_t launches_ = 0;
    std::uint64_t next_timed_ = 1,
                  deadline_ = 0;  ///< Numbers of launches. A deadline of 0 is none.
    double timed_guess_ = 0;
    bool timed_split_ = false, was_split_ = false, due_ = true;
};

/// How one launch is shown to its timer, if it has one.
struct Timing {
    KernelTimer* timer = nullptr;
    const void* original = nullptr;
    bool split = false;
    double guess = 0;

    void around(cudaStream_t stream, FunctionRef<void()> enqueue) const {
        timer ? timer->run(original, split, guess, stream, enqueue) : enqueue();
    }
};

}  // namespace gpupart::exec
