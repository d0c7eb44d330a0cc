#include "tool/inspector_code.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "runtime/common/strings.h"

namespace gpupart::tool {
namespace {

using analysis::Inspector;
using analysis::Statement;
using common::concat;

const char* access_name(analysis::AccessKind kind) {
    constexpr const char* names[] = {"read", "write", "must_write", "reduce"};
    return names[int(kind)];
}

void print_statements(std::string& text, const std::vector<Statement>& statements, unsigned depth) {
    const std::string indent(std::size_t(4) * depth, ' ');
    for (const Statement& statement : statements) {
        if (statement.text == "else")
            text.back() = ' ';
        else
            text += indent;
        text += statement.text + (statement.body.empty() ? "\n" : " {\n");
        print_statements(text, statement.body, depth + 1);
        if (!statement.body.empty()) text += indent + "}\n";
    }
}

/// Declarations inside the function hide any types of these names that the program may have.
std::string body_of(const Inspector& inspector) {
    std::string statements;
    print_statements(statements, inspector.body, 1);
    std::string text = "    namespace inspect = gpupart::inspect;\n";
    for (const char* type : {"u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64"})
        if (llvm::StringRef(statements).contains(type))
            text += concat("    using inspect::", type, ";\n");
    return text + statements;
}

std::string comment_on(const Inspector& inspector, const std::vector<analysis::Array>& arrays) {
    std::string text;
    for (const auto& [index, array] : llvm::enumerate(inspector.sources))
        text += concat("// Source ", index, " is '", arrays[array].name, "'.\n");
    constexpr const char* verbs[] = {"reads of", "writes to", "", "atomic updates of"};
    for (const auto& [index, access] : llvm::enumerate(inspector.accesses))
        text += concat("// Bitmap ", index, " gets the ", verbs[int(access.kind)], " '",
                       arrays[access.array].name, "'.\n");
    return text;
}

/// The fields of a gpupart::Inspector after its kernel.
std::string fields_of(const Inspector& inspector) {
    std::vector<std::string> values, sources, accesses;
    for (const auto& [parameter, offset, size] : inspector.values)
        values.push_back(concat("{", parameter, ", ", offset, ", ", size, "}"));
    for (const unsigned array : inspector.sources) sources.push_back(std::to_string(array));
    for (const auto& [array, kind, unit] : inspector.accesses)
        accesses.push_back(
            concat("{", array, ", gpupart::Access::", access_name(kind), ", ", unit, "}"));
    return concat("        {", llvm::join(values, ", "), "},\n        {", llvm::join(sources, ", "),
                  "},\n        {", llvm::join(accesses, ",\n         "), "},\n        ",
                  std::boolalpha, inspector.covers, ",\n");
}

}  // namespace

std::string InspectorKernels::add(const Inspector& inspector,
                                  const std::vector<analysis::Array>& arrays,
                                  const std::string& identifier) {
    const auto [entry, is_new] = names_.try_emplace(body_of(inspector));
    auto& [body, name] = *entry;
    if (!is_new) return name;
    name = identifier + "_gpupart_inspector";
    if (const unsigned use = ++uses_[name]; use > 1) name += "_" + std::to_string(use);
    definitions_ += concat("\n", comment_on(inspector, arrays),
                           "static __global__ void __launch_bounds__(1024) ", name,
                           "(const gpupart::Inspection job) {\n", body, "}\n");
    return name;
}

void print_inspection(llvm::raw_ostream& out, const analysis::KernelAnalysis& analysis,
                      const std::vector<std::string>& names, const std::string& original) {
    if (analysis.loose.empty()) return;
    out << "    gpupart::register_loose_accesses(" << original << ", {\n";
    for (const auto& [array, kind, walks] : analysis.loose)
        out << concat("        {", array, ", gpupart::Access::", access_name(kind), ", ",
                      std::boolalpha, walks, "},\n");
    out << "    });\n";
    for (const auto& [name, inspector] : llvm::zip(names, analysis.inspectors))
        out << "    gpupart::register_inspector(" << original << ", {\n        (const void*)"
            << name << ",\n"
            << fields_of(inspector) << "    });\n";
}

std::string description_of_inspectors(const analysis::KernelAnalysis& analysis) {
    std::string text;
    for (const Inspector& inspector : analysis.inspectors)
        text += body_of(inspector) + fields_of(inspector);
    return text;
}

}  // namespace gpupart::tool
