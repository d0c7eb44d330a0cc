// A merge is measured against its output. Inputs that rest could simply be replicated once, so a
// kernel can also rewrite them in each step.
#include "needs.h"

#define main example_main
#include "kernels/merge.cu"  // NOLINT(bugprone-suspicious-include)
#undef main

__global__ void raise_keys(Record* records, int count, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) records[i] = {records[i].key + amount, records[i].payload + 1};
}

int main(int argc, char** argv) {
    const auto [steps, kernel, rewrite] = parse_arguments(
        argc, argv, {{"STEPS", 4, 1, 32}, {"KERNEL", 1, 1, 3}, {"REWRITE", 0, 0, 1}});
    const int n = 1 << 15;
    Random random;
    Record* a = upload(sorted_records(random, n, n / 2, 0));
    Record* b = upload(sorted_records(random, n, n / 2, n));
    const std::size_t outputs = std::size_t(2) * n;
    Record* c = allocate<Record>(outputs);
    for (int step = 0; step < steps; step++) {
        if (rewrite) {
            raise_keys<<<blocks_for(n, block_size), block_size>>>(a, n, 3);
            raise_keys<<<blocks_for(n, block_size), block_size>>>(b, n, 1 + step % 5);
        }
        const int blocks = blocks_for(2 * n, kernel == 1 ? tile : per_block);
        if (kernel == 1) merge_basic<<<blocks, block_size>>>(a, n, b, n, c);
        if (kernel == 2) merge_tiled<<<blocks, block_size>>>(a, n, b, n, c);
        if (kernel == 3) merge_circular<<<blocks, block_size>>>(a, n, b, n, c);
    }
    print_hash("c", download(c, outputs));
    print_need(steps * outputs * sizeof(Record));
}
