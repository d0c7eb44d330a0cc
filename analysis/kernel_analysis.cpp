// Takes each access of a kernel through the stages: symbolic address and guard, affine form,
// projection, boxes. Whatever a stage cannot do, a wider footprint stands in for.
#include "analysis/kernel_analysis.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/Function.h>

#include <algorithm>
#include <memory>

#include "analysis/array_footprint.h"
#include "analysis/legend.h"
#include "analysis/sites.h"

namespace gpupart::analysis {
namespace {

/// The budget of one kernel, in isl's operations. Each distinct shape gets an equal share.
constexpr unsigned long kernel_operations = 12000000;
constexpr unsigned long max_shape_operations = 2000000;
constexpr std::size_t max_shapes = 200;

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

    bool has_regular_loops() const { return symbolic_.has_regular_loops(); }

    void run(const std::vector<MemoryAccess>& accesses) {
        SiteFinder finder(pointers_, symbolic_, terms_);
        for (const MemoryAccess& access : accesses)
            if (const auto cause = finder.locate(access)) widen_to_whole(access, *cause);

        // Writes go first, since a widened write costs more than a widened read.
        std::vector<Site> sites = finder.sites();
        std::stable_partition(sites.begin(), sites.end(),
                              [](const Site& site) { return site.kind == AccessKind::write; });
        std::vector<Forms> forms;
        forms.reserve(sites.size());
        for (const Site& site : sites) forms.push_back(forms_of(site));
        project();
        for (const auto& [site, form] : llvm::zip(sites, forms)) record(site, form);

        result_.legend = legend_of(result_.arrays, terms_, names_);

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
    /// A site's affine forms: for the bytes that it may touch, and for those that it must write.
    struct Forms {
        std::optional<AffineAccess> may, must;
    };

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
            return other.text == map.text && other.strides == map.strides &&
                   other.offset == map.offset;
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

    /// The site's affine form, if it has one and there is room for its shape.
    std::optional<AffineAccess> shape(const Site& site, FlatGuards flat_guards) {
        try {
            AffineAccess form =
                make_affine(site.address, site.guard, flat_guards, resolver_, terms_);
            if (flat_guards == FlatGuards::cut_off && !form.exact_if) return std::nullopt;
            if (shapes_.size() >= max_shapes && !shapes_.count(form.shape)) return std::nullopt;
            shapes_.try_emplace(form.shape);
            return form;
        } catch (const TooComplex&) {
            return std::nullopt;
        }
    }

    Forms forms_of(const Site& site) {
        Forms forms{shape(site, FlatGuards::constrain), std::nullopt};
        if (!forms.may || site.kind != AccessKind::write || !site.is_certain) return forms;
        forms.must = forms.may->clamp_shift ? shape(site, FlatGuards::cut_off) : forms.may;
        if (forms.must && forms.must->exact_if)
            shapes_.at(forms.must->shape).wants_exactness = true;
        return forms;
    }

    const Projection* projection_of(const AffineAccess& form) const {
        return shapes_.at(form.shape).projection.get();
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

    void widen_to_interval(const Site& site) {
        remark(Cause::budget, site.kind, site.arrays, *site.instruction);
        for (const ArrayIndex index : site.arrays) {
            footprints_[index].add_interval(site.kind, site.address, site.size);
            add_map(index, site.kind,
                    {"[lo, hi] -> { [] -> " + identifier(result_.arrays[index].name) +
                         "[i] : lo <= i <= hi }",
                     {"1"}});
        }
    }

    void record(const Site& site, const Forms& forms) {
        const Projection* may = forms.may ? projection_of(*forms.may) : nullptr;
        if (!forms.may || !may) return widen_to_interval(site);
        if (may->boxes().empty()) return;
        const AffineAccess& form = *forms.may;
        if (const auto cause = why_wide(form, may->boxes()))
            remark(*cause, site.kind, site.arrays, *site.instruction);

        const Projection* must = forms.must ? projection_of(*forms.must) : nullptr;
        for (const ArrayIndex index : site.arrays) {
            AccessMap map;
            map.text =
                may->map_text(form.shape, form.layout, identifier(result_.arrays[index].name));
            for (const Subscript& subscript : form.layout.subscripts)
                map.strides.push_back(names_.text(subscript.stride));
            map.offset = names_.text(form.layout.offset);
            add_map(index, site.kind, map);
            footprints_[index].add(site.kind, form, may->boxes(), site.size);
            if (forms.must && must &&
                footprints_[index].add_certain(*forms.must, must->boxes(), site.size))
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
    std::map<Shape, ShapeEntry> shapes_;
    std::map<ArrayIndex, ArrayFootprint> footprints_;
    std::set<std::tuple<Cause, std::string, unsigned>> remarked_;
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
