// The steps that change index arrays, by every route that a program has. An inspected footprint
// that outlives one of them stops the simulator, or gives a wrong result.
#pragma once

#include <numeric>

#include "scene.h"

/// Rows that lie in a band, which may be far from the diagonal or cover everything.
struct Band {
    Band(Random& random, int n)
        : n(n),
          width(random.among({1, 3, 20, 100, n})),
          shift(random.one_in(2) ? 0 : random.below(n)),
          seed(random.bits()) {}

    __host__ __device__ int near(int row, int entry) const {
        return (row + shift + int((entry + seed) * 2654435761U >> 16) % width) % n;
    }

    int n, width, shift;
    unsigned seed;
};

inline int wild(Random& random, int n) { return random.among({-1, -1, n, 1 << 30, -(1 << 29)}); }

struct Span {
    Span(Random& random, int length)
        : first(random.below(length)),
          count(1 + random.below(random.one_in(2) ? length - first : std::min(length - first, 4))) {
    }

    int first, count;
};

/// Neighbouring entries, or entries n apart, are for one row.
inline std::vector<int> random_indices(Random& random, int n) {
    const Band band(random, n);
    const bool interleaved = random.one_in(2);
    std::vector<int> values(slots * n);
    for (int k = 0; k < slots * n; k++) values[k] = band.near(interleaved ? k % n : k / slots, k);
    return values;
}

inline std::vector<int> random_permutation(Random& random, int n) {
    std::vector<int> values(n);
    std::iota(values.begin(), values.end(), 0);
    const int window = random.among({1, 7, 100, n});
    for (int i = 0; i < n; i += window) random.shuffle(&values[i], std::min(window, n - i));
    if (random.one_in(2))
        std::rotate(values.begin(), values.begin() + random.below(n), values.end());
    return values;
}

inline std::vector<int> random_starts(Random& random, int n) {
    std::vector<int> values(n + 1, random.below(n / 2));
    const int longest = random.among({1, slots, 2 * slots});
    for (int i = 1; i <= n; i++) {
        const int length = random.one_in(500) ? 200 : random.below(longest + 1);
        values[i] = std::min(values[i - 1] + length, slots * n);
    }
    return values;
}

__global__ void set_indices(int* indices, Band band, int n) {
    const int i = thread_index();
    if (i >= n) return;
    for (int k = slots * i; k < slots * (i + 1); k++) indices[k] = band.near(i, k);
}

__global__ void set_one_index(int* indices, int entry, int row) { indices[entry] = row; }

/// `alias` is the same array as `indices`.
__global__ void gather_and_advance(const int* indices, int* alias, const unsigned* in,
                                   unsigned* out, int distance, int n) {
    const int i = thread_index();
    if (i >= n) return;
    const int j = indices[i];
    out[i] = 3 * in[j] + 1;
    alias[i] = (j + distance) % n;
}

/// `base` lies `offset` bytes before an index array, perhaps in another allocation.
__global__ void set_through_base(char* base, long long offset, Band band, int n) {
    const int i = thread_index();
    if (i < n) reinterpret_cast<int*>(base + offset)[i] = band.near(i, i);
}

__global__ void scatter_indices(int* indices, float shift, Band band, int n) {
    const int i = thread_index();
    if (i < n) indices[int(fmodf(float(i) + shift, float(n)))] = band.near(i, i);
}

/// The table is of pointers to one index array.
__global__ void set_through_table(int* const* table, Band band, int n) {
    const int i = thread_index();
    if (i < n) table[i % 2][i] = band.near(i, i);
}

__global__ void raise_indices(int* indices, const unsigned* data, int n) {
    const int i = thread_index();
    if (i < n && data[i] % 8 == 0) atomicMax(&indices[data[i] / 8 % n], i);
}

__global__ void invert(const int* permutation, int* inverse, int n) {
    const int i = thread_index();
    if (i < n) inverse[permutation[i]] = i;
}

__global__ void rotate_rows(int* permutation, int distance, int n) {
    const int i = thread_index();
    if (i < n) permutation[i] = (permutation[i] + distance) % n;
}

__global__ void move_starts(int* starts, int distance, int n) {
    for (int i = thread_index(); i <= n; i += gridDim.x * blockDim.x)
        starts[i] = max(0, min(starts[i] + distance, slots * n));
}

__global__ void build_lists(const unsigned* data, int* lists, int* counts, float* weights,
                            Band band, int n) {
    const int i = thread_index();
    if (i >= n) return;
    int count = 0;
    for (int k = 0; k < slots; k++) {
        if (data[i] >> k & 1) lists[count++ * n + i] = band.near(i, i + k);
    }
    counts[i] = count;
    weights[i] = float(count);
}

inline Array<int>& any_indices(Scene& s, Random& random) {
    return random.one_in(4) ? s.holey : s.indices[usual(random)];
}

inline void upload_indices(Scene& s, Random& random) {
    Array<int>& indices = any_indices(s, random);
    s.upload(indices, random_indices(random, s.n));
}

inline void upload_some_indices(Scene& s, Random& random) {
    const Span span(random, slots * s.n);
    std::vector<int> values = random_indices(random, s.n);
    values.resize(span.count);
    s.upload(any_indices(s, random), values, span.first);
}

inline void upload_holey(Scene& s, Random& random) {
    std::vector<int> values = random_indices(random, s.n);
    for (int& value : values) value = random.one_in(3) ? wild(random, s.n) : value;
    s.upload(s.holey, values);
}

inline void clear_indices(Scene& s, Random& random) {
    const Span span(random, slots * s.n);
    Array<int>& indices = any_indices(s, random);
    s.fill(indices, &indices == &s.holey ? random.among({0, 0x7f, 0xff}) : 0, span.first,
           span.count);
}

inline void clear_a_column(Scene& s, Random& random) {
    Array<int>& indices = any_indices(s, random);
    const int column = random.below(row_length);
    s.run({}, {&indices}, [&](cudaStream_t stream) {
        CHECK(cudaMemset2DAsync(indices.get() + column, row_length * sizeof(int), 0, sizeof(int),
                                indices.count() / row_length, stream));
    });
}

inline void copy_indices(Scene& s, Random& random) {
    const int from = 1 - usual(random);
    const Span span(random, slots * s.n);
    const int first = random.below(slots * s.n - span.count + 1);
    s.copy(random.one_in(4) ? s.holey : s.indices[1 - from], span.first, s.indices[from], first,
           span.count);
}

inline void indices_by_kernel(Scene& s, Random& random) {
    Array<int>& indices = any_indices(s, random);
    s.launch({}, {&indices}, set_indices, indices, Band(random, s.n), s.n);
}

inline void one_index_by_kernel(Scene& s, Random& random) {
    Array<int>& indices = any_indices(s, random);
    const int entry = random.below(s.n), row = random.below(s.n);
    s.run({}, {&indices},
          [&](cudaStream_t stream) { set_one_index<<<1, 1, 0, stream>>>(indices, entry, row); });
}

inline void indices_by_graph(Scene& s, Random& random) {
    Array<int>& indices = any_indices(s, random);
    cudaStream_t capturing = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    CHECK(cudaStreamCreateWithFlags(&capturing, cudaStreamNonBlocking));
    CHECK(cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal));
    set_indices<<<s.blocks(), s.block_size, 0, capturing>>>(indices, Band(random, s.n), s.n);
    CHECK(cudaStreamEndCapture(capturing, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    s.run({}, {&indices}, [&](cudaStream_t stream) { CHECK(cudaGraphLaunch(executable, stream)); });
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(graph));
    CHECK(cudaStreamDestroy(capturing));
}

inline void indices_by_alias(Scene& s, Random& random) {
    Array<int>& indices = s.indices[usual(random)];
    const Flow flow(s, random);
    s.launch({flow.in}, {&indices, flow.out}, gather_and_advance, indices, indices, *flow.in,
             *flow.out, random.below(s.n), s.n);
}

inline void set_from_base(Scene& s, Random& random, Array<int>& indices, void* base) {
    s.launch({}, {&indices}, set_through_base, static_cast<char*>(base),
             std::intptr_t(indices.address) - std::intptr_t(base), Band(random, s.n), s.n);
}

inline void indices_by_base(Scene& s, Random& random) {
    Array<int>& indices = any_indices(s, random);
    set_from_base(s, random, indices, indices.get() + s.n);
}

inline void indices_by_scatter(Scene& s, Random& random) {
    Array<int>& indices = any_indices(s, random);
    const float shift = float(random.below(s.n));
    s.launch({}, {&indices}, scatter_indices, indices, shift, Band(random, s.n), s.n);
}

inline void indices_by_table(Scene& s, Random& random) {
    Array<int>& indices = any_indices(s, random);
    int* const pointers[2] = {indices, indices.get() + s.n};
    s.run({}, {&s.scratch}, [&](cudaStream_t stream) {
        CHECK(cudaMemcpyAsync(s.scratch, pointers, sizeof pointers, cudaMemcpyDefault, stream));
    });
    s.launch({&s.scratch}, {&indices}, set_through_table, static_cast<int**>(s.scratch.address),
             Band(random, s.n), s.n);
}

// A foreign kernel might leave any address in memory, and so keeps all kernels that follow pointers
// at home. Only some programs have it. In the others, the foreign work is a stray launch.
#ifdef HAS_FOREIGN_KERNEL
/// A kernel with a local static variable is foreign.
__global__ void set_as_foreign(int* indices, Band band, int n) {
    static volatile int state;
    const int i = thread_index();
    if (i == 0) state = state * 3 % 7 + 1;
    if (i < n) indices[i] = band.near(i, i);
}

inline void indices_by_foreign_work(Scene& s, Random& random) {
    Array<int>& indices = any_indices(s, random);
    s.launch({}, {&indices}, set_as_foreign, indices, Band(random, s.n), s.n);
}
#else
inline void indices_by_foreign_work(Scene& s, Random& random) {
    set_from_base(s, random, any_indices(s, random), s.wide.address);
}
#endif

inline void indices_by_atomics(Scene& s, Random& random) {
    Array<int>& indices = any_indices(s, random);
    Array<unsigned>& data = s.data[random.below(3)];
    s.launch({&data}, {&indices}, raise_indices, indices, data, s.n);
}

inline void change_permutation(Scene& s, Random& random) {
    const int which = usual(random);
    Array<int>&to = s.permutations[which], &from = s.permutations[1 - which];
    switch (random.below(5)) {
    case 0:
        return s.upload(to, random_permutation(random, s.n));
    case 1:
        return s.copy(to, 0, from, 0, s.n);
    case 2:
        return s.launch({&from}, {&to}, invert, from, to, s.n);
    case 3:
        return s.launch({}, {&to}, rotate_rows, to, random.below(s.n), s.n);
    default:
        const Span span(random, s.n);
        std::vector<int> values = s.download(to, span.first, span.count);
        random.shuffle(values.data(), span.count);
        return s.upload(to, values, span.first);
    }
}

inline void change_starts(Scene& s, Random& random) {
    const int which = usual(random);
    Array<int>& to = s.starts[which];
    switch (random.below(4)) {
    case 0:
        return s.upload(to, random_starts(random, s.n));
    case 1:
        return s.copy(to, 0, s.starts[1 - which], 0, s.n + 1);
    case 2:
        return s.fill(to, 0, 0, 1 + random.below(s.n / 8));
    default:
        return s.launch({}, {&to}, move_starts, to, random.below(400) - 200, s.n);
    }
}

inline void upload_lists(Scene& s, Random& random) {
    const Band band(random, s.n);
    std::vector<int> counts(s.n), lists(slots * s.n);
    for (int& count : counts) count = random.below(slots + 1);
    for (int k = 0; k < slots * s.n; k++)
        lists[k] = k / s.n < counts[k % s.n] ? band.near(k % s.n, k) : wild(random, s.n);
    s.upload(s.lists, lists);
    s.upload(s.counts, counts);
    s.upload(s.weights, std::vector<float>(counts.begin(), counts.end()));
}

inline void lists_by_kernel(Scene& s, Random& random) {
    Array<unsigned>& data = s.data[random.below(3)];
    s.launch({&data}, {&s.lists, &s.counts, &s.weights}, build_lists, data, s.lists, s.counts,
             s.weights, Band(random, s.n), s.n);
}

inline const Step changes[] = {
    STEP(upload_indices),     STEP(upload_some_indices),     STEP(upload_holey),
    STEP(clear_indices),      STEP(clear_a_column),          STEP(copy_indices),
    STEP(indices_by_kernel),  STEP(one_index_by_kernel),     STEP(indices_by_graph),
    STEP(indices_by_alias),   STEP(indices_by_base),         STEP(indices_by_scatter),
    STEP(indices_by_table),   STEP(indices_by_foreign_work), STEP(indices_by_atomics),
    STEP(change_permutation), STEP(change_permutation),      STEP(change_permutation),
    STEP(change_starts),      STEP(change_starts),           STEP(change_starts),
    STEP(upload_lists),       STEP(lists_by_kernel)};
