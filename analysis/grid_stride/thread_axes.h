// Finds the axes along which a kernel cannot tell how its threads are grouped into blocks.
//
// That holds if its threads do not cooperate, and know their place only as `blockIdx * blockDim +
// threadIdx`, and their number only as `gridDim * blockDim`. A border between partitions may then
// run through a block, and the footprints are those of a launch with one thread in each block.
#pragma once

namespace llvm {
class Function;
}

namespace gpupart::analysis {

/// Bit i stands for axis i. The result is 0 if the kernel uses all three axes, since only kernels
/// that update an edge or a face are worth such a cut.
unsigned find_thread_axes(llvm::Function& kernel);

}  // namespace gpupart::analysis
