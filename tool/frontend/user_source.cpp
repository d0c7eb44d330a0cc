#include "tool/frontend/user_source.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include "tool/driver/system.h"
#include "tool/rewrite/text.h"

namespace gpupart::tool {
namespace {

using clang::FileID;
using clang::SourceLocation;
using clang::Token;

/// The absolute path of the file that `#include "name"` finds next to the includer, if it does.
std::string path_beside(llvm::StringRef includer, llvm::StringRef name) {
    if (llvm::sys::path::is_absolute(name)) return "";
    llvm::SmallString<256> path = llvm::sys::path::parent_path(includer);
    llvm::sys::path::append(path, name);
    if (llvm::sys::fs::make_absolute(path) || !llvm::sys::fs::is_regular_file(path)) return "";
    llvm::sys::path::remove_dots(path);
    return path.str().str();
}

std::string line_at(const clang::SourceManager& sources, SourceLocation location) {
    const auto [file, offset] = sources.getDecomposedLoc(location);
    const unsigned column = sources.getColumnNumber(file, offset);
    return sources.getBufferData(file)
        .substr(offset - (column - 1))
        .take_until([](char c) { return c == '\n' || c == '\r'; })
        .str();
}

}  // namespace

class UserSource::Recorder : public clang::PPCallbacks {
public:
    explicit Recorder(UserSource& source) : source_(source) {}

    void FileChanged(SourceLocation location, FileChangeReason reason,
                     clang::SrcMgr::CharacteristicKind kind, FileID) override {
        const clang::SourceManager& sources = source_.manager();
        const FileID id = sources.getFileID(location);
        in_user_file_ = kind == clang::SrcMgr::C_User && sources.getFileEntryRefForID(id);
        if (!in_user_file_) return;
        // Our own header is forced in like a user's, but its lines mean nothing to the user.
        const llvm::StringRef name = sources.getPresumedLoc(location).getFilename();
        if (!name.ends_with("gpupart/nvcc_dialect.h"))
            source_.files_by_name_.try_emplace(comparable_name(name),
                                               reason == EnterFile ? id : FileID());
        if (reason != EnterFile) return;
        Inclusion* inclusion = source_.inclusion_at(sources.getIncludeLoc(id));
        if (inclusion) inclusion->entered = source_.files_.size();
        if (inclusion || id == sources.getMainFileID()) source_.add_file(id);
    }

    void InclusionDirective(SourceLocation hash, const Token&, llvm::StringRef name, bool angled,
                            clang::CharSourceRange, clang::OptionalFileEntryRef file,
                            llvm::StringRef, llvm::StringRef, const clang::Module*, bool,
                            clang::SrcMgr::CharacteristicKind) override {
        Inclusion* inclusion = source_.inclusion_at(hash);
        if (!inclusion || !file) return;
        const clang::SourceManager& sources = source_.manager();
        inclusion->target = real_path(file->getName());
        if (!angled) inclusion->beside = path_beside(sources.getFilename(hash), name);
        const SourceLocation end = hash.getLocWithOffset(inclusion->end - inclusion->begin);
        const clang::PresumedLoc presumed = sources.getPresumedLoc(end);
        inclusion->resume = line_directive(presumed.getLine(), presumed.getFilename());
    }

    void MacroDefined(const Token& name, const clang::MacroDirective*) override {
        const bool on_command_line =
            source_.manager().isWrittenInCommandLineFile(name.getLocation());
        if (!in_user_file_ && !on_command_line) return;
        const std::string word = name.getIdentifierInfo()->getName().str();
        source_.macros_.insert(word);
        if (!source_.index_of(source_.manager().getFileID(name.getLocation()))) {
            source_.early_macros_.insert(word);
        }
    }

    void MacroExpands(const Token& name, const clang::MacroDefinition&, clang::SourceRange,
                      const clang::MacroArgs*) override {
        if (name.getIdentifierInfo()->isStr("__COUNTER__")) add_count(name.getLocation());
        if (!in_user_file_ || !name.getIdentifierInfo()->isStr("__FILE__")) return;
        const clang::SourceManager& sources = source_.manager();
        const FileID id = sources.getFileID(sources.getExpansionLoc(name.getLocation()));
        if (const std::optional<unsigned> file = source_.index_of(id)) {
            SourceFile& shown = source_.files_[*file];
            shown.shows_name = llvm::sys::path::is_relative(shown.name);
        }
    }

private:
    /// __COUNTER__ redefines itself, so it is listed among the directives as a definition.
    void add_count(SourceLocation location) {
        const auto [id, offset] = source_.manager().getDecomposedExpansionLoc(location);
        const std::optional<unsigned> file = source_.index_of(id);
        if (!file) return;
        std::vector<Directive>& all = source_.directives_[*file];
        const auto is_before = [offset = offset](const Directive& d) { return d.begin <= offset; };
        all.insert(llvm::partition_point(all, is_before), {offset, offset, "define"});
    }

    UserSource& source_;
    bool in_user_file_ = false;
};

UserSource::UserSource(clang::Preprocessor& preprocessor) : preprocessor_(preprocessor) {
    preprocessor.addPPCallbacks(std::make_unique<Recorder>(*this));
}

void UserSource::set_tokens(llvm::ArrayRef<Token> tokens) {
    tokens_ = tokens;
    for (const auto& [index, token] : llvm::enumerate(tokens))
        token_indices_.try_emplace(token.getLocation(), index);
}

const clang::SourceManager& UserSource::manager() const { return preprocessor_.getSourceManager(); }

/// Lexes the file raw, which also finds the directives that only the host's pass will obey.
void UserSource::add_file(FileID id) {
    const unsigned file = files_.size();
    const llvm::StringRef name = manager().getFilename(manager().getLocForStartOfFile(id));
    indices_[id] = file;
    directives_.emplace_back();
    SourceFile& added = files_.emplace_back();
    added.name = file == 0 ? name.str() : llvm::sys::path::remove_leading_dotslash(name).str();
    added.real_path = real_path(name);
    added.text = manager().getBufferData(id).str();

    clang::Lexer lexer(id, manager().getBufferOrFake(id), manager(), preprocessor_.getLangOpts());
    std::vector<Token> line;
    Token token;
    do {
        lexer.LexFromRawLexer(token);
        if (token.isAtStartOfLine() || token.is(clang::tok::eof)) {
            if (line.size() > 1 && line[0].is(clang::tok::hash)) add_directive(file, line);
            line.clear();
        }
        line.push_back(token);
    } while (token.isNot(clang::tok::eof));
}

void UserSource::add_directive(unsigned file, llvm::ArrayRef<Token> tokens) {
    const unsigned begin = manager().getFileOffset(tokens.front().getLocation());
    const unsigned end = manager().getFileOffset(tokens.back().getEndLoc());
    const std::string name = spelling(tokens[1]);
    const std::string operand = tokens.size() > 2 ? spelling(tokens[2]) : "";
    directives_[file].push_back({begin, end, name});

    if (name == "pragma" && operand == "once")
        files_[file].pragma_once = Edit{file, begin, end, ""};
    if (name != "include") return add_probes(file, tokens);
    Inclusion& inclusion = files_[file].inclusions.emplace_back();
    inclusion.begin = begin;
    inclusion.end = end;
    if (llvm::StringRef(operand).starts_with("\"")) {
        inclusion.beside = path_beside(files_[file].name, llvm::StringRef(operand).trim('"'));
        inclusion.target = inclusion.beside.empty() ? "" : real_path(inclusion.beside);
    }
}

void UserSource::add_probes(unsigned file, llvm::ArrayRef<Token> tokens) {
    for (size_t i = 2; i < tokens.size(); ++i) {
        const Token& operand = tokens[i];
        if (operand.isNot(clang::tok::string_literal)) continue;
        if (spelling(tokens[i - 2]) != "__has_include") continue;
        Inclusion probe;
        probe.begin = manager().getFileOffset(operand.getLocation());
        probe.end = probe.begin + operand.getLength();
        probe.beside = path_beside(files_[file].name, llvm::StringRef(spelling(operand)).trim('"'));
        if (!probe.beside.empty()) files_[file].probes.push_back(std::move(probe));
    }
}

Inclusion* UserSource::inclusion_at(SourceLocation location) {
    if (location.isInvalid()) return nullptr;
    const clang::FileIDAndOffset position = manager().getDecomposedExpansionLoc(location);
    const std::optional<unsigned> file = index_of(position.first);
    if (!file) return nullptr;
    for (Inclusion& inclusion : files_[*file].inclusions) {
        if (inclusion.begin <= position.second && position.second <= inclusion.end)
            return &inclusion;
    }
    return nullptr;
}

std::optional<unsigned> UserSource::index_of(FileID id) const {
    const auto found = indices_.find(id);
    if (found == indices_.end()) return std::nullopt;
    return found->second;
}

bool UserSource::is_users(SourceLocation location) const {
    return location.isValid() && !manager().isInSystemHeader(manager().getExpansionLoc(location));
}

Place UserSource::place(SourceLocation location) const {
    location = manager().getFileLoc(location);
    const clang::PresumedLoc presumed = manager().getPresumedLoc(location);
    if (presumed.isInvalid()) return {};
    return {comparable_name(presumed.getFilename()), presumed.getLine(), presumed.getColumn(),
            line_at(manager(), location)};
}

std::optional<Place> UserSource::place(const analysis::InlineStack& stack) const {
    for (const analysis::Location& frame : stack) {
        const auto file = files_by_name_.find(comparable_name(frame.file));
        if (file == files_by_name_.end() || frame.line == 0) continue;
        Place place{file->first().str(), frame.line, frame.column, ""};
        if (file->second.isValid()) {
            const SourceLocation line = manager().translateLineCol(file->second, frame.line, 1);
            if (manager().getPresumedLineNumber(line) == frame.line) {
                place.source_line = line_at(manager(), line);
            }
        }
        return place;
    }
    return std::nullopt;
}

std::optional<Edit> UserSource::span_of(clang::CharSourceRange range,
                                        const std::string& text) const {
    range = clang::Lexer::makeFileCharRange(range, manager(), preprocessor_.getLangOpts());
    if (range.isInvalid()) return std::nullopt;
    const std::optional<unsigned> file = index_of(manager().getFileID(range.getBegin()));
    if (!file) return std::nullopt;
    return Edit{*file, manager().getFileOffset(range.getBegin()),
                manager().getFileOffset(range.getEnd()), text};
}

std::optional<Edit> UserSource::span(clang::SourceRange tokens, const std::string& text) const {
    return span_of(clang::CharSourceRange::getTokenRange(tokens), text);
}

std::optional<Edit> UserSource::outer_span(clang::SourceRange tokens) const {
    return span_of(manager().getExpansionRange(tokens), "");
}

llvm::StringRef UserSource::text(const Edit& span) const {
    return llvm::StringRef(files_[span.file].text).slice(span.begin, span.end);
}

std::optional<Edit> UserSource::lines_after(SourceLocation token, const std::string& lines) const {
    std::optional<Edit> edit = outer_span(token);
    if (!edit) return std::nullopt;
    const clang::PresumedLoc last =
        manager().getPresumedLoc(manager().getExpansionRange(token).getEnd());
    const llvm::StringRef rest = llvm::StringRef(files_[edit->file].text).substr(edit->end);
    const llvm::StringRef line = rest.split('\n').first;
    const bool ends_line = line.trim().empty();
    edit->begin = edit->end;
    if (ends_line) edit->begin = edit->end += std::min(line.size() + 1, rest.size());
    const bool at_line_start = ends_line && line.size() < rest.size();
    edit->text = (at_line_start ? "" : "\n") + lines +
                 line_directive(last.getLine() + (ends_line ? 1 : 0), last.getFilename());
    return edit;
}

bool UserSource::is_self_contained(const Edit& span) const {
    const std::vector<Directive>& all = directives_[span.file];
    auto directive =
        llvm::partition_point(all, [&](const Directive& d) { return d.begin < span.begin; });
    int depth = 0;
    for (; directive != all.end() && directive->begin < span.end; ++directive) {
        const llvm::StringRef name = directive->name;
        if (name == "define" || name == "undef" || name == "include") return false;
        if (depth == 0 && (name.starts_with("el") || name == "endif")) return false;
        if (name.starts_with("if")) ++depth;
        if (name == "endif") --depth;
    }
    return depth == 0;
}

std::optional<unsigned> UserSource::directive_around(unsigned file, unsigned offset) const {
    for (const Directive& directive : directives_[file])
        if (directive.begin <= offset && offset < directive.end) return directive.begin;
    return std::nullopt;
}

bool UserSource::would_expand_again(llvm::ArrayRef<Token> tokens) const {
    const SourceLocation place = manager().getExpansionLoc(tokens.back().getLocation());
    for (const auto& [index, token] : llvm::enumerate(tokens)) {
        if (token.isNot(clang::tok::identifier)) continue;
        const clang::IdentifierInfo* const name = token.getIdentifierInfo();
        if (!macros_.count(name->getName().str())) continue;
        const clang::MacroInfo* const macro =
            preprocessor_.getMacroDefinitionAtLoc(name, place).getMacroInfo();
        if (!macro) continue;
        const bool is_called =
            index + 1 < tokens.size() && tokens[index + 1].is(clang::tok::l_paren);
        const bool is_itself =
            macro->getNumTokens() == 1 && macro->getReplacementToken(0).getIdentifierInfo() == name;
        if (macro->isFunctionLike() ? is_called : !is_itself) return true;
    }
    return false;
}

llvm::ArrayRef<Token> UserSource::expansion_around(SourceLocation token) const {
    const auto found = token_indices_.find(token);
    if (found == token_indices_.end()) return {};
    const auto is_inside = [&](size_t i) {
        return manager().getExpansionLoc(tokens_[i].getLocation()) ==
               manager().getExpansionLoc(token);
    };
    size_t begin = found->second, end = begin;
    while (begin > 0 && is_inside(begin - 1)) --begin;
    while (end < tokens_.size() && is_inside(end)) ++end;
    return llvm::ArrayRef(tokens_).slice(begin, end - begin);
}

llvm::ArrayRef<Token> UserSource::tokens(clang::SourceRange range) const {
    const auto first = token_indices_.find(range.getBegin());
    const auto last = token_indices_.find(range.getEnd());
    if (first == token_indices_.end() || last == token_indices_.end()) return {};
    if (last->second < first->second) return {};
    return llvm::ArrayRef(tokens_).slice(first->second, last->second - first->second + 1);
}

const Token* UserSource::token_after(SourceLocation location) const {
    const auto found = token_indices_.find(location);
    if (found == token_indices_.end() || found->second + 1 == tokens_.size()) return nullptr;
    return &tokens_[found->second + 1];
}

std::string UserSource::spelling(const Token& token) const {
    if (token.is(clang::tok::annot_pragma_loop_hint)) {
        const auto& hint = *static_cast<clang::PragmaLoopHintInfo*>(token.getAnnotationValue());
        std::string pragma = spelling(hint.PragmaName);
        for (const Token& value : hint.Toks) {
            if (value.isNot(clang::tok::eof)) pragma += " " + spelling(value);
        }
        return "_Pragma(" + string_literal(pragma) + ")";
    }
    return token.isAnnotation() ? "" : preprocessor_.getSpelling(token);
}

std::string comparable_name(llvm::StringRef file) {
    llvm::SmallString<256> name = file;
    llvm::sys::path::remove_dots(name);
    return name.str().str();
}

}  // namespace gpupart::tool
