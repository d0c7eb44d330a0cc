// Stream compaction: gathers, in order, the particles that have left the unit cube. Flag them, scan
// the flags to give each its place, and scatter.
#include "common.h"
#include "scan.h"

constexpr int block_size = 256;

struct Particle {
    float x, y, z;
    int id;
};

__host__ __device__ bool has_left(const Particle& p) {
    return p.x < 0 || p.x >= 1 || p.y < 0 || p.y >= 1 || p.z < 0 || p.z >= 1;
}

__global__ void flag_leavers(const Particle* particles, unsigned* flags, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) flags[i] = has_left(particles[i]);
}

__global__ void scatter_leavers(const Particle* particles, const unsigned* flags,
                                const unsigned* places, Particle* leavers, unsigned* count, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (flags[i]) leavers[places[i]] = particles[i];
    if (i == n - 1) *count = places[i] + flags[i];
}

std::vector<Particle> leavers_on_gpu(const std::vector<Particle>& particles, int repeats) {
    int n = int(particles.size());
    Particle* d_particles = upload(particles);
    Particle* leavers = allocate<Particle>(n);
    unsigned* flags = allocate<unsigned>(n);
    unsigned* places = allocate<unsigned>(n);
    unsigned* count = allocate<unsigned>(1);
    unsigned* scratch = allocate<unsigned>(scan_scratch_size(n));

    int blocks = blocks_for(n, block_size);
    run_timed("compact", repeats, [&] {
        flag_leavers<<<blocks, block_size>>>(d_particles, flags, n);
        scan(flags, places, n, Scan::exclusive, scratch);
        scatter_leavers<<<blocks, block_size>>>(d_particles, flags, places, leavers, count, n);
    });

    std::vector<Particle> result = download(leavers, download(count, 1)[0]);
    release(d_particles, leavers, flags, places, count, scratch);
    return result;
}

std::vector<double> fields(const std::vector<Particle>& particles) {
    std::vector<double> all;
    for (const Particle& p : particles) all.insert(all.end(), {p.x, p.y, p.z, double(p.id)});
    return all;
}

int main(int argc, char** argv) {
    auto [n, repeats] = parse_arguments(
        argc, argv, {{"PARTICLES", 20001, 1, max_length}, {"REPEATS", 1, 1, max_steps}});
    Random random;
    auto coordinate = [&] { return random.between(-0.03f, 1.03f); };
    std::vector<Particle> particles(n), expected;
    for (int i = 0; i < n; i++) {
        particles[i] = {coordinate(), coordinate(), coordinate(), i};
        if (has_left(particles[i])) expected.push_back(particles[i]);
    }

    std::vector<Particle> leavers = leavers_on_gpu(particles, repeats);
    expect_all("leavers", fields(leavers), fields(expected));
    print_hash("leavers", leavers);
    std::puts("ok");
}
