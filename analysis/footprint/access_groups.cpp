#include "analysis/footprint/access_groups.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/footprint/witnesses.h"

namespace gpupart::analysis {
namespace {

/// Each sure access is a statement of generated code. This many hold a 27-point stencil.
constexpr std::size_t max_sure_sites = 48;

}  // namespace

AffineAccess GroupFinder::form_of(const Site& site, FlatGuards flat_guards, Gaps gaps) {
    return make_affine(site.address, site.guard, flat_guards, gaps, resolver_, terms_);
}

std::optional<ArrayFootprint> GroupFinder::sure_footprint(const Site& site) {
    for (const Gaps gaps : {Gaps::keep, Gaps::keep_all}) {
        AffineAccess form = form_of(site, FlatGuards::constrain, gaps);
        if (form.clamp_shift) form = form_of(site, FlatGuards::clip, gaps);
        ArrayFootprint footprint;
        if (form.exact_if && footprint.add_certain(form, projector_.cover(form.shape), site.size))
            return footprint;
    }
    return std::nullopt;
}

void GroupFinder::find_sure_accesses(const std::vector<Site>& sites) {
    if (add_sure(sites, AccessKind::write) > 0) add_sure(sites, AccessKind::read);
}

/// Returns the number of sites that have become groups.
std::size_t GroupFinder::add_sure(const std::vector<Site>& sites, AccessKind kind) {
    const auto group_kind =
        kind == AccessKind::write ? GroupKind::sure_writes : GroupKind::sure_reads;
    std::size_t added = 0;
    for (const Site& site : sites) {
        if (added == max_sure_sites || budget_.is_spent()) break;
        if (site.kind != kind || !site.is_certain || !site.guard.is_exact) continue;
        try {
            std::optional<ArrayFootprint> exact = sure_footprint(site);
            Group& group = groups_.emplace_back(
                Group{{group_kind, *site.arrays.begin(), inline_stack(*site.instruction)},
                      exact.value_or(ArrayFootprint()),
                      exact ? std::nullopt : std::optional(site)});
            for (const Assumption& each : footprints_.at(*site.arrays.begin()).assumptions())
                group.footprint.assume(each);
            added++;
        } catch (const TooComplex&) {
            continue;
        }
    }
    return added;
}

void GroupFinder::find_store_widths(const std::vector<MemoryAccess>& accesses,
                                    const std::vector<Array>& arrays, bool are_followed) {
    std::map<ArrayIndex, std::map<unsigned, std::vector<MemoryAccess>>> stores;
    for (const MemoryAccess& access : accesses) {
        if (access.width == 0) continue;
        for (const ArrayIndex index : pointers_.origins(access.pointer).arrays)
            stores[index][access.width].push_back(access);
    }
    for (const auto& [index, by_width] : stores) {
        if (by_width.rbegin()->first == arrays[index].store_unit) continue;
        for (const auto& [width, some] : by_width) add_stores(index, width, some, are_followed);
    }
}

void GroupFinder::add_stores(ArrayIndex array, unsigned width,
                             const std::vector<MemoryAccess>& stores, bool are_followed) {
    ArrayFootprint& footprint =
        groups_.emplace_back(Group{{GroupKind::stores, array, {}, width}, {}, {}}).footprint;
    SiteFinder finder(pointers_, symbolic_, resolver_, terms_);
    const auto is_lost = [&](const MemoryAccess& store) {
        return budget_.is_spent() || finder.locate(store).has_value();
    };
    if (!are_followed || llvm::any_of(stores, is_lost))
        return footprint.add_whole(AccessKind::write);
    footprint.rely_on(AccessKind::write, footprints_.at(array).assumptions());
    try {
        for (const Site& site : finder.joined_sites()) {
            if (!site.arrays.count(array)) continue;
            const AffineAccess form = form_of(site, FlatGuards::constrain, Gaps::keep);
            footprint.add(AccessKind::write, form, projector_.cover(form.shape), site.size);
        }
    } catch (const TooComplex&) {
        footprint.add_whole(AccessKind::write);
    }
}

AccessGroups GroupFinder::formula(const std::vector<Array>& arrays, ExpressionWriter& writer) {
    AccessGroups result;
    for (auto& [description, footprint, inexact] : groups_) {
        ArrayFormula formula = footprint.formula(terms_, writer);
        if (inexact)
            formula.boxes = witnesses_of(*inexact, footprint.assumptions(), terms_, writer);
        if (inexact && formula.boxes.empty()) continue;
        ArrayFormula& boxes = result.boxes.arrays.emplace_back(std::move(formula));
        boxes.name = arrays[description.array].name;
        if (description.kind == GroupKind::sure_reads)
            for (BoxFormula& box : boxes.boxes) box.access = AccessKind::read;
        result.groups.push_back(description);
    }
    result.boxes.definitions = writer.definitions_for(result.boxes.arrays);
    return result;
}

}  // namespace gpupart::analysis
