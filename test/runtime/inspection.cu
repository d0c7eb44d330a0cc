// Footprints that are measured, kept while their indices rest, and lost when those may change.
//
// RUN: gpupart-nvcc --sim -std=c++17 %s -o %t
// RUN: env GPUPART_SIM_PAGE=4K GPUPART_SIM_LINK=nvlink %python -m runtime.check %s %t
#include <utility>

#include "Inputs/irregular.h"

/// Gathers through the indices, back and forth between two arrays, and checks the result.
struct Gathering {
    void steps(int count, const int* indices) {
        const Ints places = download(indices, length);
        for (int step = 0; step < count; step++) {
            gather<<<grid, threads>>>(indices, in, out);
            std::swap(in, out);
            expected = tabulate([&](int i) { return expected[places[i]] + 1; }, length);
        }
    }
    void check() const { REQUIRE(download(in, length) == expected); }

    Ints expected = tabulate(seed, length);
    int *in = upload(expected), *out = allocate(length);
};

int* rotation(int distance) {
    return array_of([=](int i) { return rotated(i, distance); });
}

// The arrays that are marked may take turns. Each step moves 5 elements at each of 4 borders.
// SCENARIO resting: inspections == 1; gather(in) 40: inspected footprint;
//   fetched:gather <= 2 * 131072 + 40 * 80
void resting() {
    Gathering data;
    data.steps(40, rotation(5));
    data.check();
}

// SCENARIO switched_off: with INSPECT=0 VIEW=0; inspections == 0; gather(in) 40: widened footprint
void switched_off() { resting(); }

// SCENARIO two_matrices: inspections == 2; gather(in) 20: inspected footprint
void two_matrices() {
    Gathering data;
    const int *first = rotation(3), *second = rotation(length - 9);
    for (int step = 0; step < 10; step++) {
        data.steps(1, first);
        data.steps(1, second);
    }
    data.check();
}

/// It stays at home as foreign work, since it has a static variable.
__global__ void set_index_unseen(int* indices, int place, int value) {
    static int calls;
    if (++calls > 0) indices[place] = value;
}

// SCENARIO every_change: inspections == 7; gather(in) 63: inspected footprint
void every_change() {
    Gathering data;
    int* indices = rotation(1);
    const int far = length - 2;
    const auto after = [&](cudaError_t change) {
        OK(change);
        data.steps(9, indices);
    };
    after(cudaSuccess);
    after(cudaMemcpy(indices + 7, &far, sizeof far, cudaMemcpyHostToDevice));
    after(cudaMemset(indices + far, 0, sizeof(int)));
    after(cudaMemcpy(indices + 9, indices + length / 2, 8, cudaMemcpyDeviceToDevice));
    rotate_indices<<<grid, threads>>>(indices, length / 4);
    after(cudaGetLastError());
    set_index_unseen<<<1, 1>>>(indices, 3, far);
    after(cudaGetLastError());
    OK(cudaFree(indices));
    indices = rotation(length / 2);
    after(cudaSuccess);
    data.check();
}

// SCENARIO reused_address: with SIM_ADDRESSES=reused SIM_PAGE=2M; inspections == 7
void reused_address() { every_change(); }

// SCENARIO restless: peers; inspections == 1; gather(in) 19: shared view; crossed <= 4 * 131072
void restless() {
    int *indices = allocate(length), *in = array_of(seed), *out = allocate(length);
    for (int step = 0; step < 20; step++) {
        rotate_indices<<<grid, threads>>>(indices, step);
        increment<<<grid, threads>>>(in);
        gather<<<grid, threads>>>(indices, in, out);
    }
    REQUIRE(array_is(out, [](int i) { return seed(rotated(i, 19)) + 21; }));
}

// SCENARIO one_allocation: inspections == 2; gather(in) 10: inspected footprint
void one_allocation() {
    int* pool = allocate(std::size_t(3) * length);
    overwrite(pool, tabulate([](int i) { return rotated(i, 2); }, length));
    Gathering data;
    data.in = pool + length;
    data.out = data.in + length;
    overwrite(data.in, data.expected);
    data.steps(10, pool);
    data.check();
}

/// Each thread replaces its index, and then follows the new one.
__global__ void redirect(const int* indices, int* same, const int* in, int* out) {
    const int i = thread_index();
    same[i] = length - 1 - i;
    out[i] = in[indices[i]];
}

// SCENARIO indices_written_by_alias: split redirect; redirect(in) 0: inspected footprint
void indices_written_by_alias() {
    int *indices = rotation(0), *in = array_of(seed), *out = allocate(length);
    redirect<<<grid, threads>>>(indices, indices, in, out);
    REQUIRE(array_is(out, [](int i) { return seed(length - 1 - i); }));
}

__global__ void gather_some(const int* count, const int* indices, const int* in, int* out) {
    const int i = thread_index();
    if (i < *count) out[i] = in[indices[i]];
}

// SCENARIO growing_count: split gather_some
void growing_count() {
    int *count = allocate(1), *indices = rotation(100), *in = array_of(seed);
    int* out = array_of([](int) { return -1; });
    for (const int used : {length / 2, length - 7}) {
        overwrite(count, {used});
        for (int step = 0; step < 9; step++)
            gather_some<<<grid, threads>>>(count, indices, in, out);
        REQUIRE(array_is(out, [=](int i) { return i < used ? seed(rotated(i, 100)) : -1; }));
    }
}

// One element in 50 comes from anywhere. Half as much again may move, and it goes in packed lists.
// SCENARIO ragged_halo: inspections == 1; fetched:gather <= 2 * 131072 + 20 * 3000
void ragged_halo() {
    Gathering data;
    data.steps(20, array_of([](int i) { return i % 50 == 0 ? shuffled(i * i % 30011) : i; }));
    data.check();
}

__global__ void sample(const int* indices, const char* in, char* out) {
    out[thread_index()] = in[indices[thread_index()]];
}

// Each partition marks so many single bytes that its bitmap is made coarser.
// SCENARIO too_ragged: with DEVICES=2; inspections == 1; sample(in) 1: inspected footprint
void too_ragged() {
    constexpr int count = 4 * length, size = 8 * count;
    const auto place = [](int i) { return 7 * i + i * 37 % 5; };
    const char* in = upload(tabulate<char>(seed, size));
    char* out = allocate<char>(count);
    sample<<<count / threads, threads>>>(upload(tabulate(place, count)), in, out);
    REQUIRE(holds(out, [&](int i) { return seed(place(i)); }, count));
}

constexpr int width = 16;

__global__ void sum_lists(const int* counts, const int* lists, const int* in, int* out) {
    int sum = 0;
    for (int k = 0; k < counts[thread_index()]; k++) sum += in[lists[k * length + thread_index()]];
    out[thread_index()] = sum;
}

// The lists take 2 MiB, and a device's part of them lies in every column. Entries that are not used
// point far away.
// SCENARIO lists_beyond_one_device: with MEMORY_LIMIT=1500K SIM_PAGE=4K SIM_PEER=off;
//   split sum_lists; sum_lists(lists) 2: inspected footprint
void lists_beyond_one_device() {
    const auto count = [](int i) { return width - i % 2; };
    const int* lists = upload(tabulate(
        [&](int at) {
            const int i = at % length, k = at / length;
            return k < count(i) ? rotated(i, k) : shuffled(i);
        },
        width * length));
    int *counts = array_of(count), *in = array_of(seed), *out = allocate(length);
    for (int step = 0; step < 2; step++) sum_lists<<<grid, threads>>>(counts, lists, in, out);
    REQUIRE(array_is(out, [&](int i) {
        int sum = 0;
        for (int k = 0; k < count(i); k++) sum += seed(rotated(i, k));
        return sum;
    }));
}

__global__ void gather_strided(const int* indices, const int* in, int* out, int count) {
    for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x)
        out[i] = in[indices[i]] + 1;
}

// SCENARIO grid_stride: inspections == 1; fetched:gather_strided <= 2 * 131072 + 20 * 80
void grid_stride() {
    int *indices = rotation(5), *in = array_of(seed), *out = allocate(length);
    for (int step = 0; step < 20; step++, std::swap(in, out))
        gather_strided<<<8, threads>>>(indices, in, out, length);
    REQUIRE(array_is(in, [](int i) { return seed(rotated(i, 100)) + 20; }));
}

// SCENARIO managed_indices: split gather; inspections == 0
void managed_indices() {
    Gathering data;
    int* indices = nullptr;
    OK(cudaMallocManaged(&indices, length * sizeof(int)));
    for (const int distance : {1, length / 2}) {
        for (int i = 0; i < length; i++) indices[i] = rotated(i, distance);
        data.steps(9, indices);
        OK(cudaDeviceSynchronize());
    }
    data.check();
}

// SCENARIO refused_inspector: with SIM_FAIL_KERNEL=inspector SIM_FAIL_LAUNCH=2-9; split gather;
//   inspections == 1; gather(in) 0: inspected footprint
void refused_inspector() { resting(); }

int main(int argc, char** argv) {
    return run_scenario(
        argc, argv,
        {SCENARIO(resting), SCENARIO(switched_off), SCENARIO(two_matrices), SCENARIO(every_change),
         SCENARIO(reused_address), SCENARIO(restless), SCENARIO(one_allocation),
         SCENARIO(indices_written_by_alias), SCENARIO(growing_count), SCENARIO(ragged_halo),
         SCENARIO(too_ragged), SCENARIO(lists_beyond_one_device), SCENARIO(grid_stride),
         SCENARIO(managed_indices), SCENARIO(refused_inspector)});
}
