// Which values an inspector knows, given the arrays that it may load from.
//
// A *known* value equals the kernel's on every path that the kernel really takes. A branch on one
// is *followed*, and at any other the inspector takes all ways. It then cannot tell which edge a
// phi is entered by, nor when a loop is left, if such a branch decides that. Such a loop is
// *unsure*: it goes on until a followed test ends it, and its values are unknown after it. If it
// has no such test, its variables are unknown, so one iteration stands for all.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include <set>

#include "analysis/inspect/flow.h"
#include "analysis/inspect/operations.h"

namespace gpupart::analysis {

class KnownValues {
public:
    KnownValues(const Flow& flow, Operations& operations, std::set<ArrayIndex> sources);

    bool is_known(const llvm::Value* value, const llvm::BasicBlock* user) const;
    /// Whether the branch that ends the basic block is followed.
    bool follows(const llvm::BasicBlock* branch) const { return !unfollowed_.contains(branch); }
    bool is_sure(const llvm::Loop* loop) const { return !unsure_.contains(loop); }
    /// False if one iteration stands for all.
    bool repeats(const llvm::Loop* loop) const { return !unended_.contains(loop); }
    /// The followed tests that every iteration passes, and whose results may change.
    BasicBlocks ends(const llvm::Loop* loop) const;

private:
    bool can_compute(const llvm::Instruction& instruction) const;
    bool follows_all(const BasicBlocks& branches) const;
    bool shrink();

    const Flow& flow_;
    Operations& operations_;
    const std::set<ArrayIndex> sources_;
    llvm::DenseSet<const llvm::Value*> unknown_;
    llvm::DenseSet<const llvm::BasicBlock*> unfollowed_;
    llvm::DenseSet<const llvm::Loop*> unsure_, unended_;
};

}  // namespace gpupart::analysis
