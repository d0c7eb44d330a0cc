#include "tool/report/explain.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>

#include "tool/report/map_kinds.h"
#include "tool/report/remarks.h"
#include "tool/report/verdict.h"
#include "tool/rewrite/view_code.h"

namespace gpupart::tool {
namespace {

llvm::raw_ostream& operator<<(llvm::raw_ostream& out, const Place& place) {
    return out << place.file << ":" << place.line << ":" << place.column;
}

void print_finding(llvm::raw_ostream& out, llvm::StringRef label, const Finding& finding) {
    out << "  " << label << " at " << finding.place << ": " << finding.message << "\n";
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
            if (array.handle) continue;  // Its strides are imaginary.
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

void print_arrays(llvm::raw_ostream& out, const analysis::KernelAnalysis& analysis,
                  const std::vector<ArraySource>& sources) {
    for (const auto& [array, source] : llvm::zip(analysis.arrays, sources)) {
        print_array(out, array, source);
    }
    if (!analysis.legend.empty()) out << "  where\n";
    for (const auto& [name, meaning] : analysis.legend) {
        out << "    " << name << " is " << meaning << "\n";
    }
}

std::string other_memory(const Kernel& kernel) {
    if (kernel.is_foreign()) return "it may touch any other memory too";
    if (!kernel.needs_view()) return "";
    const ViewNeeds needs = view_needs_of(kernel);
    return needs.writes_anywhere  ? "it may read and write any other memory too"
           : needs.reads_anywhere ? "it may read any other memory too"
                                  : "";
}

void print_maps(llvm::raw_ostream& out, const Kernel& kernel) {
    out << kernel.place << ": " << decision(kernel) << "\n";
    for (const Finding& obstacle : kernel.obstacles()) print_finding(out, "refused", obstacle);
    if (kernel.whole_grid && !kernel.stays_home())
        print_finding(out, "whole grid", *kernel.whole_grid);
    for (const Finding& reason : kernel.view_reasons()) print_finding(out, "shared view", reason);
    for (const Finding& widening : kernel.widenings) print_finding(out, "widened", widening);
    print_arrays(out, kernel.analysis, kernel.arrays);
    if (const std::string rest = other_memory(kernel); !rest.empty()) out << "  " << rest << "\n";
    if (!kernel.analysis.loop) return;
    out << "  with the loop cut into contiguous parts, as if the grid covered all its "
           "iterations:\n";
    print_arrays(out, *kernel.analysis.loop->covered, kernel.arrays);
}

void print_cut(llvm::raw_ostream& out, const analysis::Cut& cut, const Judged& judged) {
    out << "  along " << (cut.axis ? name_of_axis(cut.axis) : "any axis");
    if (!judged.architecture.empty()) out << " on " << judged.architecture;
    if (!cut.provisos.empty()) out << ", if " << llvm::join(cut.provisos, " and ");
    out << ":\n";
    for (const analysis::ArrayVerdict& array : cut.arrays)
        out << "    " << sentence(array, judged) << "\n";
}

void print_verdict(llvm::raw_ostream& out, const Kernel& kernel) {
    out << kernel.place << ": " << headline(kernel) << "\n";
    for (const Finding& obstacle : kernel.obstacles()) print_remark(out, obstacle);
    for (const Judged& judged : judged_analyses(kernel))
        for (const analysis::Cut& cut : judged.verdict.cuts)
            if (!cut.arrays.empty()) print_cut(out, cut, judged);
    for (const Finding& reason : kernel.view_reasons()) print_remark(out, reason);
    const std::vector<Finding> hindrances = kernel.hindrances();
    if (kernel.stays_home() && !hindrances.empty()) out << "  if it were split:\n";
    for (const Finding& hindrance : hindrances) print_remark(out, hindrance);
    if (kernel.stays_home()) return;
    for (const Finding& widening : kernel.widenings) print_remark(out, widening);
}

}  // namespace

void explain_as_text(llvm::raw_ostream& out, const Translation& translation) {
    for (const Kernel& kernel : translation.kernels) {
        print_verdict(out, kernel);
        out << "\n";
    }
    for (const DeviceFunction& function : translation.functions) {
        const Kernel& summary = function.summary;
        out << summary.place << ": '" << summary.name
            << (summary.stays_home() ? "' keeps the kernels of other files on one GPU\n"
                : summary.needs_view()
                    ? "' lets the kernels of other files split through the shared view\n"
                    : "' lets the kernels of other files split\n");
        for (const Finding& reason : summary.view_reasons()) print_remark(out, reason);
        for (const Finding& obstacle : summary.obstacles()) print_remark(out, obstacle);
        out << "\n";
    }
    for (const UnusedTemplate& unused : translation.unused_templates)
        out << unused.place << ": '" << unused.name
            << "' has no verdict: this file does not instantiate the template\n\n";
    if (!translation.kernels.empty()) out << "Access maps\n";
    for (const Kernel& kernel : translation.kernels) print_maps(out << "\n", kernel);
}

}  // namespace gpupart::tool
