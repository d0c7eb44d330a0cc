// What the programs of the traffic benchmark share. Each includes an example, runs it for the number
// of steps in its argument, and prints a hash of the result. It also works out from its data how
// many bytes those steps are measured against, when every array and grid is cut into equal shares.
#pragma once

#include <set>
#include <utility>

#include "kernels/common.h"

constexpr int device_count = 4;

/// The device whose share of `count` elements has this one.
inline int device_of(std::size_t index, std::size_t count) {
    return int(index * device_count / count);
}

/// The device that runs a thread, when the blocks that cover `threads` are shared out.
inline int device_of_thread(int thread, int threads, int block) {
    return device_of(thread / block, blocks_for(threads, block));
}

/// The elements of an array that devices use outside their own shares, once for each such device.
class Halo {
public:
    explicit Halo(std::size_t count) : count_(count) {}

    void use(int device, int index) {
        if (device != device_of(index, count_)) foreign_.emplace(device, index);
    }

    std::size_t size() const { return foreign_.size(); }

private:
    std::size_t count_;
    std::set<std::pair<int, int>> foreign_;
};

inline int parse_steps(int argc, char** argv) {
    return parse_arguments(argc, argv, {{"STEPS", 4, 1, 32}})[0];
}

inline void print_need(std::size_t bytes) { std::printf("need %zu\n", bytes); }
