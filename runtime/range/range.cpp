#include "gpupart/range.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace gpupart {
namespace {

bool is_open(Int end) { return end <= -unbounded || end >= unbounded; }
bool is_single(const Range& a) { return a.lo == a.hi; }
Int magnitude(Range a) { return greatest(-a.lo, a.hi); }

/// The processor multiplies and divides such values itself, which is several times faster.
bool is_narrow(Int a) { return a == static_cast<long long>(a); }

Int saturated_product(Int a, Int b) {
    if (is_narrow(a) && is_narrow(b))
        return Int(static_cast<long long>(a)) * static_cast<long long>(b);
    Int product = 0;
    if (!__builtin_mul_overflow(a, b, &product)) return product;
    return (a < 0) == (b < 0) ? unbounded : -unbounded;
}

/// The extremes of a function that is monotone in each argument.
template <typename Function>
Range at_corners(const Range& a, const Range& b, Function f) {
    const auto [lo, hi] = std::minmax({f(a.lo, b.lo), f(a.lo, b.hi), f(a.hi, b.lo), f(a.hi, b.hi)});
    return {lo, hi};
}

Int rounded_to_zero(Int a, Int b) {
    if (b > 0 && is_narrow(a) && is_narrow(b)) {
        return static_cast<long long>(a) / static_cast<long long>(b);
    }
    return a / b;
}

Int rounded_down(Int a, Int b) {
    const Int quotient = rounded_to_zero(a, b);
    return (a < 0) != (b < 0) && quotient * b != a ? quotient - 1 : quotient;
}

Range divide(const Range& a, const Range& b, Int (*round)(Int, Int)) {
    if (b.lo == 0 && b.hi == 0) return 0;
    if (b.lo <= 0 && b.hi >= 0) {
        const Range below = b.lo < 0 ? divide(a, Range(b.lo, -1), round) : Range(0);
        const Range above = b.hi > 0 ? divide(a, Range(1, b.hi), round) : Range(0);
        return hull(hull(below, above), 0);
    }
    return at_corners(a, b, [round](Int x, Int y) {
        if (is_open(x)) return y > 0 ? x : -x;
        return round(x, y);
    });
}

/// Calls `visit(base, free)` for the aligned power-of-two chunks that tile a range. A chunk holds
/// the numbers that agree with `base` outside the bits of `free`.
template <typename Visit>
void for_each_chunk(Range a, Visit visit) {
    for (Int base = a.lo; base <= a.hi;) {
        Int size = base == 0 ? unbounded : base & -base;
        while (size - 1 > a.hi - base) size >>= 1;
        visit(base, size - 1);
        base += size;
    }
}

/// Bounds a bitwise operation exactly: within a pair of chunks each bit is either fixed or free.
template <typename Operation>
Range bitwise(const Range& a, const Range& b, Operation operation) {
    if (is_open(magnitude(a)) || is_open(magnitude(b))) return {-unbounded, unbounded};
    Int lo = unbounded;
    Int hi = -unbounded;
    for_each_chunk(a, [&](Int x, Int x_free) {
        for_each_chunk(b, [&](Int y, Int y_free) {
            const std::array<Int, 4> results = {operation(x, y), operation(x | x_free, y),
                                                operation(x, y | y_free),
                                                operation(x | x_free, y | y_free)};
            lo = least(lo, results[0] & results[1] & results[2] & results[3]);
            hi = greatest(hi, results[0] | results[1] | results[2] | results[3]);
        });
    });
    return {lo, hi};
}

/// A quick test: if it holds, the value is a signed number of so many bits.
bool fits_signed(Int value, unsigned bits) {
    const auto low = static_cast<long long>(value);
    return is_narrow(value) && (bits >= 64 || low >> (bits - 1) == low >> 63);
}

[[gnu::noinline]] Range wrapped_signed(const Range& a, unsigned bits) {
    const Int half = Int(1) << (bits - 1);
    return within(a, -half, half - 1) ? a : as_unsigned(a + half, bits) - half;
}

[[gnu::noinline]] Range wide_sum(const Range& a, const Range& b) {
    return {is_open(a.lo) || is_open(b.lo) ? -unbounded : a.lo + b.lo,
            is_open(a.hi) || is_open(b.hi) ? unbounded : a.hi + b.hi};
}

[[gnu::noinline]] Range wide_product(const Range& a, const Range& b) {
    if (a.lo < 0 || b.lo < 0) return at_corners(a, b, saturated_product);
    return {saturated_product(a.lo, b.lo), saturated_product(a.hi, b.hi)};
}

/// Indices and sizes mostly lie in [0, 2^31), where no sum or product needs a check.
bool are_small(const Range& a, const Range& b) {
    return WideBits(a.lo | a.hi | b.lo | b.hi) >> 31 == 0;
}

}  // namespace

Range::Range(Int first, Int last) : lo(first), hi(greatest(first, last)) {
    if (is_narrow(lo) && is_narrow(hi)) return;
    lo = std::clamp(lo, -unbounded, unbounded - 1);
    hi = std::clamp(hi, 1 - unbounded, unbounded);
}

Int floor_div(Int a, Int positive) { return rounded_down(a, positive); }
Int ceil_div(Int a, Int positive) { return -rounded_down(-a, positive); }

Range operator+(const Range& a, const Range& b) {
    if (!are_small(a, b)) return wide_sum(a, b);
    return {Bits(a.lo) + Bits(b.lo), Bits(a.hi) + Bits(b.hi)};
}

Range operator-(const Range& a) { return {-a.hi, -a.lo}; }
Range operator-(const Range& a, const Range& b) { return a + -b; }

Range operator*(const Range& a, const Range& b) {
    if (!are_small(a, b)) return wide_product(a, b);
    return {Int(Bits(a.lo) * Bits(b.lo)), Int(Bits(a.hi) * Bits(b.hi))};
}

Range least(const Range& a, const Range& b) { return {least(a.lo, b.lo), least(a.hi, b.hi)}; }
Range greatest(const Range& a, const Range& b) {
    return {greatest(a.lo, b.lo), greatest(a.hi, b.hi)};
}
Range hull(const Range& a, const Range& b) { return {least(a.lo, b.lo), greatest(a.hi, b.hi)}; }

Range quotient(const Range& a, const Range& b) { return divide(a, b, rounded_to_zero); }
Range floor_quotient(const Range& a, const Range& b) { return divide(a, b, rounded_down); }

Range remainder(const Range& a, const Range& b) {
    if (const Range q = quotient(a, b); is_single(q) && is_single(b)) return a - q * b;
    const Int limit =
        (b.lo <= 0 && b.hi >= 0) || is_open(magnitude(b)) ? unbounded : magnitude(b) - 1;
    return {greatest(least(a.lo, 0), -limit), least(greatest(a.hi, 0), limit)};
}

Range floor_remainder(const Range& a, const Range& b) {
    if (const Range q = floor_quotient(a, b); is_single(q) && is_single(b)) return a - q * b;
    if (b.lo <= 0) return hull(hull(a, b), 0);
    const Int limit = is_open(b.hi) ? unbounded : b.hi - 1;
    return {0, a.lo >= 0 ? least(a.hi, limit) : limit};
}

Range sum_of_digits(const Range& index, std::initializer_list<Digit> digits) {
    const Range open(-unbounded, unbounded);
    if (is_open(magnitude(index))) return open;
    // A step of one digit must outweigh all that the later ones have added since its last step.
    Range later = 0;
    for (const Digit* digit = digits.end(); digit-- != digits.begin();) {
        const Range &unit = digit->unit, &stride = digit->stride;
        if (unit.lo < 1 || !is_single(unit) || !is_single(stride) || stride.lo < later.hi)
            return open;
        if (digit != digits.begin()) later = later + stride * (quotient(digit[-1].unit, unit) - 1);
    }
    const auto at = [&digits](Range rest) {
        Range sum = 0;
        for (const auto& [unit, stride] : digits) {
            sum = sum + stride * floor_quotient(rest, unit);
            rest = floor_remainder(rest, unit);
        }
        return sum;
    };
    return {at(index.lo).lo, at(index.hi).hi};
}

Range bit_and(const Range& a, const Range& b) {
    return bitwise(a, b, [](Int x, Int y) { return x & y; });
}

Range bit_or(const Range& a, const Range& b) {
    return bitwise(a, b, [](Int x, Int y) { return x | y; });
}

Range bit_xor(const Range& a, const Range& b) {
    return bitwise(a, b, [](Int x, Int y) { return x ^ y; });
}

Range power_of_two(const Range& exponent) {
    const auto power = [](Int n) { return Int(1) << static_cast<int>(std::clamp<Int>(n, 0, 63)); };
    return {power(exponent.lo), power(exponent.hi)};
}

Range as_unsigned(const Range& a, unsigned bits) {
    const Int count = Int(1) << bits;
    return within(a, 0, count - 1) ? a : floor_remainder(a, count);
}

Range as_signed(const Range& a, unsigned bits) {
    return fits_signed(a.lo, bits) && fits_signed(a.hi, bits) ? a : wrapped_signed(a, bits);
}

Range is_negative(const Range& a) { return {a.hi < 0 ? 1 : 0, a.lo < 0 ? 1 : 0}; }

Range iterations(const Range& distance, const Range& step) {
    if (distance.hi < 0) return 0;
    if (step.lo <= 0 || is_open(distance.hi)) return {0, unbounded};
    return {0, distance.hi / step.lo + 1};
}

bool within(const Range& a, Int lo, Int hi) { return a.lo >= lo && a.hi <= hi; }

double real_add(double a, double b) { return a + b; }
double real_sub(double a, double b) { return a - b; }
double real_mul(double a, double b) { return a * b; }
double real_div(double a, double b) { return a / b; }
double real_sqrt(double a) { return std::sqrt(a); }
double real_floor(double a) { return std::floor(a); }
double real_ceil(double a) { return std::ceil(a); }
double to_float(double a) { return static_cast<float>(a); }
double integer_to_float(Int a) { return static_cast<float>(a); }
double integer_to_double(Int a) { return static_cast<double>(a); }

Int to_integer(double a, Int lo, Int hi, Int if_nan) {
    if (std::isnan(a)) return if_nan;
    const auto limit = static_cast<double>(unbounded);
    return std::clamp(static_cast<Int>(std::clamp(a, -limit, limit)), lo, hi);
}

}  // namespace gpupart
