// Prefix sums of any length in three phases: scan each tile, scan the tiles' sums, and add to each
// tile the sum of those before it. The second phase is the same algorithm on a shorter array.
#pragma once

#include "common.h"

constexpr int scan_tile = 256;

enum class Scan { inclusive, exclusive };

// Kogge-Stone within each tile. `in` and `out` may be the same array.
static __global__ void scan_tiles(const unsigned* in, unsigned* out, unsigned* tile_sums, int n,
                                  Scan kind) {
    __shared__ unsigned sums[scan_tile];
    int t = threadIdx.x;
    int i = blockIdx.x * scan_tile + t;
    unsigned value = i < n ? in[i] : 0;
    sums[t] = value;
    for (int stride = 1; stride < scan_tile; stride *= 2) {
        __syncthreads();
        unsigned left = t >= stride ? sums[t - stride] : 0;
        __syncthreads();
        sums[t] += left;
    }
    if (i < n) out[i] = kind == Scan::inclusive ? sums[t] : sums[t] - value;
    if (t == scan_tile - 1) tile_sums[blockIdx.x] = sums[t];
}

static __global__ void add_offsets(unsigned* out, const unsigned* offsets, int n) {
    int i = blockIdx.x * scan_tile + threadIdx.x;
    if (i < n) out[i] += offsets[blockIdx.x];
}

/// How many elements of scratch space a scan of `n` elements needs.
inline int scan_scratch_size(int n) {
    int tiles = blocks_for(n, scan_tile);
    return tiles <= 1 ? 1 : tiles + scan_scratch_size(tiles);
}

static void scan(const unsigned* in, unsigned* out, int n, Scan kind, unsigned* scratch) {
    int tiles = blocks_for(n, scan_tile);
    scan_tiles<<<tiles, scan_tile>>>(in, out, scratch, n, kind);
    if (tiles > 1) {
        scan(scratch, scratch, tiles, Scan::exclusive, scratch + tiles);
        add_offsets<<<tiles, scan_tile>>>(out, scratch, n);
    }
}
