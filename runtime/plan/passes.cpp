#include "runtime/plan/passes.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "runtime/plan/covering.h"

namespace gpupart::plan {
namespace {

/// Replicas keep this much of an address, and so must a pointer that is led into a slot.
constexpr Offset slot_alignment = 256;
/// The results of GPUPART_REORDER=1 depend on these three. Fixed passes follow the data where the
/// number of devices divides theirs. A short loop gets fewer, since each costs a launch.
constexpr unsigned many_passes = 24, few_passes = 8, rounds_for_many = 96;
/// A group of blocks must keep a device busy, and run long enough to repay its calls.
constexpr std::uint64_t group_threads = 1024, group_rounds = 8, most_groups = 4;

Boxes selected(const Boxes& boxes, const std::function<bool(const Box&)>& wanted) {
    Boxes result;
    for (const Box& box : boxes)
        if (wanted(box)) result.push_back(box);
    return result;
}

bool is_partial(const LoopRequest& request, const Box& box) {
    const std::vector<PartialResult>& partials = request.loop.partials;
    return std::any_of(partials.begin(), partials.end(),
                       [&](const PartialResult& each) { return each.array == box.array; });
}

/// Each pass repeats what lies outside the loop while others run, so that must not meet the loop.
std::optional<PassPlan> begin_passes(const LoopRequest& request) {
    PassPlan passes;
    passes.outer = request.outer_boxes();
    const LaunchRequest& covering = request.covering;
    if (conflict(covering.usages(passes.outer),
                 covering.usages(covering.boxes(covering.whole_grid()))))
        return std::nullopt;
    return passes;
}

/// `has_outer` tells whether a device makes an access outside the loop.
std::optional<LaunchPlan> finish_passes(
    const LoopRequest& request, PassPlan passes, std::vector<Partition> partitions,
    const GpuLeaders& leaders, const std::function<bool(DeviceId, const Box&)>& has_outer) {
    for (const Partition& partition : partitions)
        passes.inner.push_back(request.covering.boxes(partition));
    std::vector<Boxes> boxes = passes.inner;
    for (DeviceId device = 0; device < DeviceId(boxes.size()); ++device) {
        for (const Box& box : passes.outer)
            if (has_outer(device, box)) boxes[device].push_back(box);
    }
    // Each pass has all the blocks, so a volatile word that two passes share signals nothing.
    LaunchRequest covering = request.covering;
    covering.communicates = false;
    std::optional<LaunchPlan> plan =
        plan_split_launch(covering, std::move(partitions), std::move(boxes), leaders);
    if (plan) plan->passes = std::make_shared<const PassPlan>(std::move(passes));
    return plan;
}

/// Lays out a slot. False if other accesses might miss the partial results that go there.
bool add_folds(const LoopRequest& request, PassPlan& passes) {
    const LaunchRequest& own = request.own;
    for (const auto& [array, reduction] : request.loop.partials) {
        const auto is_ours = [array = array](const Box& box) { return box.array == array; };
        const Boxes boxes = selected(passes.outer, is_ours);
        const int allocation = own.arrays[array].allocation;
        if (boxes.empty() || allocation == Binding::unbound) continue;
        const Usages usages = own.usages(boxes);
        const Region bytes = usages[allocation].touched().hull();
        if (bytes.empty()) continue;
        if (conflict(usages, own.usages(selected(passes.outer, std::not_fn(is_ours)))) ||
            Layout(bytes).alignment() < element_size(reduction))
            return false;
        const Offset place = passes.slot_size + bytes.begin() % slot_alignment;
        passes.folds.push_back({array, allocation, Layout(bytes), place, reduction});
        passes.slot_size = round_up(place + bytes.size(), slot_alignment);
    }
    return true;
}

/// Device d runs the passes from `firsts[d]` to before `firsts[d + 1]`.
std::optional<LaunchPlan> plan_at_once(const LoopRequest& request,
                                       const std::vector<Partition>& ranges, const Borders& firsts,
                                       const GpuLeaders& leaders) {
    std::optional<PassPlan> passes = begin_passes(request);
    if (!passes || !add_folds(request, *passes)) return std::nullopt;
    passes->slots = passes->folds.empty() ? 0 : Offset(ranges.size()) - 1;
    passes->scratch_size = passes->slots * passes->slot_size;
    // Results as large as the loop's input, such as a widened footprint gives, are not worth it.
    const LaunchRequest& covering = request.covering;
    Offset input = 0;
    for (const Usage& usage : covering.usages(covering.boxes(covering.whole_grid())))
        input += usage.touched().size();
    if (passes->scratch_size > input) return std::nullopt;

    const Axis axis = request.axis;
    std::vector<Partition> partitions;
    for (DeviceId device = 0; device + 1 < DeviceId(firsts.size()); ++device) {
        const unsigned first = firsts[device], end = firsts[device + 1];
        partitions.push_back(
            covering.slabs(axis, ranges[first].begin.*axis, ranges[end - 1].end.*axis));
        for (unsigned i = first; i < end; ++i) {
            const Pass pass{ranges[i].begin.*axis,
                            ranges[i].end.*axis,
                            0,
                            count_of(request.own.grid),
                            nullptr,
                            0,
                            false,
                            false,
                            /*skips_idle=*/i > 0};
            const Offset slot = i > 0 && passes->slots > 0 ? (i - 1) * passes->slot_size : -1;
            passes->runs.push_back({device, int(i - first), pass, ranges[i], 1, slot});
        }
        const Offset first_slot = std::max(first, 1U) - 1, slots = end - 1 - first_slot;
        Region used;
        for (const Fold& fold : passes->folds) {
            if (slots == 0) break;
            const Region bytes = Region::range(fold.place, fold.place + fold.bytes.size())
                                     .repeated(passes->slot_size, slots)
                                     .shifted(first_slot * passes->slot_size);
            passes->fills.push_back(
                {device, Layout(bytes), identity_of(fold.reduction), element_size(fold.reduction)});
            used |= bytes;
        }
        if (device != home && !used.empty())
            passes->transfers.emplace_back(device, home, Layout(used), 0);
    }
    std::stable_sort(passes->runs.begin(), passes->runs.end(),
                     [](const PassRun& a, const PassRun& b) { return a.round < b.round; });
    for (Transfer& transfer : passes->transfers) transfer.round = passes->runs.back().round;
    return finish_passes(request, std::move(*passes), std::move(partitions), leaders,
                         [&](DeviceId device, const Box& box) {
                             return device == home || !is_partial(request, box);
                         });
}

}  // namespace

Boxes LoopRequest::outer_boxes() const {
    Boxes boxes;
    list_boxes(loop.state.outer, own.values(own.whole_grid()), boxes);
    return boxes;
}

std::optional<LaunchPlan> plan_combined_passes(const LoopRequest& request,
                                               const std::vector<Partition>& partitions,
                                               const GpuLeaders& leaders) {
    return plan_at_once(
        request, partitions,
        fair_borders(unsigned(partitions.size()), {unsigned(partitions.size()), {}}), leaders);
}

std::optional<LaunchPlan> plan_fixed_passes(const LoopRequest& request, const GpuLeaders& leaders,
                                            const Weights& weights) {
    const LaunchRequest& covering = request.covering;
    const unsigned extent = covering.grid.*request.axis;
    const unsigned count = request.rounds() < rounds_for_many ? few_passes : many_passes;
    if (extent < count || request.rounds() == 1) return std::nullopt;
    const Borders borders = fair_borders(extent, {count, {}});
    std::vector<Partition> ranges;
    ranges.reserve(count);
    for (unsigned i = 0; i < count; ++i)
        ranges.push_back(covering.slabs(request.axis, borders[i], borders[i + 1]));
    // The answer must not depend on the devices, so it is found as if each pass had its own.
    if (!keeps_results(footprints_of(covering, ranges), covering, request.axis, request.own.grid))
        return std::nullopt;
    const Parts parts{std::min(unsigned(leaders.size()), count), weights};
    return plan_at_once(request, ranges, fair_borders(count, parts), leaders);
}

std::optional<LaunchPlan> plan_passes_in_turn(const LoopRequest& request,
                                              std::vector<Partition> partitions,
                                              const GpuLeaders& leaders, int multiprocessors) {
    std::optional<PassPlan> passes = begin_passes(request);
    if (!passes || request.loop.state.words < 0) return std::nullopt;
    const Axis axis = request.axis;
    const auto words = unsigned(request.loop.state.words);
    const auto devices = DeviceId(partitions.size());
    const std::uint64_t blocks = count_of(request.own.grid), threads = count_of(request.own.block);
    const auto block_bytes = Offset(threads * words * sizeof(unsigned));
    const bool is_long = request.rounds() >= group_rounds * devices;
    const auto groups = int(std::clamp<std::uint64_t>(
        is_long ? blocks * threads / (group_threads * multiprocessors) : 1, 1,
        std::min(most_groups, blocks)));
    passes->takes_turns = true;
    passes->scratch_size = Offset(blocks) * block_bytes;
    for (int round = 0; round < devices + groups - 1; ++round) {
        for (DeviceId device = std::max(round - groups + 1, 0);
             device <= std::min(round, devices - 1); ++device) {
            const std::uint64_t group = round - device;
            const Partition& part = partitions[device];
            const Pass pass{part.begin.*axis,
                            part.end.*axis,
                            blocks * group / groups,
                            blocks * (group + 1) / groups,
                            nullptr,
                            words,
                            /*takes_over=*/device > 0,
                            /*hands_over=*/device + 1 < devices,
                            false};
            passes->runs.push_back({device, round, pass, part, 1.0 / groups});
            if (!pass.hands_over || words == 0) continue;
            const Region state = Region::range(Offset(pass.first_block) * block_bytes,
                                               Offset(pass.end_block) * block_bytes);
            passes->transfers.emplace_back(device, device + 1, Layout(state), round);
        }
    }
    return finish_passes(request, std::move(*passes), std::move(partitions), leaders,
                         [devices](DeviceId device, const Box& box) {
                             return box.access == Access::read || device + 1 == devices;
                         });
}

bool has_same_boxes(const LaunchPlan& plan, const LoopRequest& request) {
    const auto is_unchanged = [&](const Partition& partition, const Boxes& boxes) {
        return partition.grid.*request.axis == request.covering.grid.*request.axis &&
               request.covering.boxes(partition) == boxes;
    };
    return std::equal(plan.partitions.begin(), plan.partitions.end(), plan.passes->inner.begin(),
                      is_unchanged) &&
           request.outer_boxes() == plan.passes->outer;
}

}  // namespace gpupart::plan
