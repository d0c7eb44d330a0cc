// Learns from `nvcc --dryrun` how a file's device code would be preprocessed.
//
// nvcc's own account covers every way of setting a macro, a path or an architecture: -Xcompiler,
// -arch=native, NVCC_APPEND_FLAGS, the toolkit's profile. gpupart only says it again to Clang.
#pragma once

#include <llvm/Support/Error.h>

#include "tool/device_pass.h"
#include "tool/driver/installation.h"
#include "tool/driver/system.h"

namespace gpupart::tool {

struct Compilation {
    std::vector<DevicePass> passes;  ///< One for each architecture, at least one.
    Arguments host_flags;            ///< How the host's code is generated: -O2, -g, -fPIC.
    Arguments host_compiler;         ///< Its name, and the flags that make it define macros.
};

llvm::Expected<Compilation> read_dry_run(llvm::StringRef output, const std::string& own_headers);

llvm::Expected<Compilation> ask_nvcc(const Installation& installation, const Arguments& options,
                                     const std::string& source);

}  // namespace gpupart::tool
