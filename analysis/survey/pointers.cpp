#include "analysis/survey/pointers.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "analysis/survey/calls.h"
#include "analysis/survey/lookups.h"

namespace gpupart::analysis {
namespace {

constexpr std::uint64_t pointer_size = 8;

/// Calls `visit(offset, type)` for a type and all that it is made of, outermost first.
template <typename Visit>
void for_each_part(llvm::Type* type, std::uint64_t offset, const llvm::DataLayout& layout,
                   Visit& visit) {
    visit(offset, type);
    if (auto* record = llvm::dyn_cast<llvm::StructType>(type)) {
        const llvm::StructLayout* fields = layout.getStructLayout(record);
        for (unsigned i = 0; i < record->getNumElements(); i++)
            for_each_part(record->getElementType(i), offset + fields->getElementOffset(i), layout,
                          visit);
    } else if (auto* array = llvm::dyn_cast<llvm::ArrayType>(type)) {
        const std::uint64_t step = layout.getTypeAllocSize(array->getElementType());
        for (std::uint64_t i = 0; i < array->getNumElements(); i++)
            for_each_part(array->getElementType(), offset + i * step, layout, visit);
    }
}

/// The pointers that a pointer is derived from by arithmetic, casts and choices.
llvm::SmallVector<const llvm::Value*, 2> derived_from(const llvm::Value* pointer) {
    if (llvm::isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator, llvm::BitCastOperator,
                  llvm::FreezeInst>(pointer))
        return {llvm::cast<llvm::User>(pointer)->getOperand(0)};
    if (const auto* choice = llvm::dyn_cast<llvm::SelectInst>(pointer))
        return {choice->getTrueValue(), choice->getFalseValue()};
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(pointer))
        return {phi->incoming_values().begin(), phi->incoming_values().end()};
    if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(pointer);
        call && call->getIntrinsicID() == llvm::Intrinsic::ptrmask)
        return {call->getArgOperand(0)};
    return {};
}

/// The offsets of the fields of 64 bits that `size` bytes at `place` may overlap, of those whose
/// type is wanted.
std::vector<std::uint64_t> word_fields(const ParameterPlace& place, std::uint64_t size,
                                       bool (*is_wanted)(const llvm::Type*)) {
    const auto reach = bytes_within_reach(place, size);
    std::vector<std::uint64_t> offsets;
    auto collect = [&](std::uint64_t offset, llvm::Type* part) {
        if (is_wanted(part) && offset < reach.second && offset + pointer_size > reach.first)
            offsets.push_back(offset);
    };
    for_each_part(place.parameter->getParamByValType(), 0,
                  place.parameter->getParent()->getDataLayout(), collect);
    return offsets;
}

/// What two uses of one handle have in common. A gather reads all that another lookup there does.
HandleUse united(const HandleUse& a, const HandleUse& b) {
    const bool agree = a.shape == b.shape && (a.unit == b.unit || a.lookup == Lookup::surface);
    return {std::max(a.lookup, b.lookup), agree ? a.shape : TexelShape::mixed, a.unit};
}

}  // namespace

bool holds_address(const llvm::Constant& constant) {
    if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(&constant))
        return global->getAddressSpace() != llvm::NVPTXAS::ADDRESS_SPACE_SHARED;
    return llvm::any_of(constant.operands(), [](const llvm::Value* part) {
        return !llvm::isa<llvm::Constant>(part) || holds_address(*llvm::cast<llvm::Constant>(part));
    });
}

std::optional<ParameterPlace> parameter_place(const llvm::Value* address) {
    llvm::SmallVector<const llvm::GEPOperator*> steps;
    for (; llvm::isa<llvm::GEPOperator>(address); address = steps.back()->getPointerOperand())
        steps.push_back(llvm::cast<llvm::GEPOperator>(address));
    const auto* parameter = llvm::dyn_cast<llvm::Argument>(address);
    if (!parameter || !parameter->hasByValAttr()) return std::nullopt;

    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> subscripts;
    llvm::APInt offset(64, 0);
    for (const llvm::GEPOperator* step : steps)
        if (!step->collectOffset(parameter->getParent()->getDataLayout(), 64, subscripts, offset))
            return std::nullopt;
    const bool is_bumped = llvm::any_of(steps, [](const llvm::GEPOperator* step) {
        return step->getNumIndices() > 0 && !llvm::isa<llvm::Constant>(step->getOperand(1));
    });
    return ParameterPlace{parameter, offset.getZExtValue(), subscripts.empty(), is_bumped};
}

std::pair<std::uint64_t, std::uint64_t> bytes_within_reach(const ParameterPlace& place,
                                                           std::uint64_t size) {
    const llvm::DataLayout& layout = place.parameter->getParent()->getDataLayout();
    llvm::Type* type = place.parameter->getParamByValType();

    // A run-time subscript stays inside the array that it starts in, if it starts in one.
    std::uint64_t begin = place.is_exact ? place.offset : 0;
    std::uint64_t end = place.is_exact ? place.offset + size : layout.getTypeAllocSize(type);
    bool is_narrowed = false;
    auto narrow = [&](std::uint64_t offset, llvm::Type* part) {
        const std::uint64_t part_end = offset + layout.getTypeAllocSize(part);
        const bool holds =
            place.offset >= offset && place.offset < part_end + (place.is_bumped ? 1 : 0);
        if (place.is_exact || !part->isArrayTy() || !holds) return;
        begin = is_narrowed ? std::min(begin, offset) : offset;
        end = is_narrowed ? std::max(end, part_end) : part_end;
        is_narrowed = true;
    };
    for_each_part(type, 0, layout, narrow);
    return {begin, end};
}

std::vector<std::uint64_t> pointer_fields(const ParameterPlace& place, std::uint64_t size) {
    return word_fields(place, size, [](const llvm::Type* type) { return type->isPointerTy(); });
}

const Origins& PointerTracer::origins(const llvm::Value* pointer) {
    const auto [entry, is_new] = origins_.try_emplace(pointer);
    if (!is_new) return entry->second;
    std::set<const llvm::Value*> seen;
    for (llvm::SmallVector<const llvm::Value*> pending = {pointer}; !pending.empty();) {
        const llvm::Value* next = pending.pop_back_val();
        if (!seen.insert(next).second) continue;
        const auto sources = derived_from(next);
        if (sources.empty()) add_source(next, entry->second);
        pending.append(sources);
    }
    return entry->second;
}

void PointerTracer::start_again(bool follows_integers) {
    arrays_.clear();
    origins_.clear();
    stored_.start_again(follows_integers);
}

Origins PointerTracer::origins_of_base(const llvm::Value* base) {
    Origins origins;
    add_source(base, origins);
    return origins;
}

void PointerTracer::add_source(const llvm::Value* source, Origins& origins) {
    const auto* parameter = llvm::dyn_cast<llvm::Argument>(source);
    origins.is_program = origins.is_program || llvm::isa<llvm::Function>(source);
    if (llvm::isa<llvm::ConstantPointerNull, llvm::UndefValue, llvm::Function>(source)) return;
    if (llvm::isa<llvm::AllocaInst>(source) || (parameter && parameter->hasByValAttr()) ||
        (source->getType()->isPointerTy() &&
         source->getType()->getPointerAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED)) {
        origins.is_private = true;
    } else if (parameter) {
        origins.arrays.insert(array_at(*parameter, 0));
    } else if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(source)) {
        add_variable(*variable, origins);
    } else if (const std::optional<LookupCall> lookup = as_lookup(*source)) {
        add_lookup(*lookup, origins);
    } else if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(source)) {
        if (const StoredLoad* stored = stored_.follow_pointer(*load)) {
            for (const StoredLoad::Entry& entry : stored->entries)
                if (entry.array) origins.arrays.insert(*entry.array);
            if (stored->rest) origins.arrays.insert(*stored->rest);
            return;
        }
        const auto place = parameter_place(load->getPointerOperand());
        const auto fields =
            place ? pointer_fields(*place, pointer_size) : std::vector<std::uint64_t>();
        if (!place || fields.empty() || (place->is_exact && fields.front() != place->offset)) {
            const llvm::Value* container = llvm::getUnderlyingObject(load->getPointerOperand());
            origins.requirements.push_back(
                {Need::pointer_loaded, {}, {}, need_of_call_behind(*container)});
            return;
        }
        for (const std::uint64_t offset : fields)
            origins.arrays.insert(array_at(*place->parameter, offset));
    } else {
        const bool is_cast = llvm::Operator::getOpcode(source) == llvm::Instruction::IntToPtr;
        const Need need = is_cast ? Need::pointer_from_number : Need::pointer_loaded;
        origins.requirements.push_back({need, {}, {}, need_of_call_behind(*source)});
    }
}

void PointerTracer::add_lookup(const LookupCall& lookup, Origins& origins) {
    if (!lookup.use) return origins.requirements.push_back({Need::texture, lookup.function});
    const HandleUse& use = *lookup.use;
    for (const llvm::Value* source : sources_of_handle(*lookup.handle)) {
        const auto* constant = llvm::dyn_cast<llvm::Constant>(source);
        if (constant && (constant->isNullValue() || llvm::isa<llvm::UndefValue>(constant)))
            continue;
        const std::vector<ArrayIndex> handles = handles_from(*source);
        if (handles.empty()) origins.requirements.push_back({Need::handle_loaded});
        for (const ArrayIndex index : handles) {
            const HandleUse known = arrays_[index].handle.value_or(use);
            if ((known.lookup == Lookup::surface) != (use.lookup == Lookup::surface))
                origins.requirements.push_back(
                    {Need::texture, "one handle as a texture and a surface"});
            arrays_[index].handle = united(known, use);
            origins.arrays.insert(index);
        }
    }
}

/// The arrays whose handles a value may be. It is empty if they are not all known.
std::vector<ArrayIndex> PointerTracer::handles_from(const llvm::Value& source) {
    if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(&source))
        return {array_at(*parameter, 0)};
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&source);
    std::vector<ArrayIndex> handles;
    if (!load) return handles;
    if (const auto place = parameter_place(load->getPointerOperand())) {
        const auto is_handle = [](const llvm::Type* type) { return type->isIntegerTy(64); };
        for (const std::uint64_t offset : word_fields(*place, pointer_size, is_handle))
            if (!place->is_exact || offset == place->offset)
                handles.push_back(array_at(*place->parameter, offset));
    } else if (const StoredLoad* stored = stored_.follow_pointer(*load); stored && !stored->rest) {
        for (const StoredLoad::Entry& entry : stored->entries)
            if (entry.array) handles.push_back(*entry.array);
    }
    return handles;
}

void PointerTracer::add_variable(const llvm::GlobalVariable& variable, Origins& origins) {
    if (variable.isConstant() && variable.hasInitializer() && !variable.isExternallyInitialized()) {
        origins.is_private = origins.is_program = true;
        if (holds_address(*variable.getInitializer()))
            origins.requirements.push_back({Need::address_table});
        return;
    }
    const std::string symbol = variable.getName().str();
    const std::string name = llvm::demangle(symbol);
    if (variable.getName().starts_with("_ZZ") || variable.getName().starts_with("_ZGV")) {
        origins.requirements.push_back(
            {Need::static_local, quoted(llvm::StringRef(name).rsplit("::").second.str())});
        return;
    }
    auto found = llvm::find_if(arrays_, [&](const Array& array) { return array.symbol == symbol; });
    if (found == arrays_.end()) {
        found = arrays_.emplace(arrays_.end());
        found->name = name;
        found->symbol = symbol;
        found->is_constant = variable.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_CONST;
    }
    origins.arrays.insert(found - arrays_.begin());
}

ArrayIndex PointerTracer::array_at(const llvm::Argument& parameter, std::uint64_t offset) {
    auto found = llvm::find_if(arrays_, [&](const Array& array) {
        return array.field && array.field->parameter == parameter.getArgNo() &&
               array.field->offset == offset;
    });
    if (found == arrays_.end()) {
        found = arrays_.emplace(arrays_.end());
        found->name = name_of(parameter, offset);
        found->field = ParameterField{parameter.getArgNo(), offset};
    }
    return found - arrays_.begin();
}

std::string PointerTracer::name_of(const llvm::Argument& parameter, std::uint64_t offset) const {
    if (options_.field_name) {
        std::string name = options_.field_name({parameter.getArgNo(), offset});
        if (!name.empty()) return name;
    }
    std::string name = parameter.hasName() ? parameter.getName().str()
                                           : "argument" + std::to_string(parameter.getArgNo());
    return parameter.hasByValAttr() ? name + "+" + std::to_string(offset) : name;
}

std::string PointerTracer::describe(const Origins& origins) const {
    std::vector<std::string> names;
    names.reserve(origins.arrays.size());
    for (const ArrayIndex index : origins.arrays) names.push_back(quoted(arrays_[index].name));
    return names.empty() ? "memory behind a loaded pointer" : llvm::join(names, " or ");
}

}  // namespace gpupart::analysis
