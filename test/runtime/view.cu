// Kernels that work in place on one copy, the pages of that copy, and machines that cannot serve it.
//
// RUN: gpupart-nvcc --sim -std=c++17 %s -o %t
// RUN: env GPUPART_SIM_PAGE=4K GPUPART_SIM_LINK=nvlink %python -m runtime.check %s %t
#include <algorithm>
#include <utility>

#include "Inputs/irregular.h"

/// Scatters by indices that a kernel makes anew in each step. The result is in `in`.
struct Scattering {
    void steps(int count) {
        for (int step = 0; step < count; step++, std::swap(in, out)) {
            rotate_indices<<<grid, threads>>>(indices, 1 + step % 2);
            scatter<<<grid, threads>>>(indices, in, out);
            distance += 1 + step % 2;
            ++added;
        }
    }
    int expected(int i) const { return seed(rotated(i, length - distance)) + added; }
    void check() const {
        REQUIRE(array_is(in, [this](int i) { return expected(i); }));
    }

    int *indices = allocate(length), *in = array_of(seed), *out = allocate(length);
    int distance = 0, added = 0;
};

// SCENARIO scatters: peers; scatter(out) 30: shared view;
//   reconciled:scatter == 0; crossed <= 2 * 131072
void scatters() {
    Scattering data;
    data.steps(30);
    data.check();
}

// SCENARIO scatters_over_pcie: with SIM_LINK=pcie; scatter(out) 30: shared view
void scatters_over_pcie() { scatters(); }
// SCENARIO scatters_with_broken_link: with SIM_PEER=broken; split scatter; view_launches == 0
void scatters_with_broken_link() { scatters(); }
// SCENARIO scatters_with_broken_pages: with SIM_BREAK=stores,pages,down; view_launches == 0
void scatters_with_broken_pages() { scatters(); }
// SCENARIO scatters_with_few_peers: with SIM_MAX_PEERS=2; split scatter; view_launches == 0
void scatters_with_few_peers() { scatters(); }
// SCENARIO scatters_checked: with CHECK=1; scatter(out) 30: shared view
void scatters_checked() { scatters(); }

// SCENARIO copies_stay_in_place: peers; crossed <= 3 * 131072
void copies_stay_in_place() {
    Scattering data;
    int* saved = allocate(length);
    for (int round = 0; round < 10; round++) {
        data.steps(2);
        OK(cudaMemcpy(saved, data.in, length * sizeof(int), cudaMemcpyDeviceToDevice));
        OK(cudaMemset(data.in, 0, length * sizeof(int)));
        OK(cudaMemcpy(data.in, saved, length * sizeof(int), cudaMemcpyDeviceToDevice));
    }
    data.check();
}

__global__ void add_atomically(int* values) { atomicAdd(&values[rotated(thread_index(), 3)], 1); }

/// Reading the number of its multiprocessor keeps it at home.
__global__ void add_at_home(int* values) {
    unsigned place = 0;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(place));
    atomicAdd(&values[thread_index()], place < 1000 ? 1 : 0);
}

// The simulator stops at an atomic operation on another GPU's page over such a link.
// SCENARIO atomics_gather_pages: with SIM_LINK=pcie; split scatter add_atomically
void atomics_gather_pages() {
    Scattering data;
    for (int round = 0; round < 4; round++) {
        data.steps(10);
        (round % 2 ? add_atomically : add_at_home)<<<grid, threads>>>(data.in);
        ++data.added;
    }
    data.check();
}

// Once the splits are over, the pages come home, and the later launches move nothing.
// SCENARIO pages_come_home: peers; home add_at_home: smid; crossed <= 7 * 131072
void pages_come_home() {
    Scattering data;
    data.steps(4);
    for (int step = 0; step < 40; step++, ++data.added) add_at_home<<<grid, threads>>>(data.in);
    data.check();
}

// SCENARIO beyond_one_device: with MEMORY_LIMIT=140K SIM_PAGE=4K SIM_HOST_PAGES=1; split scatter
void beyond_one_device() { pages_come_home(); }

// SCENARIO home_work_beyond_one_device: with MEMORY_LIMIT=100K SIM_PAGE=4K SIM_HOST_PAGES=1;
//   home add_at_home: smid
void home_work_beyond_one_device() {
    int* values = array_of(seed);
    increment<<<grid, threads>>>(values);
    add_at_home<<<grid, threads>>>(values);
    increment<<<grid, threads>>>(values);
    REQUIRE(array_is(values, [](int i) { return seed(i) + 3; }));
}

__global__ void enqueue(const int* values, int* queue, int* size) {
    if (values[thread_index()] % 100 == 0) queue[atomicAdd(size, 1)] = thread_index();
}

void check_queue(int* size) {
    int *values = array_of(seed), *queue = allocate(length);
    for (int step = 1; step <= 3; step++) {
        OK(cudaMemset(size, 0, sizeof(int)));
        increment<<<grid, threads>>>(values);
        enqueue<<<grid, threads>>>(values, queue, size);
        Ints found = download(queue, download(size, 1)[0]), expected;
        std::sort(found.begin(), found.end());
        for (int i = 0; i < length; i++)
            if ((seed(i) + step) % 100 == 0) expected.push_back(i);
        REQUIRE(found == expected);
    }
}

// SCENARIO queue: peers; enqueue(size) 3: shared view;
//   enqueue(values) 3: proved footprint
void queue() { check_queue(allocate(1)); }
// SCENARIO queue_over_pcie: with SIM_LINK=pcie; home enqueue: no native atomic operations
void queue_over_pcie() { queue(); }
// SCENARIO queue_without_peers: with PEER=off; home enqueue: not all GPUs have peer access
void queue_without_peers() { queue(); }
// SCENARIO queue_with_broken_link: with SIM_PEER=broken; home enqueue: not all GPUs have peer
void queue_with_broken_link() { queue(); }
// SCENARIO queue_checked: with CHECK=1; home enqueue: GPUPART_CHECK could not compare
void queue_checked() { queue(); }
// SCENARIO queue_with_refused_partition: with SIM_FAIL_KERNEL=enqueue SIM_FAIL_LAUNCH=2-3;
//   split enqueue
void queue_with_refused_partition() { queue(); }

// SCENARIO queue_in_managed_memory: peers; split enqueue
void queue_in_managed_memory() {
    int* size = nullptr;
    OK(cudaMallocManaged(&size, sizeof(int)));
    check_queue(size);
}

// SCENARIO queue_in_pool: peers; simulated; home enqueue: cannot share one of its arrays
void queue_in_pool() {
    int* size = nullptr;
    OK(cudaMallocAsync(&size, sizeof(int), nullptr));
    check_queue(size);
}

__device__ unsigned finished_blocks;

__global__ void total(const int* values, volatile int* sums, int* result) {
    if (threadIdx.x != 0) return;
    int sum = 0;
    for (int i = 0; i < threads; i++) sum += values[blockIdx.x * threads + i];
    sums[blockIdx.x] = sum;
    __threadfence();
    if (atomicInc(&finished_blocks, gridDim.x - 1) != gridDim.x - 1) return;
    sum = 0;
    for (unsigned block = 0; block < gridDim.x; block++) sum += sums[block];
    *result = sum;
}

// SCENARIO last_block_with_variable: peers; total(finished_blocks) 3: shared view
void last_block_with_variable() {
    int *values = array_of([](int) { return 0; }), *sums = allocate(grid), *result = allocate(1);
    for (int step = 1; step <= 3; step++) {
        increment<<<grid, threads>>>(values);
        total<<<grid, threads>>>(values, sums, result);
        REQUIRE(download(result, 1)[0] == step * length);
    }
    unsigned left = 1;
    OK(cudaMemcpyFromSymbol(&left, finished_blocks, sizeof left));
    REQUIRE(left == 0);
}

struct Node {
    int value;
    const Node* next;
};

__global__ void add_list(const Node* head, int* values) {
    for (const Node* node = head; node; node = node->next) values[thread_index()] += node->value;
}

// Each node is an allocation. A copy serves until one of them is written.
// SCENARIO linked_list: peers; split add_list; crossed <= 3 * 131072
void linked_list() {
    Node* head = nullptr;
    std::vector<Node*> nodes;
    for (int value = 1; value <= 4; value++)
        nodes.push_back(head = upload(std::vector{Node{value, head}}));
    int* values = array_of(seed);
    for (int step = 0; step < 20; step++) {
        if (step == 10) overwrite(&nodes[0]->value, {101});
        add_list<<<grid, threads>>>(head, values);
    }
    REQUIRE(array_is(values, [](int i) { return seed(i) + 20 * 10 + 10 * 100; }));
}

__global__ void increment_rows(int* const* rows) { ++rows[blockIdx.x][threadIdx.x]; }

int* const* rows_of(int* values) {
    return upload(
        tabulate<int*>([=](int row) { return values + std::size_t(row) * threads; }, grid));
}

// The rows are those of an array that other kernels get as an argument.
// SCENARIO rows_behind_pointers: peers; split increment_rows increment; crossed <= 4 * 131072
void rows_behind_pointers() {
    int* values = array_of(seed);
    int* const* rows = rows_of(values);
    for (int step = 0; step < 10; step++) {
        increment<<<grid, threads>>>(values);
        increment_rows<<<grid, threads>>>(rows);
    }
    REQUIRE(array_is(values, [](int i) { return seed(i) + 20; }));
}

// SCENARIO rows_beside_pool: peers; home increment_rows: pointers to variables, pools
void rows_beside_pool() {
    void* pooled = nullptr;
    OK(cudaMallocAsync(&pooled, 4, nullptr));
    rows_behind_pointers();
}

int* const* pointers_to(int* array) {
    return upload(tabulate<int*>([=](int i) { return array + i; }, length));
}

__global__ void add_and_follow(int* const* pointers, int* sums, int* out) {
    atomicAdd(&sums[thread_index()], 5);
    out[thread_index()] = *pointers[thread_index()];
}

// SCENARIO pointers_to_sums: peers; add_and_follow(sums) 1: shared view
void pointers_to_sums() {
    int *sums = array_of(seed), *out = allocate(length);
    add_and_follow<<<grid, threads>>>(pointers_to(sums), sums, out);
    REQUIRE(array_is(out, [](int i) { return seed(i) + 5; }));
}

__global__ void write_both(int* const* pointers, int* values) {
    values[thread_index()] = 1;
    *pointers[thread_index()] = 2;
}

// Spreading an array drops the pages that hold nothing yet.
// SCENARIO pointers_to_fresh_pages: peers; split write_both
void pointers_to_fresh_pages() {
    int* values = allocate(std::size_t(2) * length);
    write_both<<<grid, threads>>>(pointers_to(values + length), values);
    REQUIRE(array_is(values + length, [](int) { return 2; }));
    cudaPointerAttributes attributes{};
    OK(cudaPointerGetAttributes(&attributes, values + length + length - 1));
    REQUIRE(attributes.device == 0);
}

// SCENARIO rows_of_no_argument: peers; split increment_rows; crossed <= 2 * 131072
void rows_of_no_argument() {
    int* values = array_of(seed);
    int* const* rows = rows_of(values);
    for (int step = 0; step < 20; step++) increment_rows<<<grid, threads>>>(rows);
    REQUIRE(array_is(values, [](int i) { return seed(i) + 20; }));
}

__global__ void count_through(int* const* pointers) { atomicAdd(pointers[thread_index() % 2], 1); }

// SCENARIO atomics_in_pinned_memory: peers; simulated; home count_through: pinned host memory
void atomics_in_pinned_memory() {
    int* counts = nullptr;
    OK(cudaMallocHost(&counts, 2 * sizeof(int)));
    counts[0] = counts[1] = 0;
    count_through<<<grid, threads>>>(upload(std::vector{counts, counts + 1}));
    OK(cudaDeviceSynchronize());
    REQUIRE(counts[0] + counts[1] == length);
}

/// No inspector follows a subscript that comes from a float.
__global__ void sample(const float* places, const int* cells, int* out, int count) {
    if (thread_index() < count) out[thread_index()] = cells[int(places[thread_index()])];
}

// There are two threads for each cell, and the last block is not full.
// SCENARIO more_threads_than_cells: peers; sample(cells) 20: shared view; crossed <= 6 * 131072
void more_threads_than_cells() {
    constexpr int count = 2 * length - 7;
    const float* places = upload(tabulate<float>([](int i) { return float(i) / 2; }, count));
    int *cells = array_of(seed), *out = allocate(count);
    for (int step = 0; step < 20; step++) {
        increment<<<grid, threads>>>(cells);
        sample<<<2 * grid, threads>>>(places, cells, out, count);
    }
    REQUIRE(holds(out, [](int i) { return seed(i / 2) + 20; }, count));
}

// Under `auto` over PCIe, a gather from anywhere in changing data never reads it in place.
// SCENARIO random_gather: with SPLIT=auto SIM_LINK=pcie SIM_SLOWDOWN=1000;
//   gather(in) 0: shared view
void random_gather() {
    int *indices = array_of(shuffled), *in = array_of(seed), *out = allocate(length);
    for (int step = 0; step < 30; step++) {
        overwrite(indices, tabulate([=](int i) { return shuffled(i + step); }, length));
        increment<<<grid, threads>>>(in);
        gather<<<grid, threads>>>(indices, in, out);
    }
    REQUIRE(array_is(out, [](int i) { return seed(shuffled(i + 29)) + 31; }));
}

// SCENARIO random_gather_always: split gather; gather(in) 0: shared view
void random_gather_always() { random_gather(); }

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {SCENARIO(scatters),
                         SCENARIO(scatters_over_pcie),
                         SCENARIO(scatters_with_broken_link),
                         SCENARIO(scatters_with_broken_pages),
                         SCENARIO(scatters_with_few_peers),
                         SCENARIO(scatters_checked),
                         SCENARIO(copies_stay_in_place),
                         SCENARIO(atomics_gather_pages),
                         SCENARIO(pages_come_home),
                         SCENARIO(beyond_one_device),
                         SCENARIO(home_work_beyond_one_device),
                         SCENARIO(queue),
                         SCENARIO(queue_over_pcie),
                         SCENARIO(queue_without_peers),
                         SCENARIO(queue_with_broken_link),
                         SCENARIO(queue_checked),
                         SCENARIO(queue_with_refused_partition),
                         SCENARIO(queue_in_managed_memory),
                         SCENARIO(queue_in_pool),
                         SCENARIO(last_block_with_variable),
                         SCENARIO(linked_list),
                         SCENARIO(rows_behind_pointers),
                         SCENARIO(rows_beside_pool),
                         SCENARIO(pointers_to_sums),
                         SCENARIO(pointers_to_fresh_pages),
                         SCENARIO(rows_of_no_argument),
                         SCENARIO(atomics_in_pinned_memory),
                         SCENARIO(more_threads_than_cells),
                         SCENARIO(random_gather),
                         SCENARIO(random_gather_always)});
}
