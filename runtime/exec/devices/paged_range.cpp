#include "runtime/exec/devices/paged_range.h"

#include <algorithm>
#include <numeric>

#include "runtime/exec/base/driver.h"

namespace gpupart::exec {
namespace {

/// Addresses that are left unused after each range. Equal allocations then never follow each other
/// at a small multiple of their size, where a shifted base of one would be the base of another.
constexpr plan::Offset gap = plan::Offset(127) << 21;

CUmemAllocationProp memory_of(int gpu) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu};
    return properties;
}

CUdeviceptr device_pointer(const char* address) { return reinterpret_cast<CUdeviceptr>(address); }

/// Returns the GPU's page size, or 0 if it has no virtual memory.
plan::Offset granularity(int gpu) {
    const CUmemAllocationProp properties = memory_of(gpu);
    CUdevice device = 0;
    int supported = 0;
    std::size_t size = 0;
    const bool known =
        GPUPART_DRIVER(cuDeviceGet, &device, gpu) &&
        GPUPART_DRIVER(cuDeviceGetAttribute, &supported,
                       CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device) &&
        supported &&
        GPUPART_DRIVER(cuMemGetAllocationGranularity, &size, &properties,
                       CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    return known ? plan::Offset(size) : 0;
}

}  // namespace

PhysicalMemory::PhysicalMemory(unsigned long long handle, plan::Offset size)
    : handle_(new unsigned long long(handle),
              [](const unsigned long long* last) {
                  GPUPART_DRIVER(cuMemRelease, *last);
                  delete last;
              }),
      size_(size) {}

std::optional<PhysicalMemory> PhysicalMemory::on_gpu(int gpu, plan::Offset size) {
    const CUmemAllocationProp properties = memory_of(gpu);
    CUmemGenericAllocationHandle handle = 0;
    if (!GPUPART_DRIVER(cuMemCreate, &handle, size, &properties, 0)) return std::nullopt;
    return PhysicalMemory(handle, size);
}

std::optional<PhysicalMemory> PhysicalMemory::on_host(int gpu, plan::Offset size) {
    int node = 0;  // A host without NUMA gives -1, and has node 0.
    attempt([&] { return cudaDeviceGetAttribute(&node, cudaDevAttrHostNumaId, gpu); });
    CUmemAllocationProp properties = memory_of(gpu);
    properties.location = {CU_MEM_LOCATION_TYPE_HOST_NUMA, std::max(node, 0)};
    CUmemGenericAllocationHandle handle = 0;
    if (!GPUPART_DRIVER(cuMemCreate, &handle, size, &properties, 0)) return std::nullopt;
    return PhysicalMemory(handle, size);
}

plan::Offset PagedRange::page_size(const std::vector<int>& gpus) {
    Offset size = 1;
    for (const int gpu : gpus) size = std::lcm(size, granularity(gpu));
    return size;
}

std::unique_ptr<PagedRange> PagedRange::reserve(int gpu, Offset size) {
    CUdeviceptr address = 0;
    if (!GPUPART_DRIVER(cuMemAddressReserve, &address, size + gap, 0, 0, 0)) return nullptr;
    return std::unique_ptr<PagedRange>(new PagedRange(gpu, reinterpret_cast<char*>(address), size));
}

PagedRange::~PagedRange() {
    while (!mappings_.empty()) unmap(mappings_.begin()->first);
    GPUPART_DRIVER(cuMemAddressFree, device_pointer(address_), size_ + gap);
}

bool PagedRange::map(Offset begin, Offset end) {
    const std::optional<PhysicalMemory> memory = PhysicalMemory::on_gpu(gpu(), end - begin);
    return memory && map(begin, *memory, Source::own);
}

bool PagedRange::map(Offset begin, const PhysicalMemory& memory, Source source) {
    const CUdeviceptr place = device_pointer(address_ + begin);
    if (!GPUPART_DRIVER(cuMemMap, place, memory.size(), 0, memory.handle(), 0)) return false;

    const Offset end = begin + memory.size();
    const plan::Region pages = plan::Region::range(begin, end);
    mappings_.emplace(begin, end);
    backed_ |= pages;
    memories_.emplace(begin, memory);
    if (source == Source::own) own_ |= pages;
    if (source == Source::borrowed) borrowed_ |= pages;
    const bool opened = std::all_of(gpus_.begin(), gpus_.end(),
                                    [&](int to) { return set_access(begin, end, to, true); });
    if (!opened) unmap(begin);
    return opened;
}

void PagedRange::unmap(Offset begin) {
    const Offset end = mappings_.at(begin);
    GPUPART_DRIVER(cuMemUnmap, device_pointer(address_ + begin), end - begin);
    for (plan::Region* pages : {&backed_, &own_, &borrowed_})
        *pages -= plan::Region::range(begin, end);
    mappings_.erase(begin);
    memories_.erase(begin);
}

bool PagedRange::grant(int peer) {
    if (std::count(gpus_.begin(), gpus_.end(), peer) > 0) return true;
    if (std::count(refused_.begin(), refused_.end(), peer) > 0) return false;
    const bool opened = std::all_of(mappings_.begin(), mappings_.end(), [&](const auto& mapping) {
        return set_access(mapping.first, mapping.second, peer, true);
    });
    (opened ? gpus_ : refused_).push_back(peer);
    return opened;
}

void PagedRange::revoke_grants() {
    // A refusal may have come after some mappings were opened.
    refused_.insert(refused_.end(), gpus_.begin() + 1, gpus_.end());
    gpus_.resize(1);
    for (const int peer : refused_) {
        for (const auto& [begin, end] : mappings_) set_access(begin, end, peer, false);
    }
}

bool PagedRange::set_access(Offset begin, Offset end, int to_gpu, bool open) const {
    const CUmemAccessDesc access{
        {CU_MEM_LOCATION_TYPE_DEVICE, to_gpu},
        open ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    return GPUPART_DRIVER(cuMemSetAccess, device_pointer(address_ + begin), end - begin, &access,
                          1);
}

}  // namespace gpupart::exec
