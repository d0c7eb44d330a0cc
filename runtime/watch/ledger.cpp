#include "runtime/watch/ledger.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "runtime/exec/planning/bound_launch.h"
#include "runtime/watch/launch_sites.h"
#include "runtime/watch/mechanism.h"
#include "runtime/watch/text.h"

namespace gpupart::watch {
namespace {

/// Allocations from yet more stacks of calls share one buffer.
constexpr std::size_t max_buffers = 4096;

/// Groups the buffers by name. Each group keeps the order of their first allocations.
std::map<std::string, std::vector<BufferStats*>> namesakes(const std::vector<BufferStats*>& all) {
    std::map<std::string, std::vector<BufferStats*>> groups;
    for (BufferStats* buffer : all) groups[buffer->name].push_back(buffer);
    return groups;
}

/// Adds callers to names for as long as that tells buffers apart. A buffer's entry in `places` is
/// at its id minus 1.
void add_callers(const std::vector<BufferStats*>& group,
                 const std::vector<std::vector<std::string>>& places, std::size_t depth) {
    const auto differs = [&](const BufferStats* buffer) {
        return places[buffer->id - 1] != places[group.front()->id - 1];
    };
    if (std::none_of(group.begin(), group.end(), differs)) return;
    std::vector<BufferStats*> longer;
    for (BufferStats* buffer : group) {
        if (depth >= places[buffer->id - 1].size()) continue;
        buffer->name += " from " + places[buffer->id - 1][depth];
        longer.push_back(buffer);
    }
    for (const auto& [name, part] : namesakes(longer)) add_callers(part, places, depth + 1);
}

/// Adds to each name the outermost frame in which the stacks differ, unless that is only one of
/// CUDA's own overloads.
void add_telling_frame(const std::vector<BufferStats*>& group) {
    const std::vector<std::string>& first = group.front()->stack;
    std::size_t shared = first.size();
    for (const BufferStats* buffer : group) {
        const auto differs = std::mismatch(first.rbegin(), first.rend(), buffer->stack.rbegin(),
                                           buffer->stack.rend());
        shared = std::min<std::size_t>(shared, differs.first - first.rbegin());
    }
    for (BufferStats* buffer : group) {
        if (shared == buffer->stack.size()) continue;
        const std::string& frame = buffer->stack.rbegin()[shared];
        if (frame.rfind("cuda_runtime.h:", 0) != 0) buffer->name += " via " + frame;
    }
}

}  // namespace

std::vector<std::string> BufferStats::uses() const {
    std::vector<const exec::KernelStats*> kernels;
    std::map<const exec::KernelStats*, std::vector<std::string>> names;
    for (const Parameter& parameter : parameters) {
        if (names[parameter.kernel].empty()) kernels.push_back(parameter.kernel);
        names[parameter.kernel].emplace_back(parameter.name);
    }
    std::vector<std::string> result;
    result.reserve(kernels.size());
    for (const exec::KernelStats* kernel : kernels) {
        result.push_back(kernel->name + "(" + joined(names[kernel]) + ")");
    }
    return result;
}

BufferStats& Ledger::find_or_add(const exec::CallSite& key) {
    const auto [entry, added] = buffers_.try_emplace(key);
    if (added) entry->second.id = int(buffers_.size());
    return entry->second;
}

BufferStats& Ledger::buffer_of(const exec::Allocation& allocation) {
    BufferStats*& buffer = live_[&allocation];
    if (buffer) return *buffer;
    // Every allocation but a variable and the scratch for passes has been announced to `allocated`.
    const void* const symbol = allocation.symbol();
    buffer = &find_or_add({reinterpret_cast<std::uintptr_t>(symbol ? symbol : allocation.base())});
    buffer->allocations = 1;
    buffer->size = allocation.size();
    if (buffer->name.empty())
        buffer->name = symbol                          ? "a __device__ or __constant__ variable"
                       : allocation.storage().shared() ? "a __managed__ variable"
                                                       : "the running totals of reductions";
    return *buffer;
}

void Ledger::allocated(const exec::Allocation& allocation) {
    exec::CallSite site = allocation.site.empty() ? exec::call_site() : allocation.site;
    if (buffers_.size() >= max_buffers && buffers_.count(site) == 0) site.clear();
    BufferStats& buffer = find_or_add(site);
    if (site.empty()) buffer.name = "other places";
    buffer.site = std::move(site);
    ++buffer.allocations;
    buffer.size = std::max(buffer.size, allocation.size());
    live_[&allocation] = &buffer;
}

void Ledger::freed(const exec::Allocation& allocation) {
    live_.erase(&allocation);
    blames_.erase(&allocation);
}

void Ledger::session_ends(exec::Session& /*session*/) {
    live_.clear();
    blames_.clear();
    uncounted_.clear();
}

/// Blames the culprit for what devices have lost of the allocations that the launch may touch.
void Ledger::settle(const exec::WatchedLaunch& launch, Culprit culprit) {
    if (launch.bound) {
        for (const exec::Allocation* each : launch.bound->allocations())
            blames_[each].settle(each->state(), culprit);
    } else if (stats_.peer_bytes > 0) {
        for (auto& [each, blame] : blames_) blame.settle(each->state(), culprit);
    }
}

void Ledger::launch_ends(const exec::WatchedLaunch& launch, cudaError_t result) {
    if (result == cudaSuccess) causes_.add_launch(splitting_);
    if (result == cudaSuccess && launch.plan) {
        for (const plan::AllocationPlan& each : launch.plan->allocations) {
            remote_bytes_ += each.shared.remote_bytes;
            causes_.charge(stats_.launch_number, stats_.launching, each.shared.remote_bytes);
        }
    }
    if (!std::exchange(splitting_, false)) return settle(launch, stats_.launching);
    for (std::size_t i = 0; i < launch.bound->allocations().size(); ++i) {
        const exec::Allocation* const each = launch.bound->allocations()[i];
        blames_[each].settle_split(each->state(), *launch.plan, i, stats_.launching);
    }
}

void Ledger::launch_begins(const exec::WatchedLaunch& launch) {
    splitting_ = !launch.reason;
    settle(launch, nullptr);
    if (!launch.bound) return;
    const std::vector<Array>& arrays = launch.bound->kernel().arrays;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
        const int index = launch.bound->bindings()[i].allocation;
        if (index == plan::Binding::unbound) continue;
        const auto is_namesake = [&](const Array& other) {
            return std::string_view(other.name) == arrays[i].name;
        };
        if (splitting_ && std::none_of(arrays.data(), &arrays[i], is_namesake)) {
            const char* const mechanism =
                mechanism_of(launch.bound->kernel(), *launch.plan, i, index);
            ++stats_.launching->mechanisms[arrays[i].name][mechanism];
        }
        BufferStats& buffer = buffer_of(*launch.bound->allocations()[index]);
        const auto is_this = [&](const BufferStats::Parameter& known) {
            return known.kernel == stats_.launching && known.name == arrays[i].name;
        };
        if (std::any_of(buffer.parameters.begin(), buffer.parameters.end(), is_this)) continue;
        buffer.parameters.push_back({stats_.launching, arrays[i].name});
        if (arrays[i].symbol) buffer.name = concat("variable ", arrays[i].name);
    }
}

void Ledger::batch_ends(const exec::Batch& batch, bool moved) {
    for (const plan::Instruction& each : batch) {
        if (!moved || !each.moves_bytes()) continue;
        const exec::Allocation& allocation = *batch.allocations[each.allocation];
        BufferStats* const buffer = &buffer_of(allocation);
        const Heading heading{buffer,    stats_.launching, stats_.launch_site,  each.kind,
                              each.from, each.to,          stats_.launch_number};
        if (each.moves_only_changes()) {
            uncounted_[each.from].push_back(heading);
            continue;
        }
        book(heading, each.size);
        if (each.from != plan::host && each.to != plan::host) charge(each, allocation);
    }
}

/// Work at home is itself the cause of what it fetches.
void Ledger::charge(const plan::Instruction& instruction, const exec::Allocation& allocation) {
    const auto add = [&](Culprit culprit, plan::Offset bytes) {
        causes_.charge(stats_.launch_number, culprit, bytes);
    };
    using Kind = plan::Instruction::Kind;
    if (splitting_ && (instruction.kind == Kind::fetch || instruction.kind == Kind::prefetch)) {
        blames_[&allocation].share_out(instruction.bytes->region(), stats_.launching, add);
    } else {
        add(stats_.launching, instruction.size);
    }
}

void Ledger::merge_counted(plan::DeviceId from, plan::Offset bytes) {
    const Heading& heading = uncounted_[from].front();
    book(heading, bytes);
    causes_.charge(heading.launch_number, heading.kernel, bytes);
    uncounted_[from].pop_front();
}

void Ledger::book(const Heading& heading, plan::Offset bytes) {
    const auto [buffer, kernel, site, kind, from, to, launch_number] = heading;
    if (bytes == 0) return;
    if (from == plan::host || to == plan::host) {
        buffer->host_bytes += bytes;
        return;
    }
    if (kind == plan::Instruction::Kind::prefetch) {
        buffer->prefetched_bytes += bytes;
        prefetched_bytes_ += bytes;
        return;
    }
    buffer->moved_bytes += bytes;
    traffic_[{from, to}] += bytes;
    const bool reconciles = kind == plan::Instruction::Kind::merge;
    if (!kernel || (!reconciles && kind != plan::Instruction::Kind::combine)) return;
    (reconciles ? kernel->reconciled_bytes : kernel->reduced_bytes) += bytes;
    site->moved_bytes += bytes;
}

void Ledger::name_places() {
    name_launch_sites(stats_);
    std::vector<BufferStats*> all(buffers_.size());
    for (auto& [key, buffer] : buffers_) all[buffer.id - 1] = &buffer;
    std::vector<std::vector<std::string>> places(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
        const std::vector<exec::Frame> stack = exec::frames_of(all[i]->site);
        places[i] = exec::own_places(stack);
        if (!places[i].empty()) all[i]->name = places[i].front();
        if (all[i]->name.empty()) all[i]->name = "an unknown place";
        for (const exec::Frame& frame : stack) all[i]->stack.push_back(frame.place());
    }
    for (const auto& [name, group] : namesakes(all)) add_callers(group, places, 1);
    for (const auto& [name, group] : namesakes(all)) add_telling_frame(group);
    for (const auto& [name, group] : namesakes(all)) {
        for (std::size_t i = 1; i < group.size(); ++i) group[i]->name += concat(" #", i + 1);
    }
}

std::vector<const BufferStats*> Ledger::ranked_buffers() const {
    std::vector<const BufferStats*> ranked;
    ranked.reserve(buffers_.size());
    for (const auto& [key, buffer] : buffers_) ranked.push_back(&buffer);
    std::sort(ranked.begin(), ranked.end(), [](const BufferStats* a, const BufferStats* b) {
        return std::tie(b->moved_bytes, b->host_bytes, a->id) <
               std::tie(a->moved_bytes, a->host_bytes, b->id);
    });
    return ranked;
}

std::vector<const exec::KernelStats*> Ledger::ranked_kernels() const {
    std::vector<const exec::KernelStats*> ranked;
    for (const exec::KernelStats& kernel : stats_.kernels()) {
        if (kernel.launches() > 0) ranked.push_back(&kernel);
    }
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](auto* a, auto* b) { return a->moved_bytes() > b->moved_bytes(); });
    return ranked;
}

std::vector<const exec::KernelStats*> Ledger::refused_kernels() const {
    std::vector<const exec::KernelStats*> refused;
    for (const exec::KernelStats& kernel : stats_.kernels()) {
        if (kernel.refused_launches > 0) refused.push_back(&kernel);
    }
    return refused;
}

std::uint64_t Ledger::bytes_outside_launches() const {
    std::uint64_t known = stats_.link_test_bytes;
    for (const exec::KernelStats& kernel : stats_.kernels()) known += kernel.moved_bytes();
    return stats_.peer_bytes - std::min(known, stats_.peer_bytes);
}

}  // namespace gpupart::watch
