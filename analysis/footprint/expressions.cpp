#include "analysis/footprint/expressions.h"

#include <llvm/ADT/bit.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/ScopedPrinter.h>

#include <algorithm>
#include <map>

namespace gpupart::analysis {
namespace {

using Kind = Expression::Kind;

/// Uniform values within this are computed in an Int without a thought of overflow.
constexpr Int plain_limit = Int(1) << 78;
/// More tests than this are combined into one.
constexpr std::size_t few_checks = 8;

Expression launch_value(const char* which, unsigned axis) {
    return {Kind::launch_value, std::string(which) + "." + "xyz"[axis]};
}

Expression argument(const Term& term, const std::string& type) {
    return {Kind::argument, type, {number(term.index), number(term.offset)}};
}

const char* integer_type(unsigned bits) {
    return bits == 8 ? "signed char" : bits == 16 ? "short" : bits == 32 ? "int" : "long long";
}

Expression literal_range(Range range) {
    return library("Range", {number(range.lo), number(range.hi)});
}

Expression chain(const std::string& symbol, std::vector<Expression> parts) {
    Expression result = std::move(parts.front());
    for (std::size_t i = 1; i < parts.size(); i++)
        result = operation(symbol, pair_of(std::move(result), std::move(parts[i])));
    return result;
}

/// Negative, zero or positive.
int compare(const Expression& a, const Expression& b) {
    if (a.kind != b.kind) return a.kind < b.kind ? -1 : 1;
    if (const int order = a.text.compare(b.text)) return order;
    if (a.operands.size() != b.operands.size())
        return a.operands.size() < b.operands.size() ? -1 : 1;
    for (std::size_t i = 0; i < a.operands.size(); i++)
        if (const int order = compare(a.operands[i], b.operands[i])) return order;
    return 0;
}

/// The halves keep a long list shallow, which compilers need.
Expression hull(llvm::ArrayRef<Expression> ranges) {
    if (ranges.size() == 1) return ranges.front();
    const std::size_t half = ranges.size() / 2;
    return library("hull", pair_of(hull(ranges.take_front(half)), hull(ranges.drop_front(half))));
}

void collect_variables(const Expression& expression, std::set<std::string>& used) {
    if (expression.kind == Kind::variable) used.insert(expression.text);
    for (const Expression& operand : expression.operands) collect_variables(operand, used);
}

void collect_variables(const BoxFormula& box, std::set<std::string>& used) {
    const auto collect = [&used](const auto&... parts) { (collect_variables(parts, used), ...); };
    for (const Expression& condition : box.conditions) collect(condition);
    collect(box.offset);
    for (const SpanFormula& span : box.spans)
        collect(span.stride, span.first, span.last, span.runs.value_or(number(0)));
    if (box.clamp) collect(box.clamp->begin, box.clamp->end);
}

}  // namespace

bool operator<(const Expression& a, const Expression& b) { return compare(a, b) < 0; }

Expression number(Int value) {
    if (value < 0) return operation("-", {number(-value)});
    if (value >= unbounded) return library("unbounded");
    if (value <= signed_range(64).hi) return {Kind::literal, to_string(value)};
    if (value <= unsigned_range(64).hi)
        return library("Int", {{Kind::literal, to_string(value) + "u"}});
    const Expression high = operation("<<", {library("Int", {number(value >> 32)}), number(32)});
    return plus(high, number(value & unsigned_range(32).hi));
}

Expression library(const std::string& name, std::vector<Expression> operands) {
    return {Kind::library, name, std::move(operands)};
}

Expression operation(const std::string& symbol, std::vector<Expression> operands) {
    return {Kind::operation, symbol, std::move(operands)};
}

Expression list(std::vector<Expression> elements) { return {Kind::list, "", std::move(elements)}; }

Expression member(Expression range, const char* name) {
    return {Kind::member, name, {std::move(range)}};
}

Expression plus(Expression a, Expression b) {
    if (b == number(0)) return a;
    if (a == number(0)) return b;
    if (b.kind == Kind::operation && b.text == "-" && b.operands.size() == 1)
        return operation("-", pair_of(std::move(a), std::move(b.operands[0])));
    return operation("+", pair_of(std::move(a), std::move(b)));
}

Expression truth(bool holds) { return {Kind::literal, holds ? "true" : "false"}; }

Expression all_hold(const std::vector<Expression>& conditions) {
    return conditions.empty() ? truth(true) : chain("&&", conditions);
}

/// With `cast`, each product is computed in that type of the library.
Expression ExpressionWriter::sum(const Polynomial& value, const std::string& cast) {
    Polynomial::Summands summands = value.summands();
    std::stable_partition(summands.begin(), summands.end(), [](const auto& summand) {
        return summand.second > 0 && !summand.first.empty();
    });
    Expression result = number(0);
    for (const auto& [monomial, factor] : summands) {
        std::vector<Expression> factors;
        if (magnitude(factor) != 1 || monomial.empty())
            factors.push_back(number(magnitude(factor)));
        for (const TermId id : monomial) factors.push_back(term(id));
        for (std::size_t i = 0; i < factors.size() && !cast.empty(); i++)
            if (i == 0 || cast != "Range") factors[i] = library(cast, {factors[i]});
        Expression product = chain("*", std::move(factors));
        result =
            plus(std::move(result), factor < 0 ? operation("-", {product}) : std::move(product));
    }
    return result;
}

Expression ExpressionWriter::value(const Polynomial& value) {
    if (!terms_.is_uniform(value)) return range(value);
    if (within(terms_.range(value), -plain_limit, plain_limit)) return sum(value, "");
    // It is a value of the kernel's, or a part of an address, so its low 64 bits are all there is.
    const Expression low = sum(terms_.modulo(value, 64), "Bits");
    return shared("wide", Definition::Type::integer,
                  member(library("as_signed", {low, number(64)}), "lo"));
}

/// Terms are grouped by their varying factor, so that `block * (width - 2 * halo)` stays tight.
Expression ExpressionWriter::range(const Polynomial& value) {
    const VaryingParts parts = terms_.varying_parts(value);
    Expression result = number(0);
    if (const auto known = ranges_.find(varying_part(value, terms_)); known != ranges_.end()) {
        result = {Kind::variable, known->second};
    } else {
        for (const auto& [varying, factor] : parts)
            if (!varying.empty()) result = plus(result, range_of_part(varying, factor));
    }
    return parts.count({}) ? plus(result, range_of_part({}, parts.at({}))) : result;
}

Expression ExpressionWriter::range_of_part(const Monomial& varying, const Polynomial& factor) {
    const auto exactly = [this](const Polynomial& uniform) {
        const bool is_small = within(terms_.range(uniform), -plain_limit, plain_limit);
        return sum(uniform, is_small ? "" : "Range");
    };
    if (varying.empty()) return exactly(factor);
    const bool is_negated = factor.content() < 0;
    const Polynomial size = is_negated ? -factor : factor;
    std::vector<Expression> factors;
    for (const TermId id : varying) factors.push_back(term(id));
    if (size != Int(1)) factors.push_back(exactly(size));
    const Expression product = chain("*", factors);
    return is_negated ? operation("-", {product}) : product;
}

/// Gives a sum of varying parts a variable, for all later uses.
void ExpressionWriter::share_range(const Polynomial& varying) {
    if (varying.summands().size() > 1 && !ranges_.count(varying))
        ranges_.emplace(varying, shared("index", Definition::Type::range, range(varying)).text);
}

/// Lets `gx` stand for `block_x * block_dim_x + thread_x`. That is only done where no summands
/// fall together once the names in it are written out, since their range might then be tighter.
void ExpressionWriter::remember_range(TermId named) {
    const Polynomial& operand = terms_[named].operands[0];
    if (operand.degree() > 2 || operand != varying_part(operand, terms_)) return;
    Polynomial expanded;
    std::size_t parts = 0;
    for (const auto& [varying, factor] : terms_.varying_parts(operand)) {
        const auto inner = varying.size() == 1 && factor == Int(1) ? expansions_.find(varying[0])
                                                                   : expansions_.end();
        const Polynomial part =
            inner != expansions_.end() ? inner->second : Polynomial(varying, 1) * factor;
        parts += terms_.varying_parts(part).size();
        expanded += part;
    }
    if (terms_.varying_parts(expanded).size() != parts) return;
    ranges_.emplace(expanded, names_.of(named));
    expansions_.emplace(named, std::move(expanded));
}

/// The hull of the values' ranges. That of `a + c`, `a + d`, `b + c` and `b + d` is the hull of a
/// and b plus the hull of c and d, so a stencil costs the sum of its widths and not their product.
Expression ExpressionWriter::hull_of(const std::vector<Polynomial>& values) {
    // Taking the greatest factor first takes each value's subscripts in the same order.
    const auto by_factor = [](const auto& a, const auto& b) { return a.second < b.second; };
    std::map<std::pair<Monomial, Polynomial>, std::set<Polynomial>> rests;
    std::vector<Expression> hulls;
    for (const Polynomial& value : values) {
        VaryingParts parts = terms_.varying_parts(value);
        parts.erase(Monomial());
        if (parts.empty()) {
            hulls.push_back(range(value));
            continue;
        }
        const auto& [varying, factor] = *std::max_element(parts.begin(), parts.end(), by_factor);
        rests[{varying, factor}].insert(value - Polynomial(varying, 1) * factor);
    }
    std::map<std::set<Polynomial>, std::vector<Expression>> leads;
    for (const auto& [lead, rest] : rests)
        leads[rest].push_back(range_of_part(lead.first, lead.second));
    for (const auto& [rest, some] : leads)
        hulls.push_back(plus(hull(some), hull_of({rest.begin(), rest.end()})));
    return hulls.size() > 1 ? shared("extent", Definition::Type::range, hull(hulls))
                            : hulls.front();
}

Expression ExpressionWriter::end(const Polynomial& value, bool is_upper) {
    return terms_.is_uniform(value) ? this->value(value)
                                    : member(range(value), is_upper ? "hi" : "lo");
}

Expression ExpressionWriter::comparison(ConditionKind kind, const Polynomial& uniform) {
    const char* symbol = kind == ConditionKind::nonnegative ? ">="
                         : kind == ConditionKind::zero      ? "=="
                                                            : "!=";
    if (!within(terms_.range(uniform), -plain_limit, plain_limit)) {
        const bool is_linear = uniform.degree() <= 1 && uniform.largest_factor() < (Int(1) << 40);
        // The two sides fit 64 bits, but their difference may not.
        if (!is_linear)
            return operation(symbol, {library("Int", {sum(uniform, "WideBits")}), number(0)});
    }
    Polynomial left;
    for (const auto& [monomial, factor] : uniform.summands())
        if (factor > 0) left += Polynomial(monomial, factor);
    return operation(symbol, {sum(left, ""), sum(left - uniform, "")});
}

Expression ExpressionWriter::condition(ConditionId id) {
    const Condition& condition = terms_[id];
    if (condition.parts.empty()) return comparison(condition.kind, condition.value);
    if (terms_.leaves(id).size() > 64) throw TooComplex();
    const auto parts =
        mapped(condition.parts, [this](ConditionId part) { return this->condition(part); });
    return chain(condition.kind == ConditionKind::all ? "&&" : "||", parts);
}

std::vector<Expression> ExpressionWriter::checks(const Assumptions& assumptions) {
    auto known = checks_.find(assumptions);
    if (known == checks_.end()) known = checks_.emplace(assumptions, tests_of(assumptions)).first;
    return known->second;
}

std::vector<Expression> ExpressionWriter::tests_of(const Assumptions& assumptions) {
    std::map<Polynomial, std::pair<Int, Int>> limits;
    for (const Assumption& assumption : assumptions) {
        // Of `x - 1` and `x + 1` only x is evaluated.
        const Int shift = assumption.value.constant_part();
        auto& [lo, hi] =
            limits.try_emplace(assumption.value - shift, -unbounded, unbounded).first->second;
        if (assumption.lo > -unbounded) lo = greatest(lo, assumption.lo - shift);
        if (assumption.hi < unbounded) hi = least(hi, assumption.hi - shift);
    }
    // Nor is x evaluated twice for `x - n` and `x + n`.
    std::map<Polynomial, unsigned> uses;
    for (const auto& [value, allowed] : limits) uses[varying_part(value, terms_)]++;
    std::map<std::pair<Int, Int>, std::vector<Polynomial>> by_limits;
    for (const auto& [value, allowed] : limits)
        if (!within(terms_.range(value), allowed.first, allowed.second))
            by_limits[allowed].push_back(value);

    std::vector<Expression> result;
    for (const auto& [allowed, values] : by_limits) {
        const auto add = [&, &allowed = allowed](Expression checked) {
            result.push_back(shared("fits", Definition::Type::flag,
                                    library("within", {std::move(checked), number(allowed.first),
                                                       number(allowed.second)})));
        };
        if (values.size() > few_checks) {
            add(hull_of(values));
            continue;
        }
        for (const Polynomial& value : values) {
            const Polynomial varying = varying_part(value, terms_);
            if (uses[varying] > 1) share_range(varying);
            add(range(value));
        }
    }
    if (result.size() <= few_checks) return result;
    return {shared("all_fit", Definition::Type::flag, all_hold(result))};
}

Expression ExpressionWriter::shared(const std::string& stem, Definition::Type type,
                                    Expression value) {
    const auto [entry, is_new] = shared_.try_emplace({type, value});
    if (is_new) {
        entry->second = names_.fresh(stem);
        definitions_.push_back({entry->second, type, std::move(value)});
    }
    return {Kind::variable, entry->second};
}

Expression ExpressionWriter::term(TermId id) {
    const Term& term = terms_[id];
    if (term.kind == TermKind::lowest || term.kind == TermKind::highest)
        return end(term.operands[0], term.kind == TermKind::highest);
    if (!defined_.count(id)) {
        Expression value = define(term);
        const auto type = term.kind == TermKind::real ? Definition::Type::real
                          : term.uniform              ? Definition::Type::integer
                                                      : Definition::Type::range;
        definitions_.push_back({names_.of(id), type, std::move(value)});
        defined_.insert(id);
        if (term.kind == TermKind::named && !term.uniform) remember_range(id);
    }
    return {Kind::variable, names_.of(id)};
}

Expression ExpressionWriter::define(const Term& term) {
    const auto as_needed = [&](Expression range) {
        return term.uniform ? member(std::move(range), "lo") : range;
    };
    switch (term.kind) {
    case TermKind::argument:
        return argument(term, integer_type(term.bits));
    case TermKind::least_constant:
    case TermKind::greatest_constant:
        return member(library("constant_values", {{Kind::variable, "launch"},
                                                  {Kind::constant, term.function},
                                                  number(term.bits / 8),
                                                  number(term.offset),
                                                  number(term.index)}),
                      term.kind == TermKind::least_constant ? "lo" : "hi");
    case TermKind::block_dim:
        return launch_value("block", term.index);
    case TermKind::grid_dim:
        return launch_value("grid", term.index);
    case TermKind::thread_index:
        return library("Range", {number(0), value(terms_.geometry(TermKind::block_dim, term.index) -
                                                  Polynomial(1))});
    case TermKind::block_index:
        return library("Range", {launch_value("begin", term.index),
                                 operation("-", {launch_value("end", term.index), number(1)})});
    case TermKind::counter:
    case TermKind::opaque:
        return define_bounded(term);
    case TermKind::real:
    case TermKind::to_integer:
        return define_real(term);
    case TermKind::named:
        return value(term.operands[0]);
    case TermKind::as_signed:
    case TermKind::as_unsigned:
        return as_needed(library(term.kind == TermKind::as_signed ? "as_signed" : "as_unsigned",
                                 {value(term.operands[0]), number(term.bits)}));
    case TermKind::select:
        if (!term.uniform)
            return library("hull", {value(term.operands[0]), value(term.operands[1])});
        return operation(
            "?", {condition(term.condition), value(term.operands[0]), value(term.operands[1])});
    default: {
        const auto written = [this](const Polynomial& operand) { return value(operand); };
        const Expression call =
            library(evaluator_function(term.kind), mapped(term.operands, written));
        return term.kind == TermKind::least || term.kind == TermKind::greatest ? call
                                                                               : as_needed(call);
    }
    }
}

Expression ExpressionWriter::define_bounded(const Term& term) {
    if (!term.bound) return literal_range(term.range);
    const Bound& bound = *term.bound;
    // An overflow is bounded by its own value, which its check needs too.
    const bool is_one_value = bound.lower == bound.upper && !terms_.is_uniform(bound.lower);
    if (is_one_value) share_range(varying_part(bound.lower, terms_));
    Expression limits = is_one_value
                            ? range(bound.lower)
                            : library("Range", {end(bound.lower, false), end(bound.upper, true)});
    const std::vector<Expression> conditions = checks(bound.checks);
    if (conditions.empty()) return limits;
    return operation("?", {chain("&&", conditions), limits, literal_range(term.range)});
}

Expression ExpressionWriter::define_real(const Term& term) {
    if (term.kind == TermKind::real && term.function.empty())
        return argument(term, term.bits == 32 ? "float" : "double");
    if (term.function == "constant")
        return {Kind::literal,
                llvm::to_string(llvm::format("%.17e", llvm::bit_cast<double>(term.offset)))};
    std::vector<Expression> operands;
    for (const Polynomial& operand : term.operands) {
        const auto id = operand.as_term();
        operands.push_back(id && terms_[*id].kind == TermKind::real ? this->term(*id)
                                                                    : value(operand));
    }
    return library(term.kind == TermKind::real ? term.function : "to_integer", std::move(operands));
}

std::vector<Definition> ExpressionWriter::definitions_for(
    const std::vector<ArrayFormula>& arrays) const {
    std::set<std::string> used;
    for (const ArrayFormula& array : arrays) {
        for (const Expression& assumption : array.assumptions) collect_variables(assumption, used);
        for (const BoxFormula& box : array.boxes) collect_variables(box, used);
        if (const auto& texels = array.texels) collect_variables(list(texels->scalings), used);
    }
    return definitions_of(std::move(used));
}

std::vector<Definition> ExpressionWriter::definitions_for(
    const std::vector<Expression>& expressions) const {
    std::set<std::string> used;
    for (const Expression& expression : expressions) collect_variables(expression, used);
    return definitions_of(std::move(used));
}

std::vector<Definition> ExpressionWriter::definitions_of(std::set<std::string> used) const {
    std::vector<Definition> result;
    for (const Definition& definition : llvm::reverse(definitions_)) {
        if (!used.count(definition.name)) continue;
        collect_variables(definition.value, used);
        result.push_back(definition);
    }
    std::reverse(result.begin(), result.end());
    return result;
}

}  // namespace gpupart::analysis
