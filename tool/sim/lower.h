// Turns Clang's unoptimised device IR into IR for the host that runs on the simulated GPUs.
//
// Like the analysis, it inlines and promotes local variables, and no more, before it instruments.
// So the accesses that are checked are the ones that the footprints describe.
#pragma once

#include <llvm/Support/Error.h>

#include <memory>
#include <string>

namespace llvm {
class Module;
}

namespace gpupart::simcc {

struct LoweringOptions {
    std::string toolkit_headers;  ///< A violation is never blamed on a file under this folder.
    bool relocatable;             ///< Device code may use other files' functions and variables.
};

/// Gives `device` the target of `host`. `math` is NVIDIA's libdevice.
llvm::Error lower(llvm::Module& device, std::unique_ptr<llvm::Module> math,
                  const llvm::Module& host, const LoweringOptions& options);

}  // namespace gpupart::simcc
