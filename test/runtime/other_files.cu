// Kernels split although they call device functions in other files, which are compiled apart.
//
// DEFINE: %{nvcc} = gpupart-nvcc --sim -std=c++17 -rdc=true
// RUN: %{nvcc} -c %s -o %t.main.o
// RUN: %{nvcc} -c %S/Inputs/physics.cu -o %t.physics.o
// RUN: %{nvcc} -c %S/Inputs/tables.cu -o %t.tables.o
// RUN: %{nvcc} %t.main.o %t.physics.o %t.tables.o -o %t
// RUN: %python -m runtime.check %s %t
// RUN: env GPUPART_SIM_GPUS=4 GPUPART_SPLIT=always GPUPART_CHECK=1 %t stencil 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CHECKED
// CHECKED: check passed: 2 split launches
// RUN: env GPUPART_SIM_GPUS=4 GPUPART_SPLIT=always %t printing | FileCheck %s --check-prefix=PRINTS
// PRINTS: cell 999
// PRINTS-NEXT: waited
//
// RUN: gpupart --explain %s -- -std=c++17 -rdc=true | FileCheck %s
// CHECK: 'compute' splits along axis x, unless a function in another file has an obstacle
// CHECK: remark: it calls 'scaled(int)' in another file
// RUN: gpupart --explain %S/Inputs/physics.cu -- -rdc=true | FileCheck %s --check-prefix=CALLED
// CALLED: 'scaled' lets the kernels of other files split
// CALLED: 'own_index' keeps the kernels of other files on one GPU
// CALLED-NEXT: remark: it reads blockIdx or gridDim
#include "Inputs/physics.h"
#include "Inputs/scenarios.h"

__global__ void compute(int* a) {
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) {
        int quotient, remainder;
        divide(scaled(a[i]), 7, &quotient, remainder);
        a[i] = quotient - remainder;
    }
}

// SCENARIO values_and_locals: split compute; moved <= 2 * 744 * 4
void values_and_locals() {
    int* a = seeded();
    compute<<<1, threads>>>(a);
    REQUIRE(holds(a, [](int i) { return (3 * seed(i) + 1) / 7 - (3 * seed(i) + 1) % 7; }));
}

__global__ void push(Cell* cells, int by) {
    if (thread_index() < n / 2) accelerate(cells[thread_index()], by);
}

// SCENARIO references: split push; moved <= 2 * 744 * 4
void references() {
    int* a = seeded();
    push<<<blocks / 2, threads>>>(reinterpret_cast<Cell*>(a), 2);
    REQUIRE(holds(a, [](int i) { return seed(i) + (i % 2 ? 2 * seed(i - 1) : 0); }));
}

constexpr int width = 32, height = 32, cells = width * height;

__global__ void blur(const int* in, int* out, int nx, int ny) {
    const int x = threadIdx.x, y = blockIdx.x * blockDim.y + threadIdx.y;
    out[y * nx + x] = blurred(in, x, y, nx, ny);
}

// The function passes its pointer on to a third file, whose constant moves the footprint.
// SCENARIO stencil: split blur; moved <= 2 * 2 * 768 * 4 + 2 * 6 * 72 * 4
void stencil() {
    for (const int shift : {0, 40}) {
        set_weights(shift);
        int *in = seeded(cells), *out = allocate(cells);
        blur<<<height / 2, dim3(width, 2)>>>(in, out, width, height);
        const auto expected = [=](int i) {
            return i < width || i >= cells - width ? 0 : seed(i - width) + seed(i + width - shift);
        };
        REQUIRE(holds(out, expected, cells));
    }
}

__global__ void sum_rows(const int* in, int* total, int length) {
    if (threadIdx.x == 0) add_row(total, &in[size_t(blockIdx.x) * length], length);
}

// SCENARIO reduction: split sum_rows; moved <= 768 * 4 + 3 * 4
void reduction() {
    int* total = upload(Ints{5});
    sum_rows<<<blocks, threads>>>(upload(Ints(cells, 2)), total, threads);
    REQUIRE(download(total, 1)[0] == 5 + 2 * cells);
}

__global__ void look_up(int* a) {
    if (thread_index() < n) a[thread_index()] = looked_up(a[thread_index()]);
}

// SCENARIO variables: split look_up; moved <= 2 * 744 * 4 + 3 * 16
void variables() {
    set_weights(0);
    int* a = seeded();
    look_up<<<blocks, threads>>>(a);
    REQUIRE(holds(a, [](int i) { return Ints{2, 3, 5, 7}[seed(i) % 4]; }));
}

__global__ void number(int* a) {
    if (thread_index() < n) a[thread_index()] = own_index();
}

__global__ void follow(int* const* table, int* out) { out[thread_index()] = behind(table); }

// SCENARIO obstacles: peers; home number: reads blockIdx; split follow
// SCENARIO obstacles: with VIEW=0; home follow: pointer loaded from memory
void obstacles() {
    int *a = allocate(), *out = allocate(cells);
    number<<<blocks, threads>>>(a);
    REQUIRE(holds(a, [](int i) { return i; }));
    follow<<<blocks, threads>>>(upload(std::vector<int*>{spread() + 900}), out);
    REQUIRE(holds(out, [](int i) { return mirrored(1)(900 + i % threads); }, cells));
}

// It and `down` call each other, which neither file shows.
__device__ int up(int x) { return x <= 0 ? 0 : 1 + down(x - 1); }

__global__ void count_calls(int* a) {
    if (thread_index() < n) a[thread_index()] = down(thread_index() % 3);
}

// SCENARIO recursion: home count_calls: which is recursive
void recursion() {
    int* a = spread();
    count_calls<<<blocks, threads>>>(a);
    REQUIRE(holds(a, [](int i) { return i % 3; }));
}

__global__ void probe() {
    if (thread_index() == n - 1) report(thread_index());
}

// SCENARIO printing: split probe
void printing() {
    probe<<<blocks, threads>>>();
    OK(cudaDeviceSynchronize());
    std::puts("waited");
}

int main(int argc, char** argv) {
    return run_scenario(
        argc, argv,
        {SCENARIO(values_and_locals), SCENARIO(references), SCENARIO(stencil), SCENARIO(reduction),
         SCENARIO(variables), SCENARIO(obstacles), SCENARIO(recursion), SCENARIO(printing)});
}
