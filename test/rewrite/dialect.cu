// Clang is given what nvcc gives every file, also when it compiles for the simulator. Macros that
// nvcc accepts do not break the headers that only Clang reads.
//
// RUN: gpupart-nvcc --strict -DX -DResult=1 -c %s -o %t.o
// RUN: gpupart-nvcc --sim --strict %s -o %t
// RUN: %check-runs --devices 2 --split hinted shifted sines counted -- %t | FileCheck %s
// RUN: gpupart-nvcc --sim --strict -rdc=true %s -o %t
// RUN: %check-runs --devices 2 --split hinted shifted sines counted -- %t | FileCheck %s
// CHECK: __NVCC__ 4 2 3 1
// CHECK: shifted 3
// CHECK: counted 1
// CHECK: sines -0.4057 -0.4057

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

// Only the host's pass sees that the host sets it.
static __constant__ int shift;

KERNEL void shifted(size_t* out) { out[blockIdx.x + shift] = blockIdx.x; }

// Large arguments are reduced with the math library's own tables.
KERNEL void sines(double* out, float x) {
    out[blockIdx.x] = blockIdx.x % 2 ? sinf(x) : sin(1.0 * x);
}

constexpr int first_count = __COUNTER__;

KERNEL void counted(size_t* out) { out[blockIdx.x] = __COUNTER__ - first_count; }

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

#ifndef __CUDA_ARCH__
    const int half = grid_size;
    cudaMemcpyToSymbol(shift, &half, sizeof half);
#endif
    shifted<<<grid_size, 1>>>(data);
    cudaMemcpy(&last, data + 2 * grid_size - 1, sizeof last, cudaMemcpyDeviceToHost);
    printf("shifted %zu\n", last);

    counted<<<grid_size, 1>>>(data);
    cudaMemcpy(&last, data + grid_size - 1, sizeof last, cudaMemcpyDeviceToHost);
    printf("counted %zu\n", last);

    double *results = nullptr, host[grid_size];
    cudaMalloc(&results, sizeof host);
    sines<<<grid_size, 1>>>(results, 0x1p40f);
    cudaMemcpy(host, results, sizeof host, cudaMemcpyDeviceToHost);
    printf("sines %.4f %.4f\n", host[0], host[grid_size - 1]);
}
