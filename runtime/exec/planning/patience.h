// When to redo costly work that holds only while some data stays the same, such as an inspection.
//
// It is done at once if the last result has served many launches. Otherwise the data must first
// stay the same for some, and for twice as many after each result that did not last. So data that
// changes in every step costs that work only once.
#pragma once

#include <algorithm>
#include <cstdint>

namespace gpupart::exec {

class Patience {
public:
    /// Whether to do the work for data that has now been the same in so many launches.
    bool is_due(std::uint64_t launches) const { return uses_ >= enough_uses || launches >= wait_; }

    /// `was_lost` says that the data of the result before this one has changed.
    void note_work(bool was_lost) {
        if (uses_ >= enough_uses)
            wait_ = first_wait;
        else if (was_lost)
            wait_ = std::min(2 * wait_, longest_wait);
        uses_ = 0;
    }

    void note_use() { ++uses_; }
    /// The launches that have used a result since the work was last done.
    std::uint64_t uses() const { return uses_; }

private:
    static constexpr std::uint64_t enough_uses = 8, first_wait = 2, longest_wait = 64;

    std::uint64_t uses_ = enough_uses, wait_ = first_wait;
};

}  // namespace gpupart::exec
