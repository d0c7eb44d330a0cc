// Makes device code answer to the simulator, and compute as a GPU does where C++ leaves that open.
#pragma once

#include "tool/sim/source_map.h"

namespace gpupart::simcc {

/// Whether each GPU has a copy of it, as against shared memory and the compiler's own tables.
bool is_device_variable(const llvm::GlobalVariable& global);
bool is_shared_variable(const llvm::GlobalVariable& global);

/// Signed sums wrap, division by zero does not trap, long shifts do not wrap, conversions to
/// integers saturate, and nothing is contracted or reordered. Must run before constants are folded.
void define_arithmetic(llvm::Function& function);

/// Checks every access and assumption, and lets other threads run where this one may wait for them.
/// Must run after inlining, and before anything that could speculate or merge accesses. Returns
/// whether the function communicates, as sim::KernelCode defines that.
bool instrument(llvm::Function& function, Words& words, SourceMap& source);

}  // namespace gpupart::simcc
