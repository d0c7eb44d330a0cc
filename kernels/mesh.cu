// Diffusion on a triangle mesh that is given as a list of edges. A thread reads both ends of an
// edge, and adds the flow along it to both. The amounts are integers, so the order of the sums is
// free.
#include "common.h"

constexpr int block_size = 256;

struct Edge {
    int from, to;
};

__host__ __device__ int flow(int from, int to) { return (from - to) / 16; }

__global__ void add_flows(const Edge* edges, const int* amounts, int* changes, int edge_count) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e < edge_count) {
        Edge edge = edges[e];
        int moved = flow(amounts[edge.from], amounts[edge.to]);
        atomicAdd(&changes[edge.from], -moved);
        atomicAdd(&changes[edge.to], moved);
    }
}

__global__ void apply_changes(int* amounts, int* changes, int nodes) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < nodes) {
        amounts[i] += changes[i];
        changes[i] = 0;
    }
}

// A square of side x side nodes, numbered row by row. Each cell is cut along a random diagonal.
std::vector<Edge> random_mesh(Random& random, int side) {
    std::vector<Edge> edges;
    for (int node = 0; node < side * side; node++) {
        bool has_right = node % side + 1 < side, has_below = node / side + 1 < side;
        if (has_right) edges.push_back({node, node + 1});
        if (has_below) edges.push_back({node, node + side});
        if (has_right && has_below) {
            Edge falling{node, node + side + 1}, rising{node + 1, node + side};
            edges.push_back(random.below(2) ? falling : rising);
        }
    }
    return edges;
}

std::vector<int> diffuse_on_gpu(const std::vector<Edge>& edges, const std::vector<int>& initial,
                                int steps) {
    int edge_count = int(edges.size()), nodes = int(initial.size());
    Edge* d_edges = upload(edges);
    int* amounts = upload(initial);
    int* changes = allocate<int>(nodes);
    CUDA_CHECK(cudaMemset(changes, 0, nodes * sizeof(int)));
    run_timed("mesh", steps, [&] {
        add_flows<<<blocks_for(edge_count, block_size), block_size>>>(d_edges, amounts, changes,
                                                                      edge_count);
        apply_changes<<<blocks_for(nodes, block_size), block_size>>>(amounts, changes, nodes);
    });
    std::vector<int> result = download(amounts, nodes);
    release(d_edges, amounts, changes);
    return result;
}

std::vector<int> diffuse_on_cpu(const std::vector<Edge>& edges, std::vector<int> amounts,
                                int steps) {
    for (int step = 0; step < steps; step++) {
        std::vector<int> before = amounts;
        for (const Edge& edge : edges) {
            int moved = flow(before[edge.from], before[edge.to]);
            amounts[edge.from] -= moved;
            amounts[edge.to] += moved;
        }
    }
    return amounts;
}

int main(int argc, char** argv) {
    auto [side, steps] =
        parse_arguments(argc, argv, {{"SIDE", 70, 2, 18000}, {"STEPS", 5, 1, max_steps}});
    Random random;
    std::vector<Edge> edges = random_mesh(random, side);
    std::vector<int> initial = random.ints(std::size_t(side) * side, 1 << 24);

    std::vector<int> amounts = diffuse_on_gpu(edges, initial, steps);
    expect_all("amounts", amounts, diffuse_on_cpu(edges, initial, steps));
    print_hash("amounts", amounts);
    std::puts("ok");
}
