// The evaluator that bounds, for one partition, the terms of a subscript that are not affine.
//
// A Range holds every value that an expression takes in the partition. Each operation is exact on
// single values, so generated code also uses it for expressions of launch values alone. None can
// trap or overflow: a footprint function computes its terms whether or not the kernel would.
//
// Generated code includes this header, so it keeps to C++11 and to few standard headers.
#pragma once

#include "gpupart/footprint.h"

namespace gpupart {

/// The integers from `lo` to `hi`. An end at `unbounded` is open. Never empty.
struct Range {
    Range(Int value) : lo(value), hi(value) {
        if (value != static_cast<long long>(value)) *this = Range(value, value);
    }
    Range(Int first, Int last);

    Int lo, hi;
};

/// Arithmetic modulo 2^64, for products of launch values that an Int might not hold.
using Bits = unsigned long long;
__extension__ using WideBits = unsigned __int128;  ///< Its arithmetic is modulo 2^128.

inline Int least(Int a, Int b) { return a < b ? a : b; }
inline Int greatest(Int a, Int b) { return a < b ? b : a; }
Int floor_div(Int a, Int positive);
Int ceil_div(Int a, Int positive);

/// Ranges are passed by reference, since copying them takes as long as the arithmetic.
Range operator+(const Range& a, const Range& b);
Range operator-(const Range& a, const Range& b);
Range operator-(const Range& a);
Range operator*(const Range& a, const Range& b);
Range least(const Range& a, const Range& b);
Range greatest(const Range& a, const Range& b);
Range hull(const Range& a, const Range& b);

/// Division that rounds towards zero, and down. Division by zero gives 0 and leaves all of `a`.
Range quotient(const Range& a, const Range& b);
Range remainder(const Range& a, const Range& b);
Range floor_quotient(const Range& a, const Range& b);
Range floor_remainder(const Range& a, const Range& b);

/// One digit of an index: what the digits before it leave of the index, divided by `unit` and
/// rounded down. Each unit divides the one before.
struct Digit {
    Range unit, stride;
};

/// The sum of an index's digits, each times its stride. It is open at both ends unless the sum is
/// sure never to fall as the index grows.
Range sum_of_digits(const Range& index, std::initializer_list<Digit> digits);

/// On two's complement numbers of unlimited width.
Range bit_and(const Range& a, const Range& b);
Range bit_or(const Range& a, const Range& b);
Range bit_xor(const Range& a, const Range& b);

/// 2^exponent, with the exponent limited to [0, 63].
Range power_of_two(const Range& exponent);

/// The values that the low `bits` bits stand for.
Range as_signed(const Range& a, unsigned bits);
Range as_unsigned(const Range& a, unsigned bits);

/// 1 for a negative value, else 0.
Range is_negative(const Range& a);

/// The iterations k, counted from 0, that a loop begins if it goes on while `k * step <= distance`.
Range iterations(const Range& distance, const Range& step);

/// The signed integers of `size` bytes in a __constant__ variable: the one at `offset`, and unless
/// `stride` is 0, those at each multiple of it further on.
Range constant_values(const Launch& launch, const char* name, std::size_t size, std::size_t offset,
                      std::size_t stride);

bool within(const Range& a, Int lo, Int hi);

/// IEEE arithmetic that the user's compiler flags cannot change. A float is held in a double and
/// rounded by `to_float` after each step, which gives the same result as float arithmetic.
double real_add(double a, double b);
double real_sub(double a, double b);
double real_mul(double a, double b);
double real_div(double a, double b);
double real_sqrt(double a);
double real_floor(double a);
double real_ceil(double a);
double to_float(double a);
double integer_to_float(Int a);
double integer_to_double(Int a);
/// Rounds towards zero and saturates at `lo` and `hi`, as the GPU does.
/// In a conversion from a double, or to 64 bits, the GPU does not turn NaN into 0.
Int to_integer(double a, Int lo, Int hi, Int if_nan = 0);

}  // namespace gpupart
