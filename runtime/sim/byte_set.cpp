#include "runtime/sim/byte_set.h"

#include "runtime/sim/stop.h"

namespace gpupart::sim {

ByteSet::ByteSet(std::uint64_t size) {
    constexpr std::uint64_t few = 1024;
    const std::uint64_t words = size / 64 + 1;
    if (words <= few)
        few_.resize(words);
    else
        pages_ = Pages(words * sizeof(std::uint64_t));
    words_ = words <= few ? few_.data() : reinterpret_cast<std::uint64_t*>(pages_.data());
    if (words_ == nullptr) stop("the host has no memory left to watch ", size, " bytes");
}

std::optional<std::uint64_t> ByteSet::first_missing(Run run) const {
    for (std::uint64_t offset = run.begin; offset < run.end; offset = (offset / 64 + 1) * 64) {
        std::uint64_t missing = ~words_[offset / 64] >> offset % 64;
        if (missing == 0) continue;
        offset += __builtin_ctzll(missing);
        if (offset < run.end) return offset;
        break;
    }
    return std::nullopt;
}

Runs ByteSet::take() {
    std::sort(used_.begin(), used_.end());
    Runs runs;
    for (std::uint64_t word : used_) {
        for (std::uint64_t bits = std::exchange(words_[word], 0); bits != 0;) {
            // Adding the lowest bit carries through the lowest run of ones.
            std::uint64_t carried = bits + (bits & -bits);
            Run run{word * 64 + __builtin_ctzll(bits),
                    word * 64 + (carried == 0 ? 64 : __builtin_ctzll(carried))};
            bits &= carried;
            if (!runs.empty() && runs.back().end == run.begin)
                runs.back().end = run.end;
            else
                runs.push_back(run);
        }
    }
    used_.clear();
    return runs;
}

}  // namespace gpupart::sim
