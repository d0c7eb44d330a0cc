#include "runtime/sim/stop.h"

#include <cstdio>
#include <cstdlib>

namespace gpupart::sim {
namespace {

std::string& device_output() {
    static auto* output = new std::string;  // Static destructors may still launch kernels.
    return *output;
}

}  // namespace

void print_from_device(const std::string& output) { device_output() += output; }

void flush_device_output() {
    std::string& output = device_output();
    std::fwrite(output.data(), 1, output.size(), stdout);
    output.clear();
}

void stop_with(const std::string& message) {
    flush_device_output();
    std::fflush(nullptr);
    std::fprintf(stderr, "gpupart-sim: error: %s\n", message.c_str());
    std::_Exit(violation_status);  // Exit handlers would call back into a half-done operation.
}

}  // namespace gpupart::sim
