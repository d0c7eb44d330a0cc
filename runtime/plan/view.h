// Plans for the *shared view*, in which all devices work in place on home's replica.
//
// For coherence such a launch is one at home: home fetches what is stale, and afterwards holds what
// any device has written. Nothing is reconciled or combined. The replica may be *spread*, so that
// each of its pages is the memory of the device that uses it most. Only the accesses to the pages
// of others then cross a link.
#pragma once

#include <optional>
#include <vector>

#include "runtime/plan/coherence.h"
#include "runtime/plan/launch_request.h"
#include "runtime/plan/pages.h"

namespace gpupart::plan {

/// Whether a device changes bytes that another touches, other than by a reduction that both apply.
bool partitions_communicate(const std::vector<Usages>& usages, std::size_t allocation);

/// Whether a device reduces into bytes that another touches.
bool atomics_meet(const std::vector<Usage>& usages);

/// Plans for device d to act in place as `usages[d]` says.
AllocationPlan plan_in_view(const BoundAllocation& allocation, const std::vector<Usage>& usages);

/// The bytes that the devices touch on the pages of others, added up, and those that they touch in
/// all. Without `pages`, all lie at home.
struct Nearness {
    Nearness(const std::vector<Usage>& usages, const Regions* pages);

    bool is_near() const { return 4 * remote <= touched; }
    /// Whether the devices have parts of their own, and those are much of an allocation.
    bool divides(Offset size) const { return 2 * touched <= 3 * united && 4 * united >= size; }
    bool wants_other_pages(Offset size) const { return !is_near() && divides(size); }

    Offset remote = 0, touched = 0;
    Offset united = 0;  ///< Here bytes that several devices touch count once.
};

/// The bytes that each device touches of one allocation, if each has one stretch that is its own,
/// and otherwise none. What is interleaved now, as a sort's output is, is seldom used so again.
Regions parts_of(const std::vector<Usages>& usages, std::size_t allocation);

/// Deals an allocation's pages out to the devices, as offsets in its range. A page goes to the
/// device that has most of its bytes in the first of the lists that tells the devices apart there,
/// or else to the device in whose equal share it lies.
Regions deal_pages(const Pages& pages, int devices, const std::vector<Regions>& wishes);

}  // namespace gpupart::plan
