// The names and the expressions by which an inspector's statements speak of a slice's values.
#pragma once

#include <string>
#include <vector>

#include "analysis/inspect/slice.h"

namespace gpupart::analysis {

using Statements = std::vector<Statement>;

/// Puts parentheses around an expression that has an operator outside of any.
std::string as_operand(const std::string& expression);

class Variables {
public:
    /// Adds the arguments and the index arrays to `inspector` as they are used.
    Variables(const Slice& slice, const Flow& flow, Operations& operations, Inspector& inspector);

    /// A name that differs from all others, and from those of C++ and CUDA.
    std::string new_name(llvm::StringRef hint);
    /// The expression for a value that has been computed.
    std::string use(const llvm::Value* value);
    /// Computes the slice's values in a basic block, other than its phis.
    void compute(const llvm::BasicBlock* basic_block, Statements& out);
    /// Declares the phis of a basic block that is not inside the branch that leads to it.
    void declare_phis(const llvm::BasicBlock* basic_block, Statements& out);
    /// Gives the phis their values for an edge.
    void pass(const llvm::BasicBlock* from, const llvm::BasicBlock* to, Statements& out);

    /// What must be declared first: the arguments, the tables, and the values that outlive their
    /// loops.
    Statements preamble;

private:
    std::string expression(const llvm::Value* value);
    std::string argument(const InspectorValue& value);
    std::string table_name(const Table& table, const llvm::Type* type);
    std::string plain_use(const llvm::Value* value);
    const std::string& name_of(const llvm::Value* value);
    std::vector<const llvm::PHINode*> phis_of(const llvm::BasicBlock* basic_block) const;
    void declare(const llvm::Value* value, Statements& out);
    void find_unset_phis();

    const Slice& slice_;
    Operations& operations_;
    Inspector& inspector_;
    unsigned count_ = 0;
    std::map<const llvm::Value*, std::string> names_;
    std::map<std::string, std::string> constants_;  ///< It maps initialisers to their names.
    llvm::DenseSet<const llvm::Value*> declared_;
    /// The phis of variables that are set on some paths only. Each has a flag that tells if it is.
    llvm::DenseSet<const llvm::Value*> unset_;
};

}  // namespace gpupart::analysis
