// The temperature of a chip over time. Each cell is heated by its own power, exchanges heat with
// its four neighbours and loses some to the air. No heat crosses the edges of the chip.
#include "common.h"

struct Material {
    float step_over_capacity;  ///< The time step, divided by a cell's heat capacity.
    float lateral, vertical;   ///< Conductance to a neighbour, and to the air.
    float ambient;             ///< The temperature of the air.
};

constexpr Material silicon{0.1f, 1.5f, 0.05f, 300.0f};

__global__ void hotspot(const float* power, const float* in, float* out, int n, Material m) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;

    float here = in[y * n + x];
    float west = in[y * n + max(x - 1, 0)];
    float east = in[y * n + min(x + 1, n - 1)];
    float north = in[max(y - 1, 0) * n + x];
    float south = in[min(y + 1, n - 1) * n + x];
    float flow = power[y * n + x] + m.lateral * (west + east + north + south - 4 * here) +
                 m.vertical * (m.ambient - here);
    out[y * n + x] = here + m.step_over_capacity * flow;
}

std::vector<float> hotspot_on_gpu(const std::vector<float>& power,
                                  const std::vector<float>& initial, int n, int steps) {
    float* d_power = upload(power);
    float* current = upload(initial);
    float* next = allocate<float>(initial.size());
    dim3 block(16, 16);
    dim3 grid(blocks_for(n, block.x), blocks_for(n, block.y));
    run_timed("hotspot", steps, [&] {
        hotspot<<<grid, block>>>(d_power, current, next, n, silicon);
        std::swap(current, next);
    });
    std::vector<float> result = download(current, initial.size());
    release(d_power, current, next);
    return result;
}

std::vector<float> hotspot_on_cpu(const std::vector<float>& power, std::vector<float> in, int n,
                                  int steps) {
    std::vector<float> out(in.size());
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < n * n; i++) {
            int x = i % n, y = i / n;
            double exchange = 0;
            if (x > 0) exchange += in[i - 1] - in[i];
            if (x < n - 1) exchange += in[i + 1] - in[i];
            if (y > 0) exchange += in[i - n] - in[i];
            if (y < n - 1) exchange += in[i + n] - in[i];
            double flow = power[i] + silicon.lateral * exchange +
                          silicon.vertical * (silicon.ambient - in[i]);
            out[i] = float(in[i] + silicon.step_over_capacity * flow);
        }
        in.swap(out);
    }
    return in;
}

int main(int argc, char** argv) {
    auto [n, steps] =
        parse_arguments(argc, argv, {{"SIZE", 203, 1, max_side}, {"STEPS", 10, 1, max_steps}});
    Random random;
    std::vector<float> power = random.floats(std::size_t(n) * n, 0, 4);
    std::vector<float> initial = random.floats(std::size_t(n) * n, 310, 340);
    std::vector<float> result = hotspot_on_gpu(power, initial, n, steps);

    // Of a large chip, check the centre. It depends only on cells at most `steps` away.
    int checked = std::min(n, 512 + n % 2);
    int needed = std::min(n, checked + 2 * steps);
    std::vector<float> expected =
        hotspot_on_cpu(centre(power, n, needed), centre(initial, n, needed), needed, steps);
    expect_all("temperature", centre(result, n, checked), centre(expected, needed, checked), 5e-3);

    print_hash("temperature", result);
    std::puts("ok");
}
