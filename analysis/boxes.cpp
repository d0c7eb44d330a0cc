#include "analysis/boxes.h"

#include <algorithm>
#include <set>

#include "analysis/isl_support.h"
#include "analysis/names.h"

namespace gpupart::analysis {
namespace {

constexpr unsigned max_pieces = 36;
/// Larger factors could overflow an Int in generated code.
constexpr Int max_factor = Int(1) << 40;

void gather_parameters(const Polynomial& value, const TermTable& terms, std::set<TermId>& found) {
    for (const TermId id : value.terms())
        if (terms[id].uniform) found.insert(id);
}

void gather_parameters(const Constraint& constraint, const TermTable& terms,
                       std::set<TermId>& found) {
    gather_parameters(constraint.value, terms, found);
    for (const Constraint& part : constraint.parts) gather_parameters(part, terms, found);
}

std::vector<TermId> parameters_of(const Shape& shape, const TermTable& terms) {
    std::set<TermId> found;
    for (const Polynomial& limit : shape.limits) gather_parameters(limit, terms, found);
    for (const Constraint& constraint : shape.constraints)
        gather_parameters(constraint, terms, found);
    return {found.begin(), found.end()};
}

bool is_convex(const Constraint& constraint) {
    return constraint.kind != ConditionKind::any && constraint.kind != ConditionKind::nonzero &&
           std::all_of(constraint.parts.begin(), constraint.parts.end(), is_convex);
}

}  // namespace

class Projection::Solver {
public:
    Solver(const Shape& shape, bool wants_exactness, unsigned long operations, TermTable& terms,
           Names& names)
        : isl_(operations),
          terms_(terms),
          names_(names),
          variables_(shape.variables),
          parameters_(parameters_of(shape, terms)),
          space_(isl_, parameters_, variables_, names),
          is_exact_(wants_exactness) {
        known_ = shadow_on_parameters(pieces_of(known_facts()).front());
        isl::set limits = space_.universe();
        for (const Polynomial& limit : shape.limits)
            limits = limits.intersect(space_.nonnegative(limit));
        const isl::set domain = constrain(limits, shape.constraints);

        isl::set image = domain.apply(space_.image(shape.coordinates, ""));
        if (count_pieces(image) > 1) image = image.coalesce();
        for (const isl::basic_set& piece : pieces_of(image))
            if (!piece.intersect_params(known_).is_empty())
                boxes_.push_back(box_around(piece, shape.coordinates.size()));
        guards_ = domain.gist(limits.intersect_params(known_));
    }

    const std::vector<Box>& boxes() const { return boxes_; }

    std::string map_text(const Shape& shape, const Layout& layout, const std::string& array) const {
        std::set<TermId> parameters(parameters_.begin(), parameters_.end());
        std::vector<Polynomial> subscripts;
        for (std::size_t i = 0; i < layout.subscripts.size(); i++) {
            subscripts.push_back(shape.coordinates[i] +
                                 linearize(layout.subscripts[i].shift, terms_));
            gather_parameters(subscripts.back(), terms_, parameters);
        }
        isl_ctx_reset_operations(isl_.get());
        const TermSpace space(isl_, {parameters.begin(), parameters.end()}, variables_, names_);
        return to_text(space.image(subscripts, array).intersect_domain(guards_));
    }

private:
    /// What holds of the parameters in every launch.
    isl::set known_facts() const {
        isl::set facts = space_.universe();
        const auto add = [&](const Polynomial& fact) {
            facts = facts.intersect(space_.nonnegative(fact));
        };
        for (const TermId id : parameters_) {
            const Term& term = terms_[id];
            if (term.range.lo > -unbounded) add(id - Polynomial(term.range.lo));
            if (term.range.hi < unbounded) add(term.range.hi - Polynomial(id));
            for (const TermId other : parameters_)
                if (term.kind == TermKind::lowest && terms_[other].kind == TermKind::highest &&
                    terms_[other].operands == term.operands)
                    add(other - Polynomial(id));
        }
        return facts;
    }

    /// Convex constraints go first, since they prune the pieces of the others. One that would make
    /// too many pieces is left out.
    isl::set constrain(isl::set domain, const std::vector<Constraint>& constraints) {
        for (const Constraint& constraint : constraints)
            if (is_convex(constraint)) domain = restrict(domain, constraint);
        for (const Constraint& constraint : constraints) {
            if (is_convex(constraint)) continue;
            const isl::set narrowed = restrict(domain, constraint);
            if (count_pieces(narrowed) <= max_pieces)
                domain = narrowed;
            else
                is_exact_ = false;
        }
        return domain;
    }

    isl::set restrict(const isl::set& domain, const Constraint& constraint) const {
        const auto positive = [&](const Polynomial& value) {
            return space_.nonnegative(value - Int(1));
        };
        switch (constraint.kind) {
        case ConditionKind::nonnegative:
            return domain.intersect(space_.nonnegative(constraint.value));
        case ConditionKind::zero:
            return domain.intersect(space_.zero(constraint.value));
        case ConditionKind::nonzero:
            return prune(
                domain.intersect(positive(constraint.value).unite(positive(-constraint.value))));
        case ConditionKind::any: {
            isl::set result = isl::set::empty(domain.space());
            for (const Constraint& part : constraint.parts)
                result = result.unite(restrict(domain, part));
            return prune(result);
        }
        default: {
            isl::set result = domain;
            for (const Constraint& part : constraint.parts) result = restrict(result, part);
            return result;
        }
        }
    }

    /// Without the pieces that no launch has a point in.
    isl::set prune(const isl::set& set) const {
        isl::set result = isl::set::empty(set.space());
        for (const isl::basic_set& piece : pieces_of(set))
            if (!piece.intersect_params(known_).is_empty()) result = result.unite(piece);
        return count_pieces(result) > 1 ? result.coalesce() : result;
    }

    Box box_around(const isl::basic_set& piece, unsigned dimensions) const {
        Box box{{}, {}, is_exact_ && !has_existentials(piece)};
        const isl::basic_set nonempty = shadow_on_parameters(piece);
        const isl::basic_set launches = nonempty.intersect(known_);
        const auto is_safe = [&box](const TermSpace::Row& row) {
            const bool fits = row.rest.largest_factor() < max_factor;
            box.is_exact = box.is_exact && fits;
            return fits;
        };

        isl::basic_set product = as_tuple(known_);
        for (unsigned i = 0; i < dimensions; i++) {
            const isl::basic_set shadow = simplify_within(shadow_on(piece, i), launches);
            product = flat_product(product, shadow);
            Interval& interval = box.intervals.emplace_back();
            for (const TermSpace::Row& row : space_.rows(shadow))
                if (is_safe(row)) add_row(row, interval, box);
        }
        // Where an interval is empty by itself, no condition has to say so.
        const isl::basic_set conditions = simplify_within(nonempty, shadow_on_parameters(product));
        for (const TermSpace::Row& row : space_.rows(conditions))
            if (is_safe(row)) add_condition(row, box);
        box.is_exact = box.is_exact && product.intersect_params(conditions).is_subset(piece);
        return box;
    }

    static void add_condition(const TermSpace::Row& row, Box& box) {
        box.conditions.push_back(
            {row.is_equality ? ConditionKind::zero : ConditionKind::nonnegative, row.rest});
    }

    static void add_row(const TermSpace::Row& row, Interval& interval, Box& box) {
        if (row.factor == 0) return add_condition(row, box);
        const Limit limit{row.factor > 0 ? -row.rest : row.rest, magnitude(row.factor)};
        if (row.factor > 0 || row.is_equality) interval.lower.push_back(limit);
        if (row.factor < 0 || row.is_equality) interval.upper.push_back(limit);
    }

    IslContext isl_;  // First, so that it outlives every isl object.
    TermTable& terms_;
    Names& names_;
    std::vector<TermId> variables_, parameters_;
    TermSpace space_;
    bool is_exact_;
    isl::basic_set known_;
    isl::set guards_;  ///< The domain, less what the limits imply.
    std::vector<Box> boxes_;
};

Projection::Projection(const Shape& shape, bool wants_exactness, unsigned long operations,
                       TermTable& terms, Names& names) {
    try {
        solver_ = std::make_unique<Solver>(shape, wants_exactness, operations, terms, names);
    } catch (const isl::exception&) {
        throw TooComplex();
    }
}

Projection::~Projection() = default;

const std::vector<Box>& Projection::boxes() const { return solver_->boxes(); }

std::string Projection::map_text(const Shape& shape, const Layout& layout,
                                 const std::string& array) const {
    try {
        return solver_->map_text(shape, layout, array);
    } catch (const isl::exception&) {
        throw TooComplex();
    }
}

}  // namespace gpupart::analysis
