#include "runtime/exec/transfer/host_copies.h"

#include <algorithm>
#include <climits>

namespace gpupart::exec {
namespace {

using Kind = HostCopy::Kind;
using plan::Placement;
using plan::Rows;

/// Returns nothing if CUDA would refuse the copy, or if it leaves the allocation.
std::optional<Rows> rows_of(const HostCopy& copy, const Allocation& allocation) {
    const Offset offset = allocation.offset_of(copy.device);
    if (copy.width == 0 || copy.height == 0 || copy.width > copy.device_pitch ||
        copy.width > copy.host_pitch || std::max(copy.device_pitch, copy.host_pitch) > INT_MAX ||
        offset + Int(copy.height - 1) * copy.device_pitch + copy.width > allocation.size()) {
        return std::nullopt;
    }
    return Rows{offset, Offset(copy.width), Offset(copy.device_pitch), Offset(copy.height)};
}

cudaError_t copy_part(const HostCopy& copy, char* on_device, char* on_host, const Rows& rows,
                      cudaStream_t stream) {
    const auto [offset, width, pitch, count] = rows;
    const bool contiguous = width == pitch && copy.host_pitch == copy.width;
    if (copy.kind == Kind::set) {
        return contiguous ? cudaMemsetAsync(on_device, copy.value, width * count, stream)
                          : cudaMemset2DAsync(on_device, pitch, copy.value, width, count, stream);
    }
    const bool up = copy.kind == Kind::upload;
    char *const to = up ? on_device : on_host, *const from = up ? on_host : on_device;
    const cudaMemcpyKind kind = up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    if (contiguous) return cudaMemcpyAsync(to, from, width * count, kind, stream);
    return cudaMemcpy2DAsync(to, up ? pitch : copy.host_pitch, from, up ? copy.host_pitch : pitch,
                             width, count, kind, stream);
}

std::vector<Placement> place(Resources& resources, Allocation& allocation, const Rows& rows,
                             bool overlaps) {
    Devices& devices = resources.devices;
    const auto dealt = [&] {
        return plan::place(rows, *allocation.state(), allocation.size(),
                           resources.memory.allocator.spread_of(allocation, overlaps));
    };
    std::vector<Placement> parts = dealt();
    const auto is_open = [&](const Placement& part) { return part.device < devices.opened(); };
    if (std::all_of(parts.begin(), parts.end(), is_open)) return parts;
    devices.open_first(devices.count());  // Some GPUs may turn out to be unavailable.
    return dealt();
}

}  // namespace

std::optional<cudaError_t> run_host_copy(Resources& resources, const HostCopy& copy,
                                         ProgramStream stream, bool synchronous, bool waits) {
    Memory& memory = resources.memory;
    Allocation* const allocation = memory.addresses.find(copy.device);
    if (!allocation || !allocation->storage().sparse()) return std::nullopt;
    resources.work.simplify(*allocation);
    const bool writes = copy.kind != Kind::download;
    if (allocation->home_only() ||
        ((!writes || allocation->is_spread()) && !allocation->state()->distributed()))
        return std::nullopt;
    const std::optional<Rows> rows = rows_of(copy, *allocation);
    if (!rows || (copy.kind != Kind::set && !memory.addresses.is_host_memory(copy.host)))
        return std::nullopt;

    std::vector<Placement> parts;
    const bool backed = resources.eviction.fit([&] {
        parts =
            place(resources, *allocation, *rows, !synchronous && stream.handle != cudaStreamLegacy);
        // A strided copy may not span bytes that are not backed.
        return std::all_of(parts.begin(), parts.end(), [&](const Placement& part) {
            return allocation->storage().back(part.device, part.rows.region().hull());
        });
    });
    if (!backed || (parts.size() == 1 && parts.front().device == home)) return std::nullopt;
    Devices& devices = resources.devices;
    std::optional<plan::AllocationPlan> plan = plan::plan_allocation(
        *allocation->state(), plan::usages_of(parts, writes, devices.count()));
    if (!plan) return std::nullopt;

    if (writes) allocation->note_copied(rows->region());
    cudaError_t result = cudaSuccess;
    auto next = parts.begin();
    const auto issue = [&](const Instruction&, cudaStream_t lane) {
        const auto& [device, part] = *next++;
        if (result != cudaSuccess) return result;
        const Offset first_row = (part.offset - rows->offset) / rows->pitch;
        char* const on_host =
            copy.host ? static_cast<char*>(copy.host) + first_row * copy.host_pitch : nullptr;
        // An asynchronous copy may read pageable memory before its turn.
        if (synchronous && writes) devices.check(cudaStreamSynchronize(lane));
        char* const on_device = allocation->replica(device).address + part.offset;
        return result = copy_part(copy, on_device, on_host, part, lane);
    };
    plan::Usages usages;
    plan::Usage& usage = usages.emplace_back();
    (writes ? usage.write : usage.read) = rows->region();
    const auto address = reinterpret_cast<std::intptr_t>(copy.host);
    const plan::Region host_bytes =
        Rows{address, rows->width, Offset(copy.host_pitch), rows->count}.region();
    const plan::Instructions instructions =
        plan::lower_host_copy(*plan, parts, writes, copy.host != nullptr);
    const Operands operands{&allocation, issue, stream, false, &usages, &host_bytes};
    if (waits) resources.back_end.await_turn(instructions, operands);
    resources.back_end.run(instructions, operands);
    if (result != cudaSuccess) return result;
    memory.ownerships.set(*allocation, std::move(plan->after));
    if (synchronous) resources.lanes.synchronize_track();
    return devices.fault();
}

}  // namespace gpupart::exec
