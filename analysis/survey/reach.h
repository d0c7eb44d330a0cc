// The offsets that an address may have from the pointer that it is derived from, as far as the IR
// shows them without evaluating any subscript.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <cstdint>
#include <optional>

namespace llvm {
class DataLayout;
class Value;
}  // namespace llvm

namespace gpupart::analysis {

/// The offsets `first`, `first + step` and so on up to `last`. A subscript of a declared array
/// stays inside that array.
struct Reach {
    const llvm::Value* base = nullptr;
    std::int64_t first = 0, last = 0, step = 0;
    bool is_open = false;  ///< A pointer is subscripted, so the steps go on in both directions.
    llvm::SmallVector<const llvm::Value*, 2> subscripts = {};

    bool is_fixed() const { return subscripts.empty(); }
    /// Whether an access of `size` bytes may touch the `width` bytes at `offset`.
    bool meets(std::int64_t size, std::int64_t offset, std::int64_t width) const;
    /// A guess whether the offset differs from thread to thread.
    bool varies_with_thread() const;
};

using Reaches = llvm::SmallVector<Reach, 1>;

/// Gives a reach for each choice that leads to the address, or nothing if a loop carries it.
std::optional<Reaches> reaches_of(const llvm::Value* address, const llvm::DataLayout& layout);

/// The pointers that a base may be a copy of, or nothing if it is a base in its own right.
using EarlierForms =
    llvm::function_ref<std::optional<llvm::SmallVector<const llvm::Value*, 2>>(const llvm::Value*)>;

/// The same through loops too, where a pointer that moves gives an open reach.
std::optional<Reaches> all_reaches_of(const llvm::Value* address, const llvm::DataLayout& layout,
                                      EarlierForms earlier_forms);

}  // namespace gpupart::analysis
