// Describes how a kernel walks a structure that is linked by pointers, if it only reads it.
//
// The runtime may then give each device a copy whose pointers lead into that copy. That is right
// only if the values of those pointers never show. So the kernel may follow them, test them for
// null, choose between them, keep them in a local array of pointers, and pass them to and from
// recursive calls, and nothing else.
#pragma once

#include <vector>

#include "analysis/survey/recursion.h"

namespace gpupart::analysis {

/// Gives an empty list unless it can give all that gpupart::register_links asks for. `accesses`
/// includes those through pointers that are not followed. An array that the kernel reads only by
/// way of a local or a call gets an access to all of it, so that a replica can serve it too.
std::vector<LinkedAccess> find_links(const llvm::Function& kernel, PointerTracer& pointers,
                                     std::vector<MemoryAccess>& accesses,
                                     const RecursiveFunctions& functions,
                                     const KernelAnalysis& result);

}  // namespace gpupart::analysis
