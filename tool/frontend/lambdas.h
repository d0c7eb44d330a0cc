// Makes kernels that take a lambda registrable.
//
// Such an instantiation has no name at the end of the file, because the closure's type has none. So
// the lambda is passed through a function template on its way out of its own expression:
//
//   gpupart_lambda(gpupart::LambdaSite<1, T>(), [out, n] __device__(int i) { ... })
//
// That template learns the type, and registers the kernels that go with the site. The site includes
// the template arguments of the enclosing function, so each closure meets only its own footprints.
// The captures are spelt out in the order that was analysed, because with [=] each compiler is free
// to choose an order of its own.
#pragma once

#include <variant>

#include "tool/frontend/declarations.h"
#include "tool/frontend/user_source.h"

namespace clang {
class CXXRecordDecl;
}

namespace gpupart::tool {

struct LambdaBinding {
    LambdaKey key;
    std::vector<Edit> edits;
};

class LambdaBinder {
public:
    LambdaBinder(const UserSource& source, const Declarations& declarations)
        : source_(source), declarations_(declarations) {}

    /// How to register the kernels that take this closure, or why that cannot be done.
    std::variant<LambdaBinding, Finding> bind(const clang::CXXRecordDecl& closure);

private:
    bool fix_layouts(const clang::CXXRecordDecl& record, std::vector<Edit>& edits) const;
    bool spell_captures(const clang::CXXRecordDecl& closure, std::vector<Edit>& edits) const;

    const UserSource& source_;
    const Declarations& declarations_;
    llvm::DenseMap<clang::SourceLocation, unsigned> site_numbers_;
};

}  // namespace gpupart::tool
