#include "tool/frontend/widenings.h"

#include <llvm/ADT/STLExtras.h>

#include "tool/index_arrays.h"

namespace gpupart::tool {
namespace {

/// An access that inspectors mark needs no help. Its remark names the arrays that it may touch.
std::string advice_on(const analysis::Remark& widening, const analysis::KernelAnalysis& analysis) {
    std::vector<std::string> all;
    bool is_inspected = false;
    for (const auto& [index, array] : llvm::enumerate(analysis.arrays)) {
        if (!llvm::StringRef(widening.message).contains(analysis::quoted(array.name))) continue;
        const auto sources = index_arrays_of(analysis, index);
        if (!sources) return widening.advice;
        is_inspected = true;
        for (const std::string& source : *sources)
            if (!llvm::is_contained(all, source)) all.push_back(source);
    }
    if (!is_inspected) return widening.advice;
    return "no change is needed: the runtime inspects its footprint, and again after each change "
           "to " +
           listed(all);
}

}  // namespace

std::vector<Finding> widenings_of(const UserSource& source, const Kernel& kernel) {
    std::vector<Finding> findings;
    for (const analysis::Remark& widening : kernel.analysis.widenings) {
        const Finding next{widening.kind, widening.message, advice_on(widening, kernel.analysis),
                           source.place(widening.where).value_or(kernel.place)};
        // Inlining and unrolling repeat a line, and the budget runs out only once.
        const auto repeats = [&next](const Finding& known) {
            return known.message == next.message &&
                   (next.kind == "budget" || is_same_line(known.place, next.place));
        };
        // The remark on a loaded pointer or on a recursive call says all there is to say.
        const auto explains = [&next](const Requirement& each) {
            return analysis::service_of(each.need) == analysis::Service::reads_anywhere &&
                   next.kind == "unknown-offset" && is_same_line(each.where, next.place);
        };
        if (llvm::none_of(findings, repeats) && llvm::none_of(kernel.requirements, explains))
            findings.push_back(next);
    }
    return findings;
}

}  // namespace gpupart::tool
