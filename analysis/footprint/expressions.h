// Writes polynomials, and the terms in them, as expressions of a footprint formula.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/footprint/affine_access.h"
#include "analysis/result/footprint_formula.h"
#include "analysis/symbolic/names.h"

namespace gpupart::analysis {

/// The order is arbitrary, but it does not depend on addresses.
bool operator<(const Expression& a, const Expression& b);

/// Each term gets a definition when it is first used.
class ExpressionWriter {
public:
    ExpressionWriter(TermTable& terms, Names& names) : terms_(terms), names_(names) {}

    /// An Int for a uniform polynomial, else the evaluator's Range for the partition.
    Expression value(const Polynomial& value);
    /// The same, except that a uniform value saturates where `value` keeps its low bits.
    Expression range(const Polynomial& value);
    /// A uniform polynomial of degree one with small factors, which an Int always holds.
    Expression linear(const Polynomial& uniform) { return sum(uniform, ""); }
    /// A double for a term of the kind `real`.
    Expression real(const Polynomial& value) { return term(value.terms().front()); }
    /// The least or the greatest value in the partition.
    Expression end(const Polynomial& value, bool is_upper);
    Expression comparison(ConditionKind kind, const Polynomial& uniform);
    /// The condition must be on uniform values.
    Expression condition(ConditionId id);
    /// Tests that all hold if the assumptions do.
    std::vector<Expression> checks(const Assumptions& assumptions);
    /// A variable for a value that the boxes of a kernel often share, such as a test or a stride.
    Expression shared(const std::string& stem, Definition::Type type, Expression value);

    /// The definitions that a formula's arrays, or some expressions, use.
    std::vector<Definition> definitions_for(const std::vector<ArrayFormula>& arrays) const;
    std::vector<Definition> definitions_for(const std::vector<Expression>& expressions) const;

private:
    std::vector<Definition> definitions_of(std::set<std::string> used) const;
    std::vector<Expression> tests_of(const Assumptions& assumptions);
    Expression term(TermId id);
    Expression define(const Term& term);
    Expression define_bounded(const Term& term);
    Expression define_real(const Term& term);
    Expression range_of_part(const Monomial& varying, const Polynomial& factor);
    Expression hull_of(const std::vector<Polynomial>& values);
    void share_range(const Polynomial& varying);
    void remember_range(TermId named);
    Expression sum(const Polynomial& value, const std::string& cast);

    TermTable& terms_;
    Names& names_;
    std::set<TermId> defined_;
    std::vector<Definition> definitions_;
    std::map<std::pair<Definition::Type, Expression>, std::string> shared_;
    std::map<Assumptions, std::vector<Expression>> checks_;
    /// The variables that hold the range of a sum, so that it is not computed again.
    std::map<Polynomial, std::string> ranges_;
    std::map<TermId, Polynomial> expansions_;  ///< These write out the named terms in `ranges_`.
};

Expression number(Int value);
Expression library(const std::string& name, std::vector<Expression> operands = {});
Expression operation(const std::string& symbol, std::vector<Expression> operands);
Expression list(std::vector<Expression> elements);
Expression member(Expression range, const char* name);
Expression plus(Expression a, Expression b);
Expression truth(bool holds);
Expression all_hold(const std::vector<Expression>& conditions);

}  // namespace gpupart::analysis
