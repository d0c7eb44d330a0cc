#include "runtime/exec/launch/shared_memory.h"

#include "runtime/exec/memory/shared_storage.h"

namespace gpupart::exec {
namespace {

/// Over PCIe the driver lets a GPU access another's pages only once they have peer access.
void link_neighbours(Resources& resources) {
    Buffer neighbour;
    for (; neighbour.device + 1 < resources.devices.opened_gpus(); ++neighbour.device)
        resources.mover.can_access(neighbour.device + 1, neighbour);
}

}  // namespace

Reason obstacle_in_sharing(const BoundLaunch& launch) {
    for (int i = 0; i < int(launch.allocations().size()); ++i) {
        SharedStorage* const storage = launch.allocations()[i]->storage().shared();
        if (storage && !storage->reachable()) return {Cause::out_of_reach, {launch.name_of(i)}};
    }
    return {};
}

void prepare_pages(const BoundLaunch& launch, const plan::LaunchPlan& plan, Resources& resources) {
    for (std::size_t i = 0; i < plan.allocations.size(); ++i) {
        const plan::SharedPlan& shared = plan.allocations[i].shared;
        if (!shared.in_place || shared.viewed) continue;
        Allocation* const allocation = launch.allocations()[i];
        SharedStorage& storage = *allocation->storage().shared();
        if (storage.open_to_all()) link_neighbours(resources);
        if (shared.settled.empty() || !storage.wants_refresh(resources.memory.host_waits)) continue;
        resources.back_end.run(plan::lower_refresh(shared), {&allocation});
    }
}

}  // namespace gpupart::exec
