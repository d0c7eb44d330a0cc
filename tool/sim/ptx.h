// Replaces inline PTX and NVVM intrinsics by IR that the host can run.
//
// An intrinsic is first spelled as the PTX instruction that it stands for, so there is one
// translation of each operation. Straight-line PTX of the common opcodes is supported. Anything
// else becomes a call that stops the program, by name, if a thread ever gets there.
#pragma once

namespace llvm {
class Module;
}

namespace gpupart::simcc {

void translate_ptx(llvm::Module& module);

}  // namespace gpupart::simcc
