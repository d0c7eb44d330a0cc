// The check at launch for a kernel with several *stages*: grid-stride loops in a row, or a loop and
// a section that only the first blocks run.
//
// The program's thread finishes one stage before it begins the next. The clone of a StridedLoop
// runs all stages for one block of the covering grid, and then for the next. That is the same if no
// stage touches what an earlier one touches in a later iteration, unless both only read.
//
// Generated code includes this header, so it keeps to C++11 and to few standard headers.
#pragma once

#include "gpupart/footprint.h"

namespace gpupart {

/// A pointer among a kernel's arguments.
struct StagedArray {
    unsigned array;  ///< As in Footprint::add.
    unsigned parameter;
    std::size_t offset;
    /// Through this pointer the stages keep pace, so that only one iteration meets the same bytes.
    bool in_step;
};

/// `blocks` if the stages may take turns under a covering grid that wide, else 0. `stages` are
/// their footprints under that grid. Arrays that are not listed must be constant.
unsigned covering_for_stages(const Launch& launch, Axis axis, unsigned blocks,
                             std::initializer_list<FootprintFunction> stages,
                             std::initializer_list<StagedArray> arrays);

}  // namespace gpupart
