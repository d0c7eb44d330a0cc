#include "scale.cuh"
#include "stages.h"

static __global__ void stage(const int* in, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[n - 1 - i];
}

void reverse(const int* in, int* out, int n) {
    stage<<<(n + 63) / 64, 64>>>(in, out, n);
    scale<<<(n + 63) / 64, 64>>>(out, 2, n);
}
