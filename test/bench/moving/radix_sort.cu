// A pass of a radix sort must move the keys and values whose new places are on another device.
#include "needs.h"

#define main example_main
#include "kernels/radix_sort.cu"  // NOLINT(bugprone-suspicious-include)
#undef main

int main(int argc, char** argv) {
    const int passes = parse_steps(argc, argv), n = 1 << 16;
    Random random;
    std::vector<unsigned> keys(n);
    for (unsigned& key : keys) key = random.bits();

    std::size_t moved = 0;
    std::vector<int> order(n), place_before(n);
    std::iota(order.begin(), order.end(), 0);
    for (int bit = 0; bit < passes; bit++) {
        for (int place = 0; place < n; place++) place_before[order[place]] = place;
        std::stable_partition(order.begin(), order.end(),
                              [&](int i) { return (keys[i] >> bit & 1) == 0; });
        for (int place = 0; place < n; place++)
            moved += device_of(place, n) != device_of(place_before[order[place]], n);
    }

    std::vector<int> values(n);
    std::iota(values.begin(), values.end(), 0);
    sort_on_gpu(keys, values, passes);
    expect_all("values", values, order);
    print_hash("keys", keys);
    print_need(moved * (sizeof(unsigned) + sizeof(int)));
}
