#include "tool/sim/instrument.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <optional>

#include "tool/sim/abi_calls.h"
#include "tool/sim/scopes.h"

namespace gpupart::simcc {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;
using sim::AccessKind;
using sim::Scope;

/// No instruction of a GPU asks for more.
constexpr std::uint64_t max_alignment = 16;

/// Gives the instruction's users the value that `wrap` makes from it, just after it.
template <typename Wrap>
void wrap_result(Instruction& instruction, Wrap wrap) {
    llvm::SmallVector<llvm::Use*> uses(llvm::make_pointer_range(instruction.uses()));
    Builder after(instruction.getNextNode());
    after.SetCurrentDebugLocation(instruction.getDebugLoc());
    Value* wrapped = wrap(after);
    for (llvm::Use* use : uses) use->set(wrapped);
}

void define_division(Instruction& division) {
    Builder b(&division);
    unsigned opcode = division.getOpcode();
    Value* divisor = division.getOperand(1);
    Value* minus_one = llvm::Constant::getAllOnesValue(division.getType());
    Value* by_zero = b.CreateIsNull(divisor);
    bool is_signed = opcode == Instruction::SDiv || opcode == Instruction::SRem;
    Value* negates = is_signed ? b.CreateICmpEQ(divisor, minus_one) : by_zero;
    division.setOperand(1, b.CreateSelect(b.CreateOr(by_zero, negates),
                                          llvm::ConstantInt::get(division.getType(), 1), divisor));
    wrap_result(division, [&](Builder& after) {
        Value* result = after.CreateSelect(negates, after.CreateNeg(&division), &division);
        return after.CreateSelect(by_zero, minus_one, result);
    });
}

void define_shift(Instruction& shift) {
    Builder b(&shift);
    Value* last =
        llvm::ConstantInt::get(shift.getType(), shift.getType()->getScalarSizeInBits() - 1);
    Value* too_far = b.CreateICmpUGT(shift.getOperand(1), last);
    shift.setOperand(1, b.CreateSelect(too_far, last, shift.getOperand(1)));
    if (shift.getOpcode() == Instruction::AShr) return;
    wrap_result(shift, [&](Builder& after) {
        return after.CreateSelect(too_far, llvm::Constant::getNullValue(shift.getType()), &shift);
    });
}

/// A GPU converts to at least 32 bits, and then drops the upper ones.
void define_conversion(Instruction& conversion) {
    Builder b(&conversion);
    Value* real = conversion.getOperand(0);
    llvm::Type* type = conversion.getType();
    llvm::Type* whole = type->getWithNewBitWidth(std::max(32U, type->getScalarSizeInBits()));
    conversion.replaceAllUsesWith(
        b.CreateTrunc(to_integer(b, real, whole, isa<llvm::FPToSIInst>(conversion)), type));
    conversion.eraseFromParent();
}

Scope scope_of(const Instruction& instruction) {
    if (std::optional<Scope> marked = marked_scope(instruction)) return *marked;
    const std::optional<llvm::SyncScope::ID> id = llvm::getAtomicSyncScopeID(&instruction);
    if (!id) return instruction.isVolatile() ? Scope::device : Scope::none;
    // Clang gives atomicAdd and its kin the system's scope, but nvcc gives them the device's.
    if (*id == llvm::SyncScope::System)
        return isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction) ? Scope::device
                                                                              : Scope::system;
    return instruction.getContext().getSyncScopeName(*id) == "device" ? Scope::device
                                                                      : Scope::block;
}

AccessKind atomic_kind(const Instruction& update) {
    return scope_of(update) == Scope::system ? AccessKind::system_atomic : AccessKind::atomic;
}

class Instrumenter {
public:
    Instrumenter(llvm::Function& function, Words& words, SourceMap& source)
        : layout_(function.getDataLayout()), words_(words), source_(source) {}

    bool communicates() const { return communicates_; }

    void visit(Instruction& instruction) {
        for (unsigned kind : {llvm::LLVMContext::MD_tbaa, llvm::LLVMContext::MD_invariant_load,
                              llvm::LLVMContext::MD_alias_scope, llvm::LLVMContext::MD_noalias})
            instruction.setMetadata(kind, nullptr);
        if (auto* load = dyn_cast<llvm::LoadInst>(&instruction)) {
            if (load->isAtomic()) poll_before(*load);
            visit_access(*load, load->getType(), AccessKind::read);
        } else if (auto* store = dyn_cast<llvm::StoreInst>(&instruction)) {
            if (llvm::isReleaseOrStronger(store->getOrdering())) fence_before(*store);
            visit_access(*store, store->getValueOperand()->getType(), AccessKind::write);
        } else if (auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
            if (!update->use_empty()) poll_before(*update);
            visit_access(*update, update->getType(), atomic_kind(*update));
        } else if (auto* swap = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
            poll_before(*swap);
            visit_access(*swap, swap->getNewValOperand()->getType(), atomic_kind(*swap));
        } else if (auto* fence = dyn_cast<llvm::FenceInst>(&instruction)) {
            if (llvm::isReleaseOrStronger(fence->getOrdering())) fence_before(*fence);
        } else if (auto* call = dyn_cast<llvm::CallInst>(&instruction)) {
            visit_call(*call);
        } else if (isa<llvm::UnreachableInst>(instruction)) {
            Builder b(&instruction);
            locate(*call_stop(b, "reaches code that is marked as unreachable"), instruction);
        }
    }

private:
    template <typename Access>
    void visit_access(Access& access, llvm::Type* type, AccessKind kind) {
        llvm::Use& pointer = access.getOperandUse(Access::getPointerOperandIndex());
        // Old code shares volatile memory within a warp and counts on lockstep.
        if (access.isVolatile() && !isa<llvm::AllocaInst>(llvm::getUnderlyingObject(pointer))) {
            Builder b(&access);
            call_abi(b, "converge", {words_.number(++places_)});
        }
        if (kind != AccessKind::atomic && scope_of(access) >= Scope::device) {
            const Value* object = llvm::getUnderlyingObject(pointer, 0);
            const auto* global = dyn_cast<llvm::GlobalVariable>(object);
            communicates_ |=
                global != nullptr ? is_device_variable(*global) : !host_object_size(object);
        }
        std::uint64_t size = layout_.getTypeStoreSize(type);
        check(pointer, words_.number(size), access.getAlign(), kind);
    }

    void visit_call(llvm::CallInst& call) {
        if (auto* memory = dyn_cast<llvm::MemIntrinsic>(&call)) {
            if (auto* transfer = dyn_cast<llvm::MemTransferInst>(memory))
                check(transfer->getRawSourceUse(), memory->getLength(),
                      transfer->getSourceAlign().valueOrOne(), AccessKind::read);
            check(memory->getRawDestUse(), memory->getLength(), memory->getDestAlign().valueOrOne(),
                  AccessKind::write);
        } else if (isa<llvm::AssumeInst>(call)) {
            Builder b(&call);
            stop_if(b.CreateNot(call.getArgOperand(0)), call, "makes a false __builtin_assume");
            call.eraseFromParent();
        } else if (call.getIntrinsicID() == llvm::Intrinsic::trap) {
            Builder b(&call);
            call_abi(b, "trap");
        } else if (calls(call, "stop")) {
            locate(call, call);
        } else if (calls(call, "fence")) {
            visit_fence(call, call);
        } else if (calls(call, "texels")) {
            Builder b(&call);
            call.setArgOperand(0, to_word(b, site_of(call, AccessKind::read, 1)));
        } else if (calls(call, "converge")) {
            call.setArgOperand(0, words_.number(++places_));
        } else {
            for (unsigned i = 0; i < call.arg_size(); ++i)
                if (call.isByValArgument(i))
                    check(call.getArgOperandUse(i),
                          words_.number(layout_.getTypeAllocSize(call.getParamByValType(i))),
                          llvm::Align(1), AccessKind::read);
        }
    }

    void fence_before(Instruction& instruction) {
        Builder b(&instruction);
        visit_fence(*call_fence(b, scope_of(instruction)), instruction);
    }

    void visit_fence(llvm::CallInst& fence, const Instruction& cause) {
        locate(fence, cause);
        communicates_ |= fence.getArgOperand(2) != words_.number(Scope::block);
    }

    static bool calls(const llvm::CallInst& call, llvm::StringRef name) {
        llvm::StringRef callee = call.getCalledOperand()->getName();
        return callee.consume_front(abi_prefix) && callee == name;
    }

    static void poll_before(Instruction& instruction) {
        Builder b(&instruction);
        call_abi(b, "poll");
    }

    /// The size of an object that is in host memory as it stands.
    std::optional<std::uint64_t> host_object_size(const Value* object) const {
        if (const auto* local = dyn_cast<llvm::AllocaInst>(object))
            if (auto size = local->getAllocationSize(layout_)) return size->getFixedValue();
        if (const auto* argument = dyn_cast<llvm::Argument>(object))
            if (argument->hasByValAttr()) return argument->getPassPointeeByValueCopySize(layout_);
        if (const auto* global = dyn_cast<llvm::GlobalVariable>(object))
            if (!is_device_variable(*global) &&
                (!global->isDeclaration() || global->getName() == (abi_prefix + "registers").str()))
                return layout_.getTypeAllocSize(global->getValueType());
        return std::nullopt;
    }

    void check(llvm::Use& pointer, Value* size, llvm::Align alignment, AccessKind kind) {
        auto& access = *llvm::cast<Instruction>(pointer.getUser());
        Value* object = llvm::getUnderlyingObject(pointer, 0);
        auto* fixed_size = dyn_cast<llvm::ConstantInt>(size);
        std::optional<std::uint64_t> object_size = host_object_size(object);
        if (object_size && fixed_size != nullptr && fixed_size->getZExtValue() <= *object_size)
            return check_bounds(pointer, object, *object_size - fixed_size->getZExtValue());

        // An access to one field needs only that field's alignment.
        std::uint64_t needed = fixed_size == nullptr
                                   ? 1
                                   : llvm::MinAlign(std::min(alignment.value(), max_alignment),
                                                    fixed_size->getZExtValue());
        Value* site = site_of(access, kind, needed);
        Builder b(&access);
        pointer.set(from_word(b, call_abi(b, "access", {site, pointer, size}), pointer->getType()));
    }

    Value* site_of(const Instruction& access, AccessKind kind, std::uint64_t alignment) {
        auto [file, line] = source_.locate(access);
        return words_.structure<sim::AccessSite>({file, line, words_.number(kind),
                                                  words_.number(alignment),
                                                  words_.number(scope_of(access))});
    }

    void check_bounds(llvm::Use& pointer, Value* object, std::uint64_t last_offset) {
        llvm::APInt offset(64, 0);
        if (pointer->stripAndAccumulateConstantOffsets(layout_, offset, true) == object &&
            offset.ule(last_offset))
            return;
        auto& access = *llvm::cast<Instruction>(pointer.getUser());
        Builder b(&access);
        Value* distance = b.CreateSub(to_word(b, pointer), to_word(b, object));
        const auto* global = dyn_cast<llvm::GlobalVariable>(object);
        const char* kind = global == nullptr             ? "local"
                           : is_shared_variable(*global) ? "shared"
                                                         : "constant";
        stop_if(b.CreateICmpUGT(distance, b.getInt64(last_offset)), access,
                llvm::Twine("goes outside the bounds of a ") + kind + " array");
    }

    void stop_if(Value* condition, Instruction& cause, const llvm::Twine& does) {
        Builder b(llvm::SplitBlockAndInsertIfThen(condition, &cause, true));
        locate(*call_stop(b, does), cause);
    }

    void locate(llvm::CallInst& call, const Instruction& cause) {
        auto [file, line] = source_.locate(cause);
        call.setArgOperand(0, file);
        call.setArgOperand(1, line);
    }

    const llvm::DataLayout& layout_;
    Words& words_;
    SourceMap& source_;
    std::uint64_t places_ = 0;
    bool communicates_ = false;
};

}  // namespace

bool is_shared_variable(const llvm::GlobalVariable& global) {
    return global.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED;
}

bool is_device_variable(const llvm::GlobalVariable& global) {
    bool is_type_table = global.getName().starts_with("_ZT");
    if (global.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_GENERIC ||
        is_shared_variable(global) || is_type_table)
        return false;
    return global.isExternallyInitialized() || !global.isConstant() || global.isDeclaration();
}

void define_arithmetic(llvm::Function& function) {
    const auto all = llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)));
    for (Instruction* instruction : all) {
        if (isa<llvm::FPMathOperator>(instruction))
            instruction->copyFastMathFlags(llvm::FastMathFlags());
        if (isa<llvm::OverflowingBinaryOperator>(instruction))
            instruction->dropPoisonGeneratingFlags();
        if (isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction))
            define_conversion(*instruction);
        else if (instruction->isIntDivRem() && !isa<llvm::Constant>(instruction->getOperand(1)))
            define_division(*instruction);
        else if (instruction->isShift() && !isa<llvm::Constant>(instruction->getOperand(1)))
            define_shift(*instruction);
    }
}

bool instrument(llvm::Function& function, Words& words, SourceMap& source) {
    // Places are numbered in the order of the source, so that lanes that skipped a branch wait for
    // those that took it.
    const auto all = llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)));
    Instrumenter instrumenter(function, words, source);
    for (Instruction* instruction : all) instrumenter.visit(*instruction);
    return instrumenter.communicates();
}

}  // namespace gpupart::simcc
