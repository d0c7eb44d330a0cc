// The four rules of coherence, and what travels under each.
//
// RUN: gpupart-nvcc --sim -arch=sm_75 -std=c++17 %s -o %t
// RUN: %python -m runtime.check %s %t
#include <cmath>
#include <utility>

#include "Inputs/scenarios.h"

constexpr int side = 64, cells = side * side;

template <bool ColumnMajor>
__global__ void stencil(const int* in, int* out, int width, int /*step*/) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= width - 1) return;
    const int i = ColumnMajor ? x * width + y : y * width + x;
    out[i] = (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]) % 1009;
}

/// The host fetches only the first `checked` cells of the result.
template <bool ColumnMajor>
void iterate(int steps, dim3 block, int checked = 4 * side) {
    int *a = seeded(cells), *b = seeded(cells);
    Ints in = tabulate(seed, cells), out = in;
    for (int step = 0; step < steps; step++) {
        stencil<ColumnMajor><<<dim3(side / block.x, side / block.y), block>>>(a, b, side, step);
        for (int y = 1; y < side - 1; y++) {
            for (int i = y * side + 1; i < (y + 1) * side - 1; i++)
                out[i] = (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) % 1009;
        }
        std::swap(a, b);
        in.swap(out);
    }
    in.resize(checked);
    REQUIRE(download(a, checked) == in);
}

// Each step waits for the neighbours, and for nothing else. The step number changes no plan.
// Without peer access, packing the first distribution takes three more waits for each device.
// SCENARIO steady_stencil: split stencil; joins == 1; plans <= 5; device_waits <= 30 * 6 + 3 * 3;
//   moved <= 64 * 64 * 4 + 30 * 6 * 62 * 4
// SCENARIO steady_stencil: with DEVICES=64 SIM_GPUS=64; split stencil
// SCENARIO steady_stencil: with SPLIT=auto; home stencil: too small; moved == 0; plans <= 2
void steady_stencil() { iterate<false>(30, {64, 1}); }

// Only if the grid is cut along x is the start of the result at home already.
// SCENARIO column_major: split stencil; moved == fetched:stencil
void column_major() { iterate<true>(6, {8, 8}); }

// The grid has one row of blocks, so halos are columns.
// SCENARIO strided_halo: split stencil
// SCENARIO strided_halo: with SIM_PEER=broken; split stencil
// SCENARIO strided_halo: with SIM_MAX_PEERS=1; split stencil
// SCENARIO strided_halo: with SIM_GPUS=2; split stencil
// SCENARIO strided_halo: with SIM_GPUS=2 SIM_PEER=off; split stencil
void strided_halo() { iterate<false>(6, {4, 64}, cells); }

/// Each block sums a window of 10 x 10 cells around its own 8 x 8, with the edges repeated.
__global__ void sum_window(const int* in, int* sums, int width, int height) {
    const int left = blockIdx.x * 8, top = blockIdx.y * 8;
    int sum = 0;
    for (int k = threadIdx.y * 8 + threadIdx.x; k < 100; k += 64) {
        const int y = min(max(top + k / 10 - 1, 0), height - 1);
        const int x = min(max(left + k % 10 - 1, 0), width - 1);
        sum += in[y * width + x];
    }
    atomicAdd(&sums[blockIdx.y * gridDim.x + blockIdx.x], sum);
}

// SCENARIO clamped_window: split sum_window; fetched:sum_window <= 64 * 64 * 4
void clamped_window() {
    int* sums = upload(Ints(side));
    sum_window<<<dim3(8, 8), dim3(8, 8)>>>(upload(Ints(cells, 3)), sums, side, side);
    REQUIRE(holds(sums, [](int) { return 300; }, side));
}

__global__ void add(const int* in, int* out, int count) {
    const int i = thread_index();
    if (i < count) out[i] += in[i];
}

// Three quarters of each array go out once, and of the result back.
// SCENARIO read_only: split add; moved == 3 * 3 * 1024
void read_only() {
    int *in = seeded(1024), *sum = seeded(1024);
    for (int step = 0; step < 5; step++) add<<<16, 64>>>(in, sum, 1024);
    REQUIRE(holds(sum, [](int i) { return 6 * seed(i); }, 1024));
}

// 11 blocks of 128 are cut at 256, 640 and 1024, which is not where 88 blocks of 16 would be.
// SCENARIO borders_stay_put: split add; fetched:add == 2 * 1152 * 4
void borders_stay_put() {
    constexpr int count = 11 * 128;
    int *in = seeded(count), *sum = seeded(count);
    for (const int block : {128, 16, 32, 128}) add<<<count / block, block>>>(in, sum, count);
    REQUIRE(holds(sum, [](int i) { return 5 * seed(i); }, count));
}

// SCENARIO one_block: home add: only one block; fetched:add == 64 * 4
void one_block() {
    int *in = spread(), *sum = seeded();
    add<<<1, 64>>>(in + 900, sum, 64);
    REQUIRE(holds(sum, [](int i) { return seed(i) + mirrored(1)(900 + i); }, 64));
}

__global__ void take_tickets(const int* in, int* out, int* next) {
    if (thread_index() < 100) out[atomicAdd(next, 1)] = in[500 + thread_index()];
}

// SCENARIO home_footprint: home take_tickets: atomicAdd; fetched:take_tickets == 100 * 4
void home_footprint() {
    int *in = spread(), *out = allocate(100), *next = upload(Ints{0});
    take_tickets<<<4, 32>>>(in, out, next);
    int difference = 0;
    for (const int value : download(out, 100)) difference += value;
    for (int i = 500; i < 600; i++) difference -= mirrored(1)(i);
    REQUIRE(difference == 0);
}

__global__ void diagonal(int* matrix) {
    const int i = thread_index();
    if (i < side) matrix[i * side + i] = -1;
}

// SCENARIO sparse_must_write: split diagonal
void sparse_must_write() {
    int* matrix = seeded(cells);
    diagonal<<<8, 8>>>(matrix);
    REQUIRE(holds(matrix, [](int i) { return i % (side + 1) ? seed(i) : -1; }, cells));
}

template <typename T>
__global__ void scatter(const int* where, const T* values, T* out) {
    const int i = thread_index();
    if (i < n) out[where[i]] = values[i];
}

int shuffle(int i) { return i * 7 % n; }
int unshuffle(int i) { return i * 143 % n; }

// Zeros and the value that was there already must arrive too, in fresh memory and in used.
// SCENARIO reconcile: split scatter
// SCENARIO reconcile: with SIM_HOME=1; split scatter
// SCENARIO reconcile: with SIM_HOME=3 SIM_PEER=off; split scatter
// SCENARIO reconcile: with SIM_PEER=broken; split scatter
// SCENARIO reconcile: with SIM_GPUS=1; split scatter
// SCENARIO reconcile: with DEVICES=16 SIM_GPUS=16; split scatter
void reconcile() {
    const int* where = upload(tabulate(shuffle));
    char* out = allocate<char>();
    for (const int factor : {1, 3, 0}) {
        const auto value = [&](int i) { return i * factor % 256; };
        scatter<<<blocks, threads>>>(where, upload(tabulate<char>(value)), out);
        REQUIRE(holds(out, [&](int i) { return value(unshuffle(i)); }));
    }
}

// Indices, values and the output go out. Of the output, only the 10 changes come back.
// SCENARIO only_changes_travel: with SIM_PEER=on VIEW=0 INSPECT=0;
//   moved == 2 * 744 * 4 + 3 * 4000 + 10 * 4
void only_changes_travel() {
    const auto value = [](int i) { return i < n - 10 ? seed(shuffle(i)) : -1; };
    int* out = seeded();
    scatter<<<blocks, threads>>>(upload(tabulate(shuffle)), upload(tabulate(value)), out);
    REQUIRE(holds(out, [&](int i) { return value(unshuffle(i)); }));
}

// Neighbouring bytes of a word are stored by different devices, through different arguments.
__global__ void scatter_widths(const int* where, int* words, char* parts) {
    const int i = thread_index();
    if (i >= n) return;
    if (where[i] < 400) {
        parts[where[i]] = 1;
    } else {
        words[where[i]] = 2;
    }
}

// SCENARIO store_widths: split scatter_widths
void store_widths() {
    int* out = seeded();
    scatter_widths<<<blocks, threads>>>(upload(tabulate(shuffle)), out,
                                        reinterpret_cast<char*>(out));
    REQUIRE(holds(out, [](int i) { return i < 100 ? 0x01010101 : i < 400 ? seed(i) : 2; }));
}

__global__ void scatter_columns(const int* where, int* matrix) {
    const int i = thread_index();
    if (i < n) matrix[where[i] * 4 + 1] = i;
}

// SCENARIO strided_reconcile: split scatter_columns
void strided_reconcile() {
    int* matrix = seeded(4 * n);
    for (int step = 0; step < 2; step++)
        scatter_columns<<<blocks, threads>>>(upload(tabulate(shuffle)), matrix);
    REQUIRE(holds(matrix, [](int i) { return i % 4 == 1 ? unshuffle(i / 4) : seed(i); }, 4 * n));
}

struct Totals {
    unsigned long long sum;
    double real_sum;
    long long lowest;
    int negated, highest;
    unsigned least, all, any, parity;
};

__global__ void total(const int* in, unsigned long long* sum, double* real_sum, long long* lowest,
                      int* negated, int* highest, unsigned* least, unsigned* all, unsigned* any,
                      unsigned* parity) {
    if (thread_index() >= n) return;
    const int value = in[thread_index()];
    atomicAdd(sum, (unsigned long long)value << 32);
    atomicAdd(real_sum, value / 4.0);
    atomicMin(lowest, -(long long)value);
    atomicSub(negated, value);
    atomicMax(highest, -1 - value);
    atomicMin(least, value + 0x7ffffff0U);
    atomicAnd(all, value | 0x3000);
    atomicOr(any, value);
    atomicXor(parity, value);
}

// Every operator has its own bytes of one allocation. Only the input and the partials move.
// SCENARIO operators: split total; fetched:total == 744 * 4; moved == 744 * 4 + 2 * 3 * 48
void operators() {
    Totals want{5, 0.5, 7, 3, -5000, ~0U, 0x5fff, 0x8000, 9};
    Totals* t = upload(std::vector{want});
    const int* in = seeded();
    for (int step = 0; step < 2; step++) {
        total<<<blocks, threads>>>(in, &t->sum, &t->real_sum, &t->lowest, &t->negated, &t->highest,
                                   &t->least, &t->all, &t->any, &t->parity);
        for (const int value : tabulate(seed)) {
            want.sum += (unsigned long long)value << 32;
            want.real_sum += value / 4.0;
            want.lowest = std::min<long long>(want.lowest, -value);
            want.negated -= value;
            want.highest = std::max(want.highest, -1 - value);
            want.least = std::min(want.least, value + 0x7ffffff0U);
            want.all &= value | 0x3000;
            want.any |= value;
            want.parity ^= value;
        }
    }
    const Totals got = download(t, 1)[0];
    REQUIRE(got.sum == want.sum && got.real_sum == want.real_sum && got.lowest == want.lowest);
    REQUIRE(got.negated == want.negated && got.highest == want.highest && got.least == want.least);
    REQUIRE(got.all == want.all && got.any == want.any && got.parity == want.parity);
}

__global__ void count_bins(const int* in, float* bins) {
    if (thread_index() < n) atomicAdd(&bins[3L * (in[thread_index()] % 8)], 1.0F);
}

// The footprint is wider than the bins that are hit. The others keep their bits.
// SCENARIO float_identity: split count_bins
void float_identity() {
    std::vector<float> want(40, -0.0F);
    want[30] = std::nanf("7");
    want[33] = 0.0F;
    want[36] = 1e-42F;
    float* bins = upload(want);
    count_bins<<<blocks, threads>>>(seeded(), bins);
    for (const int value : tabulate(seed)) want[std::size_t(3) * (value % 8)] += 1;
    const std::vector<float> got = download(bins, want.size());
    REQUIRE(std::memcmp(got.data(), static_cast<void*>(want.data()), 4 * want.size()) == 0);
}

__global__ void sum_and_flag(int* sum, int* flags) {
    if (thread_index() >= n) return;
    atomicAdd(sum, 1);
    flags[thread_index()] = 1;
}

// SCENARIO plain_beside_reduce: split sum_and_flag
void plain_beside_reduce() {
    int* both = upload(Ints(n + 1));
    sum_and_flag<<<blocks, threads>>>(both, both + 1);
    REQUIRE(holds(both, [](int i) { return i ? 1 : n; }, n + 1));
}

__global__ void sum_gathered(const int* where, const int* in, int* sum) {
    if (thread_index() < n) atomicAdd(sum, in[where[thread_index()]]);
}

// The gather may read the sum, for all that is known.
// SCENARIO plain_within_reduce: home sum_gathered: also accessed in another way
void plain_within_reduce() {
    int* both = upload(Ints(n + 1, 2));
    sum_gathered<<<blocks, threads>>>(upload(tabulate(shuffle)), both, both + n);
    REQUIRE(download(both + n, 1)[0] == 2 + 2 * n);
}

__global__ void add_and_max(const int* where, int* sums, int* maxima) {
    const int i = thread_index();
    if (i >= n) return;
    atomicAdd(&sums[where[i] / n], 1);
    atomicMax(&maxima[where[i] / n], i);
}

// SCENARIO two_operators: home add_and_max: also accessed in another way
void two_operators() {
    int* both = upload(Ints{0, 0});
    OK(cudaMemset(both + 1, 0, sizeof(int)));  // This shows that an array begins there.
    add_and_max<<<blocks, threads>>>(upload(tabulate(shuffle)), both, both + 1);
    REQUIRE(download(both, 2) == Ints{n, n - 1});
}

__global__ void wrap_count(unsigned* count) { atomicInc(count, 99); }

// SCENARIO increment: home wrap_count: atomicInc
void increment() {
    unsigned* count = upload(std::vector{0U});
    wrap_count<<<blocks, threads>>>(count);
    REQUIRE(download(count, 1)[0] == blocks * threads % 100);
}

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {SCENARIO(steady_stencil), SCENARIO(column_major), SCENARIO(strided_halo),
                         SCENARIO(clamped_window), SCENARIO(read_only), SCENARIO(borders_stay_put),
                         SCENARIO(one_block), SCENARIO(home_footprint), SCENARIO(sparse_must_write),
                         SCENARIO(reconcile), SCENARIO(only_changes_travel), SCENARIO(store_widths),
                         SCENARIO(strided_reconcile), SCENARIO(operators), SCENARIO(float_identity),
                         SCENARIO(plain_beside_reduce), SCENARIO(plain_within_reduce),
                         SCENARIO(two_operators), SCENARIO(increment)});
}
