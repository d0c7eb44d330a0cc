#include "runtime/exec/tuning/kernel_timer.h"

#include <algorithm>
#include <utility>

#include "runtime/exec/base/errors.h"
#include "runtime/plan/cost.h"

namespace gpupart::exec {
namespace {

/// Launches 1, 8 and 64 are timed and waited for; after those, one in `rarest`.
constexpr std::uint64_t spacing = 8, early = 64, rarest = 512;
/// A launch is also timed if the last measurement is this old, times the number of timers.
constexpr std::chrono::milliseconds stale{5};
/// How long the host waits for a measurement. The work before it may be waiting for the host.
constexpr double patience = 0.25;

}  // namespace

bool KernelTimer::begin(bool may_wait, std::size_t timers) {
    ++launches_;
    const bool measured = stopwatch_.running() && take_time(may_wait);
    began_ = Stopwatch::Clock::now();
    due_ =
        !stopwatch_.running() && (launches_ >= next_timed_ || began_ - timed_at_ > timers * stale);
    return measured;
}

bool KernelTimer::take_time(bool may_wait) {
    const std::optional<double> seconds =
        may_wait && launches_ == deadline_ ? stopwatch_.await(patience) : stopwatch_.read();
    std::optional<double>& pace = timed_split_ ? split_pace_ : home_pace_;
    if (seconds) {
        pace = plan::pace_of(*seconds, timed_guess_);
    } else if (!pace && !stopwatch_.running() && launches_ < spacing) {
        next_timed_ = launches_;
    }
    return seconds.has_value();
}

double KernelTimer::pace(bool split, double guessed) const {
    return split ? split_pace_.value_or(home_pace_.value_or(guessed))
                 : home_pace_.value_or(split_pace_.value_or(guessed));
}

void KernelTimer::run(const void* original, bool split, double guess, cudaStream_t stream,
                      FunctionRef<void()> enqueue) {
    const bool known = has_timed(split);
    if (std::exchange(was_split_, split) != split && !known) due_ = !stopwatch_.running();
    if (!due_ || guess == 0) return enqueue();

    if (!split && !known) {
        cudaFuncAttributes attributes{};  // Asking for them loads the kernel, which takes long.
        attempt([&] { return cudaFuncGetAttributes(&attributes, original); });
    }
    stopwatch_.time(stream, enqueue);
    timed_at_ = Stopwatch::Clock::now();
    timed_guess_ = guess;
    timed_split_ = split;
    deadline_ = launches_ > early ? 0 : launches_ + (known ? spacing : 1);
    next_timed_ = std::min(launches_ * spacing, launches_ + rarest);
}

}  // namespace gpupart::exec
