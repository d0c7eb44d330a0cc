// Bounds an address that is made of one index, taken apart by `/` and `%`.
//
// A box treats `i / w` and `i % w` as independent, so it holds whole rows, and two partitions that
// meet inside a row would share it. But these two are the *digits* of i, and an address that grows
// with i lies between those of the partition's first and last index. That gives the box a clamp.
#pragma once

#include <optional>

#include "analysis/footprint/expressions.h"

namespace gpupart::analysis {

/// The evaluator's Range for an address in the partition. Nothing unless two of its summands are
/// multiples of the leading digits of one index.
std::optional<Expression> range_by_digits(const Polynomial& address, const TermTable& terms,
                                          ExpressionWriter& writer);

}  // namespace gpupart::analysis
