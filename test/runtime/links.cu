// Links between GPUs that are missing, broken in part, or turned off.
//
// RUN: gpupart-nvcc --sim -std=c++17 %s -o %t
// RUN: %python -m runtime.check %s %t
//
// Whichever route is broken alone, the results are right and the user is told once.
// RUN: for means in copies loads stores; do for memory in plain pages; do for way in up down; do \
// RUN:   for scenario in large small_then_large; do \
// RUN:     env GPUPART_SPLIT=always GPUPART_SIM_GPUS=3 GPUPART_SIM_BREAK=$means,$memory,$way \
// RUN:       %t $scenario 2>&1 | FileCheck %s --check-prefix=BROKEN || exit 1; \
// RUN: done; done; done; done
// BROKEN-NOT: {{.}}
// BROKEN: {{^}}gpupart: peer access between GPUs 0 and {{[12]}} corrupts data, {{.*}} GPUPART_PEER=off.
// BROKEN-NEXT: {{^ok$}}
//
// RUN: env GPUPART_SPLIT=always GPUPART_PEER=off GPUPART_SIM_BREAK=up,down \
// RUN:   GPUPART_SIM_STATS=%t.json %t small_then_large
// RUN: FileCheck %s --check-prefix=OFF < %t.json
// OFF: "accessed_bytes": 0,
//
// RUN: not env GPUPART_PEER=0 %t small 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: gpupart: GPUPART_PEER is '0': set it to on or off.
#include "Inputs/scenarios.h"

/// A device needs several short rows, which a kernel fetches by loads.
__global__ void shuffle(const int* in, int* out, int pitch) {
    out[blockIdx.x * pitch + threadIdx.x] = in[(blocks - 1 - blockIdx.x) * pitch + threadIdx.x] + 1;
}

/// The devices' changes are merged by stores, and their sums combined by loads.
__global__ void scatter(const int* places, int* out, int* sums) {
    const int i = thread_index();
    if (i >= n) return;
    out[places[i]] = i;
    atomicAdd(&sums[i % 4], i);
}

/// Uses every route, on arrays of `count` elements.
void exchange(int count) {
    const int pitch = count / blocks, spacing = count / n;
    Ints expected = tabulate(seed, count);
    int *a = upload(expected), *b = upload(expected), *sums = upload(expected);
    shuffle<<<blocks, threads>>>(a, b, pitch);
    shuffle<<<blocks, threads>>>(b, a, pitch);
    for (int i = 0; i < blocks * threads; i++) expected[i / threads * pitch + i % threads] += 2;
    // The places lie in `b`, so that a large run has no allocation that is not paged.
    const Ints places = tabulate([&](int i) { return i * 37 % n * spacing; });
    OK(cudaMemcpy(b, places.data(), bytes, cudaMemcpyHostToDevice));
    scatter<<<blocks, threads>>>(b, a, sums);
    for (int i = 0; i < n; i++) expected[places[i]] = i;
    REQUIRE(download(a, count) == expected);
    REQUIRE(holds(sums, [](int i) { return seed(i) + 124500 + 250 * i; }, 4));
}

constexpr int paged_count = 1 << 20;

// One word takes each of three routes, both ways.
// SCENARIO small: with DEVICES=2 SIM_PEER=on VIEW=0 INSPECT=0; split shuffle scatter;
//   link_test_bytes == 2 * 3 * 4
// SCENARIO small: with SIM_BREAK=pages; split shuffle scatter
// SCENARIO small: with SIM_BREAK=loads,up; split shuffle scatter
// SCENARIO small: with SIM_BREAK=stores,down; split shuffle scatter
// SCENARIO small: with PEER=off; split shuffle scatter; link_test_bytes == 0
void small() { exchange(2048); }

// SCENARIO large: with DEVICES=2 SIM_PEER=on; split shuffle scatter; link_test_bytes == 48
// SCENARIO large: with PEER=off; split shuffle scatter; link_test_bytes == 0
void large() { exchange(paged_count); }

// Plain memory already relies on the link when pages turn out not to cross it. The first two grants
// are for the test, and each later one leaves some buffer closed to one side. Where the kernels that
// copy are refused, plain copies take their routes.
// SCENARIO small_then_large: with SIM_BREAK=pages; split shuffle scatter
// SCENARIO small_then_large: with SIM_FAIL_KERNEL=copy_words SIM_FAIL_LAUNCH=1-100000
// SCENARIO small_then_large: with SIM_FAIL_KERNEL=copy_words SIM_FAIL_LAUNCH=1-100000 PEER=off
// SCENARIO small_then_large: with SIM_FAIL_KERNEL=copy_ SIM_FAIL_LAUNCH=3-100000 DEVICES=2
// SCENARIO small_then_large: with SIM_MAX_PEERS=1; split shuffle scatter
// SCENARIO small_then_large: with DEVICES=2 SIM_FAIL_GRANT=1; split shuffle scatter
// SCENARIO small_then_large: with DEVICES=2 SIM_FAIL_GRANT=3; split shuffle scatter
// SCENARIO small_then_large: with DEVICES=2 SIM_FAIL_GRANT=4; split shuffle scatter
// SCENARIO small_then_large: with DEVICES=2 SIM_FAIL_GRANT=5; split shuffle scatter
// SCENARIO small_then_large: with DEVICES=2 SIM_FAIL_GRANT=3-1000; split shuffle scatter
void small_then_large() {
    small();
    large();
}

__global__ void add_one(const int* in, int* out) { out[thread_index()] = in[thread_index()] + 1; }

// The runtime has opened the pages to GPU 1 before it steps aside. The program's copy is then
// ordered against both GPUs' kernels without its asking.
// SCENARIO own_copy: with SIM_PEER=on; some add_one 1: drives several GPUs
// SCENARIO own_copy: with SIM_PEER=off; some add_one 1: drives several GPUs
void own_copy() {
    int* here = seeded(paged_count);
    add_one<<<blocks, threads>>>(here, here);
    OK(cudaSetDevice(1));
    int* there = allocate(paged_count);
    OK(cudaSetDevice(0));
    add_one<<<blocks, threads>>>(here, here);
    OK(cudaSetDevice(1));
    OK(cudaMemcpy(there, here, paged_count * sizeof(int), cudaMemcpyDeviceToDevice));
    add_one<<<blocks, threads>>>(there, there);
    OK(cudaSetDevice(0));
    add_one<<<blocks, threads>>>(here, here);
    REQUIRE(holds(here, [](int i) { return seed(i) + 3; }));
    OK(cudaSetDevice(1));
    REQUIRE(holds(there, [](int i) { return seed(i) + 3; }));
}

int main(int argc, char** argv) {
    return run_scenario(
        argc, argv,
        {SCENARIO(small), SCENARIO(large), SCENARIO(small_then_large), SCENARIO(own_copy)});
}
