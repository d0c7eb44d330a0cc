#include "analysis/survey/recursion.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <numeric>

#include "analysis/survey/atomics.h"
#include "analysis/survey/waits.h"

namespace gpupart::analysis {
namespace {

constexpr llvm::StringLiteral copy_suffix = ".recursive";

InlineStack joined(InlineStack inner, const InlineStack& outer) {
    llvm::append_range(inner, outer);
    return inner;
}

class Merger {
public:
    Merger(PointerTracer& pointers, std::vector<MemoryAccess>& accesses, KernelAnalysis& result,
           ViewFacts& facts)
        : pointers_(pointers), accesses_(accesses), result_(result), facts_(facts) {}

    RecursiveFunctions run(const llvm::Function& kernel) {
        find_calls(kernel, {});
        for (std::size_t seen = 0; seen < functions_.size();) {
            RecursiveFunction& function = functions_[seen++];
            function.accesses =
                survey_function(function.copy, function.pointers, function.result, function.facts);
            find_polls(function.copy, function.accesses, function.pointers,
                       function.result.requirements);
            find_calls(function.copy, function.path);
        }
        for (RecursiveFunction& function : functions_) {
            add_requirements(function);
            for (const MemoryAccess& access : function.accesses) add_access(function, access);
            add_places(function);
        }
        return std::move(functions_);
    }

private:
    /// Null for the kernel.
    RecursiveFunction* find(const llvm::Function* copy) {
        const auto found = llvm::find_if(
            functions_, [copy](const RecursiveFunction& each) { return &each.copy == copy; });
        return found == functions_.end() ? nullptr : &*found;
    }

    void find_calls(const llvm::Function& caller, const InlineStack& path) {
        for (const llvm::Instruction& call : llvm::instructions(caller)) {
            const llvm::Function* copy = recursive_callee(call);
            if (!copy) continue;
            if (!find(copy)) functions_.emplace_back(*copy, joined(inline_stack(call), path));
            find(copy)->callers.push_back(llvm::cast<llvm::CallBase>(&call));
        }
    }

    void add_requirements(const RecursiveFunction& function) {
        for (Requirement each : function.result.requirements) {
            if (each.need == Need::recursion) continue;
            each.where = joined(each.where, function.path);
            if (service_of(each.need) >= Service::reads_anywhere) each.part_of = Need::recursion;
            result_.requirements.push_back(std::move(each));
        }
        for (const Array& array : function.result.arrays) {
            if (array.handle)
                result_.requirements.push_back({Need::handle_loaded, {}, function.path});
        }
    }

    /// Whether a pointer leads only to a thread's or a block's own memory, or to variables.
    bool stays_in_sight(const llvm::Value* pointer, RecursiveFunction& function) {
        llvm::SetVector<std::pair<const llvm::Value*, RecursiveFunction*>> sources;
        sources.insert({pointer, &function});
        for (std::size_t seen = 0; seen < sources.size();) {
            const auto [source, owner] = sources[seen++];
            const Origins& origins = (owner ? owner->pointers : pointers_).origins(source);
            if (owner ? origins.is_unfollowed() : origins.may_be_global()) return false;
            if (!owner) continue;
            for (const ArrayIndex index : origins.arrays) {
                const std::optional<ParameterField>& field = owner->result.arrays[index].field;
                if (!field) continue;
                if (owner->copy.getArg(field->parameter)->hasByValAttr()) return false;
                for (const llvm::CallBase* call : owner->callers)
                    sources.insert(
                        {call->getArgOperand(field->parameter), find(call->getFunction())});
            }
        }
        return true;
    }

    void add_access(RecursiveFunction& function, const MemoryAccess& access) {
        if (access.size == 0) return;
        const InlineStack where = joined(inline_stack(*access.instruction), function.path);
        const Origins& origins = function.pointers.origins(access.pointer);
        if (as_atomic(*access.instruction))
            result_.requirements.push_back({Need::atomic_anywhere, "atomic operation", where});
        if (access.instruction->isVolatile())
            result_.requirements.push_back({Need::volatile_anywhere, {}, where});
        if (access.kind != AccessKind::read && !stays_in_sight(access.pointer, function))
            result_.requirements.push_back({Need::store_anywhere, {}, where});
        for (const ArrayIndex index : origins.arrays)
            add_variable(function.result.arrays[index], access,
                         *functions_.front().callers.front());
    }

    /// The kernel's first recursive call stands for all that may access the variable.
    void add_variable(const Array& array, const MemoryAccess& access, const llvm::CallBase& call) {
        if (array.symbol.empty()) return;
        const llvm::Value* variable = call.getModule()->getNamedValue(array.symbol);
        const auto add = [&](AccessKind kind) {
            if (variables_.insert({variable, kind}).second)
                accesses_.push_back({&call, variable, kind, std::nullopt, false});
        };
        for (const ArrayIndex index : pointers_.origins(variable).arrays) {
            if (access.kind != AccessKind::write) add(AccessKind::read);
            if (access.kind == AccessKind::read) continue;
            add(AccessKind::write);
            unsigned& unit = result_.arrays[index].store_unit;
            unit = std::gcd(unit, std::max(array.store_unit, 1U));
        }
    }

    /// A clone must change a place and every call that may lead to it. So the place is listed with
    /// one chain of calls through each of those.
    std::vector<InlineStack> chains_to(const RecursiveFunction& function) {
        std::vector<InlineStack> chains;
        std::vector<std::pair<const RecursiveFunction*, InlineStack>> reached = {{&function, {}}};
        for (std::size_t seen = 0; seen < reached.size();) {
            const auto [callee, inner] = reached[seen++];
            for (const llvm::CallBase* call : callee->callers) {
                const RecursiveFunction* caller = find(call->getFunction());
                const InlineStack chain = joined(inner, inline_stack(*call));
                chains.push_back(caller ? joined(chain, caller->path) : chain);
                if (caller && !llvm::is_contained(llvm::make_first_range(reached), caller))
                    reached.emplace_back(caller, chain);
            }
        }
        return chains;
    }

    void add_places(const RecursiveFunction& function) {
        for (const InlineStack& chain : chains_to(function)) {
            for (const InlineStack& read : function.result.grid_reads)
                result_.grid_reads.push_back(joined(read, chain));
            for (const auto& [subject, where] : function.facts.device_scoped)
                facts_.device_scoped.push_back({subject, joined(where, chain)});
        }
    }

    PointerTracer& pointers_;
    std::vector<MemoryAccess>& accesses_;
    KernelAnalysis& result_;
    ViewFacts& facts_;
    RecursiveFunctions functions_;
    std::set<std::pair<const llvm::Value*, AccessKind>> variables_;
};

}  // namespace

RecursiveFunction::RecursiveFunction(const llvm::Function& copy, InlineStack path)
    : copy(copy), path(std::move(path)) {
    pointers.start_again(/*follows_integers=*/false);
}

void add_copies_of_recursive_functions(llvm::Module& module) {
    std::vector<llvm::Function*> recursive;
    {
        llvm::CallGraph graph(module);
        for (auto circle = llvm::scc_begin(&graph); !circle.isAtEnd(); ++circle) {
            if (!circle.hasCycle()) continue;
            for (const llvm::CallGraphNode* node : *circle)
                recursive.push_back(node->getFunction());
        }
    }
    for (llvm::Function* function : recursive) {
        if (!function || function->isVarArg() ||
            function->getCallingConv() == llvm::CallingConv::PTX_Kernel)
            continue;
        llvm::ValueToValueMapTy copies;
        llvm::Function* copy = llvm::CloneFunction(function, copies);
        copy->setName(function->getName() + copy_suffix);
        copy->setCallingConv(llvm::CallingConv::PTX_Kernel);
    }
}

const llvm::Function* recursive_callee(const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || callee->isDeclaration()) return nullptr;
    return callee->getParent()->getFunction((callee->getName() + copy_suffix).str());
}

RecursiveFunctions survey_recursion(const llvm::Function& kernel, PointerTracer& pointers,
                                    std::vector<MemoryAccess>& accesses, KernelAnalysis& result,
                                    ViewFacts& facts) {
    if (!has_need(result.requirements, Need::recursion)) return {};
    return Merger(pointers, accesses, result, facts).run(kernel);
}

}  // namespace gpupart::analysis
