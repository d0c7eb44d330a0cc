// Stable radix sort of keys with values, one bit per pass from the lowest. A scan of the bit counts
// the ones before each key, which says where it goes: zeros to the front, ones behind them.
#include <numeric>
#include <tuple>

#include "common.h"
#include "scan.h"

constexpr int block_size = 256;

__global__ void extract_bit(const unsigned* keys, unsigned* bits, int n, int position) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) bits[i] = (keys[i] >> position) & 1;
}

__global__ void scatter_by_bit(const unsigned* keys, const int* values, const unsigned* bits,
                               const unsigned* ones_before, unsigned* new_keys, int* new_values,
                               int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned zeros = n - ones_before[n - 1] - bits[n - 1];
    unsigned place = bits[i] ? zeros + ones_before[i] : i - ones_before[i];
    new_keys[place] = keys[i];
    new_values[place] = values[i];
}

void sort_on_gpu(std::vector<unsigned>& keys, std::vector<int>& values, int key_bits) {
    int n = int(keys.size());
    unsigned* d_keys = upload(keys);
    int* d_values = upload(values);
    unsigned* new_keys = allocate<unsigned>(n);
    int* new_values = allocate<int>(n);
    unsigned* bits = allocate<unsigned>(n);
    unsigned* ones_before = allocate<unsigned>(n);
    unsigned* scratch = allocate<unsigned>(scan_scratch_size(n));

    int blocks = blocks_for(n, block_size), position = 0;
    run_timed("radix pass", key_bits, [&] {
        extract_bit<<<blocks, block_size>>>(d_keys, bits, n, position++);
        scan(bits, ones_before, n, Scan::exclusive, scratch);
        scatter_by_bit<<<blocks, block_size>>>(d_keys, d_values, bits, ones_before, new_keys,
                                               new_values, n);
        std::swap(d_keys, new_keys);
        std::swap(d_values, new_values);
    });

    keys = download(d_keys, n);
    values = download(d_values, n);
    release(d_keys, d_values, new_keys, new_values, bits, ones_before, scratch);
}

int main(int argc, char** argv) {
    auto [n, key_bits] =
        parse_arguments(argc, argv, {{"LENGTH", 4001, 1, max_length}, {"KEY_BITS", 8, 1, 32}});
    Random random;
    std::vector<unsigned> keys(n);
    for (unsigned& key : keys) key = random.bits() >> (32 - key_bits);
    std::vector<int> values(n);
    std::iota(values.begin(), values.end(), 0);

    // The values ascend, so sorting by key and then by value gives the stable order.
    std::vector<std::pair<unsigned, int>> pairs(n);
    for (int i = 0; i < n; i++) pairs[i] = {keys[i], values[i]};
    std::sort(pairs.begin(), pairs.end());
    std::vector<unsigned> expected_keys(n);
    std::vector<int> expected_values(n);
    for (int i = 0; i < n; i++) std::tie(expected_keys[i], expected_values[i]) = pairs[i];

    sort_on_gpu(keys, values, key_bits);
    expect_all("keys", keys, expected_keys);
    expect_all("values", values, expected_values);
    print_hash("keys", keys);
    print_hash("values", values);
    std::puts("ok");
}
