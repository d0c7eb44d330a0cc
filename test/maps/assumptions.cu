// Launches that break what the analysis assumes, run under the simulator's footprint check.
// RUN: gpupart-nvcc --sim %s -o %t
// RUN: %check-runs --devices 4 --split negative_remainder hashed rebased far_comparison -- %t
#include <climits>
#include <cstdio>
#include <vector>

using Key = unsigned long long;
constexpr int blocks = 8, threads = 32, count = blocks * threads;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// With a positive step, nothing is written.
__global__ void negative_remainder(int* out, int step, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, rest = i * step % n;
    if (rest < 0) out[rest + n] += i;
}

__global__ void hashed(const int* table, int* out, Key n) {
    Key hash = thread_index() * 0x9E3779B97F4A7C15ULL;
    out[thread_index()] = table[hash - hash / n * n];
}

__global__ void rebased(const Key* keys, int* out, Key least) {
    out[keys[thread_index()] - least] += 7;
}

// The difference of the two sides does not fit 64 bits.
__global__ void far_comparison(int* out, long x, long y) {
    out[thread_index() + (x * (int)y * 2 < y ? 0 : count)] += 1;
}

int main() {
    constexpr Key least = (1ULL << 63) - count / 2;
    std::vector<Key> keys(count);
    for (int i = 0; i < count; i++) keys[i] = least + i;
    Key* d_keys = nullptr;
    int* out = nullptr;
    cudaMalloc(&d_keys, sizeof(Key[count]));
    cudaMalloc(&out, sizeof(int[2][count]));
    cudaMemcpy(d_keys, keys.data(), sizeof(Key[count]), cudaMemcpyHostToDevice);
    cudaMemset(out, 0, sizeof(int[2][count]));

    negative_remainder<<<blocks, threads>>>(out, -1, count);
    hashed<<<blocks, threads>>>(out, out + count, count - 5);
    rebased<<<blocks, threads>>>(d_keys, out, least);
    far_comparison<<<blocks, threads>>>(out, 1000, LONG_MIN + 5);

    int values[2 * count];
    if (cudaMemcpy(values, out, sizeof(values), cudaMemcpyDeviceToHost)) return 1;
    for (int value : values) std::printf("%d\n", value);
}
