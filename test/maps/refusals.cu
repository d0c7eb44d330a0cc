// What keeps a kernel on one GPU or needs the shared view, and the near misses that do neither.
// RUN: gpupart --explain %s | FileCheck %s
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include <cstdio>

namespace cg = cooperative_groups;

// CHECK-LABEL: 'slot' is split through the shared view, which needs peer access and native atomics: the result of this atomicAdd on 'tail' is used
// CHECK-NEXT: shared view at {{.*}}refusals.cu:[[@LINE+1]]:53:
__global__ void slot(int* tail, int* queue) { queue[atomicAdd(tail, 1)] = 0; }

// CHECK-LABEL: 'two_obstacles' runs on one GPU: it calls free
__global__ void two_obstacles(int** rows) {
    asm volatile("mov.u32 %0, %%smid;" : "=r"(rows[0][0]));
    free(rows[blockIdx.x]);
}

// CHECK-LABEL: 'exchange' is split through the shared view, which needs peer access and native atomics: this atomicExch on 'flag' cannot be combined
__global__ void exchange(int* flag) { atomicExch(flag, 1); }

// CHECK-LABEL: 'mixed' is split: reduces into 'a'{{$}}
// CHECK: array a of int, reduced by add on u32
// CHECK: array a of int, reduced by max on i32
// CHECK: offset in bytes: 4
__global__ void mixed(int* a) {
    atomicAdd(a, 1);
    atomicMax(a + 1, 1);
}

// CHECK-LABEL: 'by_sign' is split through the shared view, which needs peer access and native atomics: this mix of atomicMin and atomicMax on 'most' cannot be
__global__ void by_sign(float* most, float value) {
    if (value >= 0)
        atomicMax((int*)most, __float_as_int(value));
    else
        atomicMin((unsigned*)most, __float_as_uint(value));
}

__device__ float max_of_bits(float* most, float value) {
    return __int_as_float(atomicMax((int*)most, __float_as_int(value)));
}

// CHECK-LABEL: 'drops_old_value' is split: reduces into 'most'
__global__ void drops_old_value(float* most, float value) { max_of_bits(most, fabsf(value)); }

// CHECK-LABEL: 'fence' is split through the shared view, which needs peer access and native atomics: this memory barrier lets blocks signal each other
__global__ void fence(int* a) {
    a[blockIdx.x] = 1;
    __threadfence();
}

// CHECK-LABEL: 'spin' runs on one GPU: this volatile read of 'flag' may wait for another block
__global__ void spin(volatile int* flag) {
    while (*flag == 0) continue;
}

// CHECK-LABEL: 'grid_barrier' runs on one GPU: the whole grid synchronises here
__global__ void grid_barrier() { cg::this_grid().sync(); }

// CHECK-LABEL: 'grid_rank' is split:
// CHECK: must write:
__global__ void grid_rank(int* a) { a[cg::this_grid().thread_rank()] = 0; }

// CHECK-LABEL: 'prints' is split:
__global__ void prints() { printf("%u\n", blockIdx.x); }

// CHECK-LABEL: 'stores_pointer' is split through the shared view, which needs peer access: an address in 'rows' is stored to memory
__global__ void stores_pointer(float** table, float* rows) {
    table[blockIdx.x] = rows + blockIdx.x;
}

// CHECK-LABEL: 'loads_pointer' is split through the shared view, which needs peer access: this access goes through a pointer loaded from memory
__global__ void loads_pointer(float** table) { table[blockIdx.x][0] = 0; }

// CHECK-LABEL: 'hashes_address' is split through the shared view, which needs peer access: an address in 'a' is used as a number
__global__ void hashes_address(size_t* out, const int* a) { out[blockIdx.x] = (size_t)a >> 12; }

// CHECK-LABEL: 'tests_alignment' is split:
__global__ void tests_alignment(int* out, const int* a) { out[blockIdx.x] = (size_t)a % 16 == 0; }

// CHECK-LABEL: 'makes_pointer' is split through the shared view, which needs peer access: this access goes through a pointer made from a number
__global__ void makes_pointer(size_t address) { *(int*)address = 0; }

// CHECK-LABEL: 'allocates' runs on one GPU: it calls malloc on the device
__global__ void allocates(int* out) { *out = malloc(4) != nullptr; }

// CHECK-LABEL: 'samples' runs on one GPU: it uses texCubemap, whose texels are not followed
__global__ void samples(cudaTextureObject_t texture, float* out) {
    out[blockIdx.x] = texCubemap<float>(texture, blockIdx.x, 0, 1);
}

// CHECK-LABEL: 'samples_sparse' runs on one GPU: it uses the sparse tex2D
__global__ void samples_sparse(cudaTextureObject_t texture, float* out) {
    bool is_resident;
    const float value = tex2D<float>(texture, 1.f, 2.f, &is_resident);
    if (is_resident) out[blockIdx.x] = value;
}

// CHECK-LABEL: 'calls_pointer' runs on one GPU: it calls through a function pointer
__global__ void calls_pointer(void (*function)()) { function(); }

__device__ int depth(int n) { return n < 2 ? 0 : 1 + depth(n / 2) + depth(n / 3); }
// CHECK-LABEL: 'recurses' is split through the shared view, which needs peer access: it calls 'depth(int)' recursively
__global__ void recurses(int* out) { out[blockIdx.x] = depth(blockIdx.x); }

// CHECK-LABEL: 'counts_calls' runs on one GPU: it uses the local static variable 'calls'
__global__ void counts_calls(int* out) {
    static int calls;
    out[blockIdx.x] = calls++;
}

// CHECK-LABEL: 'reads_position' runs on one GPU: it reads %smid
__global__ void reads_position(unsigned* out) {
    asm("mov.u32 %0, %%smid;" : "=r"(out[blockIdx.x]));
}

// CHECK-LABEL: 'unknown_opcode' runs on one GPU: its inline assembly uses 'red.global.add.s32'
__global__ void unknown_opcode(int* a) { asm volatile("red.global.add.s32 [%0], 1;" ::"l"(a)); }

// CHECK-LABEL: 'known_opcode' is split:
// CHECK: may read: { [block_x] -> in[block_x] }
__global__ void known_opcode(const float* in, float* out) {
    asm("ld.global.f32 %0, [%1];" : "=f"(out[blockIdx.x]) : "l"(in + blockIdx.x));
}

// CHECK-LABEL: 'shared_only' is split: writes 'out'{{$}}
__global__ void shared_only(int* out) {
    __shared__ int count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    out[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd(&count, 1) + *(volatile int*)&count;
    __threadfence_block();
}

// CHECK-LABEL: 'reductions' is split:
// CHECK: array sum of float, reduced by add on f32
// CHECK: array most of int, reduced by max on i32
// CHECK-NEXT: reduce: {{.*}} most[rem] : 0 <= rem < bins
// CHECK: array bits of unsigned long long, reduced by bit_or on u64
__global__ void reductions(float* sum, int* most, unsigned long long* bits, int bins) {
    atomicAdd(sum, 1.0f);
    atomicMax(&most[blockIdx.x % bins], 1);
    int unused = atomicOr(bits, 1ull) + 1;
}

// CHECK-LABEL: 'halves' is split:
// CHECK: array sums of __half, reduced by add on f16
__global__ void halves(__half* sums) { atomicAdd(sums, __float2half(1)); }

// CHECK-LABEL: 'least_half' runs on one GPU: {{.*}}this atomic on 16-bit numbers cannot be given system scope
__global__ void least_half(__half* least, short bits) {
    asm volatile("red.global.min.noftz.f16 [%0], %1;" ::"l"(least), "h"(bits));
}

// CHECK-LABEL: 'shared_halves' is split:
__global__ void shared_halves(__half* out) {
    __shared__ __half sum;
    out[blockIdx.x] = atomicAdd(&sum, __float2half(1));
}

// CHECK-LABEL: 'asks_runtime' runs on one GPU: {{.*}}CUDA
__global__ void asks_runtime(int* out) { cudaGetDevice(out + blockIdx.x); }

// CHECK-LABEL: 'stores_literal' runs on one GPU: an address in the program's code or constants
__global__ void stores_literal(const char** names) { names[blockIdx.x] = "even"; }

struct Job {
    float* data;
    int n, id;
};

// CHECK-LABEL: 'logs_job' is split through the shared view, which needs peer access: an address in 'job.data' is stored to memory
__global__ void logs_job(Job job, int* log) {
    job.data[blockIdx.x] = 0;
    log[4 * blockIdx.x + threadIdx.x] = ((const int*)&job)[threadIdx.x];
}
