// The code at the end of a rewritten file that describes its kernels to the runtime.
#pragma once

#include <llvm/Support/raw_ostream.h>

#include <string>
#include <vector>

#include "tool/inspector_code.h"
#include "tool/translation.h"

namespace gpupart::tool {

/// A kernel that the file registers, and the names of the functions that are generated for it.
struct Entry {
    const Kernel& kernel;
    const KernelSpelling& spelling;
    std::string footprint;                ///< "nullptr" for a foreign kernel.
    bool is_fallback;                     ///< It is the fallback of the next entry.
    std::size_t number;                   ///< No other entry of the file has it.
    std::vector<std::string> inspectors;  ///< The name of each one's kernel.

    std::string covering() const { return footprint + "_covering"; }
    std::string loop_footprint() const { return footprint + "_loop"; }
    std::string outer_footprint() const { return footprint + "_outside_loop"; }
    std::string thread_cost() const { return footprint + "_thread_cost"; }
    std::string groups() const { return footprint + "_groups"; }
    std::string groups(const Variant& of) const { return groups() + "_" + of.architecture; }
    bool has_groups(const analysis::KernelAnalysis& of) const {
        return !kernel.stays_home() && !of.groups.groups.empty();
    }
    bool has_calls() const { return !kernel.is_foreign() && !kernel.analysis.calls.list.empty(); }
    bool has_thread_cost() const { return !kernel.stays_home() && kernel.analysis.thread_cost; }
};

/// Adds the entries' inspectors to `inspectors`.
std::vector<Entry> entries_of(const Translation& translation, InspectorKernels& inspectors);

/// The initialiser of a gpupart::Array.
std::string array_description(const analysis::Array& array, const ArraySource& source);
/// The literal that says why a kernel stays on one GPU, or "nullptr".
std::string reason_of(const Kernel& kernel);

std::string registration_of(const std::vector<Entry>& entries);

/// What the user's code needs ahead of it if a kernel takes a lambda.
void print_lambda_declarations(llvm::raw_ostream& out, const std::vector<Entry>& entries);

}  // namespace gpupart::tool
