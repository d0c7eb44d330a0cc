#include "analysis/survey/survey.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <cassert>
#include <numeric>

#include "analysis/prepare/external_functions.h"
#include "analysis/prepare/prepare.h"
#include "analysis/survey/atomics.h"
#include "analysis/survey/calls.h"
#include "analysis/survey/links.h"
#include "analysis/survey/lookups.h"
#include "analysis/survey/printing.h"
#include "analysis/survey/recursion.h"
#include "analysis/survey/scopes.h"
#include "analysis/survey/store_widths.h"
#include "analysis/survey/volatile_accesses.h"
#include "analysis/survey/waits.h"

namespace gpupart::analysis {
namespace {

using llvm::AtomicRMWInst;
using llvm::Instruction;
using llvm::Value;

constexpr llvm::StringLiteral no_stored_values_attribute = "gpupart-no-stored-values";

/// Replicas keep this much of their home address, so tests of alignment up to it agree everywhere.
constexpr std::uint64_t replica_alignment = 256;

/// Whether a use of an address as a number gives the same result on every replica.
bool is_alignment_test(const llvm::User* user) {
    using namespace llvm::PatternMatch;
    std::uint64_t n = 0;
    if (match(user, m_c_And(m_Value(), m_ConstantInt(n)))) return n < replica_alignment;
    if (match(user, m_IRem(m_Value(), m_ConstantInt(n))))
        return n > 0 && replica_alignment % n == 0;
    return llvm::isa<llvm::TruncInst>(user) && llvm::all_of(user->users(), is_alignment_test);
}

/// Whether a copy is of a struct whose fields fill it. Another compiler may skip padding.
bool is_unpadded(const llvm::MemIntrinsic& copy, std::optional<std::uint64_t> size) {
    const llvm::MDNode* fields = copy.getMetadata(llvm::LLVMContext::MD_tbaa_struct);
    std::uint64_t filled = 0;
    for (unsigned i = 1; fields && i < fields->getNumOperands(); i += 3)  // offset, size, type
        filled += llvm::mdconst::extract<llvm::ConstantInt>(fields->getOperand(i))->getZExtValue();
    return filled == size;
}

/// Whether the function of an indirect call is loaded from this address, as from a vtable.
bool holds_callee(const Value& address) {
    return llvm::any_of(address.users(), [](const llvm::User* load) {
        return llvm::isa<llvm::LoadInst>(load) &&
               llvm::any_of(load->uses(), [](const llvm::Use& use) {
                   const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
                   return call && call->isCallee(&use);
               });
    });
}

/// The toolkit builds a grid's barrier from atomics, memory barriers and a pointer in a register.
void mark_parts_of_grid_sync(std::vector<Requirement>& requirements) {
    if (!has_need(requirements, Need::grid_sync)) return;
    const auto is_in_barrier = [](const Location& frame) {
        return llvm::StringRef(frame.file).ends_with("cooperative_groups/details/sync.h");
    };
    for (Requirement& each : requirements)
        if (each.need != Need::grid_sync && llvm::any_of(each.where, is_in_barrier))
            each.part_of = Need::grid_sync;
}

/// Null unless the instruction is a plain, aligned store of a number that is known at compile time.
const Value* stored_constant(const Instruction& instruction) {
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (!store || !store->isSimple()) return nullptr;
    const Value* const value = store->getValueOperand();
    const bool is_aligned =
        store->getAlign() >= store->getDataLayout().getTypeStoreSize(value->getType());
    return is_aligned && llvm::isa<llvm::ConstantInt, llvm::ConstantFP>(value) ? value : nullptr;
}

class Survey {
public:
    Survey(PointerTracer& pointers, KernelAnalysis& result, ViewFacts& facts)
        : pointers_(pointers), result_(result), facts_(facts) {}

    std::vector<MemoryAccess> run(const llvm::Function& kernel) {
        if (is_too_large(kernel)) {
            require({Need::too_large}, kernel.getEntryBlock().back());
            return {};
        }
        wide_words_ = find_wide_words(kernel);
        for (const Instruction& instruction : llvm::instructions(kernel)) visit(instruction);
        for (const Instruction& instruction : llvm::instructions(kernel))
            check_escapes(instruction);
        find_handle_escapes(kernel, pointers_.stored(), result_);
        judge_volatile_accesses(accesses_, pointers_, result_);
        mark_flags();
        return std::move(accesses_);
    }

private:
    void require(Requirement requirement, const Instruction& where) {
        requirement.where = inline_stack(where);
        result_.requirements.push_back(std::move(requirement));
    }

    void note_scope(std::string subject, const Instruction& operation) {
        if (!has_system_scope(operation))
            facts_.device_scoped.push_back({std::move(subject), inline_stack(operation)});
    }

    void add_barrier(const char* subject, const Instruction& barrier) {
        require({Need::memory_barrier}, barrier);
        note_scope(subject, barrier);
    }

    void mark_flags() {
        if (has_need(result_.requirements, Need::external_call)) return;
        std::map<ArrayIndex, const Value*> values;  // Null stands for any other access.
        for (const MemoryAccess& access : accesses_) {
            if (access.kind == AccessKind::write && noted_access(*access.instruction)) continue;
            const Value* const value = stored_constant(*access.instruction);
            for (const ArrayIndex index : pointers_.origins(access.pointer).arrays)
                if (values.try_emplace(index, value).first->second != value)
                    values[index] = nullptr;
        }
        for (const auto& [index, value] : values) result_.arrays[index].is_flag = value != nullptr;
    }

    /// `alignment` matters for writes only.
    void add(MemoryAccess access, std::uint64_t alignment = 1) {
        const Origins& origins = pointers_.origins(access.pointer);
        for (Requirement requirement : origins.requirements) {
            if (holds_callee(*access.pointer)) requirement.part_of = Need::indirect_call;
            require(std::move(requirement), *access.instruction);
        }
        if (access.size == 0) return;
        if (origins.is_unfollowed() && access.kind != AccessKind::read)
            require({Need::store_anywhere}, *access.instruction);
        if (!origins.may_be_global()) return;
        if (access.kind == AccessKind::write) {
            const auto own =
                unsigned(std::gcd(std::gcd(access.size.value_or(1), alignment), widest_store));
            for (const ArrayIndex index : origins.arrays) {
                unsigned& unit = result_.arrays[index].store_unit;
                unit = std::gcd(unit, own);
                assert(unit > 0 && widest_store % unit == 0);
            }
            if (!noted_access(*access.instruction))
                access.width = std::max(own, wide_words_.lookup(access.instruction));
        }
        accesses_.push_back(std::move(access));
    }

    void visit(const Instruction& instruction) {
        if (const auto noted = noted_access(instruction)) {
            // A note claims the greatest alignment, so that the store itself decides the store
            // unit if the passes have kept it.
            const AccessKind kind = noted->is_write ? AccessKind::write : AccessKind::read;
            add({&instruction, noted->pointer, kind, noted->size, false}, widest_store);
        } else if (const auto atomic = as_atomic(instruction)) {
            visit_atomic(instruction, *atomic);
        } else if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) {
            visit_load_or_store(instruction);
        } else if (const auto* range = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
            visit_range_access(*range);
        } else if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
            visit_call(*call);
        } else if (llvm::isa<llvm::FenceInst>(instruction)) {
            add_barrier("memory barrier", instruction);
        }
    }

    void visit_load_or_store(const Instruction& instruction) {
        const Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
        if (instruction.isAtomic() && pointers_.origins(pointer).may_be_global())
            add_barrier("atomic access", instruction);
        const std::uint64_t size =
            instruction.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&instruction));
        const bool is_store = llvm::isa<llvm::StoreInst>(instruction);
        const bool is_certain = is_store ? !llvm::isa<llvm::UndefValue>(instruction.getOperand(0))
                                         : !instruction.use_empty();
        add({&instruction, pointer, is_store ? AccessKind::write : AccessKind::read, size,
             is_certain},
            llvm::getLoadStoreAlignment(&instruction).value());
    }

    void visit_range_access(const llvm::MemIntrinsic& range) {
        std::optional<std::uint64_t> size;
        if (const auto* length = llvm::dyn_cast<llvm::ConstantInt>(range.getLength()))
            size = length->getZExtValue();
        if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&range)) {
            // The passes leave a struct's copy into a local only for the fields that are not used,
            // so the read is not certain to happen.
            const Value* target = llvm::getUnderlyingObject(copy->getRawDest());
            add({&range, copy->getRawSource(), AccessKind::read, size,
                 !llvm::isa<llvm::AllocaInst>(target)});
        }
        add({&range, range.getRawDest(), AccessKind::write, size, is_unpadded(range, size)},
            range.getDestAlign().valueOrOne().value());
    }

    void visit_call(const llvm::CallBase& call) {
        const CallEffects effects = effects_of(call);
        const auto is_private = [this](const CallAccess& access) {
            return !pointers_.origins(access.pointer).may_be_global();
        };
        for (Requirement requirement : effects.requirements) {
            if (requirement.need == Need::atomic_not_reducible) {
                if (llvm::all_of(effects.accesses, is_private)) continue;
                note_scope(requirement.subject, call);
            }
            if (requirement.need == Need::memory_barrier) note_scope("memory barrier", call);
            if (requirement.need == Need::recursion && !recursive_callee(call))
                requirement.need = Need::unfollowed_call;
            require(std::move(requirement), call);
        }
        if (effects.reads_grid || is_noted_grid_read(call))
            result_.grid_reads.push_back(inline_stack(call));
        for (const CallAccess& access : effects.accesses)
            add({&call, access.pointer, access.is_write ? AccessKind::write : AccessKind::read,
                 access.size, false},
                access.size.value_or(1));
        for (const Value* argument : call.args())
            if (is_external_call(call) && argument->getType()->isPointerTy())
                pass_to_other_file(argument, call);
        if (!has_need(effects.requirements, Need::output)) return;
        accesses_.push_back({&call, call.getArgOperand(0), AccessKind::write, 0, false});
    }

    /// A pointer that another file is handed needs translating, unless it comes from memory.
    void pass_to_other_file(const Value* pointer, const Instruction& call) {
        const Origins& origins = pointers_.origins(pointer);
        const auto is_stored = [this](ArrayIndex index) {
            return result_.arrays[index].place.has_value();
        };
        if (origins.is_unfollowed() || llvm::any_of(origins.arrays, is_stored))
            require({Need::pointer_loaded}, call);
    }

    void visit_atomic(const Instruction& instruction, const Atomic& atomic) {
        const Origins& origins = pointers_.origins(atomic.pointer);
        const std::uint64_t size = instruction.getDataLayout().getTypeStoreSize(atomic.type);
        const AtomicKind kind = kind_of(atomic);
        const bool compares = llvm::isa<llvm::AtomicCmpXchgInst>(instruction);
        const bool is_mixed = goes_by_sign(atomic, *instruction.getFunction());
        const char* function = compares   ? "atomicCAS"
                               : is_mixed ? "mix of atomicMin and atomicMax"
                                          : kind.function;
        const std::string subject = std::string(function) + " on " + pointers_.describe(origins);

        const std::optional<Reduction> reduction = reduction_of(atomic);
        std::optional<Need> need;
        if (is_result_used(instruction))
            need = compares ? Need::swap_result_used : Need::atomic_result_used;
        else if (!reduction || is_mixed)
            need = Need::atomic_not_reducible;
        else if (origins.is_unfollowed())
            need = Need::atomic_anywhere;
        if (origins.may_be_global()) note_scope(subject, instruction);

        if (reduction && !need) {
            MemoryAccess access{&instruction, atomic.pointer, AccessKind::reduce, size, false};
            for (const ArrayIndex index : origins.arrays)
                access.twins[index] = entry_for(index, *reduction);
            add(access);
            return;
        }
        if (need && origins.may_be_global())
            require({*need, need == Need::atomic_anywhere ? function : subject}, instruction);
        add({&instruction, atomic.pointer, AccessKind::read, size, false});
        add({&instruction, atomic.pointer, AccessKind::write, size, false}, size);
    }

    /// The entry of an array that has this reduction. The runtime sees two entries as aliases, and
    /// keeps a launch at home if their bytes overlap.
    ArrayIndex entry_for(ArrayIndex index, const Reduction& reduction) {
        std::vector<Array>& arrays = result_.arrays;
        const auto [entry, is_new] = entries_.try_emplace({index, reduction.key()}, index);
        if (!is_new) return entry->second;
        if (arrays[index].reduction) {
            entry->second = arrays.size();
            arrays.push_back(Array(arrays[index]));
        }
        arrays[entry->second].reduction = reduction;
        return entry->second;
    }

    /// Looks for ways in which the address of a replica could end up in a result.
    void check_escapes(const Instruction& instruction) {
        if (const auto* compare = llvm::dyn_cast<llvm::ICmpInst>(&instruction)) {
            if (compare->getOperand(0)->getType()->isPointerTy())
                check_pair(compare->getOperand(0), compare->getOperand(1), !compare->isEquality(),
                           instruction);
        } else if (const auto* cast = llvm::dyn_cast<llvm::PtrToIntInst>(&instruction)) {
            check_cast(*cast);
        } else if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
            const auto* length = llvm::dyn_cast<llvm::ConstantInt>(copy->getLength());
            check_parameter_read(copy->getRawSource(), length ? length->getZExtValue() : UINT32_MAX,
                                 instruction);
        } else if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
            if (!load->getType()->isPointerTy())
                check_parameter_read(load->getPointerOperand(),
                                     load->getDataLayout().getTypeStoreSize(load->getType()),
                                     *load);
        } else {
            for (const llvm::Use& operand : instruction.operands())
                if (operand->getType()->isPointerTy() && escapes_through(operand))
                    note_escape(Need::pointer_stored, operand, instruction);
        }
        for (const Value* operand : instruction.operands())
            if (const auto* cast = llvm::dyn_cast<llvm::ConstantExpr>(operand);
                cast && cast->getOpcode() == Instruction::PtrToInt && !is_difference(&instruction))
                note_escape(Need::address_as_number, cast->getOperand(0), instruction);
    }

    static bool escapes_through(const llvm::Use& use) {
        const llvm::User* user = use.getUser();
        if (llvm::isa<llvm::StoreInst>(user)) return use.getOperandNo() == 0;
        if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user))
            return !llvm::isa<llvm::IntrinsicInst>(call) && !as_lookup(*call) &&
                   !is_external_call(*call) && call->isArgOperand(&use) &&
                   llvm::none_of(effects_of(*call).accesses,
                                 [&](const CallAccess& access) { return access.pointer == use; });
        if (llvm::isa<AtomicRMWInst, llvm::AtomicCmpXchgInst>(user)) return use.getOperandNo() > 0;
        return llvm::isa<llvm::InsertValueInst, llvm::InsertElementInst, llvm::ReturnInst>(user);
    }

    void note_escape(Need need, const Value* pointer, const Instruction& where) {
        const Origins& origins = pointers_.origins(pointer);
        // A string in the program's constants is the same on every device, and "%p" reads nothing.
        const std::optional<char> conversion = conversion_of(where);
        if (conversion == 's' && origins.arrays.empty() && origins.requirements.empty()) return;
        if (conversion == 'p') need = Need::address_as_number;
        const auto* store = llvm::dyn_cast<llvm::StoreInst>(&where);
        const std::optional<Need> whole = need_of_call_behind(
            store ? *llvm::getUnderlyingObject(store->getPointerOperand()) : where);
        const Need private_need = need == Need::pointer_stored ? Need::private_pointer_stored
                                                               : Need::private_address_as_number;
        const bool is_variable = llvm::any_of(origins.arrays, [this](ArrayIndex index) {
            return !result_.arrays[index].symbol.empty();
        });
        if (!origins.arrays.empty() && conversion != 's')
            require({is_variable ? private_need : need, pointers_.describe(origins), {}, whole},
                    where);
        // These have no array, and would go unnoticed if the kernel did not access them itself.
        for (const Requirement& each : origins.requirements)
            if (each.need == Need::static_local) require(each, where);
        // The format that printf is handed is read by the device that has it.
        if (origins.is_program && (store || whole != Need::output))
            require({private_need, "the program's code or constants", {}, whole}, where);
        // printf reads whatever its strings point to.
        if (whole == Need::output && conversion != 'p' &&
            (!origins.requirements.empty() || !origins.arrays.empty()))
            require({Need::printed_memory}, where);
    }

    static bool is_difference(const llvm::User* user) {
        using namespace llvm::PatternMatch;
        return match(user, m_Sub(m_PtrToInt(m_Value()), m_PtrToInt(m_Value())));
    }

    void check_cast(const llvm::PtrToIntInst& cast) {
        for (const llvm::User* user : cast.users()) {
            if (is_difference(user)) {
                const auto pointer = [user](unsigned side) {
                    return llvm::cast<llvm::User>(user->getOperand(side))->getOperand(0);
                };
                check_pair(pointer(0), pointer(1), true, cast);
            } else if (!is_alignment_test(user)) {
                note_escape(Need::address_as_number, cast.getPointerOperand(), cast);
            }
        }
    }

    /// Two pointers that are compared or subtracted must both be those of the same device.
    void check_pair(const Value* a, const Value* b, bool is_ordered, const Instruction& where) {
        if (llvm::isa<llvm::ConstantPointerNull>(a) || llvm::isa<llvm::ConstantPointerNull>(b))
            return;
        const Origins& left = pointers_.origins(a);
        const Origins& right = pointers_.origins(b);
        if (!left.requirements.empty()) note_escape(Need::address_as_number, b, where);
        if (!right.requirements.empty()) note_escape(Need::address_as_number, a, where);

        std::set<ArrayIndex> arrays = left.arrays;
        arrays.insert(right.arrays.begin(), right.arrays.end());
        if (!is_ordered || arrays.size() < 2) return;
        for (const ArrayIndex index : arrays) result_.arrays[index].compared = true;
    }

    /// A pointer field that is read as plain bytes, as a struct copy does, escapes with them.
    void check_parameter_read(const Value* address, std::uint64_t size, const Instruction& where) {
        const auto place = parameter_place(address);
        if (!place) return;
        for (const std::uint64_t offset : pointer_fields(*place, size))
            for (const Array& array : result_.arrays)
                if (array.field && array.field->parameter == place->parameter->getArgNo() &&
                    array.field->offset == offset)
                    require({Need::pointer_stored, quoted(array.name)}, where);
    }

    PointerTracer& pointers_;
    KernelAnalysis& result_;
    ViewFacts& facts_;
    std::vector<MemoryAccess> accesses_;
    std::map<std::pair<ArrayIndex, std::string>, ArrayIndex> entries_;
    WordWidths wide_words_;
};

void survey_once(const llvm::Function& kernel, PointerTracer& pointers,
                 std::vector<MemoryAccess>& accesses, KernelAnalysis& result) {
    std::vector<Requirement>& requirements = result.requirements;
    ViewFacts facts;
    accesses = survey_function(kernel, pointers, result, facts);
    if (is_too_large(kernel)) return;
    const RecursiveFunctions functions =
        survey_recursion(kernel, pointers, accesses, result, facts);
    find_waits(kernel, accesses, pointers, requirements);
    mark_parts_of_grid_sync(requirements);
    pointers.stored().finish(kernel, accesses, requirements);
    facts.arrays = result.arrays.size();
    const auto is_stored = [](const Array& array) { return array.place.has_value(); };
    if (llvm::none_of(result.arrays, is_stored))
        facts.links = find_links(kernel, pointers, accesses, functions, result);
    result.view = std::make_shared<ViewFacts>(std::move(facts));
}

/// The runtime translates a stored pointer only in the replicas of its container, which the shared
/// view does not use. And a write that has no footprint may change any stored value.
bool must_distrust_stored_values(const KernelAnalysis& result) {
    const std::vector<Requirement>& requirements = result.requirements;
    if (has_obstacle(requirements) || !needs_view(requirements)) return false;
    if (has_service(requirements, Service::writes_anywhere)) return true;
    return llvm::any_of(result.arrays, [&](const Array& array) {
        if (!array.place) return false;
        const Array& container = result.arrays[array.place->container];
        return any_hides_memory(requirements) ||
               has_service(requirements, Service::shows_addresses) || container.store_unit != 0 ||
               container.reduction || container.is_volatile;
    });
}

}  // namespace

std::set<ArrayIndex> MemoryAccess::targets(const std::set<ArrayIndex>& arrays) const {
    std::set<ArrayIndex> result;
    for (const ArrayIndex index : arrays)
        result.insert(twins.count(index) ? twins.at(index) : index);
    return result;
}

void follow_no_stored_values(llvm::Function& function) {
    function.addFnAttr(no_stored_values_attribute);
}

std::vector<MemoryAccess> survey_function(const llvm::Function& function, PointerTracer& pointers,
                                          KernelAnalysis& result, ViewFacts& facts) {
    return Survey(pointers, result, facts).run(function);
}

std::vector<MemoryAccess> survey_kernel(const llvm::Function& kernel, PointerTracer& pointers,
                                        KernelAnalysis& result) {
    std::vector<Requirement>& requirements = result.requirements;
    std::vector<Requirement> known = requirements;
    std::vector<MemoryAccess> accesses;
    if (kernel.hasFnAttribute(no_stored_values_attribute))
        pointers.start_again(/*follows_integers=*/false);
    survey_once(kernel, pointers, accesses, result);
    // Without its stored pointers the kernel may turn out to write anywhere, which takes a third
    // walk.
    for (bool follows_integers = true; follows_integers && must_distrust_stored_values(result);) {
        // These say best why the pointers are no longer followed.
        const bool loads_pointers = has_need(requirements, Need::pointer_loaded);
        for (const Requirement& each : requirements)
            if (each.need == Need::pointer_changed ||
                (each.need == Need::pointer_as_data && !loads_pointers))
                known.push_back(each);
        follows_integers = !has_service(requirements, Service::writes_anywhere);
        requirements = known;
        result.grid_reads.clear();
        pointers.start_again(follows_integers);
        survey_once(kernel, pointers, accesses, result);
    }
    // The atomics of another file hold only within a GPU, and a recursive call is not listed.
    if (has_need(requirements, Need::external_call) &&
        (has_service(requirements, Service::communicates) ||
         has_need(requirements, Need::recursion))) {
        Requirement call = *llvm::find_if(
            requirements, [](const Requirement& each) { return each.need == Need::external_call; });
        call.need = Need::view_with_call;
        requirements.push_back(std::move(call));
    }

    llvm::erase_if(accesses, [&](const MemoryAccess& access) {
        return access.size != 0 && pointers.origins(access.pointer).arrays.empty();
    });
    // Blocks that communicate may read what others write, which is then no race.
    if (has_service(requirements, Service::communicates))
        for (MemoryAccess& access : accesses) access.is_certain &= access.kind != AccessKind::read;
    return accesses;
}

}  // namespace gpupart::analysis
