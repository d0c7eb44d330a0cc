// Reductions in grid-stride loops follow the data, and keep their bits.
//
// RUN: gpupart-nvcc --sim -std=c++17 --extended-lambda %s -o %t
// RUN: %python -m runtime.check %s %t
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "Inputs/scenarios.h"

namespace cg = cooperative_groups;

/// Each of the grid's threads has 128 iterations. An array that moved would show in the traffic.
constexpr int grid = 4, length = 128 * grid * threads, steps = 6;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the macro declares its first argument.
#define EACH_OF(i, count) for (int i = thread_index(); i < (count); i += gridDim.x * blockDim.x)

template <typename T>
__host__ __device__ T value_at(int i, int step) {
    return T(seed(i + step) - 400) / T(std::is_integral_v<T> ? 1 : 7);
}

template <typename T>
__global__ void update(T* values, int count, int step) {
    if (const int i = thread_index(); i < count) values[i] = value_at<T>(i, step);
}

/// In each step the values are written in contiguous parts, and `reduce` then gets both copies.
template <typename T, typename Reduce>
void in_each_step(Reduce reduce, int count = length) {
    T* const values = allocate<T>(count);
    for (int step = 0; step < steps; step++) {
        update<<<count / threads, threads>>>(values, count, step);
        reduce(values, tabulate<T>([step](int i) { return value_at<T>(i, step); }, count));
    }
}

template <typename T, typename Combine>
__device__ void store_of_block(T* results, T value, Combine combine) {
    __shared__ T tree[threads];
    tree[threadIdx.x] = value;
    for (int half = threads / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            tree[threadIdx.x] = combine(tree[threadIdx.x], tree[threadIdx.x + half]);
    }
    if (threadIdx.x == 0) results[blockIdx.x] = tree[0];
}

template <typename T>
__global__ void block_sums(const T* values, int count, T* sums) {
    T sum = 0;
    EACH_OF(i, count) sum += values[i];
    store_of_block(sums, sum, [](T a, T b) { return a + b; });
}

/// What `block_sums` gives on one GPU, for the values from `begin` to `end` alone.
template <typename T>
std::vector<T> sums_of(const std::vector<T>& values, int block_count, int begin, int end) {
    std::vector<T> own(block_count * threads);
    for (int i = begin; i < end; i++) own[i % own.size()] += values[i];
    return tabulate<T>(
        [&](int block) {
            T* const tree = &own[block * threads];
            for (int half = threads / 2; half > 0; half /= 2)
                for (int t = 0; t < half; t++) tree[t] += tree[t + half];
            return tree[0];
        },
        block_count);
}

template <typename T>
void check_block_sums(int block_count = grid, int count = length) {
    T* const sums = allocate<T>(block_count);
    in_each_step<T>(
        [&](const T* values, const std::vector<T>& copy) {
            block_sums<<<block_count, threads>>>(values, count, sums);
            REQUIRE(download(sums, block_count) == sums_of(copy, block_count, 0, count));
        },
        count);
}

// Three devices send home one sum for each block.
// SCENARIO partials: split block_sums; moved == 6 * 3 * 4 * 4
void partials() { check_block_sums<int>(); }

// Each of the 256 threads hands its sum across three borders. The results go by way of home.
// SCENARIO in_turn: split block_sums; moved == 6 * 3 * 256 * 4 + 6 * 16
void in_turn() { check_block_sums<float>(); }

// The simulated GPUs are small enough for this grid to run in two groups of blocks.
// SCENARIO in_groups: split block_sums; moved == 6 * 3 * 16384 * 4 + 6 * 1024; with DEVICES=4; simulated
void in_groups() { check_block_sums<float>(256, 32 * 256 * threads); }

// SCENARIO one_block: split block_sums; moved == 6 * 3 * 64 * 4 + 6 * 4
void one_block() { check_block_sums<float>(1); }

std::vector<float> reordered_sums_of(const std::vector<float>& values) {
    const auto border = [](int pass) { return pass * (length / threads) / 24 * threads; };
    std::vector<float> sums(grid);
    for (int pass = 0; pass < 24; pass++) {
        const std::vector<float> part = sums_of(values, grid, border(pass), border(pass + 1));
        for (int block = 0; block < grid; block++) sums[block] += part[block];
    }
    return sums;
}

// The 24 passes are added up in their order, wherever they have run.
// SCENARIO reordered: with REORDER=1; split block_sums; moved <= 6 * 18 * 16 + 6 * 3 * 256
// SCENARIO reordered: with REORDER=1 DEVICES=3 CHECK=1; split block_sums
// SCENARIO reordered: with REORDER=1 DEVICES=1; home block_sums: only one device
// SCENARIO reordered: with REORDER=1 SPLIT=never; home block_sums: never
// SCENARIO reordered: with REORDER=1 SPLIT=auto; home block_sums: too small
void reordered() {
    float* const sums = allocate<float>(grid);
    in_each_step<float>([&](const float* values, const std::vector<float>& copy) {
        block_sums<<<grid, threads>>>(values, length, sums);
        REQUIRE(download(sums, grid) == reordered_sums_of(copy));
    });
}

// A graph whose replay does not pay has that order too.
// SCENARIO reordered_in_graph: with REORDER=1 SPLIT=auto; home block_sums: too small
// SCENARIO reordered_in_graph: with REORDER=1 SPLIT=never; home block_sums: never
// SCENARIO reordered_in_graph: with REORDER=1; split block_sums
void reordered_in_graph() {
    float* const sums = allocate<float>(grid);
    cudaStream_t stream = new_stream(cudaStreamDefault);
    cudaGraphExec_t instance = nullptr;
    in_each_step<float>([&](const float* values, const std::vector<float>& copy) {
        if (!instance) {
            cudaGraph_t graph = nullptr;
            OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
            block_sums<<<grid, threads, 0, stream>>>(values, length, sums);
            OK(cudaStreamEndCapture(stream, &graph));
            OK(cudaGraphInstantiateWithFlags(&instance, graph, 0));
        }
        OK(cudaGraphLaunch(instance, stream));
        REQUIRE(download(sums, grid) == reordered_sums_of(copy));
    });
}

/// Nothing orders the streams, whose passes use the same scratch memory.
template <typename T, typename Expected>
void sum_in_streams(Expected expected) {
    struct Job {
        cudaStream_t stream = new_stream();
        T *values = allocate<T>(length), *sums = allocate<T>(grid);
    };
    const std::vector<Job> jobs(3);
    for (int step = 0; step < steps; step++) {
        const Job& job = jobs[step % 3];
        update<<<length / threads, threads, 0, job.stream>>>(job.values, length, step);
        block_sums<<<grid, threads, 0, job.stream>>>(job.values, length, job.sums);
    }
    OK(cudaDeviceSynchronize());
    for (int step = steps - 3; step < steps; step++) {
        const std::vector<T> copy =
            tabulate<T>([step](int i) { return value_at<T>(i, step); }, length);
        REQUIRE(download(jobs[step % 3].sums, grid) == expected(copy));
    }
}

// SCENARIO in_streams: split block_sums
void in_streams() {
    const auto in_order = [](const auto& values) { return sums_of(values, grid, 0, length); };
    sum_in_streams<int>(in_order);
    sum_in_streams<float>(in_order);
}

// SCENARIO reordered_in_streams: with REORDER=1; split block_sums
// SCENARIO reordered_in_streams: with REORDER=1 SPLIT=never; home block_sums: never
void reordered_in_streams() { sum_in_streams<float>(reordered_sums_of); }

// Data that no longer changes moves once, after which the devices need not take turns.
// SCENARIO at_rest: split block_sums; moved <= 4 * 3 * 256 * 4 + 32768 * 3 + 16 * 12
void at_rest() {
    float *const values = allocate<float>(length), *const sums = allocate<float>(grid);
    update<<<length / threads, threads>>>(values, length, 0);
    const auto copy = tabulate<float>([](int i) { return value_at<float>(i, 0); }, length);
    for (int repeat = 0; repeat < 60; repeat++) block_sums<<<grid, threads>>>(values, length, sums);
    REQUIRE(download(sums, grid) == sums_of(copy, grid, 0, length));
}

__global__ void sum_and_peak(const long long* values, unsigned long long* sum, long long* peak) {
    const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    unsigned long long own_sum = 0;
    long long own_peak = values[0];
    int i = thread_index();
    while (i < length) {
        own_sum += values[i];
        if (values[i] > own_peak) own_peak = values[i];
        i += gridDim.x * blockDim.x;
    }
    own_peak = cg::reduce(warp, own_peak, cg::greater<long long>());
    for (int half = 16; half > 0; half /= 2) own_sum += __shfl_down_sync(~0U, own_sum, half);
    if (warp.thread_rank() != 0) return;
    atomicAdd(sum, own_sum);
    atomicMax(peak, own_peak);
}

// SCENARIO atomics: split sum_and_peak; moved == 6 * 3 * 3 * 8
void atomics() {
    in_each_step<long long>([](const long long* values, const std::vector<long long>& copy) {
        auto* const sum = upload(std::vector<unsigned long long>{5});
        auto* const peak = upload(std::vector<long long>{-1000});
        sum_and_peak<<<grid, threads>>>(values, sum, peak);
        REQUIRE(download(sum, 1)[0] ==
                static_cast<unsigned long long>(std::accumulate(copy.begin(), copy.end(), 5LL)));
        REQUIRE(download(peak, 1)[0] == *std::max_element(copy.begin(), copy.end()));
    });
}

__global__ void count_residues(const int* values, unsigned* counts) {
    __shared__ unsigned own[threads];
    own[threadIdx.x] = 0;
    __syncthreads();
    EACH_OF(i, length) atomicAdd(&own[values[i] & (threads - 1)], 1U);
    __syncthreads();
    if (own[threadIdx.x] > 0) atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

// SCENARIO histogram: split count_residues; moved == 6 * 3 * 64 * 4
void histogram() {
    in_each_step<int>([](const int* values, const Ints& copy) {
        std::vector<unsigned> expected(threads);
        unsigned* const counts = upload(expected);
        count_residues<<<grid, threads>>>(values, counts);
        for (const int value : copy) expected[value & (threads - 1)]++;
        REQUIRE(download(counts, threads) == expected);
    });
}

template <typename Body>
__global__ void run_lambda(Body body) {
    body(threadIdx.x + blockIdx.x * blockDim.x);
}

void find_least(const double* values, int count, double* least) {
    run_lambda<<<grid, threads>>>([=] __device__(int first) {
        __shared__ double own[threads];
        own[threadIdx.x] = INFINITY;
        for (int i = first; i < count; i += blockDim.x * gridDim.x)
            own[threadIdx.x] = fmin(values[i], own[threadIdx.x]);
        store_of_block(least, own[threadIdx.x], [](double a, double b) { return fmin(a, b); });
    });
}

// SCENARIO in_lambda: moved == 6 * 3 * 4 * 8
void in_lambda() {
    double* const least = allocate<double>(grid);
    in_each_step<double>([&](const double* values, const std::vector<double>& copy) {
        std::vector<double> expected(grid, INFINITY);
        for (int i = 0; i < length; i++)
            expected[i / threads % grid] = std::min(expected[i / threads % grid], copy[i]);
        find_least(values, length, least);
        REQUIRE(download(least, grid) == expected);
    });
}

struct Best {
    int value, place;
};

__device__ Best first_greatest(int* values, int count) {
    Best best{-1000, -1};
    EACH_OF(i, count) {
        if (values[i] > best.value) best = {values[i], i};
        values[i] -= 1;
    }
    return best;
}

__global__ void find_places(int* values, int count, int* places) {
    places[thread_index()] = first_greatest(values, count).place;
}

// A place cannot be combined, so both fields travel. The loop also updates its array.
// SCENARIO in_function: split find_places; fetched:find_places == 6 * 3 * 256 * 8
void in_function() {
    int* const places = allocate(std::size_t{grid} * threads);
    in_each_step<int>([&](int* values, const Ints& copy) {
        Ints expected(std::size_t{grid} * threads, -1);
        for (int i = 0; i < length; i++) {
            int& place = expected[i % expected.size()];
            if (place < 0 || copy[i] > copy[place]) place = i;
        }
        find_places<<<grid, threads>>>(values, length, places);
        REQUIRE(download(places, std::size_t{grid} * threads) == expected);
        REQUIRE(holds(values, [&](int i) { return copy[i] - 1; }, length));
    });
}

template <bool InPairs>
__global__ void total_of(const int* values, int* total) {
    int sum = 0;
    if (InPairs) {
        // NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result)
        EACH_OF(i, length / 2) sum += values[2 * i] + values[2 * i + 1];
    } else {
        EACH_OF(i, length) sum += values[i];
    }
    atomicAdd(total, sum);
}

// Each instantiation has a loop of its own.
// SCENARIO two_variants: moved == 6 * 2 * 3 * 4
void two_variants() {
    in_each_step<int>([](const int* values, const Ints& copy) {
        int* const total = upload(Ints{0});
        total_of<true><<<grid, threads>>>(values, total);
        total_of<false><<<grid, threads>>>(values, total);
        REQUIRE(download(total, 1)[0] == 2 * std::accumulate(copy.begin(), copy.end(), 0));
    });
}

__global__ void total_of_texels(cudaTextureObject_t values, int* total) {
    int sum = 0;
    EACH_OF(i, length) sum += tex1Dfetch<int>(values, i);
    atomicAdd(total, sum);
}

// SCENARIO from_texture: split total_of_texels; moved == 6 * 3 * 4
void from_texture() {
    in_each_step<int>([](int* values, const Ints& copy) {
        cudaResourceDesc resource{};
        resource.resType = cudaResourceTypeLinear;
        resource.res.linear = {values, cudaCreateChannelDesc<int>(), length * sizeof(int)};
        const cudaTextureDesc sampling{};
        cudaTextureObject_t texture = 0;
        OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
        int* const total = upload(Ints{0});
        total_of_texels<<<grid, threads>>>(texture, total);
        REQUIRE(download(total, 1)[0] == std::accumulate(copy.begin(), copy.end(), 0));
        OK(cudaDestroyTextureObject(texture));
    });
}

// The results would overwrite values that a later pass has yet to read.
// SCENARIO in_place: home block_sums: only one block
void in_place() {
    in_each_step<int>([](int* values, const Ints& copy) {
        block_sums<<<1, threads>>>(values, length, values + length - 1);
        REQUIRE(download(values + length - 1, 1) == sums_of(copy, 1, 0, length));
    });
}

__global__ void find_value(const int* values, int count, int wanted, int* found) {
    for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x)
        if (values[i] == wanted) *found = 1;
}

// SCENARIO flag: split find_value; moved <= 6 * 2 * 6 * 4
void flag() {
    int* const found = allocate(1);
    in_each_step<int>([&](const int* values, const Ints& copy) {
        for (const int wanted : {copy.back(), 5000}) {
            OK(cudaMemset(found, 0, sizeof(int)));
            find_value<<<grid, threads>>>(values, length, wanted, found);
            REQUIRE(download(found, 1)[0] == (wanted != 5000));
        }
    });
}

__global__ void sum_and_flag(const float* values, int count, float* sums, bool* negative) {
    float sum = 0;
    EACH_OF(i, count) {
        sum += values[i];
        if (i == count - 3) *negative = true;
    }
    store_of_block(sums, sum, [](float a, float b) { return a + b; });
}

__global__ void most_and_flag(const int* values, int count, int* most, int* odd) {
    int own = 0;
    EACH_OF(i, count) {
        own = max(own, values[i]);
        if (values[i] % 2) *odd = 7;
    }
    atomicMax(most, own);
}

// SCENARIO flag_in_reduction: split sum_and_flag most_and_flag; moved <= 6 * 4096
void flag_in_reduction() {
    float* const sums = allocate<float>(grid);
    int* const results = upload(Ints{0, 0, 0});
    in_each_step<float>([&](const float* values, const std::vector<float>& copy) {
        sum_and_flag<<<grid, threads>>>(values, length, sums, reinterpret_cast<bool*>(results));
        REQUIRE(download(sums, grid) == sums_of(copy, grid, 0, length));
    });
    in_each_step<int>([&](const int* values, const Ints&) {
        most_and_flag<<<grid, threads>>>(values, length, results + 1, results + 2);
    });
    REQUIRE(download(results, 3) == Ints({1, 608, 7}));
}

/// The first thread sets the flag in one iteration and clears it in a later one.
__global__ void set_then_clear(const int* values, int count, int* set, int* cleared) {
    for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
        if (i == 0 && values[i] < 5000) *set = 1;
        if (i == count - grid * threads && values[i] < 5000) *cleared = 0;
    }
}

// SCENARIO aliased_flags: split set_then_clear
void aliased_flags() {
    int* const flag = upload(Ints{0});
    in_each_step<int>([&](const int* values, const Ints&) {
        set_then_clear<<<grid, threads>>>(values, length, flag, flag);
        REQUIRE(download(flag, 1)[0] == 0);
    });
}

int main(int argc, char** argv) {
    return run_scenario(
        argc, argv,
        {SCENARIO(partials), SCENARIO(flag), SCENARIO(flag_in_reduction), SCENARIO(aliased_flags),
         SCENARIO(in_turn), SCENARIO(in_groups), SCENARIO(one_block), SCENARIO(reordered),
         SCENARIO(reordered_in_graph), SCENARIO(in_streams), SCENARIO(reordered_in_streams),
         SCENARIO(at_rest), SCENARIO(atomics), SCENARIO(histogram), SCENARIO(in_lambda),
         SCENARIO(in_function), SCENARIO(two_variants), SCENARIO(from_texture),
         SCENARIO(in_place)});
}
