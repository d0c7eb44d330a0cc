// Stable merge of two sorted arrays. Each thread is given a section of the output, finds by binary
// search (the co-rank) which sections of the inputs belong there, and merges them sequentially.
#include "common.h"

struct Record {
    int key, payload;
};

constexpr int block_size = 64;
constexpr int per_thread = 4;  // Outputs that a thread merges at a time.
constexpr int tile = block_size * per_thread;
constexpr int per_block = 3 * tile;  // Outputs of one block of the tiled kernels.

// How many of the first k outputs come from a. Of equal keys, those of a come first.
template <typename Array>
__device__ int co_rank(int k, Array a, int m, Array b, int n) {
    int low = max(0, k - n), high = min(k, m);
    while (low < high) {
        int i = low + (high - low) / 2;
        if (a[i].key <= b[k - i - 1].key)
            low = i + 1;
        else
            high = i;
    }
    return low;
}

template <typename Array>
__device__ void merge_sequential(Array a, int m, Array b, int n, Record* c) {
    int i = 0, j = 0, k = 0;
    while (i < m && j < n) c[k++] = a[i].key <= b[j].key ? a[i++] : b[j++];
    while (i < m) c[k++] = a[i++];
    while (j < n) c[k++] = b[j++];
}

// Writes c[begin] to c[end - 1] of the merge of a and b.
template <typename Array>
__device__ void merge_section(Array a, int m, Array b, int n, Record* c, int begin, int end) {
    int i = co_rank(begin, a, m, b, n), j = begin - i;
    int i_end = co_rank(end, a, m, b, n), j_end = end - i_end;
    merge_sequential(a + i, i_end - i, b + j, j_end - j, c + begin);
}

__global__ void merge_basic(const Record* a, int m, const Record* b, int n, Record* c) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int begin = min(thread * per_thread, m + n);
    int end = min(begin + per_thread, m + n);
    merge_section(a, m, b, n, c, begin, end);
}

// The basic kernel, with its invariant stated: sorted inputs keep a thread inside its own section.
__global__ void merge_assumed(const Record* a, int m, const Record* b, int n, Record* c) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int begin = min(thread * per_thread, m + n);
    int end = min(begin + per_thread, m + n);
    int i = co_rank(begin, a, m, b, n), j = begin - i;
    int i_end = co_rank(end, a, m, b, n), j_end = end - i_end;
    while (i < i_end || j < j_end) {
        int k = i + j;
        __builtin_assume(k >= begin);
        __builtin_assume(k < end);
        bool from_a = j == j_end || (i < i_end && a[i].key <= b[j].key);
        c[k] = from_a ? a[i++] : b[j++];
    }
}

// The parts of the three arrays that a block has yet to merge.
struct Remaining {
    const Record *a, *b;
    Record* c;
    int m, n;

    __device__ void consume(int from_a, int from_b) {
        a += from_a;
        m -= from_a;
        b += from_b;
        n -= from_b;
        c += from_a + from_b;
    }
};

__device__ Remaining block_section(const Record* a, int m, const Record* b, int n, Record* c) {
    __shared__ int ranks[2];
    int begin = blockIdx.x * per_block;
    int end = min(begin + per_block, m + n);
    if (threadIdx.x == 0) {
        ranks[0] = co_rank(begin, a, m, b, n);
        ranks[1] = co_rank(end, a, m, b, n);
    }
    __syncthreads();
    int from_a = ranks[1] - ranks[0];
    return {a + ranks[0], b + begin - ranks[0], c + begin, from_a, end - begin - from_a};
}

// The block merges one tile of output from buffered inputs, and moves past what it consumed.
// Returns how much of that came from a.
template <typename Array>
__device__ int merge_tile(Array a, int m, Array b, int n, Remaining& rest) {
    int outputs = min(tile, m + n);
    int begin = min(int(threadIdx.x) * per_thread, outputs);
    merge_section(a, m, b, n, rest.c, begin, min(begin + per_thread, outputs));
    int from_a = co_rank(outputs, a, m, b, n);
    rest.consume(from_a, outputs - from_a);
    return from_a;
}

// Loads a tile of each input with coalesced reads, although only half of that is consumed.
__global__ void merge_tiled(const Record* a, int m, const Record* b, int n, Record* c) {
    __shared__ Record a_tile[tile], b_tile[tile];
    for (Remaining rest = block_section(a, m, b, n, c); rest.m + rest.n > 0;) {
        int a_count = min(tile, rest.m), b_count = min(tile, rest.n);
        for (int i = threadIdx.x; i < a_count; i += blockDim.x) a_tile[i] = rest.a[i];
        for (int j = threadIdx.x; j < b_count; j += blockDim.x) b_tile[j] = rest.b[j];
        __syncthreads();
        merge_tile(a_tile, a_count, b_tile, b_count, rest);
        __syncthreads();
    }
}

// A circular buffer of one tile, which is indexed and advanced like a pointer.
struct Ring {
    Record* slots;
    int head;

    __device__ Record& operator[](int i) const { return slots[(head + i) % tile]; }
    __device__ Ring operator+(int i) const { return {slots, (head + i) % tile}; }
};

// Keeps what a round did not consume, so that each input is loaded once.
__global__ void merge_circular(const Record* a, int m, const Record* b, int n, Record* c) {
    __shared__ Record a_slots[tile], b_slots[tile];
    Ring a_ring{a_slots, 0}, b_ring{b_slots, 0};
    int a_kept = 0, b_kept = 0;
    for (Remaining rest = block_section(a, m, b, n, c); rest.m + rest.n > 0;) {
        int a_count = min(tile, rest.m), b_count = min(tile, rest.n);
        for (int i = a_kept + threadIdx.x; i < a_count; i += blockDim.x) a_ring[i] = rest.a[i];
        for (int j = b_kept + threadIdx.x; j < b_count; j += blockDim.x) b_ring[j] = rest.b[j];
        __syncthreads();
        int from_a = merge_tile(a_ring, a_count, b_ring, b_count, rest);
        int from_b = min(tile, a_count + b_count) - from_a;
        a_ring = a_ring + from_a;
        b_ring = b_ring + from_b;
        a_kept = a_count - from_a;
        b_kept = b_count - from_b;
        __syncthreads();
    }
}

bool by_key(const Record& x, const Record& y) { return x.key < y.key; }

// Keys repeat, and payloads do not, so that an unstable merge shows.
std::vector<Record> sorted_records(Random& random, int count, int keys, int first_payload) {
    std::vector<int> sorted = random.ints(count, keys);
    std::sort(sorted.begin(), sorted.end());
    std::vector<Record> records(count);
    for (int i = 0; i < count; i++) records[i] = {sorted[i], first_payload + i};
    return records;
}

struct Variant {
    const char* name;
    void (*kernel)(const Record*, int, const Record*, int, Record*);
    int outputs_per_block;
};

int main(int argc, char** argv) {
    auto arguments = parse_arguments(argc, argv,
                                     {{"LENGTH_A", 7001, 0, max_length / 2},
                                      {"LENGTH_B", 3210, 0, max_length / 2},
                                      {"REPEATS", 1, 1, max_steps},
                                      {"KERNEL (0 for all)", 0, 0, 4}});
    int m = arguments[0], n = arguments[1], repeats = arguments[2], chosen = arguments[3];
    Random random;
    std::vector<Record> a = sorted_records(random, m, (m + n) / 4 + 1, 0);
    std::vector<Record> b = sorted_records(random, n, (m + n) / 4 + 1, m);
    std::vector<Record> expected(m + n);
    std::merge(a.begin(), a.end(), b.begin(), b.end(), expected.begin(), by_key);
    Record* d_a = upload(a);
    Record* d_b = upload(b);

    const Variant variants[] = {{"basic", merge_basic, tile},
                                {"tiled", merge_tiled, per_block},
                                {"circular", merge_circular, per_block},
                                {"assumed", merge_assumed, tile}};
    for (const Variant& variant : variants) {
        if (chosen != 0 && &variant != &variants[chosen - 1]) continue;
        Record* d_c = allocate<Record>(m + n);
        int blocks = blocks_for(m + n, variant.outputs_per_block);
        run_timed(variant.name, repeats, [&] {
            if (blocks > 0) variant.kernel<<<blocks, block_size>>>(d_a, m, d_b, n, d_c);
        });
        std::vector<Record> c = download(d_c, m + n);
        for (int k = 0; k < m + n; k++) {
            expect_near(variant.name, k, c[k].key, expected[k].key, 0);
            expect_near(variant.name, k, c[k].payload, expected[k].payload, 0);
        }
        print_hash(variant.name, c);
        release(d_c);
    }
    release(d_a, d_b);
    std::puts("ok");
}
