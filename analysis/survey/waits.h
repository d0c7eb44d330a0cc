// Finds the loops in which a thread may wait for another block.
//
// The partitions of a launch need not run at the same time, so such a loop could deadlock. A loop
// may wait if its end depends on memory that it *polls*: by a volatile or atomic load, by an atomic
// that leaves its target as it is when it is repeated, or by a plain load beside a fence. A
// lock-free loop also depends on what other threads write, but it gets on without them: it retries
// with the value that it has found, or moves to another address in each iteration.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <vector>

#include "analysis/survey/survey.h"

namespace gpupart::analysis {

/// `accesses` includes those through pointers that are not followed.
void find_waits(const llvm::Function& kernel, llvm::ArrayRef<MemoryAccess> accesses,
                PointerTracer& pointers, std::vector<Requirement>& requirements);

/// The same for a function that calls itself, where any way to poll counts.
void find_polls(const llvm::Function& function, llvm::ArrayRef<MemoryAccess> accesses,
                PointerTracer& pointers, std::vector<Requirement>& requirements);

}  // namespace gpupart::analysis
