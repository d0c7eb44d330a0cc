#include "tool/frontend/excerpt.h"

#include <clang/Basic/SourceManager.h>

#include "tool/rewrite/text.h"

namespace gpupart::tool {
namespace {

/// Lays tokens out with a statement to a line.
class Layout {
public:
    void add(llvm::StringRef word, bool spaced) {
        if (word.empty()) return;
        if (word == "}" && depth_ > 0) --depth_;
        if (text_.empty() || text_.back() == '\n') {
            text_.append(size_t{4} * depth_, ' ');
        } else if (spaced || !(is_separator(text_.back()) || is_separator(word.front()))) {
            text_ += ' ';
        }
        text_ += word;
        parentheses_ += static_cast<int>(word.count('(')) - static_cast<int>(word.count(')'));
        if (word.front() == '{') ++depth_;
        if (word == "{" || word == "}" || (word == ";" && parentheses_ <= 0)) text_ += '\n';
    }

    /// Makes the next word count as on this line.
    void move_to(const clang::PresumedLoc& place) {
        const std::string directive = line_directive(place.getLine(), place.getFilename());
        if (directive == directive_ && text_.find('\n', line_begin_) == std::string::npos) return;
        if (!text_.empty() && text_.back() != '\n') text_ += '\n';
        text_ += directive_ = directive;
        line_begin_ = text_.size();
    }

    const std::string& text() const { return text_; }

private:
    /// Such a character joins with no neighbour into another token.
    static bool is_separator(char c) { return llvm::StringRef("()[],;").contains(c); }

    std::string text_, directive_;
    size_t line_begin_ = 0;
    unsigned depth_ = 0;
    int parentheses_ = 0;
};

}  // namespace

std::optional<Excerpt> Excerpt::of(const UserSource& source, clang::SourceRange range, Form form) {
    Excerpt excerpt(source, range);
    if (form != Form::as_written) {
        excerpt.in_place_ = form == Form::expanded_in_place;
        excerpt.expanded_ = source.tokens(range);
        if (excerpt.expanded_.empty() || source.would_expand_again(excerpt.expanded_))
            return std::nullopt;
        return excerpt;
    }
    if (range.getEnd().isMacroID()) return std::nullopt;
    excerpt.written_ = source.outer_span(range);
    if (!excerpt.written_ || !source.is_self_contained(*excerpt.written_)) return std::nullopt;
    return excerpt;
}

std::optional<Excerpt::Extent> Excerpt::locate(clang::SourceRange tokens) const {
    if (written_) {
        const std::optional<Edit> span = source_->span(tokens);
        if (!span || span->file != written_->file) return std::nullopt;
        if (span->begin < written_->begin || span->end > written_->end) return std::nullopt;
        return Extent{span->begin, span->end};
    }
    const llvm::ArrayRef<clang::Token> found = source_->tokens(tokens);
    if (found.empty() || found.begin() < expanded_.begin() || found.end() > expanded_.end()) {
        return std::nullopt;
    }
    return Extent(found.begin() - expanded_.begin(), found.end() - expanded_.begin());
}

bool Excerpt::replace(clang::SourceRange tokens, const std::string& text) {
    const std::optional<Extent> extent = locate(tokens);
    if (extent) changes_[*extent] = text;
    return extent.has_value();
}

bool Excerpt::insert_before(clang::SourceLocation token, const std::string& text) {
    // The span extends to the excerpt's end, as the token may be the first of a macro's several.
    const std::optional<Extent> extent = locate({token, end_});
    if (extent) changes_[{extent->first, extent->first}] = text;
    return extent.has_value();
}

bool Excerpt::add_lines_after(clang::SourceLocation token, const std::string& lines) {
    const std::optional<Extent> extent = locate(token);
    if (!extent) return false;
    if (!written_)
        return replace(token, source_->spelling(expanded_[extent->first]) + "\n" + lines);
    const std::optional<Edit> edit = source_->lines_after(token, lines);
    if (!edit || token.isMacroID()) return false;
    changes_[{edit->begin, edit->end}] = edit->text;
    return true;
}

std::string Excerpt::text() const {
    const clang::PresumedLoc origin = source_->manager().getPresumedLoc(begin_);
    return line_directive(origin.getLine(), origin.getFilename()) +
           (written_ ? written_text(*written_) : expanded_text());
}

std::string Excerpt::written_text(const Edit& span) const {
    const llvm::StringRef file = source_->files()[span.file].text;
    std::string text;
    unsigned done = span.begin;
    for (const auto& [extent, replacement] : changes_) {
        text += file.slice(done, extent.first);
        text += replacement;
        text.append(file.slice(extent.first, extent.second).count('\n'), '\n');
        done = extent.second;
    }
    return text + file.slice(done, span.end).str() + "\n";
}

std::string Excerpt::expanded_text() const {
    Layout layout;
    auto change = changes_.begin();
    for (unsigned i = 0; i < expanded_.size();) {
        const clang::Token& token = expanded_[i];
        if (in_place_) layout.move_to(source_->manager().getPresumedLoc(token.getLocation()));
        if (change != changes_.end() && change->first.first == i) {
            layout.add(change->second, token.hasLeadingSpace());
            i = (change++)->first.second;
        } else {
            layout.add(source_->spelling(token), token.hasLeadingSpace());
            ++i;
        }
    }
    return llvm::StringRef(layout.text()).rtrim().str() + "\n";
}

}  // namespace gpupart::tool
