// Sets of byte offsets in one allocation: a bitmap to collect them quickly, runs to hand them on.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/sim/pages.h"

namespace gpupart::sim {

/// The offsets [begin, end).
struct Run {
    std::uint64_t begin, end;

    bool operator==(const Run& other) const { return begin == other.begin && end == other.end; }
};

/// The runs are sorted, and none overlaps another.
using Runs = std::vector<Run>;

class ByteSet {
public:
    /// The set can hold the offsets below `size`.
    explicit ByteSet(std::uint64_t size);

    void insert(std::uint64_t offset, std::uint64_t size) {
        while (size > 0) {
            std::uint64_t word = offset / 64, bit = offset % 64, count = std::min(size, 64 - bit);
            if (words_[word] == 0) used_.push_back(word);
            words_[word] |= ~std::uint64_t{0} >> (64 - count) << bit;
            offset += count;
            size -= count;
        }
    }

    /// Adds the offsets of a set of the same size.
    void join(const ByteSet& other) {
        for (std::uint64_t word : other.used_) {
            if (words_[word] == 0) used_.push_back(word);
            words_[word] |= other.words_[word];
        }
    }

    bool contains(std::uint64_t offset) const { return (words_[offset / 64] >> offset % 64) & 1; }

    /// The first offset of `run` that is not in the set.
    std::optional<std::uint64_t> first_missing(Run run) const;

    /// Empties the set, and returns what it held as maximal runs.
    Runs take();

private:
    Pages pages_;                     ///< A large set has its words here,
    std::vector<std::uint64_t> few_;  ///< and a small one here, which takes no system call.
    std::uint64_t* words_;
    std::vector<std::uint64_t> used_;  ///< The words that are not zero.
};

}  // namespace gpupart::sim
