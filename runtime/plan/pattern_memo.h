// Remembers the latest patterns, and what came of combining them.
//
// The partitions of a 3D launch have different planes, but the same bytes within each plane. Equal
// patterns are therefore made one object, and an operation on two such objects is worked out once
// for all devices, as in a package for decision diagrams.
//
// There is one memo, of a fixed size. What it holds changes no result.
#pragma once

#include "runtime/plan/region.h"

namespace gpupart::plan {

/// The region as a pattern, compacted if it is long: a recent one that is written alike, if any.
Region::Pattern shared_pattern(Region&& region);

/// The operation on two patterns of one period. If that changes nothing in one, it is the result.
/// The reference lasts until the next operation on regions.
const Region::Pattern& combined_pattern(const Region::Pattern& a, const Region::Pattern& b,
                                        Region::Operation operation);

}  // namespace gpupart::plan
