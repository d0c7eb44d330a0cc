// A cell list, with which a particle code finds neighbours. Divide the unit cube into cells, sort
// the particles by cell with Thrust, and record where each cell's particles start and end.
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <exception>

#include "common.h"

constexpr int block_size = 256;

__host__ __device__ int cell_of(float3 p, int side) {
    int x = int(p.x * float(side)) % side;
    int y = int(p.y * float(side)) % side;
    int z = int(p.z * float(side)) % side;
    return (z * side + y) * side + x;
}

__global__ void assign_cells(const float3* positions, int* cells, int* particles, int n, int side) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        cells[i] = cell_of(positions[i], side);
        particles[i] = i;
    }
}

// `cells` is sorted. An empty cell's start and end are left as they were.
__global__ void find_cell_starts(const int* cells, int* starts, int* ends, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int cell = cells[i];
    if (i == 0 || cells[i - 1] != cell) starts[cell] = i;
    if (i == n - 1 || cells[i + 1] != cell) ends[cell] = i + 1;
}

// Cell c holds particles[starts[c]] to particles[ends[c] - 1].
struct CellList {
    std::vector<int> particles, starts, ends;
};

CellList build_on_gpu(const std::vector<float3>& positions, int side, int repeats) {
    int n = int(positions.size()), cell_count = side * side * side;
    float3* d_positions = upload(positions);
    int* cells = allocate<int>(n);
    int* particles = allocate<int>(n);
    int* starts = allocate<int>(cell_count);
    int* ends = allocate<int>(cell_count);

    int blocks = blocks_for(n, block_size);
    run_timed("cell list", repeats, [&] {
        assign_cells<<<blocks, block_size>>>(d_positions, cells, particles, n, side);
        thrust::sort_by_key(thrust::device, cells, cells + n, particles);
        CUDA_CHECK(cudaMemset(starts, 0, cell_count * sizeof(int)));
        CUDA_CHECK(cudaMemset(ends, 0, cell_count * sizeof(int)));
        find_cell_starts<<<blocks, block_size>>>(cells, starts, ends, n);
    });

    CellList list{download(particles, n), download(starts, cell_count), download(ends, cell_count)};
    release(d_positions, cells, particles, starts, ends);
    return list;
}

void check_cells(const CellList& list, const std::vector<float3>& positions, int side) {
    std::vector<std::vector<int>> members(list.starts.size());
    for (int i = 0; i < int(positions.size()); i++)
        members[cell_of(positions[i], side)].push_back(i);
    int next = 0;
    for (std::size_t c = 0; c < members.size(); c++) {
        int size = int(members[c].size());
        expect_near("starts", c, list.starts[c], size > 0 ? next : 0, 0);
        expect_near("ends", c, list.ends[c], size > 0 ? next + size : 0, 0);
        std::vector<int> found(list.particles.begin() + next, list.particles.begin() + next + size);
        std::sort(found.begin(), found.end());
        expect_all("particles of a cell", found, members[c]);
        next += size;
    }
}

int main(int argc, char** argv) try {
    auto [n, side, repeats] = parse_arguments(argc, argv,
                                              {{"PARTICLES", 4001, 1, max_length},
                                               {"CELLS_PER_SIDE", 11, 1, 512},
                                               {"REPEATS", 1, 1, max_steps}});
    Random random;
    std::vector<float3> positions(n);
    for (float3& p : positions)
        p = {random.between(0, 1), random.between(0, 1), random.between(0, 1)};

    CellList list = build_on_gpu(positions, side, repeats);
    check_cells(list, positions, side);
    print_hash("particles", list.particles);
    print_hash("starts", list.starts);
    print_hash("ends", list.ends);
    std::puts("ok");
} catch (const std::exception& error) {  // Thrust reports errors this way.
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
}
