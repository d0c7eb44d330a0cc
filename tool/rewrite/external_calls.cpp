#include "tool/rewrite/external_calls.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "analysis/prepare/external_functions.h"
#include "runtime/common/strings.h"
#include "tool/footprint_code.h"
#include "tool/rewrite/registration.h"
#include "tool/rewrite/text.h"
#include "tool/rewrite/view_code.h"

namespace gpupart::tool {
namespace {

using common::concat;

std::string footprint_name(const DeviceFunction& function) {
    std::string name = function.summary.symbol;
    llvm::erase_if(name, [](char letter) { return !llvm::isAlnum(letter) && letter != '_'; });
    return "gpupart_footprint_of" + std::string(name.front() == '_' ? "" : "_") + name;
}

std::string place_of(const analysis::ExternalCall& call, const Kernel& caller) {
    const auto found = llvm::find_if(caller.requirements, [&](const Requirement& each) {
        return each.need == Need::external_call && each.subject == analysis::quoted(call.name);
    });
    return file_and_line(found == caller.requirements.end() ? caller.place : found->where);
}

std::string registration_of(const DeviceFunction& function) {
    const Kernel& summary = function.summary;
    std::vector<std::string> arrays;
    for (std::size_t i = 0; !summary.is_foreign() && i < summary.arrays.size(); ++i) {
        analysis::Array array = summary.analysis.arrays[i];
        if (array.field) array.field->parameter /= analysis::probe_parameters;
        arrays.push_back(array_description(array, summary.arrays[i]));
    }
    const std::string footprint = footprint_name(function);
    const std::vector<std::string> fields = {
        string_literal(summary.symbol),
        reason_of(summary),
        summary.is_foreign() ? "nullptr" : footprint,
        std::to_string(function.parameters),
        "{" + llvm::join(arrays, ",\n         ") + "}",
        concat(std::boolalpha, analysis::has_need(summary.requirements, Need::output), ", ",
               function.cooperates),
        calls_of(summary, footprint),
        summary.needs_view() ? view_description(summary) : "{}"};
    return "    gpupart::register_function({\n        " + llvm::join(fields, ",\n        ") +
           ",\n    });\n";
}

}  // namespace

void add_values_function(const Kernel& caller, const std::string& footprint,
                         std::vector<CppFunction>& functions) {
    const analysis::FootprintFormula& values = caller.analysis.calls.values;
    if (!values.arrays.empty()) functions.push_back(values_function(values, footprint + "_values"));
}

std::string calls_of(const Kernel& caller, const std::string& footprint) {
    const analysis::ExternalCalls& calls = caller.analysis.calls;
    if (caller.is_foreign()) return "{nullptr, {}}";
    std::string text =
        "{" + (calls.values.arrays.empty() ? "nullptr" : footprint + "_values") + ", {";
    for (const analysis::ExternalCall& call : calls.list) {
        const auto arguments =
            llvm::map_range(call.arguments, [](const analysis::CallArgument& each) {
                return concat("{", each.parameter, ", ", each.array, ", ", each.values, ", ",
                              each.bits, "}");
            });
        text += concat("\n            {", string_literal(call.symbol), ", ",
                       string_literal(call.name), ", ", string_literal(place_of(call, caller)),
                       ", {", llvm::join(arguments, ", "), "}},");
    }
    return text + "}}";
}

void add_device_functions(const Translation& translation, std::vector<CppFunction>& functions) {
    for (const DeviceFunction& function : translation.functions) {
        if (function.summary.is_foreign()) continue;
        functions.push_back(
            footprint_function(function.summary.analysis, footprint_name(function)));
        add_values_function(function.summary, footprint_name(function), functions);
    }
}

std::string registration_of_functions(const Translation& translation) {
    if (translation.functions.empty()) return "";
    std::string text =
        "\n// Runs before the kernels of any file that call these functions are registered.\n"
        "GPUPART_UNOPTIMISED\n__attribute__((constructor(101))) static void "
        "gpupart_register_functions() {\n";
    for (const DeviceFunction& function : translation.functions) text += registration_of(function);
    return text + "}\n";
}

}  // namespace gpupart::tool
