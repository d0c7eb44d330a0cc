// Calls from device code into the simulated GPUs: the compiler's side of runtime/sim/abi.h.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "runtime/sim/abi.h"

namespace gpupart::simcc {

using Builder = llvm::IRBuilder<>;

constexpr llvm::StringLiteral abi_prefix = "gpupart_sim_";

template <typename T>
llvm::Value* word(Builder& builder, T value) {
    return builder.getInt64(static_cast<sim::Word>(value));
}

/// The bits of a number or a pointer, zero-extended.
inline llvm::Value* to_word(Builder& builder, llvm::Value* value) {
    llvm::Type* type = value->getType();
    if (type->isPointerTy()) return builder.CreatePtrToInt(value, builder.getInt64Ty());
    value = builder.CreateBitCast(value, builder.getIntNTy(type->getPrimitiveSizeInBits()));
    return builder.CreateZExtOrTrunc(value, builder.getInt64Ty());
}

inline llvm::Value* from_word(Builder& builder, llvm::Value* value, llvm::Type* type) {
    if (type->isPointerTy()) return builder.CreateIntToPtr(value, type);
    value = builder.CreateTrunc(value, builder.getIntNTy(type->getPrimitiveSizeInBits()));
    return builder.CreateBitCast(value, type);
}

/// As a GPU does it: out of range gives the nearest integer, and a NaN gives the top bit alone if
/// either type has 64 bits, or else zero.
inline llvm::Value* to_integer(Builder& builder, llvm::Value* real, llvm::Type* type,
                               bool is_signed) {
    auto id = is_signed ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat;
    llvm::Value* result = builder.CreateIntrinsic(id, {type, real->getType()}, {real});
    unsigned bits = type->getScalarSizeInBits();
    if (bits != 64 && real->getType()->getScalarSizeInBits() != 64) return result;
    return builder.CreateSelect(builder.CreateFCmpUNO(real, real),
                                llvm::ConstantInt::get(type, llvm::APInt::getSignMask(bits)),
                                result);
}

inline llvm::Constant* register_file(Builder& builder) {
    return builder.GetInsertBlock()->getModule()->getOrInsertGlobal(
        (abi_prefix + "registers").str(),
        llvm::ArrayType::get(builder.getInt32Ty(), sim::register_count));
}

/// Calls gpupart_sim_NAME. The result means nothing if that function has none.
inline llvm::CallInst* call_abi(Builder& builder, llvm::StringRef name,
                                llvm::ArrayRef<llvm::Value*> arguments = {}) {
    llvm::SmallVector<llvm::Value*> words;
    for (llvm::Value* argument : arguments) words.push_back(to_word(builder, argument));
    llvm::SmallVector<llvm::Type*> types(words.size(), builder.getInt64Ty());
    llvm::FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
        (abi_prefix + name).str(), llvm::FunctionType::get(builder.getInt64Ty(), types, false));
    return builder.CreateCall(callee, words);
}

/// Stops the program here, because the kernel `does` something. Instrumentation adds the source
/// location, which is not known before inlining.
inline llvm::CallInst* call_stop(Builder& builder, const llvm::Twine& does) {
    return call_abi(builder, "stop",
                    {word(builder, 0), word(builder, 0), builder.CreateGlobalString(does.str())});
}

/// As with `call_stop`, instrumentation adds the source location.
inline llvm::CallInst* call_fence(Builder& builder, sim::Scope scope) {
    return call_abi(builder, "fence", {word(builder, 0), word(builder, 0), word(builder, scope)});
}

inline llvm::CallInst* call_refusal(Builder& builder, const llvm::Twine& what) {
    return call_stop(builder, "uses " + what + ", which the simulator cannot run");
}

}  // namespace gpupart::simcc
