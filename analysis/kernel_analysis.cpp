// Takes each access of a kernel through the stages: symbolic address and guard, affine form,
// projection, boxes. Whatever a stage cannot do, a wider footprint stands in for.
#include "analysis/kernel_analysis.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/Function.h>

#include <algorithm>
#include <memory>

#include "analysis/array_footprint.h"
#include "analysis/survey.h"
#include "analysis/symbolic.h"

namespace gpupart::analysis {
namespace {

/// The budget of one kernel, in isl's operations. Each distinct shape gets an equal share.
constexpr unsigned long kernel_operations = 12000000;
constexpr unsigned long max_shape_operations = 2000000;
constexpr std::size_t max_shapes = 200;
constexpr std::size_t max_accesses = 4000;
/// How many alternatives one address may have: `cond ? a + i : b + j` has two.
constexpr std::size_t max_cases = 16;

/// The accesses of one kind to one address, or to one alternative of it.
struct Site {
    const llvm::Instruction* instruction;
    AccessKind kind;
    std::set<ArrayIndex> arrays;
    Polynomial address;  ///< From the array's pointer.
    std::uint64_t size;
    Guard guard;
    bool is_certain;
    std::optional<AffineAccess> affine = {};
};

std::vector<AccessMap>& maps_of(Array& array, AccessKind kind) {
    switch (kind) {
    case AccessKind::read:
        return array.may_read;
    case AccessKind::write:
        return array.may_write;
    case AccessKind::must_write:
        return array.must_write;
    default:
        return array.reduce;
    }
}

class Analyzer {
public:
    Analyzer(llvm::Function& kernel, const Options& options, PointerTracer& pointers,
             KernelAnalysis& result)
        : pointers_(pointers),
          result_(result),
          symbolic_(kernel, pointers, options.ieee_floats, terms_),
          resolver_(terms_),
          names_(terms_) {}

    void run(const std::vector<MemoryAccess>& accesses) {
        for (const MemoryAccess& access : accesses) locate(access);
        // Writes go first, since a widened write costs more than a widened read.
        std::stable_partition(sites_.begin(), sites_.end(),
                              [](const Site& site) { return site.kind == AccessKind::write; });
        for (Site& site : sites_) shape(site);
        project();
        for (const Site& site : sites_) record(site);

        ExpressionWriter writer(terms_, names_);
        for (ArrayIndex index = 0; index < result_.arrays.size(); index++)
            result_.footprint.arrays.push_back(footprints_[index].formula(writer));
        result_.footprint.definitions = writer.definitions_for(result_.footprint.arrays);
    }

    void widen_all(const std::vector<MemoryAccess>& accesses, Cause cause) {
        footprints_.clear();
        result_.footprint = {};
        for (Array& array : result_.arrays)
            array.may_read = array.may_write = array.must_write = array.reduce = {};
        for (const MemoryAccess& access : accesses) widen_to_whole(access, cause);
        run({});
    }

private:
    void remark(Cause cause, AccessKind kind, const std::set<ArrayIndex>& arrays,
                const llvm::Instruction& where) {
        const char* verb = kind == AccessKind::read    ? "read of "
                           : kind == AccessKind::write ? "write to "
                                                       : "atomic on ";
        Origins origins;
        origins.arrays = arrays;
        const std::string subject = verb + pointers_.describe(origins);
        // One remark for each cause and line keeps the list short in unrolled code.
        const InlineStack stack = inline_stack(where);
        const unsigned line = cause == Cause::budget || stack.empty() ? 0 : stack.back().line;
        if (remarked_.emplace(cause, subject, line).second)
            result_.widenings.push_back(make_remark(cause, subject, where));
    }

    void add_map(ArrayIndex index, AccessKind kind, const AccessMap& map) {
        std::vector<AccessMap>& maps = maps_of(result_.arrays[index], kind);
        const auto repeats = [&](const AccessMap& other) {
            return other.text == map.text && other.strides == map.strides;
        };
        if (llvm::none_of(maps, repeats)) maps.push_back(map);
    }

    void widen_to_whole(const MemoryAccess& access, Cause cause) {
        const std::set<ArrayIndex>& arrays = pointers_.origins(access.pointer).arrays;
        remark(cause, access.kind, arrays, *access.instruction);
        for (const ArrayIndex index : arrays) {
            footprints_[index].add_whole(access.kind);
            add_map(index, access.kind,
                    {"{ [] -> " + identifier(result_.arrays[index].name) + "[i] }", {"1"}});
        }
    }

    void locate(const MemoryAccess& access) {
        if (!access.size) return widen_to_whole(access, Cause::unknown_offset);
        if (sites_.size() >= max_accesses) return widen_to_whole(access, Cause::budget);
        try {
            std::size_t cases = 0;
            if (!locate_cases(access, symbolic_.value_at(access.pointer, *access.instruction),
                              symbolic_.guard_of(*access.instruction), cases))
                widen_to_whole(access, Cause::unknown_offset);
        } catch (const TooComplex&) {
            widen_to_whole(access, Cause::budget);
        }
    }

    /// A choice between pointers, or between addresses with strides of their own, is not a
    /// subscript.
    bool needs_cases(const Term& choice) const {
        return choice.kind == TermKind::select &&
               llvm::any_of(choice.operands, [&](const Polynomial& arm) {
                   return has_pointer(arm) || varying_part(arm, terms_).degree() > 2 ||
                          llvm::any_of(terms_.varying_parts(arm), [&](const auto& part) {
                              return !part.first.empty() && part.second.degree() > 0 &&
                                     terms_[part.first.front()].kind != TermKind::block_index;
                          });
               });
    }

    bool has_pointer(const Polynomial& value) const {
        return llvm::any_of(value.terms(), [&](TermId id) {
            const Term& term = terms_[id];
            const bool passes_on = term.kind == TermKind::select || term.kind == TermKind::least ||
                                   term.kind == TermKind::greatest;
            return term.is_pointer || (passes_on && llvm::any_of(term.operands, [&](const auto& x) {
                                           return has_pointer(x);
                                       }));
        });
    }

    /// False if the address is not a known offset from one of the access's arrays.
    bool locate_cases(const MemoryAccess& access, const Polynomial& address, const Guard& guard,
                      std::size_t& cases) {
        if (guard.condition == never) return true;
        for (const TermId id : address.terms()) {
            const Term& choice = terms_[id];
            if (!needs_cases(choice)) continue;
            if (++cases >= max_cases) throw TooComplex();
            const auto take = [&](ConditionId condition, const Polynomial& arm) {
                Guard narrowed = guard;
                narrowed.condition = terms_.all({guard.condition, condition});
                return locate_cases(access, address.substitute(id, arm), narrowed, cases);
            };
            return take(choice.condition, choice.operands[0]) &&
                   take(terms_.negate(choice.condition), choice.operands[1]);
        }

        const Origins& expected = pointers_.origins(access.pointer);
        for (const TermId id : address.terms()) {
            if (!terms_[id].is_pointer || address.coefficient({id}) != 1) continue;
            const PointerSource source = symbolic_.source_of(id);
            const Origins& origins = pointers_.origins(source.value);
            if (origins.arrays.empty() && expected.is_private && !has_pointer(address - id))
                return true;
            if (!source.is_start || origins.arrays.empty() ||
                !std::includes(expected.arrays.begin(), expected.arrays.end(),
                               origins.arrays.begin(), origins.arrays.end()))
                continue;
            add_site({access.instruction, access.kind, origins.arrays, address - id,
                      access.size.value_or(0), guard,
                      access.is_certain && origins.arrays.size() == 1});
            return true;
        }
        return address.as_constant()
            .has_value();  // A null pointer, in a case that cannot be taken.
    }

    void add_site(Site site) {
        const auto [entry, is_new] = site_at_.try_emplace(
            std::tuple(site.kind, site.arrays, site.address, site.size, site.guard.assumed),
            sites_.size());
        if (!is_new) {
            Site& known = sites_[entry->second];
            if (known.guard.condition == site.guard.condition) {
                // A store and its note, usually.
                known.is_certain = (known.is_certain && known.guard.is_exact) ||
                                   (site.is_certain && site.guard.is_exact);
                known.guard.is_exact = known.guard.is_exact || site.guard.is_exact;
                return;
            }
            entry->second = sites_.size();
        }
        sites_.push_back(std::move(site));
    }

    void shape(Site& site) {
        try {
            site.affine = make_affine(site.address, site.guard, resolver_, terms_);
        } catch (const TooComplex&) {
            return;
        }
        if (shapes_.size() >= max_shapes && !shapes_.count(site.affine->shape)) return;
        bool& wants_exactness = shapes_[site.affine->shape].wants_exactness;
        wants_exactness =
            wants_exactness || (site.kind == AccessKind::write && site.affine->exact_if);
    }

    void project() {
        for (auto& [shape, entry] : shapes_) {
            const unsigned long share =
                std::min(max_shape_operations, kernel_operations / shapes_.size());
            try {
                entry.projection = std::make_unique<Projection>(shape, entry.wants_exactness, share,
                                                                terms_, names_);
            } catch (const TooComplex&) {
                entry.projection = nullptr;
            }
        }
    }

    void record(const Site& site) {
        const auto found = site.affine ? shapes_.find(site.affine->shape) : shapes_.end();
        if (!site.affine || found == shapes_.end() || !found->second.projection) {
            remark(Cause::budget, site.kind, site.arrays, *site.instruction);
            for (const ArrayIndex index : site.arrays) {
                footprints_[index].add_interval(site.kind, site.address, site.size);
                add_map(index, site.kind,
                        {"[lo, hi] -> { [] -> " + identifier(result_.arrays[index].name) +
                             "[i] : lo <= i <= hi }",
                         {"1"}});
            }
            return;
        }

        const AffineAccess& affine = *site.affine;
        const Projection& projection = *found->second.projection;
        if (projection.boxes().empty()) return;
        if (const auto cause = why_wide(affine, projection.boxes()))
            remark(*cause, site.kind, site.arrays, *site.instruction);
        for (const ArrayIndex index : site.arrays) {
            AccessMap map;
            map.text = projection.map_text(affine.shape, affine.layout,
                                           identifier(result_.arrays[index].name));
            for (const Subscript& subscript : affine.layout.subscripts)
                map.strides.push_back(names_.text(subscript.stride));
            add_map(index, site.kind, map);
            if (footprints_[index].add(site.kind, affine, projection.boxes(), site.size,
                                       site.is_certain))
                add_map(index, AccessKind::must_write, map);
        }
    }

    /// Set if a subscript is not followed, and no guard or assumption ties it to the partition.
    std::optional<Cause> why_wide(const AffineAccess& access, const std::vector<Box>& boxes) const {
        const auto is_tied = [&](const std::vector<Limit>& limits) {
            return llvm::any_of(limits, [&](const Limit& limit) {
                return llvm::any_of(limit.numerator.terms(), [&](TermId id) {
                    return terms_[id].varies_with_block &&
                           terms_.is_predictable(terms_[id].operands[0]);
                });
            });
        };
        for (std::size_t i = 0; i < access.layout.subscripts.size(); i++) {
            if (llvm::all_of(boxes, [&](const Box& box) {
                    return is_tied(box.intervals[i].lower) && is_tied(box.intervals[i].upper);
                }))
                continue;
            const Polynomial& subscript = access.layout.subscripts[i].varying;
            for (const TermId id : terms_.closure(subscript))
                if (terms_[id].kind == TermKind::opaque && !terms_[id].bound &&
                    !terms_.is_predictable(subscript))
                    return symbolic_.cause_of(id);
        }
        return std::nullopt;
    }

    struct ShapeEntry {
        bool wants_exactness = false;
        std::unique_ptr<Projection> projection;
    };

    PointerTracer& pointers_;
    KernelAnalysis& result_;
    TermTable terms_;
    Symbolic symbolic_;
    Resolver resolver_;
    Names names_;
    std::vector<Site> sites_;
    std::map<std::tuple<AccessKind, std::set<ArrayIndex>, Polynomial, std::uint64_t, ConditionId>,
             std::size_t>
        site_at_;
    std::map<Shape, ShapeEntry> shapes_;
    std::map<ArrayIndex, ArrayFootprint> footprints_;
    std::set<std::tuple<Cause, std::string, unsigned>> remarked_;

public:
    bool has_regular_loops() const { return symbolic_.has_regular_loops(); }
};

}  // namespace

KernelAnalysis analyze_kernel(llvm::Function& kernel, const Options& options) {
    KernelAnalysis result;
    PointerTracer pointers(options, result.arrays);
    const std::vector<MemoryAccess> accesses = survey_kernel(kernel, pointers, result);
    if (!result.arrays_complete) return result;

    Cause cause = Cause::irreducible_flow;
    try {
        Analyzer analyzer(kernel, options, pointers, result);
        if (analyzer.has_regular_loops()) {
            analyzer.run(accesses);
            return result;
        }
    } catch (const TooComplex&) {
        cause = Cause::budget;
    }
    Analyzer(kernel, options, pointers, result).widen_all(accesses, cause);
    return result;
}

}  // namespace gpupart::analysis
