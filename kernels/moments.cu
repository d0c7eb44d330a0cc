// The mean and central moments of a sample, by two reductions: the sum, then the sums of powers of
// the distance from the mean. Blocks combine their sums through an array of partials, or with
// atomicAdd, which is shorter but rounds differently from run to run.
#include "common.h"

constexpr int block_size = 128;
constexpr int per_thread = 16;
constexpr int max_order = 8;

// The sum of `value` over the block, by a tree in shared memory.
__device__ double block_sum(double value) {
    __shared__ double sums[block_size];
    __syncthreads();  // The result of the previous call may still be being read.
    sums[threadIdx.x] = value;
    for (unsigned half = block_size / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    __syncthreads();
    return sums[0];
}

// Adds (x - origin)^(p + 1) to sums[p], for this thread's share of the sample.
__device__ void add_powers(const float* x, int n, double origin, int order, double* sums) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        double distance = x[i] - origin, power = 1;
        for (int p = 0; p < order; p++) {
            power *= distance;
            sums[p] += power;
        }
    }
}

__global__ void power_partials(const float* x, int n, double origin, int order, double* partials) {
    double sums[max_order] = {};
    add_powers(x, n, origin, order, sums);
    for (int p = 0; p < order; p++) {
        double sum = block_sum(sums[p]);
        if (threadIdx.x == 0) partials[blockIdx.x * order + p] = sum;
    }
}

// Runs as one block.
__global__ void sum_partials(const double* partials, int blocks, int order, double* totals) {
    for (int p = 0; p < order; p++) {
        double sum = 0;
        for (int b = threadIdx.x; b < blocks; b += blockDim.x) sum += partials[b * order + p];
        sum = block_sum(sum);
        if (threadIdx.x == 0) totals[p] = sum;
    }
}

__global__ void power_atomic(const float* x, int n, double origin, int order, double* totals) {
    double sums[max_order] = {};
    add_powers(x, n, origin, order, sums);
    for (int p = 0; p < order; p++) {
        double sum = block_sum(sums[p]);
        if (threadIdx.x == 0) atomicAdd(&totals[p], sum);
    }
}

// The mean, then the central moments of orders 2 to `order`. `power_sums(origin, order)` gives the
// sums of powers 1 to `order` of the distance from `origin`.
template <typename PowerSums>
std::vector<double> moments(int n, int order, PowerSums power_sums) {
    double mean = power_sums(0.0, 1)[0] / n;
    std::vector<double> result = power_sums(mean, order);
    for (double& sum : result) sum /= n;
    result[0] = mean;
    return result;
}

int main(int argc, char** argv) {
    auto arguments = parse_arguments(argc, argv,
                                     {{"LENGTH", 50001, 1, max_length},
                                      {"ORDER", 4, 1, max_order},
                                      {"REPEATS", 1, 1, max_steps}});
    int n = arguments[0], order = arguments[1], repeats = arguments[2];
    std::vector<float> x = Random().floats(n, 2, 4);
    int blocks = blocks_for(n, block_size * per_thread);
    float* d_x = upload(x);
    double* partials = allocate<double>(std::size_t(blocks) * order);
    double* totals = allocate<double>(order);

    auto with_partials = [&](double origin, int powers) {
        power_partials<<<blocks, block_size>>>(d_x, n, origin, powers, partials);
        sum_partials<<<1, block_size>>>(partials, blocks, powers, totals);
        return download(totals, powers);
    };
    auto with_atomics = [&](double origin, int powers) {
        CUDA_CHECK(cudaMemset(totals, 0, powers * sizeof(double)));
        power_atomic<<<blocks, block_size>>>(d_x, n, origin, powers, totals);
        return download(totals, powers);
    };
    auto on_cpu = [&](double origin, int powers) {
        std::vector<double> sums(powers);
        for (float value : x) {
            double power = 1;
            for (double& sum : sums) sum += power *= value - origin;
        }
        return sums;
    };

    std::vector<double> expected = moments(n, order, on_cpu), result;
    run_timed("partials", repeats, [&] { result = moments(n, order, with_partials); });
    expect_all("partials", result, expected, 1e-9);
    print_hash("partials", result);
    run_timed("atomic", repeats, [&] { result = moments(n, order, with_atomics); });
    expect_all("atomic", result, expected, 1e-9);

    release(d_x, partials, totals);
    std::puts("ok");
}
