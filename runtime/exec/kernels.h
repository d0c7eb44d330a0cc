// The runtime's own kernels. Each visits the words of a list of strided blocks.
//
// All take one Job, and row y of the grid works on its block y.
#pragma once

#include <cstdint>

#include "gpupart/kernel.h"
#include "runtime/plan/layout.h"

namespace gpupart::exec {

/// Memory that holds the bytes of a layout, at their own offsets or packed.
struct Operand {
    char* base = nullptr;
    bool packed = false;
};

struct Job {
    static constexpr int max_blocks = 32;

    plan::Block blocks[max_blocks];
    Operand to, from;
    Operand snapshot;                       ///< Of a merge.
    unsigned long long* counter = nullptr;  ///< Of a merge, or null: gains the bytes stored.
    std::uint64_t value = 0;                ///< Of a fill; of a combine, the identity.
    ReduceOp op = ReduceOp::none;           ///< Of a combine.
};

/// to = from. Words have 1, 2, 4, 8 or 16 bytes.
const void* copy_kernel(plan::Offset word_size);
/// to = value, which is repeated in a word of 16 bytes.
const void* fill_kernel(plan::Offset word_size);
/// to = from, where from differs from the snapshot.
const void* merge_kernel(plan::Offset word_size);
/// to = to op from, where from differs from the identity.
const void* combine_kernel(ReduceType type);

}  // namespace gpupart::exec
