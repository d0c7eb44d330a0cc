#include "tool/frontend/host_names.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>

#include "gpupart/managed.h"
#include "tool/frontend/names.h"

namespace gpupart::tool {
namespace {

using clang::FunctionDecl;

/// Code at the end of the file can name a kernel that is not overloaded without the types of its
/// parameters.
bool is_only_bearer_of_its_name(const FunctionDecl& kernel) {
    // Arguments that are given for a pack may still be followed by more.
    const clang::FunctionTemplateDecl* primary = kernel.getPrimaryTemplate();
    if (primary && primary->getTemplateParameters()->hasParameterPack()) return false;
    const auto found = kernel.getDeclContext()->getRedeclContext()->lookup(kernel.getDeclName());
    return found.isSingleResult();
}

void spell_kernel(const ParsedFile& file, LambdaBinder& binder, const FunctionDecl& declaration,
                  const Redirected& redirected, Kernel& kernel) {
    Speller speller(file.ast);
    KernelSpelling spelling;
    spelling.original =
        speller.scope(declaration) + kernel.identifier + speller.template_arguments(declaration);
    if (!is_only_bearer_of_its_name(declaration)) spelling.parameter_types.emplace();
    std::uint64_t bytes = 0;
    for (const clang::ParmVarDecl* parameter : declaration.parameters()) {
        const clang::QualType type = parameter->getType().getCanonicalType().getUnqualifiedType();
        const clang::TypeInfoChars info = file.ast.getTypeInfoInChars(type);
        if (spelling.parameter_types) spelling.parameter_types->push_back(speller.type(type));
        spelling.parameter_sizes.push_back(info.Width.getQuantity());
        bytes = llvm::alignTo(bytes, info.Align.getQuantity()) + info.Width.getQuantity();
    }
    if (!redirected.empty()) bytes += sizeof(Redirection);
    if (bytes > max_parameter_bytes)
        kernel.requirements.push_back({Need::parameters_too_large, {}, kernel.place});
    if (const clang::NamedDecl* hidden = speller.hidden())
        return kernel.requirements.push_back(
            {Need::unnamed_type, {}, file.source.place(hidden->getLocation())});
    LambdaBinding binding = binder.bind(declaration, speller);
    llvm::append_range(kernel.requirements, binding.requirements);
    if (!binding.requirements.empty()) return;
    spelling.lambdas = std::move(binding.keys);
    kernel.spelling = std::move(spelling);
    kernel.edits = std::move(binding.edits);
}

}  // namespace

ArraySource variable_source(const ParsedFile& file, const analysis::Array& array, Kernel& kernel,
                            const Redirected& redirected) {
    const auto* variable =
        llvm::dyn_cast_or_null<clang::VarDecl>(file.declaration_of(array.symbol));
    const std::string name = analysis::quoted(array.name);
    if (!variable) {
        kernel.requirements.push_back({Need::unnamed_variable, name, kernel.place});
        return {"unknown type", ""};
    }
    Speller speller(file.ast);
    const clang::QualType element = file.ast.getBaseElementType(variable->getType());
    ArraySource source{Speller(file.ast).type(element.getUnqualifiedType()),
                       speller.variable(*variable), element_size(file.ast, element)};
    const auto* device = variable->getAttr<clang::CUDADeviceAttr>();
    const auto* constant = variable->getAttr<clang::CUDAConstantAttr>();
    const bool on_device =
        (device && !device->isImplicit()) || (constant && !constant->isImplicit());
    const Place place = file.source.place(variable->getLocation());
    if (is_managed(*variable)) {
        const auto found = llvm::find(redirected, variable->getCanonicalDecl());
        const int slot = found == redirected.end() ? -1 : int(found - redirected.begin());
        source.managed = managed_registration(*variable, slot);
        if (source.managed.empty()) {
            kernel.requirements.push_back({Need::unnamed_variable, name, place});
        } else if (slot < 0 && array.reduction) {
            kernel.requirements.push_back({Need::managed_variable, name, place});
        }
    } else if (!on_device || speller.hidden() || !speller.closures().empty())
        kernel.requirements.push_back({Need::unnamed_variable, name, place});
    return source;
}

Field stored_field(const ParsedFile& file, const FunctionDecl& declaration,
                   const std::vector<analysis::Array>& arrays, analysis::MemoryPlace place) {
    const analysis::Array& container = arrays[place.container];
    Field whole{container.name, file.ast.VoidPtrTy};
    if (container.field) whole.type = field_at(declaration, *container.field).type;
    if (container.place)
        whole.type = stored_field(file, declaration, arrays, *container.place).type;
    const clang::Decl* variable =
        container.symbol.empty() ? nullptr : file.declaration_of(container.symbol);
    if (variable) whole.type = llvm::cast<clang::VarDecl>(variable)->getType();
    return stored_field(file.ast, whole, variable != nullptr, place.offset.value_or(0));
}

void name_for_host(const ParsedFile& file, LambdaBinder& binder, const FunctionDecl& declaration,
                   const Redirected& redirected, Kernel& kernel) {
    for (const analysis::Array& array : kernel.analysis.arrays) {
        if (array.handle) {
            kernel.arrays.push_back({"texels", "", array.handle->unit});
            continue;
        }
        if (array.place) {
            const clang::QualType type =
                stored_field(file, declaration, kernel.analysis.arrays, *array.place).type;
            kernel.arrays.push_back(
                {element_type_name(file.ast, type), "", element_size(file.ast, type)});
            continue;
        }
        if (!array.field) {
            kernel.arrays.push_back(variable_source(file, array, kernel, redirected));
            continue;
        }
        const clang::QualType type = field_at(declaration, *array.field).type;
        kernel.arrays.push_back(
            {element_type_name(file.ast, type), "", element_size(file.ast, type)});
    }
    spell_kernel(file, binder, declaration, redirected, kernel);
}

}  // namespace gpupart::tool
