// The short tables of which an inspector keeps a copy: those that the source spells out, such as
// the corners of an element's edges, and arrays inside a struct that is passed by value.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/result/inspector.h"

namespace llvm {
class LoadInst;
class Value;
}  // namespace llvm

namespace gpupart::analysis {

/// The entries that one load chooses among. One of the two lists is empty.
struct Table {
    std::uint64_t start = 0;  ///< The offset of the first entry in its variable or struct.
    std::vector<std::int64_t> constants;
    std::vector<InspectorValue> arguments;
};

/// Whether a pointer is derived from nothing but a variable or a struct that never changes.
bool leads_into_table(const llvm::Value* pointer);

std::optional<Table> table_of(const llvm::LoadInst& load);

}  // namespace gpupart::analysis
