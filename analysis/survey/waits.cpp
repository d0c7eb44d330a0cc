#include "analysis/survey/waits.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetOperations.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "analysis/prepare/prepare.h"
#include "analysis/prepare/swap_trials.h"
#include "analysis/survey/atomics.h"
#include "analysis/survey/calls.h"

namespace gpupart::analysis {
namespace {

using llvm::AtomicRMWInst;
using llvm::Instruction;
using llvm::Loop;
using llvm::Value;
using Instructions = llvm::SetVector<const Instruction*>;

/// How an access finds out what other threads have written.
enum class Read {
    plain,
    fresh,   ///< A volatile or atomic load, or an atomic that changes nothing.
    swap,    ///< An atomic that changes nothing when it is repeated, such as atomicCAS or atomicOr.
    ticket,  ///< An atomic that counts.
};

bool compares(const Instruction& atomic) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&atomic);
    return call ? call->arg_size() == 3 : llvm::isa<llvm::AtomicCmpXchgInst>(atomic);
}

Read read_of(const Instruction& access) {
    const std::optional<Atomic> atomic = as_atomic(access);
    if (!atomic) return access.isVolatile() || access.isAtomic() ? Read::fresh : Read::plain;
    const Value* operand = access.getOperand(1);
    if (compares(access)) return operand == access.getOperand(2) ? Read::fresh : Read::swap;
    const auto* constant = llvm::dyn_cast<llvm::Constant>(operand);
    const bool is_zero = constant && constant->isZeroValue();
    switch (atomic->operation) {
    case AtomicRMWInst::Add:
    case AtomicRMWInst::Sub:
    case AtomicRMWInst::FAdd:
    case AtomicRMWInst::FSub:
    case AtomicRMWInst::Xor:
    case AtomicRMWInst::UIncWrap:
    case AtomicRMWInst::UDecWrap:
        return is_zero ? Read::fresh : Read::ticket;
    case AtomicRMWInst::Or:
    case AtomicRMWInst::UMax:
        return is_zero ? Read::fresh : Read::swap;
    default:
        return Read::swap;
    }
}

bool is_fence(const Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (!call) return llvm::isa<llvm::FenceInst>(instruction);
    return !llvm::isa<llvm::MemIntrinsic>(call) &&
           has_need(effects_of(*call).requirements, Need::memory_barrier);
}

/// Null unless the instruction is a load, a store or an atomic.
const Value* address_of(const Instruction& instruction) {
    const std::optional<Atomic> atomic = as_atomic(instruction);
    return atomic ? atomic->pointer : llvm::getLoadStorePointerOperand(&instruction);
}

bool may_poll(const MemoryAccess& access) {
    return access.kind == AccessKind::read && !noted_access(*access.instruction) &&
           (llvm::isa<llvm::MemTransferInst>(access.instruction) ||
            is_result_used(*access.instruction));
}

Requirement wait_at(const MemoryAccess& access, PointerTracer& pointers) {
    const Instruction& instruction = *access.instruction;
    std::string what = instruction.isVolatile() ? "volatile read of " : "read of ";
    if (const std::optional<Atomic> atomic = as_atomic(instruction))
        what =
            std::string(compares(instruction) ? "atomicCAS" : kind_of(*atomic).function) + " on ";
    return {Need::block_wait, what + pointers.describe(pointers.origins(access.pointer)),
            inline_stack(instruction)};
}

/// All that a value is computed from inside a loop, in this iteration and in earlier ones.
Instructions inputs_of(const Value* value, const Loop& loop) {
    Instructions inputs;
    const auto add = [&](const Value* next) {
        if (const auto* input = llvm::dyn_cast<Instruction>(next); input && loop.contains(input))
            inputs.insert(input);
    };
    add(value);
    for (std::size_t seen = 0; seen < inputs.size();)
        llvm::for_each(inputs[seen++]->operand_values(), add);
    return inputs;
}

/// The values that one may be a copy of, through choices and conversions in the loop. The search
/// ends at `last`.
std::vector<const Value*> originals_of(const Value* value, const Loop& loop,
                                       const Value* last = nullptr) {
    std::vector<const Value*> originals;
    llvm::SetVector<const Value*> copies;
    copies.insert(value);
    for (std::size_t seen = 0; seen < copies.size();) {
        const Value* next = copies[seen++];
        const auto* copy = llvm::dyn_cast<Instruction>(next);
        if (!copy || copy == last || !loop.contains(copy)) {
            originals.push_back(next);
            continue;
        }
        const auto* call = llvm::dyn_cast<llvm::CallBase>(copy);
        if (llvm::isa<llvm::PHINode, llvm::SelectInst>(copy))
            copies.insert_range(
                llvm::drop_begin(copy->operand_values(), llvm::isa<llvm::SelectInst>(copy)));
        else if (llvm::isa<llvm::CastInst, llvm::FreezeInst, llvm::ExtractValueInst>(copy) ||
                 (call && call->arg_size() == 1 && is_arithmetic(*call)))
            copies.insert(copy->getOperand(0));
        else
            originals.push_back(next);
    }
    return originals;
}

/// Whether a variable of the loop gets a new value in every iteration, and `is_wanted` holds for
/// each instruction that may give it.
bool is_renewed(const Instruction& input, const Loop& loop, bool (*is_wanted)(const Instruction&)) {
    const auto* variable = llvm::dyn_cast<llvm::PHINode>(&input);
    if (!variable || variable->getParent() != loop.getHeader() || !loop.getLoopLatch())
        return false;
    const Value* next = variable->getIncomingValueForBlock(loop.getLoopLatch());
    return llvm::all_of(originals_of(next, loop, variable), [&](const Value* original) {
        const auto* source = llvm::dyn_cast<Instruction>(original);
        return source && source != variable && loop.contains(source) && is_wanted(*source);
    });
}

/// Whether a value follows a variable that changes in every iteration, or a ticket.
bool advances(const Value* value, const Loop& loop) {
    return llvm::any_of(inputs_of(value, loop), [&](const Instruction* input) {
        return read_of(*input) == Read::ticket ||
               is_renewed(*input, loop, [](const Instruction&) { return true; });
    });
}

/// Whether an address follows what the iteration before has loaded, as in `i = parent[i]`.
bool chases(const Value* address, const Loop& loop) {
    return llvm::any_of(inputs_of(address, loop), [&](const Instruction* input) {
        return is_renewed(*input, loop,
                          [](const Instruction& source) { return address_of(source) != nullptr; });
    });
}

class WaitFinder {
public:
    WaitFinder(const llvm::Function& kernel, llvm::ArrayRef<MemoryAccess> accesses,
               PointerTracer& pointers, bool communicates)
        : dominators_(const_cast<llvm::Function&>(kernel)),
          loops_(dominators_),
          accesses_(accesses),
          pointers_(pointers),
          communicates_(communicates) {
        llvm::ReversePostOrderTraversal<const llvm::Function*> order(&kernel);
        is_irreducible_ = llvm::containsIrreducibleCFG<const llvm::BasicBlock*>(order, loops_);
    }

    bool is_irreducible() const { return is_irreducible_; }

    bool may_wait_at(const MemoryAccess& access) {
        for (const Loop* loop = loops_.getLoopFor(access.instruction->getParent()); loop;
             loop = loop->getParentLoop())
            if (deciders_of(*loop).contains(access.instruction) && polls(access, *loop))
                return true;
        return false;
    }

private:
    bool may_meet(const Value* a, const Value* b) {
        const Origins& left = pointers_.origins(a);
        const Origins& right = pointers_.origins(b);
        return left.is_unfollowed() || right.is_unfollowed() ||
               (left.is_private && right.is_private) ||
               llvm::set_intersects(left.arrays, right.arrays);
    }

    /// Follows the loop's exits back to all that decides when they are taken.
    const Instructions& deciders_of(const Loop& loop) {
        const auto [entry, is_new] = deciders_.try_emplace(&loop);
        Instructions& deciders = entry->second;
        if (!is_new) return deciders;
        const auto add_branches = [&] {
            for (const llvm::BasicBlock* basic_block : loop.blocks())
                deciders.insert(basic_block->getTerminator());
        };
        llvm::SmallVector<llvm::BasicBlock*> exits;
        loop.getExitingBlocks(exits);
        if (exits.empty() || !loop.getLoopLatch()) add_branches();
        for (const llvm::BasicBlock* exit : exits) {
            deciders.insert(exit->getTerminator());
            if (loop.getLoopLatch() && !dominators_.dominates(exit, loop.getLoopLatch()))
                add_branches();
        }
        for (std::size_t seen = 0; seen < deciders.size();) {
            const Instruction& next = *deciders[seen++];
            if ((llvm::isa<llvm::PHINode>(next) && next.getParent() != loop.getHeader()) ||
                add_writers(next, loop, deciders))
                add_branches();
            for (const Value* operand : next.operand_values())
                if (const auto* input = llvm::dyn_cast<Instruction>(operand);
                    input && loop.contains(input))
                    deciders.insert(input);
        }
        return deciders;
    }

    /// Adds what the loop may write to the memory of a load. Returns false if there is nothing.
    bool add_writers(const Instruction& decider, const Loop& loop, Instructions& deciders) {
        const auto* load = llvm::dyn_cast<llvm::LoadInst>(&decider);
        if (!load || parameter_place(load->getPointerOperand())) return false;
        bool is_written = false;
        for (const llvm::BasicBlock* basic_block : loop.blocks()) {
            for (const Instruction& write : *basic_block) {
                const auto* range = llvm::dyn_cast<llvm::MemIntrinsic>(&write);
                const Value* address = range ? range->getRawDest() : address_of(write);
                if (!address || llvm::isa<llvm::LoadInst>(write) ||
                    !may_meet(address, load->getPointerOperand()))
                    continue;
                deciders.insert(&write);
                is_written = true;
            }
        }
        return is_written;
    }

    /// Whether an atomic tries again with what it has found, or tries elsewhere.
    bool is_lock_free(const MemoryAccess& swap, const Loop& loop) {
        const auto reads_target = [&](const Value* value) {
            const auto* read = llvm::dyn_cast<Instruction>(value);
            const Value* address = read && loop.contains(read) ? address_of(*read) : nullptr;
            return address && may_meet(address, swap.pointer);
        };
        const Value* operand = swap.instruction->getOperand(1);
        return advances(swap.pointer, loop) ||
               (compares(*swap.instruction) &&
                (llvm::any_of(originals_of(operand, loop), reads_target) ||
                 (llvm::any_of(inputs_of(swap.pointer, loop), reads_target) &&
                  llvm::any_of(inputs_of(swap.pointer, loop), llvm::IsaPred<llvm::PHINode>))));
    }

    /// Whether a load only prepares an atomic that gets the loop on.
    bool serves_atomic(const MemoryAccess& load, const Loop& loop) {
        return llvm::any_of(accesses_, [&](const MemoryAccess& other) {
            const Read read = read_of(*other.instruction);
            if (read < Read::swap || !loop.contains(other.instruction) ||
                !deciders_of(loop).contains(other.instruction))
                return false;
            if (advances(load.pointer, loop) && advances(other.pointer, loop)) return true;
            return read == Read::swap && may_meet(load.pointer, other.pointer) &&
                   loop.getLoopLatch() &&
                   dominators_.dominates(other.instruction->getParent(), loop.getLoopLatch()) &&
                   is_lock_free(other, loop);
        });
    }

    /// A semaphore gives back the count that it could not take.
    bool is_undone(const MemoryAccess& ticket, const Loop& loop) const {
        return llvm::any_of(accesses_, [&](const MemoryAccess& other) {
            return other.kind == AccessKind::reduce && other.pointer == ticket.pointer &&
                   loop.contains(other.instruction);
        });
    }

    bool polls_plainly(const MemoryAccess& load, const Loop& loop) {
        if (!communicates_ || advances(load.pointer, loop)) return false;
        const bool has_fence = llvm::any_of(loop.blocks(), [](const llvm::BasicBlock* basic_block) {
            return llvm::any_of(*basic_block, is_fence);
        });
        const bool has_state = llvm::any_of(deciders_of(loop), [&](const Instruction* decider) {
            return read_of(*decider) != Read::plain ||
                   (llvm::isa<llvm::PHINode>(decider) && decider->getParent() == loop.getHeader());
        });
        const auto changes_it = [&](const MemoryAccess& other) {
            return other.kind != AccessKind::read && may_meet(other.pointer, load.pointer);
        };
        return !has_state || (has_fence && llvm::any_of(accesses_, changes_it));
    }

    bool polls(const MemoryAccess& access, const Loop& loop) {
        switch (read_of(*access.instruction)) {
        case Read::plain:
            return polls_plainly(access, loop) && !serves_atomic(access, loop);
        case Read::fresh:
            return !chases(access.pointer, loop) && !serves_atomic(access, loop);
        case Read::swap:
            return !is_lock_free(access, loop);
        default:
            return !advances(access.pointer, loop) && is_undone(access, loop);
        }
    }

    const llvm::DominatorTree dominators_;
    const llvm::LoopInfo loops_;
    const llvm::ArrayRef<MemoryAccess> accesses_;
    PointerTracer& pointers_;
    const bool communicates_;
    bool is_irreducible_ = false;
    std::map<const Loop*, Instructions> deciders_;
};

}  // namespace

void find_polls(const llvm::Function& function, llvm::ArrayRef<MemoryAccess> accesses,
                PointerTracer& pointers, std::vector<Requirement>& requirements) {
    const bool has_fence = llvm::any_of(llvm::instructions(function), is_fence);
    for (const MemoryAccess& access : llvm::make_filter_range(accesses, may_poll)) {
        const Read read = read_of(*access.instruction);
        if (read == Read::plain ? has_fence : read != Read::ticket)
            requirements.push_back(wait_at(access, pointers));
    }
}

void find_waits(const llvm::Function& kernel, llvm::ArrayRef<MemoryAccess> accesses,
                PointerTracer& pointers, std::vector<Requirement>& requirements) {
    const bool communicates = has_service(requirements, Service::communicates);
    const auto is_volatile = [](const MemoryAccess& each) {
        return each.instruction->isVolatile();
    };
    if (!communicates && llvm::none_of(accesses, is_volatile)) return;
    WaitFinder finder(kernel, accesses, pointers, communicates);
    if (finder.is_irreducible()) return find_polls(kernel, accesses, pointers, requirements);
    for (const MemoryAccess& access : accesses)
        if (may_poll(access) && finder.may_wait_at(access))
            requirements.push_back(wait_at(access, pointers));
}

}  // namespace gpupart::analysis
