// Unsorted inputs send a merging thread out of its own section, so a footprint that trusted them to
// be sorted would be wrong. Outputs that only one thread writes must not depend on the split.
//
// RUN: gpupart-nvcc --sim -I%root %s -o %t
// RUN: %check-runs --split merge_basic -- %t | FileCheck %s
// CHECK: {{[1-9][0-9]+}} threads left their sections
// CHECK-NEXT: {{[1-9][0-9][0-9][0-9]}} outputs have one writer

#define main merge_sorted_inputs
#include "kernels/merge.cu"  // NOLINT(bugprone-suspicious-include)
#undef main

__global__ void find_co_ranks(const Record* a, int m, const Record* b, int n, int* ranks) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    ranks[thread] = co_rank(min(thread * per_thread, m + n), a, m, b, n);
}

std::vector<Record> nearly_sorted(Random& random, int count, int first_payload) {
    std::vector<Record> records = sorted_records(random, count, 1000, first_payload);
    for (int i = 0; i < count / 400; i++) records[random.below(count)].key = random.below(1000);
    return records;
}

int main() {
    constexpr int m = 2001, n = 1310;
    const int blocks = blocks_for(m + n, tile), threads = blocks * block_size;
    Random random;
    Record* a = upload(nearly_sorted(random, m, 0));
    Record* b = upload(nearly_sorted(random, n, m));
    Record* c = allocate<Record>(m + n);
    int* d_ranks = allocate<int>(threads + block_size);
    merge_basic<<<blocks, block_size>>>(a, m, b, n, c);
    find_co_ranks<<<blocks + 1, block_size>>>(a, m, b, n, d_ranks);

    std::vector<int> ranks = download(d_ranks, threads + 1), writers(m + n);
    int strays = 0;
    for (int thread = 0; thread < threads; thread++) {
        int begin = std::min(thread * per_thread, m + n);
        int size = std::min(per_thread, m + n - begin), from_a = ranks[thread + 1] - ranks[thread];
        int written = std::max(from_a, 0) + std::max(size - from_a, 0);
        strays += written > size;
        for (int k = begin; k < begin + written; k++) writers[k]++;
    }
    std::vector<Record> merged = download(c, m + n), certain;
    for (int k = 0; k < m + n; k++)
        if (writers[k] == 1) certain.push_back(merged[k]);
    std::printf("%d threads left their sections\n%zu outputs have one writer\n", strays,
                certain.size());
    print_hash("outputs", certain);
}
