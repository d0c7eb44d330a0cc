#include "analysis/grid_stride/thread_axes.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "analysis/grid_stride/grid_flow.h"
#include "analysis/survey/calls.h"

namespace gpupart::analysis {
namespace {

using llvm::Instruction;
using llvm::Value;

bool may_cooperate(const Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call && !llvm::isa<llvm::MemIntrinsic>(call)) {
        const CallEffects effects = effects_of(*call);
        if (effects.cooperates || call->isInlineAsm() || !effects.requirements.empty()) return true;
    }
    return llvm::any_of(instruction.operands(), [](const Value* operand) {
        return operand->getType()->isPointerTy() &&
               llvm::getUnderlyingObject(operand)->getType()->getPointerAddressSpace() ==
                   llvm::NVPTXAS::ADDRESS_SPACE_SHARED;
    });
}

bool widens(const Value* value) { return llvm::isa<llvm::ZExtInst, llvm::SExtInst>(value); }

/// The instructions, and those that only widen them.
ValueSet with_widened(llvm::SmallVector<const Value*> pending) {
    ValueSet values;
    while (!pending.empty()) {
        const Value* const next = pending.pop_back_val();
        values.insert(next);
        for (const Value* user : next->users())
            if (widens(user)) pending.push_back(user);
    }
    return values;
}

/// The operations of one kind that take a value from each set.
ValueSet combinations(unsigned opcode, const ValueSet& left, const ValueSet& right) {
    llvm::SmallVector<const Value*> found;
    for (const Value* value : left) {
        for (const llvm::User* user : value->users()) {
            if (llvm::cast<Instruction>(user)->getOpcode() == opcode &&
                llvm::any_of(user->operands(), [&](const Value* x) { return right.contains(x); }))
                found.push_back(user);
        }
    }
    return with_widened(std::move(found));
}

bool has_only_global_index(llvm::Function& kernel, unsigned axis) {
    const auto reads = [&](const char* name) {
        return with_widened(llvm::to_vector_of<const Value*>(reads_of(kernel, name, axis)));
    };
    const ValueSet thread = reads("tid"), block = reads("ctaid");
    const ValueSet block_size = reads("ntid"), grid_size = reads("nctaid");
    const ValueSet origins = combinations(Instruction::Mul, block, block_size);
    const ValueSet totals = combinations(Instruction::Mul, grid_size, block_size);
    const ValueSet indices = combinations(Instruction::Add, origins, thread);
    const auto goes_only_into = [](const ValueSet& values, const auto&... results) {
        return llvm::all_of(values, [&](const Value* value) {
            return llvm::all_of(value->users(), [&](const Value* user) {
                return widens(user) || (results.contains(user) || ...);
            });
        });
    };
    return !indices.empty() && goes_only_into(thread, indices) &&
           goes_only_into(origins, indices) && goes_only_into(block, origins) &&
           goes_only_into(grid_size, totals) && goes_only_into(block_size, origins, totals);
}

}  // namespace

unsigned find_thread_axes(llvm::Function& kernel) {
    if (llvm::any_of(llvm::instructions(kernel), may_cooperate)) return 0;
    unsigned axes = 0, used = 0;
    for (unsigned axis = 0; axis < 3; axis++) {
        used += !reads_of(kernel, "ctaid", axis).empty();
        axes |= unsigned(has_only_global_index(kernel, axis)) << axis;
    }
    return used < 3 ? axes : 0;
}

}  // namespace gpupart::analysis
