#include "tool/frontend/cloner.h"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/xxhash.h>

#include <cassert>
#include <memory>

#include "tool/dialect/builtin_variables.h"
#include "tool/rewrite/text.h"

namespace gpupart::tool {
namespace {

using clang::FunctionDecl;

bool is_builtin_accessor(const analysis::Location& frame) {
    return llvm::sys::path::filename(frame.file) == builtin_variables_file;
}

Finding unrewritten_read(const Place& place) {
    return {"hidden-block-index",
            "line " + std::to_string(place.line) + " of " + place.file +
                " reads blockIdx or gridDim in a way that gpupart cannot offset",
            "read blockIdx and gridDim by those names, in the kernel or in a __device__ function "
            "that it calls by name; light kernels then run faster",
            place};
}

/// The tokens by which the function asks for its own name, which is another in a clone. The message
/// of a failed assertion does not count. Tokens are searched, as the name's size may be part of a
/// type.
std::vector<clang::Token> uses_of_own_name(const UserSource& source, const FunctionDecl& pattern) {
    namespace tok = clang::tok;
    std::vector<clang::Token> uses;
    if (!pattern.hasBody()) return {};
    bool in_assertion = false;
    int depth = 0;
    for (const clang::Token& token : source.tokens(pattern.getBody()->getSourceRange())) {
        if (in_assertion) {
            if (token.is(tok::l_paren)) ++depth;
            if (token.is(tok::r_paren)) --depth;
            in_assertion = depth > 0;
        } else if (token.is(tok::identifier)) {
            const llvm::StringRef name = token.getIdentifierInfo()->getName();
            in_assertion = name == "__assert_fail" || name == "__assertfail";
        } else if (token.isOneOf(tok::kw___func__, tok::kw___FUNCTION__,
                                 tok::kw___PRETTY_FUNCTION__, tok::kw___builtin_FUNCTION)) {
            uses.push_back(token);
        }
    }
    return uses;
}

/// Finds a use of the function's name that a string literal cannot replace. __PRETTY_FUNCTION__ is
/// one, since each compiler spells it differently.
clang::SourceLocation lasting_use_of_own_name(const UserSource& source, const FunctionDecl& pattern,
                                              const FunctionFacts& facts) {
    for (const clang::Token& use : uses_of_own_name(source, pattern)) {
        if (facts.has_inner_scope ||
            !use.isOneOf(clang::tok::kw___func__, clang::tok::kw___FUNCTION__))
            return use.getLocation();
    }
    return facts.own_name;
}

/// The user's tokens must all stay, so the text may only add to a punctuator, on a line of its own.
std::optional<Edit> change_in_place(const UserSource& source, clang::SourceLocation token,
                                    llvm::StringRef text) {
    std::optional<Edit> edit = source.span(token);
    if (!edit || token.isMacroID()) return std::nullopt;
    const std::string kept = source.text(*edit).str();
    const bool comes_after = text.consume_front(kept);
    if (!llvm::isPunct(kept[0]) || kept[0] == '_' || (!comes_after && !text.consume_back(kept)))
        return std::nullopt;
    const clang::PresumedLoc place = source.manager().getPresumedLoc(token);
    const std::string lines = "\n" + line_directive(1, generated_file) + text.str() + "\n" +
                              line_directive(place.getLine(), place.getFilename());
    edit->text = comes_after ? kept + lines : lines + kept;
    return edit;
}

}  // namespace

/// What an offset clone and the clones that it calls have changed.
struct Cloner::Rewritten {
    using Stack = llvm::ArrayRef<analysis::Location>;
    /// This maps the place of a call to the lines of the function that it calls.
    using Callees = std::multimap<Position, std::pair<Place, Place>>;

    std::set<const FunctionDecl*> functions;
    std::vector<Edit> edits;
    std::set<std::pair<std::string, unsigned>> read_lines;
    /// All the calls of one macro have one position, so a position may be in both.
    std::set<Position> calls, unchanged_calls;
    /// The unchanged calls that may be of an atomic or a fence, and that may lead to one.
    std::set<Position> unscoped_atomics, unscoped_calls;
    Callees queries, atomics;
    Place kernel_begin, kernel_end;

    static Position position(const analysis::Location& frame) {
        return {comparable_name(frame.file), frame.line, frame.column};
    }

    /// If the place is inside one of the callees, this gives the frames from that call outwards.
    static Stack from_call(const Callees& callees, Stack stack) {
        for (; stack.size() > 1; stack = stack.drop_front()) {
            const auto [begin, end] = callees.equal_range(position(stack[1]));
            for (const auto& [place, callee] : llvm::make_range(begin, end)) {
                if (comparable_name(stack[0].file) == callee.first.file &&
                    callee.first.line <= stack[0].line && stack[0].line <= callee.second.line) {
                    return stack.drop_front();
                }
            }
        }
        return {};
    }

    /// Whether each call that leads to the first frame has been rewritten. The frames are followed
    /// outwards as far as the kernel's own text, which includes its lambdas.
    bool leads_to(Stack stack, const std::set<Position>& unchanged) const {
        for (const analysis::Location& frame : stack) {
            if (&frame != stack.begin() &&
                (!calls.count(position(frame)) || unchanged.count(position(frame))))
                return false;
            if (comparable_name(frame.file) == kernel_begin.file &&
                kernel_begin.line < frame.line && frame.line < kernel_end.line) {
                return true;
            }
        }
        return !stack.empty();
    }

    /// Whether the read and each call that leads to it have been rewritten.
    bool covers(Stack stack) const {
        if (stack.empty() || !is_builtin_accessor(stack.front())) return false;
        if (const Stack query = from_call(queries, stack); !query.empty())
            return leads_to(query, unchanged_calls);
        stack = stack.drop_while(is_builtin_accessor);
        return !stack.empty() &&
               read_lines.count({comparable_name(stack[0].file), stack[0].line}) &&
               leads_to(stack, unchanged_calls);
    }

    /// The same for an atomic operation or a fence.
    bool gives_system_scope(Stack stack) const {
        stack = from_call(atomics, stack);
        return !stack.empty() && !unscoped_atomics.count(position(stack[0])) &&
               leads_to(stack, unscoped_calls);
    }
};

const FunctionFacts& Cloner::facts(const FunctionDecl& pattern) {
    const auto [entry, added] = facts_.try_emplace(&pattern);
    if (added) entry->second = facts_of(declarations_.instances.lookup(&pattern));
    return entry->second;
}

Cloner::Position Cloner::position_of(clang::SourceLocation location) const {
    const Place place = source_.place(location);
    return {place.file, place.line, place.column};
}

/// The functions of a template may call each other in a circle.
bool Cloner::reaches(const FunctionDecl& pattern, Answers& answers,
                     llvm::function_ref<bool(const FunctionFacts&)> is_wanted) {
    if (const auto known = answers.find(&pattern); known != answers.end()) return known->second;
    llvm::SetVector<const FunctionDecl*> reached;
    reached.insert(&pattern);
    for (std::size_t i = 0; i < reached.size(); ++i) {
        if (const auto known = answers.find(reached[i]); known != answers.end() && !known->second)
            continue;
        const FunctionFacts& own = facts(*reached[i]);
        if (is_wanted(own)) return answers[&pattern] = true;
        for (const auto& [location, call] : own.calls) reached.insert_range(call.callees);
    }
    for (const FunctionDecl* each : reached) answers[each] = false;
    return false;
}

bool Cloner::reads_grid(const FunctionDecl& pattern) {
    return reaches(pattern, reads_grid_, [](const FunctionFacts& own) {
        return !own.reads.empty() || !own.queries.empty();
    });
}

bool Cloner::needs_scope(const FunctionDecl& pattern) {
    return !scoped_calls_.empty() && reaches(pattern, needs_scope_, [&](const FunctionFacts& own) {
        return llvm::any_of(own.atomics, [&](const auto& entry) {
            return scoped_calls_.count(position_of(entry.second.position));
        });
    });
}

void Cloner::ask_for_system_scope(const FunctionDecl& pattern,
                                  llvm::ArrayRef<analysis::ScopedOperation> operations) {
    assert(device_clones_.empty());
    for (const analysis::ScopedOperation& operation : operations) {
        if (const std::optional<Place> place = source_.place(operation.where)) {
            scoped_calls_.emplace(place->file, place->line, place->column);
            scoped_kernels_.insert(&pattern);
        }
    }
}

/// The clone of a device function offsets its reads of the grid, which that for the whole grid
/// must not.
void Cloner::add_scope_changes(const FunctionDecl& pattern, BodyChanges& changes) {
    // A function may have __shared__ variables, so a kernel must not call both it and its clone.
    const auto leads_to_clones = [&](const CallSite* call) {
        return llvm::any_of(call->callees, [&](const FunctionDecl* f) { return needs_scope(*f); });
    };
    if (pattern.hasAttr<clang::CUDAGlobalAttr>() && !scoped_kernels_.count(&pattern) &&
        llvm::none_of(changes.calls, leads_to_clones))
        return;
    changes.reaches_into_macros = needs_scope(pattern);
    for (const auto& [location, call] : facts(pattern).atomics)
        if (scoped_calls_.count(position_of(call.position))) changes.atomics.push_back(&call);
    for (const auto& [location, call] : facts(pattern).calls) {
        if (leads_to_clones(&call) && llvm::all_of(call.callees, [&](const FunctionDecl* f) {
                return !reads_grid(*f) && can_clone(*f);
            })) {
            changes.calls.push_back(&call);
        }
    }
}

BodyChanges Cloner::position_changes(const FunctionDecl& pattern) {
    BodyChanges changes;
    changes.keeps_lines = facts(pattern).asks_for_line;
    const auto redirected = redirected_.find(&pattern);
    changes.redirected = redirected != redirected_.end()
                             ? redirected->second
                             : declarations_.managed.redirected_by(pattern);
    for (const clang::Token& use : uses_of_own_name(source_, pattern))
        changes.own_names.push_back(use.getLocation());
    return changes;
}

BodyChanges Cloner::own_offset_changes(const FunctionDecl& pattern) {
    const FunctionFacts& own = facts(pattern);
    BodyChanges changes = position_changes(pattern);
    changes.shadow_block_index = own.reads_block_index;
    changes.shadow_grid_size = own.reads_grid_size;
    for (const auto& [location, query] : own.queries) changes.queries.push_back(&query);
    return changes;
}

/// A call in a template is rewritten for all instantiations, so all its callees need clones.
BodyChanges Cloner::offset_changes(const FunctionDecl& pattern) {
    BodyChanges changes = own_offset_changes(pattern);
    for (const auto& [location, call] : facts(pattern).calls) {
        if (llvm::any_of(call.callees, [&](const FunctionDecl* f) { return reads_grid(*f); }) &&
            llvm::all_of(call.callees, [&](const FunctionDecl* f) { return can_clone(*f); })) {
            changes.calls.push_back(&call);
        }
    }
    add_scope_changes(pattern, changes);
    return changes;
}

bool Cloner::can_copy(const FunctionDecl& device_function) {
    if (!declarations_.instances.contains(&device_function)) return false;
    const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&device_function);
    const FunctionFacts& own = facts(device_function);
    return own.mutable_statics.empty() && !device_function.isVariadic() &&
           !(method && method->isVirtual()) &&
           lasting_use_of_own_name(source_, device_function, own).isInvalid() &&
           device_function.getTemplateSpecializationKind() != clang::TSK_ExplicitSpecialization;
}

/// That does not depend on its callees, since a call that cannot be changed is left as it is.
bool Cloner::can_clone(const FunctionDecl& pattern) {
    const auto [entry, added] = can_clone_.try_emplace(&pattern, false);
    if (added && can_copy(pattern) && facts(pattern).unshadowable_read.isInvalid()) {
        entry->second =
            clone_device_function(source_, pattern, own_offset_changes(pattern)).has_value();
    }
    return entry->second;
}

const std::optional<CloneText>& Cloner::device_clone(const FunctionDecl& pattern) {
    const auto [entry, added] = device_clones_.try_emplace(&pattern);
    if (added && can_clone(pattern))
        entry->second = clone_device_function(source_, pattern, offset_changes(pattern));
    return entry->second;
}

void Cloner::collect_scopes(const FunctionDecl& pattern, const CloneText& text,
                            Rewritten& rewritten) {
    const FunctionFacts& own = facts(pattern);
    for (const clang::SourceLocation position : own.other_atomics)
        rewritten.unscoped_atomics.insert(position_of(position));
    for (const auto& [location, call] : own.atomics) {
        if (!llvm::is_contained(text.atomics, &call))
            rewritten.unscoped_atomics.insert(position_of(call.position));
        for (const FunctionDecl* callee : call.callees)
            rewritten.atomics.insert(
                {position_of(call.position),
                 {source_.place(callee->getLocation()), source_.place(callee->getEndLoc())}});
    }
    for (const auto& [position, callee] : own.other_calls)
        if (!callee || needs_scope(*callee)) rewritten.unscoped_calls.insert(position_of(position));
    for (const auto& [location, call] : own.calls)
        if (!llvm::is_contained(text.calls, &call) &&
            llvm::any_of(call.callees, [&](const FunctionDecl* f) { return needs_scope(*f); }))
            rewritten.unscoped_calls.insert(position_of(call.position));
}

void Cloner::collect(const FunctionDecl& pattern, const CloneText& text, Rewritten& rewritten) {
    if (!rewritten.functions.insert(&pattern).second) return;
    collect_scopes(pattern, text, rewritten);
    for (clang::SourceLocation read : facts(pattern).reads) {
        const Place place = source_.place(read);
        rewritten.read_lines.emplace(place.file, place.line);
    }
    for (const auto& [location, query] : facts(pattern).queries) {
        const Place place = source_.place(query.position);
        rewritten.queries.insert({{place.file, place.line, place.column},
                                  {source_.place(query.callee->getLocation()),
                                   source_.place(query.callee->getEndLoc())}});
    }
    const auto note_unchanged = [&](clang::SourceLocation position, const FunctionDecl* callee) {
        if (callee && !reads_grid(*callee)) return;
        const Place place = source_.place(position);
        rewritten.unchanged_calls.emplace(place.file, place.line, place.column);
    };
    for (const auto& [position, callee] : facts(pattern).other_calls)
        note_unchanged(position, callee);
    for (const auto& [location, call] : facts(pattern).calls) {
        if (llvm::is_contained(text.calls, &call)) continue;
        for (const FunctionDecl* callee : call.callees) note_unchanged(call.position, callee);
    }
    for (const CallSite* call : text.calls) {
        const Place place = source_.place(call->position);
        rewritten.calls.emplace(place.file, place.line, place.column);
        for (const FunctionDecl* callee : call->callees) {
            if (const auto& clone = device_clone(*callee)) collect(*callee, *clone, rewritten);
        }
    }
    llvm::append_range(rewritten.edits, text.edits);
}

void Cloner::add_requirements(const FunctionDecl& pattern, std::vector<Requirement>& requirements) {
    for (const clang::VarDecl* variable : facts(pattern).mutable_statics) {
        Requirement copy{Need::static_variable, analysis::quoted(variable->getNameAsString()),
                         source_.place(variable->getLocation())};
        // The analysis has found the variable too, if the kernel accesses it.
        for (const Requirement& each : requirements)
            if (each.need == Need::static_local && each.subject == copy.subject)
                copy.part_of = each.need;
        requirements.push_back(std::move(copy));
    }
    if (const clang::SourceLocation use = lasting_use_of_own_name(source_, pattern, facts(pattern));
        use.isValid())
        requirements.push_back({Need::own_name, {}, source_.place(use)});
    // The clone of an explicit specialisation is a plain function, which `k<T>` cannot name.
    if (pattern.isFunctionTemplateSpecialization() && !friend_declarations(pattern).empty())
        requirements.push_back({Need::friend_kernel, {}, source_.place(pattern.getLocation())});
}

std::string Cloner::unique_name(const FunctionDecl& kernel) {
    const unsigned use = ++name_uses_[kernel.getName()];
    std::string name = kernel.getNameAsString() + "_gpupart";
    // A friend cannot be static, so its name must keep it apart from other files' clones.
    if (!friend_declarations(kernel).empty())
        name += "_" + llvm::utohexstr(llvm::xxh3_64bits(source_.files()[0].real_path), true);
    return name + (use > 1 ? "_" + std::to_string(use) : "");
}

std::optional<Clone> Cloner::clone(const FunctionDecl& pattern,
                                   llvm::ArrayRef<analysis::InlineStack> grid_reads,
                                   unsigned tested_axes) {
    const Place place = source_.place(pattern.getLocation());
    Clone clone{unique_name(pattern), {}, std::nullopt};
    BodyChanges offset = offset_changes(pattern);
    offset.tested_axes = tested_axes;
    const auto use = [&](const CloneText& text) {
        const auto rewritten = std::make_shared<Rewritten>();
        rewritten->kernel_begin = place;
        rewritten->kernel_end = source_.place(pattern.getEndLoc());
        collect(pattern, text, *rewritten);
        clone.edits = rewritten->edits;
        clone.gives_system_scope = [rewritten](const analysis::InlineStack& operation) {
            return rewritten->gives_system_scope(operation);
        };
        return rewritten;
    };

    if (const clang::SourceLocation read = facts(pattern).unshadowable_read; read.isValid()) {
        clone.whole_grid = unrewritten_read(source_.place(read));
    } else if (auto text = clone_kernel(source_, pattern, clone.name, offset)) {
        const std::shared_ptr<const Rewritten> rewritten = use(*text);
        const auto* missed =
            llvm::find_if(grid_reads, [&](const auto& read) { return !rewritten->covers(read); });
        if (missed == grid_reads.end()) return clone;
        clone.whole_grid = unrewritten_read(source_.place(*missed).value_or(place));
    }

    BodyChanges changes = position_changes(pattern);
    changes.skip_other_blocks = true;
    add_scope_changes(pattern, changes);
    std::optional<CloneText> text = clone_kernel(source_, pattern, clone.name, changes);
    if (!text || !clone.whole_grid) return std::nullopt;
    use(*text);
    return clone;
}

std::optional<Clone> Cloner::loop_clone(const FunctionDecl& pattern, const std::string& name,
                                        const BlockLoop& loop) {
    BodyChanges changes = offset_changes(pattern);
    const std::optional<CloneText> offset = clone_kernel(source_, pattern, name, changes);
    changes.loop = loop;
    std::optional<CloneText> text = clone_kernel(source_, pattern, name + "_loop", changes);
    // The reads of the grid were checked against the calls of the offset clone.
    if (!offset || !text || text->calls != offset->calls || text->atomics != offset->atomics)
        return std::nullopt;
    return Clone{name + "_loop", std::move(text->edits), std::nullopt};
}

/// Instantiations of one function may run different loops. This numbers the texts that they need.
std::size_t Cloner::pass_variant(const PassText::Function& function, unsigned axis) {
    const std::pair wanted(axis, function.changes);
    auto& known = pass_variants_[pattern_of(*function.instance).getLocation()];
    if (!llvm::is_contained(known, wanted)) known.push_back(wanted);
    return llvm::find(known, wanted) - known.begin();
}

std::optional<std::vector<Edit>> Cloner::pass_edits(const std::string& name,
                                                    const PassText::Function& function,
                                                    unsigned axis) {
    const FunctionDecl& pattern = pattern_of(*function.instance);
    const bool is_kernel = pattern.hasAttr<clang::CUDAGlobalAttr>();
    if (!is_kernel && pass_variant(function, axis) > 0) return std::nullopt;
    if (clang::isLambdaCallOperator(function.instance)) {
        std::vector<Edit> edits;
        for (const auto& [token, text] : function.changes) {
            const std::optional<Edit> edit = change_in_place(source_, token, text);
            if (!edit) return std::nullopt;
            edits.push_back(*edit);
        }
        return edits;
    }
    if (is_kernel ? !friend_declarations(pattern).empty()
                  : !can_copy(pattern) || pattern.hasAttr<clang::CUDAHostAttr>())
        return std::nullopt;
    BodyChanges changes = position_changes(pattern);
    changes.pass_axis = axis;
    changes.pass_changes = function.changes;
    std::optional<CloneText> text = is_kernel ? clone_kernel(source_, pattern, name, changes)
                                              : clone_device_function(source_, pattern, changes);
    return text ? std::optional(std::move(text->edits)) : std::nullopt;
}

std::optional<Clone> Cloner::pass_clone(const std::string& name, const PassText& text,
                                        unsigned axis) {
    const std::size_t variant = pass_variant(text.functions.front(), axis);
    Clone clone{
        name + "_pass" + (variant > 0 ? std::to_string(variant + 1) : ""), {}, std::nullopt};
    for (const PassText::Function& function : text.functions) {
        const std::optional<std::vector<Edit>> edits = pass_edits(clone.name, function, axis);
        if (!edits) return std::nullopt;
        llvm::append_range(clone.edits, *edits);
    }
    return clone;
}

}  // namespace gpupart::tool
