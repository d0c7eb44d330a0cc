// Division, remainders, shifts and masks by run-time values.
// RUN: gpupart --explain %s | FileCheck %s --implicit-check-not=widened

// CHECK-LABEL: 'rebuilt' is split
// CHECK: may read: {{.*}} in[width + gx] : gx < width_by_height }
// CHECK: must write: {{.*}} out[gx] : gx < width_by_height }
__global__ void rebuilt(const float* in, float* out, int width, int height) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int y = i / width, x = i % width;
    if (y < height) out[y * width + x] = in[(y + 1) * width + x];
}

// CHECK-LABEL: 'three_dimensions' is split
// CHECK: must write: [product] -> { [gx] -> out[gx] : gx < product }
// CHECK: product is n{{.}} * n{{.}} * n{{.$}}
__global__ void three_dimensions(float* out, int nx, int ny, int nz) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int x = i % nx, y = i / nx % ny, z = i / (nx * ny);
    if (z < nz) out[(z * ny + y) * nx + x] = 0;
}

// CHECK-LABEL: 'padded' is split
// CHECK: may read: {{.*}} in[1 + quot, 1 + rem] :
// CHECK-NEXT: strides in bytes: 4 * width + 8, 4{{$}}
// CHECK: quot is (blockIdx.x * blockDim.x + threadIdx.x) / width
__global__ void padded(const float* in, float* out, int width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[(i / width + 1) * (width + 2) + i % width + 1];
}

// CHECK-LABEL: 'butterfly' is split
// CHECK: may write: { [bits, gx] -> keys[bits] : gx < bits }
// CHECK-NOT: must write
__global__ void butterfly(int* keys, int stage) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int partner = i ^ (1 << stage);
    if (partner > i) keys[partner] = 0;
}

// CHECK-LABEL: 'pairs' is split
// CHECK: may write: {{.*}} keys[quot, {{.*}}rem] : 0 <= rem < stride }
// CHECK-NEXT: strides in bytes: 8 * stride,
__global__ void pairs(int* keys, unsigned stride) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    keys[2 * thread - (thread & (stride - 1)) + stride] = 0;
}

// CHECK-LABEL: 'bit_set' is split
// CHECK: may read: {{.*}} bits[quot] : gx < n and -31 + gx <= 32quot <= gx }
__global__ void bit_set(const unsigned* bits, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = bits[i >> 5] >> (i & 31) & 1;
}

// CHECK-LABEL: 'warp_per_row' is split
// CHECK: may read: {{.*}} a[quot, 32k + rem] :
// CHECK-NEXT: strides in bytes: 4 * columns, 4{{$}}
// CHECK: may write: {{.*}} sums[quot] : quot < rows and
__global__ void warp_per_row(const float* a, float* sums, int rows, int columns) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize, lane = threadIdx.x % warpSize;
    if (row >= rows) return;
    float sum = 0;
    for (int column = lane; column < columns; column += warpSize) sum += a[row * columns + column];
    if (lane == 0) sums[row] = sum;
}

// CHECK-LABEL: 'rebuilt_in_a_loop' is split
// CHECK-NEXT: array
// CHECK-NEXT: may write: {{.*}} out[k, gx] : gx < n - product }
__global__ void rebuilt_in_a_loop(float* out, int width, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        out[i / width * width + i % width] = 0;
}
