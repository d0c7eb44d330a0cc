// A large array that all devices read is passed on by some of them, and arrives whole.
//
// RUN: gpupart-nvcc --sim -std=c++17 %s -o %t
// RUN: %python -m runtime.check %s %t
#include "Inputs/scenarios.h"

constexpr int table_size = 1 << 21, spacing = table_size / n;

/// One block, so that home alone holds the table afterwards.
__global__ void mark(int* table, const int* places, int base) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) table[places[i]] = base + i;
}

__global__ void look_up(const int* table, const int* places, int* out) {
    const int i = thread_index();
    if (i < n) out[i] = table[places[i]];
}

// Each device looks all over the table, which changes in between. Relays send it no more often, but
// they use the links between the other three devices as well as the three to home. Each is
// tested on plain memory and on pages.
// SCENARIO relayed: split look_up; moved <= 16000
// SCENARIO relayed: with SIM_PEER=on VIEW=0 INSPECT=0; moved <= 2 * 3 * 8 * MiB + 16000;
//   link_test_bytes == 6 * 48
void relayed() {
    int* table = allocate(table_size);
    int* places = upload(tabulate([](int i) { return i * 37 % n * spacing; }));
    int* out = allocate();
    for (const int base : {5, 7000}) {
        mark<<<1, threads>>>(table, places, base);
        look_up<<<blocks, threads>>>(table, places, out);
        REQUIRE(holds(out, [base](int i) { return base + i; }));
    }
}

int main(int argc, char** argv) { return run_scenario(argc, argv, {SCENARIO(relayed)}); }
