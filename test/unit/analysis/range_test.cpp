#include "gpupart/range.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <ostream>
#include <random>
#include <string_view>
#include <utility>

namespace gpupart {
namespace {

using Ends = std::pair<std::int64_t, std::int64_t>;

Ends ends(Range range) {
    return {static_cast<std::int64_t>(range.lo), static_cast<std::int64_t>(range.hi)};
}

Int rounded_down(Int a, Int b) {
    return static_cast<Int>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
}

struct Operation {
    const char* name;
    Range (*on_ranges)(const Range&, const Range&);
    Int (*on_values)(Int, Int);
    bool is_tight;  ///< Both ends of a result are values that it takes.
};

std::ostream& operator<<(std::ostream& out, const Operation& operation) {
    return out << operation.name;
}

constexpr Operation operations[] = {
    {"sum", [](const Range& a, const Range& b) { return a + b; },
     [](Int a, Int b) { return a + b; }, true},
    {"difference", [](const Range& a, const Range& b) { return a - b; },
     [](Int a, Int b) { return a - b; }, true},
    {"product", [](const Range& a, const Range& b) { return a * b; },
     [](Int a, Int b) { return a * b; }, true},
    {"least", least, least, true},
    {"greatest", greatest, greatest, true},
    {"bit_and", bit_and, [](Int a, Int b) { return a & b; }, true},
    {"bit_or", bit_or, [](Int a, Int b) { return a | b; }, true},
    {"bit_xor", bit_xor, [](Int a, Int b) { return a ^ b; }, true},
    {"quotient", quotient, [](Int a, Int b) { return b == 0 ? 0 : a / b; }, true},
    {"remainder", remainder, [](Int a, Int b) { return b == 0 ? a : a % b; }, false},
    {"floor_quotient", floor_quotient, [](Int a, Int b) { return b == 0 ? 0 : rounded_down(a, b); },
     true},
    {"floor_remainder", floor_remainder,
     [](Int a, Int b) { return b == 0 ? a : a - b * rounded_down(a, b); }, false},
    {"as_unsigned", [](const Range& a, const Range&) { return as_unsigned(a, 4); },
     [](Int a, Int) { return a & 15; }, true},
    {"as_signed", [](const Range& a, const Range&) { return as_signed(a, 4); },
     [](Int a, Int) { return ((a + 8) & 15) - 8; }, true},
};

class RangeOperation : public testing::TestWithParam<Operation> {};

TEST_P(RangeOperation, HoldsEveryValueAndIsExactOnSingleOnes) {
    const Operation& operation = GetParam();
    std::mt19937 random(std::hash<std::string_view>()(operation.name));
    const auto draw = [&random] {
        const Int first = Int(random() % 81) - 40;
        return Range(first, first + (random() % 3 == 0 ? 0 : random() % 20));
    };
    for (int round = 0; round < 2000; round++) {
        const Range a = draw();
        const Range b = draw();
        Range taken = operation.on_values(a.lo, b.lo);
        for (Int x = a.lo; x <= a.hi; x++)
            for (Int y = b.lo; y <= b.hi; y++) taken = hull(taken, operation.on_values(x, y));

        SCOPED_TRACE(testing::PrintToString(std::pair(ends(a), ends(b))));
        const Range bound = operation.on_ranges(a, b);
        ASSERT_TRUE(within(taken, bound.lo, bound.hi));
        if (operation.is_tight || (a.lo == a.hi && b.lo == b.hi)) {
            ASSERT_EQ(ends(bound), ends(taken));
        }
    }
}

TEST_P(RangeOperation, OpenEndsHoldTheResultsOfLargeValues) {
    const Operation& operation = GetParam();
    const Range everything(-unbounded, unbounded);
    const Int large = Int(1) << 45;
    for (const Int x : {-large, Int(-1), Int(0), large}) {
        for (const Int y : {Int(-3), Int(0), Int(1), Int(8)}) {
            const Range left = operation.on_ranges(everything, y);
            EXPECT_TRUE(within(operation.on_values(x, y), left.lo, left.hi));
            const Range right = operation.on_ranges(y, everything);
            EXPECT_TRUE(within(operation.on_values(y, x), right.lo, right.hi));
        }
    }
}

INSTANTIATE_TEST_SUITE_P(All, RangeOperation, testing::ValuesIn(operations),
                         testing::PrintToStringParamName());

TEST(Range, AProductPastTheLimitIsOpenAndStaysSo) {
    const Range huge = Range(Int(1) << 70) * Range(Int(1) << 70);
    EXPECT_TRUE(huge.hi >= unbounded);
    EXPECT_TRUE((huge - Range(Int(1) << 79)).hi >= unbounded);
    EXPECT_TRUE(quotient(huge, Int(1) << 60).hi >= unbounded);
}

TEST(Range, SingleValuesStayExactWhereMachineWordsEnd) {
    for (const int bits : {31, 32, 63, 64}) {
        for (const Int edge : {Int(1) << bits, -(Int(1) << bits)}) {
            for (const Int x : {edge - 1, edge}) {
                const auto is = [](Range range, Int value) { return within(range, value, value); };
                EXPECT_TRUE(is(Range(x) + x, 2 * x) && is(Range(x) * 5, 5 * x));
                EXPECT_TRUE(bits > 32 || is(Range(x) * x, x * x));
                EXPECT_TRUE(is(as_signed(x, 32), static_cast<std::int32_t>(x)));
                EXPECT_TRUE(is(as_signed(x, 64), static_cast<std::int64_t>(x)));
            }
        }
    }
}

TEST(Range, DigitsGiveTheEndsOfAnAddressThatGrows) {
    std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): a failure must recur.
    const auto pick = [&](int lo, int hi) {
        return Int(std::uniform_int_distribution(lo, hi)(random));
    };
    int bounded = 0;
    for (int trial = 0; trial < 5000; trial++) {
        const Int nx = pick(1, 5), ny = pick(1, 4), first = pick(-40, 40),
                  last = first + pick(0, 40);
        const Int plane = pick(-2, 60), row = pick(-2, 14), cell = pick(-1, 3);
        Int lo = unbounded, hi = -unbounded;
        for (Int i = first; i <= last; i++) {
            const Int z = rounded_down(i, nx * ny), rest = i - z * nx * ny;
            const Int address = z * plane + rest / nx * row + rest % nx * cell;
            lo = least(lo, address);
            hi = greatest(hi, address);
        }
        const Range sum = sum_of_digits({first, last}, {{nx * ny, plane}, {nx, row}, {1, cell}});
        if (sum.lo == -unbounded && sum.hi == unbounded) continue;
        bounded++;
        ASSERT_EQ(ends(sum), ends({lo, hi}));
    }
    EXPECT_GT(bounded, 1000);
    EXPECT_EQ(sum_of_digits({0, 9}, {{0, 8}, {1, 1}}).hi, unbounded);
}

TEST(Range, XorMovesAnAlignedPartitionWhole) {
    EXPECT_EQ(ends(bit_xor(Range(1024, 2047), 256)), Ends(1024, 2047));
    EXPECT_EQ(ends(bit_xor(Range(1024, 2047), 2048)), Ends(3072, 4095));
}

TEST(Range, IterationsIncludeTheOneThatFailsTheTest) {
    EXPECT_EQ(ends(iterations(9, 3)), Ends(0, 4));
    EXPECT_EQ(ends(iterations(-1, 3)), Ends(0, 0));
    EXPECT_TRUE(iterations(9, Range(0, 3)).hi >= unbounded);
}

TEST(Range, ConversionToIntegerSaturatesAsTheGpuDoes) {
    EXPECT_EQ(ends(to_integer(-2.9, -8, 7)), Ends(-2, -2));
    EXPECT_EQ(ends(to_integer(1e300, -8, 7)), Ends(7, 7));
    EXPECT_EQ(ends(to_integer(std::nan(""), -8, 7)), Ends(0, 0));
    EXPECT_EQ(ends(to_integer(std::nan(""), -8, 7, -8)), Ends(-8, -8));
}

}  // namespace
}  // namespace gpupart
