#include "tool/sim/describe.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <cstdlib>
#include <memory>

#include "tool/sim/abi_calls.h"
#include "tool/sim/instrument.h"

namespace gpupart::simcc {
namespace {

using llvm::Constant;
using llvm::GlobalValue;
using llvm::GlobalVariable;
using WordList = llvm::SmallVector<Constant*>;

constexpr std::uint64_t max_static_shared = std::uint64_t{48} * 1024;
/// The first that a program may use, so that its own constructors can launch kernels.
constexpr int constructor_priority = 101;

/// "ns::step<float>"
std::string function_name(const llvm::Function& function) {
    std::string symbol = function.getName().str();
    llvm::ItaniumPartialDemangler demangler;
    if (demangler.partialDemangle(symbol.c_str())) return symbol;
    std::unique_ptr<char, decltype(&std::free)> name(demangler.getFunctionName(nullptr, nullptr),
                                                     std::free);
    return name == nullptr ? symbol : name.get();
}

std::uint64_t size_of(const GlobalVariable& global) {
    return global.getDataLayout().getTypeAllocSize(global.getValueType());
}

std::uint64_t static_shared_size(llvm::Function& kernel) {
    llvm::SetVector<llvm::Constant*> reached;
    reached.insert(&kernel);
    auto reach_operands = [&](llvm::User& user) {
        for (llvm::Value* operand : user.operands())
            if (llvm::isa<GlobalValue, llvm::ConstantExpr>(operand))
                reached.insert(llvm::cast<Constant>(operand));
    };
    std::uint64_t size = 0;
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way.
    for (std::size_t i = 0; i < reached.size(); ++i) {
        if (auto* function = llvm::dyn_cast<llvm::Function>(reached[i])) {
            for (llvm::Instruction& instruction : llvm::instructions(*function))
                reach_operands(instruction);
        } else if (auto* global = llvm::dyn_cast<GlobalVariable>(reached[i])) {
            if (is_shared_variable(*global) && !global->isDeclaration()) size += size_of(*global);
        } else {
            reach_operands(*reached[i]);
        }
    }
    return size;
}

llvm::Type* value_type(const llvm::Argument& parameter) {
    return parameter.hasByValAttr() ? parameter.getParamByValType() : parameter.getType();
}

llvm::Align alignment_of(const llvm::Argument& parameter) {
    llvm::Align natural =
        parameter.getParent()->getDataLayout().getABITypeAlign(value_type(parameter));
    return parameter.hasByValAttr() ? parameter.getParamAlign().value_or(natural) : natural;
}

/// A function that calls the kernel with the arguments of cudaLaunchKernel, which may be unaligned.
llvm::Function* make_entry(llvm::Function& kernel) {
    Builder b(kernel.getContext());
    auto* entry = llvm::Function::Create(
        llvm::FunctionType::get(b.getVoidTy(), b.getPtrTy(), false), GlobalValue::InternalLinkage,
        kernel.getName() + ".entry", kernel.getParent());
    b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", entry));
    llvm::SmallVector<llvm::Value*> arguments;
    for (llvm::Argument& parameter : kernel.args()) {
        llvm::Value* given = b.CreateLoad(
            b.getPtrTy(),
            b.CreateConstGEP1_32(b.getPtrTy(), entry->getArg(0), parameter.getArgNo()));
        llvm::Type* type = value_type(parameter);
        if (!parameter.hasByValAttr()) {
            arguments.push_back(b.CreateAlignedLoad(type, given, llvm::Align(1)));
            continue;
        }
        llvm::AllocaInst* copy = b.CreateAlloca(type);
        copy->setAlignment(alignment_of(parameter));
        b.CreateMemCpy(copy, copy->getAlign(), given, llvm::Align(1),
                       kernel.getDataLayout().getTypeAllocSize(type));
        parameter.removeAttr(llvm::Attribute::ByVal);
        arguments.push_back(copy);
    }
    b.CreateCall(&kernel, arguments)->setAttributes(kernel.getAttributes());
    b.CreateRetVoid();
    return entry;
}

WordList parameter_layout(const llvm::Function& kernel, Words& words) {
    WordList layout;
    std::uint64_t offset = 0;
    for (const llvm::Argument& parameter : kernel.args()) {
        std::uint64_t size = kernel.getDataLayout().getTypeAllocSize(value_type(parameter));
        offset = llvm::alignTo(offset, alignment_of(parameter));
        layout.append({words.number(offset), words.number(size)});
        offset += size;
    }
    return layout;
}

llvm::Error describe_kernel(const Kernel& kernel, Words& words, SourceMap& source, WordList& out) {
    llvm::Function& function = *kernel.function;
    std::string name = function_name(function);
    std::uint64_t shared = static_shared_size(function);
    if (shared > max_static_shared)
        return llvm::createStringError("kernel '" + name + "' has " + llvm::Twine(shared) +
                                       " bytes of static shared memory, and a GPU allows " +
                                       llvm::Twine(max_static_shared));
    auto [file, line] = source.locate(function);
    Constant* layout = words.address(words.array(parameter_layout(function, words)));
    out.append({words.string(function.getName()), words.string(name), file, line,
                words.address(make_entry(function)), words.number(shared),
                words.number(kernel.max_block_size), words.number(kernel.architecture),
                words.number(function.arg_size()), layout, words.number(kernel.communicates)});
    return llvm::Error::success();
}

GlobalVariable* describe_variable(GlobalVariable& variable, bool managed, Words& words) {
    if (variable.isDeclaration())
        return new GlobalVariable(*variable.getParent(), words.number(0)->getType(), false,
                                  GlobalValue::ExternalLinkage, nullptr);
    sim::Word flags = managed ? sim::Word{sim::Variable::managed} : 0;
    if (variable.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_CONST)
        flags |= sim::Variable::constant;
    const Constant* value = variable.getInitializer();
    if (value->isNullValue() || llvm::isa<llvm::UndefValue>(value)) flags |= sim::Variable::zero;
    if (value->needsRelocation()) flags |= sim::Variable::has_pointers;
    return words.structure<sim::Variable>({words.number(0), words.string(variable.getName()),
                                           words.string(llvm::demangle(variable.getName())),
                                           words.address(&variable),
                                           words.number(size_of(variable)), words.number(flags)});
}

/// Instructions take the variable's address from the first word of its description.
void redirect(GlobalVariable& variable, GlobalVariable& description) {
    llvm::convertUsersOfConstantsToInstructions({&variable});
    llvm::DenseMap<llvm::Function*, llvm::Value*> addresses;
    for (llvm::Use& use : llvm::make_early_inc_range(variable.uses())) {
        auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
        if (user == nullptr) continue;
        llvm::Value*& address = addresses[user->getFunction()];
        if (address == nullptr) {
            Builder b(&user->getFunction()->front().front());
            address = b.CreateLoad(variable.getType(), &description);
        }
        use.set(address);
    }
}

/// Keeps the device's symbols apart from the host's, which may have the same names.
void set_linkage(GlobalValue& value, bool relocatable) {
    if (value.getName().starts_with("llvm.") || value.getName().starts_with(abi_prefix)) return;
    bool private_copy = llvm::isa<llvm::Function>(value) && value.hasLinkOnceLinkage();
    if (!value.isDeclaration() && (!relocatable || private_copy))
        value.setLinkage(GlobalValue::InternalLinkage);
    value.setDSOLocal(value.hasLocalLinkage());
    if (value.hasName()) value.setName(value.getName() + ".device");
}

void register_before_main(llvm::Module& module, GlobalVariable& description) {
    Builder b(module.getContext());
    auto* constructor =
        llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), false),
                               GlobalValue::InternalLinkage, "sim.register", module);
    b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", constructor));
    call_abi(b, "register", {&description});
    b.CreateRetVoid();
    llvm::appendToGlobalCtors(module, constructor, constructor_priority);
}

}  // namespace

llvm::Error describe(llvm::Module& module, const Contents& contents, bool relocatable, Words& words,
                     SourceMap& source) {
    WordList kernels, variables, lists;
    for (const Kernel& kernel : contents.kernels)
        if (llvm::Error error = describe_kernel(kernel, words, source, kernels)) return error;
    for (GlobalVariable* variable : contents.variables) {
        GlobalVariable* description =
            describe_variable(*variable, contents.managed.contains(variable), words);
        description->setName(variable->getName() + ".variable");
        description->setLinkage(variable->getLinkage());
        redirect(*variable, *description);
        if (!variable->isDeclaration()) variables.push_back(words.address(description));
    }

    auto add_list = [&](const WordList& items, std::size_t count) {
        lists.append({words.address(words.array(items)), words.number(count)});
    };
    add_list(kernels, contents.kernels.size());
    add_list(variables, variables.size());
    for (const auto* globals : {&contents.shared, &contents.tables}) {
        WordList spans;
        for (GlobalVariable* global : *globals) {
            global->setUnnamedAddr(GlobalValue::UnnamedAddr::None);  // Spans must not overlap.
            spans.append({words.address(global), words.number(size_of(*global))});
        }
        add_list(spans, globals->size());
    }

    for (GlobalValue& value : module.global_values()) set_linkage(value, relocatable);
    GlobalVariable* description = words.structure<sim::Module>(lists);
    description->setName(description_name);
    description->setLinkage(GlobalValue::ExternalLinkage);
    register_before_main(module, *description);
    return llvm::Error::success();
}

}  // namespace gpupart::simcc
