#include "analysis/inspect/tables.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/IntrinsicInst.h>

#include "analysis/prepare/tables.h"
#include "analysis/survey/pointers.h"

namespace gpupart::analysis {
namespace {

using llvm::Value;

constexpr std::uint64_t max_entries = 256;

/// What a local holds if it is filled by one copy of a constant, and is otherwise only loaded from.
const llvm::Constant* contents_of(const llvm::AllocaInst& local) {
    const llvm::MemCpyInst* fill = nullptr;
    for (llvm::SmallVector<const Value*> pointers = {&local}; !pointers.empty();) {
        for (const llvm::User* user : pointers.pop_back_val()->users()) {
            const auto* copy = llvm::dyn_cast<llvm::MemCpyInst>(user);
            if (llvm::isa<llvm::GetElementPtrInst>(user))
                pointers.push_back(user);
            else if (copy && !fill && copy->getRawDest() == &local)
                fill = copy;
            else if (!llvm::isa<llvm::LoadInst>(user))
                return nullptr;
        }
    }
    const auto* length = fill ? llvm::dyn_cast<llvm::ConstantInt>(fill->getLength()) : nullptr;
    if (!length || local.getAllocationSize(local.getDataLayout()) !=
                       llvm::TypeSize::getFixed(length->getZExtValue()))
        return nullptr;
    return initialiser_of(fill->getSource());
}

const llvm::Constant* constant_behind(const Value* pointer) {
    const Value* object = sole_object(pointer);
    const auto* local = llvm::dyn_cast_if_present<llvm::AllocaInst>(object);
    return local ? contents_of(*local) : initialiser_of(object);
}

}  // namespace

bool leads_into_table(const Value* pointer) {
    return parameter_place(pointer) || constant_behind(pointer);
}

std::optional<Table> table_of(const llvm::LoadInst& load) {
    const llvm::DataLayout& layout = load.getDataLayout();
    const unsigned size = layout.getTypeStoreSize(load.getType());
    if (!load.isSimple() || load.getAlign() < size) return std::nullopt;

    Table table;
    if (const auto place = parameter_place(load.getPointerOperand())) {
        const auto [begin, end] = bytes_within_reach(*place, size);
        if (place->is_exact || (end - begin) / size > max_entries) return std::nullopt;
        table.start = llvm::alignTo(begin, size);
        for (std::uint64_t offset = table.start; offset + size <= end; offset += size)
            table.arguments.push_back({place->parameter->getArgNo(), offset, size});
    } else if (const llvm::Constant* contents = constant_behind(load.getPointerOperand())) {
        const std::uint64_t entries = layout.getTypeStoreSize(contents->getType()) / size;
        if (entries > max_entries) return std::nullopt;
        for (std::uint64_t i = 0; i < entries; i++) {
            const auto* entry = llvm::dyn_cast_if_present<llvm::ConstantInt>(
                llvm::ConstantFoldLoadFromConst(const_cast<llvm::Constant*>(contents),
                                                load.getType(), llvm::APInt(64, i * size), layout));
            if (!entry) return std::nullopt;
            table.constants.push_back(entry->getSExtValue());
        }
    }
    if (table.constants.empty() && table.arguments.empty()) return std::nullopt;
    return table;
}

}  // namespace gpupart::analysis
