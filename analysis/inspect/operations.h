// The values that an inspector can compute, and the C++ that computes each.
//
// An integer is unsigned, or a bool. A pointer is its offset in bytes from its array's pointer.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <map>
#include <optional>
#include <string>

#include "analysis/inspect/tables.h"
#include "analysis/survey/pointers.h"

namespace llvm {
class DataLayout;
class Loop;
class Type;
}  // namespace llvm

namespace gpupart::analysis {

struct Operation {
    /// "$0 + $1", where a digit stands for an operand, "$s" for `source`, "$a" for `argument`
    /// and "$t" for `table`. It is empty for a phi. No operand occurs twice.
    std::string pattern;
    llvm::SmallVector<const llvm::Value*, 2> operands = {};
    std::optional<ArrayIndex> source = {};  ///< The array that it loads from.
    std::optional<InspectorValue> argument = {};
    std::string name = {};  ///< What to call it, if the IR's name says less.
    std::optional<Table> table = {};
};

/// "u32" or "bool", or an empty string for a type that inspectors lack.
std::string type_name(const llvm::Type* type);
/// The literal for the low bits of a number: "4U", "u64(-8)".
std::string literal(std::int64_t value, unsigned bits);

class Operations {
public:
    Operations(PointerTracer& pointers, const llvm::DataLayout& layout)
        : pointers_(pointers), layout_(layout) {}

    /// Null if no inspector can compute the value, whatever it knows of the operands.
    const Operation* of(const llvm::Value* value);
    /// Whether a phi inside the loop goes into the value.
    bool varies_in(const llvm::Value* value, const llvm::Loop& loop);
    /// Whether the value needs a load from a place that varies in the loop.
    bool scans_in(const llvm::Value* value, const llvm::Loop& loop);

private:
    std::optional<Operation> translate(const llvm::Value& value);
    std::optional<Operation> address(const llvm::Value& pointer);
    std::optional<Operation> load(const llvm::Value& value);
    std::optional<Operation> on_pointers(const llvm::Value& value);
    std::optional<ArrayIndex> sole_array(const llvm::Value* pointer);
    std::vector<const llvm::Value*> inputs_in(const llvm::Value* value, const llvm::Loop& loop);

    PointerTracer& pointers_;
    const llvm::DataLayout& layout_;
    std::map<const llvm::Value*, std::optional<Operation>> known_;
};

}  // namespace gpupart::analysis
