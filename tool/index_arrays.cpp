#include "tool/index_arrays.h"

#include <llvm/ADT/STLExtras.h>

namespace gpupart::tool {

std::optional<std::vector<std::string>> index_arrays_of(const analysis::KernelAnalysis& analysis,
                                                        unsigned array) {
    std::set<unsigned> sources;
    bool is_loose = false;
    for (const analysis::LooseAccess& loose : analysis.loose) {
        if (loose.array != array) continue;
        const auto marks_it = [&](const analysis::Inspector& inspector) {
            return llvm::any_of(inspector.accesses, [&](const analysis::InspectedAccess& each) {
                return each.array == array && each.kind == loose.kind;
            });
        };
        const auto inspector = llvm::find_if(analysis.inspectors, marks_it);
        if (inspector == analysis.inspectors.end()) return std::nullopt;
        sources.insert(inspector->sources.begin(), inspector->sources.end());
        is_loose = true;
    }
    if (!is_loose) return std::nullopt;
    std::vector<std::string> names;
    names.reserve(sources.size());
    for (const unsigned source : sources) names.push_back(analysis.arrays[source].name);
    return names;
}

std::string listed(const std::vector<std::string>& names) {
    if (names.empty()) return "the kernel's arguments";
    std::string text;
    for (const auto& [index, name] : llvm::enumerate(names))
        text += (index == 0                  ? ""
                 : index + 1 == names.size() ? " and "
                                             : ", ") +
                analysis::quoted(name);
    return text;
}

}  // namespace gpupart::tool
