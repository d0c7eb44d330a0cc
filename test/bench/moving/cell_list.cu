// The steps of a cell list without its sort, on particles that are in the order of their cells. A
// device needs the cell on either side of its particles, and may write starts and ends in the
// others' shares.
#include "needs.h"

#define main example_main
#include "kernels/cell_list.cu"  // NOLINT(bugprone-suspicious-include)
#undef main

int main(int argc, char** argv) {
    const int steps = parse_steps(argc, argv), n = 1 << 17, side = 32;
    const int cell_count = side * side * side, blocks = blocks_for(n, block_size);
    Random random;
    std::vector<float3> positions(n);
    for (float3& p : positions)
        p = {random.between(0, 1), random.between(0, 1), random.between(0, 1)};
    std::stable_sort(positions.begin(), positions.end(),
                     [&](float3 p, float3 q) { return cell_of(p, side) < cell_of(q, side); });

    float3* d_positions = upload(positions);
    int *cells = allocate<int>(n), *particles = allocate<int>(n);
    int *starts = allocate<int>(cell_count), *ends = allocate<int>(cell_count);
    for (int step = 0; step < steps; step++) {
        assign_cells<<<blocks, block_size>>>(d_positions, cells, particles, n, side);
        CUDA_CHECK(cudaMemset(starts, 0, cell_count * sizeof(int)));
        CUDA_CHECK(cudaMemset(ends, 0, cell_count * sizeof(int)));
        find_cell_starts<<<blocks, block_size>>>(cells, starts, ends, n);
    }
    print_hash("starts", download(starts, cell_count));
    print_hash("ends", download(ends, cell_count));

    Halo of_cells(n), of_starts(cell_count), of_ends(cell_count);
    for (int i = 0; i < n; i++) {
        const int device = device_of_thread(i, n, block_size), cell = cell_of(positions[i], side);
        of_cells.use(device, std::max(i - 1, 0));
        of_cells.use(device, std::min(i + 1, n - 1));
        if (i == 0 || cell_of(positions[i - 1], side) != cell) of_starts.use(device, cell);
        if (i == n - 1 || cell_of(positions[i + 1], side) != cell) of_ends.use(device, cell);
    }
    print_need(steps * (of_cells.size() + of_starts.size() + of_ends.size()) * sizeof(int));
}
