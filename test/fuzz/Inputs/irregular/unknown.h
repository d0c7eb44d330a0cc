// The steps whose accesses no inspector can tell, and which therefore need the shared view. Where
// the order of threads decides what a kernel writes, a second one turns that into a result that the
// order does not change.
#pragma once

#include "scene.h"

/// Each pair of neighbours goes to its own two places, in an order that their values decide.
__global__ void scatter_by_value(const unsigned* in, unsigned* out, float shift, int n) {
    const int i = thread_index();
    if (i >= n) return;
    const int place = int(fmodf(float(i) + shift, float(n)));
    if (in[i] % 7 != 0) out[place ^ (in[i] ^ in[i ^ 1]) % 2] += in[i] + 1;
}

__device__ inline int co_rank(int k, const int* a, const int* b, int n) {
    int low = max(0, k - n), high = min(k, n);
    while (low < high) {
        const int i = (low + high) / 2;
        if (a[i] <= b[k - i - 1])
            low = i + 1;
        else
            high = i;
    }
    return low;
}

__global__ void merge(const int* a, const int* b, unsigned* out, int n) {
    int k = min(2 * thread_index(), 2 * n);
    const int end = min(k + 2, 2 * n), i_end = co_rank(end, a, b, n), j_end = end - i_end;
    int i = co_rank(k, a, b, n), j = k - i;
    while (i < i_end && j < j_end) out[k++] += a[i] <= b[j] ? a[i++] : b[j++];
    while (i < i_end) out[k++] += a[i++];
    while (j < j_end) out[k++] += b[j++];
}

__global__ void append(const unsigned* in, unsigned* queue, unsigned* tail, int n) {
    const int i = thread_index();
    if (i < n && in[i] % 3 == 0) queue[atomicAdd(tail, 1)] = in[i];
}

__global__ void drain(const unsigned* queue, const unsigned* tail, unsigned* out, int n) {
    const unsigned i = thread_index();
    if (i < *tail) atomicAdd(&out[queue[i] % n], queue[i]);
}

__global__ void take_tickets(const int* rows, unsigned* tickets, unsigned* out, int n) {
    const int i = thread_index();
    if (i >= n) return;
    const unsigned ticket = atomicAdd(&tickets[rows[i]], 1);
    atomicAdd(&out[rows[i]], ticket * ticket + 1);
}

__global__ void chain(const unsigned* in, unsigned* heads, unsigned* next, int n) {
    const int i = thread_index();
    if (i < n) next[i] = atomicExch(&heads[(i + in[i] % 64) % n], i);
}

__global__ void sum_chains(const unsigned* heads, const unsigned* next, const unsigned* in,
                           unsigned* out, int n) {
    const int i = thread_index();
    if (i >= n) return;
    for (unsigned j = heads[i]; j != ~0U; j = next[j]) out[i] += in[j];
}

/// The block that finishes last adds up the others' sums, and sets the counter back to zero.
__global__ void sum_in_last_block(const unsigned* in, volatile unsigned* sums, unsigned* finished,
                                  unsigned* total, int n) {
    __shared__ unsigned sum;
    if (threadIdx.x == 0) sum = 0;
    __syncthreads();
    if (thread_index() < n) atomicAdd(&sum, in[thread_index()]);
    __syncthreads();
    if (threadIdx.x != 0) return;
    sums[blockIdx.x] = sum;
    __threadfence();
    if (atomicInc(finished, gridDim.x - 1) != gridDim.x - 1) return;
    __threadfence();
    unsigned all = 0;
    for (unsigned block = 0; block < gridDim.x; block++) all = 31 * all + sums[block];
    *total = all;
}

__device__ inline unsigned key_of(unsigned value) { return value % 5000 + 1; }

__global__ void insert_keys(const unsigned* in, unsigned* table, unsigned* distinct, int n) {
    const int i = thread_index();
    if (i >= n) return;
    const unsigned key = key_of(in[i]);
    for (unsigned slot = key * 40503 % (2 * n);; slot = (slot + 1) % (2 * n)) {
        const unsigned found = atomicCAS(&table[slot], 0, key);
        if (found == 0) atomicAdd(distinct, 1);
        if (found == 0 || found == key) return;
    }
}

__global__ void find_keys(const unsigned* table, const unsigned* distinct, unsigned* out, int n) {
    const int i = thread_index();
    if (i >= n) return;
    const unsigned key = key_of(out[i]);
    unsigned slot = key * 40503 % (2 * n);
    while (table[slot] != 0 && table[slot] != key) slot = (slot + 1) % (2 * n);
    out[i] += *distinct + 77 * table[slot];
}

/// Halves a range of rows until one is left, and follows that row's index.
__device__ unsigned descend(const int* rows, const unsigned* in, int first, int count) {
    if (count == 1) return in[rows[first]];
    return 3 * descend(rows, in, first, count / 2) +
           descend(rows, in, first + count / 2, count - count / 2);
}

__global__ void recurse(const int* rows, const unsigned* in, unsigned* out, int n) {
    const int i = thread_index();
    if (i < n) out[i] = descend(rows, in, i, 3);
}

inline void scatter_at_random(Scene& s, Random& random) {
    const Flow flow(s, random);
    s.launch({flow.in}, {flow.out}, scatter_by_value, *flow.in, *flow.out,
             float(2 * random.below(s.n)), s.n);
}

inline void merge_starts(Scene& s, Random&) {
    s.launch({&s.starts[0], &s.starts[1]}, {&s.wide}, merge, s.starts[0], s.starts[1], s.wide, s.n);
}

inline void pass_through_queue(Scene& s, Random& random) {
    const Flow flow(s, random);
    s.fill(s.counter, 0);
    s.launch({flow.in}, {&s.scratch, &s.counter}, append, *flow.in, s.scratch, s.counter, s.n);
    s.launch({&s.scratch, &s.counter}, {flow.out}, drain, s.scratch, s.counter, *flow.out, s.n);
}

inline void rank_in_rows(Scene& s, Random& random) {
    Array<int>& rows = s.indices[usual(random)];
    Array<unsigned>& out = s.data[random.below(3)];
    s.launch({&rows}, {&s.wide, &out}, take_tickets, rows, s.wide, out, s.n);
}

inline void chain_by_exchange(Scene& s, Random& random) {
    const Flow flow(s, random);
    unsigned *heads = s.scratch, *next = heads + s.n;
    s.fill(s.scratch, 0xff, 0, s.n);
    s.launch({flow.in}, {&s.scratch}, chain, *flow.in, heads, next, s.n);
    s.launch({&s.scratch, flow.in}, {flow.out}, sum_chains, heads, next, *flow.in, *flow.out, s.n);
}

inline void reduce_in_last_block(Scene& s, Random& random) {
    const Flow flow(s, random);
    s.fill(s.counter, 0);
    for (int turn = 0; turn < 2; turn++) {
        s.launch({flow.in}, {&s.scratch, &s.counter, flow.out}, sum_in_last_block, *flow.in,
                 s.scratch, s.counter, flow.out->get() + random.below(s.n), s.n);
    }
}

inline void use_hash_table(Scene& s, Random& random) {
    const Flow flow(s, random);
    s.fill(s.scratch, 0);
    s.fill(s.counter, 0);
    s.launch({flow.in}, {&s.scratch, &s.counter}, insert_keys, *flow.in, s.scratch, s.counter, s.n);
    s.launch({&s.scratch, &s.counter}, {flow.out}, find_keys, s.scratch, s.counter, *flow.out, s.n);
}

inline void gather_recursively(Scene& s, Random& random) {
    const Flow flow(s, random);
    Array<int>& rows = s.indices[usual(random)];
    s.launch({&rows, flow.in}, {flow.out}, recurse, rows, *flow.in, *flow.out, s.n);
}

inline const Step unknown_steps[] = {STEP(scatter_at_random),  STEP(merge_starts),
                                     STEP(pass_through_queue), STEP(rank_in_rows),
                                     STEP(chain_by_exchange),  STEP(reduce_in_last_block),
                                     STEP(use_hash_table),     STEP(gather_recursively)};
