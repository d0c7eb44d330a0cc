// What a kernel may not do on any GPU.
//
// RUN: %alone
// RUN: %t
// RUN: %t planted | FileCheck %s

#include <cassert>

#include "Inputs/scenario.h"

constexpr int n = 64;

// CHECK-LABEL: == past_the_end
// CHECK-NEXT: kernel_faults.cu:[[@LINE+1]]: kernel 'store' on GPU 0, in thread (63,0,0) of block (0,0,0), writes 4 bytes at 0x{{[0-9a-f]+}}, unmapped memory: byte 256 of a 256-byte allocation on GPU 0
__global__ void store(int* out, int shift) { out[shift + int(threadIdx.x)] = 1; }

static void store_into(int* memory, int shift) {
    store<<<1, n>>>(memory, planted ? shift : 0);
    EXPECT(holds_only(memory, n, 1));
}

FAULT(past_the_end) { store_into(allocate_on(0, n), 1); }

// CHECK-LABEL: == before_the_start
// CHECK-NEXT: unmapped memory: 4 bytes before byte 0 of a 256-byte allocation on GPU 0
FAULT(before_the_start) { store_into(allocate_on(0, n), -1); }

// CHECK-LABEL: == after_a_free
// CHECK-NEXT: writes 4 bytes at 0x{{[0-9a-f]+}}, freed memory: byte 0 of a freed 256-byte allocation on GPU 0
FAULT(after_a_free) {
    int* old = allocate_on(0, n);
    OK(cudaFree(old));
    int* fresh = allocate_on(0, n);
    store_into(planted ? old : fresh, 0);
}

// CHECK-LABEL: == pageable_host_memory
// CHECK-NEXT: kernel 'store' on GPU 0, {{.*}} memory that is unmapped on the GPU
FAULT(pageable_host_memory) {
    std::vector<int> host(n);
    if (!planted) OK(cudaHostRegister(host.data(), n * sizeof(int), cudaHostRegisterMapped));
    store_into(host.data(), 0);
}

// CHECK-LABEL: == null_pointer
// CHECK-NEXT: writes 4 bytes at 0x0,
FAULT(null_pointer) { store_into(planted ? nullptr : allocate_on(0, n), 0); }

// CHECK-LABEL: == misaligned_vector
// CHECK-NEXT: kernel_faults.cu:[[@LINE+1]]: {{.*}} reads 16 bytes at {{.*}}, which is not aligned to 16 bytes
__global__ void copy_vector(int4* out, const int* in) { *out = *reinterpret_cast<const int4*>(in); }

FAULT(misaligned_vector) {
    int* in = allocate_on(0, n);
    copy_vector<<<1, 1>>>(allocate_on<int4>(0, 1), in + (planted ? 2 : 4));
    OK(cudaDeviceSynchronize());
}

__global__ void mirror(int* out, int last) {
    __shared__ int tile[n];
    tile[threadIdx.x] = 1;
    __syncthreads();
    // CHECK-LABEL: == outside_a_shared_array
    // CHECK-NEXT: kernel_faults.cu:[[@LINE+1]]: kernel 'mirror' {{.*}} goes outside the bounds of a shared array
    out[threadIdx.x] = tile[last - threadIdx.x];
}

FAULT(outside_a_shared_array) {
    int* out = allocate_on(0, n);
    mirror<<<1, n>>>(out, planted ? n : n - 1);
    EXPECT(holds_only(out, n, 1));
}

__global__ void clear_dynamic() {
    extern __shared__ int dynamic[];
    dynamic[threadIdx.x] = 0;
}

// CHECK-LABEL: == too_little_dynamic_shared_memory
// CHECK-NEXT: in thread (16,0,0) {{.*}} past the launch's 64 bytes of shared memory
FAULT(too_little_dynamic_shared_memory) {
    clear_dynamic<<<1, n, planted ? n : n * sizeof(int)>>>();
    OK(cudaDeviceSynchronize());
}

__global__ void gather(int* data, int limit) {
    int at = data[threadIdx.x];
    // CHECK-LABEL: == false_assumption
    // CHECK-NEXT: kernel_faults.cu:[[@LINE+1]]: kernel 'gather' on GPU 1, in thread (0,0,0) of block (0,0,0), makes a false __builtin_assume
    __builtin_assume(at < limit);
    data[threadIdx.x] = at + 1;
}

FAULT(false_assumption) {
    int* data = allocate_on(1, n);
    OK(cudaMemset(data, 0, n * sizeof(int)));
    gather<<<1, n>>>(data, planted ? 0 : 1);
    EXPECT(holds_only(data, n, 1));
}

__global__ void meet(unsigned mask) {
    if (threadIdx.x < 16) __syncwarp(mask);
    __syncthreads();
}

// CHECK-LABEL: == deadlock
// CHECK-NEXT: kernel 'meet' on GPU 0 hangs in block (0,0,0)
FAULT(deadlock) {
    meet<<<1, n>>>(planted ? ~0U : 0xffff);
    OK(cudaDeviceSynchronize());
}

__global__ void release(bool twice) {
    void* memory = malloc(16);
    free(memory);
    if (twice) free(memory);
}

// CHECK-LABEL: == double_free
// CHECK-NEXT: kernel 'release' {{.*}} frees 0x{{[0-9a-f]+}}, which is not a live result of malloc
FAULT(double_free) {
    release<<<1, 1>>>(planted);
    OK(cudaDeviceSynchronize());
}

__global__ void require_positive(int value) { assert(value > 0); }

SCENARIO(a_failed_assertion_is_an_error_that_stays) {
    require_positive<<<1, 1>>>(0);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorAssert);
    EXPECT_EQ(cudaGetLastError(), cudaErrorAssert);
    void* memory = nullptr;
    EXPECT_EQ(cudaMalloc(&memory, 1), cudaErrorAssert);
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
