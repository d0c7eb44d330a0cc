// Buffers that stand in for memory during one access.
//
// Device code makes each access at one host address. That will not do for bytes that lie in two
// mappings, so a load reads a buffer that was filled for it. A store writes a buffer, whose bytes
// must be delivered before the next access.
#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "runtime/sim/abi.h"

namespace gpupart::sim {

class Detours {
public:
    /// Returns a copy of the pieces, one after another.
    unsigned char* load(const std::vector<HostSpan>& pieces) {
        std::vector<unsigned char>& buffer = loaded_[loads_++ % loaded_.size()];
        buffer.clear();
        for (HostSpan piece : pieces)
            buffer.insert(buffer.end(), piece.begin, piece.begin + piece.size);
        return buffer.data();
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
