// Partitions on several GPUs that work on one copy of their data. The program announces them itself,
// as gpupart's runtime would.
//
// RUN: %alone
// RUN: env -u GPUPART_SIM_LINK %t
// RUN: env -u GPUPART_SIM_LINK GPUPART_SIM_SEED=2 %t
// RUN: env -u GPUPART_SIM_LINK %t planted | FileCheck %s
// RUN: env -u GPUPART_SIM_LINK GPUPART_SIM_STATS=%t.json %t atomics_need_a_link_that_has_them
// RUN: FileCheck %s --check-prefix=STATS < %t.json

#include <cuda/atomic>
#include <numeric>

#include "Inputs/scenario.h"
#include "runtime/exec/base/observer.h"

using gpupart::exec::ObservedFootprint;

constexpr int gpus = 4, blocks_each = 6, blocks = gpus * blocks_each, threads = 64;

static void open_all() {
    for (int gpu = 0; gpu < gpus; ++gpu) {
        use(gpu);
        for (int peer = 0; peer < gpus; ++peer)
            if (peer != gpu) OK(cudaDeviceEnablePeerAccess(peer, 0));
    }
}

template <typename T = int>
T* zeros(size_t count) {
    T* memory = allocate_on<T>(0, count);
    OK(cudaMemset(memory, 0, count * sizeof(T)));
    OK(cudaDeviceSynchronize());
    return memory;
}

static ObservedFootprint anywhere() {
    ObservedFootprint footprint;
    footprint.reads_anywhere = footprint.writes_anywhere = true;
    footprint.partitions = gpus;
    return footprint;
}

/// The kernel's first argument is the number of its partition's first block.
template <typename Kernel, typename... Arguments>
void split_as(ObservedFootprint footprint, Kernel kernel, Arguments... arguments) {
    for (int gpu = 0; gpu < gpus; ++gpu) {
        use(gpu);
        footprint.partition = gpu;
        gpupart::exec::footprint_observer(footprint);
        kernel<<<blocks_each, threads>>>(gpu * blocks_each, arguments...);
        OK(cudaEventRecord(event_on(gpu)));
    }
}

template <typename Kernel, typename... Arguments>
void split(Kernel kernel, Arguments... arguments) {
    split_as(anywhere(), kernel, arguments...);
}

__global__ void count(int first, int* total, int narrow_block) {
    if (first + blockIdx.x == narrow_block)
        atomicAdd(total, 1);
    else
        atomicAdd_system(total, 1);
}

static void expect_count(int* total, int narrow_block) {
    split(count, total, narrow_block);
    EXPECT(holds_only(total, 1, blocks * threads));
}

// CHECK-LABEL: == atomics_need_a_link_that_has_them
// CHECK-NEXT: kernel 'count' on GPU {{[1-3]}}, {{.*}} updates atomically {{.*}} on GPU 0, over a link without native atomics
// STATS: "accessed_bytes": 12,
// STATS-NEXT: "remote_atomics": 1152,
FAULT(atomics_need_a_link_that_has_them) {
    if (planted) simulate("LINK", "pcie");
    open_all();
    expect_count(zeros(1), -1);
}

// CHECK-LABEL: == even_the_owners_atomics_need_system_scope
// CHECK-NEXT: race: kernel 'count' {{.*}} of GPU 1 {{.*}} of GPU 0 {{.*}} every atomic operation needs system scope
FAULT(even_the_owners_atomics_need_system_scope) {
    open_all();
    expect_count(zeros(1), planted ? 0 : -1);
}

static int* managed_zero() {
    int* total = nullptr;
    OK(cudaMallocManaged(&total, sizeof(int)));
    *total = 0;
    return total;
}

// CHECK-LABEL: == managed_memory_needs_system_scope
// CHECK-NEXT: every atomic operation needs system scope
FAULT(managed_memory_needs_system_scope) {
    expect_count(managed_zero(), planted ? blocks - 1 : -1);
}

// CHECK-LABEL: == managed_memory_needs_full_sharing
// CHECK-NEXT: race: kernel 'count'
FAULT(managed_memory_needs_full_sharing) {
    if (planted) simulate("SHARING", "limited");
    expect_count(managed_zero(), -1);
}

template <cuda::thread_scope scope>
__global__ void count_by_library(int, int* total) {
    cuda::atomic_ref<int, scope>(*total).fetch_add(1, cuda::memory_order_relaxed);
}

// CHECK-LABEL: == the_librarys_atomics_have_a_scope
// CHECK-NEXT: every atomic operation needs system scope
FAULT(the_librarys_atomics_have_a_scope) {
    open_all();
    int* total = zeros(1);
    split(planted ? count_by_library<cuda::thread_scope_device>
                  : count_by_library<cuda::thread_scope_system>,
          total);
    EXPECT(holds_only(total, 1, blocks * threads));
}

template <typename T>
struct Cells {
    T least, most, all, any, odd;

    __device__ void update(T value) {
        atomicMin_system(&least, value);
        atomicMax_system(&most, value);
        atomicAnd_system(&all, value);
        atomicOr_system(&any, value);
        atomicXor_system(&odd, value);
    }
    void update_plainly(T value) {
        *this = {std::min(least, value), std::max(most, value), all & value, any | value,
                 odd ^ value};
    }
    bool operator==(const Cells& other) const { return !memcmp(this, &other, sizeof other); }
};

struct Totals {
    Cells<int> s32{0, 0, -1};
    Cells<unsigned> u32{~0U, 0, ~0U};
    Cells<long long> s64{0, 0, -1};
    Cells<unsigned long long> u64{~0ULL, 0, ~0ULL};
    int add, sub, exchanged, swapped;
    unsigned add_u32, sub_u32, exchanged_u32, swapped_u32, up, down;
    unsigned long long add_u64, exchanged_u64, swapped_u64;
    float add_f32, exchanged_f32;
    double add_f64;
};

/// The top bit varies in both halves, so that signs matter.
__host__ __device__ unsigned long long bits_of(int block) {
    return (block + 1) * 0x9e3779b97f4a7c15ULL | 0x10;
}

template <typename T>
__device__ void add_by_swapping(T* sum, T value) {
    for (T old = *sum, seen = 0; (seen = atomicCAS_system(sum, old, old + value)) != old;)
        old = seen;
}

__global__ void use_all(int first, Totals* t) {
    if (threadIdx.x != 0) return;
    const unsigned long long bits = bits_of(first + blockIdx.x);
    t->s32.update(bits);
    t->u32.update(bits);
    t->s64.update(bits);
    t->u64.update(bits);
    atomicAdd_system(&t->add, 2 - atomicExch_system(&t->exchanged, 1));
    atomicAdd_system(&t->add_u32, 2 - atomicExch_system(&t->exchanged_u32, 1U));
    atomicAdd_system(&t->add_u64, atomicExch_system(&t->exchanged_u64, 1ULL << 40));
    atomicAdd_system(&t->add_f32, atomicExch_system(&t->exchanged_f32, 0.5F));
    atomicAdd_system(&t->add_f64, 0.25);
    atomicSub_system(&t->sub, 3);
    atomicSub_system(&t->sub_u32, 3U);
    atomicInc_system(&t->up, 9);
    atomicDec_system(&t->down, 9);
    add_by_swapping(&t->swapped, -1);
    add_by_swapping(&t->swapped_u32, 1U);
    add_by_swapping(&t->swapped_u64, 1ULL << 40);
}

SCENARIO(every_system_function) {
    open_all();
    Totals expected{}, *totals = zeros<Totals>(1);
    OK(cudaMemcpy(totals, &expected, sizeof expected, cudaMemcpyHostToDevice));
    synchronize_all();
    split(use_all, totals);
    for (int block = 0; block < blocks; ++block) {
        expected.s32.update_plainly(bits_of(block));
        expected.u32.update_plainly(bits_of(block));
        expected.s64.update_plainly(bits_of(block));
        expected.u64.update_plainly(bits_of(block));
    }
    const Totals t = fetch(totals, 1)[0];
    EXPECT(t.s32 == expected.s32 && t.u32 == expected.u32);
    EXPECT(t.s64 == expected.s64 && t.u64 == expected.u64);
    EXPECT(t.add == blocks + 1 && t.add_u32 == blocks + 1 && t.add_u64 == (blocks - 1ULL) << 40);
    EXPECT(t.add_f32 == 0.5F * (blocks - 1) && t.add_f64 == 0.25 * blocks);
    EXPECT(t.sub == -3 * blocks && t.sub_u32 == -3U * blocks);
    EXPECT(t.up == blocks % 10 && t.down == 10 - blocks % 10);
    EXPECT(t.swapped == -blocks && t.swapped_u32 == blocks && t.swapped_u64 == 1ULL * blocks << 40);
}

enum class Fence { system, device, none, after_barrier };

struct Reduction {
    int partial[blocks], total;
    unsigned done;
};

/// Thread `storer` of each block stores a partial sum, thread 0 counts the block as done, and the
/// last block adds up.
__global__ void reduce(int first, Reduction* r, Fence fence, int storer) {
    __shared__ int block_number;
    __shared__ bool last;
    if (threadIdx.x == 0) block_number = first + blockIdx.x;
    __syncthreads();
    if (threadIdx.x == storer) r->partial[block_number] = block_number + 1;
    if (fence == Fence::after_barrier) __syncthreads();
    if (threadIdx.x == 0) {
        if (fence == Fence::device)
            __threadfence();
        else if (fence != Fence::none)
            __threadfence_system();
    }
    __syncthreads();
    if (threadIdx.x == 0) last = atomicInc_system(&r->done, blocks) == blocks - 1;
    __syncthreads();
    if (block_number != first + blockIdx.x) __trap();
    if (last && threadIdx.x < blocks) atomicAdd_system(&r->total, r->partial[threadIdx.x]);
}

/// The footprints are exact, so only the kernel's code shows that its blocks communicate.
static bool reduces_rightly(Fence fence, int storer) {
    Reduction* r = zeros<Reduction>(1);
    ObservedFootprint footprint;
    footprint.partitions = gpus;
    footprint.may_read = footprint.may_write = {{uintptr_t(r), uintptr_t(r + 1)}};
    split_as(footprint, reduce, r, fence, storer);
    return fetch(r, 1)[0].total == blocks * (blocks + 1) / 2;
}

// CHECK-LABEL: == a_fence_needs_system_scope
// CHECK-NEXT: kernel 'reduce' {{.*}} after a signal from block ({{.}},0,0) on GPU {{.}}, which wrote it, but the fence at {{.*}}partitions.cu:[[#]] holds only on that GPU
FAULT(a_fence_needs_system_scope) {
    open_all();
    EXPECT(reduces_rightly(planted ? Fence::device : Fence::system, 0));
}

SCENARIO(a_store_without_a_fence_is_not_seen) {
    open_all();
    EXPECT(!reduces_rightly(Fence::none, 0));
}

SCENARIO(a_fence_covers_other_threads_only_after_a_barrier) {
    open_all();
    EXPECT(reduces_rightly(Fence::after_barrier, 40));
    EXPECT(!reduces_rightly(Fence::system, 40));
}

/// Each block waits for one of the next partition, so the last partition must run first.
template <cuda::thread_scope scope>
__global__ void hand_down(int first, int* values, int* ready) {
    const int block = first + blockIdx.x, source = block + blocks_each;
    if (threadIdx.x != 0) return;
    if (source < blocks)
        while (!cuda::atomic_ref<int, scope>(ready[source]).load(cuda::memory_order_acquire)) {
        }
    values[block] = source < blocks ? values[source] + 1 : 1;
    cuda::atomic_ref<int, scope>(ready[block]).store(1, cuda::memory_order_release);
}

// CHECK-LABEL: == a_release_needs_system_scope
// CHECK-NEXT: kernel 'hand_down{{.*}} it needs __threadfence_system
FAULT(a_release_needs_system_scope) {
    open_all();
    int *values = zeros(blocks), *ready = zeros(blocks);
    split(planted ? hand_down<cuda::thread_scope_device> : hand_down<cuda::thread_scope_system>,
          values, ready);
    EXPECT(holds_only(values, blocks_each, gpus));
}

__global__ void poll_flags(int first, volatile int* flags, int* done) {
    const int block = first + blockIdx.x;
    if (threadIdx.x == 0) flags[block] = 1;
    atomicAdd_system(done, 1);
    while (flags[(block + blocks_each) % blocks] == 0) {
    }
}

SCENARIO(a_flag_without_a_fence_arrives_in_the_end) {
    open_all();
    int *flags = zeros(blocks), *done = zeros(1);
    split(poll_flags, flags, done);
    EXPECT(holds_only(done, 1, blocks * threads));
}

__global__ void add_under_lock(int /*first*/, int* lock, volatile int* sum) {
    if (threadIdx.x % 32 != 0) return;
    while (atomicCAS_system(lock, 0, 1) != 0) {
    }
    *sum = *sum + 1;
    __threadfence_system();
    atomicExch_system(lock, 0);
}

SCENARIO(a_lock_holds_between_gpus) {
    open_all();
    int *lock = zeros(1), *sum = zeros(1);
    split(add_under_lock, lock, sum);
    EXPECT(holds_only(sum, 1, blocks * threads / 32));
}

/// All blocks reach the same vertices, and append them to a queue.
__global__ void visit(int first, int* level, int* queue, int* size) {
    const int vertex = ((first + blockIdx.x) * 7 + threadIdx.x) % 100;
    if (*size < 0 || level[vertex] != 0) return;
    level[vertex] = 1;
    queue[atomicAdd_system(size, 1)] = vertex;
}

SCENARIO(benign_races_go_on) {
    simulate("UNWRITTEN", "stop");
    open_all();
    int *level = zeros(100), *queue = zeros(size_t(blocks) * threads), *size = zeros(1);
    split(visit, level, queue, size);
    EXPECT(holds_only(level, 100, 1));
    EXPECT(fetch(size, 1)[0] >= 100);
}

__global__ void draw_tickets(int first, int* order, int* next) {
    if (threadIdx.x == 0) order[atomicAdd_system(next, 1)] = first + blockIdx.x;
}

SCENARIO(blocks_of_different_gpus_interleave) {
    open_all();
    int *order = zeros(blocks), *next = zeros(1);
    split(draw_tickets, order, next);
    const std::vector<int> drawn = fetch(order, blocks);
    int changes = 0;
    for (int i = 1; i < blocks; ++i)
        changes += drawn[i] / blocks_each != drawn[i - 1] / blocks_each;
    EXPECT(changes >= 2 * gpus);
    EXPECT_EQ(std::accumulate(drawn.begin(), drawn.end(), 0), blocks * (blocks - 1) / 2);
}

SCENARIO(a_partition_runs_when_its_result_is_needed) {
    int* total = zeros(1);
    gpupart::exec::footprint_observer(anywhere());
    count<<<1, threads>>>(0, total, -1);
    int seen = 0;
    OK(cudaMemcpy(&seen, total, sizeof seen, cudaMemcpyDeviceToHost));
    EXPECT_EQ(seen, threads);
}

// CHECK-LABEL: == partitions_still_race_with_other_work
// CHECK-NEXT: race: kernel 'count' {{.*}}, which cudaMemsetAsync in stream 1 of GPU 0 writes
FAULT(partitions_still_race_with_other_work) {
    int* total = zeros(1);
    cudaStream_t other = stream_on(0);
    gpupart::exec::footprint_observer(anywhere());
    count<<<1, threads>>>(0, total, -1);
    if (!planted) OK(cudaStreamSynchronize(nullptr));
    OK(cudaMemsetAsync(total, 0, sizeof(int), other));
    OK(cudaStreamSynchronize(other));
    EXPECT(holds_only(total, 1, 0));
}

__global__ void gather(int first, int* out, const int* in) { out[first + blockIdx.x] = *in + 1; }

// CHECK-LABEL: == reading_anywhere_allows_no_write
// CHECK-NEXT: kernel 'gather' {{.*}} outside the may-write footprint
FAULT(reading_anywhere_allows_no_write) {
    open_all();
    int *out = zeros(blocks), *in = zeros(1);
    ObservedFootprint footprint = anywhere();
    footprint.writes_anywhere = false;
    footprint.may_write = {{uintptr_t(out), uintptr_t(out + blocks - (planted ? 1 : 0))}};
    split_as(footprint, gather, out, in);
    EXPECT(holds_only(out, blocks, 1));
}

SCENARIO(a_broken_link_loses_stores_and_atomics) {
    simulate("PEER", "broken");
    open_all();
    int *out = zeros(blocks), *total = zeros(1);
    split(gather, out, total);
    EXPECT(holds_only(out, blocks_each, 1) &&
           holds_only(out + blocks_each, blocks - blocks_each, 0));
    split(count, total, -1);
    EXPECT(holds_only(total, 1, blocks_each * threads));
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
