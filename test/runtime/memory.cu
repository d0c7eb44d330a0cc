// Pointers, variables, copies and memsets, and every kind of memory.
//
// RUN: gpupart-nvcc --sim -std=c++17 %s -o %t
// RUN: %python -m runtime.check %s %t
#include <algorithm>
#include <cstdint>

#include "Inputs/scenarios.h"

__global__ void bump(int* data, int first, int end) {
    const int i = first + thread_index();
    if (i < end) data[i] += 1;
}

__global__ void bump_range(int* begin, const int* end) {
    int* p = begin + thread_index();
    if (p < end) *p += 1;
}

// The size is a multiple of CUDA's alignment, and the footprint overshoots it.
// SCENARIO end_pointer: split bump_range
void end_pointer() {
    int *a = seeded(1024), *b = seeded(1024);
    bump_range<<<20, 64>>>(a, a + 1024);
    REQUIRE(holds(a, [](int i) { return seed(i) + 1; }, 1024) && holds(b, seed, 1024));
}

__global__ void count_down(int* last, const int* before_first) {
    for (int* p = last - 64L * blockIdx.x; p != before_first && p != last - 64L * (blockIdx.x + 1);)
        *p-- += 1;
}

// SCENARIO before_first: split count_down
void before_first() {
    int *a = seeded(1024), *b = seeded();
    count_down<<<blocks, 1>>>(b + n - 1, b - 1);
    REQUIRE(holds(a, seed, 1024) && holds(b, [](int i) { return seed(i) + 1; }));
}

// SCENARIO one_based: split bump
void one_based() {
    int *a = seeded(1024), *b = seeded();
    bump<<<blocks, threads>>>(b - 1, 1, n + 1);
    REQUIRE(holds(a, seed, 1024) && holds(b, [](int i) { return seed(i) + 1; }));
}

// SCENARIO far_outside: home bump: 'data'
void far_outside() {
    int* data = spread();
    bump<<<blocks, threads>>>(data - 1500, 1500, 1500 + n);
    REQUIRE(holds(data, [](int i) { return mirrored(1)(i) + 1; }));
}

__global__ void add_optional(int* data, const int* extra) {
    const int i = thread_index();
    if (i < n) data[i] += extra ? extra[i] : 1;
}

// SCENARIO null_pointer: split add_optional
void null_pointer() {
    int* data = seeded();
    add_optional<<<blocks, threads>>>(data, nullptr);
    add_optional<<<blocks, threads>>>(data, seeded());
    REQUIRE(holds(data, [](int i) { return 2 * seed(i) + 1; }));
}

__global__ void relate(const int* a, const int* b, int* out) {
    if (thread_index() < n) out[thread_index()] = a < b;
}

// SCENARIO compared_only: some relate 2: compares pointers into different allocations
void compared_only() {
    int *a = allocate(), *b = allocate(), *out = allocate();
    for (const int* other : {a + 5, a, b}) {
        relate<<<blocks, threads>>>(a, other, out);
        REQUIRE(holds(out, [&](int) { return std::uintptr_t(a) < std::uintptr_t(other); }));
    }
}

__global__ void test_alignment(const int* data, int* out) {
    if (thread_index() < n) out[thread_index()] = data[0] + (std::uintptr_t(data) % 256 == 0);
}

// SCENARIO alignment: split test_alignment
void alignment() {
    int* out = allocate();
    test_alignment<<<blocks, threads>>>(seeded(), out);
    REQUIRE(holds(out, [](int) { return seed(0) + 1; }));
}

__global__ void make_table(int** table, int* base) {
    if (thread_index() < n) table[thread_index()] = base + thread_index();
}

__global__ void use_table(int* const* table) {
    if (thread_index() < n) *table[thread_index()] += 1;
}

// SCENARIO pointer_table: peers; split mirror make_table use_table
// SCENARIO pointer_table: with VIEW=0; split mirror; home make_table: 'base';
//   home use_table: pointer
void pointer_table() {
    int *data = spread(), *out = allocate(), **table = allocate<int*>();
    make_table<<<blocks, threads>>>(table, data);
    use_table<<<blocks, threads>>>(table);
    mirror<<<blocks, threads>>>(data, out);
    REQUIRE(holds(out, [](int i) { return seed(i) + 3; }));
}

__constant__ int weights[16] = {1, 2, 3, 4};
__device__ int table[n], next_table[n];

__global__ void weigh(const int* in) {
    const int i = thread_index();
    if (i < n) table[i] = in[i] * weights[i % 16];
}

// SCENARIO symbols: split weigh
// SCENARIO symbols: with SIM_GPUS=2; split weigh
// SCENARIO symbols: with SIM_HOME=2; split weigh
void symbols() {
    Ints w{1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, got(n);
    const int* in = seeded();
    for (int round = 0; round < 3; round++) {
        weigh<<<blocks, threads>>>(in);
        OK(cudaMemcpyFromSymbol(got.data(), table, bytes));
        REQUIRE(got == tabulate([&](int i) { return seed(i) * w[i % 16]; }));
        for (int i = round; i < 16; i += 3) {
            w[i] = 10 * round + i;
            OK(cudaMemcpyToSymbol(weights, &w[i], sizeof(int), i * sizeof(int)));
        }
    }
    int* source = spread();
    OK(cudaMemcpyToSymbolAsync(weights, source + 900, sizeof weights, 0, cudaMemcpyDeviceToDevice));
    weigh<<<blocks, threads>>>(in);
    OK(cudaMemcpyFromSymbolAsync(source, table, bytes, 0, cudaMemcpyDeviceToDevice));
    REQUIRE(holds(source, [](int i) { return seed(i) * mirrored(1)(900 + i % 16); }));
}

int* address_of(int (&variable)[n]) {
    void* address = nullptr;
    OK(cudaGetSymbolAddress(&address, variable));
    return static_cast<int*>(address);
}

// SCENARIO symbol_address: split weigh mirror
// SCENARIO symbol_address: with SIM_GPUS=2; split weigh mirror
void symbol_address() {
    OK(cudaMemcpyToSymbol(weights, Ints(16, 1).data(), sizeof weights));
    weigh<<<blocks, threads>>>(seeded());
    int *first = address_of(table), *second = address_of(next_table);
    mirror<<<blocks, threads>>>(first, second);
    mirror<<<blocks, threads>>>(second, first);
    OK(cudaMemset(first + 990, 0, 10 * sizeof(int)));
    Ints got(n);
    OK(cudaMemcpyFromSymbol(got.data(), table, bytes));
    REQUIRE(got == tabulate([](int i) { return i < 990 ? mirrored(2)(i) : 0; }));
}

// SCENARIO partial_copies: split mirror
void partial_copies() {
    int *a = spread(), *b = allocate();
    Ints want = tabulate(mirrored(1)), part(300, -1);
    OK(cudaMemcpy(a + 200, part.data(), 300 * sizeof(int), cudaMemcpyDefault));
    std::fill_n(&want[200], 300, -1);
    OK(cudaMemcpy(a + 10, a + 600, 150 * sizeof(int), cudaMemcpyDeviceToDevice));
    std::copy_n(&want[600], 150, &want[10]);
    OK(cudaMemset(reinterpret_cast<char*>(a) + 2001, 7, 1302));
    std::memset(reinterpret_cast<char*>(want.data()) + 2001, 7, 1302);
    int gpu = 0;
    OK(cudaGetDevice(&gpu));
    OK(cudaMemcpyPeer(a + 900, gpu, a + 480, gpu, 50 * sizeof(int)));
    std::copy_n(&want[480], 50, &want[900]);
    OK(cudaMemcpyPeerAsync(a + 240, gpu, a + 960, gpu, 40 * sizeof(int)));
    std::copy_n(&want[960], 40, &want[240]);
    mirror<<<blocks, threads>>>(a, b);
    REQUIRE(holds(b, [&](int i) { return want[n - 1 - i] + 1; }));
}

// The array is gathered before its ownership is in a thousand pieces.
// SCENARIO many_small_copies: with SIM_GPUS=4; split bump; fetched:bump + 2048 * 4 <= moved
void many_small_copies() {
    int* data = seeded(4096);
    bump<<<64, 64>>>(data, 0, 4096);
    const auto place = [](int i) { return 4 * i + (i * i * i >> 5) % 3; };
    for (int i = 0; i < 1024; i++)
        OK(cudaMemcpy(data + place(i), &i, sizeof i, cudaMemcpyHostToDevice));
    REQUIRE(holds(data, [&](int i) { return i == place(i / 4) ? i / 4 : seed(i) + 1; }, 1024));
}

// Each device copies and clears its own part, so only the first input and the result travel.
// SCENARIO in_place: split bump; moved == 2 * 744 * 4
void in_place() {
    int *a = seeded(), *b = allocate();
    bump<<<blocks, threads>>>(a, 0, n);
    OK(cudaMemcpy(b, a, bytes, cudaMemcpyDeviceToDevice));
    bump<<<blocks, threads>>>(b, 0, n);
    OK(cudaMemsetAsync(a, 0, bytes));
    OK(cudaMemcpyAsync(a, b, bytes / 2, cudaMemcpyDefault));
    bump<<<blocks, threads>>>(a, 0, n);
    REQUIRE(holds(a, [](int i) { return i < n / 2 ? seed(i) + 3 : 1; }));
}

/// Adds 1 to every element of every row.
void bump_rows(void* base, std::size_t pitch, int rows) {
    const int count = int(pitch / sizeof(int)) * rows;
    bump<<<(count + 127) / 128, 128>>>(static_cast<int*>(base), 0, count);
}

// The same holds for rows and volumes. Each array goes out once, and one comes back.
// SCENARIO strided_in_place: split bump; moved == 3 * 744 * 4
void strided_in_place() {
    constexpr std::size_t pitch = 10 * sizeof(int);
    int *a = seeded(), *b = seeded();
    const cudaPitchedPtr from{a, pitch, pitch, 10}, to{b, pitch, pitch, 10};
    cudaMemcpy3DParms inner{nullptr,   {4, 1, 1}, from,       nullptr,
                            {4, 1, 1}, to,        {32, 8, 8}, cudaMemcpyDeviceToDevice};
    for (int step = 0; step < 5; step++) {
        bump<<<blocks, threads>>>(a, 0, n);
        bump<<<blocks, threads>>>(b, 0, n);
        OK(cudaMemset3D(to, 0, {pitch - 4, 9, 10}));
        OK(cudaMemcpy3D(&inner));
        OK(cudaMemcpy2D(b + 9, pitch, a + 9, pitch, 4, 100, cudaMemcpyDefault));
        OK(cudaMemset2DAsync(b + 4, pitch, 0, 4, 100));
    }
    FAILS(cudaMemset2D(b, pitch, 0, pitch + 4, 2));
    cudaGetLastError();
    REQUIRE(holds(b, [](int i) {
        const int x = i % 10, y = i / 10 % 10, z = i / 100;
        const bool is_cleared = x < 9 && y < 9 && (x == 0 || y == 0 || z == 0 || z == 9);
        return x == 4 || is_cleared ? 0 : seed(i) + 5;
    }));
}

// SCENARIO pitched: split bump
void pitched() {
    constexpr std::size_t width = 50 * sizeof(int);
    char* image = nullptr;
    std::size_t pitch = 0;
    OK(cudaMallocPitch(&image, &pitch, width, 20));
    OK(cudaMemset(image, 0, pitch * 20));
    bump_rows(image, pitch, 20);
    OK(cudaMemcpy2D(image, pitch, spread(), width, width, 20, cudaMemcpyDeviceToDevice));
    bump_rows(image, pitch, 20);
    OK(cudaMemset2D(image + 3 * pitch + 8, pitch, 0, 40, 12));
    bump_rows(image, pitch, 20);
    OK(cudaMemset2DAsync(image + 196, pitch, 0, 4, 20));
    Ints got(n);
    OK(cudaMemcpy2DAsync(got.data(), width, image, pitch, width, 20, cudaMemcpyDeviceToHost));
    OK(cudaStreamSynchronize(nullptr));
    REQUIRE(got == tabulate([](int i) {
                const int x = i % 50, y = i / 50;
                if (x == 49) return 0;
                return x >= 2 && x < 12 && y >= 3 && y < 15 ? 1 : mirrored(1)(i) + 2;
            }));
}

// SCENARIO volume: split bump
void volume() {
    constexpr std::size_t width = 10 * sizeof(int);
    cudaPitchedPtr cube{};
    OK(cudaMalloc3D(&cube, {width, 10, 10}));
    REQUIRE(cube.xsize == width && cube.ysize == 10);
    OK(cudaMemset(cube.ptr, 1, cube.pitch * 100));
    bump_rows(cube.ptr, cube.pitch, 100);
    OK(cudaMemset3D(cube, 0, {width, 10, 10}));
    bump_rows(cube.ptr, cube.pitch, 100);

    cudaMemcpy3DParms inner{};
    inner.srcPtr = {spread(), width, width, 10};
    inner.dstPtr = cube;
    inner.srcPos = inner.dstPos = {8, 1, 3};
    inner.extent = {20, 8, 6};
    inner.kind = cudaMemcpyDeviceToDevice;
    OK(cudaMemcpy3DAsync(&inner));
    bump_rows(cube.ptr, cube.pitch, 100);
    OK(cudaMemset3DAsync(cube, 0, {4, 2, 10}));

    Ints got(n);
    cudaMemcpy3DParms all{};
    all.srcPtr = cube;
    all.dstPtr = {got.data(), width, width, 10};
    all.extent = {width, 10, 10};
    all.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&all));
    REQUIRE(got == tabulate([](int i) {
                const int x = i % 10, y = i / 10 % 10, z = i / 100;
                if (x == 0 && y < 2) return 0;
                const bool copied = x >= 2 && x < 7 && y >= 1 && y < 9 && z >= 3 && z < 9;
                return copied ? mirrored(1)(i) + 1 : 2;
            }));
}

// Peer access does not cover a pool's memory.
// SCENARIO stream_ordered: split mirror
void stream_ordered() {
    cudaStream_t stream = new_stream();
    int* data = seeded();
    for (int round = 0; round < 3; round++) {
        int* scratch = nullptr;
        OK(cudaMallocAsync(&scratch, bytes, stream));
        mirror<<<blocks, threads, 0, stream>>>(data, scratch);
        mirror<<<blocks, threads, 0, stream>>>(scratch, data);
        OK(cudaFreeAsync(scratch, stream));
    }
    OK(cudaStreamSynchronize(stream));
    REQUIRE(holds(data, mirrored(6)));
}

__global__ void scatter_even(const int* where, int* out) {
    if (thread_index() < n) out[2L * where[thread_index()]] = where[thread_index()];
}

// SCENARIO reconcile_in_pool: split scatter_even
void reconcile_in_pool() {
    int *where = upload(tabulate([](int i) { return i * 7 % n; })), *out = nullptr;
    OK(cudaMallocAsync(&out, 2 * bytes, nullptr));
    OK(cudaMemsetAsync(out, 0, 2 * bytes));
    scatter_even<<<blocks, threads>>>(where, out);
    REQUIRE(holds(out, [](int i) { return i % 2 ? 0 : i / 2; }, 2 * n));
}

// A new allocation at an old address has none of the old one's replicas or plans.
// SCENARIO reallocation: split mirror
void reallocation() {
    for (int round = 0; round < 4; round++) {
        int *in = upload(Ints(n + round, round)), *out = allocate();
        mirror<<<blocks, threads>>>(in, out);
        OK(cudaFree(in));
        REQUIRE(holds(out, [&](int) { return round + 1; }));
        OK(cudaFree(out));
    }
}

// SCENARIO own_pool: some mirror 1: does not point into a known allocation
void own_pool() {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    OK(cudaGetDevice(&properties.location.id));
    cudaMemPool_t pool = nullptr;
    OK(cudaMemPoolCreate(&pool, &properties));
    int *in = spread(), *out = nullptr;
    OK(cudaMallocFromPoolAsync(&out, bytes, pool, nullptr));
    mirror<<<blocks, threads>>>(in, out);
    REQUIRE(holds(out, mirrored(2)));
}

// The program makes the first two allocations, and the first launch three for headroom and then six.
// It tries again if it has memory to give back.
// SCENARIO no_room: with SIM_FAIL_ALLOCATION=3; split mirror
// SCENARIO no_room: with SIM_FAIL_ALLOCATION=6; some mirror 1: too little free memory
// SCENARIO no_room: with SIM_FAIL_ALLOCATION=11; split mirror
// SCENARIO no_room: with SIM_GPUS=1 SIM_MEMORY=16K; home mirror: too little free memory
void no_room() {
    int *a = seeded(), *b = allocate();
    mirror<<<blocks, threads>>>(a, b);
    OK(cudaPeekAtLastError());
    mirror<<<blocks, threads>>>(b, a);
    REQUIRE(holds(a, mirrored(2)));
}

// SCENARIO replicas_give_way: with SIM_GPUS=1 SIM_MEMORY=64K; split mirror
// SCENARIO replicas_give_way: with SIM_GPUS=2 SIM_MEMORY=64K; split mirror
void replicas_give_way() {
    int* data = spread();
    int* large = allocate(13000);
    REQUIRE(holds(data, mirrored(1)));
    OK(cudaFree(large));
    int* out = allocate();
    mirror<<<blocks, threads>>>(data, out);
    REQUIRE(holds(out, mirrored(2)));
}

// SCENARIO all_memory: with SIM_MEMORY=64K
void all_memory() { OK(cudaFree(allocate<char>(64 << 10))); }

// A buffer that takes its predecessor's place finds its plans, but needs replicas of its own.
// SCENARIO temporaries: with SIM_ADDRESSES=reused; split mirror; plans <= 6
// SCENARIO temporaries: with SIM_ADDRESSES=reused SIM_PEER=off CHECK=1; split mirror
// SCENARIO temporaries: real; split mirror; plans <= 12
void temporaries() {
    constexpr int steps = 20;
    int* data = seeded();
    for (int step = 0; step < steps; step++) {
        int* temporary = allocate();
        mirror<<<blocks, threads>>>(data, temporary);
        mirror<<<blocks, threads>>>(temporary, data);
        REQUIRE(holds(temporary, mirrored(2 * step + 1)));
        OK(cudaFree(temporary));
    }
    REQUIRE(holds(data, mirrored(2 * steps)));
}

int main(int argc, char** argv) {
    return run_scenario(
        argc, argv,
        {SCENARIO(end_pointer),    SCENARIO(before_first),      SCENARIO(one_based),
         SCENARIO(far_outside),    SCENARIO(null_pointer),      SCENARIO(compared_only),
         SCENARIO(alignment),      SCENARIO(pointer_table),     SCENARIO(symbols),
         SCENARIO(symbol_address), SCENARIO(partial_copies),    SCENARIO(many_small_copies),
         SCENARIO(in_place),       SCENARIO(pitched),           SCENARIO(volume),
         SCENARIO(stream_ordered), SCENARIO(reconcile_in_pool), SCENARIO(reallocation),
         SCENARIO(own_pool),       SCENARIO(no_room),           SCENARIO(replicas_give_way),
         SCENARIO(all_memory),     SCENARIO(strided_in_place),  SCENARIO(temporaries)});
}
