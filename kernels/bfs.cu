// Breadth-first search of a directed graph in compressed sparse row form, which finds how many
// edges each vertex is from the nearest source. Each level is a launch with one thread a vertex.
#include "common.h"

constexpr int block_size = 256;
constexpr int max_degree = 11;
constexpr int unreached = -1;

__global__ void mark_sources(int* levels, int vertices, int spacing) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v < vertices) levels[v] = v % spacing == 0 ? 0 : unreached;
}

// Several threads may reach one vertex, but they all write the same level.
__global__ void visit_level(const int* edge_starts, const int* targets, int* levels, int* found,
                            int vertices, int level) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v >= vertices || levels[v] != level) return;
    for (int e = edge_starts[v]; e < edge_starts[v + 1]; e++) {
        int target = targets[e];
        if (levels[target] == unreached) {
            levels[target] = level + 1;
            *found = 1;
        }
    }
}

struct Graph {
    std::vector<int> edge_starts{0}, targets;
};

// Each vertex has 1 to max_degree edges, to vertices whose numbers are within `band` of its own.
Graph random_graph(Random& random, int vertices, int band) {
    Graph graph;
    for (int v = 0; v < vertices; v++) {
        for (int k = random.below(max_degree); k >= 0; k--)
            graph.targets.push_back(random.near(v, band, vertices));
        graph.edge_starts.push_back(int(graph.targets.size()));
    }
    return graph;
}

std::vector<int> search_on_gpu(const Graph& graph, int spacing, int repeats) {
    int vertices = int(graph.edge_starts.size()) - 1;
    int* edge_starts = upload(graph.edge_starts);
    int* targets = upload(graph.targets);
    int* levels = allocate<int>(vertices);
    int* found = allocate<int>(1);

    int blocks = blocks_for(vertices, block_size);
    run_timed("search", repeats, [&] {
        mark_sources<<<blocks, block_size>>>(levels, vertices, spacing);
        int level = 0;
        do {
            CUDA_CHECK(cudaMemset(found, 0, sizeof(int)));
            visit_level<<<blocks, block_size>>>(edge_starts, targets, levels, found, vertices,
                                                level++);
        } while (download(found, 1)[0]);
    });

    std::vector<int> result = download(levels, vertices);
    release(edge_starts, targets, levels, found);
    return result;
}

std::vector<int> search_on_cpu(const Graph& graph, int spacing) {
    std::vector<int> levels(graph.edge_starts.size() - 1, unreached), queue;
    for (int v = 0; v < int(levels.size()); v += spacing) {
        levels[v] = 0;
        queue.push_back(v);
    }
    for (std::size_t next = 0; next < queue.size(); next++) {
        int v = queue[next];
        for (int e = graph.edge_starts[v]; e < graph.edge_starts[v + 1]; e++) {
            int target = graph.targets[e];
            if (levels[target] != unreached) continue;
            levels[target] = levels[v] + 1;
            queue.push_back(target);
        }
    }
    return levels;
}

int main(int argc, char** argv) {
    auto [vertices, band, spacing, repeats] =
        parse_arguments(argc, argv,
                        {{"VERTICES", 8001, 1, max_length / max_degree},
                         {"BAND", 100, 1, max_length},
                         {"VERTICES_PER_SOURCE", 500, 1, max_length},
                         {"REPEATS", 1, 1, max_steps}});
    Random random;
    Graph graph = random_graph(random, vertices, band);

    std::vector<int> levels = search_on_gpu(graph, spacing, repeats);
    expect_all("levels", levels, search_on_cpu(graph, spacing));
    print_hash("levels", levels);
    std::puts("ok");
}
