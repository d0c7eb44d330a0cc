#include "tool/rewrite/output.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

#include "analysis/result/carried_state.h"
#include "tool/footprint_code.h"
#include "tool/rewrite/external_calls.h"
#include "tool/rewrite/registration.h"
#include "tool/rewrite/text.h"
#include "tool/rewrite/view_code.h"

namespace gpupart::tool {
namespace {

constexpr llvm::StringLiteral header_line = "#include <gpupart/gpupart.h>";

void add_functions(const Entry& entry, std::vector<CppFunction>& functions) {
    const Kernel& kernel = entry.kernel;
    add_values_function(kernel, entry.footprint, functions);
    if (const auto& cost = kernel.analysis.thread_cost; cost && entry.has_thread_cost())
        functions.push_back(thread_cost_function(*cost, entry.thread_cost()));
    if (const auto& loop = kernel.analysis.loop) {
        llvm::append_range(functions, covering_functions(loop->covering, entry.covering()));
        functions.push_back(footprint_function(*loop->covered, entry.loop_footprint()));
        if (loop->carried)
            functions.push_back(footprint_function(loop->carried->outer, entry.outer_footprint()));
    }
    const auto add = [&](const analysis::KernelAnalysis& analysis, const std::string& footprint,
                         const std::string& groups) {
        functions.push_back(footprint_function(analysis, footprint));
        if (entry.has_groups(analysis))
            functions.push_back(groups_function(analysis.groups, groups));
    };
    if (kernel.variants.empty()) return add(kernel.analysis, entry.footprint, entry.groups());

    std::string calls;
    llvm::raw_string_ostream out(calls);
    for (const Variant& variant : kernel.variants) {
        const std::string name = entry.footprint + "_" + variant.architecture;
        add(variant.analysis, name, entry.groups(variant));
        out << "    gpupart::add_variant(" << name << ", {";
        llvm::interleaveComma(variant.arrays, out);
        out << "}, launch, footprint);\n";
    }
    functions.push_back({"", "void", entry.footprint, footprint_parameters, calls});
}

/// The registration comes last in the file, so it may undefine the macros that would change it.
std::string undefine_macros_in(llvm::StringRef code, const std::set<std::string>& macros) {
    const auto in_word = [](char c) { return llvm::isAlnum(c) || c == '_'; };
    std::set<std::string> used;
    while (!code.empty()) {
        const llvm::StringRef word = code.take_while(in_word);
        if (macros.count(word.str())) used.insert(word.str());
        code = code.drop_front(std::max<size_t>(word.size(), 1));
    }
    std::string text;
    for (const std::string& name : used) text += "#undef " + name + "\n";
    return text;
}

std::string registration_of_variables(const Translation& translation) {
    if (translation.managed_variables.empty()) return "";
    return "\n__attribute__((constructor(101))) static void gpupart_register_variables() {\n    " +
           llvm::join(translation.managed_variables, ";\n    ") + ";\n}\n";
}

/// From these the link learns whether any kernel of the program can be split.
std::string mark_for_link(const Translation& translation) {
    if (translation.kernels.empty()) return "";
    const auto stays_home = [](const Kernel& kernel) { return kernel.stays_home(); };
    const char* const mark =
        llvm::all_of(translation.kernels, stays_home) ? only_whole_kernels_mark : clones_mark;
    return std::string("\nextern \"C\" {\n__attribute__((__weak__)) char ") + mark + " = 0;\n}\n";
}

}  // namespace

FlatText rewritten_file(const Translation& translation, const std::string& output_directory) {
    InspectorKernels inspectors;
    const std::vector<Entry> entries = entries_of(translation, inspectors);
    std::vector<Edit> edits = translation.launch_edits;
    for (const Entry& entry : entries) {
        llvm::append_range(edits, entry.kernel.edits);
        if (entry.kernel.analysis.loop) llvm::append_range(edits, entry.kernel.loop_edits);
    }
    FlatText flat = flatten(translation.files, edits, output_directory);

    std::string text;
    llvm::raw_string_ostream out(text);
    out << banner << string_literal(translation.files[0].name) << ". Edit that file instead.\n"
        << "// Compile it with gpupart-nvcc.\n"
        << line_directive(1, generated_file);
    // The first part comes before the user's files, but not before the macros of the command line.
    auto hidden = llvm::make_filter_range(translation.early_macros,
                                          [](const std::string& name) { return name[0] != '_'; });
    for (const std::string& name : hidden) {
        out << "#pragma push_macro(\"" << name << "\")\n#undef " << name << "\n";
    }
    out << header_line << "\n";
    std::vector<CppFunction> functions;
    for (const Entry& entry : entries) {
        if (!entry.kernel.is_foreign()) add_functions(entry, functions);
    }
    add_device_functions(translation, functions);
    out << definitions_of(std::move(functions)) << inspectors.definitions();
    print_lambda_declarations(out, entries);
    for (const std::string& name : hidden) out << "#pragma pop_macro(\"" << name << "\")\n";
    out << "\n" << flat.text;

    if (!translation.empty()) {
        const std::string registration =
            registration_of_functions(translation) + registration_of(entries) +
            registration_of_variables(translation) +
            registration_of_private_addresses(translation) + mark_for_link(translation);
        out << "\n"
            << line_directive(1, generated_file)
            << undefine_macros_in(registration, translation.macros) << registration;
    }
    flat.text = std::move(text);
    return flat;
}

bool is_rewritten(llvm::StringRef text) {
    return text.take_front(8192).contains(banner) && text.contains(header_line);
}

}  // namespace gpupart::tool
