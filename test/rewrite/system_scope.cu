// The clones of a kernel whose blocks communicate give each of its atomics and fences on global
// memory system scope. If they cannot, the kernel stays on one GPU.
// RUN: gpupart %s -o %t.cu -- -arch=sm_80 -std=c++17 2> %t.remarks
// RUN: FileCheck %s --check-prefix=REMARK < %t.remarks
// RUN: grep -v '^//' %t.cu | FileCheck %s --check-prefixes=CHECK,NEEDS
// RUN: gpupart-nvcc -arch=sm_80 -std=c++17 -c %t.cu -o %t.o
#include <cuda_fp16.h>

#include <cuda/atomic>

#define I int(blockIdx.x * blockDim.x + threadIdx.x)

// CHECK-LABEL: void append_gpupart(
// CHECK:      atomicAdd(&local, 1);
// CHECK-NEXT: queue[GPUPART_SYSTEM_SCOPE(atomicAdd)(tail, 1)] = I;
// CHECK-NEXT: GPUPART_SYSTEM_SCOPE(__threadfence)();
// REMARK: 'append' is split through the shared view, which needs peer access and native atomics: the result of this atomicAdd on 'tail' is used
__global__ void append(int* tail, int* queue) {
    __shared__ int local;
    atomicAdd(&local, 1);
    queue[atomicAdd(tail, 1)] = I;
    __threadfence();
}

// CHECK-LABEL: void push_gpupart_offset(
// CHECK-SAME: GPUPART_SYSTEM_SCOPE(atomicAdd)(tail, 1)
struct Queue {
    int *tail, *items;
    __device__ void push(int item) const { items[atomicAdd(tail, 1)] = item; }
};

// CHECK-LABEL: void member_gpupart(
// CHECK: queue.push_gpupart_offset(gpupart_partition, I);
// REMARK: 'member' is split through the shared view
__global__ void member(Queue queue) { queue.push(I); }

// CHECK-LABEL: void count_gpupart_offset(
__device__ void count(int* total) { atomicAdd(total, 1); }

// CHECK-LABEL: void in_macro_gpupart(
// CHECK: GPUPART_SYSTEM_SCOPE(atomicExch)
// CHECK: count_gpupart_offset(gpupart_partition,
// REMARK: 'in_macro' is split through the shared view
#define RAISE(flag) atomicExch(flag, 1), count((flag) + 1)
__global__ void in_macro(int* flag) { RAISE(flag); }

// A kernel that only reduces keeps its own atomics, and the functions as they are.
// CHECK-LABEL: void plain_gpupart(
// CHECK: count(total), atomicAdd(total + 1, 1);
// REMARK: 'plain' is split: reduces into 'total'
__global__ void plain(int* total) { count(total), atomicAdd(total + 1, 1); }

// CHECK-LABEL: void whole_grid_gpupart(
// CHECK: holds_this_block
// CHECK: GPUPART_SYSTEM_SCOPE(atomicAdd)(tail, 1)] = ::blockIdx.x;
// CHECK-NEXT: count_gpupart_offset(gpupart_partition, tail + 1);
// REMARK: 'whole_grid' is split through the shared view
__global__ void whole_grid(int* tail, int* queue) {
    queue[atomicAdd(tail, 1)] = ::blockIdx.x;
    count(tail + 1);
}

// CHECK-LABEL: void descend_gpupart_offset(
// CHECK: if (depth == 3) GPUPART_SYSTEM_SCOPE(atomicAdd)(leaves, blockIdx.x);
// CHECK: descend_gpupart_offset(gpupart_partition, leaves, depth + 1);
__device__ void descend(unsigned* leaves, int depth) {
    if (depth == 3) atomicAdd(leaves, blockIdx.x);
    for (int k = 0; depth < 3 && k < 2; k++) descend(leaves, depth + 1);
}

// REMARK: 'recursive' is split through the shared view, which needs peer access and native atomics
__global__ void recursive(unsigned* leaves) { descend(leaves, 0); }

__device__ unsigned retired, total;
__device__ int step = 1;

// CHECK-LABEL: void variable_gpupart(
// CHECK-SAME: gpupart::Redirection gpupart_variables
// CHECK:      auto& retired {{.*}} = gpupart::redirected(::retired, gpupart_variables, 0);
// CHECK-NEXT: auto& total {{.*}} = gpupart::redirected(::total, gpupart_variables, 1);
// CHECK-NOT:  gpupart::redirected
// REMARK: 'variable' is split through the shared view
__global__ void variable() {
    if (atomicAdd(&retired, step) == gridDim.x - 1) total = 1;
}

// CHECK-LABEL: void histogram_gpupart(
// CHECK: GPUPART_SYSTEM_SCOPE(atomicAdd)(&bins[keys[I]], 1);
// REMARK: 'histogram' is split: reads
__global__ void histogram(const int* keys, int* bins) { atomicAdd(&bins[keys[I]], 1); }

// REMARK: 'halves' is split: reads
__global__ void halves(const int* keys, __half* bins) { atomicAdd(&bins[keys[I]], __half(1.f)); }

// REMARK: 'has_it' is split through the shared view
__global__ void has_it(int* tail, int* queue) {
    queue[cuda::atomic_ref<int, cuda::thread_scope_system>(*tail).fetch_add(1)] = I;
    queue[atomicAdd_system(tail, 1)] = I;
    __threadfence_system();
}

// REMARK: 'library' runs on one GPU: its blocks communicate, and this atomicAdd on 'tail' cannot be given system scope
__global__ void library(int* tail, int* queue) {
    cuda::atomic_ref<int, cuda::thread_scope_device> counter(*tail);
    queue[counter.fetch_add(1, cuda::memory_order_relaxed)] = I;
}

// REMARK: 'assembly' runs on one GPU: its blocks communicate, and this memory barrier cannot
__global__ void assembly() { asm volatile("membar.gl;"); }

// REMARK: 'no_such_form' runs on one GPU: its blocks communicate, and this atomicAdd on 'sum' cannot
#define BOTH(tail, sum) (atomicAdd(sum, __half(1.f)), atomicAdd(tail, 1))
__global__ void no_such_form(int* tail, int* queue, __half* sum) { queue[BOTH(tail, sum)] = I; }

struct Ticket {
    __device__ int operator()(int* tail) const { return atomicAdd(tail, 1); }
};

// REMARK: 'functor' runs on one GPU: its blocks communicate, and this atomicAdd on 'tail' cannot
__global__ void functor(int* tail, int* queue) { queue[Ticket()(tail)] = I; }

// NEEDS-LABEL: register_view((const void*)::append, {
// NEEDS-NEXT:  "{{.*}}system_scope.cu:21: the result of this atomicAdd on 'tail' is used",
// NEEDS-NEXT:  communicates=*/true, /*shows_addresses=*/false,
// NEEDS-NEXT:  reads_anywhere=*/false, /*writes_anywhere=*/false,
// NEEDS-NEXT:  has_system_scope=*/true,
// NEEDS-NOT:   register_early_start((const void*)::append)
// NEEDS-LABEL: register_view((const void*)::in_macro, {
// NEEDS-NOT:   register_view((const void*)::plain
// NEEDS-LABEL: register_view((const void*)::whole_grid, {
// NEEDS:       register_redirected((const void*)::variable, {{[{][{][0-2], 0[}], [{][0-2], 1[}][}]}});
// NEEDS-LABEL: register_view((const void*)::histogram, {
// NEEDS-NEXT:  nullptr,
// NEEDS-NEXT:  communicates=*/false
// NEEDS:       has_system_scope=*/true,
// NEEDS-NOT:   register_view((const void*)::halves
// NEEDS-LABEL: register_view((const void*)::has_it, {
// NEEDS-NOT:   register_view
// NEEDS-NOT:   register_private_addresses
