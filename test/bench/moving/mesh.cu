// For each node that its edges touch in another's share, a device needs the amount and returns a sum.
#include "needs.h"

#define main example_main
#include "kernels/mesh.cu"  // NOLINT(bugprone-suspicious-include)
#undef main

int main(int argc, char** argv) {
    const int steps = parse_steps(argc, argv), side = 256, nodes = side * side;
    Random random;
    const std::vector<Edge> edges = random_mesh(random, side);
    print_hash("amounts", diffuse_on_gpu(edges, random.ints(nodes, 1 << 24), steps));

    Halo halo(nodes);
    for (int e = 0; e < int(edges.size()); e++) {
        const int device = device_of_thread(e, int(edges.size()), block_size);
        halo.use(device, edges[e].from);
        halo.use(device, edges[e].to);
    }
    print_need(steps * halo.size() * 2 * sizeof(int));
}
