#include "tool/frontend/missing_returns.h"

#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>

namespace gpupart::tool {
namespace {

class ReturnAdder : public clang::DynamicRecursiveASTVisitor {
public:
    bool VisitLambdaExpr(clang::LambdaExpr* lambda) override {
        return VisitFunctionDecl(lambda->getCallOperator());
    }

    bool VisitFunctionDecl(clang::FunctionDecl* function) override {
        const clang::QualType type = function->getReturnType();
        if (!function->doesThisDeclarationHaveABody() || function->isDependentContext() ||
            function->isDefaulted() || !(type->isRecordType() || type->isReferenceType()))
            return true;
        const auto* body = llvm::dyn_cast_if_present<clang::CompoundStmt>(function->getBody());
        if (!body || llvm::isa_and_present<clang::ReturnStmt>(body->body_back())) return true;

        const clang::ASTContext& ast = function->getASTContext();
        llvm::SmallVector<clang::Stmt*> statements(body->body());
        statements.push_back(clang::ReturnStmt::Create(ast, body->getRBracLoc(), nullptr, nullptr));
        function->setBody(clang::CompoundStmt::Create(ast, statements,
                                                      body->getStoredFPFeaturesOrDefault(),
                                                      body->getLBracLoc(), body->getRBracLoc()));
        return true;
    }
};

}  // namespace

void add_missing_returns(clang::Decl& declaration) { ReturnAdder().TraverseDecl(&declaration); }

}  // namespace gpupart::tool
