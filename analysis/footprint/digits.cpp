#include "analysis/footprint/digits.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <vector>

namespace gpupart::analysis {
namespace {

/// A summand `stride * term`, whose term is `index % period / unit`. A leading digit has no period.
struct Digit {
    TermId term;
    Polynomial stride, index, unit;
    std::optional<Polynomial> period;
};

/// The term if it is such a division of something that varies, by a launch value.
const Term* division_in(const Polynomial& value, TermKind kind, const TermTable& terms) {
    const std::optional<TermId> id = value.as_term();
    if (!id) return nullptr;
    const Term& term = terms[*id];
    return term.kind == kind && !term.uniform && terms.is_uniform(term.operands[1]) ? &term
                                                                                    : nullptr;
}

std::optional<Digit> as_digit(TermId id, const Polynomial& stride, const TermTable& terms) {
    if (const Term* outer = division_in(id, TermKind::floor_quotient, terms)) {
        const Polynomial &dividend = outer->operands[0], &unit = outer->operands[1];
        const Term* inner = division_in(dividend, TermKind::floor_remainder, terms);
        if (!inner) return Digit{id, stride, dividend, unit, std::nullopt};
        if (!divide_exactly(inner->operands[1], unit)) return std::nullopt;
        return Digit{id, stride, inner->operands[0], unit, inner->operands[1]};
    }
    const Term* outer = division_in(id, TermKind::floor_remainder, terms);
    if (!outer) return std::nullopt;
    const Polynomial &dividend = outer->operands[0], &count = outer->operands[1];
    const Term* inner = division_in(dividend, TermKind::floor_quotient, terms);
    if (!inner) return Digit{id, stride, dividend, Int(1), count};
    return Digit{id, stride, inner->operands[0], inner->operands[1], inner->operands[1] * count};
}

/// The leading digit and those that follow it without a gap.
std::vector<Digit> chain_from(const Digit& leading, std::vector<Digit> others) {
    std::vector<Digit> chain = {leading};
    const auto is_next = [&](const Digit& digit) {
        return digit.index == leading.index && digit.period == chain.back().unit;
    };
    for (auto next = llvm::find_if(others, is_next); next != others.end();
         next = llvm::find_if(others, is_next)) {
        chain.push_back(*next);
        others.erase(next);
    }
    return chain;
}

}  // namespace

std::optional<Expression> range_by_digits(const Polynomial& address, const TermTable& terms,
                                          ExpressionWriter& writer) {
    std::vector<Digit> digits;
    for (const auto& [varying, stride] : terms.varying_parts(address)) {
        if (varying.size() != 1) continue;
        if (const std::optional<Digit> digit = as_digit(varying.front(), stride, terms))
            digits.push_back(*digit);
    }
    for (const Digit& leading : digits) {
        if (leading.period || !terms.is_predictable(leading.index)) continue;
        const std::vector<Digit> chain = chain_from(leading, digits);
        if (chain.size() < 2) continue;
        Polynomial rest = address;
        std::vector<Expression> places;
        for (const Digit& digit : chain) {
            rest -= digit.stride * digit.term;
            places.push_back(list({writer.range(digit.unit), writer.range(digit.stride)}));
        }
        const Expression sum =
            library("sum_of_digits", {writer.range(leading.index), list(places)});
        return plus(writer.shared("digits", Definition::Type::range, sum), writer.range(rest));
    }
    return std::nullopt;
}

}  // namespace gpupart::analysis
