// Bounds what is loaded from a table whose entries are all in the source, such as a stencil's
// offsets.
#pragma once

#include <optional>

#include "gpupart/range.h"

namespace llvm {
class Constant;
class LoadInst;
class Value;
}  // namespace llvm

namespace gpupart::analysis {

/// The variable, argument or loaded pointer that a pointer is derived from; null if there are
/// several.
const llvm::Value* sole_object(const llvm::Value* pointer);

/// What a variable holds if it is const and the source gives its value; null for any other object.
const llvm::Constant* initialiser_of(const llvm::Value* object);

/// Bounds an integer that is loaded from a const array, or from a local one that only constants are
/// stored to.
std::optional<Range> table_range(const llvm::LoadInst& load);

}  // namespace gpupart::analysis
