// A banded product needs the elements of x that a device's rows name in the others' shares.
#include "needs.h"

#define main example_main
#include "kernels/spmv.cu"  // NOLINT(bugprone-suspicious-include)
#undef main

int main(int argc, char** argv) {
    const int steps = parse_steps(argc, argv), rows = 1 << 16;
    Random random;
    const Csr a = random_matrix(random, rows, 200);
    print_hash("x", iterate_on_gpu(a, random.floats(rows, -1, 1), steps));

    Halo halo(rows);
    for (int row = 0; row < rows; row++) {
        for (int k = a.row_starts[row]; k < a.row_starts[row + 1]; k++)
            halo.use(device_of_thread(row, rows, block_size), a.columns[k]);
    }
    print_need(steps * halo.size() * sizeof(float));
}
