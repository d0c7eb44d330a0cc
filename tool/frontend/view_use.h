// What a kernel's clones must do for the shared view, and whether they do it.
#pragma once

#include "tool/frontend/cloner.h"
#include "tool/frontend/kernels.h"

namespace gpupart::tool {

/// Whether the kernel's atomics and fences may meet across GPUs, so that its clones should give
/// them system scope.
bool wants_system_scope(const Kernel& kernel);

/// Sets `has_system_scope`, or adds the obstacle of a kernel that cannot do without.
void judge_system_scope(const UserSource& source, const Clone& clone, Kernel& kernel);

/// Chooses the __device__ variables that the one clone of these instantiations redirects, after the
/// __managed__ ones, and tells each instantiation their slots.
Redirected redirect_variables(const ParsedFile& file, const ManagedVariables& variables,
                              const clang::FunctionDecl& pattern,
                              llvm::ArrayRef<Kernel*> instances);

/// See `Translation::has_private_addresses`.
bool has_private_addresses(const llvm::Module& module);

}  // namespace gpupart::tool
