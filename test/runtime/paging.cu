// Large allocations, which have memory only where it is used, and problems that outgrow one GPU.
//
// RUN: gpupart-nvcc --sim -std=c++17 -O2 %s -o %t
// RUN: %python -m runtime.check %s %t
//
// RUN: not env GPUPART_MEMORY_LIMIT=1.5G %t stencil 2>&1 | FileCheck %s --check-prefix=LIMIT
// LIMIT: gpupart: GPUPART_MEMORY_LIMIT is '1.5G': set it to a whole number of bytes
//
// A program that shares memory with another process needs cudaMalloc's own.
// RUN: gpupart-nvcc --sim -std=c++17 -O2 -DSHARES %s -o %t.shares
// RUN: env GPUPART_SPLIT=always GPUPART_STATS=%t.json %t.shares in_pieces
// RUN: FileCheck %s --check-prefix=SHARES < %t.json
// SHARES: "peak_device_bytes": [
// SHARES-NEXT: {{ 3355[0-9][0-9][0-9][0-9],$}}
// SHARES-NEXT: {{ 3355}}
#include "../../runtime/exec/base/releases.h"
#include "Inputs/grid.h"

void run_stencil(int mib) {
    Grid grid(mib);
    int *a = upload(grid.cells), *b = upload(grid.cells);
    grid.two_steps(a, b);
    REQUIRE(grid.is_in(a));
    OK(cudaFree(a));
    OK(cudaFree(b));
}

// Each device has its quarter of both grids, and one more page of each. Only halos travel.
// SCENARIO stencil: with DEVICES=4; split smooth; peak <= 2 * 10 * MiB; moved <= 2 * 6 * 4
// SCENARIO stencil: with SIM_PEER=off SIM_HOME=2; split smooth; peak <= 2 * 10 * MiB
// SCENARIO stencil: with DEVICES=3 SIM_PEER=broken; split smooth; peak <= 2 * 14 * MiB + 1024
// SCENARIO stencil: with SPLIT=never; home smooth: never; peak == 64 * MiB
void stencil() { run_stencil(32); }

// 224 MiB are 3.5 times what one device has.
// SCENARIO beyond_one_gpu: with SIM_MEMORY=64M; split smooth
// SCENARIO beyond_one_gpu: with MEMORY_LIMIT=64M SPLIT=auto; split smooth; peak <= 64 * MiB
void beyond_one_gpu() { run_stencil(112); }

// SCENARIO beyond_all_gpus: with MEMORY_LIMIT=16M
// SCENARIO beyond_all_gpus: with MEMORY_LIMIT=64M DEVICES=1
// SCENARIO beyond_all_gpus: with SIM_MEMORY=16M
void beyond_all_gpus() {
    void *first = allocate<char>(40 << 20), *second = nullptr;
    std::size_t free = 0, total = 0;
    OK(cudaMemGetInfo(&free, &total));
    REQUIRE(total <= 64 << 20 && free <= 24 << 20);
    REQUIRE(cudaMalloc(&second, 40 << 20) == cudaErrorMemoryAllocation);
    REQUIRE(cudaGetLastError() == cudaErrorMemoryAllocation);
    OK(cudaFree(first));
    OK(cudaMalloc(&second, 40 << 20));
}

// Home has room for one whole grid only if it gives up its copy of the other.
// SCENARIO home_makes_room: with MEMORY_LIMIT=36M VIEW=0;
//   home take_tickets: atomicAdd; peak <= 36 * MiB
// SCENARIO home_makes_room: with MEMORY_LIMIT=36M; peak <= 36 * MiB
void home_makes_room() {
    Grid grid(24);
    int *a = upload(grid.cells), *b = upload(grid.cells);
    int *out = allocate(grid.rows), *next = allocate(1);
    for (const int* each : {a, b, a}) {
        OK(cudaMemset(next, 0, sizeof(int)));
        take_tickets<<<grid.rows / threads, threads>>>(each, grid.rows, out, next);
        REQUIRE(download(next, 1) == Ints{grid.rows});
        grid.two_steps(a, b);
    }
    REQUIRE(grid.is_in(a));
}

__global__ void mark_rows(int* grid, int* next) {
    grid[thread_index() * width + 7] = atomicAdd(next, 0);
}

// Home ends up as the only holder of two grids, and must hand them out before it has room for more.
// SCENARIO evicts: with MEMORY_LIMIT=40M VIEW=0; split smooth; home mark_rows: atomicAdd;
//   peak <= 40 * MiB
// SCENARIO evicts: with MEMORY_LIMIT=40M; split smooth; peak <= 40 * MiB
// SCENARIO evicts: with SIM_MEMORY=40M SIM_PEER=off; split smooth
void evicts() {
    Grid small(16), large(32);
    int *a = upload(small.cells), *b = upload(small.cells), *zero = upload(Ints{0});
    for (int* each : {a, b}) mark_rows<<<small.rows / threads, threads>>>(each, zero);
    for (int y = 0; y < small.rows; y++) small.cells[y * width + 7] = 0;
    int *c = upload(large.cells), *d = upload(large.cells);
    large.two_steps(c, d);
    small.two_steps(a, b);
    REQUIRE(large.is_in(c) && small.is_in(a));
}

// SCENARIO asks_for_all: with MEMORY_LIMIT=64M OVERCOMMIT=0 VIEW=0; home follow: pointer
// SCENARIO asks_for_all: with MEMORY_LIMIT=64M OVERCOMMIT=0; home follow: one block
void asks_for_all() {
    int** table = allocate<int*>(1);
    int* largest = nullptr;
    std::size_t size = 1 << 30;
    while (cudaMalloc(&largest, size) != cudaSuccess) size -= size / 64;
    REQUIRE(cudaGetLastError() == cudaErrorMemoryAllocation && size > 62 << 20);
    OK(cudaMemcpy(static_cast<void*>(table), static_cast<void*>(&largest), sizeof largest,
                  cudaMemcpyDefault));
    follow<<<1, threads>>>(table);
    REQUIRE(holds(largest, [](int) { return -1; }, threads));
}

// The GPU has no room for all at home beside the other devices' shares.
// SCENARIO one_gpu_gathers: with SIM_GPUS=1 SIM_MEMORY=64M VIEW=0; home follow: pointer
// SCENARIO one_gpu_gathers: with SIM_GPUS=1 SIM_MEMORY=64M; home follow: one block
void one_gpu_gathers() {
    const Grid grid(40);
    int* a = upload(grid.cells);
    follow<<<1, threads>>>(upload(std::vector<int*>{a}));
    OK(cudaGetLastError());
    REQUIRE(download(a + threads, grid.cells.size() - threads) ==
            Ints(grid.cells.begin() + threads, grid.cells.end()));
}

// SCENARIO copies_between_gpus: with SIM_PEER=broken
void copies_between_gpus() {
    const Grid grid(8);
    const int* here = upload(grid.cells);
    OK(cudaSetDevice(1));
    int* there = allocate(grid.cells.size());
    OK(cudaMemcpy(there, here, grid.bytes(), cudaMemcpyDefault));
    REQUIRE(grid.is_in(there));
}

// SCENARIO freed_while_copied: with DEVICES=4
void freed_while_copied() {
    const Grid grid(8);
    int *pinned = nullptr, *a = allocate(grid.cells.size());
    OK(cudaMallocHost(&pinned, grid.bytes()));
    std::copy(grid.cells.begin(), grid.cells.end(), pinned);
    OK(cudaMemcpyAsync(a, pinned, grid.bytes(), cudaMemcpyHostToDevice));
    OK(cudaFreeHost(pinned));
    REQUIRE(grid.is_in(a));
}

// A page gets memory only when it is touched, so the peak shows whether the last array is paged.
// SCENARIO temporaries: with SPLIT=always; peak == 0
// SCENARIO temporaries: with SPLIT=auto; peak == 8 * MiB
// SCENARIO temporaries: with SPLIT=auto MEMORY_LIMIT=64M; peak == 0
void temporaries() {
    for (int i = 0; i < 4; i++) OK(cudaFree(allocate(width * rows_per_mib * 8)));
}

// SCENARIO kept_after_temporaries: with SPLIT=auto MEMORY_LIMIT=1G; peak <= 64 * MiB
void kept_after_temporaries() {
    temporaries();
    for (int i = 0; i < 40; i++) allocate(width * rows_per_mib * 8);
}

// SCENARIO in_pieces: with DEVICES=4; split smooth; peak <= 2 * 6 * MiB
void in_pieces() {
    Grid grid(16);
    int *a = allocate(grid.cells.size()), *b = allocate(grid.cells.size());
    for (int y = 0; y < grid.rows; y++) {
        OK(cudaMemcpy(a + y * width, &grid.cells[y * width], width * sizeof(int),
                      cudaMemcpyDefault));
    }
    OK(cudaMemset(b, 1, grid.bytes()));
    REQUIRE(download(b + 5, grid.cells.size() - 5) == Ints(grid.cells.size() - 5, 0x01010101));
    OK(cudaMemcpy(b, a, grid.bytes(), cudaMemcpyDeviceToDevice));
    grid.two_steps(a, b);
    REQUIRE(download(a + 900 * width + 7, 1) == Ints{grid.cells[900 * width + 7]});
    REQUIRE(grid.is_in(a));
}

// SCENARIO pitched: with DEVICES=4; split smooth; peak <= 2 * 6 * MiB
void pitched() {
    Grid grid(16);
    constexpr std::size_t used = 4000 * sizeof(int), row = width * sizeof(int);
    int *a = nullptr, *b = nullptr;
    for (int** each : {&a, &b}) {
        std::size_t pitch = 0;
        OK(cudaMallocPitch(each, &pitch, used, grid.rows));
        REQUIRE(pitch == row);
        OK(cudaMemset2D(*each, pitch, 0, used, grid.rows));
        OK(cudaMemcpy2D(*each, pitch, grid.cells.data(), row, 8 * sizeof(int), grid.rows,
                        cudaMemcpyHostToDevice));
    }
    grid.two_steps(a, b);
    Ints corner(std::size_t(9) * grid.rows);
    OK(cudaMemcpy2D(corner.data(), 9 * sizeof(int), a, row, 9 * sizeof(int), grid.rows,
                    cudaMemcpyDeviceToHost));
    REQUIRE(corner ==
            tabulate([&](int i) { return i % 9 == 8 ? 0 : grid.cells[i / 9 * width + i % 9]; },
                     9 * grid.rows));
}

// The shares of `longer` lie elsewhere, so each part of the buffer comes from one device and goes to another.
// SCENARIO through_one_buffer: with DEVICES=4; split smooth
void through_one_buffer() {
    Grid grid(8);
    int *a = upload(grid.cells), *b = upload(grid.cells), *longer = allocate(2 * grid.cells.size());
    int* pinned = nullptr;
    OK(cudaMallocHost(&pinned, grid.bytes()));
    cudaStream_t stream = new_stream(cudaStreamDefault);
    grid.two_steps(a, b);
    OK(cudaMemcpyAsync(pinned, a, grid.bytes(), cudaMemcpyDeviceToHost, stream));
    OK(cudaMemcpyAsync(longer + grid.cells.size(), pinned, grid.bytes(), cudaMemcpyHostToDevice,
                       stream));
    OK(cudaMemcpyAsync(pinned, b, grid.bytes(), cudaMemcpyDeviceToHost, stream));
    OK(cudaStreamSynchronize(stream));
    REQUIRE(pinned[grid.cells.size() - 1] == grid.cells.back());
    REQUIRE(grid.is_in(longer + grid.cells.size()));
}

// SCENARIO bad_copies: with DEVICES=4; split smooth
void bad_copies() {
    Grid grid(8);
    int *a = upload(grid.cells), *b = upload(grid.cells);
    grid.two_steps(a, b);
    FAILS(cudaMemcpy(a, nullptr, grid.bytes(), cudaMemcpyHostToDevice));
    FAILS(cudaMemcpy(a, grid.cells.data(), 2 * grid.bytes(), cudaMemcpyHostToDevice));
    FAILS(cudaMemcpy2D(a, 4, grid.cells.data(), 8, 8, 100, cudaMemcpyHostToDevice));
    FAILS(cudaFree(a + 1));
    FAILS(cudaGetLastError());
    REQUIRE(grid.is_in(a));
}

/// Every block reads a row before the grid and one after it, and ignores both.
__global__ void peek(const int* in, int* out, int rows, int zero) {
    const int y = thread_index();
    out[y] = in[y * width] + zero * (in[-width] & in[(rows + 1) * width - 1] & 1);
}

// The simulator would rightly stop this.
// SCENARIO margins: real; split peek
// SCENARIO margins: real; with MEMORY_LIMIT=64M; split peek
void margins() {
    const Grid grid(16);
    int *in = upload(grid.cells), *out = allocate(grid.rows);
    peek<<<grid.rows / threads, threads>>>(in, out, grid.rows, 0);
    REQUIRE(holds(out, [](int y) { return Grid::seed_of(int(y * width)); }, grid.rows));
}

// SCENARIO attributes: with DEVICES=4; peak <= 4 * MiB
void attributes() {
    const char* const untouched = allocate<char>(64 << 20);
    cudaPointerAttributes found{};
    OK(cudaPointerGetAttributes(&found, untouched + (40 << 20)));
    REQUIRE(found.type == cudaMemoryTypeDevice && found.device == 0);
}

// SCENARIO foreign: with VIEW=0; split smooth; home follow: pointer
// SCENARIO foreign: with DEVICES=4; split smooth; home follow: one block
void foreign() {
    Grid grid(8);
    int *a = upload(grid.cells), *b = upload(grid.cells), *fresh = allocate(grid.cells.size());
    grid.two_steps(a, b);
    const std::size_t last = grid.cells.size() - threads;
    follow<<<1, threads>>>(upload(std::vector<int*>{a + last}));
    follow<<<1, threads>>>(upload(std::vector<int*>{fresh + last}));
    std::fill(grid.cells.begin() + std::ptrdiff_t(last), grid.cells.end(), -1);
    REQUIRE(grid.is_in(a) && download(fresh + last, threads) == Ints(threads, -1));
}

// SCENARIO steps_aside: with DEVICES=4; some smooth 2: driver API
void steps_aside() {
    Grid grid(24);
    int *a = upload(grid.cells), *b = upload(grid.cells);
    grid.two_steps(a, b);
    make_runtime_step_aside();
    grid.two_steps(a, b);
    REQUIRE(grid.is_in(a));
    OK(cudaFree(a));
    OK(cudaDeviceReset());
    FAILS(cudaMemset(b, 0, sizeof(int)));
    FAILS(cudaGetLastError());
}

// SCENARIO freed_in_a_capture: with DEVICES=4; split smooth
void freed_in_a_capture() {
    Grid grid(24);
    int *a = upload(grid.cells), *b = upload(grid.cells);
    grid.two_steps(a, b);
    make_runtime_step_aside();
    const cudaStream_t stream = new_stream();
    cudaGraph_t graph = nullptr;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    OK(cudaFree(b));
    OK(cudaStreamEndCapture(stream, &graph));
    REQUIRE(grid.is_in(a));
    FAILS(cudaMemset(b, 0, sizeof(int)));
    FAILS(cudaGetLastError());
}

__global__ void clear_all(int* data) { data[thread_index()] = 0; }

__global__ void trap_if_zero(const int* value) {
    if (*value == 0) __trap();
}

// The copy comes straight from the last device, which has no part in the fault.
// SCENARIO fault_at_home: simulated; split clear_all
void fault_at_home() {
    constexpr int count = 2 << 20;
    int *data = allocate(count), *zero = upload(Ints{0}), last = 0;
    clear_all<<<count / 256, 256>>>(data);
    const auto copy = [&] {
        return cudaMemcpy(&last, data + count - 1, sizeof last, cudaMemcpyDeviceToHost);
    };
    OK(copy());
    trap_if_zero<<<1, 1>>>(zero);
    FAILS(copy());
    OK(cudaDeviceReset());
    cudaGetLastError();
}

// SCENARIO reset: with MEMORY_LIMIT=16M; split smooth
void reset() {
    for (int i = 0; i < 2; i++) {
        Grid grid(16);
        grid.two_steps(upload(grid.cells), upload(grid.cells));
        OK(cudaDeviceReset());
    }
}

int main(int argc, char** argv) {
#ifdef SHARES
    if (argc == 0) OK(cudaIpcGetMemHandle(nullptr, nullptr));
#endif
    return run_scenario(argc, argv,
                        {SCENARIO(stencil),
                         SCENARIO(beyond_one_gpu),
                         SCENARIO(beyond_all_gpus),
                         SCENARIO(home_makes_room),
                         SCENARIO(evicts),
                         SCENARIO(asks_for_all),
                         SCENARIO(one_gpu_gathers),
                         SCENARIO(copies_between_gpus),
                         SCENARIO(freed_while_copied),
                         SCENARIO(temporaries),
                         SCENARIO(kept_after_temporaries),
                         SCENARIO(in_pieces),
                         SCENARIO(pitched),
                         SCENARIO(through_one_buffer),
                         SCENARIO(bad_copies),
                         SCENARIO(margins),
                         SCENARIO(attributes),
                         SCENARIO(foreign),
                         SCENARIO(steps_aside),
                         SCENARIO(fault_at_home),
                         SCENARIO(freed_in_a_capture),
                         SCENARIO(reset)});
}
