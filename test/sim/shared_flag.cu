// Every block raises one flag in a __device__ variable, on devices that share a GPU and so share
// the variable.
//
// RUN: gpupart-nvcc --sim %s -o %t
// RUN: env GPUPART_SIM_GPUS=2 GPUPART_DEVICES=4 GPUPART_SPLIT=always %t | FileCheck %s
// CHECK: flag 7

#include <cstdio>

__device__ int flag;

__global__ void raise_flag() { flag = 7; }

int main() {
    raise_flag<<<8, 32>>>();
    int value = 0;
    cudaMemcpyFromSymbol(&value, flag, sizeof value);
    std::printf("flag %d\n", value);
}
