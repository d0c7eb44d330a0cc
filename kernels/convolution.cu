// 2D convolution of a column-major image with a mask in constant memory. Pixels outside the image
// count as zero. The basic kernel reads global memory; the tiled one first loads its block's pixels
// and their halo into shared memory.
#include "common.h"

constexpr int radius = 2;
constexpr int mask_width = 2 * radius + 1;
constexpr int in_tile = 16;
constexpr int out_tile = in_tile - 2 * radius;

__constant__ float mask[mask_width][mask_width];  // Indexed by column, then row.

__global__ void convolve_basic(const float* in, float* out, int rows, int cols) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int col = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;

    float sum = 0;
    for (int j = 0; j < mask_width; j++) {
        for (int i = 0; i < mask_width; i++) {
            int r = row + i - radius, c = col + j - radius;
            if (r >= 0 && r < rows && c >= 0 && c < cols) sum += mask[j][i] * in[c * rows + r];
        }
    }
    out[col * rows + row] = sum;
}

// A block has a thread for each pixel of its input tile. Those on the halo only load.
__global__ void convolve_tiled(const float* in, float* out, int rows, int cols) {
    __shared__ float pixels[in_tile][in_tile];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.x * out_tile + tx - radius;
    int col = blockIdx.y * out_tile + ty - radius;
    bool in_image = row >= 0 && row < rows && col >= 0 && col < cols;
    pixels[ty][tx] = in_image ? in[col * rows + row] : 0.0f;
    __syncthreads();

    bool on_halo = tx < radius || tx >= in_tile - radius || ty < radius || ty >= in_tile - radius;
    if (in_image && !on_halo) {
        float sum = 0;
        for (int j = 0; j < mask_width; j++)
            for (int i = 0; i < mask_width; i++)
                sum += mask[j][i] * pixels[ty + j - radius][tx + i - radius];
        out[col * rows + row] = sum;
    }
}

void check_convolution(const char* name, const std::vector<float>& weights,
                       const std::vector<float>& in, const std::vector<float>& out, int rows,
                       int cols) {
    for (std::size_t pixel : sample(out.size(), 1000000)) {
        int row = int(pixel % rows), col = int(pixel / rows);
        double sum = 0;
        for (int c = std::max(col - radius, 0); c <= std::min(col + radius, cols - 1); c++)
            for (int r = std::max(row - radius, 0); r <= std::min(row + radius, rows - 1); r++)
                sum += double(weights[(c - col + radius) * mask_width + r - row + radius]) *
                       in[c * rows + r];
        expect_near(name, pixel, out[pixel], sum, 1e-5);
    }
    print_hash(name, out);
}

int main(int argc, char** argv) {
    auto arguments = parse_arguments(
        argc, argv,
        {{"ROWS", 150, 1, max_side}, {"COLUMNS", 197, 1, max_side}, {"REPEATS", 1, 1, max_steps}});
    int rows = arguments[0], cols = arguments[1], repeats = arguments[2];
    Random random;
    std::vector<float> weights = random.floats(sizeof mask / sizeof(float), -1, 1);
    std::vector<float> image = random.floats(std::size_t(rows) * cols, 0, 1);
    CUDA_CHECK(cudaMemcpyToSymbol(mask, weights.data(), sizeof mask));
    float* d_image = upload(image);
    float* d_basic = allocate<float>(image.size());
    float* d_tiled = allocate<float>(image.size());

    dim3 block(in_tile, in_tile);
    dim3 basic_grid(blocks_for(rows, in_tile), blocks_for(cols, in_tile));
    dim3 tiled_grid(blocks_for(rows, out_tile), blocks_for(cols, out_tile));
    run_timed("basic", repeats,
              [&] { convolve_basic<<<basic_grid, block>>>(d_image, d_basic, rows, cols); });
    run_timed("tiled", repeats,
              [&] { convolve_tiled<<<tiled_grid, block>>>(d_image, d_tiled, rows, cols); });

    check_convolution("basic", weights, image, download(d_basic, image.size()), rows, cols);
    check_convolution("tiled", weights, image, download(d_tiled, image.size()), rows, cols);
    release(d_image, d_basic, d_tiled);
    std::puts("ok");
}
