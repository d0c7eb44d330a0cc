// What a function's text does that matters to a clone: where it reads blockIdx and gridDim, and
// which of the user's functions it calls. The facts are united over its instantiations.
#pragma once

#include <clang/Basic/SourceLocation.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

#include <vector>

namespace clang {
class FunctionDecl;
class VarDecl;
}  // namespace clang

namespace gpupart::tool {

/// A call that names its callee, so that it can be pointed at a clone.
struct CallSite {
    clang::SourceLocation name;        ///< The callee's name.
    clang::SourceLocation callee_end;  ///< The token before the opening parenthesis.
    clang::SourceLocation position;    ///< Where debug information puts the call.
    bool has_arguments = false;
    llvm::SetVector<const clang::FunctionDecl*> callees;  ///< Their patterns.
};

/// A call that asks cooperative groups about the grid, such as `grid.thread_rank()`.
struct GridQuery {
    clang::SourceRange call;
    clang::SourceLocation position;  ///< As in CallSite.
    const clang::FunctionDecl* callee;
    llvm::StringRef answer;  ///< The function in gpupart::whole_grid that stands in for it.
};

struct FunctionFacts {
    bool reads_block_index = false, reads_grid_size = false;
    std::vector<clang::SourceLocation> reads;
    /// A read that a local variable of the same name would miss, or would turn into an error.
    clang::SourceLocation unshadowable_read;
    /// Where it asks for its own name or a column through a built-in, as std::source_location does.
    clang::SourceLocation own_name;
    bool asks_for_line = false;    ///< Through __builtin_LINE or __builtin_FILE.
    bool has_inner_scope = false;  ///< A lambda or a class, in which __func__ is another name.
    /// The variables that a clone would duplicate.
    std::vector<const clang::VarDecl*> mutable_statics;
    llvm::MapVector<clang::SourceLocation, CallSite> calls;
    llvm::MapVector<clang::SourceLocation, GridQuery> queries;
    /// The positions of the calls that are not in `calls`, with each callee's pattern if it is
    /// known.
    std::vector<std::pair<clang::SourceLocation, const clang::FunctionDecl*>> other_calls;
    /// The calls of the toolkit's atomics and fences that have a form with system scope.
    llvm::MapVector<clang::SourceLocation, CallSite> atomics;
    /// The positions of the calls that may be such, but cannot be given that form.
    std::vector<clang::SourceLocation> other_atomics;
};

FunctionFacts facts_of(llvm::ArrayRef<const clang::FunctionDecl*> instances);

}  // namespace gpupart::tool
