// A kernel's footprints as closed formulas over launch values.
#pragma once

namespace gpupart::analysis {

struct FootprintFormula {};

}  // namespace gpupart::analysis
