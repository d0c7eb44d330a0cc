// The driver's calls for virtual memory, which programs get from cudaGetDriverEntryPoint.
//
// A mapping is an allocation of its own on the storage of its handle, which may have several. A
// copy or an access may run on from one mapping into the next. Pages of the host's count as memory
// of the GPU that was current when they were made, but take none of it.

#include <cuda.h>

#include <map>
#include <unordered_map>
#include <vector>

#include "runtime/sim/api/call.h"
#include "runtime/sim/api/driver_functions.h"

namespace gpupart::sim {
namespace {

/// Guarded by the machine's lock.
struct State {
    std::map<Word, MappableRange> ranges;
    /// A handle is the address of its backing. These have not been released.
    std::unordered_map<CUmemGenericAllocationHandle, Allocation*> handles;
    std::uint64_t host_bytes = 0;
};

State& state() {
    static auto* state = new State;  // Static destructors may still unmap.
    return *state;
}

bool is_whole(const Call& call, size_t size) {
    return size > 0 && size % call.machine.settings.page == 0;
}

bool is_gpu(const Call& call, CUmemLocation location) {
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE && call.machine.exists(location.id);
}

Allocation* backing_of(CUmemGenericAllocationHandle handle) {
    auto found = state().handles.find(handle);
    return found != state().handles.end() && !found->second->freed ? found->second : nullptr;
}

/// The memory lasts while it has a handle or a mapping.
void collect(const Call& call, Allocation& backing) {
    if (state().handles.count(backing.address) != 0 || !backing.mappings.empty()) return;
    if (backing.kind == MemoryKind::host_pages) state().host_bytes -= backing.size;
    call.machine.memory.free(backing);
}

std::vector<Allocation*> whole_mappings(const Call& call, Word address, size_t size) {
    std::vector<Allocation*> mappings;
    for (Word at = address; at < address + size; at += mappings.back()->size) {
        Allocation* mapping =
            call.machine.memory.find_start(reinterpret_cast<void*>(at), {MemoryKind::mapped});
        if (mapping == nullptr || mapping->size > address + size - at)
            call.stop("is given ", size, " bytes at ", Hex{address},
                      ", which are not whole mappings");
        mappings.push_back(mapping);
    }
    return mappings;
}

CUresult get_device(CUdevice* result, int gpu) {
    Call call("cuDeviceGet");
    if (!call.machine.exists(gpu)) return CUDA_ERROR_INVALID_DEVICE;
    return give(result, gpu) == cudaSuccess ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/// The runtime's calls answer for all other attributes, but have no name for this one.
CUresult get_attribute(int* result, CUdevice_attribute attribute, CUdevice gpu) {
    Call call("cuDeviceGetAttribute");
    if (!call.machine.exists(gpu)) return CUDA_ERROR_INVALID_DEVICE;
    if (attribute != CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)
        call.stop("asks for attribute ", int(attribute), ": use cudaDeviceGetAttribute");
    bool supported = gpu != call.machine.settings.without_paging;
    return give(result, supported) == cudaSuccess ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult get_granularity(size_t* result, const CUmemAllocationProp* /*properties*/,
                         CUmemAllocationGranularity_flags /*option*/) {
    Call call("cuMemGetAllocationGranularity");
    return give(result, call.machine.settings.page) == cudaSuccess ? CUDA_SUCCESS
                                                                   : CUDA_ERROR_INVALID_VALUE;
}

CUresult reserve(CUdeviceptr* result, size_t size, size_t alignment, CUdeviceptr /*hint*/,
                 unsigned long long flags) {
    Call call("cuMemAddressReserve");
    if (result == nullptr || !is_whole(call, size) || flags != 0) return CUDA_ERROR_INVALID_VALUE;
    alignment = std::max<size_t>(alignment, call.machine.settings.page);
    Word address = call.machine.memory.reserve_addresses(size + alignment);
    if (address == 0) return CUDA_ERROR_OUT_OF_MEMORY;
    *result = round_up(address, alignment);
    state().ranges.emplace(*result, MappableRange{size});
    return CUDA_SUCCESS;
}

CUresult free_addresses(CUdeviceptr address, size_t size) {
    Call call("cuMemAddressFree");
    auto range = state().ranges.find(address);
    if (range == state().ranges.end() || range->second.size != size ||
        call.machine.memory.is_taken(address, size))
        return CUDA_ERROR_INVALID_VALUE;
    state().ranges.erase(range);
    return CUDA_SUCCESS;
}

CUresult create(CUmemGenericAllocationHandle* result, size_t size,
                const CUmemAllocationProp* properties, unsigned long long flags) {
    Call call("cuMemCreate");
    if (result == nullptr || !is_whole(call, size) || flags != 0 || properties == nullptr)
        return CUDA_ERROR_INVALID_VALUE;
    const bool on_host = properties->location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA;
    if (on_host ? properties->location.id != 0 : !is_gpu(call, properties->location))
        return CUDA_ERROR_INVALID_VALUE;
    const int gpu = on_host ? call.gpu : properties->location.id;
    if (gpu == call.machine.settings.without_paging) return CUDA_ERROR_NOT_SUPPORTED;
    if (on_host && size > call.machine.settings.host_pages - state().host_bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    Allocation* backing = call.machine.memory.allocate(
        on_host ? MemoryKind::host_pages : MemoryKind::device_pages, gpu, size);
    if (backing == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
    if (on_host) state().host_bytes += size;
    *result = backing->address;
    state().handles.emplace(*result, backing);
    return CUDA_SUCCESS;
}

CUresult release(CUmemGenericAllocationHandle name) {
    Call call("cuMemRelease");
    Allocation* backing = backing_of(name);
    if (backing == nullptr) return CUDA_ERROR_INVALID_VALUE;
    state().handles.erase(name);
    collect(call, *backing);
    return CUDA_SUCCESS;
}

CUresult map(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle name,
             unsigned long long flags) {
    Call call("cuMemMap");
    Allocation* backing = backing_of(name);
    auto next = state().ranges.upper_bound(address);
    if (backing == nullptr || flags != 0 || address % call.machine.settings.page != 0 ||
        next == state().ranges.begin())
        return CUDA_ERROR_INVALID_VALUE;
    if (offset != 0 || size != backing->size) return CUDA_ERROR_NOT_SUPPORTED;
    auto& [first, range] = *std::prev(next);
    if (address + size > first + range.size || call.machine.memory.is_taken(address, size))
        return CUDA_ERROR_INVALID_VALUE;

    Allocation* mapping = call.machine.memory.adopt(MemoryKind::mapped, backing->gpu,
                                                    reinterpret_cast<void*>(address), size);
    mapping->storage = backing->bytes(0, size);
    mapping->written = backing->written;
    mapping->backing = backing;
    mapping->range = &range;
    backing->mappings.push_back(mapping);
    if (backing->kind == MemoryKind::device_pages) range.owners.set(backing->gpu);
    return CUDA_SUCCESS;
}

CUresult unmap(CUdeviceptr address, size_t size) {
    Call call("cuMemUnmap");
    call.machine.held.run();
    for (Allocation* mapping : whole_mappings(call, address, size)) {
        if (auto race = mapping->history.find_race(AccessKind::write, {{0, mapping->size}},
                                                   call.machine.host_clock()))
            report_race(*race, *mapping, "cuMemUnmap unmaps");
        Allocation& backing = *mapping->backing;
        call.machine.memory.free(*mapping);
        collect(call, backing);
    }
    return CUDA_SUCCESS;
}

CUresult set_access(CUdeviceptr address, size_t size, const CUmemAccessDesc* grants, size_t count) {
    Call call("cuMemSetAccess");
    for (Allocation* mapping : whole_mappings(call, address, size)) {
        for (size_t i = 0; i < count; ++i) {
            auto [location, flags] = grants[i];
            if (!is_gpu(call, location) ||
                (location.id != mapping->gpu && call.machine.settings.peer == PeerAccess::off))
                return CUDA_ERROR_INVALID_DEVICE;
            if (location.id != mapping->gpu && flags != CU_MEM_ACCESS_FLAGS_PROT_NONE &&
                call.machine.settings.failing_grants.holds(++call.machine.peer_grants))
                return CUDA_ERROR_OUT_OF_MEMORY;
            if (flags == CU_MEM_ACCESS_FLAGS_PROT_READ)
                call.stop("grants read-only access, which the simulator cannot run");
            mapping->granted[location.id] = flags != CU_MEM_ACCESS_FLAGS_PROT_NONE;
        }
    }
    return CUDA_SUCCESS;
}

}  // namespace

DriverFunction find_memory_function(std::string_view name) {
    const std::pair<std::string_view, DriverFunction> functions[] = {
        {"cuDeviceGet", as<decltype(cuDeviceGet)>(get_device, 2000)},
        {"cuDeviceGetAttribute", as<decltype(cuDeviceGetAttribute)>(get_attribute, 2000)},
        {"cuMemGetAllocationGranularity",
         as<decltype(cuMemGetAllocationGranularity)>(get_granularity)},
        {"cuMemAddressReserve", as<decltype(cuMemAddressReserve)>(reserve)},
        {"cuMemAddressFree", as<decltype(cuMemAddressFree)>(free_addresses)},
        {"cuMemCreate", as<decltype(cuMemCreate)>(create)},
        {"cuMemRelease", as<decltype(cuMemRelease)>(release)},
        {"cuMemMap", as<decltype(cuMemMap)>(map)},
        {"cuMemUnmap", as<decltype(cuMemUnmap)>(unmap)},
        {"cuMemSetAccess", as<decltype(cuMemSetAccess)>(set_access)}};
    for (auto [known, function] : functions)
        if (known == name) return function;
    return {};
}

}  // namespace gpupart::sim
