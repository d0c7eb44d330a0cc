#include "runtime/exec/launch/launch_runner.h"

#include <algorithm>
#include <utility>

#include "runtime/exec/base/lock.h"
#include "runtime/exec/launch/shared_memory.h"
#include "runtime/exec/launch/view_launch.h"
#include "runtime/exec/planning/translator.h"
#include "runtime/plan/unfinished.h"

namespace gpupart::exec {
namespace {

/// A device gets a replica even if only others use the allocation, since its kernel may stray a
/// little from its footprint.
bool back_replicas(const BoundLaunch& launch, const plan::LaunchPlan& plan, Allocator& allocator) {
    const auto parts = DeviceId(plan.partitions.size());
    for (std::size_t i = 0; i < launch.allocations().size(); ++i) {
        const Allocation& allocation = *launch.allocations()[i];
        const auto unused = [&](const auto& usages) { return usages[i].empty(); };
        if (std::all_of(plan.usages.begin(), plan.usages.end(), unused)) continue;
        if (parts > 1 && !allocation.storage().shared()) allocator.note_distributed(allocation);
        for (DeviceId device = 0; device < parts; ++device) {
            const DeviceId keeper = launch.replica_on(plan, device, i).device;
            if (!allocation.storage().back_kernel(keeper, plan.usages[device][i], parts > 1))
                return false;
        }
    }
    // Usages are clipped to their allocation, so accesses just outside it show only in the boxes.
    for (DeviceId device = 0; device < parts; ++device) {
        for (const plan::Box& box : plan.boxes[device]) {
            const plan::Binding& binding = launch.bindings()[box.array];
            if (binding.allocation == plan::Binding::unbound) continue;
            const Allocation& allocation = *launch.allocations()[binding.allocation];
            const DeviceId keeper = launch.replica_on(plan, device, binding.allocation).device;
            if (!allocation.storage().back_overhang(keeper, box, binding.offset)) return false;
        }
    }
    return true;
}

}  // namespace

bool LaunchRunner::reserve(const BoundLaunch& launch, ReadyPlan& ready) {
    Memory& memory = resources_.memory;
    if (!launch.back_objects(ready.plan)) return false;
    if (ready.is_backed(launch, memory.accounts)) return true;
    if (ready.plan.partitions.size() > 1 && memory.allocator.crowded())
        resources_.devices.load_kernels_at_home();
    if (!back_replicas(launch, ready.plan, memory.allocator) || !back_variables(launch, ready.plan))
        return false;
    for (DeviceId device = 0; ready.plan.passes && device < DeviceId(ready.plan.partitions.size());
         ++device) {
        if (!scratch_.storage().back(device,
                                     plan::Region::range(0, ready.plan.passes->scratch_size)))
            return false;
    }

    // Whether a device can store into another's replica is certain only once the replica exists.
    const auto can_store = [&](int allocation, const plan::Transfer& merge) {
        return resources_.mover.can_access(merge.from,
                                           launch.allocations()[allocation]->replica(merge.to));
    };
    const auto merges = [](const plan::AllocationPlan& each) { return !each.merges.empty(); };
    if (std::any_of(ready.plan.allocations.begin(), ready.plan.allocations.end(), merges)) {
        ready.instructions = plan::lower_split(launch.request(), ready.plan,
                                               resources_.devices.machine().leaders, can_store);
    }
    if (!resources_.back_end.reserve(ready.instructions, operands(launch, ready.plan)))
        return false;
    ready.note_backed(launch, memory.accounts);
    return true;
}

/// The allocations that the plan's instructions name.
Allocation* const* LaunchRunner::operands(const BoundLaunch& launch, const plan::LaunchPlan& plan) {
    if (!plan.passes) return launch.allocations().data();
    with_scratch_.assign(launch.allocations().begin(), launch.allocations().end());
    with_scratch_.push_back(&scratch_);
    return with_scratch_.data();
}

LaunchOutcome LaunchRunner::run(const LaunchCall& call, const BoundLaunch& launch,
                                const Choice& choice) {
    return watched({call, &launch, &choice.plan->plan, choice.reason}, [&]() -> LaunchOutcome {
        if (!choice.reason || choice.plan->plan.passes) return run_split(call, launch, choice);
        cudaError_t result = run_at_home(call, launch, choice);
        if (result != cudaErrorMemoryAllocation) return {result, choice.reason};
        // Home's pages may have left CUDA no memory for the kernel's code or its local memory.
        cudaGetLastError();
        resources_.memory.accounts.run_short(home);
        resources_.eviction.retry(
            [&] { return replan_at_home(call, launch, choice.reason, result); });
        return {result ? set_last_error(result) : result, choice.reason};
    });
}

LaunchOutcome LaunchRunner::run_split(const LaunchCall& call, const BoundLaunch& launch,
                                      const Choice& choice) {
    prepare_pages(launch, choice.plan->plan, resources_);
    const std::vector<Refusal> refusals =
        run_partitions(call, launch, choice, clones_.start_early(*call.kernel));
    if (!refusals.empty() && refusals.front().is_first)
        return {call_off(call, launch, *choice.plan), {Cause::clone_refused}};
    commit(launch, *choice.plan);
    for (const Refusal& refusal : refusals) finish_at_home(call, launch, *choice.plan, refusal);
    for (Allocation* allocation : launch.allocations()) allocation->effort = 0;
    const cudaError_t fault = resources_.devices.fault();
    return {fault ? set_last_error(fault) : cudaSuccess, choice.reason};
}

/// Enqueues all the plan's instructions, but changes no ownership.
std::vector<LaunchRunner::Refusal> LaunchRunner::run_partitions(const LaunchCall& call,
                                                                const BoundLaunch& launch,
                                                                const Choice& choice,
                                                                bool starts_early) {
    Devices& devices = resources_.devices;
    const plan::LaunchPlan& plan = choice.plan->plan;
    std::vector<Refusal> refusals;
    bool is_first = true;
    const auto issue = [&](const Instruction& kernel, cudaStream_t stream) {
        // Later passes build on the one that was refused.
        if (kernel.pass && !refusals.empty()) return refusals.front().error;
        cudaError_t error = cudaSuccess;
        const auto enqueue = [&] {
            error = devices.insist(kernel.device, [&] {
                char* const scratch =
                    kernel.pass ? scratch_.replica(kernel.device).address : nullptr;
                launch.observe(plan, kernel.device, scratch);
                return kernel.pass ? clone_launch_.enqueue(*kernel.pass, *plan.passes, scratch)
                                   : clone_launch_.enqueue(kernel.device, *kernel.partition);
            });
        };
        kernel.device == home ? choice.timing.around(stream, enqueue) : enqueue();
        if (!error && launch.kernel().prints)
            resources_.output.after_partition(kernel.device, stream);
        if (error && devices.has_failed(kernel.device)) {
            devices.check(error);
        } else if (error) {
            refusals.push_back({kernel.device, error, is_first});
        }
        is_first = false;
        return error;
    };
    translate_stored_pointers(launch, choice.plan->plan, resources_);
    clone_launch_.prepare(launch, choice.plan->plan, call.shared_bytes, starts_early,
                          choice.relocation);
    run_in_view(launch, plan, resources_, [&] {
        resources_.back_end.run(choice.plan->instructions, {operands(launch, plan), issue});
    });
    return refusals;
}

cudaError_t LaunchRunner::run_at_home(const LaunchCall& call, const BoundLaunch& launch,
                                      const Choice& choice) {
    cudaError_t result = cudaSuccess;
    const auto issue = [&](const Instruction&, cudaStream_t stream) {
        launch.observe(choice.plan->plan, home);
        choice.timing.around(stream, [&] { result = call.forward(stream); });
        return result;
    };
    // In a slice of an H100, some blocks now and then start 0.4 microseconds late. That can bring
    // out a race which the whole GPU hides.
    const bool whole_gpu = call.obstacle || choice.reason.cause == Cause::race;
    resources_.back_end.run(
        choice.plan->instructions,
        {launch.allocations().data(), issue, call.stream, whole_gpu,
         launch.kernel().follows_pointers() ? nullptr : &choice.plan->plan.usages[home]});
    if (result == cudaSuccess) commit(launch, *choice.plan);
    return result;
}

LaunchOutcome LaunchRunner::run_foreign(const LaunchCall& call, const Reason& reason) {
    const auto need = [&] {
        return resources_.eviction.need_of_all("kernel '" + call.name() + "'", reason);
    };
    resources_.view.want_all_gathered();
    if (!resources_.work.back_all(need)) return {resources_.eviction.refusal(), reason};
    return watched({call, nullptr, nullptr, reason}, [&]() -> LaunchOutcome {
        resources_.work.bring_all_home(need);
        return {run_original(call), reason};
    });
}

LaunchOutcome LaunchRunner::run_unplanned(const LaunchCall& call, const Reason& reason) {
    return watched({call, nullptr, nullptr, reason},
                   [&]() -> LaunchOutcome { return {run_original(call), reason}; });
}

cudaError_t LaunchRunner::run_original(const LaunchCall& call) {
    const auto issue = [&](const Instruction&, cudaStream_t in) { return call.forward(in); };
    return resources_.back_end.run(original_alone_,
                                   {nullptr, issue, call.stream, bool(call.obstacle)});
}

LaunchOutcome LaunchRunner::watched(const WatchedLaunch& launch,
                                    FunctionRef<LaunchOutcome()> run) const {
    const bool uses_lanes = !launch.reason || (launch.plan && launch.plan->passes);
    if (uses_lanes || resources_.devices.sliced()) resources_.lanes.await_unknown_work();
    // A foreign kernel may print in code that the compiler has not seen.
    if (const KernelInfo* kernel = launch.call.kernel;
        !kernel || !kernel->footprint || kernel->prints)
        resources_.output.before_launch(uses_lanes);
    const Unrepeatable launch_begins;
    resources_.watchers.tell(&Watcher::launch_begins, launch);
    const LaunchOutcome outcome = run();
    resources_.watchers.tell(&Watcher::launch_ends, launch, outcome.result);
    return outcome;
}

void LaunchRunner::commit(const BoundLaunch& launch, const ReadyPlan& ready) {
    for (std::size_t i = 0; i < ready.after.size(); ++i) {
        Allocation& allocation = *launch.allocations()[i];
        resources_.memory.ownerships.set(allocation, ready.after[i]);
        for (const plan::Usages& usages : ready.plan.usages) {
            if (!usages[i].writes()) continue;
            allocation.note_written(usages[i].write);
            for (const plan::ReducedRegion& each : usages[i].reduce)
                allocation.note_written(each.region);
        }
    }
    if (launch.kernel().view.writes_anywhere) note_writes_anywhere(resources_);
}

// The rest of this file recovers from launches that CUDA has refused.

/// Runs the original kernel by a fresh plan, and leaves the program's last error as it was. False
/// if that has failed for lack of memory.
bool LaunchRunner::replan_at_home(const LaunchCall& call, const BoundLaunch& launch,
                                  const Reason& reason, cudaError_t& result) {
    result = cudaErrorMemoryAllocation;
    if (!show_targets(launch, resources_)) return false;
    ReadyPlan whole(launch);
    if (!reserve(launch, whole)) return false;
    resources_.memory.accounts.run_short(home);  // If the launch lacks memory, it lacks it there.
    result = attempt([&] { return run_at_home(call, launch, {&whole, reason, {}}); });
    return result != cudaErrorMemoryAllocation;
}

/// Runs the original kernel in place of a split of which no partition has run.
cudaError_t LaunchRunner::call_off(const LaunchCall& call, const BoundLaunch& launch,
                                   const ReadyPlan& ready) {
    for (std::size_t i = 0; i < ready.after.size(); ++i) {
        Allocation& allocation = *launch.allocations()[i];
        resources_.memory.ownerships.set(
            allocation,
            plan::ownership_if_none_ran(*allocation.state(), *ready.after[i], ready.plan, i));
    }
    const Reason reason{Cause::clone_refused};
    cudaError_t result = cudaSuccess;
    const bool fits = resources_.eviction.fit_at_home(
        [&] { return replan_at_home(call, launch, reason, result); },
        [&] { return call.need(launch, reason); });
    if (!fits) return resources_.eviction.refusal();
    return result ? set_last_error(result) : result;
}

void LaunchRunner::finish_at_home(const LaunchCall& call, const BoundLaunch& launch,
                                  const ReadyPlan& ready, const Refusal& refusal) {
    Devices& devices = resources_.devices;
    if (devices.fault() != cudaSuccess) return;
    const bool finished = !ready.plan.passes && resources_.eviction.fit([&] {
        if (!show_targets(launch, resources_)) return false;
        ReadyPlan rest(plan::plan_partition_at_home(launch.request(), ready.plan, refusal.device),
                       launch, devices.machine());
        const bool ran =
            reserve(launch, rest) && run_partitions(call, launch, {&rest, {}, {}}, false).empty();
        if (ran) commit(launch, rest);
        return ran;
    });
    if (!finished) devices.check(refusal.error);
    if (std::exchange(warned_, true) && finished) return;
    warn("GPU " + std::to_string(devices.gpu(refusal.device)) + " refused its part of kernel '" +
         call.name() + "' (" + cudaGetErrorString(refusal.error) + "), " +
         (finished ? "so that part ran on the program's own GPU."
                   : "and it could not run on the program's own GPU either, so the results are "
                     "lost: GPUPART_SPLIT=never avoids this."));
}

}  // namespace gpupart::exec
