#include "tool/frontend/clone_text.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Basic/SourceManager.h>

#include "tool/frontend/excerpt.h"
#include "tool/frontend/forced_headers.h"
#include "tool/frontend/names.h"
#include "tool/rewrite/text.h"
#include "tool/thread_test.h"

namespace gpupart::tool {
namespace {

using clang::FunctionDecl;
using clang::SourceLocation;
using clang::SourceRange;

/// One way to copy a declaration.
struct Attempt {
    Excerpt::Form form;
    bool needs_all_calls = false;
};

std::vector<Attempt> attempts_for(const BodyChanges& changes) {
    using Form = Excerpt::Form;
    const Form expanded = changes.keeps_lines ? Form::expanded_in_place : Form::expanded;
    if (!changes.reaches_into_macros) return {{Form::as_written}, {expanded}};
    return {{Form::as_written, true}, {expanded}, {Form::as_written}};
}

std::string device_clone_name(const FunctionDecl& function, const BodyChanges& changes) {
    return function.getNameAsString() + (changes.pass_axis ? pass_suffix : "_gpupart_offset");
}

SourceLocation begin_of(const FunctionDecl& function) {
    const clang::FunctionTemplateDecl* as_template = function.getDescribedFunctionTemplate();
    if (as_template && function.getNumTemplateParameterLists() == 0) {
        return as_template->getBeginLoc();
    }
    return function.getOuterLocStart();
}

bool is_friend(const FunctionDecl& declaration) {
    const clang::Decl* befriended = declaration.getDescribedFunctionTemplate();
    if (!befriended) befriended = &declaration;
    return befriended->getFriendObjectKind() != clang::Decl::FOK_None;
}

/// Whether the macro that ends the function also closes the scope around it.
bool closes_with(const UserSource& source, const clang::DeclContext& scope, SourceLocation end) {
    const clang::SourceManager& sources = source.manager();
    const SourceLocation scope_end = llvm::cast<clang::Decl>(scope).getEndLoc();
    return end.isMacroID() && scope_end.isValid() &&
           sources.getExpansionLoc(scope_end) == sources.getExpansionLoc(end);
}

std::string opening_lines(const FunctionDecl& function, const BodyChanges& changes) {
    std::string lines = thread_test(changes.tested_axes);
    if (changes.skip_other_blocks) {
        lines += "    if (!gpupart::holds_this_block(gpupart_partition)) return;\n";
    }
    if (changes.pass_axis && function.hasAttr<clang::CUDAGlobalAttr>()) {
        lines += std::string("    if (!gpupart::Rounds<&gpupart::Dim3::") +
                 "xyz"[*changes.pass_axis] + ">(gpupart_pass).takes_part()) return;\n";
    }
    if (changes.loop) {
        lines += std::string("    gpupart::for_each_block<&gpupart::Dim3::") +
                 "xyz"[changes.loop->axis] + ">(gpupart_blocks, [=";
        for (const std::string& name : changes.loop->references) lines += ", &" + name;
        lines += "](const gpupart::Partition& gpupart_partition) mutable -> void {\n";
    }
    const auto shadow = [&](const std::string& declaration, const std::string& value) {
        lines += "    const " + declaration + " __attribute__((__unused__)) = gpupart::" + value +
                 "(gpupart_partition);\n";
    };
    if (changes.shadow_block_index) shadow("uint3 blockIdx", "offset_block_index");
    if (changes.shadow_grid_size) shadow("dim3 gridDim", "whole_grid_size");
    if (lines.empty() || !function.hasAttr<clang::CUDAHostAttr>()) return lines;
    return "#ifdef __CUDA_ARCH__\n" + lines + "#endif\n";
}

std::string redirections(const BodyChanges& changes) {
    std::string lines;
    for (const auto& [slot, variable] : llvm::enumerate(changes.redirected)) {
        lines += "    auto& " + variable->getNameAsString() +
                 " __attribute__((__unused__)) = gpupart::redirected(" +
                 Speller(variable->getASTContext()).variable(*variable) + ", gpupart_variables, " +
                 std::to_string(slot) + ");\n";
    }
    return lines;
}

/// Returns the calls that it could change, without edits, or nothing if the body cannot be changed.
std::optional<CloneText> change_body(const UserSource& source, Excerpt& excerpt,
                                     const FunctionDecl& function, const BodyChanges& changes,
                                     const Attempt& attempt) {
    const bool is_kernel = function.hasAttr<clang::CUDAGlobalAttr>();
    const std::string lines = (is_kernel ? "    gpupart::await_earlier_work();\n" : "") +
                              opening_lines(function, changes) + redirections(changes);
    if (!lines.empty() && !excerpt.add_lines_after(function.getBody()->getBeginLoc(), lines)) {
        return std::nullopt;
    }
    if (changes.loop && !excerpt.insert_before(function.getBody()->getEndLoc(), "}); "))
        return std::nullopt;
    for (const SourceLocation use : changes.own_names) {
        if (!excerpt.replace(use, string_literal(function.getName()))) return std::nullopt;
    }
    for (const auto& [token, text] : changes.pass_changes)
        if (!excerpt.replace(token, text)) return std::nullopt;
    for (const GridQuery* query : changes.queries) {
        const std::string head =
            "gpupart::whole_grid::" + query->answer.str() + "(gpupart_partition, ";
        if (!excerpt.insert_before(query->call.getBegin(), head) ||
            !excerpt.replace(query->call.getEnd(), "))")) {
            return std::nullopt;
        }
    }
    CloneText changed;
    for (const CallSite* call : changes.calls) {
        const clang::Token* open = source.token_after(call->callee_end);
        if (!open || open->isNot(clang::tok::l_paren)) continue;
        if (!excerpt.can_replace(call->name) || !excerpt.can_replace(open->getLocation())) continue;
        excerpt.replace(call->name, device_clone_name(*call->callees.front(), changes));
        excerpt.replace(open->getLocation(),
                        call->has_arguments ? "(gpupart_partition, " : "(gpupart_partition");
        changed.calls.push_back(call);
    }
    for (const CallSite* call : changes.atomics) {
        // A macro may use its argument for several calls.
        if (call->name.isMacroID() && attempt.form == Excerpt::Form::as_written) continue;
        const std::string name = call->callees.front()->getNameAsString();
        if (excerpt.replace(call->name, "GPUPART_SYSTEM_SCOPE(" + name + ")"))
            changed.atomics.push_back(call);
    }
    if (attempt.needs_all_calls &&
        (changed.calls != changes.calls || changed.atomics != changes.atomics))
        return std::nullopt;
    return changed;
}

bool uses_partition(const FunctionDecl& function, const BodyChanges& changes,
                    llvm::ArrayRef<const CallSite*> calls) {
    return !calls.empty() || !changes.queries.empty() || !opening_lines(function, changes).empty();
}

enum class Side { first, last };

bool add_parameter(Excerpt& excerpt, const FunctionDecl& function, Side side, std::string parameter,
                   llvm::StringRef another = {}) {
    const clang::FunctionTypeLoc type = function.getFunctionTypeLoc();
    if (!type) return false;
    const bool has_defaults = llvm::any_of(function.parameters(), [](const clang::ParmVarDecl* p) {
        return p->hasDefaultArg() && !p->hasInheritedDefaultArg();
    });
    if (!another.empty()) parameter += (has_defaults ? " = {}, " : ", ") + another.str();
    if (function.param_empty())
        return excerpt.replace(type.getParensRange(), "(" + parameter + ")");
    if (side == Side::first) return excerpt.replace(type.getLParenLoc(), "(" + parameter + ", ");
    return excerpt.replace(type.getRParenLoc(), ", " + parameter + (has_defaults ? " = {})" : ")"));
}

/// The attributes that the definition has only from an earlier declaration.
std::string inherited_attributes(const UserSource& source, const FunctionDecl& kernel) {
    std::string text;
    llvm::raw_string_ostream out(text);
    const auto is_global = [&](const clang::Token& token) {
        return llvm::StringRef(source.spelling(token)).trim('_') == "global";
    };
    const SourceLocation end = kernel.doesThisDeclarationHaveABody()
                                   ? kernel.getBody()->getBeginLoc()
                                   : kernel.getEndLoc();
    if (llvm::none_of(source.tokens({kernel.getInnerLocStart(), end}), is_global))
        out << "__global__ ";
    for (const auto* bounds : kernel.specific_attrs<clang::CUDALaunchBoundsAttr>()) {
        if (!bounds->isInherited()) continue;
        out << "__launch_bounds__(";
        llvm::ListSeparator separator;
        for (const clang::Expr* bound :
             {bounds->getMaxThreads(), bounds->getMinBlocks(), bounds->getMaxBlocks()}) {
            if (!bound) continue;
            bound->printPretty(out << separator, nullptr,
                               kernel.getASTContext().getPrintingPolicy());
        }
        out << ") ";
    }
    return text;
}

/// The kernel's name with its qualifier and, in an explicit specialisation, its arguments.
SourceRange full_name(const FunctionDecl& kernel) {
    SourceRange range = kernel.getLocation();
    if (kernel.getQualifierLoc()) range.setBegin(kernel.getQualifierLoc().getBeginLoc());
    const auto* arguments = kernel.getTemplateSpecializationArgsAsWritten();
    if (arguments && arguments->getRAngleLoc().isValid()) range.setEnd(arguments->getRAngleLoc());
    return range;
}

/// Keeps a kernel's clone local to its file. An unnamed namespace would not do: nvcc's stubs cannot
/// tell two of them apart once a using-directive shows both.
bool make_static(Excerpt& excerpt, const FunctionDecl& kernel) {
    // An explicit specialisation has its template's storage class without spelling it.
    const bool spelt =
        kernel.getStorageClass() != clang::SC_None && !kernel.isFunctionTemplateSpecialization();
    return spelt || excerpt.insert_before(kernel.getInnerLocStart(), "static ");
}

/// Puts a kernel's clone into the kernel's namespace.
std::string in_kernel_namespace(const UserSource& source, const FunctionDecl& kernel,
                                std::string text) {
    const clang::DeclContext* open = kernel.getLexicalDeclContext();
    if (!source.outer_span(kernel.getEndLoc())) open = kernel.getTranslationUnitDecl();
    while (closes_with(source, *open, kernel.getEndLoc())) open = open->getLexicalParent();

    for (const clang::DeclContext* scope = kernel.getDeclContext();
         !scope->Encloses(open) && !scope->isTranslationUnit(); scope = scope->getParent()) {
        if (const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope)) {
            text = (space->isInline() ? "inline namespace " : "namespace ") +
                   space->getName().str() + " {\n" + text + "}\n";
        }
    }
    return text;
}

std::optional<CloneText> clone_declaration(const UserSource& source, const FunctionDecl& function,
                                           const BodyChanges& changes) {
    const bool defines = function.doesThisDeclarationHaveABody();
    SourceLocation end = function.getEndLoc();
    if (!defines) {
        const clang::Token* next = source.token_after(end);
        if (!next || next->isNot(clang::tok::semi)) return std::nullopt;
        end = next->getLocation();
    }
    if (function.isLocalExternDecl() || function.getFriendObjectKind() != clang::Decl::FOK_None ||
        closes_with(source, *function.getLexicalDeclContext(), end)) {
        return std::nullopt;
    }
    for (const Attempt& attempt : attempts_for(changes)) {
        std::optional<Excerpt> excerpt =
            Excerpt::of(source, {begin_of(function), end}, attempt.form);
        if (!excerpt ||
            !excerpt->replace(function.getLocation(), device_clone_name(function, changes))) {
            continue;
        }
        const auto body =
            defines ? change_body(source, *excerpt, function, changes, attempt) : CloneText();
        if (!body) continue;
        const bool surely_used = !function.hasAttr<clang::CUDAHostAttr>() &&
                                 uses_partition(function, changes, body->calls);
        const std::string parameter =
            std::string(changes.pass_axis ? "gpupart::Pass gpupart_pass"
                                          : "gpupart::Partition gpupart_partition") +
            (defines && !surely_used ? " __attribute__((__unused__))" : "");
        if (!add_parameter(*excerpt, function, Side::first, parameter)) continue;
        const std::optional<Edit> edit =
            source.lines_after(end, "\n// gpupart: " + function.getNameAsString() +
                                        " for the clones of kernels.\n" + excerpt->text());
        if (edit) return CloneText{{*edit}, body->calls, body->atomics};
    }
    return std::nullopt;
}

/// Repeats `friend void k<T>(...)` for the clone. In an instantiation only the parameters have
/// their places in that text, so the name is found from there.
std::optional<Edit> befriend_instance(const UserSource& source, const FunctionDecl& declaration,
                                      const std::string& name) {
    const SourceRange parameters = declaration.getFunctionTypeLoc().getParensRange();
    const llvm::ArrayRef<clang::Token> tokens = source.tokens(parameters);
    if (tokens.empty() || tokens.end()->isNot(clang::tok::semi)) return std::nullopt;
    const clang::Token* own_name = tokens.begin();
    while (source.spelling(*own_name) != declaration.getName()) --own_name;
    const clang::Token* first = own_name;
    while (first[-1].is(clang::tok::coloncolon))
        first -= first[-2].is(clang::tok::identifier) ? 2 : 1;
    std::optional<Excerpt> excerpt = Excerpt::of(
        source, {first->getLocation(), tokens.end()->getLocation()}, Excerpt::Form::expanded);
    if (!excerpt || !excerpt->replace(own_name->getLocation(), name) ||
        !add_parameter(*excerpt, declaration, Side::last, "gpupart::Partition"))
        return std::nullopt;
    return source.lines_after(tokens.end()->getLocation(),
                              "friend __global__ void\n" + excerpt->text());
}

/// Repeats a declaration of the kernel, which is not its definition, for the clone.
std::optional<Edit> declare_clone(const UserSource& source, const FunctionDecl& declaration,
                                  const std::string& name) {
    const clang::Token* end = source.token_after(declaration.getEndLoc());
    if (!end || end->isNot(clang::tok::semi)) return std::nullopt;
    std::optional<Excerpt> excerpt =
        Excerpt::of(source, {begin_of(declaration), end->getLocation()}, Excerpt::Form::expanded);
    if (!excerpt ||
        !excerpt->insert_before(full_name(declaration).getBegin(),
                                inherited_attributes(source, declaration)) ||
        !excerpt->replace(declaration.getLocation(), name) ||
        !add_parameter(*excerpt, declaration, Side::last, "gpupart::Partition"))
        return std::nullopt;
    const bool has_c_linkage = declaration.isExternC() && !is_friend(declaration);
    return source.lines_after(end->getLocation(), has_c_linkage
                                                      ? "extern \"C\" {\n" + excerpt->text() + "}\n"
                                                      : excerpt->text());
}

/// Declares the clone as a friend wherever the kernel is one. Some friends must have been declared
/// before, and then the clone is too.
std::optional<std::vector<Edit>> befriend(const UserSource& source, const FunctionDecl& kernel,
                                          const std::string& name) {
    std::vector<const FunctionDecl*> declarations = friend_declarations(kernel);
    const auto needs_declaration = [&](const FunctionDecl* declaration) {
        return declaration->getQualifierLoc() || declaration->isFunctionTemplateSpecialization() ||
               !kernel.isExternallyVisible() || kernel.isExternC();
    };
    const FunctionDecl* first = kernel.getFirstDecl();
    if (first != &kernel && !is_friend(*first) && llvm::any_of(declarations, needs_declaration))
        declarations.push_back(first);
    std::vector<Edit> edits;
    for (const FunctionDecl* declaration : declarations) {
        const std::optional<Edit> edit = declaration->isFunctionTemplateSpecialization()
                                             ? befriend_instance(source, *declaration, name)
                                             : declare_clone(source, *declaration, name);
        if (!edit) return std::nullopt;
        edits.push_back(*edit);
    }
    return edits;
}

}  // namespace

std::vector<const FunctionDecl*> friend_declarations(const FunctionDecl& kernel) {
    std::vector<const FunctionDecl*> friends;
    // The instantiations of a class template repeat its friends, at the same places.
    llvm::DenseSet<SourceLocation> places;
    const auto add = [&](const FunctionDecl& function) {
        for (const FunctionDecl* declaration : function.redecls()) {
            const clang::FunctionTypeLoc type = declaration->getFunctionTypeLoc();
            if (is_friend(*declaration) && type && places.insert(type.getLParenLoc()).second)
                friends.push_back(declaration);
        }
    };
    add(kernel);
    if (const clang::FunctionTemplateDecl* pattern = kernel.getDescribedFunctionTemplate()) {
        for (const FunctionDecl* instance : pattern->specializations())
            if (instance->getTemplateSpecializationKind() != clang::TSK_ExplicitSpecialization)
                add(*instance);
    }
    return friends;
}

std::optional<CloneText> clone_kernel(const UserSource& source, const FunctionDecl& pattern,
                                      const std::string& name, const BodyChanges& changes) {
    std::optional<std::vector<Edit>> edits = befriend(source, pattern, name);
    if (!edits) return std::nullopt;
    // The clone of an explicit specialisation is a plain function.
    const SourceLocation begin =
        pattern.isFunctionTemplateSpecialization() ? pattern.getInnerLocStart() : begin_of(pattern);
    for (const Attempt& attempt : attempts_for(changes)) {
        std::optional<Excerpt> excerpt =
            Excerpt::of(source, {begin, pattern.getEndLoc()}, attempt.form);
        if (!excerpt || (edits->empty() && !make_static(*excerpt, pattern)) ||
            !excerpt->replace(full_name(pattern), inherited_attributes(source, pattern) + name)) {
            continue;
        }
        const auto body = change_body(source, *excerpt, pattern, changes, attempt);
        if (!body) continue;
        std::string parameter = "gpupart::Partition";
        if (uses_partition(pattern, changes, body->calls))
            parameter += changes.loop ? " gpupart_blocks" : " gpupart_partition";
        if (changes.pass_axis) parameter = "gpupart::Pass gpupart_pass";
        const char* const variables =
            changes.redirected.empty() ? "" : "gpupart::Redirection gpupart_variables";
        if (!add_parameter(*excerpt, pattern, Side::last, parameter, variables)) continue;
        const char* purpose = changes.loop || changes.pass_axis
                                  ? " for a contiguous part of its grid-stride loop.\n"
                                  : " for one partition of its grid.\n";
        const std::string lines = "\n// gpupart: " + pattern.getNameAsString() + purpose +
                                  in_kernel_namespace(source, pattern, excerpt->text());
        std::optional<Edit> edit = source.lines_after(pattern.getEndLoc(), lines);
        if (!edit) edit = lines_before_main_file(source, pattern, lines);
        if (!edit) continue;
        edits->push_back(*edit);
        return CloneText{std::move(*edits), body->calls, body->atomics};
    }
    return std::nullopt;
}

std::optional<CloneText> clone_device_function(const UserSource& source,
                                               const FunctionDecl& pattern,
                                               const BodyChanges& changes) {
    CloneText clone;
    for (const FunctionDecl* declaration : pattern.redecls()) {
        const std::optional<CloneText> part = clone_declaration(source, *declaration, changes);
        if (!part) return std::nullopt;
        llvm::append_range(clone.edits, part->edits);
        llvm::append_range(clone.calls, part->calls);
        llvm::append_range(clone.atomics, part->atomics);
    }
    return clone;
}

}  // namespace gpupart::tool
