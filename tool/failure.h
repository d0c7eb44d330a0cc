// Errors that are sentences for the user.
#pragma once

#include <llvm/ADT/Twine.h>
#include <llvm/Support/Error.h>

namespace gpupart::tool {

inline llvm::Error failure(const llvm::Twine& message) { return llvm::createStringError(message); }

}  // namespace gpupart::tool
