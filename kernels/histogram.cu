// A histogram of samples in [0, 1): first with an atomic on global memory for every sample, then
// with private bins for each block, which are added to the global ones at the end.
#include "common.h"

constexpr int block_size = 256;
constexpr int per_thread = 16;

__host__ __device__ int bin_of(float sample, int bin_count) {
    int bin = int(sample * float(bin_count));
    return bin < bin_count ? bin : bin_count - 1;
}

__global__ void histogram_global(const float* samples, int n, unsigned* bins, int bin_count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[bin_of(samples[i], bin_count)], 1u);
}

__global__ void histogram_shared(const float* samples, int n, unsigned* bins, int bin_count) {
    extern __shared__ unsigned block_bins[];
    for (int b = threadIdx.x; b < bin_count; b += blockDim.x) block_bins[b] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&block_bins[bin_of(samples[i], bin_count)], 1u);
    __syncthreads();
    for (int b = threadIdx.x; b < bin_count; b += blockDim.x)
        if (block_bins[b] > 0) atomicAdd(&bins[b], block_bins[b]);
}

int main(int argc, char** argv) {
    auto arguments = parse_arguments(
        argc, argv,
        {{"LENGTH", 100001, 1, max_length}, {"BINS", 100, 1, 8192}, {"REPEATS", 1, 1, max_steps}});
    int n = arguments[0], bin_count = arguments[1], repeats = arguments[2];
    std::vector<float> samples = Random().floats(n, 0, 1);
    std::vector<unsigned> expected(bin_count);
    for (float& sample : samples) {
        sample *= sample;  // Crowds the low bins.
        expected[bin_of(sample, bin_count)]++;
    }
    float* d_samples = upload(samples);
    unsigned* d_bins = allocate<unsigned>(bin_count);
    std::size_t bytes = bin_count * sizeof(unsigned);

    auto count_and_check = [&](const char* name, auto launch) {
        run_timed(name, repeats, [&] {
            CUDA_CHECK(cudaMemset(d_bins, 0, bytes));
            launch();
        });
        std::vector<unsigned> bins = download(d_bins, bin_count);
        expect_all(name, bins, expected);
        print_hash(name, bins);
    };
    count_and_check("global", [&] {
        histogram_global<<<blocks_for(n, block_size), block_size>>>(d_samples, n, d_bins,
                                                                    bin_count);
    });
    count_and_check("shared", [&] {
        int blocks = blocks_for(n, block_size * per_thread);
        histogram_shared<<<blocks, block_size, bytes>>>(d_samples, n, d_bins, bin_count);
    });

    release(d_samples, d_bins);
    std::puts("ok");
}
