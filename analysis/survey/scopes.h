// Which atomic operations and fences already hold across GPUs.
#pragma once

namespace llvm {
class Instruction;
class Module;
}  // namespace llvm

namespace gpupart::analysis {

/// For a module as Clang emits it. Preparing it replaces PTX and whole loops by plain atomics,
/// which keep only their places in the source. So the scope is noted in the place.
void note_system_scopes(llvm::Module& module);

bool has_system_scope(const llvm::Instruction& instruction);

}  // namespace gpupart::analysis
