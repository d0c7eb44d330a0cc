// Tells the user in Clang's look what became of each kernel.
#pragma once

#include <llvm/Support/raw_ostream.h>

#include <string>

#include "tool/translation.h"

namespace gpupart::tool {

/// "'step' is split: reads 'in', writes 'out'", or "'step' runs on one GPU: ...".
std::string verdict(const Kernel& kernel);

/// One line for a kernel that is split. For one that is not, the line that prevents it is shown,
/// with what would help.
void print_remark(llvm::raw_ostream& out, const Kernel& kernel);

}  // namespace gpupart::tool
