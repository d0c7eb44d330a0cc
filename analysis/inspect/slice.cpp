#include "analysis/inspect/slice.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

#include <cassert>

namespace gpupart::analysis {

using llvm::BasicBlock;
using llvm::Loop;
using llvm::Value;

std::set<ArrayIndex> index_arrays(llvm::ArrayRef<Mark> marks, const Flow& flow,
                                  Operations& operations, const KnownValues& known) {
    llvm::SetVector<std::pair<const Value*, const BasicBlock*>> uses;
    const auto follow = [&uses](const BasicBlocks& branches) {
        for (const BasicBlock* branch : branches) uses.insert({condition_of(*branch), branch});
    };
    // A test on the data that the loop passes over only ends it early, unless it is the only one.
    llvm::DenseSet<const Loop*> bounded;
    const auto bound_loops_around = [&](const BasicBlock* basic_block) {
        for (const Loop* loop = flow.loops.getLoopFor(basic_block);
             loop && bounded.insert(loop).second; loop = loop->getParentLoop()) {
            const BasicBlocks ends = known.ends(loop);
            BasicBlocks bounds = ends;
            bounds.remove_if([&](const BasicBlock* end) {
                return operations.scans_in(condition_of(*end), *loop);
            });
            const bool needs_all = ends.empty() && known.is_sure(loop);
            follow(needs_all ? flow.deciders(loop) : bounds.empty() ? ends : bounds);
        }
    };
    for (const Mark& mark : marks) {
        uses.insert({mark.pointer, mark.place});
        bound_loops_around(mark.place);
    }

    std::set<ArrayIndex> arrays;
    for (std::size_t i = 0; i < uses.size(); i++) {
        const auto [value, user] = uses[i];
        const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
        if (!instruction) continue;
        const BasicBlock* place = instruction->getParent();
        const Operation& operation = *operations.of(value);
        if (operation.source) arrays.insert(*operation.source);
        for (const Value* operand : operation.operands) uses.insert({operand, place});
        for (const Loop* loop : flow.loops_left(value, user)) follow(flow.deciders(loop));
        if (!llvm::isa<llvm::PHINode>(value)) continue;
        follow(flow.deciders(place));
        bound_loops_around(place);
    }
    return arrays;
}

Slice::Slice(llvm::ArrayRef<Mark> marks, const Flow& flow, Operations& operations,
             const KnownValues& known)
    : flow_(flow), operations_(operations), known_(known) {
    add(flow.order.front());
    for (const Mark& mark : marks) {
        add(mark.place);
        add_use(mark.pointer, mark.place);
    }
    while (!pending_.empty()) {
        const Value* next = pending_.back();
        pending_.pop_back();
        if (const auto* basic_block = llvm::dyn_cast<BasicBlock>(next))
            add_guards(basic_block);
        else
            add_inputs(next);
    }
}

const BasicBlock* Slice::next_from(const BasicBlock* basic_block) const {
    while (basic_block && !basic_blocks.contains(basic_block))
        basic_block = flow_.meeting(basic_block);
    return basic_block;
}

void Slice::add_use(const Value* value, const BasicBlock* user) {
    assert(known_.is_known(value, user));
    const auto [entry, is_new] = values.try_emplace(value);
    entry->second.push_back(user);
    if (is_new) pending_.push_back(value);
}

void Slice::add_inputs(const Value* value) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    const Operation& operation = *operations_.of(value);
    // A value without operands is computed where it is used, or at the start.
    if (operation.operands.empty() && !llvm::isa<llvm::PHINode>(value)) return;
    const BasicBlock* place = instruction ? instruction->getParent() : flow_.order.front();
    add(place);
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
        for (const BasicBlock* from : phi->blocks()) {
            add(from);
            const Value* incoming = phi->getIncomingValueForBlock(from);
            if (!llvm::isa<llvm::UndefValue>(incoming)) add_use(incoming, from);
        }
    } else {
        for (const Value* operand : operation.operands) add_use(operand, place);
    }
}

void Slice::add(const BasicBlock* basic_block) {
    if (basic_blocks.insert(basic_block).second) pending_.push_back(basic_block);
}

/// The guards of a loop's header and latch include all its exits.
void Slice::add_guards(const BasicBlock* basic_block) {
    for (const BasicBlock* guard : flow_.guards(basic_block)) {
        add(guard);
        if (branches.insert(guard).second && known_.follows(guard))
            add_use(condition_of(*guard), guard);
    }
    if (const Loop* loop = flow_.loops.getLoopFor(basic_block))
        for (const BasicBlock* part :
             {loop->getLoopPreheader(), loop->getHeader(), loop->getLoopLatch()})
            add(part);
}

}  // namespace gpupart::analysis
