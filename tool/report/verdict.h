// Puts a kernel's verdict into words, for both forms of --explain.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tool/translation.h"

namespace gpupart::tool {

/// An analysis whose verdict describes the split launches of a kernel.
struct Judged {
    const Kernel& kernel;
    std::string architecture;  ///< Empty if it holds for all.
    const analysis::KernelAnalysis& analysis;
    std::vector<ArraySource> sources;  ///< Of its arrays.
    analysis::Verdict verdict;         ///< Without the cuts that the runtime would not make.

    /// See `index_arrays_of`.
    std::optional<std::vector<std::string>> index_arrays(unsigned array) const;
};

/// The list is empty for a kernel that stays on one GPU.
std::vector<Judged> judged_analyses(const Kernel& kernel);

/// Empty if the launch decides, or if the axis makes no difference.
std::optional<unsigned> best_axis(const Kernel& kernel);

/// "'jacobi' splits along axis y or x, best along y"
std::string headline(const Kernel& kernel);

/// "'in' is partitioned by rows of 4 * n bytes, with a halo of 1 row on each side"
std::string sentence(const analysis::ArrayVerdict& array, const Judged& judged);

/// Stable identifiers. They are empty for `Overlap::none`, and for no axis.
const char* name_of(analysis::Sharing sharing);
const char* name_of(analysis::Overlap overlap);
const char* name_of(analysis::Unit unit);
std::string name_of_axis(std::optional<unsigned> axis);

}  // namespace gpupart::tool
