#include "tool/report/explain.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/JSON.h>

#include "tool/report/remarks.h"

namespace gpupart::tool {
namespace {

struct MapKind {
    const char* label;
    const char* key;
    std::vector<analysis::AccessMap> analysis::Array::* maps;
};

constexpr MapKind map_kinds[] = {
    {"may read:", "may_read", &analysis::Array::may_read},
    {"may write:", "may_write", &analysis::Array::may_write},
    {"must write:", "must_write", &analysis::Array::must_write},
    {"reduce:", "reduce", &analysis::Array::reduce},
};

llvm::raw_ostream& operator<<(llvm::raw_ostream& out, const Place& place) {
    return out << place.file << ":" << place.line << ":" << place.column;
}

void print_finding(llvm::raw_ostream& out, llvm::StringRef label, const Finding& finding) {
    out << "  " << label << " at " << finding.place << ": " << finding.message << "\n";
    if (!finding.advice.empty()) out << "    note: " << finding.advice << "\n";
}

void print_array(llvm::raw_ostream& out, const analysis::Array& array, const ArraySource& source) {
    out << "  array " << array.name << " of " << source.element_type;
    if (array.reduction) {
        out << ", reduced by " << array.reduction->op << " on " << array.reduction->type;
    }
    out << "\n";
    for (const MapKind& kind : map_kinds) {
        for (const analysis::AccessMap& map : array.*kind.maps) {
            out << "    " << llvm::left_justify(kind.label, 12) << map.text << "\n";
            if (!map.strides.empty()) {
                out.indent(16) << "strides in bytes: " << llvm::join(map.strides, ", ") << "\n";
            }
            if (map.strides.empty() || map.strides.back() != std::to_string(map.size)) {
                out.indent(16) << "size in bytes: " << map.size << "\n";
            }
            if (map.offset != "0") out.indent(16) << "offset in bytes: " << map.offset << "\n";
        }
    }
}

/// JSON is Unicode, and a file's name need not be.
llvm::json::Value text(const std::string& value) {
    return llvm::json::isUTF8(value) ? value : llvm::json::fixUTF8(value);
}

llvm::json::Value to_json(const Place& place) {
    return llvm::json::Object{
        {"file", text(place.file)}, {"line", place.line}, {"column", place.column}};
}

llvm::json::Value to_json(const std::optional<Finding>& finding) {
    if (!finding) return nullptr;
    return llvm::json::Object{{"kind", finding->kind},
                              {"message", text(finding->message)},
                              {"advice", text(finding->advice)},
                              {"location", to_json(finding->place)}};
}

llvm::json::Value to_json(const analysis::Array& array, const ArraySource& source) {
    llvm::json::Object object{{"name", text(array.name)},
                              {"element_type", text(source.element_type)},
                              {"reduction", nullptr}};
    if (array.reduction) {
        object["reduction"] =
            llvm::json::Object{{"op", array.reduction->op}, {"type", array.reduction->type}};
    }
    for (const MapKind& kind : map_kinds) {
        llvm::json::Array maps;
        for (const analysis::AccessMap& map : array.*kind.maps) {
            maps.push_back(llvm::json::Object{{"map", text(map.text)},
                                              {"strides", map.strides},
                                              {"offset", map.offset},
                                              {"size", map.size}});
        }
        object[kind.key] = std::move(maps);
    }
    return object;
}

llvm::json::Value to_json(const Kernel& kernel) {
    llvm::json::Array arrays, widenings;
    for (const auto& [array, source] : llvm::zip(kernel.analysis.arrays, kernel.arrays)) {
        arrays.push_back(to_json(array, source));
    }
    for (const Finding& widening : kernel.widenings) widenings.push_back(to_json(widening));
    llvm::json::Object legend;
    for (const auto& [name, meaning] : kernel.analysis.legend) legend[name] = meaning;
    return llvm::json::Object{
        {"name", text(kernel.name)},         {"location", to_json(kernel.place)},
        {"split", !kernel.refusal},          {"foreign", kernel.foreign},
        {"reason", to_json(kernel.refusal)}, {"whole_grid", to_json(kernel.whole_grid)},
        {"widenings", std::move(widenings)}, {"arrays", std::move(arrays)},
        {"legend", std::move(legend)}};
}

}  // namespace

void explain_as_text(llvm::raw_ostream& out, const Translation& translation) {
    llvm::ListSeparator separator("\n");
    for (const Kernel& kernel : translation.kernels) {
        out << separator << kernel.place << ": " << verdict(kernel) << "\n";
        if (kernel.refusal) print_finding(out, "refused", *kernel.refusal);
        if (kernel.whole_grid) print_finding(out, "whole grid", *kernel.whole_grid);
        for (const Finding& widening : kernel.widenings) print_finding(out, "widened", widening);
        for (const auto& [array, source] : llvm::zip(kernel.analysis.arrays, kernel.arrays)) {
            print_array(out, array, source);
        }
        if (!kernel.analysis.legend.empty()) out << "  where\n";
        for (const auto& [name, meaning] : kernel.analysis.legend) {
            out << "    " << name << " is " << meaning << "\n";
        }
    }
}

void explain_as_json(llvm::raw_ostream& out, const Translation& translation) {
    llvm::json::Array kernels;
    for (const Kernel& kernel : translation.kernels) kernels.push_back(to_json(kernel));
    llvm::json::OStream(out, /*IndentSize=*/2)
        .value(llvm::json::Object{{"file", text(translation.files[0].name)},
                                  {"kernels", std::move(kernels)}});
    out << "\n";
}

}  // namespace gpupart::tool
