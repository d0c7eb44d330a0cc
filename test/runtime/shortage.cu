// Work that must run at home and does not fit there, and programs that fill one GPU to the brim.
//
// RUN: gpupart-nvcc --sim -std=c++17 -O2 %s -o %t
// RUN: %python -m runtime.check %s %t
//
// DEFINE: %{small} = env GPUPART_SPLIT=always GPUPART_SIM_MEMORY=32M
// RUN: %{small} %t too_large_for_home 2>&1 | FileCheck %s
// CHECK:      gpupart: kernel 'take_tickets' does not fit on one GPU, where it has to run ({{.*}}.h:{{.*}}atomicAdd on 'next' is used; that needs the shared view, and the link has no native atomic operations),
// CHECK-SAME: with these buffers: 'grid' (50331648 bytes allocated at {{.*}}shortage.cu:{{[0-9]+}}
// CHECK-SAME: It runs on pages of the host's memory, which is slow.
// CHECK-NEXT: gpupart: kernel 'follow' does not fit on one GPU, where it has to run ({{.*}}), {{.*}}: 50331648 bytes allocated at
// CHECK-NEXT: gpupart: a graph does not fit on one GPU, where it has to run,
// CHECK-NEXT: ok
//
// RUN: %{small} GPUPART_SIM_HOST_PAGES=2M %t too_large_for_the_host 2>&1 | FileCheck %s --check-prefix=LOST
// LOST:      gpupart: out of memory: kernel 'take_tickets' does not fit {{.*}} every call that waits now fails.
// LOST-NEXT: ok
//
// RUN: not %{small} GPUPART_SIM_HOST_PAGES=2M %t steps_aside 2>&1 | FileCheck %s --check-prefix=ASIDE
// ASIDE: gpupart: out of memory: the rest of the program does not fit on one GPU, where it has to run (the program calls the CUDA driver API
//
// These fit without a page of the host's.
// RUN: env GPUPART_SIM_MEMORY=64M GPUPART_SIM_HOST_PAGES=1 %t fills_one_gpu
// RUN: env GPUPART_SIM_MEMORY=64M GPUPART_SIM_HOST_PAGES=1 GPUPART_OVERCOMMIT=0 %t fills_one_gpu
// RUN: env GPUPART_SIM_MEMORY=64M GPUPART_SIM_HOST_PAGES=1 %t fills_it_with_small_buffers
#include "../../runtime/exec/base/releases.h"
#include "Inputs/grid.h"

// The last two steps find home's part in pages of the host's, and move it back.
// SCENARIO too_large_for_home: with MEMORY_LIMIT=32M; split smooth; peak <= 32 * MiB
// SCENARIO too_large_for_home: with SIM_MEMORY=32M SIM_PEER=off SIM_HOME=1; split smooth
void too_large_for_home() {
    Grid grid(48);
    int* a = upload(grid.cells);
    int *b = upload(grid.cells), *out = allocate(grid.rows), *next = upload(Ints{0});
    int** table = upload(std::vector<int*>{a});
    grid.two_steps(a, b);
    take_tickets<<<grid.rows / threads, threads>>>(a, grid.rows, out, next);
    Ints column = tabulate([&](int y) { return grid.cells[y * width]; }, grid.rows);
    REQUIRE(std::is_permutation(column.begin(), column.end(), download(out, grid.rows).begin()));
    follow<<<1, 7>>>(table);
    std::fill_n(grid.cells.begin(), 7, -1);
    grid.two_steps(a, b);

    cudaStream_t stream = new_stream();
    cudaGraph_t graph = nullptr;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaStreamEndCapture(stream, &graph));
    grid.two_steps(a, b);
    REQUIRE(grid.is_in(a));
}

// SCENARIO too_large_for_the_host: with MEMORY_LIMIT=32M SIM_HOST_PAGES=2M
void too_large_for_the_host() {
    Grid grid(48);
    int *a = upload(grid.cells), *out = allocate(grid.rows), *next = upload(Ints{0}), count = 0;
    cudaEvent_t event = new_event();
    take_tickets<<<grid.rows / threads, threads>>>(a, grid.rows, out, next);
    cudaEventRecord(event);
    for (const cudaError_t result :
         {cudaGetLastError(), cudaDeviceSynchronize(), cudaStreamSynchronize(nullptr),
          cudaMemcpy(&count, next, sizeof count, cudaMemcpyDeviceToHost),
          cudaEventSynchronize(event), cudaFree(out)}) {
        REQUIRE(result == cudaErrorMemoryAllocation);
    }
    OK(cudaDeviceReset());
    cudaGetLastError();
}

// SCENARIO steps_aside: with MEMORY_LIMIT=32M; some smooth 2: driver API
void steps_aside() {
    Grid grid(24);
    int *a = upload(grid.cells), *b = upload(grid.cells);
    grid.two_steps(a, b);
    make_runtime_step_aside();
    grid.two_steps(a, b);
    REQUIRE(grid.is_in(a));
    OK(cudaFree(a));
}

__global__ void mark_ends(int* const* table, int last) {
    table[blockIdx.x][0] = table[blockIdx.x][last] = int(blockIdx.x);
}

/// Allocates 60 MiB in buffers of this size, and reaches them all through a table.
void fill_with_buffers(std::size_t size) {
    const int count = int((60 << 20) / size), last = int(size / sizeof(int)) - 1;
    std::vector<int*> buffers(count);
    int** table = allocate<int*>(count);
    for (int*& buffer : buffers) OK(cudaMemset(buffer = allocate(last + 1), 0, size));
    OK(cudaMemcpy(static_cast<void*>(table), static_cast<void*>(buffers.data()),
                  count * sizeof(int*), cudaMemcpyHostToDevice));
    mark_ends<<<count, 1>>>(table, last);
    for (const int k : {0, count / 2, count - 1})
        REQUIRE(download(buffers[k], 1) == Ints{k} && download(buffers[k] + last, 1) == Ints{k});
}

// SCENARIO fills_one_gpu: with MEMORY_LIMIT=61M OVERCOMMIT=0; peak <= 61 * MiB
void fills_one_gpu() { fill_with_buffers(4 << 20); }

// SCENARIO fills_it_with_small_buffers: with SIM_MEMORY=64M
void fills_it_with_small_buffers() { fill_with_buffers(4 << 10); }

// SCENARIO holds_no_more_than_one_gpu: with SIM_MEMORY=32M OVERCOMMIT=0
// SCENARIO holds_no_more_than_one_gpu: with MEMORY_LIMIT=32M OVERCOMMIT=0 SPLIT=auto
void holds_no_more_than_one_gpu() {
    Grid grid(14);
    int *a = upload(grid.cells), *b = upload(grid.cells);
    grid.two_steps(a, b);
    void* more = nullptr;
    REQUIRE(cudaMalloc(&more, 14 << 20) == cudaErrorMemoryAllocation);
    int granted = 0;
    while (cudaMalloc(&more, 1 << 20) == cudaSuccess) granted++;
    REQUIRE(cudaGetLastError() == cudaErrorMemoryAllocation && granted >= 1 && granted <= 4);
    grid.two_steps(a, b);
    REQUIRE(grid.is_in(a));
}

int main(int argc, char** argv) {
    return run_scenario(
        argc, argv,
        {SCENARIO(too_large_for_home), SCENARIO(too_large_for_the_host), SCENARIO(steps_aside),
         SCENARIO(fills_one_gpu), SCENARIO(fills_it_with_small_buffers),
         SCENARIO(holds_no_more_than_one_gpu)});
}
