// What one partition does to one allocation: its footprint, over all arrays that point there.
#pragma once

#include <vector>

#include "gpupart/kernel.h"
#include "runtime/plan/box.h"
#include "runtime/plan/region.h"

namespace gpupart::plan {

/// A set with more segments than this is widened, or for must-writes stops growing.
constexpr std::size_t footprint_budget = 512;

struct ReducedRegion {
    Reduction reduction;
    Region region;
};

struct Usage {
    Region read, write;
    Region must_write;                  ///< Part of `write`.
    std::vector<ReducedRegion> reduce;  ///< At most one for each reduction, and none empty.

    /// `reduction` matters only for Access::reduce.
    void add(Access access, const ClippedBox& box, Reduction reduction = {});
    void add(const Usage& other);

    bool writes() const { return !write.empty() || !reduce.empty(); }
    bool empty() const { return read.empty() && !writes(); }
    Region touched() const;
};

bool operator==(Reduction a, Reduction b);

/// The size of the values that are reduced.
Offset element_size(Reduction reduction);

}  // namespace gpupart::plan
