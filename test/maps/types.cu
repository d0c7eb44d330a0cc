// Element types, structs, and the widths of integers.
// RUN: gpupart --explain %s | FileCheck %s --implicit-check-not=widened

// CHECK-LABEL: 'vector_cast' is split
// CHECK: must write: [quot] -> { [gx] -> a[gx] : gx < quot }
// CHECK-NEXT: strides in bytes: 16{{$}}
// CHECK: quot is n / 4
__global__ void vector_cast(float* a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n / 4) reinterpret_cast<float4*>(a)[i] = make_float4(0, 0, 0, 0);
}

struct Particle {
    double position[3];
    float mass;
};

// CHECK-LABEL: 'one_field' is split
// CHECK: array particles of Particle
// CHECK: must write: { [gx] -> particles[gx] }
// CHECK-NEXT: strides in bytes: 32{{$}}
// CHECK-NEXT: size in bytes: 4
// CHECK-NEXT: offset in bytes: 24
__global__ void one_field(Particle* particles) {
    particles[blockIdx.x * blockDim.x + threadIdx.x].mass = 0;
}

// CHECK-LABEL: 'neighbouring_fields' is split
// CHECK: must write: { [block_x] -> particles[block_x] }
// CHECK-NEXT: strides in bytes: 32{{$}}
// CHECK-NEXT: size in bytes: 20{{$}}
// CHECK-NEXT: offset in bytes: 8{{$}}
__global__ void neighbouring_fields(Particle* particles) {
    Particle& particle = particles[blockIdx.x];
    particle.position[2] = particle.position[1] = 0;
    particle.mass = 0;
}

struct Grid {
    int nx, ny;
    float* cells;
    __device__ float& operator()(int y, int x) const { return cells[y * nx + x]; }
};

// CHECK-LABEL: 'view_by_value' is split
// CHECK: array grid.cells of float
// CHECK: must write: {{.*}} grid_cells[block_y, gx] : gx < grid_nx }
__global__ void view_by_value(Grid grid) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x < grid.nx) grid(blockIdx.y, x) = 0;
}

// CHECK-LABEL: 'carved' is split
// CHECK: may read: {{.*}} pool[n + gx] : gx < n }
// CHECK: must write: {{.*}} pool[gx] : gx < n }
__global__ void carved(float* pool, int n) {
    float *x = pool, *v = pool + n;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = v[i];
}

// CHECK-LABEL: 'chosen_array' is split
// CHECK: must write: {{.*}} even[gx] : rem = 0 }
// CHECK: must write: {{.*}} odd[gx] : rem = -1 or rem = 1 }
__global__ void chosen_array(float* even, float* odd, int step) {
    (step % 2 ? odd : even)[blockIdx.x * blockDim.x + threadIdx.x] = 0;
}

__device__ float field[1024];
__constant__ float weights[3];

// CHECK-LABEL: 'variables' is split
// CHECK: may read: { [k] -> weights[k] : k <= 2 }
// CHECK: may write: {{.*}} field[block_x]
__global__ void variables() {
    for (float weight : weights) field[blockIdx.x] += weight;
}

// CHECK-LABEL: 'wrapping_guard' is split
// CHECK: must write: {{.*}} out[gx] : 0 < gx <= n }
__global__ void wrapping_guard(const float* in, float* out, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i - 1 < n) out[i] = in[i - 1];
}

// CHECK-LABEL: 'wide_index' is split
// CHECK: must write: [n] -> { [gx] -> a[gx] : gx < n }
__global__ void wide_index(float* a, size_t n) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) a[i] = 0;
}

// CHECK-LABEL: 'narrow_index' is split
// CHECK: may write: { [u8] -> a[u8] }
// CHECK-NOT: must write
// CHECK: as 8 unsigned bits
__global__ void narrow_index(float* a) {
    a[(unsigned char)(blockIdx.x * blockDim.x + threadIdx.x)] = 0;
}

struct Buffers {
    float *in[2], *out[2];
};

// CHECK-LABEL: 'chosen_field' is split: writes 'buffers.out[0]' and 'buffers.out[1]'{{$}}
__global__ void chosen_field(Buffers buffers, int k) { buffers.out[k][blockIdx.x] = 0; }

// CHECK-LABEL: 'from_the_end' is split: writes 'buffers.in[0]', 'buffers.in[1]'
__global__ void from_the_end(Buffers buffers, int back) {
    float* const* end = buffers.in + 2;
    end[-back][blockIdx.x] = 0;
}
