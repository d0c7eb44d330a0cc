// Chooses, for each allocation of a launch, between replicas and the shared view.
//
// Some kernels can work only in the view. For the others the choice is one of cost. Loose writes
// go in place, since reconciling moves whole arrays. Loose reads do if the data keeps changing and
// the threads are likely to stay near their own part of it. Any other access goes in place if the
// pages suit it, or if it writes what another kernel will want in the view.
#pragma once

#include "runtime/exec/base/reason.h"
#include "runtime/exec/planning/bound_launch.h"
#include "runtime/exec/transfer/resources.h"

namespace gpupart::exec {

/// Why the machine cannot serve what the kernel needs of the view, if that is known.
Reason obstacle_in_view(const KernelInfo& kernel, const Resources& resources);

/// Fills in the view's part of the services, given their inspected footprints. `latest` is an
/// inspection that may no longer hold, or null.
void choose_view_terms(const BoundLaunch& launch, const plan::Inspected* latest, int devices,
                       const Resources& resources, Services& services);

/// Updates what those choices go by, once a launch has run by that plan.
void note_view_use(const BoundLaunch& launch, const plan::LaunchPlan& plan,
                   const Services& services);

/// Whether the kernel may apply atomic operations to one of the launch's allocations.
bool may_have_atomics(const BoundLaunch& launch, int allocation);

}  // namespace gpupart::exec
