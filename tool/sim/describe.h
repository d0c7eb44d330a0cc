// Writes the sim::Module that tells the simulated GPUs of a file's kernels and variables.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Support/Error.h>

#include <cstdint>
#include <vector>

#include "tool/sim/source_map.h"

namespace gpupart::simcc {

struct Kernel {
    llvm::Function* function;
    std::uint64_t max_block_size;
    std::uint64_t architecture;
    bool communicates = false;
};

/// What the device IR held before it was instrumented.
struct Contents {
    std::vector<Kernel> kernels;
    std::vector<llvm::GlobalVariable*> variables, shared, tables;
    llvm::SmallPtrSet<const llvm::GlobalVariable*, 4> managed;
};

/// The name under which the description is linked with the host's code.
constexpr const char* description_name = "gpupart_sim_module";

/// Also makes device code find each variable through its description, and registers the module
/// before main. With `relocatable`, other files can access the variables.
llvm::Error describe(llvm::Module& module, const Contents& contents, bool relocatable, Words& words,
                     SourceMap& source);

}  // namespace gpupart::simcc
