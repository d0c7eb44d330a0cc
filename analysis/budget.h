// The processor time that the analysis of one kernel may take.
//
// Counts of terms, pieces and isl operations stop most runaway kernels, and give the same answer on
// every machine. They do not bound time, since one isl operation can take seconds. This does.
#pragma once

#include <chrono>
#include <condition_variable>
#include <ctime>
#include <functional>
#include <mutex>
#include <thread>

namespace gpupart::analysis {

/// Counts the time that the constructing thread spends running, so a busy machine changes nothing.
class Budget {
public:
    explicit Budget(std::chrono::nanoseconds allowance);

    /// What is left of this budget, up to `limit`.
    Budget share(std::chrono::nanoseconds limit) const;
    bool is_spent() const { return now() >= end_; }

private:
    std::chrono::nanoseconds now() const;

    clockid_t clock_ = CLOCK_MONOTONIC;
    std::chrono::nanoseconds end_;
};

/// While it lives, calls `interrupt` from another thread once the budget is spent.
class Alarm {
public:
    Alarm(const Budget& budget, std::function<void()> interrupt);
    ~Alarm();
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;

private:
    std::mutex mutex_;
    std::condition_variable wake_;
    bool is_cancelled_ = false;
    std::thread watcher_;
};

}  // namespace gpupart::analysis
