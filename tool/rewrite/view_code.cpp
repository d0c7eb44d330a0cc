#include "tool/rewrite/view_code.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>

#include "analysis/result/view.h"
#include "runtime/common/strings.h"
#include "tool/rewrite/text.h"

namespace gpupart::tool {
namespace {

using analysis::Service;
using common::concat;

llvm::ArrayRef<analysis::LinkedAccess> links_of(const Kernel& kernel) {
    const auto& view = kernel.analysis.view;
    // Variants may add arrays, whose numbers the classes of loaded pointers have taken.
    if (!view || !kernel.variants.empty() || view->arrays != kernel.analysis.arrays.size())
        return {};
    return view->links;
}

/// Code that has not been analysed may store any address.
bool may_leave_private_address(const Kernel& kernel) {
    return llvm::any_of(kernel.requirements, [](const Requirement& each) {
        return each.part_of != Need::output &&
               llvm::is_contained(
                   {Need::private_pointer_stored, Need::private_address_as_number,
                    Need::address_table, Need::heap, Need::static_local, Need::device_launch,
                    Need::unknown_call, Need::indirect_call, Need::unfollowed_call, Need::too_large,
                    Need::rejected_code, Need::parameter_layout},
                   each.need);
    });
}

}  // namespace

ViewNeeds view_needs_of(const Kernel& kernel) {
    const auto has = [&](Service service) { return has_service(kernel.requirements, service); };
    const auto is_volatile = [](const analysis::Array& array) { return array.is_volatile; };
    const bool has_links = !links_of(kernel).empty();
    return {has(Service::communicates) || llvm::any_of(kernel.analysis.arrays, is_volatile),
            !has_links &&
                (has(Service::shows_addresses) || has_need(kernel.requirements, Need::recursion)),
            has(Service::reads_anywhere) || has(Service::writes_anywhere),
            has(Service::writes_anywhere), has_links};
}

std::string view_description(const Kernel& kernel) {
    const ViewNeeds needs = view_needs_of(kernel);
    const std::vector<Finding> reasons = kernel.view_reasons();
    const std::string reason =
        reasons.empty()
            ? "nullptr"
            : string_literal(file_and_line(reasons[0].place) + ": " + reasons[0].message);
    return concat(std::boolalpha, "{\n        ", reason, ",\n        /*communicates=*/",
                  needs.communicates, ", /*shows_addresses=*/", needs.shows_addresses,
                  ",\n        /*reads_anywhere=*/", needs.reads_anywhere, ", /*writes_anywhere=*/",
                  needs.writes_anywhere, ",\n        /*has_system_scope=*/",
                  kernel.has_system_scope, ",\n    }");
}

void print_view(llvm::raw_ostream& out, const Kernel& kernel, const std::string& original) {
    if (kernel.stays_home()) return;
    const ViewNeeds needs = view_needs_of(kernel);
    if (!kernel.needs_view() && !needs.communicates && !kernel.has_system_scope) return;
    out << "    gpupart::register_view(" << original << ", " << view_description(kernel) << ");\n";
    if (!kernel.redirected.empty()) {
        out << "    gpupart::register_redirected(" << original << ", {";
        llvm::interleaveComma(kernel.redirected, out, [&](const auto& pair) {
            out << "{" << pair.first << ", " << pair.second << "}";
        });
        out << "});\n";
    }
    if (!needs.has_links) return;
    out << "    gpupart::register_links(" << original << ", {\n";
    for (const analysis::LinkedAccess& link : links_of(kernel)) {
        out << concat("        {", link.through, ", ", link.first, ", ", link.last, ", ", link.step,
                      ", ", std::boolalpha, link.is_open, ", ", link.size, ", ", link.loads,
                      "},\n");
    }
    out << "    });\n";
}

bool unite_view(Kernel& kernel, const Kernel& twin) {
    kernel.has_system_scope &= twin.has_system_scope;
    if (links_of(kernel) != links_of(twin)) kernel.analysis.view.reset();
    return kernel.stays_home() ||
           (kernel.needs_view() == twin.needs_view() && kernel.redirected == twin.redirected &&
            (kernel.has_system_scope || !(has_service(kernel.requirements, Service::communicates) ||
                                          has_service(twin.requirements, Service::communicates))));
}

std::string registration_of_private_addresses(const Translation& translation) {
    const auto in_function = [](const DeviceFunction& function) {
        // A caller may pass any address.
        const auto shows_address = [](const Requirement& each) {
            return analysis::service_of(each.need) == Service::shows_addresses &&
                   each.part_of != Need::recursion && each.part_of != Need::output;
        };
        return may_leave_private_address(function.summary) ||
               llvm::any_of(function.summary.requirements, shows_address);
    };
    if (!translation.has_private_addresses &&
        llvm::none_of(translation.kernels, may_leave_private_address) &&
        llvm::none_of(translation.functions, in_function))
        return "";
    return "\n__attribute__((constructor(101))) static void gpupart_register_addresses() {\n"
           "    gpupart::register_private_addresses();\n}\n";
}

}  // namespace gpupart::tool
