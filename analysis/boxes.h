// From a shape to boxes: isl projects the threads and iterations away, and leaves bounds on each
// subscript that are affine in the launch values.
//
//   { [gx, gy] -> [gy, gx] : 0 < gx < nx - 1 and 0 < gy < ny - 1 }   becomes one box,
//   max(1, gy_lo) <= i0 <= min(ny - 2, gy_hi)  by  max(1, gx_lo) <= i1 <= min(nx - 2, gx_hi).
//
// A union stays a union: the hull of a periodic stencil would be the whole array.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analysis/affine_access.h"

namespace gpupart::analysis {

class Names;

/// numerator / denominator, rounded inwards.
struct Limit {
    Polynomial numerator;
    Int denominator;
};

struct Interval {
    std::vector<Limit> lower, upper;  ///< All hold. None means no bound.
};

struct Box {
    std::vector<Constraint> conditions;  ///< Comparisons of uniform values; else the box is empty.
    std::vector<Interval> intervals;     ///< For each coordinate.
    bool is_exact;                       ///< Every point of the box is a point of the shape.
};

/// A shape as isl sees it.
class Projection {
public:
    /// Throws TooComplex after that many of isl's operations, here or in `map_text`.
    Projection(const Shape& shape, bool wants_exactness, unsigned long operations, TermTable& terms,
               Names& names);
    ~Projection();
    Projection(const Projection&) = delete;
    Projection& operator=(const Projection&) = delete;

    /// Their union holds every point of the shape.
    const std::vector<Box>& boxes() const;

    /// The access map of an access of this shape.
    std::string map_text(const Shape& shape, const Layout& layout, const std::string& array) const;

private:
    class Solver;
    std::unique_ptr<Solver> solver_;
};

}  // namespace gpupart::analysis
