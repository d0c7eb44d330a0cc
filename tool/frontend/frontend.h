// Runs Clang's device side over a CUDA file, once, for both its AST and its IR.
#pragma once

#include <llvm/Support/Error.h>

#include <string>

#include "tool/device_pass.h"
#include "tool/translation.h"

namespace gpupart::tool {

/// `clang` is the path of the Clang driver whose headers to use; it is not run. The error is the
/// text of Clang's diagnostics.
llvm::Expected<Translation> run_frontend(const std::string& clang, const std::string& path,
                                         const DevicePass& pass);

}  // namespace gpupart::tool
