#include "tool/report/mechanisms.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/result/view.h"
#include "tool/rewrite/view_code.h"

namespace gpupart::tool {

using analysis::Sharing;

Mechanism mechanism_of(const analysis::ArrayVerdict& array, const Judged& judged) {
    const Kernel& kernel = judged.kernel;
    if (kernel.needs_view()) {
        const ViewNeeds needs = view_needs_of(kernel);
        const analysis::Array& source = judged.analysis.arrays[array.array];
        const bool is_changed = !source.may_write.empty() || !source.reduce.empty();
        const bool is_divided = array.sharing == Sharing::partitioned && array.parts &&
                                !array.parts->has_halo() && !array.parts->reads_edges;
        const auto is_it = [&](const auto& pair) { return pair.first == array.array; };
        const bool is_in_reach = source.symbol.empty() || llvm::any_of(kernel.redirected, is_it);
        if (!is_in_reach) return Mechanism::proved;
        if (needs.shows_addresses || needs.writes_anywhere || is_linked(kernel, array.array) ||
            (needs.reads_anywhere && is_changed) ||
            (needs.communicates && is_changed && (source.is_volatile || !is_divided)))
            return Mechanism::shared_view;
    }
    const auto is_its = [&](const analysis::LooseAccess& each) {
        return each.array == array.array;
    };
    if (array.sharing <= Sharing::partitioned || llvm::none_of(judged.analysis.loose, is_its))
        return Mechanism::proved;
    if (judged.index_arrays(array.array)) return Mechanism::inspected;
    return may_be_viewed(array, judged) ? Mechanism::shared_view : Mechanism::proved;
}

bool may_be_viewed(const analysis::ArrayVerdict& array, const Judged& judged) {
    return judged.analysis.arrays[array.array].symbol.empty() &&
           (array.sharing != Sharing::reduced || judged.kernel.has_system_scope);
}

const char* name_of(Mechanism mechanism) {
    constexpr const char* names[] = {"proved", "inspected", "shared-view"};
    return names[static_cast<int>(mechanism)];
}

bool is_linked(const Kernel& kernel, unsigned array) {
    return view_needs_of(kernel).has_links &&
           llvm::any_of(kernel.analysis.view->links, [array](const analysis::LinkedAccess& each) {
               return each.through == array;
           });
}

std::string demands_of(const Kernel& kernel) {
    return view_needs_of(kernel).communicates ? "peer access and native atomics" : "peer access";
}

}  // namespace gpupart::tool
