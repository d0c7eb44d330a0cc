// Collects what a footprint function reports, as few boxes.
#pragma once

#include "runtime/plan/box.h"

namespace gpupart::plan {

/// Runs a footprint function, and replaces `boxes` by its answer in short: without empty boxes,
/// with neighbours joined that make one box, and with a must-write not also listed as a write.
void list_boxes(FootprintFunction function, const Launch& launch, Boxes& boxes);

}  // namespace gpupart::plan
