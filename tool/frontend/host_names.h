// How the registration at the end of the rewritten file names a kernel and its variables.
//
// The runtime cannot recognise what host code cannot name there, so such a kernel is foreign.
#pragma once

#include "tool/frontend/kernels.h"
#include "tool/frontend/lambdas.h"
#include "tool/frontend/managed_variables.h"
#include "tool/frontend/names.h"

namespace gpupart::tool {

/// CUDA's limit on the size of a kernel's parameters, less a Partition and its padding.
inline constexpr std::uint64_t max_parameter_bytes = 32764 - 64;

/// Fills in the `arrays` and the `spelling` of an analysed kernel. What the host cannot name
/// becomes a requirement.
void name_for_host(const ParsedFile& file, LambdaBinder& binder,
                   const clang::FunctionDecl& declaration, const Redirected& redirected,
                   Kernel& kernel);

/// The runtime finds a variable's copies through its name on the host.
ArraySource variable_source(const ParsedFile& file, const analysis::Array& array, Kernel& kernel,
                            const Redirected& redirected = {});

/// What lies at a place in one of the kernel's arrays.
Field stored_field(const ParsedFile& file, const clang::FunctionDecl& declaration,
                   const std::vector<analysis::Array>& arrays, analysis::MemoryPlace place);

}  // namespace gpupart::tool
