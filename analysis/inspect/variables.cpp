#include "analysis/inspect/variables.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

#include "runtime/common/strings.h"

namespace gpupart::analysis {
namespace {

using common::concat;
using llvm::BasicBlock;
using llvm::PHINode;
using llvm::Value;

/// An expression of up to this length is written into its only use.
constexpr std::size_t short_expression = 44;

/// The place of an entry in a list, to which it is added if it is new.
template <typename Entry, typename Equal>
std::size_t place_in(std::vector<Entry>& list, const Entry& entry, Equal equal) {
    const auto found = llvm::find_if(list, [&](const Entry& each) { return equal(each, entry); });
    if (found != list.end()) return found - list.begin();
    list.push_back(entry);
    return list.size() - 1;
}

bool are_same(const InspectorValue& a, const InspectorValue& b) {
    return a.parameter == b.parameter && a.offset == b.offset && a.size == b.size;
}

bool is_passed_to_phi(const Value* value) {
    return llvm::any_of(value->users(), llvm::IsaPred<PHINode>);
}

}  // namespace

std::string as_operand(const std::string& expression) {
    int depth = 0;
    for (const auto& [place, letter] : llvm::enumerate(expression)) {
        depth += int(letter == '(') - int(letter == ')');
        if (depth == 0 && letter == ' ' && expression[place - 1] != ',')
            return "(" + expression + ")";
    }
    return expression;
}

Variables::Variables(const Slice& slice, const Flow& flow, Operations& operations,
                     Inspector& inspector)
    : slice_(slice), operations_(operations), inspector_(inspector) {
    find_unset_phis();
    for (const auto& [value, users] : slice.values) {
        const auto is_after_loop = [&flow, value = value](const BasicBlock* user) {
            return !flow.loops_left(value, user).empty();
        };
        if ((llvm::isa<PHINode>(value) || !operations.of(value)->operands.empty()) &&
            llvm::any_of(users, is_after_loop))
            declare(value, preamble);
    }
}

void Variables::find_unset_phis() {
    const auto is_unset = [this](const Value* value) {
        return llvm::isa<llvm::UndefValue>(value) || unset_.contains(value);
    };
    for (bool changed = true; std::exchange(changed, false);)
        for (const Value* value : llvm::make_first_range(slice_.values))
            if (const auto* phi = llvm::dyn_cast<PHINode>(value))
                if (llvm::any_of(phi->incoming_values(), is_unset))
                    changed |= unset_.insert(phi).second;
}

std::string Variables::new_name(llvm::StringRef hint) {
    std::string name;
    for (const char letter : hint.drop_until(llvm::isAlpha).rtrim("0123456789")) {
        if (llvm::isAlnum(letter))
            name += letter;
        else if (name.back() != '_')
            name += '_';
    }
    if (name.empty()) name = "value";
    return concat(name, name.back() == '_' ? "" : "_", ++count_);
}

const std::string& Variables::name_of(const Value* value) {
    std::string& name = names_[value];
    const std::string& hint = operations_.of(value)->name;
    if (name.empty()) name = new_name(hint.empty() ? value->getName().split('.').first : hint);
    return name;
}

std::string Variables::argument(const InspectorValue& value) {
    return concat("job.values[", place_in(inspector_.values, value, are_same), "]");
}

std::string Variables::table_name(const Table& table, const llvm::Type* type) {
    std::vector<std::string> entries;
    entries.reserve(table.constants.size() + table.arguments.size());
    for (const std::int64_t constant : table.constants)
        entries.push_back(literal(constant, type->getIntegerBitWidth()));
    for (const InspectorValue& field : table.arguments)
        entries.push_back(type_name(type) + "(" + argument(field) + ")");
    const auto [entry, is_new] = constants_.try_emplace("{" + llvm::join(entries, ", ") + "}");
    auto& [initialiser, name] = *entry;
    if (is_new) {
        name = new_name("table");
        preamble.push_back(
            {concat("const ", type_name(type), " ", name, "[] = ", initialiser, ";")});
    }
    return name;
}

std::string Variables::expression(const Value* value) {
    const Operation& operation = *operations_.of(value);
    std::string text;
    for (llvm::StringRef rest = operation.pattern;;) {
        const auto [before, after] = rest.split('$');
        text += before;
        if (after.empty()) return text;
        rest = after.drop_front();
        if (after.front() == 's' && operation.source) {
            const std::size_t place =
                place_in(inspector_.sources, *operation.source, std::equal_to<>());
            text += concat("job.sources[", place, "]");
        } else if (after.front() == 'a' && operation.argument) {
            text += argument(*operation.argument);
        } else if (after.front() == 't' && operation.table) {
            text += table_name(*operation.table, value->getType());
        } else {
            const std::string operand = use(operation.operands[after.front() - '0']);
            const bool stands_alone =
                (text.empty() || before.ends_with("(") || before.ends_with(", ")) &&
                (rest.empty() || rest.front() == ')' || rest.front() == ',');
            text += stands_alone ? operand : as_operand(operand);
        }
    }
}

std::string Variables::plain_use(const Value* value) {
    if (const auto found = names_.find(value); found != names_.end()) return found->second;
    if (llvm::isa<PHINode>(value)) return name_of(value);
    std::string text = expression(value);
    if (!operations_.of(value)->argument) return text;
    const auto [entry, is_new] = constants_.try_emplace(text);
    if (is_new) {
        entry->second = name_of(value);
        preamble.push_back(
            {concat("const ", type_name(value->getType()), " ", entry->second, " = ", text, ";")});
    }
    return entry->second;
}

std::string Variables::use(const Value* value) {
    const std::string text = plain_use(value);
    return unset_.contains(value) ? concat("checks.if_set(", text, ", ", text, "_is_set)") : text;
}

void Variables::declare(const Value* value, Statements& out) {
    if (!declared_.insert(value).second) return;
    out.push_back({concat(type_name(value->getType()), " ", name_of(value), " = {};")});
    if (unset_.contains(value)) out.push_back({"bool " + name_of(value) + "_is_set = false;"});
}

void Variables::compute(const BasicBlock* basic_block, Statements& out) {
    for (const llvm::Instruction& instruction : *basic_block) {
        const auto found = slice_.values.find(&instruction);
        if (found == slice_.values.end() || llvm::isa<PHINode>(instruction) ||
            operations_.of(&instruction)->operands.empty())
            continue;
        const std::string text = expression(&instruction);
        // A phi's variable may have changed by the time at which another phi gets its value.
        if (declared_.contains(&instruction)) {
            out.push_back({name_of(&instruction) + " = " + text + ";"});
        } else if (found->second == std::vector{basic_block} && text.size() <= short_expression &&
                   !is_passed_to_phi(&instruction) && !operations_.of(&instruction)->source) {
            names_[&instruction] = text;
        } else {
            out.push_back({concat("const ", type_name(instruction.getType()), " ",
                                  name_of(&instruction), " = ", text, ";")});
        }
    }
}

std::vector<const PHINode*> Variables::phis_of(const BasicBlock* basic_block) const {
    std::vector<const PHINode*> phis;
    for (const PHINode& phi : basic_block->phis())
        if (slice_.values.contains(&phi)) phis.push_back(&phi);
    return phis;
}

void Variables::declare_phis(const BasicBlock* basic_block, Statements& out) {
    for (const PHINode* phi : phis_of(basic_block)) declare(phi, out);
}

void Variables::pass(const BasicBlock* from, const BasicBlock* to, Statements& out) {
    Statements assignments;
    for (const PHINode* phi : phis_of(to)) {
        const Value* incoming = phi->getIncomingValueForBlock(from);
        const std::string type = type_name(phi->getType());
        // The phis change all at once, so one that takes another's value needs a copy.
        const auto* other = llvm::dyn_cast<PHINode>(incoming);
        const auto before = [&](const std::string& of_type, const std::string& text) {
            if (!other || other->getParent() != to) return text;
            const std::string copy = new_name("last");
            out.push_back({concat("const ", of_type, " ", copy, " = ", text, ";")});
            return copy;
        };
        const bool is_set = !llvm::isa<llvm::UndefValue>(incoming);
        if (unset_.contains(phi)) {
            declare(phi, out);
            const std::string flag = unset_.contains(incoming)
                                         ? before("bool", name_of(incoming) + "_is_set")
                                         : literal(is_set, 1);
            assignments.push_back({name_of(phi) + "_is_set = " + flag + ";"});
        }
        if (!is_set) continue;
        assignments.push_back({concat(declared_.insert(phi).second ? type + " " : "", name_of(phi),
                                      " = ", before(type, plain_use(incoming)), ";")});
    }
    llvm::append_range(out, assignments);
}

}  // namespace gpupart::analysis
