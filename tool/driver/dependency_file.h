// Mends a make rule that a compiler wrote for the rewritten file, so that it names the user's
// files.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <string>

namespace gpupart::tool {

/// Replaces `rewritten` by `originals`, the source first. With `phony_headers`, as under -MP, each
/// of the others also becomes a target without prerequisites.
std::string with_original_sources(llvm::StringRef rule, llvm::StringRef rewritten,
                                  llvm::ArrayRef<std::string> originals, bool phony_headers);

}  // namespace gpupart::tool
