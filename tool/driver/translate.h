// Analyses a file for all the architectures that it is built for.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Error.h>

#include "tool/device_pass.h"
#include "tool/translation.h"

namespace gpupart::tool {

/// Only the first architecture is parsed unless the user's files tell architectures apart. The
/// error is the text of Clang's diagnostics.
llvm::Expected<Translation> translate(const std::string& clang, const std::string& path,
                                      llvm::ArrayRef<DevicePass> passes);

}  // namespace gpupart::tool
