// Gravity between all pairs of bodies, integrated by the symplectic Euler method. A block brings
// the bodies through shared memory one tile at a time. A body is a position and, in w, a mass.
#include "common.h"

constexpr int block_size = 128;
constexpr float softening = 0.01f;  // Added to squared distances, so that no force is infinite.
constexpr float dt = 0.05f;

__device__ float3 attract(float4 self, float4 other, float3 acceleration) {
    float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
    float scale = other.w * inverse * inverse * inverse;
    return make_float3(acceleration.x + dx * scale, acceleration.y + dy * scale,
                       acceleration.z + dz * scale);
}

__global__ void advance(const float4* bodies, const float4* velocities, float4* new_bodies,
                        float4* new_velocities, int n) {
    __shared__ float4 tile[block_size];
    const float4 massless = make_float4(0, 0, 0, 0);
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 self = i < n ? bodies[i] : massless;

    float3 a = make_float3(0, 0, 0);
    for (int start = 0; start < n; start += block_size) {
        int j = start + threadIdx.x;
        tile[threadIdx.x] = j < n ? bodies[j] : massless;
        __syncthreads();
        for (const float4& other : tile) a = attract(self, other, a);
        __syncthreads();
    }
    if (i < n) {
        float4 v = velocities[i];
        v = make_float4(v.x + a.x * dt, v.y + a.y * dt, v.z + a.z * dt, 0);
        new_velocities[i] = v;
        new_bodies[i] =
            make_float4(self.x + v.x * dt, self.y + v.y * dt, self.z + v.z * dt, self.w);
    }
}

struct State {
    std::vector<float4> bodies, velocities;
};

State random_cloud(int n) {
    Random random;
    State state;
    for (int i = 0; i < n; i++) {
        std::vector<float> r = random.floats(7, -1, 1);
        state.bodies.push_back(make_float4(r[0], r[1], r[2], (1 + r[3] / 2) / float(n)));
        state.velocities.push_back(make_float4(r[4], r[5], r[6], 0));
    }
    return state;
}

double along(int axis, const float4& v) { return axis == 0 ? v.x : axis == 1 ? v.y : v.z; }

// Repeats one step on the CPU, for a sample of the bodies.
void check_step(const State& before, const State& after) {
    for (std::size_t i : sample(before.bodies.size(), 200)) {
        const float4& self = before.bodies[i];
        for (int axis = 0; axis < 3; axis++) {
            double v = along(axis, before.velocities[i]);
            for (const float4& other : before.bodies) {
                double dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
                double square = dx * dx + dy * dy + dz * dz + softening;
                v += dt * other.w * (along(axis, other) - along(axis, self)) /
                     (square * std::sqrt(square));
            }
            double position = along(axis, self) + v * dt;
            expect_near("velocity", i, along(axis, after.velocities[i]), v, 1e-4);
            expect_near("position", i, along(axis, after.bodies[i]), position,
                        1e-5 * (1 + std::fabs(position)));
        }
    }
}

double momentum(const State& state, int axis) {
    double sum = 0;
    for (std::size_t i = 0; i < state.bodies.size(); i++)
        sum += state.bodies[i].w * along(axis, state.velocities[i]);
    return sum;
}

int main(int argc, char** argv) {
    auto arguments =
        parse_arguments(argc, argv, {{"BODIES", 1000, 1, 1 << 24}, {"STEPS", 3, 1, max_steps}});
    int n = arguments[0], steps = arguments[1];
    State initial = random_cloud(n);
    float4* bodies = upload(initial.bodies);
    float4* velocities = upload(initial.velocities);
    float4* other_bodies = allocate<float4>(n);
    float4* other_velocities = allocate<float4>(n);

    run_timed("nbody", steps, [&] {
        advance<<<blocks_for(n, block_size), block_size>>>(bodies, velocities, other_bodies,
                                                           other_velocities, n);
        std::swap(bodies, other_bodies);
        std::swap(velocities, other_velocities);
    });

    // Orbits are chaotic, so check the last step, and that all of them conserved momentum.
    State last{download(bodies, n), download(velocities, n)};
    check_step({download(other_bodies, n), download(other_velocities, n)}, last);
    for (int axis = 0; axis < 3; axis++)
        expect_near("momentum", axis, momentum(last, axis), momentum(initial, axis), 1e-6 * steps);

    print_hash("bodies", last.bodies);
    print_hash("velocities", last.velocities);
    release(bodies, velocities, other_bodies, other_velocities);
    std::puts("ok");
}
