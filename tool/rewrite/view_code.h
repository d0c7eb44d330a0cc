// The code that tells the runtime what a file's kernels need of the shared view.
#pragma once

#include <llvm/Support/raw_ostream.h>

#include <string>

#include "tool/translation.h"

namespace gpupart::tool {

/// What a kernel that does not stay home registers as its gpupart::ViewNeeds.
struct ViewNeeds {
    bool communicates, shows_addresses, reads_anywhere, writes_anywhere;
    bool has_links;
};

ViewNeeds view_needs_of(const Kernel& kernel);

/// The same as an initialiser.
std::string view_description(const Kernel& kernel);

/// Prints the statements that follow the kernel's `register_kernel`, if it has any for the view.
void print_view(llvm::raw_ostream& out, const Kernel& kernel, const std::string& original);

/// Keeps only what also holds for the same kernel on another architecture. Returns false if
/// the two differ too much for that.
bool unite_view(Kernel& kernel, const Kernel& twin);

/// A function for the end of the file, or "" if the file leaves no such address in memory.
std::string registration_of_private_addresses(const Translation& translation);

}  // namespace gpupart::tool
