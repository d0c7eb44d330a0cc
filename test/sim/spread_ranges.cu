// Ranges whose small pages belong to different GPUs, and pages that are mapped twice.
//
// RUN: %alone
// RUN: env -u GPUPART_SIM_PAGE %t
// RUN: env -u GPUPART_SIM_PAGE %t planted | FileCheck %s
// RUN: env -u GPUPART_SIM_PAGE GPUPART_SIM_STATS=%t.json %t only_pieces_that_change_gpu_count
// RUN: FileCheck %s --check-prefix=STATS < %t.json
// RUN: env GPUPART_SIM_PAGE=12K not %t many_pages | FileCheck %s --check-prefix=PAGE
// PAGE: GPUPART_SIM_PAGE is '12K': set it to a power of two from 4K to 2M.

#include <numeric>

#include "Inputs/driver.h"

constexpr size_t page = 4096;
constexpr int per_page = page / sizeof(int), gpus = 4, n = gpus * per_page;

static CUmemGenericAllocationHandle page_on(int gpu) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu};
    CUmemGenericAllocationHandle handle = 0;
    OK(DRIVER(cuMemCreate)(&handle, page, &properties, 0));
    return handle;
}

static void set_access(int* first, size_t pages, int gpu, bool allowed) {
    CUmemAccessDesc access{
        {CU_MEM_LOCATION_TYPE_DEVICE, gpu},
        allowed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    OK(DRIVER(cuMemSetAccess)(CUdeviceptr(first), pages * page, &access, 1));
}

/// A new range with these pages, which all GPUs may access.
static int* view_of(const std::vector<CUmemGenericAllocationHandle>& handles) {
    CUdeviceptr address = 0;
    OK(DRIVER(cuMemAddressReserve)(&address, handles.size() * page, 0, 0, 0));
    for (size_t i = 0; i < handles.size(); ++i)
        OK(DRIVER(cuMemMap)(address + i * page, page, 0, handles[i], 0));
    int* view = reinterpret_cast<int*>(address);
    for (int gpu = 0; gpu < gpus; ++gpu) set_access(view, handles.size(), gpu, true);
    return view;
}

static int* spread() { return view_of({page_on(0), page_on(1), page_on(2), page_on(3)}); }

static std::vector<int> count_up(int* view) {
    std::vector<int> values(n);
    std::iota(values.begin(), values.end(), 0);
    OK(cudaMemcpy(view, values.data(), n * sizeof(int), cudaMemcpyHostToDevice));
    return values;
}

__global__ void fill(int* out, int value) { out[threadIdx.x] = value; }

// CHECK-LABEL: == a_copy_needs_a_grant_for_each_page
// CHECK-NEXT: cudaMemcpy in the default stream of GPU 0 writes {{.*}} on GPU 2, without access from cuMemSetAccess
FAULT(a_copy_needs_a_grant_for_each_page) {
    int* view = spread();
    if (planted) set_access(view + size_t(2) * per_page, 1, 0, false);
    const std::vector<int> values = count_up(view);
    EXPECT(fetch(view, n) == values);
}

// CHECK-LABEL: == a_memset_needs_a_grant_for_each_page
// CHECK-NEXT: cudaMemset in the default stream of GPU 1 writes {{.*}} on GPU 3, without access from cuMemSetAccess
FAULT(a_memset_needs_a_grant_for_each_page) {
    int* view = spread();
    if (planted) set_access(view + size_t(3) * per_page, 1, 1, false);
    use(1);
    OK(cudaMemset(view, 0xff, n * sizeof(int)));
    EXPECT(holds_only(view, n, -1));
}

// CHECK-LABEL: == a_strided_copy_needs_access_to_its_other_end
// CHECK-NEXT: cudaMemcpy2D in the default stream of GPU 0 writes {{.*}} on GPU 1, without peer access
FAULT(a_strided_copy_needs_access_to_its_other_end) {
    int *view = spread(), *column = allocate_on(1, gpus);
    use(0);
    count_up(view);
    if (!planted) OK(cudaDeviceEnablePeerAccess(1, 0));
    OK(cudaMemcpy2D(column, sizeof(int), view, page, sizeof(int), gpus, cudaMemcpyDefault));
    EXPECT(fetch(column, gpus) == std::vector<int>({0, per_page, 2 * per_page, 3 * per_page}));
}

// STATS: "copied_bytes": 8192,
SCENARIO(only_pieces_that_change_gpu_count) {
    int *from = spread(), *to = view_of({page_on(0), page_on(2), page_on(2), page_on(1)});
    const std::vector<int> values = count_up(from);
    OK(cudaMemcpyAsync(to, from, n * sizeof(int), cudaMemcpyDefault));
    EXPECT(fetch(to, n) == values);
    cudaPointerAttributes attributes{};
    OK(cudaPointerGetAttributes(&attributes, to + per_page));
    EXPECT(attributes.type == cudaMemoryTypeDevice && attributes.devicePointer == to + per_page);
    EXPECT_EQ(attributes.device, 2);
}

struct Triple {
    int values[3];
};

__global__ void copy_triples(Triple* to, const Triple* from) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[i];
}

// CHECK-LABEL: == a_structure_may_lie_in_two_pages
// CHECK-NEXT: kernel 'copy_triples' on GPU 0, in thread (21,0,0) of block (10,0,0), writes 8 bytes {{.*}} on GPU 1, without access from cuMemSetAccess
FAULT(a_structure_may_lie_in_two_pages) {
    int *from = spread(), *to = spread();
    std::vector<int> values = count_up(from);
    if (planted) set_access(to + per_page, 1, 0, false);
    copy_triples<<<per_page / 32, 32>>>(reinterpret_cast<Triple*>(to),
                                        reinterpret_cast<Triple*>(from));
    values.resize(size_t(3) * per_page);
    EXPECT(fetch(to, values.size()) == values);
}

// CHECK-LABEL: == each_alias_has_its_own_grants
// CHECK-NEXT: kernel 'fill' on GPU 1, {{.*}} on GPU 0, without access from cuMemSetAccess
FAULT(each_alias_has_its_own_grants) {
    const auto handle = page_on(0);
    int *open = view_of({handle}), *closed = view_of({handle});
    set_access(closed, 1, 1, false);
    use(1);
    fill<<<1, 32>>>(planted ? closed : open, 7);
    EXPECT(holds_only(closed, 32, 7));
}

// CHECK-LABEL: == aliases_race
// CHECK-NEXT: race: kernel 'fill' in the default stream of GPU 1 writes {{.*}}, which kernel 'fill' in the default stream of GPU 0 writes
FAULT(aliases_race) {
    const auto handle = page_on(0);
    int *first = view_of({handle}), *second = view_of({handle});
    fill<<<1, 32>>>(first, 1);
    if (!planted) OK(cudaDeviceSynchronize());
    use(1);
    fill<<<1, 32>>>(second, 2);
    EXPECT(holds_only(first, 32, 2));
}

SCENARIO(an_idle_alias_can_be_unmapped) {
    simulate("UNWRITTEN", "stop");
    const auto handle = page_on(0);
    int *busy = view_of({handle}), *idle = view_of({handle});
    OK(DRIVER(cuMemRelease)(handle));
    fill<<<1, 32>>>(idle, 3);
    OK(cudaDeviceSynchronize());
    copy_triples<<<1, 1>>>(reinterpret_cast<Triple*>(busy + 32), reinterpret_cast<Triple*>(busy));
    OK(DRIVER(cuMemUnmap)(CUdeviceptr(idle), page));
    EXPECT(holds_only(busy, 35, 3));
}

/// There are more than the mappings that Linux allows a process.
SCENARIO(many_pages) {
    std::vector<CUmemGenericAllocationHandle> handles(70000);
    for (int i = 0; i < int(handles.size()); ++i) handles[i] = page_on(i % gpus);
    int* view = view_of(handles);
    for (auto handle : handles) OK(DRIVER(cuMemRelease)(handle));
    OK(DRIVER(cuMemUnmap)(CUdeviceptr(view), handles.size() * page));
    OK(DRIVER(cuMemAddressFree)(CUdeviceptr(view), handles.size() * page));
    size_t free = 0, total = 0;
    OK(cudaMemGetInfo(&free, &total));
    EXPECT_EQ(free, total);
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
