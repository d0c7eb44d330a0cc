#include "runtime/exec/link_timer.h"

namespace gpupart::exec {

bool LinkTimer::wants(Offset bytes) {
    // The calls' own latency hides the link's speed in less.
    constexpr Offset large = Offset(32) << 20;
    return bytes >= large && samples_left_ > 0 && !running_;
}

void LinkTimer::time(DeviceId device, Offset busiest, FunctionRef<void()> enqueue) {
    --samples_left_;
    bytes_ = busiest;
    running_ = &by_gpu_[devices_.gpu(device)];
    running_->time(devices_.stream(device), enqueue);
}

void LinkTimer::update() {
    if (!running_) return;
    const double seconds = running_->read().value_or(0);
    if (seconds > 0) devices_.set_link_bandwidth(double(bytes_) / seconds);
    if (!running_->running()) running_ = nullptr;
}

}  // namespace gpupart::exec
