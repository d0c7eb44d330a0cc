#include "analysis/survey/links.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "analysis/prepare/prepare.h"
#include "analysis/survey/calls.h"
#include "analysis/survey/printing.h"

namespace gpupart::analysis {
namespace {

using llvm::Instruction;
using llvm::LoadInst;
using llvm::Value;
using Values = llvm::SmallVector<const Value*, 2>;

bool has_pointer(llvm::Type* type) {
    return type->isPointerTy() || llvm::any_of(type->subtypes(), has_pointer);
}

/// The pointers that a local array is given, if it is used for nothing but to hold pointers.
std::optional<Values> pointers_kept_in(const Value* local) {
    if (!llvm::isa<llvm::AllocaInst>(local)) return std::nullopt;
    Values kept;
    llvm::SetVector<const Value*> addresses;
    addresses.insert(local);
    for (std::size_t seen = 0; seen < addresses.size();) {
        const Value* address = addresses[seen++];
        for (const llvm::User* user : address->users()) {
            const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
            const auto* fill = llvm::dyn_cast<llvm::MemSetInst>(user);
            if (llvm::isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst>(user))
                addresses.insert(user);
            else if (store && store->getValueOperand() != address &&
                     store->getValueOperand()->getType()->isPointerTy())
                kept.push_back(store->getValueOperand());
            else if (fill ? fill->getValue() !=
                                llvm::Constant::getNullValue(fill->getValue()->getType())
                          : !llvm::isa<llvm::ICmpInst, llvm::LifetimeIntrinsic, llvm::AssumeInst>(
                                user) &&
                                !(llvm::isa<LoadInst>(user) && user->getType()->isPointerTy()))
                return std::nullopt;
        }
    }
    return kept;
}

/// The same for all the locals that an address may lead to. Nothing if it may lead elsewhere.
std::optional<Values> pointers_kept_at(const Value* address) {
    llvm::SmallVector<const Value*> objects;
    llvm::getUnderlyingObjects(address, objects, nullptr, /*MaxLookup=*/0);
    Values all;
    for (const Value* object : objects) {
        const std::optional<Values> kept = pointers_kept_in(object);
        if (!kept) return std::nullopt;
        all.append(*kept);
    }
    return all;
}

class LinkFinder {
public:
    LinkFinder(const llvm::Function& kernel, PointerTracer& pointers,
               const RecursiveFunctions& functions, const std::vector<Array>& arrays)
        : kernel_(kernel), pointers_(pointers), functions_(functions), arrays_(arrays) {}

    std::vector<LinkedAccess> run(std::vector<MemoryAccess>& accesses) {
        if (!hides_addresses(kernel_)) return {};
        for (const MemoryAccess& access : accesses)
            if (!add(access)) return {};
        for (const RecursiveFunction& function : functions_) {
            if (!hides_addresses(function.copy)) return {};
            for (const MemoryAccess& access : function.accesses)
                if (!add(access)) return {};
        }

        std::set<unsigned> containers;
        for (const LinkedAccess& read : reads_)
            if (read.loads >= 0 && read.through < arrays_.size()) containers.insert(read.through);
        // A pointer that is loaded from anything else, such as shared memory, has no class.
        if (containers.empty() || described_.size() != classes_.size()) return {};
        for (const auto& [index, array] : llvm::enumerate(arrays_)) {
            if (containers.count(index) ? !array.field || unlisted_.count(index)
                                        : without_footprint_.count(index) != 0)
                return {};
        }
        llvm::append_range(accesses, llvm::make_second_range(without_footprint_));
        std::vector<LinkedAccess> links;
        llvm::copy_if(reads_, std::back_inserter(links), [&](const LinkedAccess& read) {
            return read.through >= arrays_.size() || containers.count(read.through);
        });
        return links;
    }

private:
    /// Leads from a pointer that has waited in a local, or has passed through a call, to those that
    /// it may be.
    std::optional<Values> earlier_forms(const Value* pointer) const {
        if (const auto* load = llvm::dyn_cast<LoadInst>(pointer))
            return pointers_kept_at(load->getPointerOperand());
        Values forms;
        if (const auto* call = llvm::dyn_cast<llvm::CallBase>(pointer)) {
            const llvm::Function* callee = recursive_callee(*call);
            if (!callee) return std::nullopt;
            for (const Instruction& instruction : llvm::instructions(*callee))
                if (llvm::isa<llvm::ReturnInst>(instruction))
                    forms.push_back(instruction.getOperand(0));
            return forms;
        }
        const auto* parameter = llvm::dyn_cast<llvm::Argument>(pointer);
        if (!parameter || parameter->getParent() == &kernel_ || parameter->hasByValAttr())
            return std::nullopt;
        for (const RecursiveFunction& function : functions_) {
            if (&function.copy != parameter->getParent()) continue;
            for (const llvm::CallBase* call : function.callers)
                forms.push_back(call->getArgOperand(parameter->getArgNo()));
        }
        return forms;
    }

    std::optional<Reaches> reaches(const Value* pointer) const {
        return all_reaches_of(pointer, kernel_.getDataLayout(),
                              [this](const Value* base) { return earlier_forms(base); });
    }

    unsigned class_of_load(const Value* load) {
        return classes_.try_emplace(load, arrays_.size() + classes_.size()).first->second;
    }

    /// The set is empty for the memory of a thread or a block. Nothing if the base is unknown.
    std::optional<std::set<unsigned>> classes_of(const Value* base) {
        const auto* parameter = llvm::dyn_cast<llvm::Argument>(base);
        const auto* load = llvm::dyn_cast<LoadInst>(base);
        if (llvm::isa<llvm::AllocaInst>(base) || (parameter && parameter->hasByValAttr()))
            return std::set<unsigned>();
        if (load && (load->getFunction() != &kernel_ || !parameter_place(load->getOperand(0))))
            return std::set{class_of_load(load)};
        if (!parameter && !load && !llvm::isa<llvm::Constant>(base)) return std::nullopt;
        const Origins& origins = pointers_.origins(base);
        return origins.requirements.empty() ? std::optional(origins.arrays) : std::nullopt;
    }

    /// Whether two pointers compare alike in a copy, as two into one of the kernel's arrays do.
    bool may_compare(const Instruction& test) {
        if (llvm::any_of(test.operands(), llvm::IsaPred<llvm::ConstantPointerNull>)) return true;
        const Origins none;
        const bool is_kernel = test.getFunction() == &kernel_;
        const Origins& left = is_kernel ? pointers_.origins(test.getOperand(0)) : none;
        const Origins& right = is_kernel ? pointers_.origins(test.getOperand(1)) : none;
        return is_kernel && !left.is_unfollowed() && !right.is_unfollowed() &&
               left.arrays == right.arrays && left.arrays.size() <= 1;
    }

    bool hides_addresses(const llvm::Function& function) {
        return llvm::all_of(llvm::instructions(function),
                            [this](const Instruction& each) { return hides_addresses(each); });
    }

    bool hides_addresses(const Instruction& instruction) {
        const auto is_pointer = [](const Value* value) { return has_pointer(value->getType()); };
        if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction))
            return !is_pointer(store->getValueOperand()) ||
                   pointers_kept_at(store->getPointerOperand()).has_value();
        if (const auto* load = llvm::dyn_cast<LoadInst>(&instruction))
            return load->getType()->isPointerTy() ||
                   (!is_pointer(load) &&
                    !copies_pointer(load->getPointerOperand(),
                                    load->getDataLayout().getTypeStoreSize(load->getType())));
        if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
            const auto* length = llvm::dyn_cast<llvm::ConstantInt>(copy->getLength());
            return length && !copies_pointer(copy->getRawSource(), length->getZExtValue());
        }
        if (llvm::isa<llvm::ICmpInst>(instruction))
            return !is_pointer(instruction.getOperand(0)) || may_compare(instruction);
        if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction))
            return !is_pointer(&instruction);
        if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction))
            return hides_arguments(*call);
        return llvm::isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst, llvm::FreezeInst,
                         llvm::PHINode, llvm::SelectInst, llvm::ReturnInst>(instruction) ||
               llvm::none_of(instruction.operand_values(), is_pointer);
    }

    static bool copies_pointer(const Value* address, std::uint64_t size) {
        const auto place = parameter_place(address);
        return place && !pointer_fields(*place, size).empty();
    }

    static bool hides_arguments(const llvm::CallBase& call) {
        if (llvm::isa<llvm::IntrinsicInst>(call) || is_printf(call)) return true;
        const bool is_recursive = recursive_callee(call) != nullptr;
        const CallEffects effects = effects_of(call);
        return llvm::all_of(call.args(), [&](const llvm::Use& argument) {
            if (!has_pointer(argument->getType())) return true;
            if (!is_recursive)
                return llvm::any_of(effects.accesses, [&](const CallAccess& access) {
                    return access.pointer == argument;
                });
            // A struct that is passed by value is read without an access.
            return !call.isByValArgument(call.getArgOperandNo(&argument)) ||
                   llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(argument));
        });
    }

    MemoryAccess whole_read(const Value* base, const Instruction& read) const {
        const bool is_own = read.getFunction() == &kernel_;
        return {is_own ? &read : functions_.front().callers.front(), base, AccessKind::read,
                std::nullopt, false};
    }

    /// Returns false if the access rules a copy out.
    bool add(const MemoryAccess& access) {
        const Instruction& instruction = *access.instruction;
        const bool is_read = access.kind == AccessKind::read;
        if (access.size == 0 || (is_read && leaves_no_trace(instruction))) return true;
        const std::optional<Reaches> all = reaches(access.pointer);
        if (!all) return false;
        const bool loads = llvm::isa<LoadInst>(instruction) && instruction.getType()->isPointerTy();
        for (const Reach& reach : *all) {
            const std::optional<std::set<unsigned>> classes = classes_of(reach.base);
            if (!classes || (loads && classes->empty())) return false;
            for (const unsigned through : *classes) {
                const bool is_array = through < arrays_.size();
                if (is_array && arrays_[through].field &&
                    (instruction.getFunction() != &kernel_ ||
                     !pointers_.origins(access.pointer).arrays.count(through)))
                    without_footprint_.try_emplace(through, whole_read(reach.base, instruction));
                if (!is_read || !access.size || instruction.isVolatile() ||
                    instruction.isAtomic()) {
                    if (!is_array || loads) return false;
                    unlisted_.insert(through);
                    continue;
                }
                if (loads) described_.insert(&instruction);
                reads_.insert({through, reach.first, reach.last, reach.step, reach.is_open,
                               unsigned(*access.size),
                               loads ? int(class_of_load(&instruction)) : -1});
            }
        }
        return true;
    }

    const llvm::Function& kernel_;
    PointerTracer& pointers_;
    const RecursiveFunctions& functions_;
    const std::vector<Array> arrays_;
    std::map<const Value*, unsigned> classes_;
    std::set<const Value*> described_;  ///< The loads of pointers that are among `reads_`.
    std::set<LinkedAccess> reads_;
    std::set<unsigned> unlisted_;  ///< These arrays have accesses that are no plain reads.
    /// These have accesses outside their footprints, for which this one would stand.
    std::map<unsigned, MemoryAccess> without_footprint_;
};

}  // namespace

std::vector<LinkedAccess> find_links(const llvm::Function& kernel, PointerTracer& pointers,
                                     std::vector<MemoryAccess>& accesses,
                                     const RecursiveFunctions& functions,
                                     const KernelAnalysis& result) {
    const std::vector<Requirement>& requirements = result.requirements;
    const auto rules_out = [](const Requirement& each) {
        return llvm::is_contained(
            {Need::external_call, Need::address_as_number, Need::pointer_as_data,
             Need::pointer_changed, Need::pointer_from_number, Need::store_anywhere},
            each.need);
    };
    if (has_obstacle(requirements) || !has_service(requirements, Service::reads_anywhere) ||
        llvm::any_of(requirements, rules_out))
        return {};
    return LinkFinder(kernel, pointers, functions, result.arrays).run(accesses);
}

}  // namespace gpupart::analysis
