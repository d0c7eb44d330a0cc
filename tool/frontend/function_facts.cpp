#include "tool/frontend/function_facts.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/SaveAndRestore.h>

#include "tool/frontend/declarations.h"
#include "tool/frontend/deep_search.h"

namespace gpupart::tool {
namespace {

bool names_grid_variable(const clang::DeclRefExpr& name) {
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(name.getDecl());
    return variable && variable->getDeclContext()->getRedeclContext()->isTranslationUnit() &&
           (variable->getName() == "blockIdx" || variable->getName() == "gridDim");
}

/// Gives `GridQuery::answer` for a call of this function, or nothing if it is no such query.
llvm::StringRef answer_for(const clang::FunctionDecl* callee) {
    const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(callee);
    if (!method || !method->getIdentifier()) return {};
    const clang::NamespaceDecl* outermost = nullptr;
    for (const clang::DeclContext* scope = method; scope; scope = scope->getParent())
        if (scope->isNamespace()) outermost = llvm::cast<clang::NamespaceDecl>(scope);
    if (!outermost || outermost->getName() != "cooperative_groups") return {};

    const llvm::StringRef group = method->getParent()->getName();
    const llvm::StringRef name = method->getName();
    if (group == "thread_block" && name == "group_index") return "block_index";
    if (group != "grid_group") return {};
    return llvm::StringSwitch<llvm::StringRef>(name)
        .Cases({"thread_rank", "num_threads", "block_rank", "num_blocks"}, name)
        .Cases({"thread_index", "dim_threads", "block_index", "dim_blocks"}, name)
        .Case("size", "num_threads")
        .Case("group_dim", "dim_blocks")
        .Default({});
}

/// Whether the function is an atomic or a fence of the toolkit's, with a twin of the same type
/// whose name ends in _system.
bool has_system_form(const clang::FunctionDecl& function) {
    const llvm::StringRef name = function.getIdentifier() ? function.getName() : "";
    if ((!name.starts_with("atomic") && name != "__threadfence") || !function.isDefined() ||
        !function.getDeclContext()->getRedeclContext()->isTranslationUnit())
        return false;
    clang::ASTContext& ast = function.getASTContext();
    const auto is_toolkits = [&](const clang::Decl& declaration) {
        return ast.getSourceManager().isInSystemHeader(declaration.getLocation());
    };
    const auto twins =
        ast.getTranslationUnitDecl()->lookup(&ast.Idents.get(name.str() + "_system"));
    return is_toolkits(*function.getDefinition()) &&
           llvm::any_of(twins, [&](const clang::NamedDecl* found) {
               const auto* twin = llvm::dyn_cast<clang::FunctionDecl>(found);
               return twin && is_toolkits(*twin) &&
                      ast.hasSameType(twin->getType(), function.getType());
           });
}

class GridSearch : public DeepSearch {
public:
    bool VisitDeclRefExpr(clang::DeclRefExpr* name) override {
        return !names_grid_variable(*name) && DeepSearch::VisitDeclRefExpr(name);
    }
};

using Query = clang::SourceLocIdentKind;

/// Whether an expression, with its defaults, asks one of these about the place that it is used in.
bool asks_for(const clang::Stmt* part, std::initializer_list<Query> queries) {
    if (!part) return false;
    if (const auto* builtin = llvm::dyn_cast<clang::SourceLocExpr>(part))
        return llvm::is_contained(queries, builtin->getIdentKind());
    if (const auto* omitted = llvm::dyn_cast<clang::CXXDefaultArgExpr>(part))
        return asks_for(omitted->getExpr(), queries);
    if (const auto* omitted = llvm::dyn_cast<clang::CXXDefaultInitExpr>(part))
        return asks_for(omitted->getExpr(), queries);
    return llvm::any_of(part->children(),
                        [&](const clang::Stmt* child) { return asks_for(child, queries); });
}

/// A call in such a statement may have to be a constant expression, which it is not with a
/// partition.
bool needs_constants(const clang::Stmt& statement) {
    const auto* declarations = llvm::dyn_cast<clang::DeclStmt>(&statement);
    if (!declarations) return llvm::isa<clang::ConstantExpr>(statement);
    return llvm::any_of(declarations->decls(), [](const clang::Decl* declaration) {
        const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
        return variable && variable->isUsableInConstantExpressions(variable->getASTContext());
    });
}

class Walker {
public:
    /// Only a kernel's lambdas may use its locals: nothing tells those of a device function's clone
    /// from those of the function itself.
    Walker(FunctionFacts& facts, bool is_kernel) : facts_(facts), is_kernel_(is_kernel) {}

    /// `sees_locals` is whether the statement can use the function's outermost local variables.
    void walk(const clang::Stmt* statement, bool sees_locals) {
        if (!statement) return;
        if (const auto* lambda = llvm::dyn_cast<clang::LambdaExpr>(statement)) {
            return walk_lambda(*lambda, sees_locals);
        }
        const llvm::SaveAndRestore inside(is_constant_,
                                          is_constant_ || needs_constants(*statement));
        const auto* omitted = llvm::dyn_cast<clang::CXXDefaultArgExpr>(statement);
        if (llvm::isa<clang::SourceLocExpr, clang::CXXDefaultArgExpr, clang::CXXDefaultInitExpr>(
                statement)) {
            if (asks_for(statement,
                         {Query::Function, Query::FuncSig, Query::SourceLocStruct, Query::Column}))
                facts_.own_name = omitted ? omitted->getUsedLocation() : statement->getBeginLoc();
            facts_.asks_for_line |=
                asks_for(statement, {Query::Line, Query::File, Query::FileName});
        }
        if (const auto* opaque = llvm::dyn_cast<clang::OpaqueValueExpr>(statement)) {
            if (opaque_values_.insert(opaque).second) walk(opaque->getSourceExpr(), sees_locals);
        } else if (const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(statement)) {
            note_read(*name, sees_locals);
        } else if (const auto* call = llvm::dyn_cast<clang::CallExpr>(statement)) {
            sees_locals ? note_call(*call) : note_other_call(*call);
            note_query(*call, sees_locals);
            note_atomic(*call);
        } else if (omitted) {
            // The IR puts a default argument at the call, where it would pass for rewritten.
            if (GridSearch().finds_in(*omitted->getExpr())) {
                facts_.unshadowable_read = omitted->getParam()->getLocation();
            }
        } else if (const auto* declarations = llvm::dyn_cast<clang::DeclStmt>(statement)) {
            for (const clang::Decl* declaration : declarations->decls())
                note_declaration(*declaration);
        }
        for (const clang::Stmt* child : statement->children()) {
            note_bound_reference(*statement, child);
            walk(child, sees_locals);
        }
    }

    /// Forgets the calls that in some instantiation do not name a function.
    void finish() {
        for (const auto& [place, call] : facts_.calls)
            if (indirect_.contains(place)) facts_.other_calls.emplace_back(call.position, nullptr);
        facts_.calls.remove_if([&](const auto& call) { return indirect_.contains(call.first); });
        for (const auto& [place, call] : facts_.atomics)
            if (no_atomics_.contains(place)) facts_.other_atomics.push_back(call.position);
        facts_.atomics.remove_if(
            [&](const auto& call) { return no_atomics_.contains(call.first); });
    }

private:
    void walk_lambda(const clang::LambdaExpr& lambda, bool sees_locals) {
        facts_.has_inner_scope = true;
        for (const clang::Expr* value : lambda.capture_inits()) walk(value, sees_locals);
        sees_locals = sees_locals && is_kernel_ && lambda.getCaptureDefault() != clang::LCD_None;
        if (const clang::FunctionTemplateDecl* generic = lambda.getDependentCallOperator()) {
            for (const clang::FunctionDecl* instance : generic->specializations()) {
                walk(instance->getBody(), sees_locals);
            }
        } else {
            walk(lambda.getBody(), sees_locals);
        }
    }

    void note_read(const clang::DeclRefExpr& name, bool sees_locals) {
        if (!names_grid_variable(name)) return;
        const bool block_index = name.getDecl()->getName() == "blockIdx";
        (block_index ? facts_.reads_block_index : facts_.reads_grid_size) = true;
        facts_.reads.push_back(name.getLocation());
        if (name.hasQualifier() || !sees_locals) facts_.unshadowable_read = name.getLocation();
    }

    /// The IR reads a variable where a part of it, or a reference to it, is used. That may be on
    /// another line than its name.
    void note_bound_reference(const clang::Stmt& statement, const clang::Stmt* child) {
        const auto* user = llvm::dyn_cast<clang::Expr>(&statement);
        const auto* operand = llvm::dyn_cast_or_null<clang::Expr>(child);
        if (!user || !operand) return;
        operand = operand->IgnoreParenImpCasts();
        if (const auto* member = llvm::dyn_cast<clang::MemberExpr>(operand))
            operand = member->getBase()->IgnoreParenImpCasts();
        const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(operand);
        if (name && names_grid_variable(*name)) facts_.reads.push_back(user->getExprLoc());
    }

    void note_call(const clang::CallExpr& call) {
        // IgnoreImpCasts would also look through a template parameter that stands for a function.
        const clang::Expr* callee = call.getCallee();
        while (const auto* cast = llvm::dyn_cast<clang::ImplicitCastExpr>(callee)) {
            callee = cast->getSubExpr();
        }
        const clang::NamedDecl* found = nullptr;
        clang::SourceLocation name;
        if (const auto* plain = llvm::dyn_cast<clang::DeclRefExpr>(callee)) {
            found = plain->getFoundDecl();
            name = plain->getLocation();
        } else if (const auto* member = llvm::dyn_cast<clang::MemberExpr>(callee)) {
            found = member->getFoundDecl().getDecl();
            name = member->getMemberLoc();
        }
        const clang::FunctionDecl* function = call.getDirectCallee();
        // A using-declaration that brings in the function does not bring in its clone.
        if (is_constant_ || !found || !function || !function->getIdentifier() ||
            llvm::isa<clang::UsingShadowDecl>(found)) {
            indirect_.insert(call.getRParenLoc());
            return note_other_call(call);
        }
        CallSite& site = facts_.calls[call.getRParenLoc()];
        site.name = name;
        site.callee_end = callee->getEndLoc();
        site.position = call.getExprLoc();
        site.has_arguments |= call.getNumArgs() > 0 && !call.getArg(0)->isDefaultArgument();
        site.callees.insert(&pattern_of(*function));
    }

    void note_atomic(const clang::CallExpr& call) {
        const clang::FunctionDecl* function = call.getDirectCallee();
        const auto* cast = llvm::dyn_cast<clang::ImplicitCastExpr>(call.getCallee());
        const auto* name = cast ? llvm::dyn_cast<clang::DeclRefExpr>(cast->getSubExpr()) : nullptr;
        const bool has_form = function && has_system_form(*function);
        if (has_form && name && name->getFoundDecl() == name->getDecl()) {
            CallSite& site = facts_.atomics[call.getRParenLoc()];
            site.name = name->getLocation();
            site.position = call.getExprLoc();
            site.callees.insert(&pattern_of(*function));
            return;
        }
        no_atomics_.insert(call.getRParenLoc());
        if (has_form || !function) facts_.other_atomics.push_back(call.getExprLoc());
    }

    void note_other_call(const clang::CallExpr& call) {
        const clang::FunctionDecl* function = call.getDirectCallee();
        facts_.other_calls.emplace_back(call.getExprLoc(),
                                        function ? &pattern_of(*function) : nullptr);
    }

    void note_query(const clang::CallExpr& call, bool sees_locals) {
        const llvm::StringRef answer = answer_for(call.getDirectCallee());
        // In a template one call may ask the grid in one instantiation, and a block in another.
        const bool agrees =
            answers_.try_emplace(call.getRParenLoc(), answer).first->second == answer;
        if (!agrees || (!answer.empty() && !sees_locals)) {
            facts_.unshadowable_read = call.getExprLoc();
        } else if (!answer.empty()) {
            facts_.queries[call.getRParenLoc()] = {call.getSourceRange(), call.getExprLoc(),
                                                   call.getDirectCallee(), answer};
        }
    }

    void note_declaration(const clang::Decl& declaration) {
        facts_.has_inner_scope |= llvm::isa<clang::RecordDecl>(declaration);
        const auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
        if (variable && variable->isStaticLocal() && !variable->hasAttr<clang::CUDASharedAttr>() &&
            !variable->getType().isConstant(variable->getASTContext())) {
            facts_.mutable_statics.push_back(variable);
        }
    }

    FunctionFacts& facts_;
    bool is_kernel_, is_constant_ = false;
    llvm::DenseSet<const clang::OpaqueValueExpr*> opaque_values_;
    llvm::DenseSet<clang::SourceLocation> indirect_, no_atomics_;
    llvm::DenseMap<clang::SourceLocation, llvm::StringRef> answers_;
};

}  // namespace

FunctionFacts facts_of(llvm::ArrayRef<const clang::FunctionDecl*> instances) {
    FunctionFacts facts;
    if (instances.empty()) return facts;
    Walker walker(facts, instances.front()->hasAttr<clang::CUDAGlobalAttr>());
    for (const clang::FunctionDecl* instance : instances) walker.walk(instance->getBody(), true);
    walker.finish();
    return facts;
}

}  // namespace gpupart::tool
