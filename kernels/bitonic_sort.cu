// Batcher's bitonic sorting network. For each run length 2, 4, ..., n, stages with strides of half
// the run, a quarter, ..., 1 order each element with the one whose index differs in the stride's
// bit. Strides that stay within a block run together in shared memory.
#include <climits>

#include "common.h"

constexpr int block_size = 256;

__device__ void order(int& low, int& high, bool ascending) {
    int a = low, b = high;
    if ((a > b) == ascending) {
        low = b;
        high = a;
    }
}

__global__ void bitonic_global(int* keys, unsigned run, unsigned stride) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned partner = i ^ stride;
    if (partner > i) order(keys[i], keys[partner], (i & run) == 0);
}

__global__ void bitonic_shared(int* keys, unsigned run, unsigned first_stride) {
    __shared__ int tile[block_size];
    unsigned t = threadIdx.x;
    unsigned i = blockIdx.x * blockDim.x + t;
    tile[t] = keys[i];
    __syncthreads();
    for (unsigned stride = first_stride; stride > 0; stride >>= 1) {
        unsigned partner = t ^ stride;
        if (partner > t) order(tile[t], tile[partner], (i & run) == 0);
        __syncthreads();
    }
    keys[i] = tile[t];
}

// n is a power of two, and at least the block size.
void bitonic_sort(int* keys, unsigned n) {
    unsigned blocks = n / block_size;
    for (unsigned run = 2; run <= n; run <<= 1) {
        unsigned stride = run >> 1;
        for (; stride >= block_size; stride >>= 1)
            bitonic_global<<<blocks, block_size>>>(keys, run, stride);
        bitonic_shared<<<blocks, block_size>>>(keys, run, stride);
    }
}

int main(int argc, char** argv) {
    auto arguments = parse_arguments(
        argc, argv, {{"LENGTH", 3001, 1, max_length}, {"REPEATS", 1, 1, max_steps}});
    int n = arguments[0], repeats = arguments[1];
    std::vector<int> keys = Random().ints(n, 1000000);
    unsigned padded = block_size;
    while (padded < unsigned(n)) padded *= 2;
    keys.resize(padded, INT_MAX);
    int* d_keys = upload(keys);

    // A network does the same comparisons whatever the data, so repeats may sort the sorted keys.
    run_timed("bitonic sort", repeats, [&] { bitonic_sort(d_keys, padded); });

    std::vector<int> result = download(d_keys, n);
    keys.resize(n);
    std::sort(keys.begin(), keys.end());
    expect_all("keys", result, keys);
    print_hash("keys", result);
    release(d_keys);
    std::puts("ok");
}
