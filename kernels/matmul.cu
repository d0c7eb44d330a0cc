// The product C = A B of square row-major matrices, with one thread for each element of C: first
// straight from global memory, then through tiles in shared memory.
#include "common.h"

constexpr int tile = 16;

__global__ void matmul_plain(const float* a, const float* b, float* c, int n) {
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n && col < n) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
        c[row * n + col] = sum;
    }
}

__global__ void matmul_tiled(const float* a, const float* b, float* c, int n) {
    __shared__ float a_tile[tile][tile];
    __shared__ float b_tile[tile][tile];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * tile + ty;
    int col = blockIdx.x * tile + tx;

    float sum = 0;
    for (int phase = 0; phase < (n + tile - 1) / tile; phase++) {
        int a_col = phase * tile + tx;
        int b_row = phase * tile + ty;
        a_tile[ty][tx] = row < n && a_col < n ? a[row * n + a_col] : 0.0f;
        b_tile[ty][tx] = b_row < n && col < n ? b[b_row * n + col] : 0.0f;
        __syncthreads();
        for (int k = 0; k < tile; k++) sum += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    if (row < n && col < n) c[row * n + col] = sum;
}

void check_product(const char* name, const std::vector<float>& a, const std::vector<float>& b,
                   const std::vector<float>& c, int n) {
    for (std::size_t i : sample(c.size(), 20000)) {
        std::size_t row = i / n, col = i % n;
        double sum = 0;
        for (std::size_t k = 0; k < std::size_t(n); k++)
            sum += double(a[row * n + k]) * b[k * n + col];
        expect_near(name, i, c[i], sum, 1e-6 * n);
    }
    print_hash(name, c);
}

int main(int argc, char** argv) {
    auto arguments =
        parse_arguments(argc, argv, {{"SIZE", 117, 1, max_side}, {"REPEATS", 1, 1, max_steps}});
    int n = arguments[0], repeats = arguments[1];
    std::size_t cells = std::size_t(n) * n;
    Random random;
    std::vector<float> a = random.floats(cells, -1, 1);
    std::vector<float> b = random.floats(cells, -1, 1);
    float* d_a = upload(a);
    float* d_b = upload(b);
    float* d_plain = allocate<float>(cells);
    float* d_tiled = allocate<float>(cells);

    dim3 block(tile, tile);
    dim3 grid(blocks_for(n, tile), blocks_for(n, tile));
    run_timed("plain", repeats, [&] { matmul_plain<<<grid, block>>>(d_a, d_b, d_plain, n); });
    run_timed("tiled", repeats, [&] { matmul_tiled<<<grid, block>>>(d_a, d_b, d_tiled, n); });

    check_product("plain", a, b, download(d_plain, cells), n);
    check_product("tiled", a, b, download(d_tiled, cells), n);
    release(d_a, d_b, d_plain, d_tiled);
    std::puts("ok");
}
