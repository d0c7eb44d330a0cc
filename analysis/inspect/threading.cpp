#include "analysis/inspect/threading.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "analysis/inspect/flow.h"

namespace gpupart::analysis {
namespace {

using llvm::BasicBlock;

/// Nested scopes pass a jump on from one phi to the next, which takes a round each at most.
constexpr unsigned max_rounds = 8;

bool only_fails(const BasicBlock* basic_block) {
    return llvm::isa<llvm::UnreachableInst>(basic_block->back()) &&
           llvm::none_of(*basic_block,
                         [](const llvm::Instruction& each) { return each.mayReadOrWriteMemory(); });
}

/// A thread that goes on where it would have ended the launch only marks more.
void drop_failure(BasicBlock& basic_block) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(basic_block.getTerminator());
    if (!branch || !branch->isConditional()) return;
    const bool first_fails = only_fails(branch->getSuccessor(0));
    if (first_fails == only_fails(branch->getSuccessor(1))) return;
    branch->setCondition(llvm::ConstantInt::getBool(branch->getContext(), !first_fails));
    llvm::ConstantFoldTerminator(&basic_block);
}

BasicBlock* target_for(llvm::Instruction& terminator, const llvm::ConstantInt& value) {
    if (auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&terminator))
        return choice->findCaseValue(&value)->getCaseSuccessor();
    return terminator.getSuccessor(value.isOne() ? 0 : 1);
}

/// Leads `from` to `target` instead of to `middle`, which has only phis and its terminator.
void bypass(BasicBlock& from, BasicBlock& middle, BasicBlock& target) {
    BasicBlock* edge = BasicBlock::Create(from.getContext(), "", from.getParent(), &middle);
    llvm::BranchInst::Create(&target, edge);
    from.getTerminator()->replaceSuccessorWith(&middle, edge);
    for (llvm::PHINode& phi : target.phis())
        phi.addIncoming(phi.getIncomingValueForBlock(&middle), edge);

    std::vector<std::pair<llvm::PHINode*, llvm::Value*>> passed;
    for (llvm::PHINode& phi : middle.phis())
        passed.emplace_back(&phi, phi.removeIncomingValue(&from, /*DeletePHIIfEmpty=*/false));
    for (const auto& [phi, value] : passed) {
        llvm::SSAUpdater updater;
        updater.Initialize(phi->getType(), phi->getName());
        updater.AddAvailableValue(&middle, phi);
        updater.AddAvailableValue(edge, value);
        for (llvm::Use* use : llvm::to_vector(llvm::make_pointer_range(phi->uses())))
            if (use->getUser() != middle.getTerminator()) updater.RewriteUse(*use);
    }
}

bool thread_through(BasicBlock& middle) {
    llvm::Instruction& terminator = *middle.getTerminator();
    const auto* phi = llvm::dyn_cast_or_null<llvm::PHINode>(condition_of(middle));
    if (!phi || phi->getParent() != &middle || &*middle.getFirstNonPHIIt() != &terminator)
        return false;
    bool changed = false;
    for (BasicBlock* from : llvm::to_vector(llvm::predecessors(&middle))) {
        const auto* value = llvm::dyn_cast<llvm::ConstantInt>(phi->getIncomingValueForBlock(from));
        if (!value || llvm::count(llvm::successors(from), &middle) != 1) continue;
        // The last way in stays, so that the phis keep a value.
        if (phi->getNumIncomingValues() == 1) break;
        bypass(*from, middle, *target_for(terminator, *value));
        changed = true;
    }
    return changed;
}

/// Folds the phis that have one value, and the branches on constants.
bool fold(llvm::Function& kernel) {
    bool changed = false;
    for (BasicBlock& basic_block : kernel) changed |= llvm::ConstantFoldTerminator(&basic_block);
    changed |= llvm::EliminateUnreachableBlocks(kernel);
    for (BasicBlock& basic_block : kernel) {
        for (llvm::PHINode& phi : llvm::make_early_inc_range(basic_block.phis())) {
            llvm::Value* value = phi.hasConstantValue();
            if (!value || llvm::isa<llvm::UndefValue>(value)) continue;
            phi.replaceAllUsesWith(value);
            phi.eraseFromParent();
            changed = true;
        }
    }
    return changed;
}

}  // namespace

void thread_jumps(llvm::Function& kernel) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(kernel)))
        if (llvm::isa<llvm::LifetimeIntrinsic>(instruction)) instruction.eraseFromParent();
    for (BasicBlock& basic_block : kernel) drop_failure(basic_block);

    llvm::DominatorTree dominators;
    bool changed = true;
    for (unsigned round = 0; changed && round < max_rounds; round++) {
        changed = fold(kernel);
        dominators.recalculate(kernel);
        const llvm::LoopInfo loops(dominators);
        for (BasicBlock* basic_block : llvm::to_vector(llvm::make_pointer_range(kernel)))
            if (!loops.isLoopHeader(basic_block)) changed |= thread_through(*basic_block);
    }
    llvm::EliminateUnreachableBlocks(kernel);
    dominators.recalculate(kernel);
    llvm::LoopInfo loops(dominators);
    for (llvm::Loop* loop : llvm::to_vector(loops))
        llvm::simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
}

}  // namespace gpupart::analysis
