// The user's files as the preprocessor read them: which includes which, their directives, and the
// tokens that reached the parser. It turns Clang's locations into Places and Edits.
//
// A user's file is any that is not a system header. It can be edited if a chain of #includes in
// user's files leads to it from the main file, which rules out those named by -include.
#pragma once

#include <clang/Basic/SourceLocation.h>
#include <clang/Lex/Token.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringMap.h>

#include "tool/translation.h"

namespace clang {
class Preprocessor;
class SourceManager;
}  // namespace clang

namespace gpupart::tool {

class UserSource {
public:
    /// Starts to record. The preprocessor must not have entered the main file yet.
    explicit UserSource(clang::Preprocessor& preprocessor);

    /// The program's tokens, as nvcc has them.
    void set_tokens(llvm::ArrayRef<clang::Token> tokens);

    const clang::SourceManager& manager() const;
    const std::vector<SourceFile>& files() const { return files_; }
    const std::set<std::string>& macros() const { return macros_; }
    const std::set<std::string>& early_macros() const { return early_macros_; }

    bool is_users(clang::SourceLocation location) const;
    Place place(clang::SourceLocation location) const;
    /// The innermost frame that lies in a user's file.
    std::optional<Place> place(const analysis::InlineStack& stack) const;

    /// Gives an edit that replaces exactly these tokens. There is none if they are only part of
    /// what a macro expands to, or lie in a file that cannot be edited.
    std::optional<Edit> span(clang::SourceRange tokens, const std::string& text = "") const;
    /// Likewise, but over the whole of any macro expansion that the tokens begin or end in.
    std::optional<Edit> outer_span(clang::SourceRange tokens) const;
    llvm::StringRef text(const Edit& span) const;
    /// An edit that puts whole lines after a token, and keeps the numbers of the lines that follow.
    std::optional<Edit> lines_after(clang::SourceLocation token, const std::string& lines) const;
    /// Whether a copy of the text would be preprocessed like the text itself: its conditionals are
    /// complete, and it neither includes a file nor changes a macro.
    bool is_self_contained(const Edit& span) const;
    /// Where the directive begins that holds this byte of a file, if one does.
    std::optional<unsigned> directive_around(unsigned file, unsigned offset) const;

    /// The tokens that the parser saw, macros expanded. Empty if the range's ends are not tokens.
    llvm::ArrayRef<clang::Token> tokens(clang::SourceRange range) const;
    /// All tokens of the outermost macro invocation that yields this one.
    llvm::ArrayRef<clang::Token> expansion_around(clang::SourceLocation token) const;
    /// Whether a copy of these tokens would be changed by a macro, as by one that names itself.
    bool would_expand_again(llvm::ArrayRef<clang::Token> tokens) const;
    /// The token after the one at `location`, or null.
    const clang::Token* token_after(clang::SourceLocation location) const;
    /// Of the pragmas among the tokens, only those about loops have a spelling.
    std::string spelling(const clang::Token& token) const;

private:
    class Recorder;

    struct Directive {
        unsigned begin, end;
        std::string name;
    };

    void add_file(clang::FileID id);
    void add_directive(unsigned file, llvm::ArrayRef<clang::Token> tokens);
    void add_probes(unsigned file, llvm::ArrayRef<clang::Token> tokens);
    Inclusion* inclusion_at(clang::SourceLocation location);
    std::optional<unsigned> index_of(clang::FileID id) const;
    std::optional<Edit> span_of(clang::CharSourceRange range, const std::string& text) const;

    clang::Preprocessor& preprocessor_;
    std::vector<SourceFile> files_;
    std::vector<std::vector<Directive>> directives_;  ///< Of each file.
    llvm::DenseMap<clang::FileID, unsigned> indices_;
    llvm::StringMap<clang::FileID> files_by_name_;  ///< Invalid for a name from a #line directive.
    std::set<std::string> macros_, early_macros_;
    std::vector<clang::Token> tokens_;
    llvm::DenseMap<clang::SourceLocation, unsigned> token_indices_;
};

/// A file's name in a form that is the same in source locations and in debug information.
std::string comparable_name(llvm::StringRef file);

}  // namespace gpupart::tool
