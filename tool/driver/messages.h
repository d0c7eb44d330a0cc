// The commands' own errors and warnings, which are about no place in a source file.
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Support/WithColor.h>

namespace gpupart::tool {

inline constexpr const char* build_program = "gpupart-nvcc";

/// Returns the exit status for an error.
inline int report_error(llvm::StringRef program, llvm::Error error) {
    llvm::WithColor::error(llvm::errs(), program) << llvm::toString(std::move(error)) << "\n";
    return 1;
}

inline void report_warning(llvm::StringRef program, const llvm::Twine& message) {
    llvm::WithColor::warning(llvm::errs(), program) << message << "\n";
}

}  // namespace gpupart::tool
