// A device needs the positions of its discs' neighbours in the others' shares.
#include "needs.h"

#define main example_main
#include "kernels/neighbour_list.cu"  // NOLINT(bugprone-suspicious-include)
#undef main

int main(int argc, char** argv) {
    const int steps = parse_steps(argc, argv), side = 192, n = side * side;
    Random random;
    const Discs discs = random_discs(random, side);
    print_hash("positions", relax_on_gpu(discs, steps));

    Halo halo(n);
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < discs.counts[i]; k++)
            halo.use(device_of_thread(i, n, block_size), discs.neighbours[k * n + i]);
    }
    print_need(steps * halo.size() * sizeof(float2));
}
