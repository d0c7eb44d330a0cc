// Copies and memsets that each device does on what it already holds, so that nothing travels.
#pragma once

#include <optional>
#include <vector>

#include "runtime/plan/ownership.h"

namespace gpupart::plan {

struct InPlacePlan {
    std::vector<Region> written;  ///< The bytes of the target that each device writes.
    Ownership after;              ///< The target's ownership afterwards.
    /// The devices use home's replica of the target or of the source, which is spread.
    bool target_in_view = false, source_in_view = false;
};

/// Copies `size` bytes from offset `from` of one allocation to offset `to` of another, or of the
/// same. Nothing if home holds the whole source, and can do it alone.
std::optional<InPlacePlan> plan_copy_in_place(const Ownership& target, Offset to,
                                              const Ownership& source, Offset from, Offset size);

/// Sets the bytes. Nothing if no other device than home holds any of them.
std::optional<InPlacePlan> plan_set_in_place(const Ownership& target, const Region& bytes);

}  // namespace gpupart::plan
