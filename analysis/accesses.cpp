#include "analysis/accesses.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/Function.h>

#include <algorithm>
#include <array>
#include <deque>

#include "analysis/explain/judge.h"
#include "analysis/explain/legend.h"
#include "analysis/footprint/access_groups.h"
#include "analysis/footprint/array_footprint.h"
#include "analysis/footprint/projector.h"
#include "analysis/footprint/texel_formula.h"
#include "analysis/symbolic/sites.h"

namespace gpupart::analysis {
namespace {

constexpr Steps kernel_steps = 36'000'000;
/// Addresses and guards get this part of the steps. The rest is left for their boxes.
constexpr Steps locating_steps = kernel_steps / 2;
/// A table that a loaded byte selects from is too short to be worth an inspection.
constexpr Int few_loaded_values = 256;

std::vector<AccessMap>& maps_of(Array& array, AccessKind kind) {
    constexpr std::array by_kind = {&Array::may_read, &Array::may_write, &Array::must_write,
                                    &Array::reduce};
    return array.*by_kind[static_cast<int>(kind)];
}

/// Looks for calls of gpupart::constant_values, whose arguments are the launch, the name of the
/// memory, the size, the offset and the stride.
void mark_reads(const Expression& expression, std::vector<Array>& arrays) {
    const std::vector<Expression>& operands = expression.operands;
    for (const Expression& operand : operands) mark_reads(operand, arrays);
    if (operands.size() < 4 || operands[1].kind != Expression::Kind::constant) return;
    for (Array& array : arrays) {
        if ((array.is_constant ? array.name : array.memory_name) != operands[1].text) continue;
        if (array.is_constant)
            array.in_footprint = true;
        else
            array.stored_values.emplace(std::stoull(operands[3].text),
                                        std::stoul(operands[2].text));
    }
}

class Analyzer {
public:
    Analyzer(llvm::Function& kernel, const Options& options, Gaps gaps, PointerTracer& pointers,
             KernelAnalysis& result)
        : gaps_(gaps),
          gives_verdict_(options.gives_verdicts),
          pointers_(pointers),
          result_(result),
          symbolic_(kernel, pointers, options.ieee_floats, terms_),
          resolver_(terms_),
          names_(terms_),
          projector_(budget_, terms_, names_) {}

    bool has_regular_loops() const { return symbolic_.has_regular_loops(); }

    void run(const std::vector<MemoryAccess>& accesses) {
        SiteFinder finder(pointers_, symbolic_, resolver_, terms_);
        const Budget locating = budget_.share(locating_steps);
        for (const MemoryAccess& access : accesses) {
            const auto cause = locating.is_spent() ? Cause::budget : finder.locate(access);
            const Assumptions checks = symbolic_.take_checks();
            // The checks matter even for an access without a site, since they may be what rules it
            // out.
            for (const ArrayIndex index : access.targets(pointers_.origins(access.pointer).arrays))
                if (!cause) footprints_[index].rely_on(access.kind, checks);
            if (cause) widen_to_whole(access, *cause);
        }

        // Writes go first, since a widened write costs more than a widened read.
        std::vector<Site> sites = finder.joined_sites();
        std::stable_partition(sites.begin(), sites.end(),
                              [](const Site& site) { return site.kind == AccessKind::write; });
        for (const Site& site : sites) {
            if (symbolic_.may_wrap(site.address))
                for (const ArrayIndex index : site.arrays)
                    footprints_[index].assume(
                        {site.address, signed_range(64).lo, signed_range(64).hi});
            try {
                if (budget_.is_spent()) throw TooComplex();
                record(site);
            } catch (const TooComplex&) {
                widen_to_interval(site);
            }
        }
        finish(accesses, sites, true);
    }

    void widen_all(const std::vector<MemoryAccess>& accesses, Cause cause) {
        footprints_.clear();
        result_.footprint = {};
        result_.loose.clear();
        for (Array& array : result_.arrays)
            array.may_read = array.may_write = array.must_write = array.reduce = {};
        for (const MemoryAccess& access : accesses) widen_to_whole(access, cause);
        finish(accesses, {}, false);
    }

private:
    void finish(const std::vector<MemoryAccess>& accesses, const std::vector<Site>& sites,
                bool are_followed) {
        // What grows in the loops of a kernel that walks, as a merge's output does, moves along.
        if (!walking_.empty()) walking_.merge(growing_);
        for (LooseAccess& loose : result_.loose) loose.walks = walking_.count(loose.array) != 0;

        ExpressionWriter writer(terms_, names_);
        for (ArrayIndex index = 0; index < result_.arrays.size(); index++) {
            result_.footprint.arrays.push_back(footprints_[index].formula(terms_, writer));
            result_.footprint.arrays.back().name = result_.arrays[index].name;
            result_.footprint.arrays.back().texels =
                texel_formula(index, result_.arrays, pointers_, symbolic_.scalings(), writer);
        }
        result_.footprint.definitions = writer.definitions_for(result_.footprint.arrays);
        mark_constants(result_.arrays, result_.footprint.definitions);
        // The runtime asks for groups only under the program's own grid.
        if (!has_obstacle(result_.requirements) && gaps_ == Gaps::keep) {
            GroupFinder groups(footprints_, budget_, pointers_, symbolic_, resolver_, terms_,
                               projector_);
            groups.find_store_widths(accesses, result_.arrays, are_followed);
            groups.find_sure_accesses(sites);
            result_.groups = groups.formula(result_.arrays, writer);
            add_texel_formulas(result_.groups, result_.footprint);
            mark_constants(result_.arrays, result_.groups.boxes.definitions);
        }
        // These come last, so that they take no budget from what the program will run.
        write_maps();
        // Under a covering grid, the verdict on the writes tells whether the loop will be cut.
        if (gives_verdict_ || gaps_ == Gaps::fill)
            result_.verdict = judge_.verdict(terms_, names_, /*judges_reads=*/gives_verdict_);
    }

    void remark(Cause cause, AccessKind kind, const std::set<ArrayIndex>& arrays,
                const llvm::Instruction& where) {
        const char* verb = kind == AccessKind::read    ? "read of "
                           : kind == AccessKind::write ? "write to "
                                                       : "atomic on ";
        Origins origins;
        origins.arrays = arrays;
        result_.widenings.push_back(make_remark(cause, verb + pointers_.describe(origins), where));
        add_loose(arrays, kind);
        if (cause == Cause::loop_subscript || cause == Cause::unknown_offset)
            walking_.insert(arrays.begin(), arrays.end());
        if (cause == Cause::open_loop) growing_.insert(arrays.begin(), arrays.end());
    }

    void add_loose(const std::set<ArrayIndex>& arrays, AccessKind kind) {
        for (const ArrayIndex index : arrays) {
            const auto is_same = [&](const LooseAccess& each) {
                return each.array == index && each.kind == kind;
            };
            if (!result_.arrays[index].handle && !result_.arrays[index].is_rest() &&
                llvm::none_of(result_.loose, is_same))
                result_.loose.push_back({index, kind, /*walks=*/false});
        }
    }

    /// Adds the map of accesses that may touch any byte of an array, or any in one interval.
    void add_wide_map(ArrayIndex index, AccessKind kind, bool is_interval) {
        Array& array = result_.arrays[index];
        const std::string bytes = "{ [] -> " + identifier(array.name) + "[i]";
        add_once(
            maps_of(array, kind),
            {is_interval ? "[lo, hi] -> " + bytes + " : lo <= i <= hi }" : bytes + " }", {"1"}});
    }

    void widen_to_whole(const MemoryAccess& access, Cause cause) {
        const std::set<ArrayIndex> arrays =
            access.targets(pointers_.origins(access.pointer).arrays);
        remark(cause, access.kind, arrays, *access.instruction);
        for (const ArrayIndex index : arrays) {
            footprints_[index].add_whole(access.kind);
            judge_.add_unbounded(index, access.kind);
            add_wide_map(index, access.kind, /*is_interval=*/false);
        }
    }

    void widen_to_interval(const Site& site) {
        remark(Cause::budget, site.kind, site.arrays, *site.instruction);
        for (const ArrayIndex index : site.arrays) {
            footprints_[index].add_interval(site.kind, site.address, site.size);
            judge_.add_unbounded(index, site.kind);
            add_wide_map(index, site.kind, /*is_interval=*/true);
        }
    }

    void record(const Site& site) {
        const AffineAccess& form = forms_.emplace_back(
            make_affine(site.address, site.guard, FlatGuards::constrain, gaps_, resolver_, terms_));
        const Cover& cover = projector_.cover(form.shape);
        const std::vector<Box>& boxes = cover.boxes;
        // A form without boxes is added too, since its assumptions may be what rules them out.
        for (const ArrayIndex index : site.arrays)
            footprints_[index].add(site.kind, form, cover, site.size);
        if (boxes.empty()) return;
        result_.strides_by_thread |= strides_by_thread(form.layout);
        if (const auto cause = why_wide(form, boxes))
            remark(*cause, site.kind, site.arrays, *site.instruction);
        else if (is_merely_bounded(form, boxes))
            add_loose(site.arrays, site.kind);

        for (const ArrayIndex index : site.arrays) {
            judge_.add(index, site.kind, form, boxes, site.size);
            if (result_.arrays[index].handle) judge_.note_handle(index);
            unwritten_maps_.emplace_back(index, site.kind, form, site.size);
            if (site.kind == AccessKind::write && site.is_certain &&
                record_certain(site, form, footprints_[index]))
                unwritten_maps_.emplace_back(index, AccessKind::must_write, form, site.size);
        }
    }

    bool strides_by_thread(const Layout& layout) {
        constexpr Int widest_element = 64;
        const TermId thread = terms_.geometry(TermKind::thread_index, 0);
        return llvm::any_of(layout.subscripts, [&](const Subscript& subscript) {
            return llvm::any_of(subscript.varying.terms(), [&](TermId id) {
                const auto step =
                    (subscript.stride * subscript.varying.coefficient({id})).as_constant();
                return (!step || magnitude(*step) > widest_element) && terms_.mentions(id, thread);
            });
        });
    }

    /// The text of a map costs more than its boxes, so only --explain gets that of every map.
    void write_maps() {
        const Budget budget(kernel_steps);
        for (const auto& [index, kind, form, size] : unwritten_maps_) {
            Array& array = result_.arrays[index];
            // One map past those that are shown tells that there are more.
            std::size_t length = 0, shown = 0;
            for (const AccessMap& map : maps_of(array, kind))
                shown = std::exchange(length, length + map.text.size());
            if (!gives_verdict_ && shown >= map_text_shown) continue;
            try {
                AccessMap map{projector_.map_text(form, identifier(array.name), budget), {}};
                for (const Subscript& subscript : form.layout.subscripts)
                    map.strides.push_back(names_.text(subscript.stride));
                map.offset = names_.text(form.layout.offset);
                map.size = size;
                add_once(maps_of(array, kind), map);
            } catch (const TooComplex&) {
                if (kind != AccessKind::must_write)
                    add_wide_map(index, kind, /*is_interval=*/false);
            }
        }
        result_.legend = legend_of(result_.arrays, terms_, names_);
    }

    /// Adds a must-write for a store that is sure to happen. Returns false if its boxes are not
    /// exact.
    bool record_certain(const Site& store, AffineAccess form, ArrayFootprint& footprint) {
        try {
            if (form.clamp_shift)
                form = make_affine(store.address, store.guard, FlatGuards::clip, gaps_, resolver_,
                                   terms_);
            return form.exact_if &&
                   footprint.add_certain(form, projector_.cover(form.shape), store.size);
        } catch (const TooComplex&) {
            return false;
        }
    }

    /// Whether both limits of a subscript move with the partition, by a value that `counts`.
    bool is_tied(std::size_t subscript, const std::vector<Box>& boxes,
                 llvm::function_ref<bool(const Polynomial&)> counts) const {
        const auto ties = [&](const std::vector<Limit>& limits) {
            return llvm::any_of(limits, [&](const Limit& limit) {
                return !limit.is_far() && llvm::any_of(limit.numerator.terms(), [&](TermId id) {
                    return terms_[id].varies_with_block && counts(terms_[id].operands[0]);
                });
            });
        };
        return llvm::all_of(boxes, [&](const Box& box) {
            return box.is_far_off() ||
                   (ties(box.intervals[subscript].lower) && ties(box.intervals[subscript].upper));
        });
    }

    /// Whether only a divisor, a mask or a narrow type bounds a loaded value in a subscript.
    bool is_merely_bounded(const AffineAccess& access, const std::vector<Box>& boxes) const {
        const auto is_loaded = [this](TermId id) {
            return terms_[id].kind == TermKind::opaque && !terms_[id].bound &&
                   !terms_[id].uniform && symbolic_.cause_of(id) == Cause::loaded_subscript;
        };
        const auto is_spread = [&](TermId id) {
            return !within(terms_[id].range, -few_loaded_values, few_loaded_values) &&
                   llvm::any_of(terms_.closure(id), is_loaded);
        };
        const auto follows_thread = [&](const Polynomial& value) {
            return terms_.is_predictable(value) && llvm::any_of(value.terms(), [&](TermId id) {
                       return terms_[id].varies_with_block && !is_spread(id);
                   });
        };
        for (const auto& [i, subscript] : llvm::enumerate(access.layout.subscripts))
            if (llvm::any_of(subscript.varying.terms(), is_spread) &&
                !is_tied(i, boxes, follows_thread))
                return true;
        return false;
    }

    /// Gives a cause if a subscript is not followed, and is not tied to the partition.
    std::optional<Cause> why_wide(const AffineAccess& access, const std::vector<Box>& boxes) const {
        const auto is_predictable = [this](const Polynomial& value) {
            return terms_.is_predictable(value);
        };
        for (std::size_t i = 0; i < access.layout.subscripts.size(); i++) {
            if (is_tied(i, boxes, is_predictable)) continue;
            const Polynomial& subscript = access.layout.subscripts[i].varying;
            if (terms_.is_local(subscript)) continue;
            bool is_open = llvm::any_of(boxes, [i](const Box& box) {
                return box.intervals[i].lower.empty() || box.intervals[i].upper.empty();
            });
            for (const TermId id : terms_.closure(subscript)) {
                if (terms_[id].kind == TermKind::opaque && !terms_[id].bound)
                    return symbolic_.cause_of(id);
                is_open |= is_overflow(terms_[id]) && !terms_.is_predictable(Polynomial(id));
            }
            if (is_open) return Cause::open_loop;
        }
        return std::nullopt;
    }

    const Budget budget_{kernel_steps};
    const Gaps gaps_;
    const bool gives_verdict_;
    PointerTracer& pointers_;
    KernelAnalysis& result_;
    TermTable terms_;
    Symbolic symbolic_;
    Resolver resolver_;
    Names names_;
    Projector projector_;
    Judge judge_;
    std::map<ArrayIndex, ArrayFootprint> footprints_;
    /// The arrays with a subscript that takes irregular steps, and with one in an open loop.
    std::set<ArrayIndex> walking_, growing_;
    std::deque<AffineAccess> forms_;
    std::vector<std::tuple<ArrayIndex, AccessKind, const AffineAccess&, std::uint64_t>>
        unwritten_maps_;
};

}  // namespace

void mark_constants(std::vector<Array>& arrays, const std::vector<Definition>& definitions) {
    for (const Definition& entry : definitions) mark_reads(entry.value, arrays);
}

KernelAnalysis analyze_accesses(llvm::Function& kernel, const Options& options, Gaps gaps,
                                std::vector<Requirement> known,
                                llvm::function_ref<bool(const llvm::Instruction&)> leaves_out) {
    KernelAnalysis result;
    result.requirements = std::move(known);
    PointerTracer pointers(options, result.arrays);
    std::vector<MemoryAccess> accesses = survey_kernel(kernel, pointers, result);
    llvm::erase_if(accesses, [&](const MemoryAccess& access) {
        return access.size == 0 || (leaves_out && leaves_out(*access.instruction));
    });
    // A foreign kernel is registered without footprints, so a build does not spend time on them.
    if (has_obstacle(result.requirements) && any_hides_memory(result.requirements) &&
        (!options.gives_verdicts || accesses.empty()))
        return result;

    Cause cause = Cause::irreducible_flow;
    try {
        Analyzer analyzer(kernel, options, gaps, pointers, result);
        if (analyzer.has_regular_loops()) {
            analyzer.run(accesses);
            return result;
        }
    } catch (const TooComplex&) {
        cause = Cause::budget;
    }
    Analyzer(kernel, options, gaps, pointers, result).widen_all(accesses, cause);
    return result;
}

}  // namespace gpupart::analysis
