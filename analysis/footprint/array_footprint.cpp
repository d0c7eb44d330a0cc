#include "analysis/footprint/array_footprint.h"

#include <algorithm>

#include "analysis/footprint/digits.h"

namespace gpupart::analysis {
namespace {

Expression tightest(const std::vector<Expression>& ends, bool is_upper) {
    Expression result = ends.empty() ? number(is_upper ? unbounded : -unbounded) : ends.front();
    for (std::size_t i = 1; i < ends.size(); i++)
        result = library(is_upper ? "least" : "greatest", {result, ends[i]});
    return result;
}

/// The tightest of some limits, plus a shift.
Expression tightest(const std::vector<Limit>& limits, bool is_upper, const Polynomial& shift,
                    ExpressionWriter& writer) {
    if (limits.size() == 1 && limits.front().denominator == 1)
        return plus(writer.linear(limits.front().numerator + shift.constant_part()),
                    writer.value(shift - shift.constant_part()));
    const auto rounded = [&](const Limit& limit) {
        Expression value = writer.linear(limit.numerator);
        if (limit.denominator == 1) return value;
        return library(is_upper ? "floor_div" : "ceil_div", {value, number(limit.denominator)});
    };
    Expression end = tightest(mapped(limits, rounded), is_upper);
    return limits.empty() ? end : plus(std::move(end), writer.value(shift));
}

std::vector<Expression> conditions_of(const Box& box, ExpressionWriter& writer) {
    return mapped(box.conditions, [&](const Constraint& condition) {
        return writer.comparison(condition.kind, condition.value);
    });
}

}  // namespace

void ArrayFootprint::add(AccessKind kind, const AffineAccess& access, const Cover& cover,
                         std::uint64_t size) {
    assumptions_.insert(access.assumptions.begin(), access.assumptions.end());
    const std::vector<Int> extents(access.layout.subscripts.size(), 0);
    placements_.push_back(
        {kind, &cover, access.layout, extents, access.clamp_shift, access.address_limits, size});
}

bool ArrayFootprint::add_certain(const AffineAccess& store, const Cover& cover,
                                 std::uint64_t size) {
    // An address limit is a byte offset, so it would keep a part of a store that overlaps the last
    // one.
    const bool overlaps = store.address_limits.spacing != 0 && store.address_limits.spacing < size;
    if (!store.exact_if || store.clamp_shift || overlaps ||
        llvm::none_of(cover.boxes, [](const Box& box) { return box.is_exact; }))
        return false;
    add(AccessKind::must_write, store, cover, size);
    placements_.back().conditions = *store.exact_if;
    return true;
}

void ArrayFootprint::rely_on(AccessKind kind, const Assumptions& checks) {
    assumptions_.insert(checks.begin(), checks.end());
    if (!checks.empty()) checked_.insert(kind);
}

void ArrayFootprint::add_interval(AccessKind kind, const Polynomial& address, std::uint64_t size) {
    stretches_.push_back({kind, address, size});
}

/// Extends a over b if b is the next shift along one subscript, as the reads of a stencil are.
bool ArrayFootprint::join(Placement& a, const Placement& b, std::size_t along) {
    if (a.kind != AccessKind::read || b.kind != AccessKind::read || a.cover != b.cover ||
        a.clamp_shift || b.clamp_shift || a.size != b.size || a.layout.offset != b.layout.offset ||
        along >= a.extents.size())
        return false;
    for (std::size_t i = 0; i < a.extents.size(); i++) {
        const Subscript& left = a.layout.subscripts[i];
        const Subscript& right = b.layout.subscripts[i];
        const bool lines_up = i == along
                                  ? right.shift == left.shift + (a.extents[i] + 1)
                                  : right.shift == left.shift && a.extents[i] == b.extents[i];
        if (left.stride != right.stride || !lines_up) return false;
    }
    a.extents[along] += b.extents[along] + 1;
    return true;
}

void ArrayFootprint::join_neighbours() {
    std::size_t dimensions = 0;
    for (const Placement& placement : placements_)
        dimensions = std::max(dimensions, placement.extents.size());
    for (std::size_t along = dimensions; along-- > 0;) {
        std::vector<Placement> joined;
        for (Placement& next : placements_) {
            for (auto other = joined.begin(); other != joined.end();) {
                const bool follows = join(*other, next, along);
                if (follows) next = *other;
                other = follows || join(next, *other, along) ? joined.erase(other) : other + 1;
            }
            joined.push_back(std::move(next));
        }
        placements_ = std::move(joined);
    }
}

std::optional<ClampFormula> ArrayFootprint::clamp_by_digits(const Placement& placement,
                                                            const TermTable& terms,
                                                            ExpressionWriter& writer) {
    Polynomial address = placement.layout.offset;
    for (const Subscript& subscript : placement.layout.subscripts)
        address += subscript.stride * (subscript.varying + subscript.shift);
    std::optional<Expression> starts = range_by_digits(address, terms, writer);
    if (!starts) return std::nullopt;
    for (const auto& [subscript, extent] :
         llvm::zip(placement.layout.subscripts, placement.extents))
        if (extent > 0)
            starts = plus(*starts,
                          library("hull", {number(0), writer.range(extent * subscript.stride)}));
    const Expression all = writer.shared("starts", Definition::Type::range, *starts);
    return ClampFormula{member(all, "lo"), plus(member(all, "hi"), number(placement.size))};
}

/// A core takes the intervals that it lacks from the cover's sides. Empty if no box of it counts.
std::optional<ProductFormula> ArrayFootprint::place(const Placement& placement, const Box& box,
                                                    bool is_core, ExpressionWriter& writer) {
    const auto counts = [&placement](const Box& part) {
        return placement.kind != AccessKind::must_write || part.is_exact;
    };
    if (!counts(box)) return std::nullopt;
    ProductFormula product;
    BoxFormula& result = product.box;
    result.access = placement.kind;
    result.size = placement.size;
    result.conditions = conditions_of(box, writer);
    for (const Polynomial& condition : placement.conditions)
        result.conditions.push_back(writer.comparison(ConditionKind::nonnegative, condition));

    result.offset = writer.value(placement.layout.offset);
    for (std::size_t i = 0; i < placement.extents.size(); i++) {
        const Subscript& subscript = placement.layout.subscripts[i];
        SideFormula& side = product.sides.emplace_back();
        side.stride = writer.value(subscript.stride);
        const auto add_run = [&](std::vector<Expression> conditions, const Interval& interval) {
            side.runs.insert(
                {std::move(conditions), tightest(interval.lower, false, subscript.shift, writer),
                 tightest(interval.upper, true, subscript.shift + placement.extents[i], writer)});
        };
        if (const std::vector<Box>* parts = is_core ? placement.cover->sides[i] : nullptr) {
            for (const Box& part : *parts)
                if (counts(part)) add_run(conditions_of(part, writer), part.intervals.front());
        } else {
            add_run({}, box.intervals[i]);
        }
        if (side.runs.empty()) return std::nullopt;
    }
    if (const auto& shift = placement.clamp_shift) {
        const Interval& flat = box.intervals.back();
        result.clamp = {tightest(flat.lower, false, *shift, writer),
                        tightest(flat.upper, true, *shift + Int(placement.size), writer)};
    } else if (placement.address_limits.spacing != 0) {
        const auto begin = [&](const Polynomial& first) { return writer.value(first); };
        const auto end = [&](const Polynomial& last) {
            return writer.value(last + Int(placement.size));
        };
        result.clamp = {tightest(mapped(placement.address_limits.first, begin), false),
                        tightest(mapped(placement.address_limits.last, end), true)};
    }
    return product;
}

ArrayFormula ArrayFootprint::formula(const TermTable& terms, ExpressionWriter& writer) {
    join_neighbours();
    ArrayFormula result;
    for (const AccessKind kind : checked_)
        if (!whole_.count(kind)) result.fallback.insert(kind);
    std::size_t boxes = 0;
    for (const Placement& placement : placements_) boxes += placement.cover->boxes.size();
    std::vector<ProductFormula> products;
    for (const Placement& placement : placements_) {
        if (whole_.count(placement.kind)) continue;
        if (placement.kind != AccessKind::must_write) result.fallback.insert(placement.kind);
        const Cover& cover = *placement.cover;
        // A clamp is one interval, so it cannot be a side.
        const bool has_cores = boxes > few_boxes && (!placement.clamp_shift || !cover.sides.back());
        for (const Box& box : has_cores ? cover.cores : cover.boxes) {
            std::optional<ProductFormula> product = place(placement, box, has_cores, writer);
            if (!product) continue;
            // Many reads are cheaper to plan if they unite, which different clamps would prevent.
            if (!product->box.clamp && (!has_cores || placement.kind != AccessKind::read))
                product->box.clamp = clamp_by_digits(placement, terms, writer);
            products.push_back(std::move(*product));
        }
    }
    for (const Stretch& stretch : stretches_) {
        if (whole_.count(stretch.kind)) continue;
        result.fallback.insert(stretch.kind);
        const RunFormula run{
            {}, writer.end(stretch.address, false), writer.end(stretch.address, true)};
        products.push_back(
            {{stretch.kind, {}, number(0), stretch.size, {}, std::nullopt}, {{number(1), {run}}}});
    }
    result.boxes = statements_for(std::move(products), writer);
    llvm::stable_sort(result.boxes,
                      [](const BoxFormula& a, const BoxFormula& b) { return a.access < b.access; });
    if (!result.boxes.empty() || !result.fallback.empty())
        result.assumptions = writer.checks(assumptions_);
    result.whole.assign(whole_.begin(), whole_.end());
    return result;
}

}  // namespace gpupart::analysis
