#include "tool/frontend/nvcc_macros.h"

#include <clang/Lex/Lexer.h>
#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Preprocessor.h>

namespace gpupart::tool {
namespace {

/// nvcc's macros are predefined under this prefix, which gives each a definition to swap in.
constexpr const char* alias_prefix = "__gpupart_alias";

constexpr const char* clang_only_macros[] = {
    "__clang__",         "__clang_major__", "__clang_minor__", "__clang_patchlevel__",
    "__clang_version__", "__llvm__",        "__CUDA__",        "__NVPTX__",
    "__PTX__",           "__OPTIMIZE__"};

class MacroSwapper : public clang::PPCallbacks {
public:
    MacroSwapper(clang::Preprocessor& preprocessor, std::vector<std::string> names)
        : preprocessor_(preprocessor), names_(std::move(names)) {}

    void FileChanged(clang::SourceLocation location, FileChangeReason,
                     clang::SrcMgr::CharacteristicKind kind, clang::FileID) override {
        const clang::SourceManager& sources = preprocessor_.getSourceManager();
        const clang::FileID file = sources.getFileID(location);
        // The main file is entered first, but nothing of it is read before the predefines.
        if (file == preprocessor_.getPredefinesFileID()) started_ = true;
        const bool user = started_ && kind == clang::SrcMgr::C_User &&
                          sources.getFileEntryRefForID(file).has_value();
        if (user != in_user_file_) swap(location);
        in_user_file_ = user;
    }

private:
    void swap(clang::SourceLocation location) {
        if (hidden_.empty()) {
            for (const std::string& name : names_) {
                const auto* alias = preprocessor_.getIdentifierInfo(alias_prefix + name);
                hidden_.emplace_back(preprocessor_.getIdentifierInfo(name),
                                     preprocessor_.getMacroInfo(alias));
            }
        }
        for (auto& [name, hidden] : hidden_) {
            clang::MacroInfo* shown = preprocessor_.getMacroInfo(name);
            if (hidden) {
                preprocessor_.appendDefMacroDirective(name, hidden, location);
            } else if (shown) {
                void* memory =
                    preprocessor_.getPreprocessorAllocator().Allocate<clang::UndefMacroDirective>();
                preprocessor_.appendMacroDirective(
                    name, new (memory) clang::UndefMacroDirective(location));
            }
            hidden = shown;
        }
    }

    clang::Preprocessor& preprocessor_;
    std::vector<std::string> names_;
    /// The definitions that are not in force now. Null where the name would be undefined.
    std::vector<std::pair<clang::IdentifierInfo*, clang::MacroInfo*>> hidden_;
    bool started_ = false, in_user_file_ = false;
};

}  // namespace

void show_nvcc_macros(clang::Preprocessor& preprocessor, const std::vector<Macro>& macros) {
    if (macros.empty()) return;
    std::vector<std::string> names(std::begin(clang_only_macros), std::end(clang_only_macros));
    std::string definitions;
    for (const Macro& macro : macros) {
        if (!llvm::is_contained(names, macro.name)) names.push_back(macro.name);
        definitions += "#define " + (alias_prefix + macro.name) + " " + macro.value + "\n";
    }
    preprocessor.setPredefines(definitions + preprocessor.getPredefines());
    preprocessor.addPPCallbacks(std::make_unique<MacroSwapper>(preprocessor, std::move(names)));
}

std::vector<size_t> MacroAliases::places_in(const std::string& text) const {
    clang::LangOptions language;
    language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = true;
    language.LineComment = language.RawStringLiterals = true;
    clang::Lexer lexer({}, language, text.data(), text.data(), text.data() + text.size());
    std::vector<size_t> places;
    clang::Token token;
    do {
        lexer.LexFromRawLexer(token);
        if (token.isNot(clang::tok::raw_identifier)) continue;
        const llvm::StringRef word = token.getRawIdentifier();
        if (llvm::is_contained(clang_only_macros, word) ||
            llvm::any_of(macros_, [&](const Macro& macro) { return macro.name == word; })) {
            places.push_back(word.data() - text.data());
        }
    } while (token.isNot(clang::tok::eof));
    return places;
}

std::string MacroAliases::applied_to(std::string text) const {
    const std::vector<size_t> places = places_in(text);
    for (size_t place : llvm::reverse(places)) text.insert(place, alias_prefix);
    return text;
}

std::vector<std::string> MacroAliases::flags() const {
    std::vector<std::string> definitions;
    definitions.reserve(macros_.size());
    for (const Macro& macro : macros_) {
        definitions.push_back("-D" + (alias_prefix + macro.name) + "=" + macro.value);
    }
    return definitions;
}

}  // namespace gpupart::tool
