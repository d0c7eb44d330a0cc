#include "tool/sim/lower.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Linker/Linker.h>

#include "tool/sim/abi_calls.h"
#include "tool/sim/describe.h"
#include "tool/sim/instrument.h"
#include "tool/sim/ptx.h"

namespace gpupart::simcc {
namespace {

using llvm::Function;
using llvm::GlobalValue;
using llvm::GlobalVariable;

/// Functions of the math library with more instructions than this stay calls.
constexpr unsigned max_inlined_math = 40;

void run_passes(llvm::Module& module, const char* pipeline) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    llvm::cantFail(llvm::unwrap(LLVMRunPasses(llvm::wrap(&module), pipeline, nullptr, options)));
    LLVMDisposePassBuilderOptions(options);
}

void take_target(llvm::Module& module, const llvm::Module& host) {
    module.setTargetTriple(host.getTargetTriple());
    module.setDataLayout(host.getDataLayout());
}

std::uint64_t max_block_size(const Function& kernel) {
    llvm::StringRef bound = kernel.getFnAttribute("nvvm.maxntid").getValueAsString();
    std::uint64_t threads = 0;
    if (!llvm::to_integer(bound, threads)) return sim::max_threads_per_block;
    return std::min(threads, sim::max_threads_per_block);
}

std::vector<Kernel> take_kernels(llvm::Module& module) {
    std::vector<Kernel> kernels;
    for (Function& function : module) {
        if (function.getCallingConv() != llvm::CallingConv::PTX_Kernel) continue;
        function.setCallingConv(llvm::CallingConv::C);
        if (function.isDeclaration()) continue;
        llvm::StringRef processor = function.getFnAttribute("target-cpu").getValueAsString();
        std::uint64_t architecture = 0;
        processor.consume_front("sm_");
        processor.consumeInteger(10, architecture);
        function.setLinkage(GlobalValue::WeakODRLinkage);  // Kept, though nothing calls it yet.
        kernels.push_back({&function, max_block_size(function), architecture});
    }
    return kernels;
}

/// nvcc_dialect.h marks a __managed__ variable by an annotation.
void find_managed(llvm::Module& module, Contents& contents) {
    GlobalVariable* annotations = module.getNamedGlobal("llvm.global.annotations");
    if (annotations == nullptr) return;
    for (const llvm::Value* entry : annotations->getInitializer()->operands()) {
        const auto* fields = llvm::cast<llvm::Constant>(entry);
        const auto* variable =
            llvm::dyn_cast<GlobalVariable>(fields->getOperand(0)->stripPointerCasts());
        llvm::StringRef note;
        if (variable != nullptr && llvm::getConstantStringInfo(fields->getOperand(1), note) &&
            note == "managed")
            contents.managed.insert(variable);
    }
}

/// Answers the math library's questions: it keeps subnormals and divides exactly, as nvcc's does.
void answer_reflection(llvm::Module& module) {
    for (const char* name : {"__nvvm_reflect", "llvm.nvvm.reflect"}) {
        Function* reflect = module.getFunction(name);
        if (reflect == nullptr) continue;
        for (llvm::User* user : llvm::make_early_inc_range(reflect->users())) {
            auto* call = llvm::cast<llvm::CallInst>(user);
            llvm::StringRef question;
            llvm::getConstantStringInfo(call->getArgOperand(0)->stripPointerCasts(), question);
            int answer = question == "__CUDA_ARCH" ? 750 : question.starts_with("__CUDA_PREC_");
            call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), answer));
            call->eraseFromParent();
        }
    }
}

void resolve_function(Function& function, bool relocatable) {
    llvm::StringRef name = function.getName();
    if (function.isIntrinsic() || name.starts_with(abi_prefix)) return;
    llvm::StringRef provided = llvm::StringSwitch<llvm::StringRef>(name)
                                   .Cases({"vprintf", "malloc", "free"}, name)
                                   .Case("__assertfail", "assert")
                                   .Cases({"_Znwm", "_Znam"}, "malloc")  // new and new[]
                                   .Cases({"_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm"}, "free")
                                   .Default("");
    if (!provided.empty()) {
        std::string symbol = (abi_prefix + provided).str();
        if (Function* same = function.getParent()->getFunction(symbol))
            return function.replaceAllUsesWith(same);
        function.setName(symbol);
        return function.setDSOLocal(false);
    }
    if (relocatable && !name.starts_with("cuda") && !name.starts_with("__")) return;
    function.setLinkage(GlobalValue::InternalLinkage);
    Builder b(llvm::BasicBlock::Create(function.getContext(), "", &function));
    call_refusal(b, "the function '" + llvm::demangle(name) + "'");
    b.CreateUnreachable();
}

void resolve_variable(GlobalVariable& variable) {
    llvm::Module& module = *variable.getParent();
    if (is_shared_variable(variable)) {
        std::string name = (abi_prefix + "dynamic_shared").str();
        GlobalVariable* dynamic = module.getNamedGlobal(name);
        if (dynamic != nullptr) return variable.replaceAllUsesWith(dynamic);
        variable.setName(name);
        variable.setDSOLocal(false);
    } else if (variable.hasExternalWeakLinkage()) {  // threadIdx and its kin, which are empty.
        variable.setInitializer(llvm::Constant::getNullValue(variable.getValueType()));
        variable.setConstant(true);
        variable.setLinkage(GlobalValue::InternalLinkage);
    }
}

/// Forgets all that was said of the function for the GPU, and says whether to inline it.
void reset_attributes(Function& function, const Contents& contents) {
    function.setAttributes(function.getAttributes().removeFnAttributes(function.getContext()));
    function.addFnAttr(llvm::Attribute::NoUnwind);
    if (function.isDeclaration()) return;
    function.addFnAttr("probe-stack", "inline-asm");
    auto is_this = [&](const Kernel& kernel) { return kernel.function == &function; };
    auto is_pointer = [](const llvm::Argument& argument) {
        return argument.getType()->isPointerTy();
    };
    bool large_math = function.getName().starts_with("__nv_") &&
                      llvm::none_of(function.args(), is_pointer) &&
                      function.getInstructionCount() > max_inlined_math;
    if (!large_math && llvm::none_of(contents.kernels, is_this))
        function.addFnAttr(llvm::Attribute::AlwaysInline);
    for (llvm::Instruction& instruction : llvm::instructions(function))
        if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction))
            call->setAttributes(call->getAttributes().removeFnAttributes(call->getContext()));
}

void prepare(llvm::Module& module, const Contents& contents, bool relocatable) {
    answer_reflection(module);
    translate_ptx(module);
    for (GlobalVariable& variable : module.globals())
        if (variable.isDeclaration()) resolve_variable(variable);
    for (Function& function : module) {
        if (function.isIntrinsic()) continue;
        if (function.isDeclaration()) resolve_function(function, relocatable);
        if (function.getName().starts_with("__nv_") && !function.isDeclaration())
            function.setLinkage(GlobalValue::InternalLinkage);
        reset_attributes(function, contents);
        define_arithmetic(function);
    }
    for (llvm::GlobalObject& object : module.global_objects()) object.setComdat(nullptr);
    module.getComdatSymbolTable().clear();
}

void classify_globals(llvm::Module& module, Contents& contents) {
    find_managed(module, contents);
    for (GlobalVariable& global : llvm::make_early_inc_range(module.globals())) {
        if (global.getName().starts_with("llvm."))
            global.eraseFromParent();
        else if (is_device_variable(global))
            contents.variables.push_back(&global);
        else if (!global.isDeclaration() && global.getSection() != "llvm.metadata")
            (is_shared_variable(global) ? contents.shared : contents.tables).push_back(&global);
    }
}

void drop_gpu_metadata(llvm::Module& module) {
    llvm::StripDebugInfo(module);
    while (!module.named_metadata_empty())
        module.eraseNamedMetadata(&*module.named_metadata_begin());
}

}  // namespace

llvm::Error lower(llvm::Module& device, std::unique_ptr<llvm::Module> math,
                  const llvm::Module& host, const Command& command) {
    take_target(device, host);
    take_target(*math, host);
    // The library's tables are not marked constant, but they are no part of the program's memory.
    for (GlobalVariable& table : math->globals()) table.setConstant(true);
    if (llvm::Linker::linkModules(device, std::move(math), llvm::Linker::LinkOnlyNeeded))
        return llvm::createStringError("cannot link NVIDIA's math library");
    Contents contents;
    contents.kernels = take_kernels(device);
    prepare(device, contents, command.relocatable);
    run_passes(device, "cgscc(inline<only-mandatory>,function(sroa<preserve-cfg>,adce)),globaldce");

    classify_globals(device, contents);
    Words words(device);
    // A violation is never blamed on one of the toolkit's headers.
    SourceMap source(words, command.toolkit + "/include/");
    // A function that is left after inlining may be called by any kernel.
    bool callee_communicates = false;
    for (Function& function : device) {
        if (function.isDeclaration()) continue;
        auto kernel = llvm::find_if(contents.kernels,
                                    [&](const Kernel& each) { return each.function == &function; });
        (kernel == contents.kernels.end() ? callee_communicates : kernel->communicates) |=
            instrument(function, words, source);
    }
    for (Kernel& kernel : contents.kernels) kernel.communicates |= callee_communicates;
    if (llvm::Error error = describe(device, contents, command.relocatable, words, source))
        return error;
    drop_gpu_metadata(device);
    run_passes(device, "function(early-cse,instsimplify,simplifycfg),globaldce");
    return llvm::Error::success();
}

}  // namespace gpupart::simcc
