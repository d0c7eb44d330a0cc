// Volatile scratch memory and the tiles of cooperative groups split with their data.
//
// RUN: gpupart-nvcc --sim -std=c++17 %s -o %t
// RUN: %python -m runtime.check %s %t
#include <cooperative_groups.h>

#include "Inputs/scenarios.h"

namespace cg = cooperative_groups;

constexpr int cells = blocks * threads;

/// Block b sums the `threads` values from `b * step` on, into the first of them.
__global__ void sum_in_place(int* values, int step) {
    volatile int* part = values + size_t(blockIdx.x) * step;
    for (int half = threads / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) part[threadIdx.x] = part[threadIdx.x] + part[threadIdx.x + half];
        __syncthreads();
    }
}

// SCENARIO own_scratch: split sum_in_place; moved <= 2 * 768 * 4
void own_scratch() {
    int* values = upload(Ints(cells, 1));
    sum_in_place<<<blocks, threads>>>(values, threads);
    const Ints sums = download(values, cells);
    for (int block = 0; block < blocks; block++) REQUIRE(sums[size_t(block) * threads] == threads);
}

/// Its constants leave gaps between the blocks' accesses, which must not blur their ends.
__global__ void sum_halves(int* values) {
    volatile int* part = values + size_t(blockIdx.x) * threads;
    const int t = threadIdx.x;
    if (t < threads / 2) part[t] = part[t] + part[t + threads / 2];
}

// SCENARIO scratch_with_gaps: split sum_halves; moved <= 2 * 768 * 4
void scratch_with_gaps() {
    int* values = upload(Ints(cells, 1));
    sum_halves<<<blocks, threads>>>(values);
    REQUIRE(holds(values, [](int i) { return i % threads < threads / 2 ? 2 : 1; }, cells));
}

// SCENARIO shared_scratch: home sum_in_place: signal each other through the volatile 'values'
void shared_scratch() { sum_in_place<<<blocks, threads>>>(upload(Ints(cells)), threads / 2); }

__global__ void wait_for_flag(const volatile int* flags, int* out) {
    __shared__ int seen;
    do {
        __syncthreads();
        if (threadIdx.x == 0) seen = flags[blockIdx.x];
        __syncthreads();
    } while (seen == 0);
    out[thread_index()] = seen;
}

__global__ void wait_a_while(const volatile int* flags, int* out) {
    int tries = 0;
    while (tries < 1000 && flags[blockIdx.x] == 0) tries++;
    out[thread_index()] = tries;
}

__global__ void raise_flag(volatile int* flags) { flags[blockIdx.x] = 1; }

// Their partners are outside the launch, so the footprints do not show them.
// SCENARIO signals: home raise_flag: may signal; home wait_for_flag: could deadlock;
//   home wait_a_while: could deadlock
void signals() {
    int *flags = allocate(blocks), *out = allocate(cells);
    raise_flag<<<blocks, threads>>>(flags);
    wait_for_flag<<<blocks, threads>>>(flags, out);
    wait_a_while<<<blocks, threads>>>(flags, out);
    REQUIRE(download(out, cells) == Ints(cells));
}

template <typename Group>
__device__ void count_row(Group group, int* row) {
    row[group.thread_rank()] += group.thread_rank();
}

__device__ size_t row_of(const cg::thread_block_tile<32>& warp) {
    return blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
}

__global__ void by_warps(int* a) {
    const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
    count_row(warp, a + row_of(warp) * warp.size());
}

__global__ void by_nested_tiles(int* a) {
    const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
    const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(warp);
    count_row(tile,
              a + (row_of(warp) * tile.meta_group_size() + tile.meta_group_rank()) * tile.size());
}

__device__ void count_any_group(const cg::thread_group& group, int* row) {
    row[group.thread_rank()] += group.thread_rank();
    group.sync();
}

__global__ void by_plain_groups(int* a) {
    count_any_group(cg::this_thread_block(), a + size_t(blockIdx.x) * blockDim.x);
}

void expect_rows(void (*kernel)(int*), int width) {
    int* a = seeded(cells);
    kernel<<<blocks, threads>>>(a);
    REQUIRE(holds(a, [=](int i) { return seed(i) + i % width; }, cells));
}

// SCENARIO tiles: split by_warps by_nested_tiles by_plain_groups; moved <= 3 * 2 * 768 * 4
void tiles() {
    expect_rows(by_warps, 32);
    expect_rows(by_nested_tiles, 8);
    expect_rows(by_plain_groups, threads);
}

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {SCENARIO(own_scratch), SCENARIO(scratch_with_gaps),
                         SCENARIO(shared_scratch), SCENARIO(signals), SCENARIO(tiles)});
}
