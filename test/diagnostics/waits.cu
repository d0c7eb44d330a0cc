// A loop that may wait for another block is an obstacle, and a lock-free one is not.
// RUN: gpupart --explain %s -- -arch=sm_80 | FileCheck %s
#include <cuda/atomic>

#define I int(blockIdx.x * blockDim.x + threadIdx.x)

// CHECK-LABEL: 'volatile_flag' stays on one GPU
// CHECK-NEXT: waits.cu:[[@LINE+4]]:{{[0-9]+}}: remark: this volatile read of 'flag' may wait for another block, which could deadlock across GPUs
// CHECK: note: end the kernel here
__global__ void volatile_flag(volatile int* flag) {
    if (blockIdx.x == 0) *flag = 1;
    while (*flag == 0) {
    }
}

// CHECK-LABEL: 'add_zero' stays on one GPU
// CHECK-NEXT: remark: this atomicAdd on 'arrived' may wait
__global__ void add_zero(unsigned* arrived) {
    atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) < gridDim.x) {
    }
}

// CHECK-LABEL: 'or_zero' stays on one GPU
// CHECK-NEXT: remark: this atomicOr on 'flags' may wait
__global__ void or_zero(int* flags) {
    while (!atomicOr(&flags[blockIdx.x], 0)) {
    }
    atomicExch(&flags[blockIdx.x + 1], 1);
}

// CHECK-LABEL: 'atomic_load' stays on one GPU
// CHECK-NEXT: remark: this read of 'flag' may wait
__global__ void atomic_load(int* flag) {
    cuda::atomic_ref<int, cuda::thread_scope_system> view(*flag);
    while (view.load(cuda::memory_order_relaxed) == 0) {
    }
}

// CHECK-LABEL: 'swap_lock' stays on one GPU
// CHECK-NEXT: remark: this atomicCAS on 'locks' may wait
__global__ void swap_lock(int* locks, const int* keys, int* sums) {
    while (atomicCAS(&locks[keys[I]], 0, 1) != 0) {
    }
    sums[keys[I]]++;
    atomicExch(&locks[keys[I]], 0);
}

// The address changes in the loop, but only once the lock has been taken.
// CHECK-LABEL: 'lock_in_turn' stays on one GPU
// CHECK-NEXT: remark: this atomicExch on 'locks' may wait
__global__ void lock_in_turn(int* locks, int* sums, int n) {
    for (int k = 0; k < n;) {
        if (atomicExch(&locks[k], 1) != 0) continue;
        sums[k]++;
        atomicExch(&locks[k++], 0);
    }
}

// CHECK-LABEL: 'turn' stays on one GPU
// CHECK-NEXT: remark: this atomicCAS on 'next' may wait
__global__ void turn(unsigned* next) {
    while (atomicCAS(next, blockIdx.x, blockIdx.x + 1) != blockIdx.x) {
    }
}

// CHECK-LABEL: 'semaphore' stays on one GPU
// CHECK-NEXT: remark: this atomicAdd on 'free' may wait
__global__ void semaphore(int* free) {
    while (atomicAdd(free, -1) <= 0) atomicAdd(free, 1);
}

// CHECK-LABEL: 'fenced_flag' stays on one GPU
// CHECK-NEXT: remark: this read of 'flag' may wait
__global__ void fenced_flag(const int* flag) {
    while (*flag == 0) __threadfence();
}

// One thread polls for its block.
// CHECK-LABEL: 'through_shared' stays on one GPU
// CHECK-NEXT: remark: this atomicCAS on 'lock' may wait
__global__ void through_shared(int* lock) {
    __shared__ int is_taken;
    do {
        __syncthreads();
        if (threadIdx.x == 0) is_taken = atomicCAS(lock, 0, 1) == 0;
        __syncthreads();
    } while (!is_taken);
}

// CHECK-LABEL: 'look_back' stays on one GPU
// CHECK-NEXT: remark: this volatile read of 'status' may wait
__global__ void look_back(volatile int* status) {
    int sum = 1;
    for (int j = int(blockIdx.x) - 1; j >= 0;) {
        const int seen = status[j];
        sum += seen;
        j -= seen != 0;
    }
    status[blockIdx.x] = sum;
}

// CHECK-LABEL: 'loaded_flag' stays on one GPU
// CHECK-NEXT: remark: this volatile read of memory behind a loaded pointer may wait
__global__ void loaded_flag(volatile int** flags) {
    while (*flags[blockIdx.x] == 0) {
    }
}

__device__ int await(volatile int* flag, int depth) {
    return depth > 1 && *flag ? depth : await(flag, depth + 1);
}

// CHECK-LABEL: 'recursive_wait' stays on one GPU
// CHECK-NEXT: remark: this volatile read of 'flag' may wait
__global__ void recursive_wait(volatile int* flag, int* out) { out[I] = await(flag, 0); }

// CHECK-LABEL: 'retry' splits {{.*}}through the shared view
__global__ void retry(int* product, const int* factors) {
    int seen = *product, expected;
    do {
        expected = seen;
        seen = atomicCAS(product, expected, expected * factors[I]);
    } while (seen != expected);
}

// CHECK-LABEL: 'retry_with_reload' splits {{.*}}through the shared view
__global__ void retry_with_reload(int* head, int* next) {
    int first;
    do {
        first = *(volatile int*)head;
        next[I] = first;
        __threadfence();
    } while (atomicCAS(head, first, I) != first);
}

// CHECK-LABEL: 'probe' splits {{.*}}through the shared view
__global__ void probe(unsigned* table, const unsigned* keys, unsigned mask) {
    const unsigned key = keys[I];
    for (unsigned slot = key & mask;; slot = (slot + 1) & mask) {
        unsigned found = ((volatile unsigned*)table)[slot];
        if (found == 0) found = atomicCAS(&table[slot], 0, key);
        if (found == 0 || found == key) return;
    }
}

__device__ int root_of(const volatile int* parent, int v) {
    for (int up; (up = parent[v]) != v;) v = up;
    return v;
}

// CHECK-LABEL: 'unite' splits {{.*}}through the shared view
__global__ void unite(int* parent, const int2* edges) {
    int a = edges[I].x, b = edges[I].y;
    while (true) {
        a = root_of(parent, a);
        b = root_of(parent, b);
        if (a == b) return;
        const int high = max(a, b);
        if (atomicCAS(&parent[high], high, min(a, b)) == high) return;
    }
}

// CHECK-LABEL: 'take_work' {{.*}}splits through the shared view
__global__ void take_work(int* next, const int* count, float* work, int* touched) {
    for (int i; (i = atomicAdd(next, 1)) < *count;) {
        work[i] *= 2;
        if (atomicExch(touched, 1) == 0) work[i] = 0;
    }
}

// CHECK-LABEL: 'climb' splits {{.*}}through the shared view
__global__ void climb(const int* parent, const int2* children, int* visits, volatile float* low) {
    for (int node = parent[I]; node >= 0; node = parent[node]) {
        __threadfence();
        if (atomicAdd(&visits[node], 1) == 0) return;
        const float left = low[children[node].x], right = low[children[node].y];
        low[node] = left < right ? left : right;
    }
}

// CHECK-LABEL: 'last_block' splits {{.*}}through the shared view
// CHECK-LABEL: Access maps
__global__ void last_block(volatile float* sums, unsigned* tickets, float* total) {
    sums[blockIdx.x] = 1;
    __threadfence();
    if (atomicInc(tickets, gridDim.x - 1) != gridDim.x - 1) return;
    for (unsigned block = 0; block < gridDim.x; block++) *total += sums[block];
}
