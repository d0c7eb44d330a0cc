#include "analysis/budget.h"

#include <gtest/gtest.h>

#include <atomic>

namespace gpupart::analysis {
namespace {

constexpr std::chrono::hours plenty(1);
constexpr std::chrono::nanoseconds nothing(0);

TEST(Budget, AShareEndsWithItsLimitOrWithTheWhole) {
    EXPECT_FALSE(Budget(plenty).share(plenty).is_spent());
    EXPECT_TRUE(Budget(plenty).share(nothing).is_spent());
    EXPECT_TRUE(Budget(nothing).share(plenty).is_spent());
}

TEST(Alarm, InterruptsWorkOnceTheBudgetIsSpent) {
    const Budget budget(std::chrono::milliseconds(5));
    std::atomic<bool> interrupted = false;
    const Alarm alarm(budget, [&interrupted] { interrupted = true; });
    while (!interrupted) continue;
    EXPECT_TRUE(budget.is_spent());
}

TEST(Alarm, StaysSilentWithinTheBudget) {
    bool interrupted = false;
    {
        const Alarm alarm(Budget(plenty), [&interrupted] { interrupted = true; });
    }
    EXPECT_FALSE(interrupted);
}

}  // namespace
}  // namespace gpupart::analysis
