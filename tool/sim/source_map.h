// Finds the line of the user's own source that an instruction came from.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instruction.h>
#include <llvm/Support/FileSystem.h>

#include <string>
#include <utility>

#include "tool/sim/words.h"

namespace gpupart::simcc {

/// Gives sim::Location's two words.
class SourceMap {
public:
    SourceMap(Words& words, llvm::StringRef toolkit_headers)
        : words_(words), toolkit_headers_(real_path(toolkit_headers) + "/") {}

    /// The innermost of the inlined calls that is not in a header of the toolchain.
    std::pair<llvm::Constant*, llvm::Constant*> locate(const llvm::Instruction& instruction) {
        const llvm::DILocation* location = instruction.getDebugLoc().get();
        if (location == nullptr) return locate(*instruction.getFunction());
        while (location->getInlinedAt() != nullptr && is_toolchain(location->getFilename()))
            location = location->getInlinedAt();
        return {words_.string(location->getFilename()), words_.number(location->getLine())};
    }

    std::pair<llvm::Constant*, llvm::Constant*> locate(const llvm::Function& function) {
        const llvm::DISubprogram* subprogram = function.getSubprogram();
        if (subprogram == nullptr) return {words_.string(""), words_.number(0)};
        return {words_.string(subprogram->getFilename()), words_.number(subprogram->getLine())};
    }

private:
    static std::string real_path(llvm::StringRef path) {
        llvm::SmallString<128> real;
        return (llvm::sys::fs::real_path(path, real) ? path : real.str()).str();
    }

    /// The toolkit goes by several paths, so links are resolved.
    bool is_toolchain(llvm::StringRef file) {
        auto [known, is_new] = toolchain_files_.try_emplace(file);
        if (is_new)
            known->second = llvm::StringRef(real_path(file)).starts_with(toolkit_headers_) ||
                            file.contains("/lib/clang/") || file.contains("/include/c++/") ||
                            file.ends_with("/nvcc_dialect.h");
        return known->second;
    }

    Words& words_;
    std::string toolkit_headers_;
    llvm::StringMap<bool> toolchain_files_;
};

}  // namespace gpupart::simcc
