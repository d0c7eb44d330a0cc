#include "runtime/plan/lowering.h"

#include <algorithm>
#include <cassert>
#include <climits>
#include <tuple>
#include <utility>

#include "runtime/plan/history.h"

namespace gpupart::plan {
namespace {

using Kind = Instruction::Kind;

/// Collects instructions round by round, and works out what each waits for. A whole replica counts
/// as one piece of memory here, as it does between lists.
class Builder {
public:
    Builder(std::size_t allocations, std::size_t expected) : allocations_(int(allocations)) {
        list_.reserve(expected);
    }

    Instruction& add(Kind kind, DeviceId device) {
        Instruction& instruction = list_.emplace_back(kind, device);
        instruction.round = round_;
        return instruction;
    }

    /// Adds an instruction that works on bytes of its own device's replica.
    Instruction& add(Kind kind, DeviceId device, int allocation, const Layout& bytes, bool writes) {
        Instruction& instruction = add(kind, device);
        instruction.allocation = allocation;
        instruction.bytes = &bytes;
        use({allocation, device, writes});
        return instruction;
    }

    Instruction& add(Kind kind, DeviceId device, int allocation, const Transfer& transfer) {
        Instruction& instruction = add(kind, device);
        instruction.allocation = allocation;
        instruction.bytes = &transfer.bytes;
        instruction.from = transfer.from;
        instruction.to = transfer.to;
        instruction.size = transfer.bytes.size();
        use({allocation, transfer.to, true});
        use({allocation, transfer.from, false});
        return instruction;
    }

    /// Gives the latest instruction a use, and makes it wait for the earlier rounds that conflict.
    void use(ReplicaUse use) {
        Instruction& instruction = list_.back();
        instruction.uses.push_back(use);
        if (round_ == 0) return;
        if (noted_ < round_begins_) note_earlier_rounds();
        history(use).for_each_conflict(use.writes, [&](DeviceId, Tick tick) {
            instruction.waits_for.push_back(int(tick) - 1);
        });
    }

    void end_round() { round_ += std::exchange(round_begins_, list_.size()) < list_.size(); }

    /// The fetches of a round read current bytes and write stale ones, so none conflicts with
    /// another. They are sorted by receiver, so that a back end can batch each device's.
    void add_fetches(const AllocationPlan* plans) {
        // Each allocation's fetches are sorted in this way already, so the lists are only merged.
        SmallVector<const Transfer*, few_arrays> next;
        for (int i = 0; i < allocations_; ++i) next.push_back(plans[i].fetches.data());
        const auto place = [&](int i) {
            const bool ended = next[i] == plans[i].fetches.data() + plans[i].fetches.size();
            return ended ? std::pair(INT_MAX, 0) : std::pair(next[i]->round, next[i]->to);
        };
        while (true) {
            std::pair first(INT_MAX, 0);
            for (int i = 0; i < allocations_; ++i) first = std::min(first, place(i));
            if (first.first == INT_MAX) break;
            if (first.first > round_) end_round();
            for (int i = 0; i < allocations_; ++i) {
                while (place(i) == first) add(Kind::fetch, first.second, i, *next[i]++);
            }
        }
        end_round();
        for (int i = 0; i < allocations_; ++i) {
            add_prefetches(i, plans[i].shared.moves, false);
            add_prefetches(i, plans[i].shared.duplicates, true);
        }
        end_round();
    }

    /// A prefetch counts as a read, so that it takes no page from a kernel that still writes there.
    void add_prefetches(int allocation, const std::vector<Transfer>& prefetches, bool duplicates) {
        for (const Transfer& pages : prefetches) {
            Instruction& prefetch = add(Kind::prefetch, pages.to);
            prefetch.allocation = allocation;
            prefetch.bytes = &pages.bytes;
            prefetch.from = pages.from;
            prefetch.size = pages.bytes.size();
            prefetch.duplicates = duplicates;
            use({allocation, home, false});
        }
    }

    Instructions finish() {
        assert(keeps_order(list_));
        return std::move(list_);
    }

private:
    void note_earlier_rounds() {
        while (noted_ < round_begins_) {
            const Instruction& earlier = list_[noted_++];
            for (const ReplicaUse& use : earlier.uses)
                history(use).note(earlier.device, noted_, use.writes);
        }
    }

    History& history(const ReplicaUse& use) {
        const std::size_t place = (use.replica - host) * (allocations_ + 1) + use.allocation;
        if (place >= histories_.size()) histories_.grow_to(place + 1);
        return histories_[place];
    }

    Instructions list_;
    int allocations_, round_ = 0;
    SmallVector<History, 48> histories_;
    std::size_t round_begins_ = 0;  ///< The place of the present round's first instruction.
    std::size_t noted_ = 0;         ///< The histories know the instructions before this one.
};

/// A merge, with the device that carries it out and the place of its snapshot there.
struct Merge {
    int allocation;
    const Transfer* transfer;
    DeviceId device;
    Offset snapshot;
};

/// Adds a snapshot for each merge. Merges of the same bytes on one device share theirs.
std::vector<Merge> add_snapshots(const LaunchPlan& plan, const CanStore& can_store, Builder& list) {
    std::vector<Merge> merges;
    std::vector<Offset> used;
    for (int i = 0; i < int(plan.allocations.size()); ++i) {
        for (const Transfer& transfer : plan.allocations[i].merges) {
            // The host may change the one copy meanwhile, so a snapshot of that would not do.
            const bool sends = plan.allocations[i].shared.privately || can_store(i, transfer);
            const DeviceId device = sends ? transfer.from : transfer.to;
            const auto twin = std::find_if(merges.begin(), merges.end(), [&](const Merge& other) {
                return other.allocation == i && other.device == device &&
                       other.transfer->bytes == transfer.bytes;
            });
            used.resize(plan.partitions.size());
            const Offset snapshot = twin != merges.end() ? twin->snapshot : used[device];
            if (twin == merges.end()) {
                list.add(Kind::snapshot, device, i, transfer.bytes, false).snapshot = snapshot;
                used[device] += round_up(transfer.bytes.size(), Layout::max_alignment);
            }
            merges.push_back({i, &transfer, device, snapshot});
        }
    }
    list.end_round();
    return merges;
}

Instruction& add_kernel(const LaunchRequest& request, const LaunchPlan& plan,
                        const GpuLeaders& leaders, DeviceId device, Builder& list) {
    Instruction& kernel = list.add(Kind::kernel, device);
    for (int i = 0; i < int(plan.allocations.size()); ++i) {
        const Usage& usage = plan.usages[device][i];
        const DeviceId replica = plan.allocations[i].shared.in_place         ? home
                                 : request.allocations[i].one_copy_per_gpu() ? leaders[device]
                                                                             : device;
        if (!usage.empty()) list.use({i, replica, usage.writes()});
    }
    return kernel;
}

void add_kernels(const LaunchRequest& request, const LaunchPlan& plan, const GpuLeaders& leaders,
                 Builder& list) {
    for (DeviceId device = 0; device < DeviceId(plan.partitions.size()); ++device) {
        if (block_count(plan.partitions[device]) == 0) continue;
        Instruction& kernel = add_kernel(request, plan, leaders, device, list);
        kernel.partition = &plan.partitions[device];
        kernel.usages = &plan.usages[device];
    }
    list.end_round();
}

void add_fills(const std::vector<Fill>& fills, int allocation, Builder& list) {
    for (const Fill& fill : fills) {
        Instruction& instruction = list.add(Kind::fill, fill.device, allocation, fill.bytes, true);
        instruction.value = fill.value;
        instruction.word = fill.word_size;
    }
}

void add_passes(const LaunchRequest& request, const LaunchPlan& plan, const GpuLeaders& leaders,
                Builder& list) {
    const PassPlan& passes = *plan.passes;
    const auto scratch = int(plan.allocations.size());
    for (int round = 0; round <= passes.runs.back().round; ++round) {
        for (const PassRun& run : passes.runs) {
            if (run.round != round) continue;
            Instruction& kernel = add_kernel(request, plan, leaders, run.device, list);
            kernel.partition = &run.blocks;
            kernel.pass = &run;
            if (passes.takes_turns || run.slot >= 0) list.use({scratch, run.device, true});
        }
        list.end_round();
        for (const Transfer& transfer : passes.transfers)
            if (transfer.round == round) list.add(Kind::fetch, transfer.to, scratch, transfer);
        list.end_round();
    }
    for (const Fold& fold : passes.folds) {
        Instruction& instruction = list.add(Kind::fold, home, fold.allocation, fold.bytes, true);
        instruction.reduction = fold.reduction;
        instruction.snapshot = fold.place;
        instruction.passes = &passes;
        list.use({scratch, home, false});
    }
    list.end_round();
}

}  // namespace

Instructions lower_split(const LaunchRequest& request, const LaunchPlan& plan,
                         const GpuLeaders& leaders, const CanStore& can_store) {
    std::size_t expected = plan.partitions.size();
    for (const AllocationPlan& each : plan.allocations) {
        expected +=
            each.fetches.size() + each.fills.size() + 2 * each.merges.size() + each.combines.size();
    }
    Builder list(plan.allocations.size(), expected);
    const auto allocations = int(plan.allocations.size());
    list.add_fetches(plan.allocations.data());
    for (int i = 0; i < allocations; ++i) add_fills(plan.allocations[i].fills, i, list);
    if (plan.passes) add_fills(plan.passes->fills, allocations, list);
    list.end_round();
    const std::vector<Merge> merges = add_snapshots(plan, can_store, list);
    (plan.passes ? add_passes : add_kernels)(request, plan, leaders, list);

    // Several merges or combines may write the same bytes, so each has a round of its own.
    for (const auto& [allocation, transfer, device, snapshot] : merges) {
        Instruction& merge = list.add(Kind::merge, device, allocation, *transfer);
        merge.word = transfer->word;
        merge.snapshot = snapshot;
        if (plan.allocations[allocation].shared.privately) merge.size = 0;
        list.end_round();
    }
    for (int i = 0; i < allocations; ++i) {
        for (const auto& [partial, reduction] : plan.allocations[i].combines) {
            list.add(Kind::combine, partial.to, i, partial).reduction = reduction;
            list.end_round();
        }
    }
    for (int i = 0; i < allocations; ++i) {
        for (const Transfer& bytes : plan.allocations[i].shared.returns)
            list.add(Kind::fetch, home, i, bytes);
    }
    return list.finish();
}

Instructions lower_at_home(const std::vector<AllocationPlan>& plans, const Instruction& call) {
    Builder list(plans.size(), 1);
    list.add_fetches(plans.data());
    Instruction& last = list.add(call.kind, home);
    last.in_program_stream = true;
    std::tie(last.from, last.to, last.size) = std::tie(call.from, call.to, call.size);
    return list.finish();
}

Instructions lower_fetches(const AllocationPlan& plan) {
    Builder list(1, plan.fetches.size());
    list.add_fetches(&plan);
    return list.finish();
}

Instructions lower_refresh(const SharedPlan& plan) {
    Builder list(1, plan.settled.size());
    list.add_prefetches(0, plan.settled, false);
    return list.finish();
}

Instructions lower_in_place(const InPlacePlan& plan, bool is_copy) {
    Builder list(2, plan.written.size());
    for (DeviceId device = 0; device < DeviceId(plan.written.size()); ++device) {
        if (plan.written[device].empty()) continue;
        list.add(Kind::copy, device);
        list.use({0, plan.target_in_view ? home : device, true});
        if (is_copy) list.use({1, plan.source_in_view ? home : device, false});
    }
    return list.finish();
}

Instructions lower_host_copy(const AllocationPlan& plan, const std::vector<Placement>& parts,
                             bool writes, bool uses_host) {
    Builder list(1, plan.fetches.size() + parts.size());
    list.add_fetches(&plan);
    for (const auto& [device, rows] : parts) {
        Instruction& part = list.add(Kind::copy, device);
        list.use({0, device, writes});
        if (!uses_host) continue;
        list.use({0, host, !writes});
        (writes ? part.from : part.to) = host;
        part.size = rows.width * rows.count;
    }
    return list.finish();
}

}  // namespace gpupart::plan
