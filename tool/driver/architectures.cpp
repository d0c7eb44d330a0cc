#include "tool/driver/architectures.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>

#include <numeric>

#include "analysis/result/carried_state.h"
#include "tool/footprint_code.h"
#include "tool/inspector_code.h"
#include "tool/rewrite/view_code.h"
#include "tool/thread_test.h"

namespace gpupart::tool {
namespace {

using analysis::Array;

std::string identity(const Array& array, const std::vector<Array>& arrays) {
    if (const auto& place = array.place) {
        return identity(arrays[place->container], arrays) + "@" +
               (place->offset ? std::to_string(*place->offset) : "");
    }
    if (!array.field) return array.symbol;
    return std::to_string(array.field->parameter) + "+" + std::to_string(array.field->offset);
}

std::string reduction_of(const Array& array) {
    return array.reduction ? array.reduction->key() : "";
}

/// Gives all that the rewritten file would say about a kernel's accesses, as text to compare.
std::string description(const analysis::KernelAnalysis& analysis) {
    std::string text =
        definitions_of({footprint_function(analysis, ""), groups_function(analysis.groups, "")});
    for (const Array& array : analysis.arrays) {
        text += identity(array, analysis.arrays) + ":" + std::to_string(array.store_unit) +
                (array.compared ? "<" : "") + (array.is_volatile ? "v" : "") + reduction_of(array) +
                "\n";
    }
    for (const analysis::AccessGroup& group : analysis.groups.groups)
        text += std::to_string(group.array) + ":" + std::to_string(group.width) + "\n";
    return text;
}

/// The same for its calls of functions in other files.
std::string description_of_calls(const analysis::KernelAnalysis& analysis) {
    std::string text = values_function(analysis.calls.values, "").body;
    for (const analysis::ExternalCall& call : analysis.calls.list) {
        text += call.symbol + "\n";
        for (const analysis::CallArgument& argument : call.arguments)
            text +=
                (argument.array < 0 ? ""
                                    : identity(analysis.arrays[argument.array], analysis.arrays)) +
                ":" + std::to_string(argument.values) + "\n";
    }
    return text;
}

/// Edits are compared by text alone, because architectures may include different files.
bool are_alike(const std::vector<Edit>& a, const std::vector<Edit>& b) {
    return llvm::equal(a, b, [](const Edit& x, const Edit& y) { return x.text == y.text; });
}

std::vector<Edit> edits_without_thread_test(const Kernel& kernel) {
    const std::string test = thread_test(kernel.tested_axes);
    std::vector<Edit> edits = kernel.edits;
    for (Edit& edit : edits)
        if (const std::size_t place = edit.text.find(test); place != std::string::npos)
            edit.text.erase(place, test.size());
    return edits;
}

/// Blocks are divided only along the axes that both architectures allow.
void unite_thread_axes(Kernel& kernel, const Kernel& twin) {
    kernel.analysis.thread_axes &= twin.analysis.thread_axes;
    if (kernel.tested_axes == twin.tested_axes) return;
    kernel.edits = edits_without_thread_test(kernel);
    kernel.tested_axes = 0;
}

bool have_one_clone(const Kernel& a, const Kernel& b) {
    return a.stays_home() == b.stays_home() && a.spelling.has_value() == b.spelling.has_value() &&
           (!a.spelling || a.spelling->parameter_sizes == b.spelling->parameter_sizes) &&
           are_alike(edits_without_thread_test(a), edits_without_thread_test(b)) &&
           description_of_calls(a.analysis) == description_of_calls(b.analysis);
}

/// The same for a loop that is divided into passes. It is empty for any other.
std::string description_of_passes(const Kernel& kernel, const analysis::StridedLoop& loop) {
    if (!loop.carried) return "";
    std::string text = description(loop.carried->outer) + std::to_string(int(loop.carried->order)) +
                       ":" + std::to_string(kernel.state_words.value_or(0));
    for (const auto& [array, reduction] : loop.carried->partials)
        text += ":" + std::to_string(array) + reduction.op + reduction.type;
    return text;
}

bool have_one_loop(const Kernel& a, const Kernel& b) {
    const auto& ours = a.analysis.loop;
    const auto& theirs = b.analysis.loop;
    return ours && theirs && ours->flags == theirs->flags &&
           are_alike(a.loop_edits, b.loop_edits) &&
           description_of_passes(a, *ours) == description_of_passes(b, *theirs) &&
           description(*ours->covered) == description(*theirs->covered) &&
           definitions_of(covering_functions(ours->covering, "")) ==
               definitions_of(covering_functions(theirs->covering, ""));
}

bool reduce_alike(const Kernel& a, const Kernel& b) {
    return llvm::all_of(a.analysis.arrays, [&](const Array& ours) {
        return llvm::all_of(b.analysis.arrays, [&](const Array& theirs) {
            return identity(ours, a.analysis.arrays) != identity(theirs, b.analysis.arrays) ||
                   reduction_of(ours) == reduction_of(theirs);
        });
    });
}

void merge(Array& array, const Array& other) {
    array.store_unit = std::gcd(array.store_unit, other.store_unit);
    array.compared |= other.compared;
    array.is_volatile |= other.is_volatile;
    array.in_footprint |= other.in_footprint;
    if (array.memory_name.empty()) array.memory_name = other.memory_name;
    array.stored_values.insert(other.stored_values.begin(), other.stored_values.end());
    for (auto maps : {&Array::may_read, &Array::may_write, &Array::reduce})
        for (const analysis::AccessMap& map : other.*maps) add_once(array.*maps, map);
}

/// The united `store_unit` may be narrower than a variant's, so all its stores name their width.
void group_all_stores(Variant& variant) {
    auto& [groups, boxes] = variant.analysis.groups;
    for (const auto& [index, array] : llvm::enumerate(variant.analysis.arrays)) {
        const auto has_stores = [index = index](const analysis::AccessGroup& group) {
            return group.kind == analysis::GroupKind::stores && group.array == index;
        };
        if (array.store_unit == 0 || llvm::any_of(groups, has_stores)) continue;
        groups.push_back({analysis::GroupKind::stores, unsigned(index), {}, array.store_unit});
        boxes.arrays.push_back({array.name, {}, {}, {}, {analysis::AccessKind::write}});
        variant.group_places.emplace_back();
    }
}

void add_variant(Kernel& kernel, const Kernel& twin, const std::string& architecture) {
    Variant variant{architecture, twin.analysis, {}, twin.group_places};
    std::vector<Array>& arrays = kernel.analysis.arrays;
    for (size_t i = 0; i < variant.analysis.arrays.size(); ++i) {
        const Array& array = variant.analysis.arrays[i];
        const auto known = llvm::find_if(arrays, [&](const Array& a) {
            return identity(a, arrays) == identity(array, variant.analysis.arrays);
        });
        variant.arrays.push_back(known - arrays.begin());
        if (known != arrays.end()) {
            merge(*known, array);
        } else {
            arrays.push_back(array);
            if (auto& place = arrays.back().place)
                place->container = variant.arrays[place->container];
            kernel.arrays.push_back(twin.arrays[i]);
        }
    }
    for (Array& array : arrays) array.must_write.clear();
    kernel.variants.push_back(std::move(variant));
}

void unite_footprints(Kernel& kernel, const std::string& architecture, const Kernel& twin,
                      const std::string& twins_architecture) {
    const std::string theirs = description(twin.analysis);
    const auto same = [&](const Variant& known) { return description(known.analysis) == theirs; };
    if (kernel.variants.empty()) {
        if (description(kernel.analysis) == theirs) return;
        add_variant(kernel, Kernel(kernel), architecture);
    }
    if (llvm::none_of(kernel.variants, same)) add_variant(kernel, twin, twins_architecture);
}

/// An inspector must mark all that the kernel accesses on whichever architecture it runs, so they
/// are kept only if both have the same, and number their arrays alike.
void unite_inspectors(analysis::KernelAnalysis& ours, const analysis::KernelAnalysis& theirs) {
    const auto is_same_array = [&](const Array& a, const Array& b) {
        return identity(a, ours.arrays) == identity(b, theirs.arrays);
    };
    const auto is_same_access = [](const analysis::LooseAccess& a, const analysis::LooseAccess& b) {
        return a.array == b.array && a.kind == b.kind;
    };
    if (!llvm::equal(ours.arrays, theirs.arrays, is_same_array) ||
        !llvm::equal(ours.loose, theirs.loose, is_same_access))
        ours.loose.clear();
    if (ours.loose.empty() || description_of_inspectors(ours) != description_of_inspectors(theirs))
        ours.inspectors.clear();
}

void make_foreign(Kernel& kernel, const Kernel* twin, const std::string& architectures) {
    Requirement difference{Need::architectures_differ, architectures, kernel.place};
    // An obstacle on one architecture alone is all the difference that the user needs to hear of.
    if (twin && (twin->is_foreign() || kernel.stays_home() != twin->stays_home())) {
        const auto is_obstacle = [](const Requirement& each) {
            return !analysis::is_served(each.need);
        };
        const std::vector<Requirement>& list = (twin->stays_home() ? *twin : kernel).requirements;
        if (const auto obstacle = llvm::find_if(list, is_obstacle); obstacle != list.end())
            difference.part_of = obstacle->need;
    }
    kernel.requirements.push_back(difference);
    kernel.whole_grid.reset();
    kernel.may_start_early = false;
    kernel.tested_axes = 0;
    kernel.edits.clear();
    kernel.analysis.loop.reset();
    kernel.variants.clear();
    if (!twin || (kernel.spelling && !kernel.spelling->lambdas.empty())) kernel.spelling.reset();
}

void unite_kernel(Kernel& kernel, const std::string& architecture, const Kernel* twin,
                  const std::string& twins_architecture) {
    // Where only one of them needs a fallback, the other serves as its own.
    if (twin && kernel.fallback.empty() && !twin->fallback.empty())
        kernel.fallback.push_back(Kernel(kernel));
    for (Kernel& fallback : kernel.fallback) {
        unite_kernel(fallback, architecture,
                     twin && !twin->fallback.empty() ? &twin->fallback.front() : twin,
                     twins_architecture);
    }
    if (twin && !kernel.is_foreign() && !twin->is_foreign() && have_one_clone(kernel, *twin) &&
        reduce_alike(kernel, *twin) && unite_view(kernel, *twin)) {
        kernel.may_start_early &= twin->may_start_early;
        unite_thread_axes(kernel, *twin);
        if (!have_one_loop(kernel, *twin)) kernel.analysis.loop.reset();
        unite_inspectors(kernel.analysis, twin->analysis);
        unite_footprints(kernel, architecture, *twin, twins_architecture);
    } else if (!twin || !kernel.is_foreign()) {
        make_foreign(kernel, twin, architecture + " and " + twins_architecture);
    }
    if (twin) llvm::append_range(kernel.requirements, twin->requirements);
    if (!kernel.stays_home()) llvm::for_each(kernel.variants, group_all_stores);
}

void unite_function(DeviceFunction& function, const std::string& architecture,
                    const Translation& other) {
    Kernel& summary = function.summary;
    const auto twin = llvm::find_if(other.functions, [&](const DeviceFunction& each) {
        return each.summary.symbol == summary.symbol;
    });
    const bool has_twin = twin != other.functions.end();
    if (has_twin) {
        llvm::append_range(summary.requirements, twin->summary.requirements);
        function.cooperates |= twin->cooperates;
    }
    if (summary.is_foreign()) return;
    if (!has_twin || description(summary.analysis) != description(twin->summary.analysis) ||
        description_of_calls(summary.analysis) != description_of_calls(twin->summary.analysis))
        make_foreign(summary, nullptr, architecture + " and " + other.architecture);
}

}  // namespace

void unite(Translation& translation, const Translation& other) {
    translation.has_private_addresses |= other.has_private_addresses;
    for (DeviceFunction& function : translation.functions)
        unite_function(function, translation.architecture, other);
    llvm::StringMap<const Kernel*> twins;
    for (const Kernel& kernel : other.kernels) twins[kernel.symbol] = &kernel;
    for (Kernel& kernel : translation.kernels) {
        unite_kernel(kernel, translation.architecture, twins.lookup(kernel.symbol),
                     other.architecture);
    }
}

}  // namespace gpupart::tool
