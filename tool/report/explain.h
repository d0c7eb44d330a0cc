// What `gpupart --explain` prints: each kernel's verdict, then its arrays and their access maps.
#pragma once

#include <llvm/Support/raw_ostream.h>

#include "tool/translation.h"

namespace gpupart::tool {

void explain_as_text(llvm::raw_ostream& out, const Translation& translation);

/// The form is described in docs/commands.md.
void explain_as_json(llvm::raw_ostream& out, const Translation& translation);

}  // namespace gpupart::tool
