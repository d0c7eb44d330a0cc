// The part of a kernel that an inspector needs in order to mark some of its accesses.
#pragma once

#include <llvm/ADT/MapVector.h>

#include <vector>

#include "analysis/inspect/known.h"

namespace gpupart::analysis {

/// The bytes that are marked whenever a basic block runs.
struct Mark {
    const llvm::BasicBlock* place;
    const llvm::Value* pointer;
    std::int64_t offset;
    std::uint64_t size;
    unsigned bitmap;
};

/// The arrays whose values go into the marks' addresses, or bound the loops around them. Any other
/// array may well change in every step, so a guard on it is better not followed. The addresses must
/// be known.
std::set<ArrayIndex> index_arrays(llvm::ArrayRef<Mark> marks, const Flow& flow,
                                  Operations& operations, const KnownValues& known);

class Slice {
public:
    /// The addresses must be known.
    Slice(llvm::ArrayRef<Mark> marks, const Flow& flow, Operations& operations,
          const KnownValues& known);

    /// The first basic block of the slice on all paths from this one, which may be itself, or null.
    const llvm::BasicBlock* next_from(const llvm::BasicBlock* basic_block) const;

    /// Each value, and the basic block of each of its uses. A phi uses it at the end of an edge's.
    llvm::MapVector<const llvm::Value*, std::vector<const llvm::BasicBlock*>> values;
    llvm::DenseSet<const llvm::BasicBlock*> basic_blocks;
    /// The basic blocks whose ways lead to different parts of the slice.
    llvm::DenseSet<const llvm::BasicBlock*> branches;

private:
    void add_use(const llvm::Value* value, const llvm::BasicBlock* user);
    void add_inputs(const llvm::Value* value);
    void add(const llvm::BasicBlock* basic_block);
    void add_guards(const llvm::BasicBlock* basic_block);

    const Flow& flow_;
    Operations& operations_;
    const KnownValues& known_;
    std::vector<const llvm::Value*> pending_;  ///< Basic blocks are among them.
};

}  // namespace gpupart::analysis
