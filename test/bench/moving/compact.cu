// A compaction must move the particles whose places lie in another device's share of the output.
#include "needs.h"

#define main example_main
#include "kernels/compact.cu"  // NOLINT(bugprone-suspicious-include)
#undef main

int main(int argc, char** argv) {
    const int steps = parse_steps(argc, argv), n = 1 << 16;
    Random random;
    auto coordinate = [&] { return random.between(-0.03f, 1.03f); };
    std::vector<Particle> particles(n);
    for (int i = 0; i < n; i++) particles[i] = {coordinate(), coordinate(), coordinate(), i};
    const std::vector<Particle> leavers = leavers_on_gpu(particles, steps);
    print_hash("leavers", leavers);

    std::size_t moved = 0;
    for (std::size_t place = 0; place < leavers.size(); place++)
        moved += device_of(place, n) != device_of_thread(leavers[place].id, n, block_size);
    print_need(steps * moved * sizeof(Particle));
}
