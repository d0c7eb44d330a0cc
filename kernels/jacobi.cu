// Jacobi iteration for Laplace's equation on a square grid with fixed borders: each step replaces
// every inner cell by the mean of its four neighbours.
#include "common.h"

__global__ void jacobi(const float* in, float* out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1) {
        out[y * n + x] = 0.25f * (in[y * n + x - 1] + in[y * n + x + 1] + in[(y - 1) * n + x] +
                                  in[(y + 1) * n + x]);
    }
}

std::vector<float> jacobi_on_gpu(const std::vector<float>& initial, int n, int steps) {
    float* current = upload(initial);
    float* next = upload(initial);
    dim3 block(32, 8);
    dim3 grid(blocks_for(n, block.x), blocks_for(n, block.y));
    run_timed("jacobi", steps, [&] {
        jacobi<<<grid, block>>>(current, next, n);
        std::swap(current, next);
    });
    std::vector<float> result = download(current, initial.size());
    release(current, next);
    return result;
}

std::vector<float> jacobi_on_cpu(std::vector<float> in, int n, int steps) {
    std::vector<float> out = in;
    for (int step = 0; step < steps; step++) {
        for (int y = 1; y < n - 1; y++)
            for (int i = y * n + 1; i < y * n + n - 1; i++)
                out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
        in.swap(out);
    }
    return in;
}

int main(int argc, char** argv) {
    auto [n, steps] =
        parse_arguments(argc, argv, {{"SIZE", 250, 1, max_side}, {"STEPS", 10, 1, max_steps}});
    std::vector<float> initial = Random().floats(std::size_t(n) * n, 0, 1);
    std::vector<float> result = jacobi_on_gpu(initial, n, steps);

    // Of a large grid, check the centre. It depends only on cells at most `steps` away.
    int checked = std::min(n, 512 + n % 2);
    int needed = std::min(n, checked + 2 * steps);
    std::vector<float> expected = jacobi_on_cpu(centre(initial, n, needed), needed, steps);
    expect_all("grid", centre(result, n, checked), centre(expected, needed, checked));

    print_hash("grid", result);
    std::puts("ok");
}
