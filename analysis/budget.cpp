#include "analysis/budget.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace gpupart::analysis {
namespace {

constexpr std::chrono::milliseconds polling_period(20);

}  // namespace

Budget::Budget(std::chrono::nanoseconds allowance) {
    pthread_getcpuclockid(pthread_self(), &clock_);
    end_ = now() + allowance;
}

Budget Budget::share(std::chrono::nanoseconds limit) const {
    Budget part = *this;
    part.end_ = std::min(end_, now() + limit);
    return part;
}

std::chrono::nanoseconds Budget::now() const {
    timespec time = {};
    clock_gettime(clock_, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Alarm::Alarm(const Budget& budget, std::function<void()> interrupt)
    : watcher_([this, budget, interrupt = std::move(interrupt)] {
          std::unique_lock lock(mutex_);
          while (!wake_.wait_for(lock, polling_period, [this] { return is_cancelled_; }))
              if (budget.is_spent()) return interrupt();
      }) {}

Alarm::~Alarm() {
    {
        const std::scoped_lock lock(mutex_);
        is_cancelled_ = true;
    }
    wake_.notify_one();
    watcher_.join();
}

}  // namespace gpupart::analysis
