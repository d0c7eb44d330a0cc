#include "tool/report/json.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/JSON.h>

#include "tool/report/map_kinds.h"
#include "tool/report/mechanisms.h"
#include "tool/report/verdict.h"
#include "tool/rewrite/view_code.h"

namespace gpupart::tool {
namespace {

using llvm::json::Object;
using llvm::json::Value;

/// JSON is Unicode, and a file's name need not be.
Value text(const std::string& value) {
    return llvm::json::isUTF8(value) ? value : llvm::json::fixUTF8(value);
}

Value place_json(const Place& place) {
    return Object{{"file", text(place.file)}, {"line", place.line}, {"column", place.column}};
}

/// Makes a JSON array of what `convert` gives for each item.
template <typename Items, typename Convert>
Value list_of(const Items& items, Convert convert) {
    return llvm::json::Array(llvm::map_range(items, convert));
}

Value finding_json(const Finding& finding) {
    return Object{{"kind", finding.kind},
                  {"message", text(finding.message)},
                  {"advice", text(finding.advice)},
                  {"location", place_json(finding.place)},
                  {"other_locations", list_of(finding.repeats, place_json)}};
}

Value first_or_null(const std::vector<Finding>& findings) {
    return findings.empty() ? nullptr : finding_json(findings.front());
}

Value map_json(const analysis::AccessMap& map) {
    return Object{{"map", text(map.text)},
                  {"strides", map.strides},
                  {"offset", map.offset},
                  {"size", map.size}};
}

Value array_json(const analysis::Array& array, const ArraySource& source) {
    Object object{{"name", text(array.name)},
                  {"element_type", text(source.element_type)},
                  {"reduction", nullptr}};
    if (array.reduction) {
        object["reduction"] = Object{{"op", array.reduction->op}, {"type", array.reduction->type}};
    }
    for (const MapKind& kind : map_kinds) object[kind.key] = list_of(array.*kind.maps, map_json);
    return object;
}

Value parts_json(const std::optional<analysis::Parts>& parts) {
    if (!parts) return nullptr;
    return Object{{"unit", name_of(parts->unit)},
                  {"unit_bytes", text(parts->unit_bytes)},
                  {"halo_before", text(parts->halo_before)},
                  {"halo_after", text(parts->halo_after)},
                  {"contested", text(parts->contested)},
                  {"contiguous", parts->is_contiguous},
                  {"interleaved", parts->is_interleaved},
                  {"reversed", parts->is_reversed},
                  {"reads_edges", parts->reads_edges}};
}

Value text_or_null(const std::string& value) { return value.empty() ? nullptr : text(value); }

Value cut_json(const analysis::Cut& cut, const Judged& judged) {
    const auto sharing_json = [&](const analysis::ArrayVerdict& array) -> Value {
        const Mechanism mechanism = mechanism_of(array, judged);
        const auto sources =
            mechanism == Mechanism::inspected ? judged.index_arrays(array.array) : std::nullopt;
        return Object{{"name", text(judged.analysis.arrays[array.array].name)},
                      {"mechanism", name_of(mechanism)},
                      {"index_arrays", list_of(sources.value_or(std::vector<std::string>()), text)},
                      {"sharing", name_of(array.sharing)},
                      {"overlap", text_or_null(name_of(array.overlap))},
                      {"parts", parts_json(array.parts)},
                      {"text", text(sentence(array, judged))}};
    };
    return Object{{"axis", text_or_null(name_of_axis(cut.axis))},
                  {"architecture", text_or_null(judged.architecture)},
                  {"provisos", list_of(cut.provisos, text)},
                  {"arrays", list_of(cut.arrays, sharing_json)}};
}

Value verdict_json(const Kernel& kernel) {
    llvm::json::Array cuts;
    for (const Judged& judged : judged_analyses(kernel))
        for (const analysis::Cut& cut : judged.verdict.cuts) cuts.push_back(cut_json(cut, judged));
    return Object{{"text", text(headline(kernel))},
                  {"best_axis", text_or_null(name_of_axis(best_axis(kernel)))},
                  {"loop", kernel.analysis.cuts_loop() ? place_json(kernel.loop_place) : nullptr},
                  {"loop_obstacle",
                   kernel.stays_home() ? nullptr : first_or_null(kernel.hindrances_of_loop())},
                  {"cuts", std::move(cuts)}};
}

Value view_json(const Kernel& kernel) {
    if (!kernel.needs_view()) return nullptr;
    const ViewNeeds needs = view_needs_of(kernel);
    return Object{{"communicates", needs.communicates},
                  {"shows_addresses", needs.shows_addresses},
                  {"reads_anywhere", needs.reads_anywhere},
                  {"writes_anywhere", needs.writes_anywhere},
                  {"linked", needs.has_links},
                  {"reasons", list_of(kernel.view_reasons(), finding_json)}};
}

Value kernel_json(const Kernel& kernel) {
    llvm::json::Array arrays;
    for (const auto& [array, source] : llvm::zip(kernel.analysis.arrays, kernel.arrays)) {
        arrays.push_back(array_json(array, source));
    }
    Object legend;
    for (const auto& [name, meaning] : kernel.analysis.legend) legend[name] = meaning;
    return Object{
        {"name", text(kernel.name)},
        {"location", place_json(kernel.place)},
        {"split", !kernel.stays_home()},
        {"foreign", kernel.is_foreign()},
        {"shared_view", view_json(kernel)},
        {"obstacles", list_of(kernel.obstacles(), finding_json)},
        {"reason", first_or_null(kernel.obstacles())},
        {"hindrances", list_of(kernel.hindrances(), finding_json)},
        {"whole_grid",
         kernel.whole_grid && !kernel.stays_home() ? finding_json(*kernel.whole_grid) : nullptr},
        {"widenings", list_of(kernel.widenings, finding_json)},
        {"arrays", std::move(arrays)},
        {"legend", std::move(legend)},
        {"verdict", verdict_json(kernel)}};
}

}  // namespace

void explain_as_json(llvm::raw_ostream& out, const Translation& translation) {
    const auto template_json = [](const UnusedTemplate& unused) -> Value {
        return Object{{"name", text(unused.name)}, {"location", place_json(unused.place)}};
    };
    llvm::json::OStream(out, /*IndentSize=*/2)
        .value(Object{{"file", text(translation.files[0].name)},
                      {"kernels", list_of(translation.kernels, kernel_json)},
                      {"unused_templates", list_of(translation.unused_templates, template_json)}});
    out << "\n";
}

}  // namespace gpupart::tool
