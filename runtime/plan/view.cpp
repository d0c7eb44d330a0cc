#include "runtime/plan/view.h"

#include <algorithm>

#include "runtime/plan/covering.h"

namespace gpupart::plan {
namespace {

/// An allocation is dealt out in at most so many pieces, since each is looked at.
constexpr Offset most_cells = 4096;

/// Home loses a tie, since it tends to keep duplicates of what it has handed out.
std::optional<DeviceId> most_wanted_by(const Regions& wishes, Offset begin, Offset end) {
    DeviceId best = home;
    Offset most = 0, least = end - begin;
    for (DeviceId device = 0; device < DeviceId(wishes.size()); ++device) {
        const Offset size = wishes[device].slice(begin, end).size();
        if (size >= most) best = device;
        most = std::max(most, size);
        least = std::min(least, size);
    }
    return most > least ? std::optional(best) : std::nullopt;
}

}  // namespace

bool partitions_communicate(const std::vector<Usages>& usages, std::size_t allocation) {
    const auto writes = [&](const Usages& each) { return each[allocation].writes(); };
    if (std::none_of(usages.begin(), usages.end(), writes)) return false;
    Usage earlier;
    for (const Usages& each : usages) {
        if (conflict(each[allocation], earlier)) return true;
        earlier.add(each[allocation]);
    }
    return false;
}

bool atomics_meet(const std::vector<Usage>& usages) {
    Region reduced, seen;
    for (const Usage& usage : usages) {
        for (const ReducedRegion& entry : usage.reduce) reduced |= entry.region;
    }
    return !reduced.empty() && std::any_of(usages.begin(), usages.end(), [&](const Usage& usage) {
        const Region touched = usage.touched() & reduced;
        const bool meets = !(touched & seen).empty();
        seen |= touched;
        return meets;
    });
}

AllocationPlan plan_in_view(const BoundAllocation& allocation, const std::vector<Usage>& usages) {
    Usage all;
    for (const Usage& usage : usages) all.add(usage);
    AllocationPlan plan = plan_at_home(*allocation.ownership, all);
    plan.shared.in_place = plan.shared.viewed = true;
    const ViewTerms& terms = allocation.view;
    // A replica that is about to be spread is taken to get the pages that the launch wants.
    if (terms.guess)
        plan.shared.guessed_bytes = *terms.guess;
    else if (allocation.pages || !terms.will_spread)
        plan.shared.remote_bytes = Nearness(usages, allocation.pages).remote;
    return plan;
}

Nearness::Nearness(const std::vector<Usage>& usages, const Regions* pages) {
    Region all;
    for (std::size_t device = 0; device < usages.size(); ++device) {
        const Region bytes = usages[device].touched();
        all |= bytes;
        touched += bytes.size();
        if (pages && device < pages->size())
            remote += (bytes - (*pages)[device]).size();
        else if (device != home)
            remote += bytes.size();
    }
    united = all.size();
}

Regions parts_of(const std::vector<Usages>& usages, std::size_t allocation) {
    Regions parts;
    Region all;
    Offset added = 0;
    for (const Usages& each : usages) {
        const Region hull = parts.emplace_back(each[allocation].touched()).hull();
        added += hull.size();
        all |= hull;
    }
    return added > 0 && 2 * added <= 3 * all.size() ? parts : Regions();
}

Regions deal_pages(const Pages& pages, int devices, const std::vector<Regions>& wishes) {
    const Offset cell = round_up(pages.range_size() / most_cells + 1, pages.page);
    Regions dealt;
    dealt.grow_to(devices);
    for (Offset at = 0; at < pages.range_size(); at += cell) {
        const Offset end = std::min(at + cell, pages.range_size());
        // A margin goes with the bytes next to it.
        const Offset first = std::clamp(at - pages.lead, Offset(0), pages.size - 1);
        const Offset last = std::clamp(end - pages.lead, first + 1, pages.size);
        std::optional<DeviceId> device;
        for (auto wish = wishes.begin(); !device && wish != wishes.end(); ++wish)
            device = most_wanted_by(*wish, first, last);
        const auto share = DeviceId((first + last - 1) / 2 * devices / pages.size);
        dealt[device.value_or(share)] |= Region::range(at, end);
    }
    return dealt;
}

}  // namespace gpupart::plan
