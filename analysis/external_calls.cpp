#include "analysis/external_calls.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "analysis/accesses.h"
#include "analysis/prepare/external_functions.h"
#include "analysis/prepare/tables.h"
#include "analysis/survey/calls.h"
#include "analysis/survey/pointers.h"
#include "gpupart/calls.h"

namespace gpupart::analysis {
namespace {

using llvm::Value;

constexpr int unfollowed = gpupart::CallArgument::unfollowed;

std::vector<llvm::CallBase*> external_calls_in(llvm::Function& kernel) {
    std::vector<llvm::CallBase*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(kernel))
        if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
            call && is_external_call(*call))
            calls.push_back(call);
    return calls;
}

/// The argument or variable that a pointer is derived from. Null if that is not one.
Value* start_of(const Value* pointer) {
    const Value* object = sole_object(pointer);
    const auto* field = llvm::dyn_cast_if_present<llvm::LoadInst>(object);
    const auto place = field ? parameter_place(field->getPointerOperand()) : std::nullopt;
    const bool is_start = llvm::isa_and_present<llvm::Argument, llvm::GlobalVariable>(object) ||
                          (place && place->is_exact);
    return is_start ? const_cast<Value*>(object) : nullptr;
}

/// Lists the arguments whose values matter. False if a pointer may lead to several arrays, unless
/// the shared view serves it.
bool list_arguments(const llvm::CallBase& call, PointerTracer& pointers, ExternalCall& result) {
    for (const llvm::Use& use : call.args()) {
        const unsigned parameter = call.getArgOperandNo(&use);
        if (use->getType()->isIntegerTy() && use->getType()->getIntegerBitWidth() <= 64)
            result.arguments.push_back({parameter, -1, 0, use->getType()->getIntegerBitWidth()});
        if (!use->getType()->isPointerTy()) continue;
        const Origins& origins = pointers.origins(use);
        const auto is_variable = [&](ArrayIndex index) {
            return !pointers.stored().array(index).symbol.empty();
        };
        if (origins.is_unfollowed() && !has_obstacle(origins.requirements) &&
            llvm::none_of(origins.arrays, is_variable)) {
            result.arguments.push_back({parameter, unfollowed, 0, 64});
            continue;
        }
        if (!origins.requirements.empty()) return false;
        if (origins.arrays.empty()) continue;
        if (origins.arrays.size() > 1 || !start_of(use)) return false;
        result.arguments.push_back({parameter, int(*origins.arrays.begin()), 0, 64});
    }
    return true;
}

/// Analyses a copy of the kernel in which each listed argument is a subscript.
void find_values(llvm::Function& kernel, Options options, ExternalCalls& calls) {
    llvm::ValueToValueMapTy copies;
    llvm::Function& copy = *llvm::CloneFunction(&kernel, copies);
    std::vector<std::pair<llvm::GlobalVariable*, CallArgument*>> tables;
    const llvm::scope_exit erase([&] {
        copy.eraseFromParent();
        for (const auto& [table, argument] : tables) {
            table->removeDeadConstantUsers();
            table->eraseFromParent();
        }
    });
    for (const auto& [call, listed] : llvm::zip_equal(external_calls_in(copy), calls.list)) {
        llvm::IRBuilder<> builder(call);
        for (CallArgument& argument : listed.arguments) {
            if (argument.array == unfollowed) continue;
            Value* value = call->getArgOperand(argument.parameter);
            const auto number = [&](Value* pointer) {
                return builder.CreatePtrToInt(pointer, builder.getInt64Ty());
            };
            value = argument.array < 0 ? builder.CreateSExt(value, builder.getInt64Ty())
                                       : builder.CreateSub(number(value), number(start_of(value)));
            auto* table = new llvm::GlobalVariable(*kernel.getParent(), builder.getInt8Ty(), false,
                                                   llvm::GlobalValue::ExternalLinkage, nullptr,
                                                   "values_" + llvm::Twine(tables.size()));
            tables.emplace_back(table, &argument);
            builder.CreateLoad(builder.getInt8Ty(), builder.CreatePtrAdd(table, value));
        }
    }
    if (tables.empty()) return;

    options.gives_verdicts = false;
    options.stored_integers = StoredIntegers::none;
    KernelAnalysis analysis = analyze_accesses(copy, options, Gaps::keep);
    for (const auto& [table, argument] : tables) {
        const auto is_table = [name = table->getName()](const Array& each) {
            return each.symbol == name;
        };
        argument->values = llvm::find_if(analysis.arrays, is_table) - analysis.arrays.begin();
    }
    calls.values = std::move(analysis.footprint);
}

/// Whether an expression of a probe needs the value of a pointer.
bool reads_pointer(const Expression& expression) {
    if (expression.kind != Expression::Kind::argument)
        return llvm::any_of(expression.operands, reads_pointer);
    return std::stoul(expression.operands[0].text) % probe_parameters == 0;
}

}  // namespace

void find_external_calls(llvm::Function& kernel, const Options& options, KernelAnalysis& result) {
    if (!has_need(result.requirements, Need::external_call) ||
        (has_obstacle(result.requirements) && any_hides_memory(result.requirements)))
        return;
    // The survey has listed all these arrays already.
    std::vector<Array> arrays;
    PointerTracer pointers(options, arrays);
    if (llvm::none_of(result.arrays, [](const Array& array) { return array.place.has_value(); }))
        pointers.start_again(/*follows_integers=*/false);
    arrays = result.arrays;
    std::vector<Requirement> hidden;
    for (const llvm::CallBase* call : external_calls_in(kernel)) {
        const llvm::StringRef symbol = call->getCalledFunction()->getName();
        result.calls.list.push_back(
            {symbol.str(), llvm::demangle(symbol), inline_stack(*call), {}});
        ExternalCall& listed = result.calls.list.back();
        if (!list_arguments(*call, pointers, listed))
            hidden.push_back({Need::passed_pointer, quoted(listed.name), listed.where});
    }
    if (hidden.empty()) find_values(kernel, options, result.calls);
    const auto has_values = [](const CallArgument& each) { return each.array != unfollowed; };
    for (const ExternalCall& call : result.calls.list)
        if (hidden.empty() && llvm::any_of(call.arguments, has_values) &&
            result.calls.values.arrays.empty())
            hidden.push_back({Need::unknown_call, quoted(call.name), call.where});
    llvm::append_range(result.requirements, hidden);
    mark_constants(result.arrays, result.calls.values.definitions);
}

void hide_pointer_tests(llvm::Function& probe) {
    for (llvm::Instruction& instruction : llvm::instructions(probe)) {
        auto* test = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
        if (!test || !test->isEquality() || !test->getOperand(0)->getType()->isPointerTy())
            continue;
        const Value* object = sole_object(test->getOperand(0));
        if (!object || object != sole_object(test->getOperand(1)))
            test->replaceAllUsesWith(
                llvm::IRBuilder<>(test).CreateFreeze(llvm::PoisonValue::get(test->getType())));
    }
}

void check_probe(KernelAnalysis& result) {
    std::vector<Requirement>& requirements = result.requirements;
    for (const InlineStack& read : result.grid_reads)
        requirements.push_back({Need::grid_read_elsewhere, {}, read});
    for (const Array& array : result.arrays)
        if (array.handle) requirements.push_back({Need::handle_loaded});
    for (const AccessGroup& group : result.groups.groups)
        if (group.kind == GroupKind::stores)
            requirements.push_back(
                {Need::stores_elsewhere, quoted(result.arrays[group.array].name)});
    for (const FootprintFormula* formula : {&result.footprint, &result.calls.values})
        if (llvm::any_of(formula->definitions,
                         [](const Definition& each) { return reads_pointer(each.value); }))
            requirements.push_back({Need::address_elsewhere});
    for (const Requirement& each : std::vector(requirements))
        if (service_of(each.need) == Service::communicates ||
            (service_of(each.need) == Service::shows_addresses && each.part_of != Need::recursion))
            requirements.push_back({Need::view_elsewhere, describe(each.need, each.subject).message,
                                    each.where, each.part_of});
}

bool cooperates(const llvm::Function& kernel) {
    return llvm::any_of(llvm::instructions(kernel), [](const llvm::Instruction& instruction) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        if (call && !llvm::isa<llvm::MemIntrinsic>(call) && effects_of(*call).cooperates)
            return true;
        return llvm::any_of(instruction.operand_values(), [](const Value* operand) {
            llvm::SmallVector<const Value*> objects;
            if (operand->getType()->isPointerTy()) llvm::getUnderlyingObjects(operand, objects);
            return llvm::any_of(objects, [](const Value* object) {
                return object->getType()->getPointerAddressSpace() ==
                           llvm::NVPTXAS::ADDRESS_SPACE_SHARED &&
                       !is_probe_result(*object);
            });
        });
    });
}

}  // namespace gpupart::analysis
