#include "analysis/inspect/flow.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Instructions.h>

#include <map>
#include <optional>
#include <set>

namespace gpupart::analysis {

using llvm::BasicBlock;
using llvm::Loop;

const llvm::Value* condition_of(const BasicBlock& basic_block) {
    if (const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&basic_block.back()))
        return choice->getCondition();
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&basic_block.back());
    return branch && branch->isConditional() ? branch->getCondition() : nullptr;
}

Flow::Flow(llvm::Function& kernel) : dominators(kernel), loops(dominators) {
    llvm::ReversePostOrderTraversal<const llvm::Function*> traversal(&kernel);
    order.assign(traversal.begin(), traversal.end());
    const auto is_plain = [](const BasicBlock* each) {
        return llvm::isa<llvm::BranchInst, llvm::SwitchInst, llvm::ReturnInst,
                         llvm::UnreachableInst>(each->back());
    };
    is_regular_ = llvm::all_of(order, is_plain) &&
                  !llvm::containsIrreducibleCFG<const BasicBlock*>(traversal, loops) &&
                  llvm::all_of(loops.getLoopsInPreorder(), [](const Loop* loop) {
                      return loop->isLoopSimplifyForm() && !loop->hasNoExitBlocks();
                  });
    if (!is_regular_) return;

    const llvm::PostDominatorTree later(kernel);
    for (const auto& [place, basic_block] : llvm::enumerate(order)) {
        places_[basic_block] = place;
        meetings_[basic_block] = later.getNode(basic_block)->getIDom()->getBlock();
    }
    for (const BasicBlock* branch : order) {
        if (!condition_of(*branch)) continue;
        std::vector<Edge> edges;
        for (const BasicBlock* next : BasicBlocks(succ_begin(branch), succ_end(branch))) {
            edges.emplace_back(branch, next);
            for (; next != meeting(branch); next = meeting(next)) guards_[next].insert(branch);
        }
        spread(branch, edges, loops.getLoopFor(branch));
    }
}

const BasicBlocks& Flow::at(const Relation& relation, const BasicBlock* key) const {
    const auto found = relation.find(key);
    return found == relation.end() ? none_ : found->second;
}

/// Gives each edge a label of its own, and passes the labels on through one iteration of `loop`.
/// Where two labels meet, a new one starts.
void Flow::spread(const BasicBlock* branch, llvm::ArrayRef<Edge> edges, const Loop* loop) {
    std::map<unsigned, unsigned> pending;  // It maps places in the order to labels.
    std::set<unsigned> leaving;
    std::optional<unsigned> repeating;
    unsigned labels = 0;
    const auto pass_on = [&](const BasicBlock* from, const BasicBlock* to, unsigned label) {
        if (loop && !loop->contains(to)) {
            leaving.insert(label);
        } else if (loop && to == loop->getHeader()) {
            repeating = label;
        } else if (places_[to] > places_[from]) {
            unsigned& known = pending.try_emplace(places_[to], label).first->second;
            if (known == label) return;
            known = labels++;
            joins_[to].insert(branch);
        }
    };
    for (const auto& [from, to] : edges) pass_on(from, to, labels++);
    while (!pending.empty()) {
        if (pending.size() == 1 && leaving.empty() && !repeating) return;
        const auto [place, label] = *pending.begin();
        pending.erase(pending.begin());
        for (const BasicBlock* next : llvm::successors(order[place]))
            pass_on(order[place], next, label);
    }
    if (llvm::all_of(leaving, [&](unsigned label) { return label == repeating; })) return;

    exits_[loop->getHeader()].insert(branch);
    llvm::SmallVector<Loop::Edge> exits;
    loop->getExitEdges(exits);
    spread(branch, std::vector<Edge>(exits.begin(), exits.end()), loop->getParentLoop());
}

BasicBlocks Flow::tests(const Loop* loop) const {
    BasicBlocks found;
    for (const BasicBlock* each : loop->blocks())
        if (loop->isLoopExiting(each) && loops.getLoopFor(each) == loop &&
            dominators.dominates(each, loop->getLoopLatch()))
            found.insert(each);
    return found;
}

llvm::SmallVector<const Loop*> Flow::loops_left(const llvm::Value* value,
                                                const BasicBlock* user) const {
    llvm::SmallVector<const Loop*> left;
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    for (const Loop* loop = instruction ? loops.getLoopFor(instruction->getParent()) : nullptr;
         loop && !loop->contains(user); loop = loop->getParentLoop())
        left.push_back(loop);
    return left;
}

}  // namespace gpupart::analysis
