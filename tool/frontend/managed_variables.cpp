#include "tool/frontend/managed_variables.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Support/SaveAndRestore.h>

#include <set>

#include "gpupart/managed.h"
#include "tool/frontend/clone_text.h"
#include "tool/frontend/declarations.h"
#include "tool/frontend/names.h"

namespace gpupart::tool {
namespace {

using clang::FunctionDecl;
using clang::VarDecl;

bool is_device_variable(const VarDecl& variable) {
    const auto* device = variable.getAttr<clang::CUDADeviceAttr>();
    return device && !device->isImplicit() && variable.isFileVarDecl() &&
           !variable.hasAttr<clang::CUDAConstantAttr>() &&
           !variable.hasAttr<clang::CUDASharedAttr>() &&
           !variable.getType().isConstant(variable.getASTContext());
}

class Finder : public clang::DynamicRecursiveASTVisitor {
public:
    explicit Finder(const UserSource& source) : source_(source) {
        ShouldVisitTemplateInstantiations = true;
    }

    bool TraverseDecl(clang::Decl* declaration) override {
        if (!declaration || !source_.is_users(declaration->getLocation())) return true;
        const auto* function = llvm::dyn_cast<FunctionDecl>(declaration);
        const bool is_scope = function || llvm::isa<clang::RecordDecl>(declaration);
        const bool is_kernel = function && function->hasAttr<clang::CUDAGlobalAttr>();
        const llvm::SaveAndRestore inside(function_, is_scope ? function : function_);
        const llvm::SaveAndRestore in_kernel(
            kernel_, is_kernel ? &kernels_[&pattern_of(*function)] : kernel_);
        return clang::DynamicRecursiveASTVisitor::TraverseDecl(declaration);
    }

    bool TraverseLambdaExpr(clang::LambdaExpr* lambda) override {
        const llvm::SaveAndRestore<const FunctionDecl*> inside(function_,
                                                               lambda->getCallOperator());
        return clang::DynamicRecursiveASTVisitor::TraverseLambdaExpr(lambda);
    }

    bool VisitNamedDecl(clang::NamedDecl* declaration) override {
        if (kernel_) kernel_->note_name(*declaration);
        const auto* variable = llvm::dyn_cast<VarDecl>(declaration);
        if (variable && is_managed(*variable) && variable->isThisDeclarationADefinition() &&
            !variable->isTemplated())
            defined_.insert(variable->getCanonicalDecl());
        return true;
    }

    bool VisitDeclRefExpr(clang::DeclRefExpr* name) override {
        const auto* variable = llvm::dyn_cast<VarDecl>(name->getDecl()->getCanonicalDecl());
        if (kernel_) kernel_->note_name(*name->getDecl());
        if (!variable || runs_on_host_only(function_)) return true;
        const VarDecl& latest = *variable->getMostRecentDecl();
        if (!is_managed(latest) && !is_device_variable(latest)) return true;
        if (function_ && function_->hasAttr<clang::CUDAGlobalAttr>() && !name->hasQualifier() &&
            name->getFoundDecl() == name->getDecl() && !name->hasExplicitTemplateArgs()) {
            kernel_->named.insert(variable);
        } else {
            elsewhere_.insert(variable);
        }
        return true;
    }

    ManagedVariables result() const {
        ManagedVariables all{{defined_.begin(), defined_.end()}, {}, {}};
        for (const auto& [pattern, kernel] : kernels_) {
            // A friend's declaration would have to repeat the clone's further parameter.
            if (kernel.named.empty() || !friend_declarations(*pattern).empty()) continue;
            for (const VarDecl* variable : kernel.named) {
                Redirected& list = is_managed(*variable->getMostRecentDecl())
                                       ? all.redirected[pattern]
                                       : all.redirectable[pattern];
                if (list.size() < Redirection::slots && !elsewhere_.contains(variable) &&
                    kernel.bearers.at(variable->getName()).size() == 1 &&
                    !managed_registration(*variable, 0).empty())
                    list.push_back(variable);
            }
        }
        return all;
    }

private:
    /// What the text of one kernel names and declares, in any instantiation.
    struct Text {
        llvm::SetVector<const VarDecl*> named;
        std::map<llvm::StringRef, std::set<const clang::Decl*>> bearers;

        /// A local declaration of a global variable counts as another bearer of its name.
        void note_name(const clang::NamedDecl& named) {
            if (!named.getIdentifier()) return;
            bearers[named.getName()].insert(named.getCanonicalDecl());
            if (named.isLocalExternDecl()) bearers[named.getName()].insert(nullptr);
        }
    };

    const UserSource& source_;
    const FunctionDecl* function_ = nullptr;
    Text* kernel_ = nullptr;
    std::map<const FunctionDecl*, Text> kernels_;
    llvm::SetVector<const VarDecl*> defined_;
    llvm::DenseSet<const VarDecl*> elsewhere_;  ///< Device code names them in some other way.
};

}  // namespace

bool is_managed(const VarDecl& variable) {
    return llvm::any_of(variable.specific_attrs<clang::AnnotateAttr>(), [](const auto* attribute) {
        return attribute->getAnnotation() == "managed";
    });
}

Redirected ManagedVariables::redirected_by(const FunctionDecl& pattern) const {
    const auto list = redirected.find(&pattern);
    return list == redirected.end() ? Redirected() : list->second;
}

ManagedVariables find_managed_variables(clang::ASTContext& ast, const UserSource& source) {
    Finder finder(source);
    for (clang::Decl* declaration : ast.getTranslationUnitDecl()->decls())
        finder.TraverseDecl(declaration);
    return finder.result();
}

std::string managed_registration(const VarDecl& variable, int slot) {
    clang::ASTContext& ast = variable.getASTContext();
    const clang::QualType type = variable.getMostRecentDecl()->getType();
    Speller speller(ast);
    const std::string name = speller.variable(variable);
    if (speller.hidden() || !speller.closures().empty() || variable.isStaticLocal() ||
        type->isDependentType() || type->isIncompleteType())
        return "";
    return "gpupart::managed_variable([] { return (const void*)&" + name + "; }, " +
           std::to_string(ast.getTypeSizeInChars(type).getQuantity()) + ", " +
           std::to_string(slot) + ")";
}

}  // namespace gpupart::tool
