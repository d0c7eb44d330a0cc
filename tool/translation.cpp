#include "tool/translation.h"
#include "analysis/result/carried_state.h"

#include <llvm/ADT/STLExtras.h>

#include <cassert>

namespace gpupart::tool {
namespace {

/// Adds a finding to a list, or only its line to the `repeats` of one with the same message.
void add_or_repeat(std::vector<Finding>& findings, Finding next) {
    const auto known =
        llvm::find_if(findings, [&](const Finding& each) { return each.message == next.message; });
    if (known == findings.end()) return findings.push_back(std::move(next));
    const auto is_here = [&](const Place& place) { return is_same_line(place, next.place); };
    if (!is_here(known->place) && llvm::none_of(known->repeats, is_here))
        known->repeats.push_back(std::move(next.place));
}

}  // namespace

std::vector<Finding> Kernel::obstacles() const {
    std::set<std::optional<Need>> unserved;
    for (const Requirement& each : requirements)
        if (!analysis::is_served(each.need)) unserved.insert(each.need);

    std::vector<Finding> result;
    for (const bool hides_memory : {true, false}) {
        for (const Requirement& each : requirements) {
            if (!unserved.count(each.need) || unserved.count(each.part_of) ||
                analysis::hides_memory(each.need) != hides_memory)
                continue;
            const analysis::Remark words = analysis::describe(each.need, each.subject);
            add_or_repeat(result,
                          {words.kind, words.message, words.advice, each.where, words.is_warning});
        }
    }
    assert(result.empty() == unserved.empty() && "no requirement is a part of itself");
    return result;
}

std::vector<Finding> Kernel::view_reasons() const {
    if (stays_home()) return {};
    std::vector<Finding> result;
    for (const Requirement& each : requirements) {
        if (!analysis::is_served_by_view(each.need) || each.part_of == Need::recursion) continue;
        const analysis::Remark words = analysis::describe(each.need, each.subject);
        add_or_repeat(result, {words.kind, words.message, words.advice, each.where});
    }
    return result;
}

std::vector<Finding> Kernel::hindrances_of_loop() const {
    if (!runs_in_passes()) return loop_hindrances;
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a kernel that runs in passes has a loop.
    const analysis::CarriedState& state = *analysis.loop->carried;
    const analysis::Order order = state.order;
    if (order == analysis::Order::any) return {};
    const bool is_fixed = order == analysis::Order::fixed;
    const std::string what = state_words ? "the GPUs take turns in the grid-stride loop: "
                                         : "the grid-stride loop keeps the program's grid: ";
    if (state.prints_at_end)
        return {{"ordered-loop", what + "the kernel prints after it",
                 "print the result on the host", loop_place}};
    return {{"ordered-loop",
             what + (is_fixed ? "what its threads carry could not be combined afterwards"
                              : "another order could change its floating-point results"),
             is_fixed
                 ? "start each sum from zero, keep one type and one operator from the loop to "
                   "the kernel's end, and apply anything else on the host"
                 : "set GPUPART_REORDER=1 to have all GPUs work at once, in another fixed order",
             loop_place}};
}

std::vector<Finding> Kernel::hindrances() const {
    std::vector<Finding> result = hindrances_of_loop();
    if (whole_grid && !runs_in_passes()) result.insert(result.begin(), *whole_grid);
    // The code behind an obstacle, such as a grid's barrier, goes away when that is mended.
    llvm::erase_if(result, [this](const Finding& finding) {
        return llvm::any_of(requirements, [&](const Requirement& each) {
            return !analysis::is_served(each.need) && is_same_line(each.where, finding.place) &&
                   each.where.column == finding.place.column;
        });
    });
    for (const Requirement& each : requirements) {
        if (each.need != Need::external_call || stays_home()) continue;
        const analysis::Remark words = analysis::describe(each.need, each.subject);
        add_or_repeat(result, {words.kind, words.message, words.advice, each.where});
    }
    return result;
}

}  // namespace gpupart::tool
