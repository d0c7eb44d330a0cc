#include "analysis/sites.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "analysis/subscripts.h"

namespace gpupart::analysis {
namespace {

constexpr std::size_t max_sites = 4000;
/// How many alternatives one address may have: `cond ? a + i : b + j` has two.
constexpr std::size_t max_cases = 16;

}  // namespace

std::optional<Cause> SiteFinder::locate(const MemoryAccess& access) {
    if (!access.size) return Cause::unknown_offset;
    if (sites_.size() >= max_sites) return Cause::budget;
    try {
        std::size_t cases = 0;
        if (locate_cases(access, symbolic_.value_at(access.pointer, *access.instruction),
                         symbolic_.guard_of(*access.instruction), cases))
            return std::nullopt;
        return Cause::unknown_offset;
    } catch (const TooComplex&) {
        return Cause::budget;
    }
}

/// A choice between pointers, or between addresses with strides of their own, is not a
/// subscript.
bool SiteFinder::needs_cases(const Term& choice) const {
    return choice.kind == TermKind::select &&
           llvm::any_of(choice.operands, [&](const Polynomial& arm) {
               return terms_.has_pointer(arm) || varying_part(arm, terms_).degree() > 2 ||
                      llvm::any_of(terms_.varying_parts(arm), [&](const auto& part) {
                          return !part.first.empty() && part.second.degree() > 0 &&
                                 terms_[part.first.front()].kind != TermKind::block_index;
                      });
           });
}

/// False if the address is not a known offset from one of the access's arrays.
bool SiteFinder::locate_cases(const MemoryAccess& access, const Polynomial& address,
                              const Guard& guard, std::size_t& cases) {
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
        if (origins.arrays.empty() && expected.is_private && !terms_.has_pointer(address - id))
            return true;
        if (!source.is_start || origins.arrays.empty() ||
            !std::includes(expected.arrays.begin(), expected.arrays.end(), origins.arrays.begin(),
                           origins.arrays.end()))
            continue;
        add({access.instruction, access.kind, origins.arrays, address - id, access.size.value_or(0),
             guard, access.is_certain && origins.arrays.size() == 1});
        return true;
    }
    // A constant is a null pointer, in a case that cannot be taken.
    return address.as_constant().has_value();
}

void SiteFinder::add(Site site) {
    const auto [entry, is_new] = latest_.try_emplace(
        Key(site.kind, site.arrays, site.address, site.size, site.guard.assumed), sites_.size());
    if (!is_new) {
        Site& known = sites_[entry->second];
        if (known.guard.condition == site.guard.condition) {
            // A store and its note, usually.
            known.is_certain = (known.is_certain && known.guard.is_exact) ||
                               (site.is_certain && site.guard.is_exact);
            known.guard.is_exact = known.guard.is_exact || site.guard.is_exact;
            known.guard.exact_if.merge(site.guard.exact_if);
            return;
        }
        entry->second = sites_.size();
    }
    sites_.push_back(std::move(site));
}

}  // namespace gpupart::analysis
