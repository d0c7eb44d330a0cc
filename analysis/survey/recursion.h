// Accounts for what the recursive calls that remain in a kernel may do.
//
// Each recursive function gets a copy that is prepared and surveyed as a kernel is. Whatever it
// reaches through its parameters may lie anywhere, and each variable that it names counts as used
// whole.
#pragma once

#include <deque>
#include <vector>

#include "analysis/survey/survey.h"

namespace llvm {
class CallBase;
class Module;
}  // namespace llvm

namespace gpupart::analysis {

/// For a module that is not yet prepared.
void add_copies_of_recursive_functions(llvm::Module& module);

/// The copy of the function that an instruction calls. Null if it is no recursive call.
const llvm::Function* recursive_callee(const llvm::Instruction& instruction);

/// A recursive function that a kernel may reach.
struct RecursiveFunction {
    RecursiveFunction(const llvm::Function& copy, InlineStack path);

    const llvm::Function& copy;
    InlineStack path;                            ///< One chain of calls that leads to it.
    std::vector<const llvm::CallBase*> callers;  ///< They lie in the kernel and in the copies.
    Options options;
    KernelAnalysis result;
    ViewFacts facts;
    PointerTracer pointers{options, result.arrays};
    std::vector<MemoryAccess> accesses;
};

using RecursiveFunctions = std::deque<RecursiveFunction>;

/// Adds to the survey of a kernel that of its recursive calls.
RecursiveFunctions survey_recursion(const llvm::Function& kernel, PointerTracer& pointers,
                                    std::vector<MemoryAccess>& accesses, KernelAnalysis& result,
                                    ViewFacts& facts);

}  // namespace gpupart::analysis
