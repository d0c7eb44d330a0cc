// Lets a function that lacks its `return` come back to its caller, as it does under nvcc.
//
// Clang takes the end of such a function for unreachable, which would hide from the analysis all
// that follows the call. -fno-strict-return stops that for trivial types only.
#pragma once

namespace clang {
class Decl;
}

namespace gpupart::tool {

/// Adds a bare `return` to the AST of each function in the declaration that returns a class or a
/// reference. Call it before their code is generated.
void add_missing_returns(clang::Decl& declaration);

}  // namespace gpupart::tool
