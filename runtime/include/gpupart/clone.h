// What the clones and the registration in a rewritten file are written with.
//
// Generated code includes this header, so it keeps to C++11 and to few standard headers.
#pragma once

#include "gpupart/managed.h"
#include "gpupart/pass.h"

namespace gpupart {

/// Begins a kernel's clone. If that was allowed to start early, it waits here for the kernel
/// before.
__device__ __forceinline__ void await_earlier_work() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// From sm_100 on, nvcc knows the ranges of blockIdx and gridDim, and uses them where signed
/// arithmetic may overflow. A clone computes the same only if it is told the same, and no more.
__device__ __forceinline__ uint3 in_grid_range(uint3 value, unsigned least) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1000
    __builtin_assume(value.x - least < 0x7fffffffU);
    __builtin_assume(value.y - least < 0xffffU);
    __builtin_assume(value.z - least < 0xffffU);
#endif
    static_cast<void>(least);
    return value;
}

/// What blockIdx would be in the whole grid. For offset clones.
__device__ __forceinline__ uint3 offset_block_index(const Partition& partition) {
    return in_grid_range({blockIdx.x + partition.begin.x, blockIdx.y + partition.begin.y,
                          blockIdx.z + partition.begin.z},
                         0);
}

/// What gridDim would be in the whole grid. For offset clones.
__device__ __forceinline__ dim3 whole_grid_size(const Partition& partition) {
    return in_grid_range({partition.grid.x, partition.grid.y, partition.grid.z}, 1);
}

/// Whether the calling block belongs to the partition. For clones launched with the whole grid.
__device__ __forceinline__ bool holds_this_block(const Partition& partition) {
    return blockIdx.x >= partition.begin.x && blockIdx.x < partition.end.x &&
           blockIdx.y >= partition.begin.y && blockIdx.y < partition.end.y &&
           blockIdx.z >= partition.begin.z && blockIdx.z < partition.end.z;
}

/// Whether the calling thread belongs to the partition along the axis of that number. For offset
/// clones.
template <int Number>
__device__ __forceinline__ bool holds_this_thread(const Partition& partition) {
    constexpr Axis along = Number == 0 ? &Dim3::x : Number == 1 ? &Dim3::y : &Dim3::z;
    const uint3 block = offset_block_index(partition);
    const Dim3 index = {block.x * blockDim.x + threadIdx.x, block.y * blockDim.y + threadIdx.y,
                        block.z * blockDim.z + threadIdx.z};
    // A count of 0 wraps around, and so lets all threads through.
    return index.*along - partition.first_thread.*along <= partition.threads.*along - 1;
}

/// What cooperative groups would answer in the whole grid. The second argument is what they answer
/// in a clone.
namespace whole_grid {

using Rank = unsigned long long;

__device__ __forceinline__ dim3 block_index(const Partition& partition, dim3 = {}) {
    return offset_block_index(partition);
}
__device__ __forceinline__ dim3 dim_blocks(const Partition& partition, dim3) {
    return whole_grid_size(partition);
}
__device__ __forceinline__ dim3 thread_index(const Partition& partition, dim3) {
    const dim3 block = block_index(partition);
    return {block.x * blockDim.x + threadIdx.x, block.y * blockDim.y + threadIdx.y,
            block.z * blockDim.z + threadIdx.z};
}
__device__ __forceinline__ dim3 dim_threads(const Partition& partition, dim3) {
    const Dim3 grid = partition.grid;
    return {grid.x * blockDim.x, grid.y * blockDim.y, grid.z * blockDim.z};
}
__device__ __forceinline__ Rank block_rank(const Partition& partition, Rank = 0) {
    const dim3 block = block_index(partition);
    return (Rank(block.z) * partition.grid.y + block.y) * partition.grid.x + block.x;
}
__device__ __forceinline__ Rank num_blocks(const Partition& partition, Rank = 0) {
    return Rank(partition.grid.x) * partition.grid.y * partition.grid.z;
}
__device__ __forceinline__ Rank thread_rank(const Partition& partition, Rank) {
    const unsigned in_block = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    return block_rank(partition) * Rank(blockDim.x * blockDim.y * blockDim.z) + in_block;
}
__device__ __forceinline__ Rank num_threads(const Partition& partition, Rank) {
    return num_blocks(partition) * Rank(blockDim.x * blockDim.y * blockDim.z);
}

}  // namespace whole_grid

/// Runs a kernel's body for the calling block's share of `blocks`, a partition of a covering grid:
/// every gridDim-th block along the axis, in order. For the clone of a StridedLoop.
template <Axis Along, typename Body>
__device__ __forceinline__ void for_each_block(const Partition& blocks, const Body& body) {
    const Dim3 own = {blockIdx.x, blockIdx.y, blockIdx.z};
    const Dim3 launched = {gridDim.x, gridDim.y, gridDim.z};
    Partition turn = blocks;
    for (; turn.begin.*Along + own.*Along < blocks.end.*Along;
         turn.begin.*Along += launched.*Along) {
        // The body's own loop then steps just past its end, where its index cannot yet overflow.
        turn.grid.*Along = blocks.grid.*Along - (turn.begin.*Along + own.*Along);
        Body fresh(body);  // It may change the parameters that it holds.
        fresh(turn);
    }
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
    static const void* clone(void (*kernel)(Parameters..., Partition, Redirection)) {
        return reinterpret_cast<const void*>(kernel);
    }
    static const void* pass(void (*kernel)(Parameters..., Pass, Redirection)) {
        return reinterpret_cast<const void*>(kernel);
    }
    static const void* pass(void (*kernel)(Parameters..., Pass)) {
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
