#include "analysis/prepare/tables.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace gpupart::analysis {
namespace {

constexpr std::uint64_t max_entries = 4096;

/// Collects a table's entries. All accesses are aligned to the entry's size, so no entry is made of
/// parts of two. The functions that add entries return false if one may have any value.
class Entries {
public:
    explicit Entries(const llvm::LoadInst& load)
        : type_(load.getType()),
          layout_(load.getDataLayout()),
          size_(layout_.getTypeStoreSize(type_)) {}

    bool is_aligned(llvm::MaybeAlign alignment) const {
        return alignment.valueOrOne().value() >= size_;
    }
    const std::optional<Range>& range() const { return range_; }

    bool add_variable(const llvm::Value* object) {
        auto* contents = const_cast<llvm::Constant*>(initialiser_of(object));
        if (!contents || !is_aligned(llvm::cast<llvm::GlobalVariable>(object)->getAlign()))
            return false;
        const std::uint64_t count = layout_.getTypeAllocSize(contents->getType()) / size_;
        for (std::uint64_t i = 0; i < count; i++)
            if (count > max_entries || !add(llvm::ConstantFoldLoadFromConst(
                                           contents, type_, llvm::APInt(64, i * size_), layout_)))
                return false;
        return true;
    }

    bool add_local(const llvm::AllocaInst& local) {
        if (!is_aligned(local.getAlign())) return false;
        llvm::SmallSetVector<const llvm::Value*, 8> pointers;
        pointers.insert(&local);
        for (std::size_t seen = 0; seen < pointers.size();) {
            const llvm::Value* pointer = pointers[seen++];
            for (const llvm::User* user : pointer->users()) {
                if (llvm::isa<llvm::GetElementPtrInst, llvm::PHINode>(user))
                    pointers.insert(user);
                else if (!add_written(*user, pointer))
                    return false;
            }
        }
        return true;
    }

private:
    bool add(const llvm::Value* entry) {
        const auto* number = llvm::dyn_cast_if_present<llvm::ConstantInt>(entry);
        if (!number || number->getType() != type_) return false;
        const Int value = number->getSExtValue();
        range_ = hull(range_.value_or(value), value);
        return true;
    }

    bool add_written(const llvm::User& user, const llvm::Value* pointer) {
        if (llvm::isa<llvm::LoadInst, llvm::ICmpInst, llvm::LifetimeIntrinsic, llvm::AssumeInst>(
                user))
            return true;
        if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&user))
            return is_aligned(store->getAlign()) && add(store->getValueOperand());

        const auto* range = llvm::dyn_cast<llvm::MemIntrinsic>(&user);
        if (!range) return false;
        if (range->getRawDest() != pointer) return true;
        const auto* length = llvm::dyn_cast<llvm::ConstantInt>(range->getLength());
        if (!length || length->getZExtValue() % size_ != 0 || !is_aligned(range->getDestAlign()))
            return false;
        if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(range))
            return is_aligned(copy->getSourceAlign()) &&
                   add_variable(sole_object(copy->getRawSource()));
        const auto* fill = llvm::dyn_cast<llvm::MemSetInst>(range);
        const auto* byte = fill ? llvm::dyn_cast<llvm::ConstantInt>(fill->getValue()) : nullptr;
        return byte && byte->isZero() && add(llvm::Constant::getNullValue(type_));
    }

    llvm::Type* type_;
    const llvm::DataLayout& layout_;
    std::uint64_t size_;
    std::optional<Range> range_;
};

}  // namespace

const llvm::Value* sole_object(const llvm::Value* pointer) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(pointer, objects);
    return objects.size() == 1 ? objects.front() : nullptr;
}

const llvm::Constant* initialiser_of(const llvm::Value* object) {
    const auto* variable = llvm::dyn_cast_if_present<llvm::GlobalVariable>(object);
    return variable && variable->isConstant() && variable->hasDefinitiveInitializer()
               ? variable->getInitializer()
               : nullptr;
}

std::optional<Range> table_range(const llvm::LoadInst& load) {
    Entries entries(load);
    if (!load.getType()->isIntegerTy() || !entries.is_aligned(load.getAlign())) return std::nullopt;
    const llvm::Value* object = sole_object(load.getPointerOperand());
    const auto* local = llvm::dyn_cast_if_present<llvm::AllocaInst>(object);
    if (!(local ? entries.add_local(*local) : entries.add_variable(object))) return std::nullopt;
    return entries.range();
}

}  // namespace gpupart::analysis
