// What is analysed is what nvcc compiles: the user's files see nvcc's macros, and the footprints
// cover every architecture that is built.
//
// RUN: gpupart %s -o %t.cu -- -gencode arch=compute_75,code=sm_75 -gencode arch=compute_90,code=sm_90 -Xcompiler -mavx2 2>&1 | FileCheck %s
// RUN: FileCheck %s --check-prefix=TEXT < %t.cu
// RUN: gpupart-nvcc --sim -Xcompiler -mavx2 -arch=sm_75 %t.cu -o %t.old
// RUN: %check-runs --devices 3 --split shifted alike --home counted -- %t.old
// RUN: gpupart-nvcc --sim -Xcompiler -mavx2 -arch=sm_90 %t.cu -o %t.new
// RUN: %check-runs --devices 3 --split shifted alike --home counted -- %t.new

#include <stdio.h>

// CHECK: remark: 'shifted' is split: reads 'left' and 'right'; writes 'out'
// TEXT: {{^ *}}gpupart::add_variant(shifted_gpupart_footprint_sm_75, {0, 1}, launch, footprint);
// TEXT: {{^ *}}gpupart::add_variant(shifted_gpupart_footprint_sm_90, {2, 1}, launch, footprint);
__global__ void shifted([[maybe_unused]] const int* left, [[maybe_unused]] const int* right,
                        int* out) {
#if __CUDA_ARCH__ >= 900
    if (blockIdx.x % 2 == 0) out[blockIdx.x] = right[blockIdx.x + 8];
#else
    out[blockIdx.x] = left[7 - blockIdx.x];
#endif
}

// CHECK: remark: 'alike' is split
// TEXT-NOT: {{^ *}}gpupart::add_variant
__global__ void alike(int* out) { out[blockIdx.x] = blockIdx.x; }

// CHECK: :[[@LINE+3]]:{{[0-9]+}}: remark: 'counted' runs on one GPU: this atomicAdd {{.*}} may wait
__global__ void counted(int* out) {
#if __CUDA_ARCH__ >= 900
    while (atomicAdd(out, 0) == -1) continue;
    atomicAdd(out + 1, atomicAdd(out, 0));
#else
    out[blockIdx.x] += 1;
#endif
}

// Only a loop that is the same everywhere is cut into contiguous parts.
// TEXT-NOT: {{^ *}}(const void*)::differing_gpupart_loop
// TEXT: {{^ *}}(const void*)::agreeing_gpupart_loop
__global__ void differing(int* out, int n) {
    for (int i = blockIdx.x; i < n; i += gridDim.x) {
#if __CUDA_ARCH__ >= 900
        out[i] = blockIdx.x;
#else
        out[i] = i;
#endif
    }
}

__global__ void agreeing(int* out, int n) {
    for (int i = blockIdx.x; i < n; i += gridDim.x) out[i] = i;
}

// CHECK: remark: 'by_compiler' is split: writes 'nvcc'{{$}}
__global__ void by_compiler([[maybe_unused]] int* nvcc, [[maybe_unused]] int* other) {
#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ >= 12 && !defined(__CUDA__) && defined(__AVX2__)
    nvcc[blockIdx.x] = 1;
#else
    other[blockIdx.x] = 1;
#endif
}

int main() {
    int *data = nullptr, host[24];
    cudaMalloc(&data, sizeof host);
    alike<<<24, 1>>>(data);
    shifted<<<8, 1>>>(data, data, data + 16);
    counted<<<8, 1>>>(data);
    cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost);
    for (int value : host) printf("%d\n", value);
}
