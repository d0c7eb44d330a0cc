// Plans for managed and mapped memory, of which the host shares the *one copy* with the devices.
//
// The host touches that copy without a call, so it has all the values between launches. A split
// launch uses it in one of two ways:
//
//  - *In place*: every device accesses the one copy. The ownership of managed memory then says only
//    where its pages are thought to lie, and prefetches take them to the devices that use them. A
//    wrong guess costs time, and never a result.
//  - *Privately*: home works on the one copy, and the others on replicas that count for this launch
//    alone. This serves atomic operations, which are not atomic between GPUs, and small managed
//    allocations, whose one page the GPUs would take from each other.
//
// The one copy has the program's own pointers. So if a kernel loads pointers from it, it is used in
// place only together with all that they lead to.
#pragma once

#include "runtime/plan/launch_plan.h"

namespace gpupart::plan {

/// The driver moves managed memory in pieces of this size at the least.
constexpr Offset managed_page = Offset(64) << 10;

/// `with_atomics` is in place, by a kernel whose atomic operations hold between GPUs.
enum class SharedUse { either, in_place, with_atomics, privately };

/// What the pointers that the kernel loads demand of one of the launch's shared allocations.
SharedUse demanded_use(const LaunchRequest& request, int allocation);

/// Plans for device d to act as `usages[d]` says. A private replica does not fetch the `translated`
/// bytes. Nothing if the atomic operations of several devices meet, and cannot be applied apart.
std::optional<AllocationPlan> plan_shared(const BoundAllocation& allocation,
                                          std::vector<Usage> usages, const GpuLeaders& leaders,
                                          SharedUse use, const Region& translated);

/// Plans for home to act alone on an allocation of any kind.
AllocationPlan plan_at_home(const BoundAllocation& allocation, const Usage& usage);

}  // namespace gpupart::plan
