#include "tool/rewrite/registration.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>

#include <map>

#include "analysis/result/carried_state.h"
#include "runtime/common/strings.h"
#include "tool/rewrite/external_calls.h"
#include "tool/rewrite/output.h"
#include "tool/rewrite/text.h"
#include "tool/rewrite/view_code.h"
#include "tool/stored_values.h"

namespace gpupart::tool {
namespace {

using common::concat;

std::string place_literal(const Place& place) { return string_literal(file_and_line(place)); }

std::string remark(const std::string& kind, const Finding& finding) {
    return "{gpupart::RemarkKind::" + kind + ", " + place_literal(finding.place) + ",\n          " +
           string_literal(finding.message) + ",\n          " + string_literal(finding.advice) + "}";
}

/// The initialiser of a gpupart::KernelNotes.
std::string kernel_notes(const Kernel& kernel) {
    std::vector<std::string> elements, remarks;
    for (size_t i = 0; !kernel.is_foreign() && i < kernel.arrays.size(); ++i) {
        elements.push_back("{" + string_literal(kernel.arrays[i].element_type) + ", " +
                           std::to_string(kernel.arrays[i].element_size) + "}");
    }
    if (kernel.stays_home()) {
        remarks.push_back(remark("one_gpu", kernel.obstacles().front()));
    } else {
        if (kernel.whole_grid) remarks.push_back(remark("whole_grid", *kernel.whole_grid));
        for (const Finding& each : kernel.widenings) remarks.push_back(remark("widened", each));
    }
    return "{\n        " + place_literal(kernel.place) + ",\n        {" +
           llvm::join(elements, ", ") + "},\n        {" + llvm::join(remarks, ",\n         ") +
           "},\n    }";
}

std::string reduction_fields(const analysis::Reduction& reduction) {
    return concat("gpupart::ReduceOp::", reduction.op, ", gpupart::ReduceType::", reduction.type,
                  ", ", reduction.takes, ", ", std::boolalpha, reduction.loads);
}

/// The initialiser of a list of gpupart::AccessGroup. `arrays` renumbers those of a variant.
std::string group_list(const analysis::AccessGroups& groups, const std::vector<Place>& places,
                       llvm::ArrayRef<unsigned> arrays = {}) {
    constexpr const char* kinds[] = {"sure_reads", "sure_writes", "stores"};
    std::vector<std::string> items;
    for (const auto& [group, place] : llvm::zip_equal(groups.groups, places)) {
        const bool has_place = group.kind != analysis::GroupKind::stores;
        items.push_back(std::string("{gpupart::GroupKind::") + kinds[int(group.kind)] + ", " +
                        std::to_string(arrays.empty() ? group.array : arrays[group.array]) + ", " +
                        (has_place ? place_literal(place) : "nullptr") + ", " +
                        std::to_string(group.width) + "}");
    }
    return "{\n        " + llvm::join(items, ",\n        ") + ",\n    }";
}

void print_stored_values(llvm::raw_ostream& out, const Kernel& kernel,
                         const std::string& original) {
    const std::vector<StoredValue> values = stored_values_of(kernel);
    if (values.empty()) return;
    out << "    gpupart::register_stored_values(" << original << ", {\n";
    for (const auto& [container, offset, size, array] : values) {
        out << "        {" << string_literal(kernel.analysis.arrays[container].memory_name) << ", "
            << container << ", " << offset << ", " << size << ", " << array << "},\n";
    }
    out << "    });\n";
}

void print_handles(llvm::raw_ostream& out, const Kernel& kernel, const std::string& original) {
    std::vector<std::string> handles;
    for (const auto& [index, array] : llvm::enumerate(kernel.analysis.arrays)) {
        if (!array.handle || kernel.is_foreign()) continue;
        handles.push_back(
            concat("{", index, ", ", std::boolalpha, array.handle->lookup == Lookup::surface, "}"));
    }
    if (handles.empty()) return;
    out << "    gpupart::register_handles(" << original << ", {" << llvm::join(handles, ", ")
        << "});\n";
}

void print_registration(llvm::raw_ostream& out, const Entry& entry) {
    const auto& [kernel, spelling, footprint, is_fallback, number, inspectors] = entry;
    const auto stub = [&types = spelling.parameter_types](const char* kind,
                                                          const std::string& name) {
        if (!types) return "(const void*)" + name;
        return "gpupart::Signature<" + llvm::join(*types, ", ") + ">::" + kind + "(" + name + ")";
    };
    const std::string original = stub("original", spelling.original);
    const auto field = [&](const llvm::Twine& value) { out << "        " << value << ",\n"; };

    // These follow all else that is registered for the kernel.
    const llvm::scope_exit keep([&, is_fallback = is_fallback] {
        if (entry.has_calls())
            out << "    gpupart::register_calls<" << entry.number << ">(" << original << ", "
                << calls_of(entry.kernel, entry.footprint) << ");\n";
        if (is_fallback) out << "    gpupart::keep_as_fallback(" << original << ");\n";
    });
    out << "    gpupart::register_kernel({\n";
    field(string_literal(kernel.name));
    field(original);
    field(kernel.stays_home() ? "nullptr" : stub("clone", spelling.clone));
    field(kernel.whole_grid && !kernel.stays_home() ? "gpupart::CloneKind::whole_grid"
                                                    : "gpupart::CloneKind::offset");
    field(reason_of(kernel));
    field(footprint);
    out << "        {";
    llvm::interleaveComma(spelling.parameter_sizes, out);
    out << "},\n        {";
    for (size_t i = 0; !kernel.is_foreign() && i < kernel.arrays.size(); ++i) {
        out << (i ? ",\n         " : "")
            << array_description(kernel.analysis.arrays[i], kernel.arrays[i]);
    }
    out << "},\n    }, " << kernel_notes(kernel) << ");\n";
    print_stored_values(out, kernel, original);
    print_handles(out, kernel, original);
    print_view(out, kernel, original);
    if (!kernel.is_foreign()) print_inspection(out, kernel.analysis, inspectors, original);
    if (analysis::has_need(kernel.requirements, Need::output))
        out << "    gpupart::register_output(" << original << ");\n";
    if (kernel.may_start_early) {
        out << "#ifdef " << early_start_macro << "\n    gpupart::register_early_start(" << original
            << ");\n#endif\n";
    }
    if (const unsigned axes = kernel.analysis.thread_axes & kernel.tested_axes)
        out << "    gpupart::register_thread_axes(" << original << ", " << axes << ");\n";
    if (entry.has_thread_cost()) {
        out << "    gpupart::register_thread_cost(" << original << ", " << entry.thread_cost()
            << ");\n";
    }
    const auto register_groups = [&](const std::string& function, const std::string& list) {
        out << "    gpupart::register_groups(" << original << ", " << function << ", " << list
            << ");\n";
    };
    if (kernel.variants.empty() && entry.has_groups(kernel.analysis))
        register_groups(entry.groups(), group_list(kernel.analysis.groups, kernel.group_places));
    for (const Variant& variant : kernel.variants) {
        if (!entry.has_groups(variant.analysis)) continue;
        register_groups(entry.groups(variant),
                        group_list(variant.analysis.groups, variant.group_places, variant.arrays));
    }
    if (!kernel.analysis.loop) return;

    out << "    gpupart::register_loop({\n";
    field(original);
    const auto& carried = kernel.analysis.loop->carried;
    field(stub(carried ? "pass" : "clone", spelling.loop_clone));
    field(std::string("&gpupart::Dim3::") + "xyz"[kernel.analysis.loop->axis]);
    field(entry.covering());
    field(entry.loop_footprint());
    field(concat(kernel.analysis.loop->flags, "U"));
    out << "    });\n";
    if (!carried) return;

    constexpr const char* orders[] = {"any", "approximate", "fixed"};
    out << "    gpupart::register_passes(" << original << ", {" << entry.outer_footprint()
        << ", gpupart::Order::" << orders[int(carried->order)] << ", "
        << (kernel.state_words ? int(*kernel.state_words) : -1) << "}, {";
    llvm::interleaveComma(carried->partials, out, [&](const analysis::PartialResult& partial) {
        out << "{" << partial.array << ", {" << reduction_fields(partial.reduction) << "}}";
    });
    out << "});\n";
}

void print_named_kernels(llvm::raw_ostream& out, const std::vector<Entry>& entries) {
    const auto named = [](const Entry& entry) { return entry.spelling.lambdas.empty(); };
    if (llvm::none_of(entries, named)) return;
    // The functions of other files are registered at 101.
    const bool has_calls =
        llvm::any_of(entries, [](const Entry& entry) { return entry.has_calls(); });
    out << "\n// Runs before the program's own static initialisers, which may launch kernels.\n"
        << "GPUPART_UNOPTIMISED\n__attribute__((constructor(" << (has_calls ? 102 : 101)
        << "))) static void gpupart_register_kernels() {\n";
    for (const Entry& entry : llvm::make_filter_range(entries, named))
        print_registration(out, entry);
    out << "}\n";
}

/// The body of a function that registers kernels which depend on these lambdas.
void print_lambda_registration(llvm::raw_ostream& out, llvm::ArrayRef<const Entry*> users) {
    out << "    // The footprints hold only for a closure laid out as the one analysed.\n";
    for (const LambdaKey& key : users.front()->spelling.lambdas) {
        const auto differs = [&](std::uint64_t size) {
            return concat("sizeof(", key.placeholder, ") != ", size);
        };
        out << "    if (" << llvm::join(llvm::map_range(key.sizes, differs), " && ")
            << ") return false;\n";
    }
    for (const Entry* entry : users) print_registration(out, *entry);
    out << "    return true;\n}\n";
}

/// A function for kernels that depend on several lambdas. It does nothing until all are known.
void print_joint_registration(llvm::raw_ostream& out, const std::string& name,
                              llvm::ArrayRef<const Entry*> users) {
    out << "\ntemplate <typename GpupartSite>\n"
        << "static bool " << name << "(GpupartSite, long) { return false; }\n"
        << "template <typename GpupartSite";
    for (const LambdaKey& key : users.front()->spelling.lambdas) {
        out << ",\n          typename " << key.placeholder << " = gpupart::ClosureAt<" << key.site
            << ", GpupartSite>";
    }
    out << ">\nstatic bool " << name << "(GpupartSite, int) {\n";
    print_lambda_registration(out, users);
}

/// This maps the number of a site to the joint registrations that its lambdas take part in.
using Partnerships = std::map<unsigned, std::set<std::string>>;

void print_partnerships(llvm::raw_ostream& out, const Partnerships& partnerships) {
    out << "\ntemplate <typename GpupartSite>\n"
        << "static bool gpupart_register_jointly(GpupartSite, const void*) { return false; }\n";
    for (const auto& [number, functions] : partnerships) {
        out << "\ntemplate <typename... GpupartArguments, typename " << closure_placeholder << ">\n"
            << "static bool gpupart_register_jointly(gpupart::LambdaSite<" << number
            << ", GpupartArguments...> site, " << closure_placeholder << "*) {\n"
            << "    (void)sizeof(gpupart::ClosureAnswer<decltype(site), " << closure_placeholder
            << ">);\n";
        for (const std::string& function : functions) out << "    " << function << "(site, 0);\n";
        out << "    return true;\n}\n";
    }
}

/// One function for each set of lambdas that kernels take, and the hook that picks among them.
void print_lambda_kernels(llvm::raw_ostream& out, const std::vector<Entry>& entries) {
    std::map<std::string, std::vector<const Entry*>> by_sites;
    for (const Entry& entry : entries) {
        std::string sites;
        for (const LambdaKey& key : entry.spelling.lambdas) sites += key.site + key.placeholder;
        if (!sites.empty()) by_sites[sites].push_back(&entry);
    }
    if (by_sites.empty()) return;

    const std::string lambda = closure_placeholder;
    Partnerships partnerships;
    unsigned joint_count = 0;
    for (const auto& [sites, users] : by_sites) {
        const std::vector<LambdaKey>& keys = users.front()->spelling.lambdas;
        if (keys.size() > 1) {
            const std::string name = "gpupart_register_lambdas_" + std::to_string(++joint_count);
            print_joint_registration(out, name, users);
            for (const LambdaKey& key : keys) partnerships[key.number].insert(name);
            continue;
        }
        out << "\ntemplate <typename " << lambda << ">\n"
            << "static bool gpupart_register_lambda(" << keys[0].site << ", " << lambda << "*) {\n";
        print_lambda_registration(out, users);
    }
    if (joint_count > 0) print_partnerships(out, partnerships);
    out << "\ntemplate <typename GpupartSite, typename " << lambda << ">\n"
        << "static " << lambda << " " << lambda_hook << "(GpupartSite site, " << lambda
        << " lambda) {\n"
        << "    static const bool registered = gpupart_register_lambda(site, &lambda);\n"
        << "    (void)registered;\n";
    if (joint_count > 0) {
        out << "    static const bool joined = gpupart_register_jointly(site, &lambda);\n"
            << "    (void)joined;\n";
    }
    out << "    return lambda;\n}\n";
}

}  // namespace

std::string array_description(const analysis::Array& array, const ArraySource& source) {
    const std::string place =
        array.field   ? concat(array.field->parameter, ", ", array.field->offset, ", nullptr")
        : array.place ? "-1, 0, nullptr"
        : source.managed.empty() ? "-1, 0, (const void*)&" + source.variable
                                 : "-1, 0, " + source.managed;
    const std::string reduction = array.reduction ? reduction_fields(*array.reduction) : "";
    return concat("{", string_literal(array.name), ", ", place, ", ", array.store_unit, ", {",
                  reduction, "}, ", std::boolalpha, array.compared, ", ", array.in_footprint, ", ",
                  array.is_volatile, "}");
}

std::string reason_of(const Kernel& kernel) {
    if (!kernel.stays_home()) return "nullptr";
    const Finding first = kernel.obstacles().front();
    return string_literal(file_and_line(first.place) + ": " + first.message);
}

std::vector<Entry> entries_of(const Translation& translation, InspectorKernels& inspectors) {
    std::vector<Entry> entries;
    std::map<std::string, unsigned> uses;
    for (const Kernel& kernel : translation.kernels) {
        const std::vector<const Kernel*> chain = with_fallbacks(kernel);
        for (const Kernel* each : llvm::reverse(chain)) {
            const auto& spelling = each->spelling;
            if (!spelling) continue;
            std::string footprint = "nullptr";
            if (!each->is_foreign()) {
                footprint =
                    kernel.identifier + "_gpupart_" + (each == &kernel ? "footprint" : "fallback");
                if (unsigned use = ++uses[footprint]; use > 1)
                    footprint += "_" + std::to_string(use);
            }
            entries.push_back({*each, *spelling, footprint, each != &kernel, entries.size(), {}});
            if (each->stays_home()) continue;
            for (const analysis::Inspector& inspector : each->analysis.inspectors)
                entries.back().inspectors.push_back(
                    inspectors.add(inspector, each->analysis.arrays, kernel.identifier));
        }
    }
    return entries;
}

std::string registration_of(const std::vector<Entry>& entries) {
    std::string text;
    llvm::raw_string_ostream out(text);
    print_named_kernels(out, entries);
    print_lambda_kernels(out, entries);
    return text;
}

void print_lambda_declarations(llvm::raw_ostream& out, const std::vector<Entry>& entries) {
    size_t most = 0;
    for (const Entry& entry : entries) most = std::max(most, entry.spelling.lambdas.size());
    if (most == 0) return;
    if (most > 1) out << "\n#include <gpupart/closures.h>\n";
    out << "\n// A lambda passes through this to register the kernels that take it, if any do.\n"
        << "template <typename GpupartSite, typename " << closure_placeholder << ">\n"
        << "static " << closure_placeholder << " " << lambda_hook << "(GpupartSite, "
        << closure_placeholder << ");\n"
        << "template <typename GpupartSite>\n"
        << "static bool gpupart_register_lambda(GpupartSite, const void*) { return false; }\n";
}

}  // namespace gpupart::tool
