// Runs all the threads of one launch on the calling host thread.
//
// Blocks run one after another, so a shared variable is an ordinary variable of the host. Only a
// block that keeps polling memory is put aside for another one, and its shared memory with it.
// Several launches can also run together, and then take turns in the same way.
#pragma once

#include <driver_types.h>
#include <vector_types.h>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "runtime/sim/abi.h"
#include "runtime/sim/block.h"

namespace gpupart::sim {

constexpr unsigned multiprocessors = 8;
constexpr unsigned threads_per_multiprocessor = 2048;
constexpr unsigned blocks_per_multiprocessor = 32;

/// A launch as the program asks for it.
struct LaunchRequest {
    const void* stub;
    dim3 grid, block;
    void** arguments;
    std::size_t dynamic_shared;
    cudaStream_t stream;
    bool cooperative = false;
};

struct Launch : LaunchRequest {
    const KernelCode* kernel;
    int gpu;
    Word workspace;  ///< A cooperative launch keeps its barrier here. Any other has zero.
};

/// Returns the fault that ended the kernel early, if any.
cudaError_t run_grid(const Launch& launch);

/// Runs the launches in a random order of turns, and returns the fault of each. A turn ends with a
/// block, and now and then where a thread polls. `enter` gets a launch's index before its turn.
std::vector<cudaError_t> run_grids(const std::vector<const Launch*>& launches,
                                   std::mt19937_64& random,
                                   const std::function<void(std::size_t)>& enter);

// The rest is for functions that device code calls.

/// Ends the running thread. A fault also ends the kernel.
[[noreturn]] void end_thread(cudaError_t fault);

/// "step.cu:12: kernel 'step' on GPU 1, in thread (3,0,0) of block (2,0,0),"
std::string describe_thread(Location location);

int running_gpu();
const Block& running_block();
const Thread& running_thread();

/// The running thread's local memory.
HostSpan thread_stack();

}  // namespace gpupart::sim
