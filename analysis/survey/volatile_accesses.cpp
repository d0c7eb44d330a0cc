#include "analysis/survey/volatile_accesses.h"

#include <llvm/ADT/SetOperations.h>
#include <llvm/IR/Instruction.h>

namespace gpupart::analysis {

void judge_volatile_accesses(std::vector<MemoryAccess>& accesses, PointerTracer& pointers,
                             KernelAnalysis& result) {
    std::set<ArrayIndex> read;
    bool has_unfollowed_reader = false;
    for (const MemoryAccess& access : accesses) {
        if (access.kind != AccessKind::read) continue;
        const Origins& origins = pointers.origins(access.pointer);
        llvm::set_union(read, origins.arrays);
        has_unfollowed_reader |= origins.is_unfollowed() && (access.instruction->isVolatile() ||
                                                             access.instruction->isAtomic());
    }

    for (MemoryAccess& access : accesses) {
        if (!access.instruction->isVolatile()) continue;
        const Origins& origins = pointers.origins(access.pointer);
        // Blocks that meet here mean to, so the search for races is to say nothing of it.
        access.is_certain = false;
        for (const ArrayIndex index : origins.arrays) result.arrays[index].is_volatile = true;
        const InlineStack where = inline_stack(*access.instruction);
        // No footprint will show who else uses this memory.
        if (origins.is_unfollowed())
            result.requirements.push_back({Need::volatile_anywhere, {}, where});
        if (access.kind != AccessKind::read &&
            (!llvm::set_is_subset(origins.arrays, read) ||
             (origins.is_unfollowed() && !has_unfollowed_reader)))
            result.requirements.push_back(
                {Need::volatile_access, pointers.describe(origins), where});
    }
}

}  // namespace gpupart::analysis
