// Finds the pointers that a kernel may follow in a linked structure, such as a search tree.
//
// The walk begins at the kernel's arrays, and makes each access of the kernel's description through
// each pointer that it meets. If no access reads one of the pointers as data, then a copy of the
// structure in which they lead into that copy gives the kernel the same results.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <vector>

#include "gpupart/view.h"
#include "runtime/region/chunk.h"

namespace gpupart::plan {

/// The contents of one allocation, as the host has them.
struct LinkedBytes {
    std::uintptr_t base;
    std::vector<char> bytes;
    std::set<Offset> pointers = {};  ///< The walk adds the places of those that lead into others.
};

/// A pointer of one class.
struct LinkedPointer {
    unsigned through;
    std::uintptr_t address;
};

/// The allocation that an address lies in, or null if that is not to be copied.
using FindLinked = std::function<LinkedBytes*(std::uintptr_t)>;

/// Fills in the `pointers` of the allocations that it reaches, and returns the roots that may lead
/// into the copy. There are none if the kernel may read one of those pointers as data, or the walk
/// is too long.
std::vector<LinkedPointer> walk_links(const std::vector<LinkedAccess>& accesses,
                                      std::vector<LinkedPointer> roots, const FindLinked& find);

}  // namespace gpupart::plan
