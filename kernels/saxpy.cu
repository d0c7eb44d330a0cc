// y <- a x + y, repeated: first with a thread for each element, then with a grid-stride loop, which
// lets a grid of any size cover the vectors.
#include "common.h"

constexpr int block_size = 256;
constexpr int max_blocks = 2048;  // Of the grid-stride kernel: enough to fill a large GPU.

__global__ void saxpy_plain(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void saxpy_grid_stride(int n, float a, const float* x, float* y) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] = a * x[i] + y[i];
}

int main(int argc, char** argv) {
    auto arguments =
        parse_arguments(argc, argv, {{"LENGTH", 50001, 1, max_length}, {"STEPS", 5, 1, max_steps}});
    int n = arguments[0], steps = arguments[1];
    const float a = 0.5f;  // Products are exact, so fusing them with the sum changes no bit.
    Random random;
    std::vector<float> x = random.floats(n, -1, 1);
    std::vector<float> y = random.floats(n, -1, 1);
    float* d_x = upload(x);

    auto run_and_check = [&](const char* name, auto launch) {
        float* d_y = upload(y);
        run_timed(name, steps, [&] { launch(d_y); });
        std::vector<float> result = download(d_y, n);
        for (std::size_t i : sample(n, 1000000)) {
            float expected = y[i];
            for (int step = 0; step < steps; step++) expected += a * x[i];
            expect_near(name, i, result[i], expected, 0);
        }
        print_hash(name, result);
        release(d_y);
    };
    run_and_check("plain", [&](float* d_y) {
        saxpy_plain<<<blocks_for(n, block_size), block_size>>>(n, a, d_x, d_y);
    });
    run_and_check("grid-stride", [&](float* d_y) {
        int blocks = std::min(blocks_for(n, 4 * block_size), max_blocks);
        saxpy_grid_stride<<<blocks, block_size>>>(n, a, d_x, d_y);
    });

    release(d_x);
    std::puts("ok");
}
