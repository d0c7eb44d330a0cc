// The C++ of inspectors, and of the calls that register them and a kernel's loose accesses.
#pragma once

#include <llvm/Support/raw_ostream.h>

#include <map>
#include <string>

#include "analysis/result/kernel.h"

namespace gpupart::tool {

/// The inspectors of one file. Those with equal bodies are one kernel.
class InspectorKernels {
public:
    /// Returns the name of the kernel that runs the inspector. `identifier` is its own kernel's.
    std::string add(const analysis::Inspector& inspector,
                    const std::vector<analysis::Array>& arrays, const std::string& identifier);
    const std::string& definitions() const { return definitions_; }

private:
    std::map<std::string, std::string> names_;  ///< The keys are the bodies.
    std::map<std::string, unsigned> uses_;
    std::string definitions_;
};

/// `original` is the expression for the kernel, and `names` has one entry for each inspector that
/// is to be registered.
void print_inspection(llvm::raw_ostream& out, const analysis::KernelAnalysis& analysis,
                      const std::vector<std::string>& names, const std::string& original);

/// All that a rewritten file would say of a kernel's inspectors, as text to compare.
std::string description_of_inspectors(const analysis::KernelAnalysis& analysis);

}  // namespace gpupart::tool
