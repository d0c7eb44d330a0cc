#include "tool/report/remarks.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Locale.h>
#include <llvm/Support/WithColor.h>

#include "tool/index_arrays.h"
#include "tool/report/mechanisms.h"

namespace gpupart::tool {
namespace {

using Maps = std::vector<analysis::AccessMap> analysis::Array::*;

/// "reads 'a' and 'b'", or nothing.
std::string arrays_clause(const Kernel& kernel, llvm::StringRef verb, Maps maps) {
    std::vector<std::string> names;
    for (const analysis::Array& array : kernel.analysis.arrays) {
        if (!(array.*maps).empty() && !llvm::is_contained(names, array.name))
            names.push_back(array.name);
    }
    return names.empty() ? "" : verb.str() + " " + listed(names);
}

std::string how_it_is_split(const Kernel& kernel) {
    std::vector<std::string> clauses = {
        arrays_clause(kernel, "reads", &analysis::Array::may_read),
        arrays_clause(kernel, "writes", &analysis::Array::may_write),
        arrays_clause(kernel, "reduces into", &analysis::Array::reduce)};
    llvm::erase(clauses, "");
    if (!kernel.analysis.calls.list.empty())
        clauses.emplace_back(
            "calls functions in other files, whose accesses and obstacles count too");
    if (clauses.empty()) clauses.emplace_back("touches no global memory");
    if (const size_t count = kernel.widenings.size()) {
        clauses.push_back(std::to_string(count) + (count == 1 ? " access is" : " accesses are") +
                          " widened (see gpupart --explain)");
    }
    if (kernel.whole_grid && !kernel.runs_in_passes()) {
        clauses.push_back(
            "each GPU is given the whole grid and skips the others' blocks, because " +
            kernel.whole_grid->message);
    }
    return llvm::join(clauses, "; ");
}

void print_location(llvm::raw_ostream& out, const Place& place) {
    llvm::WithColor(out, llvm::raw_ostream::SAVEDCOLOR, /*Bold=*/true)
        << place.file << ":" << place.line << ":" << place.column << ": ";
}

/// Source text that is safe to print, whatever its encoding.
std::string printable(llvm::StringRef text) {
    std::string result = llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
    for (char& c : result) {
        if (llvm::isASCII(c) && !llvm::isPrint(c)) c = ' ';
    }
    return result;
}

void print_source_line(llvm::raw_ostream& out, const Place& place) {
    if (place.source_line.empty() || place.column == 0) return;
    const llvm::StringRef line = place.source_line;
    const int indent = llvm::sys::locale::columnWidth(printable(line.take_front(place.column - 1)));
    out << llvm::format_decimal(place.line, 5) << " | " << printable(line) << "\n      | ";
    out.indent(std::max(indent, 0));
    llvm::WithColor(out, llvm::raw_ostream::GREEN, /*Bold=*/true) << "^";
    out << "\n";
}

void print_remark(llvm::raw_ostream& out, const Place& place, const std::string& message,
                  bool is_warning) {
    print_location(out, place);
    (is_warning ? llvm::WithColor::warning(out) : llvm::WithColor::remark(out)) << message << "\n";
}

void print_help(llvm::raw_ostream& out, const Finding& finding) {
    print_source_line(out, finding.place);
    print_location(out, finding.place);
    llvm::WithColor::note(out) << finding.advice << "\n";
}

}  // namespace

std::string decision(const Kernel& kernel) {
    if (kernel.stays_home())
        return "'" + kernel.name + "' runs on one GPU: " + kernel.obstacles().front().message;
    if (kernel.needs_view())
        return "'" + kernel.name + "' is split through the shared view, which needs " +
               demands_of(kernel) + ": " + kernel.view_reasons().front().message;
    return "'" + kernel.name + "' is split: " + how_it_is_split(kernel);
}

void print_remark(llvm::raw_ostream& out, const Kernel& kernel) {
    const std::vector<Finding> obstacles = kernel.obstacles();
    if (obstacles.empty()) {
        const std::vector<Finding> reasons = kernel.view_reasons();
        print_remark(out, reasons.empty() ? kernel.place : reasons.front().place, decision(kernel),
                     /*is_warning=*/false);
        if (!reasons.empty()) print_help(out, reasons.front());
        if (kernel.whole_grid && !kernel.runs_in_passes()) print_help(out, *kernel.whole_grid);
        return;
    }
    print_remark(out, obstacles.front().place, decision(kernel), obstacles.front().is_warning);
    print_help(out, obstacles.front());
    for (const Finding& other : llvm::drop_begin(obstacles)) {
        print_location(out, other.place);
        (other.is_warning ? llvm::WithColor::warning(out) : llvm::WithColor::note(out))
            << "another obstacle: " << other.message << "\n";
    }
}

void print_remark(llvm::raw_ostream& out, const Finding& finding) {
    print_remark(out, finding.place, finding.message, finding.is_warning);
    print_help(out, finding);
    if (finding.repeats.empty()) return;
    print_location(out, finding.place);
    llvm::WithColor::note(out) << "the same holds at "
                               << llvm::join(llvm::map_range(finding.repeats, file_and_line), ", ")
                               << "\n";
}

}  // namespace gpupart::tool
