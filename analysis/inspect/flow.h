// What each branch of a kernel decides, whichever of them an inspector follows.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <vector>

namespace gpupart::analysis {

using BasicBlocks = llvm::SmallSetVector<const llvm::BasicBlock*, 4>;

/// What the branch or switch that ends a basic block tests, or null.
const llvm::Value* condition_of(const llvm::BasicBlock& basic_block);

class Flow {
public:
    explicit Flow(llvm::Function& kernel);

    /// Whether all cycles are loops in simplified form that can be left. The rest requires it.
    bool is_regular() const { return is_regular_; }

    /// The basic blocks whose branches decide by which edge this one is entered: two paths that
    /// have nothing else in common lead from each of them to it. A loop's header has none.
    const BasicBlocks& deciders(const llvm::BasicBlock* join) const { return at(joins_, join); }
    /// Those whose branches decide when or where the loop is left.
    const BasicBlocks& deciders(const llvm::Loop* loop) const {
        return at(exits_, loop->getHeader());
    }
    /// Those whose branches decide whether this one runs.
    const BasicBlocks& guards(const llvm::BasicBlock* basic_block) const {
        return at(guards_, basic_block);
    }
    /// The first basic block that all paths from this one pass, or null.
    const llvm::BasicBlock* meeting(const llvm::BasicBlock* basic_block) const {
        return meetings_.lookup(basic_block);
    }
    /// The exits that every iteration passes.
    BasicBlocks tests(const llvm::Loop* loop) const;
    /// The loops that lie around a value's definition and not around its use, innermost first.
    llvm::SmallVector<const llvm::Loop*> loops_left(const llvm::Value* value,
                                                    const llvm::BasicBlock* user) const;

    const llvm::DominatorTree dominators;
    const llvm::LoopInfo loops;
    /// The basic blocks in reverse post-order.
    std::vector<const llvm::BasicBlock*> order;

private:
    using Relation = llvm::DenseMap<const llvm::BasicBlock*, BasicBlocks>;
    using Edge = std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>;

    const BasicBlocks& at(const Relation& relation, const llvm::BasicBlock* key) const;
    void spread(const llvm::BasicBlock* branch, llvm::ArrayRef<Edge> edges, const llvm::Loop* loop);

    bool is_regular_ = false;
    llvm::DenseMap<const llvm::BasicBlock*, unsigned> places_;
    llvm::DenseMap<const llvm::BasicBlock*, const llvm::BasicBlock*> meetings_;
    Relation joins_, exits_, guards_;
    const BasicBlocks none_;
};

}  // namespace gpupart::analysis
