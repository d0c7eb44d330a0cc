// Subscripts of many linked variables, run under the simulator's footprint check.
// RUN: gpupart-nvcc --sim %s -o %t
// RUN: %check-runs --devices 3 4 --split clamped_tile periodic_flat mirrored lattice count_down \
// RUN:   chunks torus offset_table few_rows extremes -- %t
#include <cstdio>
#include <vector>

constexpr int width = 29, height = 50, cells = width * height;

__global__ void clamped_tile(const unsigned* in, unsigned* out, int w, int h) {
    __shared__ unsigned tile[10 * 18];
    int x0 = blockIdx.x * 16, y0 = blockIdx.y * 8;
    for (int k = threadIdx.y * 16 + threadIdx.x; k < 10 * 18; k += 16 * 8)
        tile[k] = in[min(max(y0 + k / 18 - 1, 0), h - 1) * w + min(max(x0 + k % 18 - 1, 0), w - 1)];
    __syncthreads();
    int x = x0 + threadIdx.x, y = y0 + threadIdx.y, corner = threadIdx.y * 18 + threadIdx.x;
    if (x < w && y < h) out[y * w + x] = tile[corner] + 3 * tile[corner + 2 * 18 + 2];
}

__global__ void periodic_flat(const unsigned* in, unsigned* out, int w, int h) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, x = i % w, y = i / w;
    if (y < h)
        out[i] = in[(y == 0 ? h - 1 : y - 1) * w + x] + 3 * in[(y + 1) % h * w + (x + 1) % w];
}

__global__ void mirrored(const unsigned* in, unsigned* out, int n, int radius) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int k = -radius; i < n && k <= radius; k++) {
        int j = abs(i + k);
        out[i] += in[j < n ? j : 2 * n - 2 - j];
    }
}

__global__ void lattice(const unsigned* in, unsigned* out, int w, int h) {
    const int dx[5] = {0, 1, 0, -1, 0}, dy[5] = {0, 0, 2, 0, -1};
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= w || y >= h) return;
    for (int q = 0; q < 5; q++) out[y * w + x] += in[(y - dy[q] + h) % h * w + (x - dx[q] + w) % w];
}

__global__ void count_down(const unsigned* in, unsigned* out, unsigned w, unsigned h) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    for (unsigned y = h; x < w && y-- > 0;) out[y * w + x] = in[(h - 1 - y) * w + x] + y;
}

__global__ void chunks(const unsigned* in, unsigned* out, int n, int chunk) {
    int begin = (blockIdx.x * blockDim.x + threadIdx.x) * chunk;
    for (int i = begin; i < min(begin + chunk, n); i++) out[i] = in[n - 1 - i] + i;
}

__global__ void torus(const unsigned* in, unsigned* out, int w, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * w + x, n = w * h;
    if (x < w && y < h) out[i] = in[(i - w + n) % n] + 3 * in[unsigned(i + 3 * n - 40) % n];
}

__global__ void offset_table(const unsigned* in, unsigned* out, int w, int n) {
    const int offsets[4] = {-1, 1, -w, w};
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < w || i >= n - w) return;
    for (int offset : offsets) out[i] += in[i + offset];
}

__global__ void few_rows(const unsigned* in, unsigned* out, int w, int h) {
    int y = blockIdx.x * 3, k = 0;
    do {
        if (y >= h) break;
        out[y * w + threadIdx.x] += in[y * w + threadIdx.x];
        y++;
    } while (++k != 3);
}

__global__ void extremes(const unsigned* in, unsigned* out) {
    atomicMin(&out[0], in[blockIdx.x]);
    atomicMax(&out[1], in[blockIdx.x]);
    atomicAdd(&out[2], in[blockIdx.x]);
}

int main() {
    std::vector<unsigned> values(cells);
    for (int i = 0; i < cells; i++) values[i] = i * 2654435761U;
    unsigned *a = nullptr, *b = nullptr;
    cudaMalloc(&a, sizeof(unsigned[cells]));
    cudaMalloc(&b, sizeof(unsigned[cells]));
    cudaMemcpy(a, values.data(), sizeof(unsigned[cells]), cudaMemcpyHostToDevice);

    clamped_tile<<<dim3(2, 7), dim3(16, 8)>>>(a, b, width, height);
    periodic_flat<<<23, 64>>>(b, a, width, height);
    mirrored<<<23, 64>>>(a, b, cells, 3);
    lattice<<<dim3(2, 7), dim3(16, 8)>>>(b, a, width, height);
    count_down<<<8, 4>>>(a, b, width, height);
    chunks<<<13, 16>>>(b, a, cells, 7);
    torus<<<dim3(2, 7), dim3(16, 8)>>>(a, b, width, height);
    offset_table<<<23, 64>>>(b, a, width, cells);
    few_rows<<<17, width>>>(a, b, width, height);
    chunks<<<13, 16>>>(b, a, cells, 7);
    extremes<<<40, 1>>>(b, a);

    if (cudaMemcpy(values.data(), a, sizeof(unsigned[cells]), cudaMemcpyDeviceToHost)) return 1;
    for (unsigned value : values) std::printf("%u\n", value);
}
