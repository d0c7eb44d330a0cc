#include "analysis/inspect/known.h"

#include <llvm/IR/Instructions.h>

namespace gpupart::analysis {

using llvm::BasicBlock;
using llvm::Loop;

/// All is taken for known at first, since a loop's variable depends on itself.
KnownValues::KnownValues(const Flow& flow, Operations& operations, std::set<ArrayIndex> sources)
    : flow_(flow), operations_(operations), sources_(std::move(sources)) {
    while (shrink()) {
    }
}

bool KnownValues::is_known(const llvm::Value* value, const BasicBlock* user) const {
    if (llvm::isa<llvm::Instruction>(value)) {
        return !unknown_.contains(value) &&
               llvm::all_of(flow_.loops_left(value, user),
                            [this](const Loop* loop) { return is_sure(loop); });
    }
    const Operation* operation = operations_.of(value);
    return operation && llvm::all_of(operation->operands, [&](const llvm::Value* operand) {
               return is_known(operand, user);
           });
}

BasicBlocks KnownValues::ends(const Loop* loop) const {
    BasicBlocks tests = flow_.tests(loop);
    tests.remove_if([&](const BasicBlock* test) {
        return !follows(test) || !operations_.varies_in(condition_of(*test), *loop);
    });
    return tests;
}

bool KnownValues::follows_all(const BasicBlocks& branches) const {
    return llvm::all_of(branches, [this](const BasicBlock* branch) { return follows(branch); });
}

bool KnownValues::can_compute(const llvm::Instruction& instruction) const {
    const Operation* operation = operations_.of(&instruction);
    if (!operation || (operation->source && !sources_.count(*operation->source))) return false;
    const BasicBlock* place = instruction.getParent();
    if (llvm::isa<llvm::PHINode>(instruction) &&
        !(flow_.loops.isLoopHeader(place) ? repeats(flow_.loops.getLoopFor(place))
                                          : follows_all(flow_.deciders(place))))
        return false;
    return llvm::all_of(operation->operands,
                        [&](const llvm::Value* operand) { return is_known(operand, place); });
}

/// Returns whether it has found anything more to be unknown.
bool KnownValues::shrink() {
    bool changed = false;
    for (const BasicBlock* basic_block : flow_.order) {
        for (const llvm::Instruction& instruction : *basic_block)
            if (!unknown_.contains(&instruction) && !can_compute(instruction))
                changed |= unknown_.insert(&instruction).second;
        const llvm::Value* condition = condition_of(*basic_block);
        if (condition && !is_known(condition, basic_block))
            changed |= unfollowed_.insert(basic_block).second;
    }
    for (const Loop* loop : flow_.loops.getLoopsInPreorder()) {
        if (follows_all(flow_.deciders(loop))) continue;
        changed |= unsure_.insert(loop).second;
        if (ends(loop).empty()) changed |= unended_.insert(loop).second;
    }
    return changed;
}

}  // namespace gpupart::analysis
