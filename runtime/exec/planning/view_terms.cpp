#include "runtime/exec/planning/view_terms.h"

#include <algorithm>

#include "runtime/exec/devices/survey.h"
#include "runtime/exec/memory/shared_ranges.h"

namespace gpupart::exec {
namespace {

using Use = plan::ViewTerms::Use;

/// A time step may well read unchanged data a few times, but hardly this often.
constexpr std::uint64_t reads_to_rest = 6;
/// What an access to an unknown address takes of a link.
constexpr Offset sector = 32;
/// An array is a hot table, which replicas serve best, if it has more threads than this for a byte.
constexpr Offset most_threads_per_byte = 4;

/// What a launch does to one allocation.
struct Accesses {
    bool stores = false, reduces = false;
    bool loose_read = false, loose_write = false, loose_reduce = false;
    /// All that is loose has been seen to keep near each thread's own part, or some of it not to.
    bool local = true, scattered = false;
    bool walks = false;
    bool is_reachable = true;  ///< Another device's kernel could be given the viewed memory.
    bool has_pointers = false, may_stray = false;

    bool is_loose() const { return loose_read || loose_write || loose_reduce; }
};

bool has_computed_indices(const BoundLaunch& launch) {
    for (const InspectorInfo& inspector : launch.kernel().inspectors) {
        for (const unsigned array : inspector.sources) {
            const int index = launch.bindings()[array].allocation;
            if (index != plan::Binding::unbound &&
                launch.allocations()[index]->view.written_by_kernel)
                return true;
        }
    }
    return false;
}

Accesses accesses_to(int index, const BoundLaunch& launch, const plan::Inspected* inspected,
                     const plan::Inspected* latest) {
    Accesses found;
    const bool is_variable = launch.allocations()[index]->symbol() != nullptr;
    for (unsigned array = 0; array < launch.bindings().size(); ++array) {
        const plan::Binding& binding = launch.bindings()[array];
        if (binding.allocation != index) continue;
        found.stores = found.stores || binding.store_unit > 0;
        found.may_stray = found.may_stray || launch.may_stray(array);
        found.reduces = found.reduces || binding.reduction.op != ReduceOp::none;
        if (launch.object_at(array) || (is_variable && launch.slot_of(array) < 0))
            found.is_reachable = false;
    }
    for (const StoredWord& word : launch.stored())
        found.has_pointers =
            found.has_pointers || (word.allocation == index && launch.target_of(word));
    for (const auto& [array, access, walks] : launch.kernel().loose) {
        if (launch.bindings()[array].allocation != index) continue;
        const auto* const now = inspected ? inspected->find(array, access) : nullptr;
        // Scattered reads are what replicas are for. Scattered writes would be reconciled.
        // So may any, if the indices are a kernel's results: they mostly change in the next step.
        const bool is_lasting = access != Access::write || !has_computed_indices(launch);
        if (now && ((now->is_local && is_lasting) || access == Access::read)) continue;
        const auto* const earlier = latest ? latest->find(array, access) : nullptr;
        found.local = found.local && earlier && earlier->is_local;
        found.scattered = found.scattered || (earlier && !earlier->is_local);
        found.walks = found.walks || walks;
        (access == Access::read     ? found.loose_read
         : access == Access::reduce ? found.loose_reduce
                                    : found.loose_write) = true;
    }
    return found;
}

/// Data that only the host has written is taken to rest until it is seen to change.
bool rests(const Allocation& allocation) {
    const ViewHistory& history = allocation.view;
    if (history.writes_seen == 0) return !history.written_by_kernel;
    return history.writes_seen == allocation.writes &&
           history.quiet_reads + 1 >= (history.written_by_kernel ? reads_to_rest : 1);
}

class Chooser {
public:
    Chooser(const BoundLaunch& launch, int devices, const Resources& resources)
        : launch_(launch),
          needs_(launch.kernel().view),
          resources_(resources),
          devices_(devices),
          threads_(Offset(std::min(
              double(plan::count_of(launch.grid())) * double(plan::count_of(launch.block())),
              1e15))),
          one_gpu_(resources.devices.gpu_count() == 1) {
        const std::vector<LooseAccess>& loose = launch.kernel().loose;
        merges_ = std::any_of(loose.begin(), loose.end(), [](const LooseAccess& each) {
            return each.walks && each.access == Access::write;
        });
    }

    plan::ViewTerms terms(int index, const Accesses& accesses) const {
        Allocation& allocation = *launch_.allocations()[index];
        plan::ViewTerms terms{use_of(index, accesses)};
        if (terms.use == Use::never) return terms;
        terms.will_spread = allocation.storage().paged() &&
                            allocation.view.misfits + 1 >= allocation.view.patience &&
                            !allocation.is_spread();
        if (accesses.is_loose()) terms.guess = guess(allocation, accesses);
        return terms;
    }

private:
    Use use_of(int index, const Accesses& accesses) const {
        Allocation& allocation = *launch_.allocations()[index];
        const bool is_variable = allocation.symbol() != nullptr;
        const bool is_open = one_gpu_ || allocation.storage().shared() ||
                             allocation.storage().viewed().open_to_peers;
        // The pointers in a viewed container lead into the view, so all else must be there too.
        const bool views_all = needs_.shows_addresses || needs_.writes_anywhere;
        const bool is_possible =
            accesses.is_reachable && is_open && (views_all || !accesses.has_pointers) &&
            (resources_.view.has_atomics() || !may_have_atomics(launch_, index));
        if (!is_variable && (views_all || accesses.may_stray ||
                             (needs_.reads_anywhere && (accesses.stores || accesses.reduces))))
            return is_possible ? Use::required : Use::impossible;
        if (!is_possible) return Use::never;
        if (is_variable || allocation.storage().shared()) return Use::if_needed;
        if (accesses.is_loose() && prefers_view(allocation, accesses)) return Use::preferred;
        if (accesses.is_loose()) return Use::if_needed;
        // On one GPU the pages of a small allocation are as near to each device as any.
        const bool is_near_anyway = one_gpu_ && !allocation.storage().paged();
        const bool is_wanted = allocation.view.demand > 0;
        if (is_wanted && (accesses.stores || accesses.reduces || is_near_anyway))
            return Use::preferred;
        return allocation.is_spread() ? Use::if_near : Use::if_needed;
    }

    bool prefers_view(Allocation& allocation, const Accesses& accesses) const {
        if (accesses.loose_write) return true;
        const bool is_paged = allocation.storage().paged() != nullptr;
        const bool is_crowded = is_paged && resources_.memory.allocator.crowded();
        const bool is_large =
            allocation.size() >= threads_ / most_threads_per_byte && !accesses.scattered;
        const bool is_fast = resources_.devices.machine().link <= plan::Link::nvlink;
        if (accesses.loose_reduce) return is_paged && (accesses.local || is_large || is_crowded);
        if (is_crowded) return true;
        if (!is_paged && !one_gpu_) return false;
        // A merge whose threads each search the inputs soon repays copies of those that rest.
        const bool searches =
            !one_gpu_ && sector * threads_ >= allocation.size() && allocation.view.writes_seen > 0;
        if ((!merges_ || searches) && !accesses.stores && rests(allocation)) return false;
        return merges_ || accesses.local || (is_fast && is_large);
    }

    /// Writes that keep together may still land on another device's pages, as a sort's do.
    Offset guess(Allocation& allocation, const Accesses& accesses) const {
        const bool is_paged = allocation.storage().paged() != nullptr;
        const Offset size = allocation.size();
        Offset bytes = sector * threads_;
        if (merges_ && is_paged)
            bytes = accesses.loose_read ? bytes / 4 : 0;
        else if (accesses.local)
            bytes = !is_paged ? size : accesses.loose_write ? size / 2 : 0;
        else if (accesses.loose_write)
            bytes = std::min(bytes, 8 * size);
        return bytes / devices_ * (devices_ - 1);
    }

    const BoundLaunch& launch_;
    const ViewNeeds& needs_;
    const Resources& resources_;
    const int devices_;
    const Offset threads_;
    const bool one_gpu_;
    /// The kernel walks along its output, as a merge does. It is taken to do so along its inputs.
    bool merges_ = false;
};

bool all_share_managed_memory(const Devices& devices) {
    for (DeviceId device = 0; device < devices.opened_gpus(); ++device) {
        if (attribute(devices.gpu(device), cudaDevAttrConcurrentManagedAccess) <= 0) return false;
    }
    return true;
}

/// What a loaded pointer may lead to, and not all GPUs could use as the kernel does.
const char* lack_for_pointers(const ViewNeeds& needs, const Devices& devices) {
    if (any_kernel_leaves_private_addresses())
        return "the program has pointers to variables, pools or the device's heap, which other "
               "GPUs cannot follow";
    if (devices.gpu_count() == 1) return nullptr;
    const SharedRanges& ranges = shared_ranges();
    if (needs.writes_anywhere && needs.communicates && ranges.has_mapped())
        return "its atomic operations may reach pinned host memory, where they hold for one GPU "
               "only";
    if (!ranges.empty() && !all_share_managed_memory(devices))
        return "the program has managed or pinned memory, which these GPUs cannot share";
    return nullptr;
}

}  // namespace

Reason obstacle_in_view(const KernelInfo& kernel, const Resources& resources) {
    const ViewNeeds& needs = kernel.view;
    if (!needs.reason) return {};
    const char* lack = resources.view.lack();
    if (!lack && needs.communicates && !resources.view.has_atomics())
        lack = "the link has no native atomic operations";
    if (!lack && resources.settings.check &&
        (needs.communicates || needs.writes_anywhere || needs.shows_addresses))
        lack = "GPUPART_CHECK could not compare its results";
    if (!lack && kernel.follows_pointers()) lack = lack_for_pointers(needs, resources.devices);
    if (!lack) return {};
    return {kernel.follows_pointers() ? Cause::needs_view_of_all : Cause::needs_view,
            {needs.reason, lack}};
}

bool may_have_atomics(const BoundLaunch& launch, int allocation) {
    const auto& arrays = launch.bindings();
    return std::any_of(arrays.begin(), arrays.end(), [&](const plan::Binding& array) {
        const bool may_be_atomic = launch.kernel().reason || launch.kernel().view.communicates;
        return array.allocation == allocation &&
               (array.reduction.op != ReduceOp::none || (may_be_atomic && array.store_unit > 0));
    });
}

void choose_view_terms(const BoundLaunch& launch, const plan::Inspected* latest, int devices,
                       const Resources& resources, Services& services) {
    const KernelInfo& kernel = launch.kernel();
    services.view.clear();
    services.shares_atomics = false;
    if (!any_kernel_may_use_view() && !resources.stats.has_used_view) return;
    if (resources.view.lack()) return;
    services.shares_atomics = kernel.view.has_system_scope && resources.view.has_atomics();
    const Chooser chooser(launch, devices, resources);
    for (int index = 0; index < int(launch.allocations().size()); ++index) {
        services.view.push_back(
            chooser.terms(index, accesses_to(index, launch, services.inspected.get(), latest)));
    }
}

void note_view_use(const BoundLaunch& launch, const plan::LaunchPlan& plan,
                   const Services& services) {
    for (const LooseAccess& each : launch.kernel().loose) {
        const int index = launch.bindings()[each.array].allocation;
        if (each.access != Access::read || index == plan::Binding::unbound) continue;
        Allocation& allocation = *launch.allocations()[index];
        ViewHistory& history = allocation.view;
        const bool is_same =
            std::exchange(history.writes_seen, allocation.writes) == allocation.writes;
        history.quiet_reads = is_same ? history.quiet_reads + 1 : 0;
    }
    for (std::size_t i = 0; i < services.view.size(); ++i) {
        const plan::SharedPlan& shared = plan.allocations[i].shared;
        const plan::ViewTerms& terms = services.view[i];
        ViewHistory& history = launch.allocations()[i]->view;
        const bool is_needed =
            terms.guess || terms.use == Use::required || terms.use == Use::if_needed;
        if (shared.viewed && is_needed)
            history.demand = ViewHistory::lasting_demand;
        else if (history.demand > 0)
            --history.demand;
        // A launch with a loose footprint cannot tell whether the pages suit it.
        const bool is_served = shared.viewed && !terms.guess && !shared.misplaced &&
                               launch.allocations()[i]->is_spread();
        if (is_served && history.misfits > 0) --history.misfits;
    }
}

}  // namespace gpupart::exec
