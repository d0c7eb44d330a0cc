// Soft discs in a plane push each other apart. Each has a list of those that were near it at the
// start, and looks only at them. The lists are interleaved, so that a warp's reads are coalesced.
#include "common.h"

constexpr int block_size = 128;
constexpr int max_neighbours = 20;
constexpr float diameter = 1.5f, list_radius = 2, dt = 0.01f;

// Adds the push that the disc at `other` gives the one at `self`.
__host__ __device__ float2 push(float2 self, float2 other, float2 force) {
    float dx = self.x - other.x, dy = self.y - other.y;
    float overlap = fmaxf(diameter * diameter - dx * dx - dy * dy, 0);
    return make_float2(force.x + overlap * dx, force.y + overlap * dy);
}

__global__ void sum_forces(const float2* positions, const int* counts, const int* neighbours,
                           float2* forces, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float2 self = positions[i], force = make_float2(0, 0);
    for (int k = 0; k < counts[i]; k++) force = push(self, positions[neighbours[k * n + i]], force);
    forces[i] = force;
}

__global__ void move_discs(float2* positions, const float2* forces, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        positions[i].x += dt * forces[i].x;
        positions[i].y += dt * forces[i].y;
    }
}

// Of n discs, the k-th neighbour of disc i is neighbours[k * n + i], for k below counts[i].
struct Discs {
    std::vector<float2> positions;
    std::vector<int> counts, neighbours;
};

// Each disc starts near a point of a square lattice, so its neighbours are at most two points away.
Discs random_discs(Random& random, int side) {
    int n = side * side;
    Discs discs{std::vector<float2>(n), std::vector<int>(n),
                std::vector<int>(std::size_t(max_neighbours) * n)};
    for (int i = 0; i < n; i++) {
        int x = i % side, y = i / side;
        discs.positions[i] = {float(x) + random.between(-0.2f, 0.2f),
                              float(y) + random.between(-0.2f, 0.2f)};
    }
    for (int i = 0; i < n; i++) {
        for (int y = std::max(i / side - 2, 0); y < std::min(i / side + 3, side); y++) {
            for (int x = std::max(i % side - 2, 0); x < std::min(i % side + 3, side); x++) {
                int j = y * side + x;
                float dx = discs.positions[i].x - discs.positions[j].x;
                float dy = discs.positions[i].y - discs.positions[j].y;
                if (j != i && dx * dx + dy * dy < list_radius * list_radius)
                    discs.neighbours[discs.counts[i]++ * n + i] = j;
            }
        }
    }
    return discs;
}

std::vector<float2> relax_on_gpu(const Discs& discs, int steps) {
    int n = int(discs.positions.size()), blocks = blocks_for(n, block_size);
    float2* positions = upload(discs.positions);
    int* counts = upload(discs.counts);
    int* neighbours = upload(discs.neighbours);
    float2* forces = allocate<float2>(n);
    run_timed("discs", steps, [&] {
        sum_forces<<<blocks, block_size>>>(positions, counts, neighbours, forces, n);
        move_discs<<<blocks, block_size>>>(positions, forces, n);
    });
    std::vector<float2> result = download(positions, n);
    release(positions, counts, neighbours, forces);
    return result;
}

std::vector<float2> relax_on_cpu(const Discs& discs, int steps) {
    int n = int(discs.positions.size());
    std::vector<float2> positions = discs.positions;
    for (int step = 0; step < steps; step++) {
        std::vector<float2> before = positions;
        for (int i = 0; i < n; i++) {
            float2 force = make_float2(0, 0);
            for (int k = 0; k < discs.counts[i]; k++)
                force = push(before[i], before[discs.neighbours[k * n + i]], force);
            positions[i].x += dt * force.x;
            positions[i].y += dt * force.y;
        }
    }
    return positions;
}

int main(int argc, char** argv) {
    auto [side, steps] =
        parse_arguments(argc, argv, {{"SIDE", 60, 1, 8192}, {"STEPS", 5, 1, max_steps}});
    Random random;
    Discs discs = random_discs(random, side);

    std::vector<float2> positions = relax_on_gpu(discs, steps);
    std::vector<float2> expected = relax_on_cpu(discs, steps);
    double tolerance = 1e-6 * side * steps;  // The coordinates, and so their rounding, grow.
    for (std::size_t i = 0; i < positions.size(); i++) {
        expect_near("x", i, positions[i].x, expected[i].x, tolerance);
        expect_near("y", i, positions[i].y, expected[i].y, tolerance);
    }
    print_hash("positions", positions);
    std::puts("ok");
}
