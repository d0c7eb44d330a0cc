// How a rewritten file describes its kernels to the runtime.
//
// Each kernel is registered under the address of its host stub. Whatever form a launch has in the
// source, it reaches the CUDA runtime with that address, and there gpupart's runtime takes it over.
//
// Generated code includes this header, so it keeps to C++11 and to few standard headers.
#pragma once

#include <cstddef>
#include <initializer_list>

#include "gpupart/footprint.h"
#include "gpupart/reduction.h"

namespace gpupart {

/// The last parameter of a clone: where its blocks lie in the whole grid.
struct Partition {
    Dim3 begin, end;  ///< The blocks to run.
    Dim3 grid;        ///< The whole grid, which is what gridDim means in the clone.
    /// Along an axis where `threads` is not 0, only that many threads run, counted over the whole
    /// grid from `first_thread`. See `register_thread_axes`.
    Dim3 first_thread, threads;
};

/// How a clone learns which blocks are its own.
enum class CloneKind {
    offset,      ///< Launched with `end - begin` blocks; adds `begin` to blockIdx.
    whole_grid,  ///< Launched with the whole grid; blocks outside [begin, end) return at once.
};

/// A pointer that a kernel can use: in an argument, or a __device__ or __constant__ variable.
struct Array {
    const char* name;
    int parameter;        ///< The argument that holds the pointer, or -1 for a variable.
    std::size_t offset;   ///< The pointer's place in that argument, in bytes.
    const void* symbol;   ///< The variable, as cudaGetSymbolAddress takes it.
    unsigned store_unit;  ///< Divides the size and alignment of every store; 0 without stores.
    Reduction reduction;
    /// The kernel orders or subtracts this pointer and another one so marked. That means the same
    /// on a replica only if both point into one allocation.
    bool compared;
    /// The footprint function reads this __constant__ variable, from Launch::constants.
    bool in_footprint;
    /// The kernel has volatile accesses to it, by which blocks may signal each other where they
    /// meet.
    bool is_volatile;
};

struct Kernel {
    const char* name;      ///< As the user would write it: "ns::step<float>".
    const void* original;  ///< The kernel's host stub.
    const void* clone;     ///< Takes a Partition too. Null if there is a reason.
    CloneKind clone_kind;
    const char* reason;  ///< Why the kernel stays on one GPU, with file and line; else null.
    /// Null if the kernel may touch memory outside `arrays`; its launches are then foreign.
    FootprintFunction footprint;
    std::initializer_list<std::size_t> parameter_sizes;
    std::initializer_list<Array> arrays;
};

/// Copies the description; its strings must last. May be called before main, from any thread, and
/// again for the same stub. Returns true, so that it can initialise a static variable.
bool register_kernel(const Kernel& kernel);

/// A kernel that strides over its grid along one axis, in iterations that any block could run. Its
/// launch equals one with a *covering* grid, so wide that no thread has a second iteration, unless
/// the iterations of one thread depend on each other through memory.
struct StridedLoop {
    const void* original;  ///< The host stub of a registered kernel that has a clone.
    /// Takes a Partition of the covering grid, and runs all its blocks however few along the axis
    /// it is launched with. Those that are that many apart run in order, in the same threads.
    const void* clone;
    Axis axis;
    /// Given a whole launch, the extent of its covering grid; 0 if it must keep its own grid.
    unsigned (*covering_blocks)(const Launch&);
    FootprintFunction footprint;  ///< Of a partition of the covering grid.
    /// Bit i says that the kernel does nothing to array i but store one constant there, as in
    /// `*changed = 1`. The order of such stores does not matter.
    unsigned long long flags;
};

/// Called like `register_kernel`, and after it.
bool register_loop(const StridedLoop& loop);

/// Says that a registered kernel's clones begin with `await_earlier_work`, and have no load that
/// the compiler may move above that. They may then be launched before the kernel before them has
/// ended.
bool register_early_start(const void* original);

/// Says along which axes a border may run through a block of a registered kernel. Bit i stands for
/// axis i. There its clone tests `holds_this_thread`, and its footprints are the same however the
/// threads are grouped into blocks.
bool register_thread_axes(const void* original, unsigned axes);

/// Says that a registered kernel may call printf.
bool register_output(const void* original);

/// Gives a registered kernel a guess at the machine instructions that a typical thread of a whole
/// launch runs. It steers only the choice whether to split, until the kernel has been timed. It is
/// given no constants.
bool register_thread_cost(const void* original, double (*thread_cost)(const Launch&));

}  // namespace gpupart
