// Buffers that stand in for memory during one access.
//
// Device code makes each access at one host address. That will not do for bytes that lie in two
// mappings, or that a GPU sees otherwise than they are. So a load reads a buffer that was filled
// for it. A store writes a buffer, whose bytes must be delivered before the next access.
#pragma once

#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "runtime/sim/abi.h"

namespace gpupart::sim {

class Detours {
public:
    /// Keeps the bytes for a load.
    unsigned char* load(std::vector<unsigned char> bytes) {
        return (loaded_[loads_++ % loaded_.size()] = std::move(bytes)).data();
    }

    /// Returns a buffer of `size` bytes, which `deliver` spreads over the pieces.
    unsigned char* store(const std::vector<HostSpan>& pieces, Word size) {
        targets_ = pieces;
        stored_.resize(size);
        return stored_.data();
    }

    void deliver() {
        const unsigned char* next = stored_.data();
        for (HostSpan target : targets_) {
            std::memcpy(target.begin, next, target.size);
            next += target.size;
        }
        targets_.clear();
    }

private:
    /// A call checks all the arguments that it passes by value before it reads the first.
    std::array<std::vector<unsigned char>, 64> loaded_;
    std::size_t loads_ = 0;
    std::vector<unsigned char> stored_;
    std::vector<HostSpan> targets_;
};

}  // namespace gpupart::sim
