// Programs that are right on one GPU only by its habits: races that it hides, stores that it never
// tears, and pointers that lie outside their arrays.
//
// RUN: gpupart-nvcc --sim -std=c++17 -O2 %s -o %t
// RUN: %python -m runtime.check %s %t
//
// RUN: env GPUPART_SPLIT=always %t reduces_in_place 2>&1 | FileCheck %s
#include <cstdint>

#include "Inputs/scenarios.h"

// CHECK: gpupart: {{.*}}hazards.cu:[[@LINE+10]]: one block writes bytes of 'sums' that another reads at {{.*}}hazards.cu:[[@LINE+6]], which is a race. Such launches of 'sum_blocks' run on one GPU
// CHECK-NEXT: ok
__global__ void sum_blocks(const int* values, int* sums, int count) {
    __shared__ int parts[threads];
    int sum = 0;
    for (int i = thread_index(); i < count; i += int(gridDim.x * blockDim.x))
        sum += values[i];  // This line is the read.
    parts[threadIdx.x] = sum;
    __syncthreads();
    for (int k = 1; threadIdx.x == 0 && k < threads; k++) sum += parts[k];
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

int sum_of_seeds() {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += seed(i);
    return sum;
}

// SCENARIO reduces_in_place: some sum_blocks 1: which is a race
void reduces_in_place() {
    int *a = seeded(), *b = allocate();
    sum_blocks<<<blocks, threads>>>(a, b, n);
    for (int* each : {a, a, a}) {
        OK(cudaMemcpy(each, tabulate(seed).data(), bytes, cudaMemcpyHostToDevice));
        sum_blocks<<<blocks / 2, threads>>>(each, each, n);
    }
    sum_blocks<<<1, threads>>>(a, a, blocks / 2);
    sum_blocks<<<1, threads>>>(b, b, blocks);
    REQUIRE(download(a, 1) == Ints{sum_of_seeds()} && download(b, 1) == download(a, 1));
}

__global__ void accumulate(int* a) {
    const int i = blockIdx.x;
    if (i > 0) a[i] += a[i - 1];
}

__global__ void accumulate_columns(int* a, int width) {
    const int x = blockIdx.x, y = blockIdx.y;
    if (y > 0) a[y * width + x] += a[(y - 1) * width + x];
}

// The simulator runs blocks in order, as the program wrongly takes a GPU to do. A cut along x would
// not part the blocks of a column, but the launch has a race all the same.
// SCENARIO relies_on_order: simulated; home accumulate: race; home accumulate_columns: race
void relies_on_order() {
    int *a = upload(Ints(n, 1)), *b = upload(Ints(n, 1));
    accumulate<<<n, 1>>>(a);
    accumulate_columns<<<dim3(n / 4, 4), 1>>>(b, n / 4);
    REQUIRE(holds(a, [](int i) { return i + 1; }));
    REQUIRE(holds(b, [](int i) { return i / (n / 4) + 1; }));
}

__global__ void sum_warps(int* a) {
    __shared__ int parts[32];
    const int lane = int(threadIdx.x % 32), warp = int(threadIdx.x / 32);
    int sum = a[thread_index()];
    for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0U, sum, by);
    if (lane == 0) parts[warp] = sum;
    __syncthreads();
    for (int k = 1; k < threads / 32; k++) sum += parts[k];
    if (warp == 0 && lane == 0) a[blockIdx.x] = sum;
}

__global__ void first_of_tile(int* a, int width) {
    const int value = a[(blockIdx.y * blockDim.y + threadIdx.y) * width + thread_index()];
    __syncthreads();
    if (threadIdx.y * blockDim.x + threadIdx.x == 0) a[blockIdx.y * gridDim.x + blockIdx.x] = value;
}

__global__ void rotate(int* a, int count) {
    const int next = a[(thread_index() + 1) % count];
    __syncthreads();
    a[thread_index()] = next;
}

// No box is exact for these guards and subscripts, but single threads show the races.
// SCENARIO races_of_single_threads: simulated; home sum_warps: race; home first_of_tile: race;
//     home rotate: race
void races_of_single_threads() {
    int *a = seeded(), *b = seeded(), *c = seeded();
    sum_warps<<<n / threads, threads>>>(a);
    int sum = 0;
    for (const int part : download(a, n / threads)) sum += part;
    for (int i = n / threads * threads; i < n; i++) sum += seed(i);
    REQUIRE(sum == sum_of_seeds());
    first_of_tile<<<dim3(2, 4), dim3(4, 2)>>>(b, 8);
    REQUIRE(download(b, 3) == (Ints{seed(0), seed(4), seed(16)}));
    rotate<<<4, 8>>>(c, 32);
    REQUIRE(download(c, 32)[7] == seed(8) && download(c, 32)[31] == seed(1));
}

struct Particle {
    int place, speed, force;
};

__global__ void push(Particle* particles, int count) {
    const int i = thread_index();
    if (i < 1 || i >= count - 1) return;
    const Particle left = particles[i - 1], right = particles[i + 1];
    particles[i].force = right.place - left.place;
}

__global__ void relax_loaded(int* a, int colour) {
    const int i = thread_index();
    if (i < 1 || i >= n - 1) return;
    const int sum = a[i - 1] + a[i + 1];
    if (i % 2 == colour) a[i] = sum;
}

// SCENARIO unused_values_do_not_race: split push relax_loaded
void unused_values_do_not_race() {
    std::vector<Particle> start(n);
    for (int i = 0; i < n; i++) start[i].place = 3 * i;
    Particle* particles = upload(start);
    push<<<blocks, threads>>>(particles, n);
    REQUIRE(download(particles, n)[n / 2].force == 6);
    int* a = upload(Ints(n, 1));
    relax_loaded<<<blocks, threads>>>(a, 1);
    REQUIRE(holds(a, [](int i) { return i % 2 == 1 && i < n - 1 ? 2 : 1; }));
}

__global__ void relax(int* a, int colour) {
    const int i = 2 * thread_index() + colour;
    if (i > 0 && i < n - 1) a[i] = a[i - 1] + a[i + 1];
}

__global__ void relax_marked(int* a, const int* marks) {
    const int i = thread_index();
    if (i > 0 && i < n - 1 && marks[i]) a[i] = a[i - 1] + a[i + 1];
}

// SCENARIO red_and_black: split relax relax_marked
void red_and_black() {
    int* a = upload(Ints(n, 1));
    relax<<<blocks / 2, threads>>>(a, 1);
    relax_marked<<<blocks, threads>>>(a, upload(tabulate([](int i) { return i % 2 == 0; })));
    Ints expected(n, 1);
    for (const int first : {1, 2}) {
        for (int i = first; i < n - 1; i += 2) expected[i] = expected[i - 1] + expected[i + 1];
    }
    REQUIRE(download(a) == expected);
}

/// The two threads that find a match. Their values share no byte that is not zero.
constexpr int first_finder = 3, last_finder = n - 2;
__host__ __device__ int value_of(int finder) { return finder == first_finder ? 0x11 : 0x2200; }

int* matches() {
    return upload(tabulate([](int i) { return i == first_finder || i == last_finder; }));
}

bool was_stored(long long value) {
    return value == value_of(first_finder) || value == value_of(last_finder);
}

struct Found {
    long long wide;
    short narrow;
    bool flag, other_flag;
};

__global__ void note_fields(const int* match, Found* found) {
    const int i = thread_index();
    if (i >= n || !match[i]) return;
    Found& result = found[match[i]];
    result.wide = value_of(i);
    result.narrow = short(value_of(i));
    if (i == first_finder) result.flag = true;
    if (i == last_finder) result.other_flag = true;
}

// SCENARIO fields_stay_whole: split note_fields
void fields_stay_whole() {
    Found* found = upload(std::vector<Found>(3));
    note_fields<<<blocks, threads>>>(matches(), found);
    const Found result = download(found, 3)[1];
    REQUIRE(was_stored(result.wide) && was_stored(result.narrow));
    REQUIRE(result.flag && result.other_flag);
}

__global__ void note_pair(const int* match, int2* pair) {
    const int i = thread_index();
    if (i < n && match[i]) *pair = make_int2(i == first_finder, i == last_finder);
}

// SCENARIO vectors_stay_whole: split note_pair
void vectors_stay_whole() {
    int2* pair = upload(std::vector<int2>(1));
    note_pair<<<blocks, threads>>>(matches(), pair);
    const int2 result = download(pair, 1)[0];
    REQUIRE(result.x + result.y == 1);
}

__global__ void note_apart(const int* match, int* value, char* flag) {
    const int i = thread_index();
    if (i >= n || !match[i]) return;
    *value = value_of(i);
    *flag = 1;
}

__global__ void note_anywhere(const int* match, int* values, char* flags) {
    const int i = thread_index();
    if (i >= n || !match[i]) return;
    values[match[i]] = value_of(i);
    flags[match[i]] = 1;
}

// SCENARIO arguments_stay_whole: peers; split note_apart note_anywhere
// SCENARIO arguments_stay_whole: with VIEW=0; split note_apart;
//   home note_anywhere: stores of unequal size
void arguments_stay_whole() {
    int* words = upload(Ints(4));
    note_apart<<<blocks, threads>>>(matches(), words + 2, reinterpret_cast<char*>(words + 3));
    note_anywhere<<<blocks, threads>>>(matches(), words, reinterpret_cast<char*>(words));
    const Ints result = download(words, 4);
    REQUIRE(result[0] == 0x100 && was_stored(result[1]) && was_stored(result[2]) && result[3] == 1);
}

__global__ void gather(const int* in, const std::intptr_t* index, int* out) {
    const int i = thread_index();
    if (i < n) out[i] = in[index[i]];
}

__global__ void scatter(const int* in, const std::intptr_t* index, int* out) {
    const int i = thread_index();
    if (i < n) out[index[i]] = in[i];
}

std::intptr_t elements_between(const int* from, const int* to) {
    return (std::intptr_t(to) - std::intptr_t(from)) / std::intptr_t(sizeof(int));
}

/// The subscripts that lead from `base` to each element of `array`.
std::intptr_t* subscripts(const int* base, const int* array) {
    return upload(
        tabulate<std::intptr_t>([&](int i) { return elements_between(base, array) + i; }));
}

// SCENARIO base_in_a_neighbour: home gather: 'in' may lie outside its allocation;
//   home scatter: 'out' may lie outside its allocation
void base_in_a_neighbour() {
    int *below = seeded(), *array = spread(), *above = seeded(), *out = allocate();
    for (int* base : {below + 100, below + n, above + 1, above - 40}) {
        gather<<<blocks, threads>>>(base, subscripts(base, array), out);
        REQUIRE(holds(out, mirrored(1)));
        mirror<<<blocks, threads>>>(below, array);
    }
    scatter<<<blocks, threads>>>(below, subscripts(above + 7, array), above + 7);
    REQUIRE(holds(array, seed) && holds(above, seed));
}

__global__ void add_batch(const int* base, std::intptr_t stride, const int* wanted, int* out) {
    const int i = thread_index();
    if (i >= n || !wanted[i]) return;
    out[blockIdx.y * n + i] = base[blockIdx.y * stride + i];
}

// SCENARIO stride_between_allocations: home add_batch: 'base' may lie outside its allocation
void stride_between_allocations() {
    int *first = seeded(), *second = spread(), *out = allocate(2L * n);
    add_batch<<<dim3(blocks, 2), threads>>>(first, elements_between(first, second),
                                            upload(Ints(n, 1)), out);
    REQUIRE(holds(out, seed) && holds(out + n, mirrored(1)));
}

// A copy or a kernel has shown that these pointers are the pool's own.
// SCENARIO carved_arrays: split gather
void carved_arrays() {
    int *pool = allocate(3L * n), *copied = pool + n, *computed = copied + n, *out = allocate();
    OK(cudaMemcpy(copied, tabulate(seed).data(), bytes, cudaMemcpyHostToDevice));
    mirror<<<blocks, threads>>>(copied, computed);
    gather<<<blocks, threads>>>(copied, subscripts(copied, copied), out);
    REQUIRE(holds(out, seed));
    gather<<<blocks, threads>>>(computed, subscripts(computed, computed), out);
    REQUIRE(holds(out, mirrored(1)));
    int* counted_from_one = spread() - 1;
    gather<<<blocks, threads>>>(counted_from_one, subscripts(out, out + 1), out);
    REQUIRE(holds(out, mirrored(1)));
}

void require_refusal(cudaError_t result, int line) {
    require_result(result, cudaErrorInvalidValue, line);
    require_result(cudaGetLastError(), cudaErrorInvalidValue, line);
}
#define REFUSED(...) require_refusal((__VA_ARGS__), __LINE__)

// SCENARIO copies_past_the_end: split mirror
void copies_past_the_end() {
    for (const int count : {n, (4 << 20) / 4 + 1, (4 << 20) / 4}) {
        const std::size_t size = count * sizeof(int);
        int *a = seeded(count), *longer = seeded(count + 1);
        mirror<<<blocks, threads>>>(longer, a);
        const Ints before = download(a, count);
        Ints host(count + 1);
        REFUSED(cudaMemcpy(a, host.data(), size + 1, cudaMemcpyHostToDevice));
        REFUSED(cudaMemcpyAsync(host.data(), a + 1, size, cudaMemcpyDefault, new_stream()));
        REFUSED(cudaMemcpy(a, longer, size + 4, cudaMemcpyDeviceToDevice));
        REFUSED(cudaMemcpy(longer, a, size + 4, cudaMemcpyDeviceToDevice));
        REFUSED(cudaMemset(a + count - 1, 0, 5));
        REFUSED(cudaMemset2D(a + count - 3, 8, 0, 8, 2));
        REFUSED(cudaMemcpy2D(a + count - 3, 8, host.data(), 8, 8, 2, cudaMemcpyHostToDevice));
        if (count > n) REFUSED(cudaMemset(a - 1, 0, 8));
        OK(cudaMemset(a + count, 0, 0));
        REQUIRE(download(a, count) == before && host == Ints(count + 1));
    }
    void* rows = nullptr;
    std::size_t pitch = 0;
    OK(cudaMallocPitch(&rows, &pitch, 100, 3));
    OK(cudaMemset(rows, 0, 3 * pitch));
    REFUSED(cudaMemset2D(rows, pitch, 0, 100, 4));
    REFUSED(cudaMemset(static_cast<char*>(rows) + 3 * pitch + 8, 0, 1));
}

int main(int argc, char** argv) {
    return run_scenario(
        argc, argv,
        {SCENARIO(reduces_in_place), SCENARIO(relies_on_order), SCENARIO(red_and_black),
         SCENARIO(races_of_single_threads), SCENARIO(unused_values_do_not_race),
         SCENARIO(fields_stay_whole), SCENARIO(vectors_stay_whole), SCENARIO(arguments_stay_whole),
         SCENARIO(base_in_a_neighbour), SCENARIO(stride_between_allocations),
         SCENARIO(carved_arrays), SCENARIO(copies_past_the_end)});
}
