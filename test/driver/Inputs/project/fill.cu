#include "scale.cuh"
#include "stages.h"

// reverse.cu has another kernel of this name and type.
static __global__ void stage(const int*, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = i;
}

void fill(int* data, int n) {
    stage<<<(n + 63) / 64, 64>>>(nullptr, data, n);
    scale<<<(n + 63) / 64, 64>>>(data, FACTOR, n);
}
