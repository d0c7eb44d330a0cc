// Collects the accesses to one array, and writes them as boxes of a footprint formula.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "analysis/footprint/box_products.h"
#include "analysis/footprint/boxes.h"

namespace gpupart::analysis {

class ArrayFootprint {
public:
    /// `cover` is that of the access's shape, and must outlive this object.
    void add(AccessKind kind, const AffineAccess& access, const Cover& cover, std::uint64_t size);
    /// Adds the exact boxes of a store as must-writes. False if it has none.
    bool add_certain(const AffineAccess& store, const Cover& cover, std::uint64_t size);
    /// Everything between the least and the greatest address that the evaluator finds.
    void add_interval(AccessKind kind, const Polynomial& address, std::uint64_t size);
    void assume(const Assumption& assumption) { assumptions_.insert(assumption); }
    /// If a check fails, accesses of this kind may touch the whole array.
    void rely_on(AccessKind kind, const Assumptions& checks);
    const Assumptions& assumptions() const { return assumptions_; }
    void add_whole(AccessKind kind) { whole_.insert(kind); }

    ArrayFormula formula(const TermTable& terms, ExpressionWriter& writer);

private:
    struct Placement {
        AccessKind kind;
        const Cover* cover;
        Layout layout;
        std::vector<Int> extents;  ///< For each subscript, how many further shifts by one it takes.
        std::optional<Polynomial> clamp_shift;
        AddressLimits address_limits;
        std::uint64_t size;
        std::vector<Polynomial> conditions = {};  ///< Each >= 0.
    };

    struct Stretch {
        AccessKind kind;
        Polynomial address;
        std::uint64_t size;
    };

    void join_neighbours();
    static bool join(Placement& a, const Placement& b, std::size_t along);
    static std::optional<ClampFormula> clamp_by_digits(const Placement& placement,
                                                       const TermTable& terms,
                                                       ExpressionWriter& writer);
    static std::optional<ProductFormula> place(const Placement& placement, const Box& box,
                                               bool is_core, ExpressionWriter& writer);

    std::vector<Placement> placements_;
    std::vector<Stretch> stretches_;
    std::set<AccessKind> whole_, checked_;
    Assumptions assumptions_;
};

}  // namespace gpupart::analysis
