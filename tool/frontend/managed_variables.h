// The __managed__ variables of a file, and which of them a kernel's clone can redirect.
//
// A clone *redirects* a variable by hiding it behind a local reference, which the runtime may point
// at a private replica. That is right only if the reference catches every access of the kernel's.
// So the variable must be named only in the kernels' own text, and by its bare name. A
// function in another file that names it has an array without a slot, which keeps it in place.
//
// The clone of a kernel whose blocks communicate redirects __device__ variables in the same way, so
// that all devices use one copy.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace clang {
class ASTContext;
class FunctionDecl;
class VarDecl;
}  // namespace clang

namespace gpupart::tool {

class UserSource;

bool is_managed(const clang::VarDecl& variable);

/// The variables that a kernel's clones redirect, in the order of their slots.
using Redirected = std::vector<const clang::VarDecl*>;

/// All declarations here are the canonical ones.
struct ManagedVariables {
    std::vector<const clang::VarDecl*> defined;
    std::map<const clang::FunctionDecl*, Redirected> redirected;  ///< By the kernels' patterns.
    /// The __device__ variables that each kernel's clones could redirect too.
    std::map<const clang::FunctionDecl*, Redirected> redirectable;

    Redirected redirected_by(const clang::FunctionDecl& pattern) const;
};

ManagedVariables find_managed_variables(clang::ASTContext& ast, const UserSource& source);

/// The call that registers the variable at the end of the file, or "" if it cannot be named there.
std::string managed_registration(const clang::VarDecl& variable, int slot);

}  // namespace gpupart::tool
