// The statistics, the trace, the report and the NVTX ranges of one program.
//
// RUN: gpupart-nvcc --sim -std=c++17 -O2 %s -o %t
// RUN: nvcc -shared -Xcompiler -fPIC -cudart none %S/Inputs/nvtx_tool.cpp -o %t.tool.so
// RUN: %python -m watch.outputs %s %t %t.tool.so
//
// RUN: env GPUPART_SPLIT=always GPUPART_VIEW=0 GPUPART_INSPECT=0 GPUPART_STATS=- %t tour 2>&1 | FileCheck %s --check-prefix=TABLE
#include "../runtime/Inputs/scenarios.h"

__global__ void relax(const float* in, float* out, int width, int height) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    const int i = y * width + x;
    out[i] = (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]) / 4;
}

__global__ void rise(const double* in, double* out, int nx, int ny, int nz) {
    const int x = threadIdx.x, y = blockIdx.y, z = blockIdx.z;
    if (z < 1 || z >= nz - 1) return;
    const int i = (z * ny + y) * nx + x;
    out[i] = in[i - nx * ny] + in[i + nx * ny] + in[(z * ny + (y + 1) % ny) * nx + x];
}

template <typename T>
struct a {};
struct b {};

template <typename T>
__global__ void k(const int* places, int* out) {
    const int i = thread_index();
    if (i < n) out[places[i]] = i + 1;  // widened
}

__device__ int bins[16];
__constant__ int weights[16];

__global__ void count(const int* in) {
    const int i = thread_index();
    if (i < n) atomicAdd(&bins[in[i] % 16], weights[in[i] % 16]);
}

__global__ void enqueue(int* queue, int* tail) {
    queue[atomicAdd(tail, 1)] = thread_index();  // refused
}

template <typename T>
[[gnu::noinline]] T* zeros(int count) {
    T* pointer = allocate<T>(count);  // helper
    OK(cudaMemset(pointer, 0, count * sizeof(T)));
    return pointer;
}

void tour() {
    constexpr int width = 96, height = 128, nx = 16, ny = 8, nz = 64;
    float* now = zeros<float>(width * height);   // now
    float* next = zeros<float>(width * height);  // next
    for (int step = 0; step < 8; step++) {
        relax<<<dim3(width / 32, height / 2), dim3(32, 2)>>>(now, next, width, height);
        std::swap(now, next);
    }
    download(now, std::size_t(width) * height);

    constexpr int cells = nx * ny * nz;
    double *low = allocate<double>(cells), *high = allocate<double>(cells);  // twins
    rise<<<dim3(1, ny, nz), nx>>>(low, high, nx, ny, nz);
    rise<<<dim3(1, ny, nz), nx>>>(high, low, nx, ny, nz);

    int* places = seeded();         // places
    const volatile int rounds = 3;  // An unrolled loop would make three buffers.
    for (int round = 0; round < rounds; round++) {
        int* out = zeros<int>(1009);  // loop
        k<a<b>><<<blocks, threads>>>(places, out);
        OK(cudaFree(out));
    }
    count<<<blocks, threads>>>(places);
    count<<<1, threads>>>(places);
    enqueue<<<2, threads>>>(places, zeros<int>(1));
}

// TABLE: bytes moved launches split bytes fetched kernel
// TABLE-NEXT: 8 8 {{[0-9]+}} relax
// TABLE-DAG: {{[0-9]+}} bytes reconciled
// TABLE-DAG: 192 bytes reduced
// TABLE-DAG: 1 on one device: the grid has only one block
// TABLE-DAG: 1 on one device: {{.*}}outputs.cu:{{[0-9]+}}: the result of this atomicAdd
// TABLE: bytes moved to and from host size buffer
// TABLE-NEXT: 49152 outputs.cu:{{[0-9]+}} from outputs.cu:{{[0-9]+}}
// TABLE-NEXT: in relax(in, out)
// TABLE: (3 allocations)
// TABLE-NEXT: in k<a<b>>(out)

/// More merges than a device has counters, more work than is timed at once, and two sessions.
void long_run() {
    for (int session = 0; session < 2; session++) {
        int *places = seeded(), *out = zeros<int>(1009);
        for (int i = 0; i < (session == 0 ? 1100 : 2); i++) {
            if (i % 500 == 0) OK(cudaMemset(out, 0, 1009 * sizeof(int)));
            k<b><<<2, 2>>>(places, out);
        }
        if (session == 0) OK(cudaDeviceReset());
    }
}

__constant__ float radial[4];
__device__ int unnamed;

/// Leaves out a border of three elements, and so the first and last of 16 partitions.
__global__ void star(const float* in, float* out, int nx, int ny, int nz) {
    const int x = blockIdx.x, y = blockIdx.y, z = blockIdx.z;
    if (x < 3 || y < 3 || z < 3 || x >= nx - 3 || y >= ny - 3 || z >= nz - 3) return;
    const int i = (z * ny + y) * nx + x;
    out[i] = radial[0] * (in[i - 3] + in[i + 3] + in[i - 3 * nx] + in[i + 3 * nx] +
                          in[i - 3 * nx * ny] + in[i + 3 * nx * ny] + in[i]);
}

void wide_border() {
    constexpr int nx = 24, ny = 20, nz = 48;
    star<<<dim3(nx, ny, nz), 1>>>(zeros<float>(nx * ny * nz), zeros<float>(nx * ny * nz), nx, ny,
                                  nz);
    OK(cudaMemcpyToSymbol(unnamed, &nx, sizeof nx));
    int *flat = nullptr, *pitched = nullptr;
    std::size_t pitch = 0;
    REQUIRE(!cudaMalloc(&flat, 4) && !cudaMallocPitch(&pitched, &pitch, 4, 4));  // overloads
}

/// For devices of 12 MiB.
void too_large() {
    int *queue = zeros<int>(6 << 20), *tail = zeros<int>(1);
    for (int i = 0; i < 2; i++) {
        enqueue<<<2, threads>>>(queue, tail);
        REQUIRE(cudaGetLastError() == cudaErrorMemoryAllocation);
    }
    OK(cudaDeviceReset());
}

__global__ void restart(int* values) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] = i;
}

__global__ void twice(const int* in, int* out) {
    const int i = thread_index();
    if (i < n) out[i] = 2 * in[i];
}

// Neither `restart` nor the upload fetches anything, but `twice` has to after each.
// RUN: env GPUPART_SPLIT=always GPUPART_STATS=- %t steps 2>&1 | FileCheck %s --check-prefix=STEPS
// STEPS: 10 of 40 launches caused 66% of the steady traffic: restart (on one device)
// STEPS-NEXT: steady state: 4464 bytes a step, in 21 steps of 4 launches; {{[0-9]+}} more bytes
// STEPS-NEXT: bytes a step launches split caused by
// STEPS-NEXT: 2976 1 0 restart
// STEPS-NEXT: 1488 0 0 (copies and library calls)
// STEPS-NEXT: bytes moved
void steps() {
    int *a = seeded(), *b = seeded(), *out = allocate();
    const Ints values = tabulate(seed);
    for (int step = 0; step < 21; step++) {
        restart<<<1, threads>>>(a);
        if (step % 2 == 0) OK(cudaMemcpy(b, values.data(), bytes, cudaMemcpyHostToDevice));
        for (const int* in : {a, b, a}) twice<<<blocks, threads>>>(in, out);
    }
    REQUIRE(holds(out, [](int i) { return 2 * i; }));
}

template <int Step>
__global__ void shift(const int* in, int* out) {
    const int i = thread_index();
    if (i + 1 < n) out[i] = in[i + 1] + Step;
}

// Each shift fetches a halo of three words, which is too little for a row of its own.
// RUN: env GPUPART_SPLIT=always GPUPART_STATS=- %t halos 2>&1 | FileCheck %s --check-prefix=HALOS
// HALOS: bytes a step launches split caused by
// HALOS-NEXT: 2976 1 0 restart
// HALOS-NEXT: 36 4 4 (4 others, which GPUPART_STATS=FILE lists)
// HALOS-NEXT: bytes moved
void halos() {
    int *a = seeded(), *b = seeded(), *c = seeded();
    for (int step = 0; step < 10; step++) {
        restart<<<1, threads>>>(a);
        twice<<<blocks, threads>>>(a, b);
        shift<1><<<blocks, threads>>>(b, c);
        shift<2><<<blocks, threads>>>(c, b);
        shift<3><<<blocks, threads>>>(b, c);
    }
    REQUIRE(download(c)[0] == 2 * 3 + 6);
}

void crash() {
    spread();
    std::_Exit(9);
}

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {SCENARIO(tour), SCENARIO(long_run), SCENARIO(wide_border),
                         SCENARIO(too_large), SCENARIO(steps), SCENARIO(halos), SCENARIO(crash)});
}
