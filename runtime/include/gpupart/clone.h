// What the clones and the registration in a rewritten file are written with.
//
// Generated code includes this header, so it keeps to C++11 and to few standard headers.
#pragma once

#include "gpupart/kernel.h"

namespace gpupart {

/// What blockIdx would be in the whole grid. For offset clones.
__device__ __forceinline__ uint3 offset_block_index(const Partition& partition) {
    return {blockIdx.x + partition.begin.x, blockIdx.y + partition.begin.y,
            blockIdx.z + partition.begin.z};
}

/// What gridDim would be in the whole grid. For offset clones.
__device__ __forceinline__ dim3 whole_grid_size(const Partition& partition) {
    return {partition.grid.x, partition.grid.y, partition.grid.z};
}

/// Whether the calling block belongs to the partition. For clones launched with the whole grid.
__device__ __forceinline__ bool holds_this_block(const Partition& partition) {
    return blockIdx.x >= partition.begin.x && blockIdx.x < partition.end.x &&
           blockIdx.y >= partition.begin.y && blockIdx.y < partition.end.y &&
           blockIdx.z >= partition.begin.z && blockIdx.z < partition.end.z;
}

/// Picks a kernel and its clone from among their overloads, and gives their stubs' addresses.
template <typename... Parameters>
struct Signature {
    static const void* original(void (*kernel)(Parameters...)) {
        return reinterpret_cast<const void*>(kernel);
    }
    static const void* clone(void (*kernel)(Parameters..., Partition)) {
        return reinterpret_cast<const void*>(kernel);
    }
};

/// Names a lambda, whose own type has no name: the number of its place in the file, and the
/// template arguments of the function that it is written in.
template <int Number, typename... Arguments>
struct LambdaSite {};

/// An integer among the arguments of a LambdaSite.
template <long long Value>
struct Constant {};

}  // namespace gpupart
