#include "runtime/plan/sharing.h"

#include <algorithm>
#include <utility>

#include "runtime/plan/view.h"

namespace gpupart::plan {
namespace {

/// Advice is given for whole pages of the host's, which smaller allocations have in common.
constexpr Offset host_page = 4096;

/// Tells which pages of one managed allocation are worth a prefetch.
class PageRuns {
public:
    explicit PageRuns(Offset size)
        : size_(size),
          least_(std::min(size, std::clamp(size / 64, managed_page, Offset(2) << 20))) {}

    /// The pages that the bytes take up for the most part. A column of an array takes up none.
    Region covered_by(const Region& bytes) const {
        constexpr Offset structure = 256;
        Region pages;
        for (const Region::Segment& each : bytes.segments()) {
            if (each.period > least_) {
                pages |= covered_by(each.unrolled(each.begin, each.end));
            } else if (each.period <= structure || 2 * each.width >= each.period) {
                pages |= Region::range(nearest_border(each.begin), nearest_border(each.end));
            }
        }
        return pages;
    }

    /// Leaves out the short runs, so that kernels whose cuts differ a little move nothing.
    Region long_runs(const Region& pages) const {
        Region runs;
        Layout(pages).for_each_row([&](Offset begin, Offset width, Offset) {
            if (width >= least_) runs |= Region::range(begin, begin + width);
        });
        return runs;
    }

private:
    Offset nearest_border(Offset at) const {
        const Offset below = at / managed_page * managed_page;
        const Offset above = std::min(below + managed_page, size_);
        return at - below < above - at ? below : above;
    }

    Offset size_, least_;
};

Region in_several(const std::vector<Region>& regions) {
    Region once, twice;
    for (const Region& region : regions) {
        twice |= once & region;
        once |= region;
    }
    return twice;
}

Region written_by(const Usage& usage) {
    Region bytes = usage.write;
    for (const ReducedRegion& entry : usage.reduce) bytes |= entry.region;
    return bytes;
}

/// Home is taken to write and to reduce into all that the others do, so that it keeps every byte
/// that is reconciled or combined. What another device surely writes is returned whole. Other bytes
/// are stored only if they have changed, since the host may be using them.
std::optional<AllocationPlan> plan_privately(const BoundAllocation& allocation,
                                             std::vector<Usage> usages) {
    for (std::size_t device = 1; device < usages.size(); ++device)
        usages[home].add({{}, usages[device].write, {}, usages[device].reduce});
    std::optional<AllocationPlan> plan =
        plan_allocation(Ownership::at_home(allocation.size), std::move(usages));
    if (!plan) return plan;
    for (DeviceId device = 1; device < plan->after.device_limit(); ++device) {
        Region bytes = plan->after.held_by(device) - plan->after.held_by(home);
        if (!bytes.empty()) plan->shared.returns.emplace_back(device, home, std::move(bytes));
    }
    plan->shared.privately = true;
    plan->after = *allocation.ownership;
    return plan;
}

void add_prefetches(const Ownership& before, DeviceId to, Region pages,
                    std::vector<Transfer>& prefetches) {
    for (DeviceId from = 0; !pages.empty() && from < before.device_limit(); ++from) {
        Region part = pages & before.held_by(from);
        pages -= part;
        if (!part.empty()) prefetches.emplace_back(from, to, std::move(part));
    }
}

/// The pages that several GPUs read and none writes, unless they are only a halo.
Region worth_duplicates(const std::vector<Region>& wanted, const Region& written) {
    Region pages = in_several(wanted) - written;
    const auto is_far_larger = [&](const Region& own) { return own.size() > 4 * pages.size(); };
    return std::any_of(wanted.begin(), wanted.end(), is_far_larger) ? Region() : pages;
}

/// A page stays on a GPU that uses it. Otherwise it goes to the first GPU that does.
void plan_pages(const BoundAllocation& allocation, const std::vector<Usage>& by_gpu,
                AllocationPlan& plan) {
    const Ownership& before = *allocation.ownership;
    const PageRuns runs(allocation.size);
    const auto gpus = DeviceId(by_gpu.size());
    std::vector<Region> wanted, held;
    Region written, served;
    for (DeviceId gpu = 0; gpu < gpus; ++gpu) {
        served |= wanted.emplace_back(runs.covered_by(by_gpu[gpu].touched())) & before.held_by(gpu);
        written |= runs.covered_by(written_by(by_gpu[gpu]));
    }
    for (DeviceId gpu = 0; gpu < before.device_limit(); ++gpu) held.push_back(before.held_by(gpu));
    const Region duplicated =
        allocation.size > host_page ? worth_duplicates(wanted, written) : Region();
    const Region invalidated = in_several(held) & written;
    served = (served - invalidated) | duplicated;

    Regions copied, moved;
    for (DeviceId gpu = 0; gpu < gpus; ++gpu) {
        copied.push_back(runs.long_runs((wanted[gpu] & duplicated) - before.held_by(gpu)));
        served |= moved.emplace_back(runs.long_runs(wanted[gpu] - served));
        add_prefetches(before, gpu, copied[gpu], plan.shared.duplicates);
        add_prefetches(before, gpu, moved[gpu], plan.shared.moves);
    }
    plan.after = before.after(copied, moved);

    plan.shared.invalidated_pages = invalidated.size() / managed_page;
    for (DeviceId gpu = 0; gpu < gpus; ++gpu) {
        const Region& own = plan.after.held_by(gpu);
        if (Region kept = runs.long_runs((wanted[gpu] & own) - copied[gpu] - moved[gpu]);
            !kept.empty())
            plan.shared.settled.emplace_back(gpu, gpu, std::move(kept));
        const Layout remote(by_gpu[gpu].touched() - own);
        plan.shared.remote_bytes += remote.size();
        plan.shared.remote_pages += std::min(remote.rows() + remote.size() / managed_page,
                                             remote.region().hull().size() / managed_page + 1);
    }
}

/// For each allocation, whether another device may need a replica of it. That holds for what is not
/// shared, has atomic operations, is small and written, holds a handle, or has a pointer to any of
/// these.
SmallVector<bool, few_arrays> need_replicas(const LaunchRequest& request) {
    SmallVector<bool, few_arrays> needs;
    for (const BoundAllocation& each : request.allocations)
        needs.push_back(each.sharing == Sharing::none);
    for (const Binding& array : request.arrays) {
        if (array.allocation == Binding::unbound) continue;
        const BoundAllocation& allocation = request.allocations[array.allocation];
        needs[array.allocation] |=
            array.reduction.op != ReduceOp::none ||
            (array.store_unit > 0 && !allocation.variable && allocation.size <= managed_page);
    }
    for (bool changed = true; std::exchange(changed, false);) {
        for (const TranslatedPointer& pointer : request.translated) {
            if ((pointer.is_handle || needs[pointer.target]) &&
                !std::exchange(needs[pointer.allocation], true))
                changed = true;
        }
    }
    return needs;
}

}  // namespace

SharedUse demanded_use(const LaunchRequest& request, int allocation) {
    if (request.translated.empty()) return SharedUse::either;
    const auto needs = need_replicas(request);
    for (const TranslatedPointer& pointer : request.translated) {
        if (pointer.allocation == allocation)
            return needs[allocation] ? SharedUse::privately : SharedUse::in_place;
        if (pointer.target == allocation && !needs[pointer.allocation]) return SharedUse::in_place;
    }
    return SharedUse::either;
}

std::optional<AllocationPlan> plan_shared(const BoundAllocation& allocation,
                                          std::vector<Usage> usages, const GpuLeaders& leaders,
                                          SharedUse use, const Region& translated) {
    if (use == SharedUse::privately) {
        if (allocation.variable) return std::nullopt;
        for (Usage& usage : usages) usage.read -= translated;
        return plan_privately(allocation, std::move(usages));
    }
    const bool writes =
        std::any_of(usages.begin(), usages.end(), [](const Usage& each) { return each.writes(); });
    const bool small = allocation.sharing == Sharing::managed &&
                       allocation.size <= (writes ? managed_page : host_page);
    const bool contested = atomics_meet(usages);
    if ((small || contested) && !allocation.variable && use == SharedUse::either) {
        if (std::optional<AllocationPlan> plan = plan_privately(allocation, usages)) return plan;
    }
    if (contested && use != SharedUse::with_atomics) return std::nullopt;

    AllocationPlan plan;
    plan.shared.in_place = true;
    if (allocation.sharing == Sharing::mapped) {
        plan.after = *allocation.ownership;
        for (const Usage& usage : usages) plan.shared.host_bytes += usage.touched().size();
        return plan;
    }
    std::vector<Usage> by_gpu(usages.size());
    for (std::size_t device = 0; device < usages.size(); ++device)
        by_gpu[leaders[device]].add(usages[device]);
    plan_pages(allocation, by_gpu, plan);
    return plan;
}

AllocationPlan plan_at_home(const BoundAllocation& allocation, const Usage& usage) {
    if (allocation.sharing == Sharing::none) return plan_at_home(*allocation.ownership, usage);
    AllocationPlan plan;
    plan.shared.in_place = true;
    plan.after = *allocation.ownership;
    if (plan.after.distributed()) plan_pages(allocation, {usage}, plan);
    return plan;
}

}  // namespace gpupart::plan
