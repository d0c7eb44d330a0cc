#include "tool/report/verdict.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "tool/index_arrays.h"
#include "tool/report/mechanisms.h"

namespace gpupart::tool {
namespace {

using analysis::Overlap;
using analysis::Parts;
using analysis::Sharing;

/// "1 row", "(n + 1) rows"
std::string amount(const std::string& count, const std::string& unit) {
    const bool is_sum = count.find(' ') != std::string::npos && count.rfind("max(", 0) != 0;
    return (is_sum ? "(" + count + ")" : count) + " " + unit + (count == "1" ? "" : "s");
}

std::string halo(const Parts& parts, const std::string& unit) {
    const std::string before = amount(parts.halo_before, unit);
    const std::string after = amount(parts.halo_after, unit);
    if (parts.halo_before == parts.halo_after) return before + " on each side";
    if (parts.halo_before == "0") return after + " after";
    if (parts.halo_after == "0") return before + " before";
    return before + " before and " + after + " after";
}

/// The compiler does not know the bytes of a texture's row.
std::string partitioned(const Parts& parts, std::uint64_t element_size, bool has_bytes) {
    // A unit is a group of elements under `a[2 * i]`, or under a cast to a vector type.
    const bool is_group =
        parts.unit == analysis::Unit::element && parts.unit_bytes != std::to_string(element_size);
    const std::string unit = is_group ? "group" : name_of(parts.unit);
    std::string text = "partitioned";
    if (unit != "element") text += " by " + unit + "s";
    if (has_bytes && (is_group || parts.unit > analysis::Unit::column))
        text += " of " + parts.unit_bytes + " bytes";
    if (parts.is_reversed) text += " in reverse order";
    if (parts.is_interleaved) text += ", anew in each round of the grid-stride loop";
    if (parts.has_halo()) text += ", with a halo of " + halo(parts, unit);
    if (parts.reads_edges)
        text += "; a few " + unit + "s at fixed places, such as an edge, are read too";
    if (parts.contested != "0")
        text += "; " + amount(parts.contested, unit) + " at each border may be reconciled";
    return text;
}

/// `verb` is "read", "write" or "use".
std::string cause(Overlap overlap, const std::string& verb) {
    switch (overlap) {
    case Overlap::same_elements:
        return "the GPUs may all " + verb + " the same elements";
    case Overlap::data:
        return "where a GPU may " + verb + " is not known until the kernel runs";
    case Overlap::open_range:
        return "only one end of what a GPU may " + verb + " moves with its blocks";
    case Overlap::several_parts:
        return "a GPU may " + verb + " several parts of it, which may be other GPUs' too";
    default:
        return "a subscript is not affine in the block index, or is too complex";
    }
}

bool is_sampled(const analysis::Array& array) {
    return array.handle && array.handle->lookup != Lookup::surface &&
           array.handle->shape != TexelShape::linear;
}

std::string predicate(const analysis::ArrayVerdict& verdict, const analysis::Array& array,
                      std::uint64_t element_size) {
    switch (verdict.sharing) {
    case Sharing::one_device:
        return "is used by one GPU";
    case Sharing::partitioned:
        return "is " + partitioned(verdict.parts.value_or(Parts()), element_size, !array.handle) +
               (is_sampled(array)
                    ? "; filtering, and a scale or shift of the coordinates, may add to that"
                    : "");
    case Sharing::reduced:
        return "is reduced by " + array.reduction.value_or(analysis::Reduction()).op +
               ": the GPUs' partial results are combined after each launch" +
               (array.may_read.empty() && array.may_write.empty()
                    ? ""
                    : ", and a launch that also reads or writes those bytes stays on one GPU");
    case Sharing::launch_dependent:
        return "depends on launch values: " + cause(verdict.overlap, "use");
    case Sharing::replicated:
        return std::string("is replicated") + (array.may_write.empty() ? "" : ", though written") +
               ": " + cause(verdict.overlap, "read");
    default:
        return "is reconciled after each launch: " + cause(verdict.overlap, "write");
    }
}

/// What the replicas do for an array where nothing better serves it.
std::string fallback(const analysis::ArrayVerdict& verdict, const analysis::Array& array) {
    switch (verdict.sharing) {
    case Sharing::reduced:
        return "reduced by " + array.reduction.value_or(analysis::Reduction()).op + " as a whole";
    case Sharing::replicated:
        return "replicated";
    case Sharing::reconciled:
        return "reconciled after each launch";
    default:
        return array.may_write.empty() ? "replicated" : "replicated and reconciled";
    }
}

std::string served(const analysis::ArrayVerdict& verdict, const Judged& judged) {
    const analysis::Array& array = judged.analysis.arrays[verdict.array];
    const Mechanism mechanism = mechanism_of(verdict, judged);
    if (mechanism == Mechanism::proved)
        return predicate(verdict, array, judged.sources[verdict.array].element_size);
    if (is_linked(judged.kernel, verdict.array))
        return "leads to a linked structure that is only read: each GPU may get a copy of it, and "
               "the shared view serves it otherwise";
    // A kernel that needs the shared view does not split without peer access.
    const std::string otherwise =
        judged.kernel.needs_view() ? "" : "; without peer access it is " + fallback(verdict, array);
    if (mechanism == Mechanism::inspected) {
        const auto sources =
            judged.index_arrays(verdict.array).value_or(std::vector<std::string>());
        const std::string text = "has an inspected footprint, from " + listed(sources);
        if (!may_be_viewed(verdict, judged))
            return text + "; if that keeps changing, it is " + fallback(verdict, array);
        return text + "; if that keeps changing, the shared view serves it" +
               (otherwise.empty() ? ""
                                  : ", or without peer access it is " + fallback(verdict, array));
    }
    if (verdict.sharing == Sharing::reduced && !judged.kernel.needs_view())
        return predicate(verdict, array, 0) + "; if it is large, the shared view serves it instead";
    if (verdict.sharing == Sharing::partitioned)
        return "is served by the shared view, and " +
               partitioned(verdict.parts.value_or(Parts()),
                           judged.sources[verdict.array].element_size, !array.handle);
    if (verdict.overlap == Overlap::none) return "is served by the shared view" + otherwise;
    const char* verb = verdict.sharing == Sharing::replicated   ? "read"
                       : verdict.sharing == Sharing::reconciled ? "write"
                                                                : "use";
    return "is served by the shared view: " + cause(verdict.overlap, verb) + otherwise;
}

/// Whether footprints read a value from the array that is none of the kernel's pointers.
bool holds_sizes(const std::vector<analysis::Array>& arrays, unsigned container) {
    return llvm::any_of(arrays[container].stored_values, [&](const auto& value) {
        const analysis::MemoryPlace place{container, value.first};
        return llvm::none_of(arrays,
                             [&](const analysis::Array& each) { return each.place == place; });
    });
}

}  // namespace

std::optional<std::vector<std::string>> Judged::index_arrays(unsigned array) const {
    if (!kernel.analysis.cuts_loop()) return index_arrays_of(analysis, array);
    const auto covers = [](const analysis::Inspector& inspector) { return inspector.covers; };
    if (!llvm::all_of(kernel.analysis.inspectors, covers)) return std::nullopt;
    return index_arrays_of(kernel.analysis, array);
}

std::vector<Judged> judged_analyses(const Kernel& kernel) {
    if (kernel.stays_home()) return {};
    if (const auto& loop = kernel.analysis.loop; loop && kernel.analysis.cuts_loop()) {
        analysis::Verdict verdict{loop->covered->verdict.cuts, true};
        llvm::erase_if(verdict.cuts, [&](const analysis::Cut& cut) {
            return cut.axis && cut.axis != loop->axis;
        });
        return {{kernel, "", *loop->covered, kernel.arrays, verdict}};
    }
    if (kernel.variants.empty())
        return {{kernel, "", kernel.analysis, kernel.arrays, kernel.analysis.verdict}};
    std::vector<Judged> all;
    for (const Variant& variant : kernel.variants) {
        all.push_back(
            {kernel, variant.architecture, variant.analysis, {}, variant.analysis.verdict});
        for (const unsigned array : variant.arrays)
            all.back().sources.push_back(kernel.arrays[array]);
    }
    return all;
}

std::optional<unsigned> best_axis(const Kernel& kernel) {
    std::set<std::optional<unsigned>> axes;
    for (const Judged& judged : judged_analyses(kernel)) {
        const analysis::Verdict& verdict = judged.verdict;
        axes.insert(verdict.has_best && !verdict.cuts.empty() ? verdict.cuts.front().axis
                                                              : std::nullopt);
    }
    return axes.size() == 1 ? *axes.begin() : std::nullopt;
}

std::string headline(const Kernel& kernel) {
    const std::string name = "'" + kernel.name + "' ";
    if (kernel.stays_home()) return name + "stays on one GPU";
    std::set<std::string> axes;
    bool is_judged = true, reads_grid = kernel.whole_grid || kernel.analysis.loop;
    for (const Judged& judged : judged_analyses(kernel)) {
        is_judged = is_judged && !judged.verdict.cuts.empty();
        reads_grid = reads_grid || !judged.analysis.grid_reads.empty();
        for (const analysis::Cut& cut : judged.verdict.cuts)
            if (cut.axis) axes.insert(name_of_axis(cut.axis));
    }
    const std::string view =
        kernel.needs_view() ? " through the shared view, which needs " + demands_of(kernel) : "";
    if (!is_judged) return name + "splits" + view + "; what moves depends on launch values";
    if (!reads_grid && axes.empty())
        return name +
               "does not use the block index: a launch of one block runs on one GPU, and only a "
               "larger one splits" +
               (view.empty() ? " as follows" : view);

    std::string text = name + "splits along ";
    text += axes.empty()       ? "any axis that has several blocks"
            : axes.size() == 3 ? "axis x, y or z"
                               : "axis " + llvm::join(axes, " or ");
    if (axes.size() > 1) {
        const std::optional<unsigned> best = best_axis(kernel);
        text += best ? ", best along " + name_of_axis(best)
                     : "; which is best depends on launch values";
    }
    if (!view.empty()) text += (axes.size() > 1 ? "; it does so" : "") + view;
    if (!kernel.analysis.calls.list.empty())
        text += ", unless a function in another file has an obstacle";
    if (kernel.analysis.cuts_loop())
        text += "; each GPU gets a contiguous part of the grid-stride loop at line " +
                std::to_string(kernel.loop_place.line);
    if (kernel.runs_in_passes() && kernel.hindrances_of_loop().empty())
        text += ", and all work at once";
    if (kernel.whole_grid && !kernel.runs_in_passes())
        text += "; each GPU launches the whole grid, which pays only if a block computes for long";
    return text;
}

std::string sentence(const analysis::ArrayVerdict& array, const Judged& judged) {
    const analysis::Array& source = judged.analysis.arrays[array.array];
    if (source.is_rest()) {
        return "'" + source.name +
               "' are the table's other entries: a launch that may use one runs on one GPU";
    }
    const auto is_namesake = [&](const analysis::Array& other) {
        return other.place && other.name == source.name;
    };
    const bool is_pointer_variable =
        !source.symbol.empty() && llvm::any_of(judged.analysis.arrays, is_namesake);
    return (is_pointer_variable ? "the variable '" : "'") + source.name + "' " +
           served(array, judged) +
           (holds_sizes(judged.analysis.arrays, array.array)
                ? "; the footprints depend on its integers, and are wider while kernels keep "
                  "changing those"
                : "");
}

const char* name_of(Sharing sharing) {
    constexpr const char* names[] = {"one-device",       "partitioned", "reduced",
                                     "launch-dependent", "replicated",  "reconciled"};
    return names[static_cast<int>(sharing)];
}

const char* name_of(Overlap overlap) {
    constexpr const char* names[] = {
        "", "data", "open-range", "same-elements", "several-parts", "irregular"};
    return names[static_cast<int>(overlap)];
}

const char* name_of(analysis::Unit unit) {
    constexpr const char* names[] = {"element", "column", "row", "plane"};
    return names[static_cast<int>(unit)];
}

std::string name_of_axis(std::optional<unsigned> axis) {
    return axis ? std::string(1, "xyz"[*axis]) : "";
}

}  // namespace gpupart::tool
