#include "analysis/inspect/operations.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include "analysis/prepare/undefined.h"
#include "analysis/survey/calls.h"
#include "runtime/common/strings.h"

namespace gpupart::analysis {
namespace {

using common::concat;
using llvm::Instruction;
using llvm::Value;

unsigned width_of(const Value* value) {
    return value->getType()->isPointerTy() ? 64 : value->getType()->getScalarSizeInBits();
}

/// Reads an operand of this width as signed.
std::string as_signed(const std::string& operand, unsigned bits) {
    return bits == 1 ? "-i32(" + operand + ")" : concat("i", bits, "(", operand, ")");
}

Operation with_operands(std::string pattern, const llvm::User& user) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&user);
    Operation operation{std::move(pattern)};
    for (const Value* operand : call ? call->args() : user.operands())
        if (operation.pattern.find(concat("$", operation.operands.size())) != std::string::npos)
            operation.operands.push_back(operand);
    return operation;
}

const char* symbol_of(llvm::CmpInst::Predicate predicate) {
    if (predicate == llvm::CmpInst::ICMP_EQ) return " == ";
    if (predicate == llvm::CmpInst::ICMP_NE) return " != ";
    if (llvm::ICmpInst::isLT(predicate)) return " < ";
    if (llvm::ICmpInst::isGT(predicate)) return " > ";
    return llvm::ICmpInst::isLE(predicate) ? " <= " : " >= ";
}

std::string comparison(const llvm::ICmpInst& compare, bool is_signed) {
    const unsigned bits = width_of(compare.getOperand(0));
    const auto side = [&](unsigned i) {
        const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(compare.getOperand(i));
        const std::string operand = concat("$", i);
        // A plain number reads better, and only the second operand can be left out.
        if (is_signed && i == 1 && constant && constant->getValue().isSignedIntN(31))
            return std::to_string(constant->getSExtValue());
        return is_signed ? as_signed(operand, bits) : operand;
    };
    return side(0) + symbol_of(compare.getPredicate()) + side(1);
}

/// What may overflow or is undefined for some operands goes through inspect::Checks.
std::string arithmetic(const llvm::BinaryOperator& operation) {
    struct Spelling {
        unsigned opcode;
        const char *symbol, *checked;
    };
    constexpr Spelling spellings[] = {
        {Instruction::Add, " + ", "add"},           {Instruction::Sub, " - ", "subtract"},
        {Instruction::Mul, " * ", "multiply"},      {Instruction::UDiv, " / ", "divide"},
        {Instruction::SDiv, " / ", "divide"},       {Instruction::URem, " % ", "remainder"},
        {Instruction::SRem, " % ", "remainder"},    {Instruction::Shl, " << ", "shift_left"},
        {Instruction::LShr, " >> ", "shift_right"}, {Instruction::AShr, " >> ", "shift_right"},
        {Instruction::And, " & ", nullptr},         {Instruction::Or, " | ", nullptr},
        {Instruction::Xor, " ^ ", nullptr}};
    const unsigned opcode = operation.getOpcode(), bits = width_of(&operation);
    const Spelling* spelling =
        llvm::find_if(spellings, [opcode](const Spelling& each) { return each.opcode == opcode; });
    if (bits == 1) {
        if (spelling->checked) return "";
        return opcode == Instruction::And  ? "$0 && $1"
               : opcode == Instruction::Or ? "$0 || $1"
                                           : "$0 != $1";
    }

    const auto* by = llvm::dyn_cast<llvm::ConstantInt>(operation.getOperand(1));
    const bool is_checked = operation.isShift()       ? !by || by->uge(bits)
                            : operation.isIntDivRem() ? !by || !by->getValue().isStrictlyPositive()
                                                      : is_signed_arithmetic(operation);
    if (is_checked && bits < 32) return "";
    const bool is_signed =
        opcode == Instruction::SDiv || opcode == Instruction::SRem || opcode == Instruction::AShr;
    const std::string a = is_signed ? as_signed("$0", bits) : bits < 32 ? "u32($0)" : "$0";
    const std::string b = is_signed ? as_signed("$1", bits) : "$1";
    const std::string text = is_checked ? concat("checks.", spelling->checked, "(", a, ", ", b, ")")
                                        : a + spelling->symbol + b;
    return is_signed || bits < 32 ? concat("u", bits, "(", text, ")") : text;
}

std::string conversion(const llvm::CastInst& cast) {
    const std::string type = type_name(cast.getType());
    switch (cast.getOpcode()) {
    case Instruction::Trunc:
        return type == "bool" ? "($0 & 1U) != 0" : type + "($0)";
    case Instruction::ZExt:
        return type + "($0)";
    case Instruction::SExt:
        return type + "(" + as_signed("$0", width_of(cast.getOperand(0))) + ")";
    default:
        return "";
    }
}

/// `name` is that of a special register: "tid.x".
std::string special_register(llvm::StringRef name) {
    if (name == "warpsize") return "32U";
    if (name == "laneid") return "inspect::lane()";
    const auto [which, rest] = name.split('.');
    const std::string axis = rest.str();
    if (axis != "x" && axis != "y" && axis != "z") return "";
    if (which == "tid") return "u32(threadIdx." + axis + ")";
    if (which == "ntid") return "u32(blockDim." + axis + ")";
    if (which == "ctaid") return "blockIdx." + axis + " + job.begin." + axis;
    return which == "nctaid" ? "job.grid." + axis : "";
}

std::string function_call(const llvm::CallBase& call) {
    const llvm::Function* callee = call.getCalledFunction();
    llvm::StringRef name = callee && callee->isDeclaration() ? callee->getName() : "";
    if (name.consume_front("llvm.nvvm.read.ptx.sreg.")) return special_register(name);
    if (name.consume_front("llvm."))
        name = name.split('.').first;
    else if (!name.consume_front("__nv_"))
        return "";
    if (name == "expect") return "$0";

    const std::string type = type_name(call.getType());
    const unsigned bits = call.arg_empty() ? 0 : width_of(call.getArgOperand(0));
    if (bits < 32) return "";
    const auto is = [&name](std::initializer_list<llvm::StringRef> names) {
        return llvm::is_contained(names, name);
    };
    const std::string a = as_signed("$0", bits), both = a + ", " + as_signed("$1", bits);
    const std::string extreme = name.ends_with("min") ? "inspect::least(" : "inspect::greatest(";
    if (is({"umin", "ullmin", "umax", "ullmax"})) return extreme + "$0, $1)";
    if (is({"min", "smin", "llmin", "max", "smax", "llmax"}))
        return type + "(" + extreme + both + "))";
    if (is({"abs", "llabs"})) return "checks.magnitude($0)";
    if (is({"ctpop"})) return type + (bits == 32 ? "(__popc($0))" : "(__popcll($0))");
    const std::string intrinsic = type + "(__" + name.str() + "(";
    if (is({"popc", "popcll", "brev", "brevll"})) return intrinsic + "$0))";
    if (is({"clz", "clzll", "ffs", "ffsll"})) return intrinsic + a + "))";
    if (is({"umul24", "umulhi", "umul64hi"})) return intrinsic + "$0, $1))";
    return is({"mul24", "mulhi", "mul64hi"}) ? intrinsic + both + "))" : "";
}

std::string pattern_of(const Instruction& instruction) {
    if (llvm::isa<llvm::SelectInst>(instruction)) return "$0 ? $1 : $2";
    if (const auto* compare = llvm::dyn_cast<llvm::ICmpInst>(&instruction))
        return comparison(*compare, compare->isSigned());
    if (const auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(&instruction))
        return arithmetic(*binary);
    if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction)) return conversion(*cast);
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call ? function_call(*call) : "";
}

/// The bytes that a value has been loaded from.
struct Read {
    const Value* pointer;
    std::uint64_t offset, alignment;
};

std::optional<Read> read_of(const Value& value) {
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value)) {
        if (!load->isSimple()) return std::nullopt;
        return Read{load->getPointerOperand(), 0, load->getAlign().value()};
    }
    const auto part_at = [](const Value* whole, std::uint64_t offset) {
        std::optional<Read> read = read_of(*whole);
        if (read)
            *read = {read->pointer, read->offset + offset, llvm::MinAlign(read->alignment, offset)};
        return read;
    };
    if (const auto* lane = llvm::dyn_cast<llvm::ExtractElementInst>(&value)) {
        const auto* index = llvm::dyn_cast<llvm::ConstantInt>(lane->getIndexOperand());
        if (!index || index->uge(lane->getVectorOperandType()->getElementCount().getFixedValue()))
            return std::nullopt;
        return part_at(lane->getVectorOperand(), index->getZExtValue() * width_of(lane) / 8);
    }
    if (const auto* field = llvm::dyn_cast<llvm::ExtractValueInst>(&value)) {
        const Value* whole = field->getAggregateOperand();
        auto* record = llvm::dyn_cast<llvm::StructType>(whole->getType());
        if (!record || field->getNumIndices() != 1) return std::nullopt;
        return part_at(whole, field->getDataLayout().getStructLayout(record)->getElementOffset(
                                  field->getIndices()[0]));
    }
    // The toolkit writes __ldcs and its like in PTX.
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
    if (!call || !call->isInlineAsm() || !call->getType()->isSized()) return std::nullopt;
    const CallEffects effects = effects_of(*call);
    const std::uint64_t size = call->getDataLayout().getTypeStoreSize(call->getType());
    if (!effects.requirements.empty() || effects.accesses.size() != 1 ||
        effects.accesses[0].is_write || effects.accesses[0].size != size ||
        !call->getType()->isIntegerTy())
        return std::nullopt;
    return Read{effects.accesses[0].pointer, 0, size};
}

/// The place of a parameter, or of a field that is loaded from one.
std::optional<ParameterPlace> argument_place(const Value& value) {
    if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(&value)) {
        if (parameter->hasByValAttr()) return std::nullopt;
        return ParameterPlace{parameter, 0, true};
    }
    const std::optional<Read> read = read_of(value);
    std::optional<ParameterPlace> place = read ? parameter_place(read->pointer) : std::nullopt;
    if (!read || !place || !place->is_exact) return std::nullopt;
    place->offset += read->offset;
    const std::uint64_t size = place->parameter->getParent()->getDataLayout().getTypeAllocSize(
        place->parameter->getParamByValType());
    if (place->offset >= size || width_of(&value) / 8 > size - place->offset) return std::nullopt;
    return place;
}

/// A subscript outside the table is the kernel's fault, or belongs to a way that it does not take.
std::optional<Operation> table_entry(const Value& value) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value);
    std::optional<Table> table = load && width_of(load) >= 8 ? table_of(*load) : std::nullopt;
    if (!table) return std::nullopt;
    const std::string offset = table->start ? "($0 - " + literal(table->start, 64) + ")" : "$0";
    const std::size_t last = table->constants.size() + table->arguments.size() - 1;
    return Operation{concat("$t[inspect::least(", offset, " / ", width_of(load) / 8, ", ",
                            literal(last, 64), ")]"),
                     {load->getPointerOperand()},
                     {},
                     {},
                     "entry",
                     std::move(table)};
}

}  // namespace

std::string type_name(const llvm::Type* type) {
    if (type->isPointerTy()) return "u64";
    const unsigned bits = type->isIntegerTy() ? type->getIntegerBitWidth() : 0;
    if (bits == 1) return "bool";
    return llvm::is_contained({8U, 16U, 32U, 64U}, bits) ? concat("u", bits) : "";
}

std::string literal(std::int64_t value, unsigned bits) {
    if (bits == 1) return value ? "true" : "false";
    if (bits < 32 || (value < 0 && value > -(1 << 30))) return concat("u", bits, "(", value, ")");
    return bits == 32 ? concat(std::uint32_t(value), "U") : concat(std::uint64_t(value), "ULL");
}

const Operation* Operations::of(const Value* value) {
    const auto [entry, is_new] = known_.try_emplace(value);
    std::optional<Operation>& operation = entry->second;
    if (is_new && !type_name(value->getType()).empty()) operation = translate(*value);
    return operation ? &*operation : nullptr;
}

std::optional<Operation> Operations::translate(const Value& value) {
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(&value))
        return Operation{literal(constant->getSExtValue(), constant->getBitWidth())};
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(&value)) {
        Operation operation;
        for (const Value* incoming : phi->incoming_values())
            if (!llvm::isa<llvm::UndefValue>(incoming)) operation.operands.push_back(incoming);
        return operation;
    }
    if (value.getType()->isPointerTy() && !llvm::isa<llvm::SelectInst>(value))
        return address(value);
    if (const auto place = argument_place(value)) {
        const InspectorValue argument{place->parameter->getArgNo(), place->offset,
                                      std::max(width_of(&value) / 8, 1U)};
        return Operation{type_name(value.getType()) + "($a)",
                         {},
                         {},
                         argument,
                         pointers_.name_of(*place->parameter, place->offset)};
    }
    if (auto loaded = load(value)) return loaded;
    if (auto entry = table_entry(value)) return entry;

    const auto* instruction = llvm::dyn_cast<Instruction>(&value);
    if (!instruction) return std::nullopt;
    if (llvm::isa<llvm::ICmpInst, llvm::BinaryOperator>(instruction) &&
        (instruction->getOperand(0)->getType()->isPointerTy() ||
         llvm::isa<llvm::PtrToIntOperator>(instruction->getOperand(0))))
        return on_pointers(value);
    std::string pattern = pattern_of(*instruction);
    if (pattern.empty()) return std::nullopt;
    return with_operands(std::move(pattern), *instruction);
}

std::optional<ArrayIndex> Operations::sole_array(const Value* pointer) {
    const Origins& origins = pointers_.origins(pointer);
    if (origins.arrays.size() != 1 || origins.is_private || !origins.requirements.empty())
        return std::nullopt;
    return *origins.arrays.begin();
}

std::optional<Operation> Operations::address(const Value& pointer) {
    const Origins& origins = pointers_.origins(&pointer);
    if (!origins.requirements.empty() ||
        (origins.is_private ? !leads_into_table(&pointer) : origins.arrays.empty()))
        return std::nullopt;
    if (llvm::isa<llvm::Argument, llvm::GlobalVariable, llvm::LoadInst, llvm::AllocaInst>(pointer))
        return Operation{literal(0, 64)};
    if (const auto* cast = llvm::dyn_cast<llvm::AddrSpaceCastOperator>(&pointer))
        return Operation{"$0", {cast->getPointerOperand()}};

    const auto* step = llvm::dyn_cast<llvm::GEPOperator>(&pointer);
    llvm::SmallMapVector<Value*, llvm::APInt, 4> subscripts;
    llvm::APInt offset(64, 0);
    if (!step || !step->collectOffset(layout_, 64, subscripts, offset) || subscripts.size() > 8)
        return std::nullopt;
    Operation operation;
    operation.name = "offset";
    std::vector<std::string> summands;
    const auto add_operand = [&operation](const Value* operand) {
        operation.operands.push_back(operand);
        return concat("$", operation.operands.size() - 1);
    };
    const Operation* start = of(step->getPointerOperand());
    if (!start || start->pattern != literal(0, 64))
        summands.push_back(add_operand(step->getPointerOperand()));
    for (const auto& [subscript, scale] : subscripts) {
        std::string text = add_operand(subscript);
        if (width_of(subscript) < 64) text = "u64(" + as_signed(text, width_of(subscript)) + ")";
        summands.push_back(scale == 1 ? text : text + " * " + literal(scale.getSExtValue(), 64));
    }
    if (offset != 0 || summands.empty()) summands.push_back(literal(offset.getSExtValue(), 64));
    operation.pattern = llvm::join(summands, " + ");
    return operation;
}

std::optional<Operation> Operations::load(const Value& value) {
    const std::optional<Read> read = read_of(value);
    const std::optional<ArrayIndex> array = read ? sole_array(read->pointer) : std::nullopt;
    const unsigned size = width_of(&value) / 8;
    if (!read || !array || size == 0) return std::nullopt;
    const std::string parts = read->alignment < size ? concat(", u", 8 * read->alignment) : "";
    const std::string offset = read->offset ? " + " + literal(read->offset, 64) : "";
    return Operation{concat("inspect::load<u", 8 * size, parts, ">($s, $0", offset, ")"),
                     {read->pointer},
                     array,
                     {},
                     pointers_.stored().array(*array).name};
}

/// Pointers into one array are compared and subtracted as their offsets are. Whether an argument is
/// null is told by its bytes.
std::optional<Operation> Operations::on_pointers(const Value& value) {
    const auto& instruction = llvm::cast<Instruction>(value);
    const auto* compare = llvm::dyn_cast<llvm::ICmpInst>(&value);
    const Value *a = instruction.getOperand(0), *b = instruction.getOperand(1);
    if (compare && compare->isEquality() && llvm::isa<llvm::ConstantPointerNull>(b)) {
        const auto place = argument_place(*a);
        if (!place) return std::nullopt;
        return Operation{concat("$a", symbol_of(compare->getPredicate()), "0"),
                         {},
                         {},
                         InspectorValue{place->parameter->getArgNo(), place->offset, 8}};
    }
    if (!a->getType()->isPointerTy()) {
        if (instruction.getOpcode() != Instruction::Sub || width_of(a) != 64 ||
            !llvm::isa<llvm::PtrToIntOperator>(b))
            return std::nullopt;
        a = llvm::cast<llvm::User>(a)->getOperand(0);
        b = llvm::cast<llvm::User>(b)->getOperand(0);
    }
    if (!sole_array(a) || sole_array(a) != sole_array(b)) return std::nullopt;
    return Operation{compare ? comparison(*compare, /*is_signed=*/true) : "$0 - $1", {a, b}};
}

/// The value and what it is computed from, as far as these lie inside the loop.
std::vector<const Value*> Operations::inputs_in(const Value* value, const llvm::Loop& loop) {
    llvm::SetVector<const Value*, std::vector<const Value*>> inputs;
    if (!loop.isLoopInvariant(value)) inputs.insert(value);
    for (std::size_t i = 0; i < inputs.size(); i++)
        if (const Operation* operation = of(inputs[i]))
            for (const Value* operand : operation->operands)
                if (!loop.isLoopInvariant(operand)) inputs.insert(operand);
    return inputs.takeVector();
}

bool Operations::varies_in(const Value* value, const llvm::Loop& loop) {
    return llvm::any_of(inputs_in(value, loop), llvm::IsaPred<llvm::PHINode>);
}

bool Operations::scans_in(const Value* value, const llvm::Loop& loop) {
    return llvm::any_of(inputs_in(value, loop), [&](const Value* input) {
        return of(input) && of(input)->source && varies_in(input, loop);
    });
}

}  // namespace gpupart::analysis
