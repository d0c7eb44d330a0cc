// Kernels that load their pointers and sizes from device memory.
//
// RUN: gpupart-nvcc --sim -std=c++17 %s -o %t
// RUN: %python -m runtime.check %s %t
//
// Several devices on one GPU share its copy of a variable.
// DEFINE: %{sliced} = env GPUPART_SPLIT=always GPUPART_SIM_GPUS=2 GPUPART_DEVICES=6 GPUPART_CHECK=1 %t
// RUN: %{sliced} in_struct
// RUN: %{sliced} in_constant
// RUN: %{sliced} in_variables
// RUN: %{sliced} struct_behind_variable
//
// RUN: env GPUPART_SPLIT=always GPUPART_CHECK=1 %t nested 2>&1 | FileCheck %s
// RUN: env GPUPART_SPLIT=always GPUPART_CHECK=1 %t in_constant 2>&1 | FileCheck %s
// CHECK: check passed: 20 split launches
//
// In a time loop the arrays go out and come back once, which is at most 2 * 744 * 4 bytes for each,
// and each step moves a halo of 3 * 2 * 4 bytes.
#include <utility>

#include "Inputs/scenarios.h"

constexpr int steps = 20;

__host__ __device__ void smooth_at(const int* in, int* out, int i, int count) {
    if (i > 0 && i < count - 1) out[i] = (in[i - 1] + 2 * in[i] + in[i + 1]) % 1009;
}

Ints smoothed(int times, int count = n) {
    Ints now = tabulate(seed), next = now;
    for (; times > 0; times--, now.swap(next))
        for (int i = 0; i < n; i++) smooth_at(now.data(), next.data(), i, count);
    return now;
}

template <typename T>
T* upload_one(const T& value) {
    return upload(std::vector<T>{value});
}

struct Fields {
    int* in;
    int count;
    int* out;
    int* spare;
};

Fields new_fields() { return {seeded(), n, seeded(), nullptr}; }

__global__ void smooth(const Fields* fields) {
    smooth_at(fields->in, fields->out, thread_index(), fields->count);
}

// SCENARIO in_struct: split smooth; moved <= 4 * 744 * 4 + 20 * 24 + 24; mirror_reads == 0; plans <= 6
void in_struct() {
    const Fields forth = new_fields(), back = {forth.out, n, forth.in, nullptr};
    Fields* both[] = {upload_one(forth), upload_one(back)};
    for (int step = 0; step < steps; step++) smooth<<<blocks, threads>>>(both[step % 2]);
    REQUIRE(download(forth.in) == smoothed(steps));
    const Fields seen = download(both[0], 1)[0];
    REQUIRE(seen.in == forth.in && seen.out == forth.out);
}

// SCENARIO uploaded_each_step: split smooth; moved <= 4 * 744 * 4 + 20 * 36 + 24; mirror_reads == 0
void uploaded_each_step() {
    Fields fields = new_fields(), *on_device = allocate<Fields>(1);
    cudaStream_t stream = new_stream();
    for (int step = 0; step < steps; step++, std::swap(fields.in, fields.out)) {
        OK(cudaMemcpyAsync(on_device, &fields, sizeof fields, cudaMemcpyHostToDevice, stream));
        smooth<<<blocks, threads, 0, stream>>>(on_device);
    }
    OK(cudaStreamSynchronize(stream));
    REQUIRE(download(fields.in) == smoothed(steps));
}

// Pinned memory may change until the copy has its turn.
// SCENARIO uploaded_from_pinned: split smooth; mirror_reads == 1
void uploaded_from_pinned() {
    static Fields fields = new_fields();
    Fields *pinned = nullptr, *on_device = upload_one(new_fields());
    OK(cudaMallocHost(&pinned, sizeof fields));
    *pinned = new_fields();
    cudaStream_t stream = new_stream();
    OK(cudaLaunchHostFunc(stream, [](void* to) { *static_cast<Fields*>(to) = fields; }, pinned));
    OK(cudaMemcpyAsync(on_device, pinned, sizeof fields, cudaMemcpyHostToDevice, stream));
    smooth<<<blocks, threads, 0, stream>>>(on_device);
    OK(cudaStreamSynchronize(stream));
    REQUIRE(download(fields.out) == smoothed(1));
}

// SCENARIO changed_by_copies: split smooth
void changed_by_copies() {
    const Fields first = new_fields(), second = new_fields(), third = new_fields();
    Fields* on_device = upload_one(first);
    smooth<<<blocks, threads>>>(on_device);
    OK(cudaMemcpy(on_device, upload_one(second), sizeof second, cudaMemcpyDeviceToDevice));
    smooth<<<blocks, threads>>>(on_device);
    OK(cudaMemcpy(static_cast<void*>(&on_device->out), static_cast<const void*>(&third.out),
                  sizeof(int*), cudaMemcpyHostToDevice));
    smooth<<<blocks, threads>>>(on_device);
    for (const Fields& each : {first, second, third}) REQUIRE(download(each.out) == smoothed(1));

    OK(cudaMemset(third.out, 0, bytes));
    OK(cudaMemset(&on_device->count, 0, sizeof(int)));
    smooth<<<blocks, threads>>>(on_device);
    REQUIRE(download(third.out) == Ints(n));
}

__global__ void swap_fields(Fields* fields) {
    int* const in = fields->in;
    fields->in = fields->out;
    fields->out = in;
}

// SCENARIO swapped_by_kernel: split smooth; moved <= 4 * 744 * 4 + 20 * 24 + 24
void swapped_by_kernel() {
    const Fields fields = new_fields();
    Fields* on_device = upload_one(fields);
    for (int step = 0; step < steps; step++) {
        smooth<<<blocks, threads>>>(on_device);
        swap_fields<<<1, 1>>>(on_device);
    }
    REQUIRE(download(fields.in) == smoothed(steps));
}

__global__ void construct(Fields* fields, int* in, int* out) {
    if (thread_index() == 0) *fields = {in, n, out, nullptr};
}

// SCENARIO built_by_kernel: split smooth; mirror_reads == 1
void built_by_kernel() {
    const Fields fields = new_fields();
    Fields* on_device = allocate<Fields>(1);
    construct<<<blocks, threads>>>(on_device, fields.in, fields.out);
    for (int step = 0; step < steps; step++) smooth<<<blocks, threads>>>(on_device);
    REQUIRE(download(fields.out) == smoothed(1));
}

__global__ void hidden_swap(Fields** all) {
    if (thread_index() != 0) return;
    Fields* const fields = all[thread_index()];
    int* const in = fields->in;
    fields->in = fields->out;
    fields->out = in;
}

// SCENARIO swapped_by_foreign_work: split smooth
// SCENARIO swapped_by_foreign_work: with VIEW=0; split smooth; home hidden_swap: loaded from memory
void swapped_by_foreign_work() {
    const Fields fields = new_fields();
    Fields *on_device = upload_one(fields), **all = upload_one(on_device);
    for (int step = 0; step < 4; step++) {
        smooth<<<blocks, threads>>>(on_device);
        hidden_swap<<<1, 1>>>(all);
    }
    REQUIRE(download(fields.in) == smoothed(4));
}

__global__ void copy_fields(const Fields* from, Fields* to) { to[blockIdx.x] = *from; }

// Every device reads the struct as data, in turns with the kernel that follows its pointers.
// SCENARIO read_as_data: split smooth copy_fields
void read_as_data() {
    const Fields fields = new_fields();
    Fields *on_device = upload_one(fields), *copies = allocate<Fields>(blocks);
    for (int step = 0; step < 3; step++) {
        OK(cudaMemset(fields.out + 1, 0, bytes - 2 * sizeof(int)));
        smooth<<<blocks, threads>>>(on_device);
        copy_fields<<<blocks, 1>>>(on_device, copies);
        REQUIRE(download(fields.out) == smoothed(1));
        for (const Fields& copy : download(copies, blocks))
            REQUIRE(copy.in == fields.in && copy.out == fields.out);
    }
}

__global__ void smooth_and_peek(const Fields* fields, const long long* words, long long* seen) {
    smooth_at(fields->in, fields->out, thread_index(), n);
    if (thread_index() == n - 1) *seen = words[0];
}

// SCENARIO read_through_alias: home smooth_and_peek: may cover the place in memory
void read_through_alias() {
    const Fields fields = new_fields();
    Fields* on_device = upload_one(fields);
    long long* seen = allocate<long long>(1);
    smooth_and_peek<<<blocks, threads>>>(on_device, reinterpret_cast<long long*>(on_device), seen);
    REQUIRE(download(seen, 1)[0] == reinterpret_cast<long long>(fields.in));
}

__global__ void redirect(const Fields* fields, int** same, int** other) {
    if (thread_index() != n - 1) return;
    *same = *other;
    fields->in[0] = 7;
}

// SCENARIO written_through_alias: home redirect: may overwrite a pointer
void written_through_alias() {
    const Fields fields = new_fields();
    Fields* on_device = upload_one(fields);
    int* other = spread();
    redirect<<<blocks, threads>>>(on_device, &on_device->in, upload_one(other));
    REQUIRE(download(other)[0] == 7 && holds(fields.in, seed));
}

__global__ void add_twice(const Fields* fields, int* same, int* equal) {
    const int i = thread_index();
    if (i >= n) return;
    fields->in[i] += 1;
    same[i] *= 2;
    equal[i] = same == fields->in;
}

// SCENARIO aliases_argument: split add_twice
void aliases_argument() {
    const Fields fields = new_fields();
    add_twice<<<blocks, threads>>>(upload_one(fields), fields.in, fields.out);
    REQUIRE(holds(fields.in, [](int i) { return 2 * (seed(i) + 1); }));
    REQUIRE(download(fields.out) == Ints(n, 1));
}

__global__ void optional(const Fields* fields, const Fields* extra, bool adds) {
    const int i = thread_index();
    if (i >= n) return;
    int value = fields->in[i];
    if (adds) value += fields->spare[i];
    if (extra && extra->spare) value += extra->spare[i];
    fields->out[i] = value;
}

// SCENARIO not_followed: split optional
void not_followed() {
    Fields fields = new_fields(), extra = new_fields();
    int* const freed = allocate();
    OK(cudaFree(freed));
    for (int* spare : {static_cast<int*>(nullptr), reinterpret_cast<int*>(0x123457), freed}) {
        fields.spare = spare;
        optional<<<blocks, threads>>>(upload_one(fields), spare ? upload_one(extra) : nullptr,
                                      false);
        REQUIRE(holds(fields.out, seed));
    }
    fields.spare = extra.spare = seeded();
    optional<<<blocks, threads>>>(upload_one(fields), upload_one(extra), true);
    REQUIRE(holds(fields.out, [](int i) { return 3 * seed(i); }));
}

struct Array {
    int size;
    int* data;

    __device__ int& operator[](int i) const { return data[i]; }
};

struct Solver {
    int weights[3];
    Array levels[2];
    const Fields* fields;
    int changes;

    __device__ void step(int i, int now) {
        if (i == 0 || i >= levels[now].size - 1) return;
        int sum = 0;
        for (int k = 0; k < 3; k++) sum += weights[k] * levels[now][i + k - 1];
        levels[1 - now][i] = sum % 1009;
        if (fields->in[i] == 0) atomicAdd(&changes, 1);
    }
};

__global__ void solve(Solver* solver, int step) { solver->step(thread_index(), step & 1); }

// SCENARIO nested: split solve; moved <= 5 * 744 * 4 + 20 * 36 + 120; mirror_reads == 0
void nested() {
    Fields fields = new_fields();
    OK(cudaMemset(fields.in, 0, bytes));
    const Solver solver{{1, 2, 1}, {{n, seeded()}, {n, seeded()}}, upload_one(fields), 0};
    Solver* on_device = upload_one(solver);
    for (int step = 0; step < steps; step++) solve<<<blocks, threads>>>(on_device, step);
    REQUIRE(download(solver.levels[0].data) == smoothed(steps));
    REQUIRE(download(on_device, 1)[0].changes == steps * (n - 2));
}

__global__ void on_copies(const Fields* fields, const Solver* solver, int which) {
    const Fields own = *fields;
    const Solver whole = *solver;
    const int i = thread_index();
    if (i < own.count) own.out[i] = whole.weights[which] * own.in[i] + whole.levels[1][i];
}

// SCENARIO copied_into_locals: split on_copies; moved <= 3 * 744 * 4 + 300
void copied_into_locals() {
    const Fields fields = new_fields();
    const Solver solver{{1, 2, 3}, {{}, {n, seeded()}}, nullptr, 0};
    on_copies<<<blocks, threads>>>(upload_one(fields), upload_one(solver), 2);
    REQUIRE(holds(fields.out, [](int i) { return 4 * seed(i); }));
}

__global__ void redirect_after_copy(Solver* solver, int* other, int which) {
    if (thread_index() != n - 1) return;
    const Solver before = *solver;
    solver->levels[0].size = 0;
    other[before.levels[0].size] = before.weights[which];
}

// The copy keeps the size that the kernel then overwrites.
// SCENARIO copied_then_changed: split redirect_after_copy
void copied_then_changed() {
    int* other = spread();
    redirect_after_copy<<<blocks, threads>>>(upload_one(Solver{{1, 2, 3}, {{500}}}), other, 2);
    REQUIRE(download(other)[500] == 3);
}

struct Levels {
    int* in;
    int count;
    int* out;
    int gap, *unused;
    int last;
};

__constant__ Levels levels;

__global__ void smooth_levels() {
    smooth_at(levels.in, levels.out, thread_index(), levels.count + levels.gap + levels.last);
}

__global__ void touch(int* values) {
    if (thread_index() < n) values[thread_index()] %= 1009;
}

// SCENARIO in_constant: split smooth_levels touch; moved <= 4 * 744 * 4 + 10 * 24 + 10 * 3 * 32 + 24;
//   mirror_reads == 0
void in_constant() {
    Levels now{seeded(), n - 3, seeded(), 1, nullptr, 2};
    for (int step = 0; step < steps / 2; step++) {
        OK(cudaMemcpyToSymbol(levels, &now, sizeof now));
        smooth_levels<<<blocks, threads>>>();
        std::swap(now.in, now.out);
        touch<<<blocks, threads>>>(now.in);
    }
    REQUIRE(download(now.in) == smoothed(steps / 2));
    OK(cudaMemcpyFromSymbol(&now, levels, sizeof now));
    REQUIRE(download(now.out) == smoothed(steps / 2));
}

__device__ int* buffers[2];
__device__ int length = n;

__global__ void smooth_buffers(int step) {
    smooth_at(buffers[step % 2], buffers[(step + 1) % 2], thread_index(), length);
}

// SCENARIO in_variables: split smooth_buffers; moved <= 4 * 744 * 4 + 20 * 24 + 48; mirror_reads == 1
void in_variables() {
    int* both[] = {seeded(), seeded()};
    // The arrays are distributed before they are reached from a variable.
    touch<<<blocks, threads>>>(both[0]);
    OK(cudaMemcpyToSymbol(buffers, static_cast<const void*>(both), sizeof both));
    for (int step = 0; step < steps; step++) smooth_buffers<<<blocks, threads>>>(step);
    touch<<<blocks, threads>>>(both[0]);
    REQUIRE(download(both[0]) == smoothed(steps));
}

__device__ Fields* current;

__global__ void clear_spare() {
    if (thread_index() < n) current->spare[thread_index()] = 0;
}

// SCENARIO struct_behind_variable: split clear_spare smooth
void struct_behind_variable() {
    Fields fields = new_fields();
    fields.spare = seeded();
    Fields* on_device = upload_one(fields);
    OK(cudaMemcpyToSymbol(current, static_cast<const void*>(&on_device), sizeof(Fields*)));
    smooth<<<blocks, threads>>>(on_device);
    clear_spare<<<blocks, threads>>>();
    OK(cudaMemset(fields.out + 1, 0, bytes - 2 * sizeof(int)));
    smooth<<<blocks, threads>>>(on_device);
    REQUIRE(download(fields.out) == smoothed(1) && download(fields.spare) == Ints(n));
}

__global__ void sum_three(int* const* table) {
    const int i = thread_index();
    if (i >= n) return;
    int sum = 0;
    for (int k = 0; k < 3; k++) sum += table[k][i];
    table[3][i] = sum;
}

__global__ void copy_entry(int* const* table, int from, int to) {
    if (thread_index() < n) table[to][thread_index()] = table[from][thread_index()];
}

__global__ void raise_all(int* const* table, int count) {
    for (int k = 0; k < count && thread_index() < n; k++) table[k][thread_index()]++;
}

// SCENARIO tables: split sum_three raise_all; some copy_entry 1: does not point into a known
void tables() {
    const auto table = tabulate<int*>([](int) { return seeded(); }, 20);
    int** on_device = upload(table);
    sum_three<<<blocks, threads>>>(on_device);
    raise_all<<<blocks, threads>>>(on_device, 4);
    copy_entry<<<blocks, threads>>>(on_device, 3, 11);
    copy_entry<<<blocks, threads>>>(on_device, 11, 19);
    REQUIRE(holds(table[19], [](int i) { return 3 * seed(i) + 1; }) && holds(table[4], seed));
}

__global__ void smooth_level(const Array* all, int level) {
    smooth_at(all[level].data, all[level + 1].data, thread_index(), all[level].size);
}

// SCENARIO table_of_structs: split smooth_level; moved <= 3 * 744 * 4 + 100
void table_of_structs() {
    const std::vector<Array> all = {{0, nullptr}, {n, seeded()}, {0, seeded()}};
    smooth_level<<<blocks, threads>>>(upload(all), 1);
    REQUIRE(download(all[2].data) == smoothed(1));
}

struct Shape {
    int width, height;
};

__global__ void add_rows(const int* in, int* out, const Shape* shape, const int* rows) {
    const int x = threadIdx.x, y = blockIdx.x;
    if (x < shape->width && y < shape->height - 1 && y < *rows)
        out[y * shape->width + x] += in[(y + 1) * shape->width + x];
}

// SCENARIO sizes: split add_rows; moved <= 3 * 750 * 4 + 100; mirror_reads == 0
void sizes() {
    int *in = seeded(), *out = seeded(), *rows = upload_one(20);
    Shape* shape = upload_one(Shape{50, 20});
    for (int step = 0; step < steps; step++) add_rows<<<20, threads>>>(in, out, shape, rows);
    REQUIRE(holds(out, [](int i) { return seed(i) + (i < n - 50 ? steps * seed(i + 50) : 0); }));
}

__global__ void count_rows(int* rows, int step) { *rows = step % 2 ? 20 : 10; }

// The number of rows is unknown, but the width is not.
// SCENARIO computed_size: split add_rows; mirror_reads <= 4
void computed_size() {
    int *in = seeded(), *out = seeded(), *rows = allocate(1);
    Shape* shape = upload_one(Shape{50, 20});
    for (int step = 0; step < 100; step++) {
        count_rows<<<1, 1>>>(rows, step);
        add_rows<<<20, threads>>>(in, out, shape, rows);
    }
    REQUIRE(holds(out, [](int i) {
        return seed(i) + (i < n - 50 ? (i < 500 ? 100 : 50) * seed(i + 50) : 0);
    }));
}

struct Clock {
    int width, step, last;
};

__global__ void tick(Clock* clock) { clock->step++; }

__global__ void until_last(const int* in, int* out, const Clock* clock) {
    const int x = threadIdx.x, y = blockIdx.x;
    if (clock->step < clock->last && y > 0)
        out[y * clock->width + x] = in[(y - 1) * clock->width + x];
}

/// Each step moves all rows down by one, after `prepare` has advanced the clock.
template <typename Prepare>
void check_shifts(int rows, Prepare prepare) {
    constexpr int width = 512;
    int *in = seeded(rows * width), *out = seeded(rows * width);
    Clock* const clock = upload_one(Clock{width, 0, 100});
    for (int step = 0; step < 8; step++, std::swap(in, out)) {
        prepare(clock);
        until_last<<<rows, width>>>(in, out, clock);
    }
    const Ints last = download(in + std::ptrdiff_t{rows - 1} * width, width);
    REQUIRE(last == tabulate([&](int x) { return seed((rows - 9) * width + x); }, width));
}

// The fallback does without the step, but still knows the width.
// SCENARIO computed_beside_size: split until_last; mirror_reads <= 3; moved <= 2 * 48 * 2048 + 30 * 2048
void computed_beside_size() {
    check_shifts(64, [](Clock* clock) { tick<<<1, 1>>>(clock); });
}

// The fallback would move megabytes, so after one trial the launches wait for the width.
// SCENARIO dear_fallback: with SIM_PEER=off INSPECT=0; split until_last; mirror_reads == 7
void dear_fallback() {
    Clock* pinned = nullptr;
    OK(cudaMallocHost(&pinned, sizeof *pinned));
    *pinned = {512, 0, 100};
    check_shifts(256, [=](Clock* clock) {
        OK(cudaMemcpyAsync(clock, pinned, sizeof *clock, cudaMemcpyHostToDevice));
    });
}

// SCENARIO size_after_foreign_work: split add_rows; mirror_reads == 2 * 5
void size_after_foreign_work() {
    int *in = seeded(), *out = seeded(), *rows = upload_one(20);
    Shape* shape = upload_one(Shape{50, 20});
    Fields** all = upload_one(upload_one(Fields{}));
    for (int step = 0; step < 50; step++) {
        if (step % 10 == 0) hidden_swap<<<1, 1>>>(all);
        add_rows<<<20, threads>>>(in, out, shape, rows);
    }
    REQUIRE(holds(out, [](int i) { return seed(i) + (i < n - 50 ? 50 * seed(i + 50) : 0); }));
}

__global__ void shift_by(const int* in, int* out, const int* distance, int* same) {
    if (thread_index() != n - 1) return;
    *same = 900;
    *out = in[*distance];
}

// SCENARIO size_written_by_launch: split shift_by
void size_written_by_launch() {
    int *distance = upload_one(1), *out = allocate(1);
    shift_by<<<blocks, threads>>>(seeded(), out, distance, distance);
    REQUIRE(download(out, 1)[0] == seed(900));
}

// The host changes the size without a call.
// SCENARIO size_in_managed_memory: split add_rows; mirror_reads == 1
void size_in_managed_memory() {
    int *in = seeded(), *out = seeded(), *rows = nullptr;
    OK(cudaMallocManaged(&rows, sizeof(int)));
    Shape* shape = upload_one(Shape{50, 20});
    for (const int count : {1, 20}) {
        *rows = count;
        add_rows<<<20, threads>>>(in, out, shape, rows);
        OK(cudaDeviceSynchronize());
    }
    REQUIRE(holds(out, [](int i) { return seed(i) + (i < 50 ? 2 : i < n - 50) * seed(i + 50); }));
}

// SCENARIO struct_in_managed_memory: split smooth; mirror_reads == 1
// SCENARIO struct_in_managed_memory: with SIM_SHARING=limited; home smooth: was not known at the launch
void struct_in_managed_memory() {
    Fields* fields = nullptr;
    OK(cudaMallocManaged(&fields, sizeof(Fields)));
    for (int step = 0; step < 2; step++) {
        *fields = new_fields();
        smooth<<<blocks, threads>>>(fields);
        OK(cudaDeviceSynchronize());
        REQUIRE(download(fields->out) == smoothed(1));
    }
}

__global__ void scale(const Fields* fields) {
    for (int i = thread_index(); i < fields->count; i += gridDim.x * blockDim.x)
        fields->out[i] = 2 * fields->in[i];
}

// SCENARIO grid_stride: split scale smooth; moved <= 3 * 744 * 4 + 20 * 24 + 24
void grid_stride() {
    const Fields fields = new_fields();
    Fields *forth = upload_one(fields),
           *back = upload_one(Fields{fields.out, n, fields.in, nullptr});
    for (int step = 0; step < steps; step++) {
        scale<<<4, threads>>>(forth);
        smooth<<<blocks, threads>>>(back);
    }
    Ints in = tabulate(seed), out;
    for (int step = 0; step < steps; step++) {
        out = tabulate([&](int i) { return 2 * in[i]; });
        for (int i = 0; i < n; i++) smooth_at(out.data(), in.data(), i, n);
    }
    REQUIRE(download(fields.in) == in);
}

// The struct and its arrays are carved from one paged allocation.
// SCENARIO in_arena: split smooth; mirror_reads == 1
void in_arena() {
    constexpr std::ptrdiff_t part = 1 << 20;
    int* arena = allocate(3 * part);
    const Fields fields{arena, n, arena + part, nullptr};
    Fields* on_device = reinterpret_cast<Fields*>(arena + 3 * part - 64);
    for (int* each : {fields.in, fields.out})
        OK(cudaMemcpy(each, tabulate(seed).data(), bytes, cudaMemcpyHostToDevice));
    for (int step = 0; step < steps; step++) {
        const Fields now = step % 2 ? Fields{fields.out, n, fields.in, nullptr} : fields;
        OK(cudaMemcpy(on_device, &now, sizeof now, cudaMemcpyHostToDevice));
        smooth<<<blocks, threads>>>(on_device);
    }
    REQUIRE(download(fields.in) == smoothed(steps));
}

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {SCENARIO(in_struct),
                         SCENARIO(uploaded_each_step),
                         SCENARIO(uploaded_from_pinned),
                         SCENARIO(changed_by_copies),
                         SCENARIO(swapped_by_kernel),
                         SCENARIO(built_by_kernel),
                         SCENARIO(swapped_by_foreign_work),
                         SCENARIO(read_as_data),
                         SCENARIO(read_through_alias),
                         SCENARIO(written_through_alias),
                         SCENARIO(aliases_argument),
                         SCENARIO(not_followed),
                         SCENARIO(nested),
                         SCENARIO(copied_into_locals),
                         SCENARIO(copied_then_changed),
                         SCENARIO(size_after_foreign_work),
                         SCENARIO(in_constant),
                         SCENARIO(in_variables),
                         SCENARIO(struct_behind_variable),
                         SCENARIO(tables),
                         SCENARIO(table_of_structs),
                         SCENARIO(sizes),
                         SCENARIO(computed_size),
                         SCENARIO(computed_beside_size),
                         SCENARIO(dear_fallback),
                         SCENARIO(size_written_by_launch),
                         SCENARIO(size_in_managed_memory),
                         SCENARIO(struct_in_managed_memory),
                         SCENARIO(grid_stride),
                         SCENARIO(in_arena)});
}
