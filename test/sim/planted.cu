// A Jacobi solver written by hand for two GPUs, with the mistakes that such programs make.
//
// RUN: %alone
// RUN: %t
// RUN: env GPUPART_SIM_PEER=off %t
// RUN: %t planted | FileCheck %s
// RUN: env GPUPART_SIM_PEER=off %t planted | FileCheck %s

#include <array>

#include "Inputs/scenario.h"

constexpr long width = 64, rows = 8, steps = 5;  // Rows of each GPU, without its two halo rows.
constexpr size_t row_bytes = width * sizeof(int);

__constant__ int weight;

__global__ void relax(const int* in, int* out) {
    int at = (blockIdx.x + 1) * width + threadIdx.x;
    out[at] = (in[at - width] + weight * in[at] + in[at + width]) % 1000;
}

enum class Mistake {
    none,
    no_wait_for_kernel,
    no_wait_for_copy,
    stream_of_other_device,
    memory_of_other_device,
    constant_on_one_device,
    no_halo
};

struct Half {
    std::array<int*, 2> grid;
    cudaStream_t stream, copies;
    cudaEvent_t computed, copied;
};

static std::vector<int> reference(std::vector<int> grid) {
    for (int step = 0; step < steps; ++step) {
        std::vector<int> next = grid;
        for (int at = width; at < (2 * rows + 1) * width; ++at)
            next[at] = (grid[at - width] + 3 * grid[at] + grid[at + width]) % 1000;
        grid = next;
    }
    return grid;
}

static Half distribute(int side, const std::vector<int>& start, Mistake mistake) {
    Half half{{}, stream_on(side), stream_on(side), event_on(side), event_on(side)};
    for (int*& grid : half.grid) grid = allocate_on(side, (rows + 2) * width);
    const int* first = start.data() + side * rows * width;
    OK(cudaMemcpy(half.grid[0], first, (rows + 2) * row_bytes, cudaMemcpyHostToDevice));
    int border = side * (rows + 1) * width;
    OK(cudaMemcpy(half.grid[1] + border, first + border, row_bytes, cudaMemcpyHostToDevice));
    int three = 3;
    if (side == 0 || mistake != Mistake::constant_on_one_device)
        OK(cudaMemcpyToSymbol(weight, &three, sizeof three));
    OK(cudaDeviceSynchronize());
    return half;
}

static void compute(const std::array<Half, 2>& halves, int side, int step, Mistake mistake) {
    const Half& own = halves[side];
    bool wrong_device =
        mistake == Mistake::stream_of_other_device || mistake == Mistake::memory_of_other_device;
    use(wrong_device ? 0 : side);
    cudaStream_t stream =
        mistake == Mistake::memory_of_other_device ? halves[0].stream : own.stream;
    OK(cudaStreamWaitEvent(stream, own.copied));
    relax<<<rows, width, 0, stream>>>(own.grid[step % 2], own.grid[1 - step % 2]);
    OK(cudaEventRecord(own.computed, stream));
}

static void fetch_halo(const std::array<Half, 2>& halves, int side, int step, Mistake mistake) {
    const Half &own = halves[side], &other = halves[1 - side];
    int to = side == 0 ? rows + 1 : 0, from = side == 0 ? 1 : rows, fresh = 1 - step % 2;
    use(side);
    OK(cudaStreamWaitEvent(own.copies, own.computed));
    if (mistake != Mistake::no_wait_for_kernel) OK(cudaStreamWaitEvent(own.copies, other.computed));
    if (mistake != Mistake::no_halo)
        OK(cudaMemcpyPeerAsync(own.grid[fresh] + to * width, gpu(side),
                               other.grid[fresh] + from * width, gpu(1 - side), row_bytes,
                               own.copies));
    if (mistake != Mistake::no_wait_for_copy) OK(cudaEventRecord(own.copied, own.copies));
}

static void solve(Mistake mistake) {
    if (!planted) mistake = Mistake::none;
    std::vector<int> start((2 * rows + 2) * width);
    for (size_t at = 0; at < start.size(); ++at) start[at] = at * at % 997;
    std::array<Half, 2> halves = {distribute(0, start, mistake), distribute(1, start, mistake)};
    for (int step = 0; step < steps; ++step) {
        for (int side : {0, 1}) compute(halves, side, step, mistake);
        for (int side : {0, 1}) fetch_halo(halves, side, step, mistake);
    }
    std::vector<int> wanted = reference(start);
    for (int side : {0, 1}) {
        std::vector<int> got = fetch(halves[side].grid[steps % 2] + width, rows * width);
        EXPECT(std::equal(got.begin(), got.end(), wanted.begin() + (side * rows + 1) * width));
    }
}

// CHECK-LABEL: == halo_copied_before_it_is_computed
// CHECK-NEXT: error: race: cudaMemcpyPeerAsync in stream 2 of GPU 0 reads 0x{{[0-9a-f]+}} (byte 256 of a 2560-byte allocation on GPU 1), which kernel 'relax' in stream 3 of GPU 1 writes, and nothing orders the two
FAULT(halo_copied_before_it_is_computed) { solve(Mistake::no_wait_for_kernel); }

// CHECK-LABEL: == halo_used_before_it_arrives
// CHECK-NEXT: error: race: kernel 'relax' in stream 1 of GPU 0 reads 0x{{[0-9a-f]+}} (byte 2304 of a 2560-byte allocation on GPU 0), which cudaMemcpyPeerAsync in stream 2 of GPU 0 writes
FAULT(halo_used_before_it_arrives) { solve(Mistake::no_wait_for_copy); }

// CHECK-LABEL: == wrong_current_device_for_the_stream
// CHECK-NEXT: error: kernel 'relax' is launched into stream 3 of GPU 1 while the current device is GPU 0
FAULT(wrong_current_device_for_the_stream) { solve(Mistake::stream_of_other_device); }

// CHECK-LABEL: == wrong_current_device_for_the_memory
// CHECK-NEXT: planted.cu:[[#]]: kernel 'relax' on GPU 0, in thread (0,0,0) of block (0,0,0), reads 4 bytes at 0x{{[0-9a-f]+}}, byte 0 of a 2560-byte allocation on GPU 1, without peer access
FAULT(wrong_current_device_for_the_memory) { solve(Mistake::memory_of_other_device); }

// CHECK-LABEL: == constant_not_copied
// CHECK-NEXT: kernel 'relax' on GPU 1 reads 0x{{[0-9a-f]+}}, byte 0 of 'weight' on GPU 1, which was set on GPU 0 but never there
FAULT(constant_not_copied) { solve(Mistake::constant_on_one_device); }

// CHECK-LABEL: == missing_halo
// CHECK-NEXT: kernel 'relax' on GPU 0 reads 0x{{[0-9a-f]+}}, byte 2304 of a 2560-byte allocation on GPU 0, which nothing has written
FAULT(missing_halo) {
    setenv("GPUPART_SIM_UNWRITTEN", "stop", 1);
    solve(Mistake::no_halo);
}

__global__ void produce(int* out, int value) { out[threadIdx.x] = value; }

// GPU 0 fills one buffer again and again, and GPU 1 collects each filling.
// CHECK-LABEL: == write_after_read
// CHECK-NEXT: error: race: kernel 'produce' in stream 1 of GPU 0 writes 0x{{[0-9a-f]+}} (byte 0 of a 256-byte allocation on GPU 0), which cudaMemcpyPeerAsync in stream 2 of GPU 1 reads
FAULT(write_after_read) {
    int *buffer = allocate_on(0, width), *collected = allocate_on(1, steps * width);
    cudaStream_t producer = stream_on(0), consumer = stream_on(1);
    cudaEvent_t full = event_on(0), empty = event_on(1);
    for (int step = 0; step < steps; ++step) {
        use(0);
        if (!planted) OK(cudaStreamWaitEvent(producer, empty));
        produce<<<1, width, 0, producer>>>(buffer, step);
        OK(cudaEventRecord(full, producer));
        use(1);
        OK(cudaStreamWaitEvent(consumer, full));
        OK(cudaMemcpyPeerAsync(collected + step * width, gpu(1), buffer, gpu(0), row_bytes,
                               consumer));
        OK(cudaEventRecord(empty, consumer));
    }
    for (int step = 0; step < steps; ++step)
        EXPECT(holds_only(collected + step * width, width, step));
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
