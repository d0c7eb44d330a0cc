#include "analysis/survey/scopes.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace gpupart::analysis {
namespace {

/// Clang emits no discriminators by itself.
constexpr unsigned system_discriminator = 1;

bool names_system_scope(const llvm::CallBase& call) {
    if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
        const llvm::StringRef text = assembly->getAsmString();
        return text.count(';') == 1 && text.contains(".sys");
    }
    return llvm::isa<llvm::IntrinsicInst>(call) &&
           call.getCalledFunction()->getName().contains(".sys");
}

}  // namespace

void note_system_scopes(llvm::Module& module) {
    for (llvm::Function& function : module) {
        for (llvm::Instruction& instruction : llvm::instructions(function)) {
            const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
            if (call && call->getDebugLoc() && names_system_scope(*call))
                instruction.setDebugLoc(
                    call->getDebugLoc()->cloneWithDiscriminator(system_discriminator));
        }
    }
}

bool has_system_scope(const llvm::Instruction& instruction) {
    const llvm::DebugLoc& place = instruction.getDebugLoc();
    return place && place->getDiscriminator() == system_discriminator;
}

}  // namespace gpupart::analysis
