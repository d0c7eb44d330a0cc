#include "analysis/survey/calls.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Regex.h>

#include "analysis/prepare/external_functions.h"
#include "analysis/prepare/swap_trials.h"
#include "analysis/survey/lookups.h"
#include "runtime/common/strings.h"

namespace gpupart::analysis {
namespace {

using common::starts_with_any;
using llvm::StringRef;
using Names = std::initializer_list<StringRef>;

CallEffects needing(Need need, std::string subject = {}) {
    CallEffects effects;
    effects.requirements.push_back({need, std::move(subject)});
    return effects;
}

void add_effects(CallEffects& effects, const CallEffects& more) {
    llvm::append_range(effects.accesses, more.accesses);
    llvm::append_range(effects.requirements, more.requirements);
    effects.reads_grid |= more.reads_grid;
    effects.cooperates |= more.cooperates;
}

CallEffects cooperating(CallEffects effects = {}) {
    effects.cooperates = true;
    return effects;
}

bool takes_pointer(const llvm::CallBase& call) {
    return llvm::any_of(call.args(),
                        [](const llvm::Use& use) { return use->getType()->isPointerTy(); });
}

/// Describes a call that makes the same access through each pointer that it is given.
CallEffects through_pointers(const llvm::CallBase& call, bool is_write,
                             std::optional<std::uint64_t> size) {
    CallEffects effects;
    for (llvm::Value* argument : call.args())
        if (argument->getType()->isPointerTy())
            effects.accesses.push_back({argument, is_write, size});
    return effects;
}

/// `name` is as PTX has it after the '%'.
CallEffects special_register(const llvm::CallBase& call, StringRef name) {
    // cooperative_groups::this_grid() reads registers that only a grid's barrier goes on to use.
    if (name.starts_with("envreg") && !is_result_used(call)) return {};
    if (name.contains("cluster")) return needing(Need::cluster);
    if (name.starts_with("envreg")) return needing(Need::grid_sync);
    if (starts_with_any(name, {"smid", "gridid"}))
        return needing(Need::hardware_position, "%" + name.str());
    CallEffects effects;
    effects.reads_grid = starts_with_any(name, {"ctaid", "nctaid"});
    return effects;
}

CallEffects nvvm_intrinsic(const llvm::CallBase& call, StringRef name) {
    if (name.consume_front("read.ptx.sreg.")) return special_register(call, name);
    if (name.contains("cluster") || name.starts_with("mapa")) return needing(Need::cluster);
    if (starts_with_any(name, {"tex.", "texsurf", "tld4", "txq", "suld", "sust", "suq", "istypep"}))
        return needing(Need::texture, quoted(name.str()));
    if (starts_with_any(name, {"barrier", "bar.", "shfl", "vote", "match", "redux", "activemask",
                               "membar.cta", "ldmatrix", "stmatrix"}))
        return cooperating();
    if (starts_with_any(name, {"nanosleep", "isspacep"})) return {};
    if (starts_with_any(name, {"membar", "fence"})) return needing(Need::memory_barrier);
    if (starts_with_any(name, {"ldg.", "ldu."}))
        return through_pointers(call, false, call.getDataLayout().getTypeStoreSize(call.getType()));
    if (name.starts_with("wmma.") && takes_pointer(call))
        return cooperating(through_pointers(call, name.contains(".store."), std::nullopt));
    if (!takes_pointer(call) && call.doesNotAccessMemory())
        return name.contains("mma") || call.getCalledFunction()->isConvergent() ? cooperating()
                                                                                : CallEffects();
    return needing(Need::unknown_call, quoted(name.str()));
}

CallEffects math_function(const llvm::CallBase& call, StringRef name) {
    if (starts_with_any(name, {"frexp", "remquo"}))
        return through_pointers(call, true, sizeof(int));
    if (name.contains("sincos") || name.starts_with("modf")) {
        llvm::Type* real = call.getArgOperand(0)->getType();
        return through_pointers(call, true, call.getDataLayout().getTypeStoreSize(real));
    }
    return through_pointers(call, false, std::nullopt);
}

/// A global load or store in PTX, such as `ld.global.cg.v2.f32 {$0,$1}, [$2]`.
CallEffects ptx_access(const llvm::CallBase& call, StringRef opcode, StringRef operands) {
    static const llvm::Regex address(R"(\[ *\$([0-9]+) *\])");
    static const llvm::Regex type(R"((\.v([248]))?\.[bsuf](8|16|32|64)$)");
    llvm::SmallVector<StringRef> place;
    llvm::SmallVector<StringRef> suffix;
    if (!address.match(operands, &place) || !type.match(opcode, &suffix) ||
        llvm::any_of(Names{"volatile", "acquire", "release", "relaxed", "mmio"},
                     [opcode](StringRef word) { return opcode.contains(word); }))
        return needing(Need::inline_assembly, quoted(opcode.str()));

    // Operands are numbered from the outputs, which are not arguments of the call.
    const auto* assembly = llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
    const std::size_t outputs = llvm::count_if(assembly->ParseConstraints(), [](const auto& entry) {
        return entry.Type == llvm::InlineAsm::isOutput;
    });
    const std::size_t argument = std::stoul(place[1].str()) - outputs;
    if (argument >= call.arg_size() || !call.getArgOperand(argument)->getType()->isPointerTy()) {
        CallEffects effects = needing(Need::pointer_from_number);
        if (opcode.starts_with("st")) effects.requirements.push_back({Need::store_anywhere});
        return effects;
    }

    const std::uint64_t lanes = suffix[2].empty() ? 1 : std::stoul(suffix[2].str());
    CallEffects effects;
    effects.accesses.push_back({call.getArgOperand(argument), opcode.starts_with("st"),
                                lanes * std::stoul(suffix[3].str()) / 8});
    return effects;
}

/// The toolkit writes its atomics on vectors in PTX, and a program may do so for 16-bit numbers.
bool is_packed_atomic(StringRef opcode) {
    return starts_with_any(opcode, {"atom.", "red."}) &&
           (opcode.contains("f16") || opcode.contains(".v2.") || opcode.contains(".v4."));
}

CallEffects packed_atomic(const llvm::CallBase& call, StringRef opcode) {
    if (!takes_pointer(call)) return needing(Need::inline_assembly, quoted(opcode.str()));
    CallEffects effects =
        needing(Need::atomic_not_reducible,
                opcode.contains("f16") ? "atomic on 16-bit numbers" : "atomic on a vector");
    for (const bool is_write : {false, true})
        add_effects(effects, through_pointers(call, is_write, std::nullopt));
    return effects;
}

bool is_register_only(StringRef mnemonic) {
    return llvm::is_contained(
        Names{"abs",      "activemask", "add",       "addc",  "and",   "bar",   "barrier",
              "bfe",      "bfi",        "bfind",     "bmsk",  "brev",  "clz",   "cnot",
              "copysign", "cos",        "cvt",       "cvta",  "div",   "dp2a",  "dp4a",
              "ex2",      "fma",        "fns",       "lg2",   "lop3",  "mad",   "mad24",
              "madc",     "match",      "max",       "min",   "mma",   "mov",   "mul",
              "mul24",    "nanosleep",  "neg",       "not",   "or",    "popc",  "prmt",
              "rcp",      "redux",      "rem",       "rsqrt", "sad",   "selp",  "set",
              "setp",     "shf",        "shfl",      "shl",   "shr",   "sin",   "slct",
              "sqrt",     "sub",        "subc",      "szext", "tanh",  "testp", "trap",
              "vabsdiff", "vabsdiff2",  "vabsdiff4", "vadd",  "vadd2", "vadd4", "vmad",
              "vmax",     "vmin",       "vote",      "vset",  "vset2", "vset4", "vshl",
              "vshr",     "vsub",       "xor"},
        mnemonic);
}

CallEffects ptx_statement(const llvm::CallBase& call, StringRef statement) {
    statement = statement.ltrim(" \t\n{}");
    if (statement.starts_with("@")) statement = llvm::getToken(statement).second;
    const auto [opcode, operands] = llvm::getToken(statement);
    if (opcode.empty() || opcode.starts_with(".reg")) return {};

    const StringRef mnemonic = opcode.split('.').first;
    if (opcode.contains("cluster")) return needing(Need::cluster);
    if (starts_with_any(mnemonic, {"tex", "tld4", "suld", "sust"}))
        return needing(Need::texture, quoted(opcode.str()) + " in assembly");
    if (mnemonic == "membar" || mnemonic == "fence")
        return opcode.ends_with(".cta") ? cooperating() : needing(Need::memory_barrier);
    if (opcode.contains(".shared") && !opcode.contains(".global")) return cooperating();
    if (mnemonic == "ld" || mnemonic == "st") return ptx_access(call, opcode, operands);
    if (is_packed_atomic(opcode)) return packed_atomic(call, opcode);
    if (!is_register_only(mnemonic)) return needing(Need::inline_assembly, quoted(opcode.str()));

    CallEffects effects;
    effects.cooperates = llvm::is_contained(
        Names{"activemask", "bar", "barrier", "match", "mma", "redux", "shfl", "vote"}, mnemonic);
    for (StringRef rest = operands.split('%').second; !rest.empty();
         rest = rest.split('%').second) {
        const auto is_in_name = [](char letter) { return llvm::isAlnum(letter) || letter == '_'; };
        add_effects(effects, special_register(call, rest.take_while(is_in_name)));
    }
    return effects;
}

CallEffects inline_ptx(const llvm::CallBase& call, StringRef text) {
    CallEffects effects;
    unsigned statements = 0;
    for (const StringRef statement : llvm::split(text, ';')) {
        add_effects(effects, ptx_statement(call, statement));
        statements += statement.trim(" \t\n{}").empty() ? 0 : 1;
    }
    // Another statement could change the register that holds the address.
    if (!effects.accesses.empty() && statements > 1) {
        effects.accesses.clear();
        add_effects(effects,
                    needing(Need::inline_assembly, "a memory access among other statements"));
    }
    return effects;
}

bool is_annotation(const llvm::CallBase& call) {
    const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&call);
    return intrinsic && (intrinsic->isAssumeLikeIntrinsic() ||
                         intrinsic->getIntrinsicID() == llvm::Intrinsic::stacksave ||
                         intrinsic->getIntrinsicID() == llvm::Intrinsic::stackrestore ||
                         intrinsic->getIntrinsicID() == llvm::Intrinsic::prefetch);
}

}  // namespace

bool is_result_used(const llvm::Instruction& instruction) {
    llvm::SmallPtrSet<const llvm::User*, 8> seen;
    for (llvm::SmallVector<const llvm::User*> pending(instruction.users()); !pending.empty();) {
        const auto* user = llvm::cast<llvm::Instruction>(pending.pop_back_val());
        if (llvm::isa<llvm::CallBase>(user) ? !is_arithmetic(*user)
                                            : user->isTerminator() || user->mayReadOrWriteMemory())
            return true;
        if (seen.insert(user).second) llvm::append_range(pending, user->users());
    }
    return false;
}

CallEffects effects_of(const llvm::CallBase& call) {
    if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand()))
        return inline_ptx(call, assembly->getAsmString());
    const llvm::Function* callee = call.getCalledFunction();
    if (!callee) return needing(Need::indirect_call);

    StringRef name = callee->getName();
    if (is_external_call(call)) return needing(Need::external_call, quoted(llvm::demangle(name)));
    if (callee->getCallingConv() == llvm::CallingConv::PTX_Kernel || name.starts_with("cuda") ||
        name.starts_with("__cuda"))
        return needing(Need::device_launch);
    if (name.consume_front("llvm.nvvm.")) return nvvm_intrinsic(call, name);
    if (callee->isIntrinsic() && (is_annotation(call) || !call.mayReadOrWriteMemory())) return {};
    if (as_lookup(call)) return {};
    if (name == "vprintf") return needing(Need::output);
    if (name == "malloc" || name == "free") return needing(Need::heap, name.str());
    if (name.starts_with("__nv_") && callee->isDeclaration() && !name.ends_with("_impl") &&
        !name.contains("tex_surf") && !name.contains("alloc") && !name.contains("tomic"))
        return math_function(call, name.drop_front(StringRef("__nv_").size()));
    return needing(callee->isDeclaration() ? Need::unknown_call : Need::recursion,
                   quoted(llvm::demangle(name)));
}

std::optional<Need> need_of_call_behind(const llvm::Value& value) {
    if (llvm::isa<llvm::AllocaInst>(value))
        for (const llvm::User* user : value.users())
            if (const auto need = need_of_call_behind(*user)) return need;
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
    if (!call || llvm::isa<llvm::IntrinsicInst>(call)) return std::nullopt;
    const CallEffects effects = effects_of(*call);
    if (effects.requirements.empty()) return std::nullopt;
    return effects.requirements.front().need;
}

}  // namespace gpupart::analysis
