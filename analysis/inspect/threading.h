// Brings the control flow of a kernel's copy closer to its source.
//
// Clang passes `break`, `continue` and the `&&` of a loop's test through a phi that is branched on.
// One test that an inspector does not follow would then hide all the others behind that phi.
#pragma once

namespace llvm {
class Function;
}

namespace gpupart::analysis {

/// Leads each edge that decides such a branch straight to its target, drops the edges to failed
/// assertions, and leaves the loops in simplified form. No access is added, moved or removed.
void thread_jumps(llvm::Function& kernel);

}  // namespace gpupart::analysis
