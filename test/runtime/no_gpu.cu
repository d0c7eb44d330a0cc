// A program for real GPUs that finds none is told once what to do, and gets CUDA's error.
//
// RUN: gpupart-nvcc %s -o %t
// RUN: not env CUDA_VISIBLE_DEVICES= %t 2>&1 | FileCheck %s
// RUN: not env CUDA_VISIBLE_DEVICES= %t probe 2>&1 | FileCheck %s
// CHECK-NOT: {{.}}
// CHECK: {{^}}gpupart: no GPU can be used, {{.*}} gpupart-nvcc --sim to use simulated ones.
// CHECK-NEXT: failed: {{.*}}
// CHECK-NOT: {{.}}
#include <cstdio>

int main(int argc, char** /*argv*/) {
    void* pointer = nullptr;
    const cudaError_t result = argc > 1 ? cudaSetDevice(0) : cudaMalloc(&pointer, 4);
    if (result == cudaSuccess) return 0;
    std::fprintf(stderr, "failed: %s\n", cudaGetErrorString(result));
    return cudaMalloc(&pointer, 4) == result ? 1 : 0;
}
