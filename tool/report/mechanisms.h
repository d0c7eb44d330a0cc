// Which mechanism serves each array of a kernel, and what the kernel needs of the machine.
#pragma once

#include <string>
#include <vector>

#include "tool/report/verdict.h"

namespace gpupart::tool {

enum class Mechanism {
    proved,     ///< The footprint function bounds its accesses.
    inspected,  ///< An inspector does, or the shared view serves it while the index arrays change.
    shared_view,  ///< It is reached in place.
};

Mechanism mechanism_of(const analysis::ArrayVerdict& array, const Judged& judged);

/// Whether the shared view could serve an array that the kernel does not need it for. Each GPU has
/// variables of its own, and atomics must hold across GPUs.
bool may_be_viewed(const analysis::ArrayVerdict& array, const Judged& judged);

/// A stable identifier.
const char* name_of(Mechanism mechanism);

/// Whether the kernel's links let each device follow a copy of what the array points to.
bool is_linked(const Kernel& kernel, unsigned array);

/// "peer access" or "peer access and native atomics", for a kernel that needs the shared view.
std::string demands_of(const Kernel& kernel);

}  // namespace gpupart::tool
