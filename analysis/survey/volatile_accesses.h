// Tells volatile memory that stays within a launch from that through which a kernel may signal.
//
// A warp that finishes a sum through a volatile pointer talks only to itself. Whether blocks meet
// in such an array shows in the footprints, so that is left to the launch. What the footprints
// cannot show is a partner outside the launch: the host, or a kernel in another stream. So it is an
// obstacle if a kernel stores a volatile value that it never reads. waits.h has the other side.
#pragma once

#include <vector>

#include "analysis/survey/survey.h"

namespace gpupart::analysis {

/// Marks the arrays that have volatile accesses, and adds the requirements of those that may
/// signal. `accesses` includes those through pointers that are not followed.
void judge_volatile_accesses(std::vector<MemoryAccess>& accesses, PointerTracer& pointers,
                             KernelAnalysis& result);

}  // namespace gpupart::analysis
