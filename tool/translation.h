// What gpupart has learnt about one CUDA file, as plain values.
//
// The front end makes a Translation from Clang's AST and IR. Everything after it reads only this:
// the rewriter turns it into the output file, the reports into remarks and --explain. It holds the
// user's files as they were read, and for each kernel instantiation the analysis, the decision and
// the edits to those files that the decision needs.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/result/kernel.h"

namespace gpupart::tool {

/// A place in one of the user's files.
struct Place {
    std::string file;
    unsigned line = 0, column = 0;
    std::string source_line;  ///< To show under a remark. Empty if it is not known.
};

inline bool is_same_line(const Place& a, const Place& b) {
    return a.line == b.line && a.file == b.file;
}

inline std::string file_and_line(const Place& place) {
    return place.file + ":" + std::to_string(place.line);
}

/// Something to tell the user about one place.
struct Finding {
    std::string kind, message, advice;  ///< As in analysis::Remark.
    Place place;
    bool is_warning = false;          ///< As in analysis::Remark.
    std::vector<Place> repeats = {};  ///< The other lines of which the same could be said.
};

using analysis::Need;
using Requirement = analysis::RequirementAt<Place>;

/// Replaces the bytes [begin, end) of one of `Translation::files`.
struct Edit {
    unsigned file = 0, begin = 0, end = 0;
    std::string text;

    auto fields() const { return std::tie(file, begin, end, text); }
    bool operator==(const Edit& other) const { return fields() == other.fields(); }
    bool operator<(const Edit& other) const { return fields() < other.fields(); }
};

/// An #include directive, whether or not a conditional skipped it.
struct Inclusion {
    unsigned begin = 0, end = 0;      ///< From the '#' to the end of the last token.
    std::string target;               ///< The real path of the file, or empty if it is not known.
    std::optional<unsigned> entered;  ///< Which of `Translation::files` it brought in, if any.
    std::string beside;  ///< The file's absolute path, if it is found only next to the includer.
    std::string resume;  ///< The #line directive for the directive's own last line.
};

/// One reading of one of the user's files. A header that is read twice appears twice.
struct SourceFile {
    std::string name;  ///< As __FILE__ has it.
    std::string real_path;
    std::string text;
    std::vector<Inclusion> inclusions;
    std::optional<Edit> pragma_once;  ///< Removes that directive.
    std::vector<Inclusion> probes;    ///< The operands of __has_include that lie beside it.
    bool shows_name = false;          ///< It expands __FILE__, which a new path would change.
    bool always_copied = false;       ///< It goes into the output even if it is not edited.
};

/// What the source says about one of `KernelAnalysis::arrays`.
struct ArraySource {
    std::string element_type;
    std::string variable;            ///< How the host names a __device__ or __constant__ variable.
    std::uint64_t element_size = 0;  ///< 0 if the type is incomplete.
    std::string managed = {};  ///< The call that registers it, if it is a __managed__ variable.
};

/// The name that stands for a closure's type in a KernelSpelling. Further ones add a number.
inline constexpr const char* closure_placeholder = "GpupartLambda";

/// The function through which a lambda passes to have the kernels that take it registered.
inline constexpr const char* lambda_hook = "gpupart_lambda";

/// How to register a kernel whose template arguments include the type of a lambda.
struct LambdaKey {
    std::string placeholder;
    unsigned number = 0;               ///< The first argument of `site`.
    std::string site;                  ///< The gpupart::LambdaSite that the lambda is tagged with.
    std::vector<std::uint64_t> sizes;  ///< Those that the closure may have on the host.
};

/// How code at the end of the file names a kernel instantiation.
struct KernelSpelling {
    std::string original, clone;  ///< "::ns::step<float>". No clone for a kernel that is not split.
    std::string loop_clone;       ///< If `analysis.loop` is set.
    std::optional<std::vector<std::string>> parameter_types;  ///< Set if the name is overloaded.
    std::vector<std::uint64_t> parameter_sizes;
    std::vector<LambdaKey> lambdas;  ///< A site names only the placeholders of those before it.
};

/// A kernel's accesses on one architecture, where they are not the same on all.
struct Variant {
    std::string architecture;
    analysis::KernelAnalysis analysis;
    std::vector<unsigned> arrays;     ///< The kernel's number for each of `analysis.arrays`.
    std::vector<Place> group_places;  ///< As in Kernel.
};

/// One kernel, or one instantiation of a kernel template.
struct Kernel {
    std::string name;        ///< "ns::step<float>"
    std::string identifier;  ///< "step"
    std::string symbol;      ///< The mangled name, which no other kernel of the file has.
    Place place;
    analysis::KernelAnalysis analysis;
    std::vector<ArraySource> arrays;
    std::vector<Finding> widenings;
    std::vector<Place> group_places;       ///< For each of `analysis.groups`.
    Place loop_place;                      ///< Of `analysis.loop`, if that is set.
    std::vector<Finding> loop_hindrances;  ///< From `analysis.loop_hindrances`.
    /// If there are variants, `analysis.arrays` is the union of theirs, and the variants have the
    /// footprints and the groups.
    std::vector<Variant> variants;
    /// If its footprints depend on stored integers, the one entry is the kernel analysed without
    /// some or all of those. See gpupart::keep_as_fallback.
    std::vector<Kernel> fallback;

    /// These are the requirements of the analysis and of the front end, on all architectures.
    std::vector<Requirement> requirements;
    /// Why its clone is launched with the whole grid, or would be if the kernel had no obstacle.
    std::optional<Finding> whole_grid;
    bool may_start_early = false;            ///< See gpupart::register_early_start.
    unsigned tested_axes = 0;                ///< Its clone has a `thread_test` for these.
    std::optional<KernelSpelling> spelling;  ///< A kernel without one is not registered.
    std::vector<Edit> edits;                 ///< Kernels may share edits.
    std::vector<Edit> loop_edits;            ///< Add the clone for `analysis.loop`, if that is set.
    /// What a thread hands over, if that loop is divided into passes which can take turns.
    std::optional<unsigned> state_words;
    /// It may be given the shared view, and its clones' atomics and fences hold across GPUs.
    bool has_system_scope = false;
    std::vector<std::pair<unsigned, unsigned>> redirected;  ///< See gpupart::register_redirected.

    bool stays_home() const { return analysis::has_obstacle(requirements); }
    /// Whether the runtime gets no footprint for it, so that it may touch any memory.
    bool is_foreign() const { return stays_home() && analysis::any_hides_memory(requirements); }
    /// Whether it splits, but only through the shared view.
    bool needs_view() const { return !stays_home() && analysis::needs_view(requirements); }
    /// Lists once each of the requirements that the shared view serves, unless it stays home.
    std::vector<Finding> view_reasons() const;
    /// Lists each obstacle once, without those that are parts of others. The first is the one to
    /// name if only one is: it makes the kernel foreign, which costs most, if any of them does.
    std::vector<Finding> obstacles() const;
    /// Lists what would make a split slower without preventing it.
    std::vector<Finding> hindrances() const;
    std::vector<Finding> hindrances_of_loop() const;
    bool runs_in_passes() const { return analysis.loop && analysis.loop->carried; }
};

/// A device function that the kernels of other files may call. See gpupart::DeviceFunction.
struct DeviceFunction {
    Kernel summary;  ///< That of its probe, under the function's own name and symbol.
    unsigned parameters = 0;
    bool cooperates = false;
};

/// A kernel template that the file does not instantiate, so that there is nothing to analyse.
struct UnusedTemplate {
    std::string name;
    Place place;
};

struct Translation {
    std::vector<SourceFile> files;   ///< The main file first, and each header after its includer.
    std::vector<Kernel> kernels;     ///< In the order of the source.
    std::vector<Edit> launch_edits;  ///< Turn launches into calls of the runtime.
    std::vector<DeviceFunction> functions;
    std::vector<UnusedTemplate> unused_templates;
    /// The calls that register the __managed__ variables that the file defines.
    std::vector<std::string> managed_variables;
    std::set<std::string> macros;        ///< Those that the user defines.
    std::set<std::string> early_macros;  ///< Of those, the ones from -D and -include.
    std::string architecture;            ///< The first that the file was parsed for.
    /// A variable's initialiser holds an address that is valid on one GPU only, or device code
    /// allocates memory. What the kernels store is among their requirements.
    bool has_private_addresses = false;

    /// Whether the runtime needs to be told nothing of the file.
    bool empty() const { return kernels.empty() && functions.empty() && !has_private_addresses; }
};

}  // namespace gpupart::tool
