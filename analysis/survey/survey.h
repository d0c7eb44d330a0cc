// One walk over a kernel that finds its arrays, its accesses to them, and all its requirements.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "analysis/result/kernel.h"
#include "analysis/result/view.h"
#include "analysis/survey/pointers.h"

namespace llvm {
class Instruction;
class Value;
}  // namespace llvm

namespace gpupart::analysis {

/// An access to global or constant memory. A printf counts as a write of no bytes, since it must
/// happen as often as a write must.
struct MemoryAccess {
    const llvm::Instruction* instruction;
    const llvm::Value* pointer;
    AccessKind kind;                    ///< Never must_write.
    std::optional<std::uint64_t> size;  ///< Unset if it may touch any part of the array.
    bool is_certain;                    ///< It touches all these bytes whenever it is reached.
    /// An array has one entry in KernelAnalysis::arrays for each kind of reduction. For a
    /// reduction, this leads from an array's first entry to the one for its kind.
    std::map<ArrayIndex, ArrayIndex> twins = {};
    unsigned width = 0;  ///< Of the words that a store writes whole; 0 for other accesses.

    std::set<ArrayIndex> targets(const std::set<ArrayIndex>& arrays) const;
};

/// Has the survey of a function, and of its copies, take every pointer in memory as loaded.
void follow_no_stored_values(llvm::Function& function);

/// The walk over one function, without its recursive calls. The list includes the accesses through
/// pointers that are not followed.
std::vector<MemoryAccess> survey_function(const llvm::Function& function, PointerTracer& pointers,
                                          KernelAnalysis& result, ViewFacts& facts);

/// Adds to `result` the requirements, the grid reads, the facts for the shared view, and the arrays
/// without their maps. `pointers` must not have traced anything yet.
std::vector<MemoryAccess> survey_kernel(const llvm::Function& kernel, PointerTracer& pointers,
                                        KernelAnalysis& result);

}  // namespace gpupart::analysis
