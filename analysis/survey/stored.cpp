#include "analysis/survey/stored.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "analysis/prepare/prepare.h"
#include "analysis/survey/survey.h"

namespace gpupart::analysis {
namespace {

using llvm::LoadInst;

constexpr std::uint64_t pointer_size = 8;
/// How many places one load may read, and how many of a table of unknown length are followed.
constexpr std::int64_t max_entries = 32, open_entries = 12;

/// A pointer that is only stored again is data like any other. Code is no array.
bool is_used_as_array(const LoadInst& load) {
    const auto is_callee = [](const llvm::Use& use) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
        return call && call->isCallee(&use);
    };
    const auto is_stored = [](const llvm::Use& use) {
        return llvm::isa<llvm::StoreInst>(use.getUser()) && use.getOperandNo() == 0;
    };
    return !load.getName().starts_with("vtable") && llvm::none_of(load.uses(), is_callee) &&
           !llvm::all_of(load.uses(), is_stored);
}

/// Whether the integer is only tested against constants, as in `if (*converged) return`.
bool is_flag(const LoadInst& load) {
    return llvm::all_of(load.users(), [](const llvm::User* user) {
        if (!llvm::isa<llvm::ICmpInst>(user)) return user->getType()->isIntegerTy(1);
        return llvm::any_of(user->operands(), llvm::IsaPred<llvm::Constant>);
    });
}

const llvm::Value* written_address(const llvm::Instruction& write) {
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&write))
        return store->getValueOperand()->getType()->isIntegerTy() ? store->getPointerOperand()
                                                                  : nullptr;
    return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(write) ? write.getOperand(0)
                                                                          : nullptr;
}

}  // namespace

bool leaves_no_trace(const llvm::Instruction& read) {
    if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&read)) {
        const llvm::Value* target = copy->getRawDest()->stripInBoundsConstantOffsets();
        const auto is_no_read = [&](const llvm::User* user) {
            return user == copy || llvm::isa<llvm::LifetimeIntrinsic>(user) ||
                   (user == copy->getRawDest() && user->hasOneUse());
        };
        return llvm::isa<llvm::AllocaInst>(target) && llvm::all_of(target->users(), is_no_read);
    }
    return noted_access(read) || (llvm::isa<LoadInst>(read) && read.use_empty());
}

void StoredValues::start_again(bool follows_integers) {
    loads_.clear();
    follows_pointers_ = false;
    follows_integers_ = follows_integers;
}

const StoredLoad* StoredValues::find(const LoadInst& load) const {
    const auto found = loads_.find(&load);
    if (found == loads_.end()) return nullptr;
    const std::optional<StoredLoad>& stored = found->second;
    return stored ? &*stored : nullptr;
}

std::optional<StoredLoad> StoredValues::locate(const LoadInst& load) {
    const auto reaches = reaches_of(load.getPointerOperand(), load.getDataLayout());
    if (!load.isSimple() || !reaches || reaches->empty()) return std::nullopt;
    StoredLoad stored;
    for (const Reach& reach : *reaches) {
        const std::int64_t count =
            reach.step == 0 ? 1 : (reach.last - reach.first) / reach.step + 1;
        const bool is_open = reach.is_open || count > max_entries;
        if (!llvm::isa<llvm::Argument, llvm::GlobalVariable, LoadInst>(reach.base) ||
            reach.first < 0 || (is_open && (reach.step == 0 || reach.varies_with_thread())))
            return std::nullopt;
        const Origins origins = pointers_.origins_of_base(reach.base);
        if (origins.is_private || !origins.requirements.empty()) return std::nullopt;
        if (origins.arrays.size() == 1)
            stored.bases.emplace_back(reach.base, *origins.arrays.begin());
        stored.is_open |= is_open;
        for (const unsigned container : origins.arrays) {
            if (arrays_[container].is_rest()) {
                stored.rest = container;
                continue;
            }
            for (std::int64_t i = 0; i < (is_open ? open_entries : count); i++) {
                const auto offset = std::uint64_t(reach.first + i * reach.step);
                const auto is_same = [&](const StoredLoad::Entry& entry) {
                    return entry.container == container && entry.offset == offset;
                };
                if (llvm::none_of(stored.entries, is_same))
                    stored.entries.push_back({container, offset});
            }
        }
    }
    if (stored.entries.empty() || stored.entries.size() > max_entries) return std::nullopt;
    return stored;
}

void StoredValues::name_entries(StoredLoad& stored) {
    for (StoredLoad::Entry& entry : stored.entries) {
        Array& container = arrays_[entry.container];
        entry.name = options_.stored_name
                         ? options_.stored_name(arrays_, {entry.container, entry.offset})
                         : container.name + "+" + std::to_string(entry.offset);
        if (!container.memory_name.empty()) continue;
        std::string name = container.symbol.empty() ? "*" + container.name : container.name;
        while (llvm::any_of(arrays_, [&](const Array& each) { return each.memory_name == name; }))
            name += "'";
        container.memory_name = name;
    }
}

unsigned StoredValues::array_at(const MemoryPlace& place, const std::string& name) {
    auto found = llvm::find_if(arrays_, [&](const Array& array) { return array.place == place; });
    if (found == arrays_.end()) {
        found = arrays_.emplace(arrays_.end());
        found->name = name;
        found->place = place;
    }
    return found - arrays_.begin();
}

const StoredLoad* StoredValues::follow_pointer(const LoadInst& load) {
    if (!follows_pointers_) return nullptr;
    // While its address is traced, the load counts as not followed. That ends a walk along a list.
    if (!loads_.try_emplace(&load).second || !is_used_as_array(load)) return find(load);
    std::optional<StoredLoad> stored = locate(load);
    if (!stored) return nullptr;
    name_entries(*stored);
    for (StoredLoad::Entry& entry : stored->entries)
        entry.array = array_at({entry.container, entry.offset}, entry.name);
    if (stored->is_open && !stored->rest) {
        const unsigned container = stored->entries.front().container;
        stored->rest = array_at({container, std::nullopt}, arrays_[container].name + "[...]");
    }
    loads_[&load] = std::move(stored);
    return find(load);
}

bool StoredValues::holds_pointers(unsigned container) const {
    return llvm::any_of(arrays_, [&](const Array& array) {
        return array.place && array.place->container == container;
    });
}

/// `if_unsure` is the answer for an access whose offsets have no bounds.
bool StoredValues::may_touch(const MemoryAccess& access, unsigned container, std::uint64_t offset,
                             std::uint64_t size, bool if_unsure) {
    if (!pointers_.origins(access.pointer).arrays.count(container)) return false;
    const auto reaches = reaches_of(access.pointer, access.instruction->getDataLayout());
    if (!reaches || !access.size) return if_unsure;
    const auto width = std::int64_t(*access.size);
    return llvm::any_of(*reaches, [&](const Reach& reach) {
        if (!pointers_.origins(reach.base).arrays.count(container)) return false;
        if (!llvm::isa<llvm::Argument, llvm::GlobalVariable, LoadInst>(reach.base))
            return if_unsure;
        return reach.meets(width, std::int64_t(offset), std::int64_t(size)) &&
               (if_unsure || !reach.is_open);
    });
}

/// A device's replica has a translated pointer, so its bytes must not be read as data. The runtime
/// finds all writes to them in the footprint, and only the plain ones are told here.
void StoredValues::check_pointer(unsigned index, const std::vector<MemoryAccess>& accesses,
                                 std::vector<Requirement>& requirements) {
    const std::optional<MemoryPlace> place = arrays_[index].place;
    if (!place || !place->offset) return;
    for (const MemoryAccess& access : accesses) {
        const bool reads = access.kind == AccessKind::read;
        const auto* load = llvm::dyn_cast<LoadInst>(access.instruction);
        if (reads && (leaves_no_trace(*access.instruction) || (load && find(*load)))) continue;
        if (may_touch(access, place->container, *place->offset, pointer_size, reads)) {
            requirements.push_back({reads ? Need::pointer_as_data : Need::pointer_changed,
                                    quoted(arrays_[index].name),
                                    inline_stack(*access.instruction)});
        }
    }
}

/// Guesses whether a kernel of this file writes the integer, by its variable or its struct's type.
bool StoredValues::is_computed(const LoadInst& load, const StoredLoad::Entry& entry) {
    if (!fixed_writes_) {
        fixed_writes_.emplace();
        for (const llvm::Function& function : *load.getModule()) {
            if (function.getCallingConv() != llvm::CallingConv::PTX_Kernel) continue;
            for (const llvm::Instruction& write : llvm::instructions(function)) {
                const llvm::Value* address = written_address(write);
                if (!address) continue;
                for (const Reach& reach :
                     reaches_of(address, load.getDataLayout()).value_or(Reaches()))
                    if (reach.is_fixed()) fixed_writes_->emplace_back(&write, reach);
            }
        }
    }
    // A tag names the type that is accessed, and the struct around it if there is one.
    const llvm::MDNode* tag = load.getMetadata(llvm::LLVMContext::MD_tbaa);
    const bool is_member = tag && tag->getOperand(0) != tag->getOperand(1);
    return llvm::any_of(*fixed_writes_, [&](const auto& each) {
        const auto& [write, reach] = each;
        const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(reach.base);
        if (std::uint64_t(reach.first) != entry.offset || llvm::isa<llvm::AllocaInst>(reach.base) ||
            (variable ? variable->getName() : "") != arrays_[entry.container].symbol)
            return false;
        const llvm::MDNode* other = write->getMetadata(llvm::LLVMContext::MD_tbaa);
        return variable || !is_member || (other ? other == tag : entry.offset != 0);
    });
}

/// An integer is not followed where that would mostly cost waits and gain nothing: among the data
/// that the kernel writes, in a long table, or as a flag by itself.
void StoredValues::follow_integer(const LoadInst& load, const std::vector<MemoryAccess>& accesses) {
    std::optional<StoredLoad> stored = locate(load);
    if (!stored || (stored->is_open && stored->bases.size() != 1)) return;
    const std::uint64_t size = load.getType()->getIntegerBitWidth() / 8;
    std::vector<StoredLoad::Entry> computed;
    for (const StoredLoad::Entry& entry : stored->entries) {
        const Array& container = arrays_[entry.container];
        const auto writes_it = [&](const MemoryAccess& access) {
            return access.kind != AccessKind::read &&
                   may_touch(access, entry.container, entry.offset, size, true);
        };
        if (container.is_constant ? !holds_pointers(entry.container)
                                  : options_.stored_integers == StoredIntegers::none ||
                                        (stored->is_open && !holds_pointers(entry.container)) ||
                                        (is_flag(load) && container.memory_name.empty()) ||
                                        llvm::any_of(accesses, writes_it))
            return;
        if (!arrays_[entry.container].is_constant && is_computed(load, entry))
            computed.push_back(entry);
    }
    if (!computed.empty() && options_.stored_integers == StoredIntegers::uploaded) return;
    for (const StoredLoad::Entry& entry : computed)
        arrays_[entry.container].computed.insert(entry.offset);
    name_entries(*stored);
    loads_[&load] = std::move(stored);
}

void StoredValues::finish(const llvm::Function& kernel, const std::vector<MemoryAccess>& accesses,
                          std::vector<Requirement>& requirements) {
    std::vector<const LoadInst*> integers;
    for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
        const auto* load = llvm::dyn_cast<LoadInst>(&instruction);
        if (!load || load->use_empty()) continue;
        const llvm::Type* type = load->getType();
        if (type->isPointerTy()) follow_pointer(*load);
        if (follows_integers_ && type->isIntegerTy() &&
            llvm::is_contained({8U, 16U, 32U, 64U}, type->getIntegerBitWidth()))
            integers.push_back(load);
    }
    for (unsigned index = 0; index < arrays_.size(); index++)
        check_pointer(index, accesses, requirements);
    // A flag is followed only beside other stored values, so flags come last.
    std::stable_partition(integers.begin(), integers.end(),
                          [](const LoadInst* load) { return !is_flag(*load); });
    for (const LoadInst* load : integers) follow_integer(*load, accesses);
}

}  // namespace gpupart::analysis
