// CUDA's rules for virtual memory.
//
// RUN: %alone
// RUN: %t
// RUN: %t planted | FileCheck %s

#include "Inputs/driver.h"

constexpr size_t page = size_t{2} << 20;
constexpr int n = 64;

__global__ void fill(int* out) { out[threadIdx.x] = 1; }

/// Three pages of addresses, of which GPU 0 backs the first two with one handle.
static CUdeviceptr partly_mapped() {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUdeviceptr address = 0;
    CUmemGenericAllocationHandle handle = 0;
    size_t granularity = 0;
    use(0);
    OK(DRIVER(cuMemGetAllocationGranularity)(&granularity, &properties,
                                             CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    EXPECT_EQ(granularity, page);
    OK(DRIVER(cuMemAddressReserve)(&address, 3 * page, 0, 0, 0));
    EXPECT_EQ(DRIVER(cuMemCreate)(&handle, page / 2, &properties, 0), CUDA_ERROR_INVALID_VALUE);
    OK(DRIVER(cuMemCreate)(&handle, 2 * page, &properties, 0));
    EXPECT_EQ(DRIVER(cuMemMap)(address, page, page, handle, 0), CUDA_ERROR_NOT_SUPPORTED);
    OK(DRIVER(cuMemMap)(address, 2 * page, 0, handle, 0));
    OK(DRIVER(cuMemRelease)(handle));
    return address;
}

static void grant(CUdeviceptr address, int number) {
    CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, gpu(number)},
                           CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    OK(DRIVER(cuMemSetAccess)(address, 2 * page, &access, 1));
}

static void fill_at(CUdeviceptr address) {
    fill<<<1, n>>>(reinterpret_cast<int*>(address));
    EXPECT(holds_only(reinterpret_cast<int*>(address), n, 1));
}

// CHECK-LABEL: == a_mapping_starts_inaccessible
// CHECK-NEXT: kernel 'fill' on GPU 0, {{.*}} on GPU 0, without access from cuMemSetAccess
FAULT(a_mapping_starts_inaccessible) {
    CUdeviceptr address = partly_mapped();
    if (!planted) grant(address, 0);
    fill_at(address);
}

// CHECK-LABEL: == each_device_needs_a_grant
// CHECK-NEXT: kernel 'fill' on GPU 1, {{.*}} on GPU 0, without access from cuMemSetAccess
FAULT(each_device_needs_a_grant) {
    CUdeviceptr address = partly_mapped();
    grant(address, 0);
    if (!planted) grant(address, 1);
    use(1);
    fill_at(address);
}

// CHECK-LABEL: == reserved_addresses_are_not_memory
// CHECK-NEXT: kernel 'fill' on GPU 0, {{.*}} unmapped memory
FAULT(reserved_addresses_are_not_memory) {
    CUdeviceptr address = partly_mapped();
    grant(address, 0);
    fill_at(address + (planted ? 2 : 1) * page);
}

// CHECK-LABEL: == a_mapping_is_unmapped_whole
// CHECK-NEXT: cuMemUnmap on GPU 0 is given 2097152 bytes at 0x{{.*}}, which are not whole mappings
FAULT(a_mapping_is_unmapped_whole) {
    CUdeviceptr address = partly_mapped();
    OK(DRIVER(cuMemUnmap)(address, (planted ? 1 : 2) * page));
    OK(DRIVER(cuMemAddressFree)(address, 3 * page));
}

// CHECK-LABEL: == unmapping_waits_for_nothing
// CHECK-NEXT: race: cuMemUnmap unmaps {{.*}}, which kernel 'fill'
FAULT(unmapping_waits_for_nothing) {
    CUdeviceptr address = partly_mapped();
    grant(address, 0);
    fill<<<1, n>>>(reinterpret_cast<int*>(address));
    if (!planted) OK(cudaDeviceSynchronize());
    OK(DRIVER(cuMemUnmap)(address, 2 * page));
}

// CHECK-LABEL: == a_copy_needs_both_ends_open
// CHECK-NEXT: cudaMemcpyPeer {{.*}} only one of the two GPUs has access to the other's end
FAULT(a_copy_needs_both_ends_open) {
    CUdeviceptr address = partly_mapped();
    grant(address, 0);
    grant(address, 1);
    if (!planted && gpu(1) != gpu(0)) OK(cudaDeviceEnablePeerAccess(gpu(1), 0));
    int* plain = allocate_on(1, n);
    OK(cudaMemcpyPeer(plain, gpu(1), reinterpret_cast<void*>(address), gpu(0), sizeof(int)));
}

// CHECK-LABEL: == only_a_peer_copy_needs_no_access
// CHECK-NEXT: cudaMemcpy {{.*}} neither has access to the other's end: that needs cudaMemcpyPeer
FAULT(only_a_peer_copy_needs_no_access) {
    CUdeviceptr address = partly_mapped();
    grant(address, 0);
    void *from = reinterpret_cast<void*>(address), *to = allocate_on(1, n);
    OK(planted ? cudaMemcpy(to, from, sizeof(int), cudaMemcpyDefault)
               : cudaMemcpyPeer(to, gpu(1), from, gpu(0), sizeof(int)));
}

SCENARIO(a_driver_refuses_a_version_newer_than_its_own) {
    int version = 0;
    void* function = nullptr;
    OK(cudaDriverGetVersion(&version));
    FAILS(cudaGetDriverEntryPointByVersion("cuMemMap", &function, version + 10, cudaEnableDefault,
                                           nullptr),
          cudaErrorInvalidValue);
    OK(cudaGetDriverEntryPointByVersion("cuMemMap", &function, 10010, cudaEnableDefault, nullptr));
    EXPECT(function == nullptr);
    OK(cudaGetDriverEntryPointByVersion("cuMemMap", &function, 10020, cudaEnableDefault, nullptr));
    EXPECT(function != nullptr);
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
