// Carries the scope of an access from its PTX instruction to its check, as metadata.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instruction.h>
#include <llvm/IR/Metadata.h>

#include <optional>

#include "runtime/sim/abi.h"

namespace gpupart::simcc {

constexpr llvm::StringLiteral scope_metadata = "gpupart.scope";

template <typename Access>
Access* with_scope(Access* access, sim::Scope scope) {
    llvm::LLVMContext& context = access->getContext();
    llvm::Constant* number =
        llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), static_cast<sim::Word>(scope));
    if (scope != sim::Scope::none)
        access->setMetadata(scope_metadata,
                            llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(number)));
    return access;
}

inline std::optional<sim::Scope> marked_scope(const llvm::Instruction& access) {
    const llvm::MDNode* node = access.getMetadata(scope_metadata);
    if (node == nullptr) return std::nullopt;
    return static_cast<sim::Scope>(
        llvm::mdconst::extract<llvm::ConstantInt>(node->getOperand(0))->getZExtValue());
}

}  // namespace gpupart::simcc
