// Writes the structures of runtime/sim/abi.h into a module, as arrays of 64-bit words.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include <cstdint>

namespace gpupart::simcc {

class Words {
public:
    explicit Words(llvm::Module& module)
        : module_(module), word_(llvm::Type::getInt64Ty(module.getContext())) {}

    template <typename T>
    llvm::Constant* number(T value) const {
        return llvm::ConstantInt::get(word_, static_cast<std::uint64_t>(value));
    }

    llvm::Constant* address(llvm::Constant* pointer) const {
        return llvm::ConstantExpr::getPtrToInt(pointer, word_);
    }

    llvm::Constant* string(llvm::StringRef text) {
        llvm::Constant*& known = strings_[text];
        if (known == nullptr)
            known = address(add(llvm::ConstantDataArray::getString(module_.getContext(), text)));
        return known;
    }

    llvm::GlobalVariable* array(llvm::ArrayRef<llvm::Constant*> words) const {
        return add(llvm::ConstantArray::get(llvm::ArrayType::get(word_, words.size()), words));
    }

    /// A T whose last fields are zero if there are too few words.
    template <typename T>
    llvm::GlobalVariable* structure(llvm::SmallVector<llvm::Constant*> words) const {
        words.resize(sizeof(T) / sizeof(std::uint64_t), number(0));
        return array(words);
    }

private:
    llvm::GlobalVariable* add(llvm::Constant* value) const {
        return new llvm::GlobalVariable(module_, value->getType(), false,
                                        llvm::GlobalValue::PrivateLinkage, value, "sim");
    }

    llvm::Module& module_;
    llvm::IntegerType* word_;
    llvm::StringMap<llvm::Constant*> strings_;
};

}  // namespace gpupart::simcc
