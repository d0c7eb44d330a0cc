#include "analysis/projector.h"

#include <llvm/ADT/STLExtras.h>

#include <map>
#include <optional>

#include "analysis/factors.h"
#include "analysis/isl_support.h"
#include "analysis/projection.h"

namespace gpupart::analysis {
namespace {

constexpr unsigned long factor_operations = 400000;
constexpr std::chrono::seconds factor_time(1);
constexpr std::size_t max_pieces_of_shape = 128;
/// Generated code has a statement for each box, and runs it for each partition of a launch.
constexpr std::size_t max_boxes_of_kernel = 1000;

/// Each of `boxes` with each of `parts`, whose intervals go to `positions`.
std::vector<Box> product(const std::vector<Box>& boxes, const std::vector<Box>& parts,
                         const std::vector<std::size_t>& positions) {
    std::vector<Box> result;
    for (const Box& box : boxes) {
        for (const Box& part : parts) {
            Box& both = result.emplace_back(box);
            for (const Constraint& condition : part.conditions)
                if (!llvm::is_contained(both.conditions, condition))
                    both.conditions.push_back(condition);
            for (const auto& [position, interval] : llvm::zip(positions, part.intervals))
                both.intervals[position] = interval;
            both.is_exact = both.is_exact && part.is_exact;
        }
    }
    return result;
}

}  // namespace

class Projector::Cache {
public:
    Cache(const Budget& budget, TermTable& terms, Names& names)
        : budget_(budget), isl_(factor_operations), terms_(terms), names_(names) {}

    const Projection& of_shape(const Shape& shape) {
        if (const auto found = shapes_.find(shape); found != shapes_.end()) return found->second;
        const std::vector<Factor> factors = factors_of(shape);
        std::size_t pieces = 1;
        for (const Factor& factor : factors) {
            const Projection& part = of_factor(factor.shape);
            pieces *= std::max<std::size_t>(part.boxes.size(), count_pieces(part.guards));
            if (pieces > max_pieces_of_shape) throw TooComplex();
        }

        isl_.resume();
        const TermSpace space(isl_, parameters_of(shape, terms_), shape.variables, names_);
        Projection whole{{{{}, std::vector<Interval>(shape.coordinates.size()), true}},
                         space.universe()};
        for (const Factor& factor : factors) {
            const Projection& part = of_factor(factor.shape);
            whole.boxes = product(whole.boxes, part.boxes, factor.positions);
            whole.guards = whole.guards.intersect(space.embed(part.guards, factor.shape.variables));
        }
        if (boxes_ + whole.boxes.size() > max_boxes_of_kernel) throw TooComplex();
        boxes_ += whole.boxes.size();
        return shapes_.emplace(shape, std::move(whole)).first->second;
    }

    std::string map_text(const AffineAccess& access, const std::string& array) {
        const isl::set& guards = of_shape(access.shape).guards;
        Shape shifted = access.shape;
        shifted.coordinates.clear();
        for (const Subscript& subscript : access.layout.subscripts)
            shifted.coordinates.push_back(access.shape.coordinates[shifted.coordinates.size()] +
                                          linearize(subscript.shift, terms_));
        isl_.resume();
        const TermSpace space(isl_, parameters_of(shifted, terms_), shifted.variables, names_);
        return to_text(space.image(shifted.coordinates, array).intersect_domain(guards));
    }

private:
    /// A factor that failed is remembered, since it would only fail again.
    const Projection& of_factor(const Shape& factor) {
        const auto [entry, is_new] = factors_.try_emplace(factor);
        std::optional<Projection>& projection = entry->second;
        if (is_new) {
            isl_.resume();
            const Alarm alarm(budget_.share(factor_time), [this] { isl_.interrupt(); });
            projection = project(factor, isl_, terms_, names_);
            if (isl_.has_failed()) projection.reset();
        }
        if (!projection) throw TooComplex();
        return *projection;
    }

    const Budget& budget_;
    IslContext isl_;  // Before every isl object, so that it outlives them.
    TermTable& terms_;
    Names& names_;
    std::map<Shape, std::optional<Projection>> factors_;
    std::map<Shape, Projection> shapes_;
    std::size_t boxes_ = 0;
};

Projector::Projector(const Budget& budget, TermTable& terms, Names& names)
    : cache_(std::make_unique<Cache>(budget, terms, names)) {}

Projector::~Projector() = default;

const std::vector<Box>& Projector::boxes(const Shape& shape) {
    try {
        return cache_->of_shape(shape).boxes;
    } catch (const isl::exception&) {
        throw TooComplex();
    }
}

std::string Projector::map_text(const AffineAccess& access, const std::string& array) {
    try {
        return cache_->map_text(access, array);
    } catch (const isl::exception&) {
        throw TooComplex();
    }
}

}  // namespace gpupart::analysis
