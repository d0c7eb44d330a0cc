// Merge by shares of the output. The host finds the co-rank of each border, and gives each device
// just the inputs of its share. The devices then run the original's kernels, and exchange nothing.
#include "devices.h"

#define main single_gpu_main
#include "kernels/merge.cu"
#undef main

/// How many of the first k outputs come from a.
int co_rank_on_host(int k, const std::vector<Record>& a, const std::vector<Record>& b) {
    int low = std::max(0, k - int(b.size())), high = std::min(k, int(a.size()));
    while (low < high) {
        int i = low + (high - low) / 2;
        if (a[i].key <= b[k - i - 1].key)
            low = i + 1;
        else
            high = i;
    }
    return low;
}

struct Part {
    Record *a, *b, *c;
    int m, n;
};

int main(int argc, char** argv) {
    auto arguments = parse_arguments(argc, argv,
                                     {{"LENGTH_A", 7001, 0, max_length / 2},
                                      {"LENGTH_B", 3210, 0, max_length / 2},
                                      {"REPEATS", 1, 1, max_steps}});
    int m = arguments[0], n = arguments[1], repeats = arguments[2];
    Random random;
    std::vector<Record> a = sorted_records(random, m, (m + n) / 4 + 1, 0);
    std::vector<Record> b = sorted_records(random, n, (m + n) / 4 + 1, m);
    Devices devices;
    const int count = devices.count();
    const std::vector<Share> shares = devices.share(m + n, per_block);

    std::vector<Part> parts(count);
    for (int d = 0; d < count; d++) {
        Part& part = parts[d];
        int i = co_rank_on_host(shares[d].begin, a, b), j = shares[d].begin - i;
        part.m = co_rank_on_host(shares[d].end, a, b) - i;
        part.n = shares[d].size() - part.m;
        part.c = devices.allocate_on<Record>(d, 2 * std::size_t(shares[d].size()));
        part.a = part.c + shares[d].size();
        part.b = part.a + part.m;
        devices.upload_to(d, part.a, a.data() + i, part.m);
        devices.upload_to(d, part.b, b.data() + j, part.n);
    }

    const Variant variants[] = {{"basic", merge_basic, tile},
                                {"tiled", merge_tiled, per_block},
                                {"circular", merge_circular, per_block},
                                {"assumed", merge_assumed, tile}};
    for (const Variant& variant : variants) {
        // The outputs are cleared, so that each hash is of one kernel's work.
        for (int d = 0; d < count; d++) {
            devices.select(d);
            CUDA_CHECK(cudaMemsetAsync(parts[d].c, 0, shares[d].size() * sizeof(Record),
                                       devices.stream(d)));
        }
        devices.run_timed(variant.name, repeats, [&] {
            for (int d = 0; d < count; d++) {
                const Part& part = parts[d];
                int blocks = blocks_for(shares[d].size(), variant.outputs_per_block);
                devices.select(d);
                variant.kernel<<<blocks, block_size, 0, devices.stream(d)>>>(part.a, part.m, part.b,
                                                                             part.n, part.c);
            }
        });
        print_hash(variant.name,
                   devices.gather<Record>(shares, 1, [&](int d) { return parts[d].c; }));
    }
    devices.release_all();
    std::puts("ok");
}
