// A box bounds each coordinate of a shape by expressions that are affine in the launch values.
#pragma once

#include <vector>

#include "analysis/affine_access.h"

namespace gpupart::analysis {

/// numerator / denominator, rounded inwards.
struct Limit {
    Polynomial numerator;
    Int denominator;

    /// A limit that far off comes from the range of a type, and says nothing about an array.
    bool is_far() const { return magnitude(numerator.constant_part()) > signed_range(31).hi; }
};

struct Interval {
    std::vector<Limit> lower, upper;  ///< All hold. None means no bound.
};

struct Box {
    std::vector<Constraint> conditions;  ///< Comparisons of uniform values; else the box is empty.
    std::vector<Interval> intervals;     ///< For each coordinate.
    bool is_exact;                       ///< Every point of the box is a point of the shape.
};

}  // namespace gpupart::analysis
