// Clang is given what nvcc gives every file, also when it compiles for the simulator.
//
// RUN: gpupart-nvcc --strict -c %s -o %t.o
// RUN: gpupart-nvcc --sim --strict %s -o %t
// RUN: %check-runs --devices 2 --split hinted -- %t | FileCheck %s
// CHECK: __NVCC__ 4 2 3 1

#include <omp.h>
#include <stdio.h>

#include <algorithm>
using namespace std;

#if defined(__NVCC__) && !defined(__CUDA__)
#define KERNEL __global__
#endif

// A program's macros may have the names that a clone would like.
#define block_index 0
#define grid_size 4

KERNEL void hinted(const size_t* in, size_t* out) {
    __stcg(out + blockIdx.x, __ldcg(in + blockIdx.x) + __ldca(in) + gridDim.x);
}

int main() {
    size_t *data = nullptr, last = 0;
    cudaMalloc(&data, 2 * grid_size * sizeof(size_t));
    cudaMemset(data, 0, grid_size * sizeof(size_t));
    hinted<<<grid_size, 1>>>(data, data + grid_size);
    cudaMemcpy(&last, data + 2 * grid_size - 1, sizeof last, cudaMemcpyDeviceToHost);

    float sine = 0, cosine = 0;
    sincos(0.0f, &sine, &cosine);
    const bool started = time(nullptr) > 0;
    printf("__NVCC__ %zu %u %d %d\n", last, umin(2, 5) * min(1u, 2), max(3, 1),
           started && !isnan(sine) && cosine == 1);
}
