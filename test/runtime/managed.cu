// Managed and mapped memory, whose one copy the devices share with the host.
//
// RUN: gpupart-nvcc --sim -std=c++17 %s -o %t
// RUN: %python -m runtime.check %s %t
#include <algorithm>
#include <atomic>
#include <numeric>

#include "Inputs/scenarios.h"

template <typename T = int>
T* managed(std::size_t count = n) {
    T* pointer = nullptr;
    OK(cudaMallocManaged(&pointer, count * sizeof(T)));
    std::fill_n(pointer, count, T());
    return pointer;
}

int* pinned(std::size_t count = n) {
    int* pointer = nullptr;
    OK(cudaHostAlloc(&pointer, count * sizeof(int), cudaHostAllocDefault));
    std::fill_n(pointer, count, 0);
    return pointer;
}

void host_touches(int* host, int* device) {
    int *a = spread(), *b = allocate();
    mirror<<<blocks, threads>>>(a, device);
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < n; i++) host[i] += 1;
    mirror<<<blocks, threads>>>(device, a);
    mirror<<<blocks, threads>>>(a, device);
    mirror<<<blocks, threads>>>(device, b);
    REQUIRE(holds(b, [](int i) { return seed(n - 1 - i) + 6; }));
}

// SCENARIO small: split mirror
// SCENARIO small: with CHECK=1; split mirror
// SCENARIO small: with SIM_FAIL_KERNEL=mirror SIM_FAIL_LAUNCH=6-7; split mirror
// SCENARIO small: with SIM_FAIL_KERNEL=mirror SIM_FAIL_LAUNCH=5-6; some mirror 4: refused
// SCENARIO small: with SIM_SHARING=limited; some mirror 1: not every GPU can share
void small() {
    int* data = managed();
    host_touches(data, data);
    OK(cudaFree(data));
}

// SCENARIO mapped: split mirror
// SCENARIO mapped: with CHECK=1; split mirror
void mapped() {
    int *host = pinned(), *device = nullptr;
    OK(cudaHostGetDevicePointer(&device, host, 0));
    host_touches(host, device);
    OK(cudaFreeHost(host));
}

// SCENARIO registered: split mirror
// SCENARIO registered: with SIM_SHARING=limited; some mirror 1: not every GPU can share
void registered() {
    alignas(4096) static int host[1024];
    int* device = nullptr;
    OK(cudaHostRegister(host, sizeof host, cudaHostRegisterMapped));
    OK(cudaHostGetDevicePointer(&device, host, 0));
    host_touches(host, device);
    OK(cudaHostUnregister(host));
}

struct Control {
    int factor, sum, most, found;
};

__global__ void survey(const int* in, Control* control) {
    const int i = thread_index();
    if (i >= n) return;
    atomicAdd(&control->sum, in[i] * control->factor);
    if (in[i] == control->factor) control->found = i;
}

void survey_often(Control* control) {
    const int* in = spread();
    const Ints values = tabulate(mirrored(1));
    for (const int place : {900, 10, 500}) {
        *control = {values[place], 7, 0, -1};
        survey<<<blocks, threads>>>(in, control);
        survey<<<blocks, threads>>>(in, control);
        OK(cudaStreamSynchronize(nullptr));
        const int sum = std::accumulate(values.begin(), values.end(), 0);
        REQUIRE(control->sum == 7 + 2 * sum * values[place] && control->found == place);
    }
}

// One struct holds a parameter, a sum and a flag.
// SCENARIO scalars: split survey; fetched:survey <= 6 * 3 * 8
// SCENARIO scalars: with CHECK=1; split survey
void scalars() { survey_often(managed<Control>(1)); }

// SCENARIO mapped_scalars: split survey; fetched:survey <= 6 * 3 * 8
void mapped_scalars() { survey_often(reinterpret_cast<Control*>(pinned())); }

__global__ void count_from(int first, int* total) {
    if (thread_index() >= first) atomicAdd(total, 1);
}

// SCENARIO sum_without_home: split count_from
void sum_without_home() {
    int* total = managed(1);
    *total = 5;
    count_from<<<blocks, threads>>>(600, total);
    OK(cudaDeviceSynchronize());
    REQUIRE(*total == 5 + blocks * threads - 600);
}

__global__ void count_and_look(int* total, int* seen) {
    atomicAdd(total, 1);
    if (thread_index() == n) *seen = *total > 0;
}

// SCENARIO sum_that_is_read: home count_and_look: accessed in another way
void sum_that_is_read() {
    int *total = managed(1), *seen = managed(1);
    count_and_look<<<blocks, threads>>>(total, seen);
    OK(cudaDeviceSynchronize());
    REQUIRE(*total == blocks * threads && *seen == 1);
}

__global__ void first_of_block(const int* in, int* partials) {
    if (threadIdx.x == 0) partials[blockIdx.x] = in[thread_index()];
}

// Only the partials of the managed array pass through home.
// SCENARIO partials: split first_of_block; fetched:first_of_block == 4 * 12 * 4
void partials() {
    const int* in = spread();
    OK(cudaDeviceSynchronize());
    cudaStream_t stream = new_stream();
    cudaEvent_t event = new_event();
    static std::atomic<int> seen_by_callback;
    for (int* out : {managed(blocks), pinned(blocks)}) {
        const auto run = [&] {
            out[blocks - 1] = 0;
            first_of_block<<<blocks, threads, 0, stream>>>(in, out);
        };
        const int last = mirrored(1)((blocks - 1) * threads);
        run();
        OK(cudaEventRecord(event, stream));
        OK(cudaEventSynchronize(event));
        REQUIRE(out[blocks - 1] == last);
        run();
        while (cudaStreamQuery(stream) == cudaErrorNotReady) cudaGetLastError();
        REQUIRE(out[blocks - 1] == last);
        run();
        const auto look = [](void* at) { seen_by_callback = *static_cast<int*>(at); };
        OK(cudaLaunchHostFunc(stream, look, out + blocks - 1));
        OK(cudaStreamSynchronize(stream));
        REQUIRE(seen_by_callback == last);
        run();
        int copy = 0;
        OK(cudaMemcpyAsync(&copy, out + blocks - 1, sizeof copy, cudaMemcpyDefault, stream));
        OK(cudaStreamSynchronize(stream));
        REQUIRE(copy == last);
    }
}

__global__ void shift_in_place(int* data) {
    const int i = thread_index();
    if (i + threads < n) data[i] = data[i + threads];
}

// SCENARIO race: home shift_in_place: which is a race
void race() { shift_in_place<<<blocks, threads>>>(managed(1 << 16)); }

/// Each of four GPUs gets two pages of a field.
constexpr int field = 1 << 17, field_blocks = field / 256;
constexpr std::size_t field_bytes = field * sizeof(int);

__global__ void smooth(const int* in, int* out) {
    const int i = thread_index();
    if (i > 0 && i < field - 1) out[i] = in[i - 1] + in[i + 1] - in[i];
}

int* ramp() {
    int* values = managed(field);
    std::iota(values, values + field, 0);
    return values;
}

/// Smoothing leaves a ramp as it is.
void smooth_twice(int* a, int* b) {
    smooth<<<field_blocks, 256>>>(a, b);
    smooth<<<field_blocks, 256>>>(b, a);
}

bool is_ramp(const int* values) {
    OK(cudaDeviceSynchronize());
    return Ints(values, values + field) == tabulate([](int i) { return i; }, field);
}

int attribute_of(const int* values, int quarter, cudaMemRangeAttribute attribute) {
    int value = 0;
    OK(cudaMemRangeGetAttribute(&value, sizeof value, attribute, values + quarter * field / 4,
                                field_bytes / 4));
    return value;
}

#if CUDART_VERSION < 13000
int place(int gpu) { return gpu; }
void prefetch(const int* values, int gpu) { OK(cudaMemPrefetchAsync(values, field_bytes, gpu)); }
#else
cudaMemLocation place(int gpu) {
    return {gpu == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, gpu};
}
void prefetch(const int* values, int gpu) {
    OK(cudaMemPrefetchAsync(values, field_bytes, place(gpu), 0));
}
#endif

// SCENARIO fields: split smooth; moved == 0
// SCENARIO fields: with CHECK=1; split smooth
// SCENARIO fields: with SIM_GPUS=2; split smooth
// SCENARIO fields: with SIM_FAIL_KERNEL=smooth SIM_FAIL_LAUNCH=6-7; split smooth
void fields() {
    int *a = ramp(), *b = ramp(), *plain = allocate(field);
    cudaStream_t stream = new_stream(cudaStreamDefault);
    OK(cudaStreamAttachMemAsync(stream, b));
    OK(cudaStreamAttachMemAsync(stream, a, field_bytes, cudaMemAttachGlobal));
    smooth_twice(a, b);
    OK(cudaMemcpyAsync(plain, a, field_bytes, cudaMemcpyDefault, stream));
    OK(cudaMemsetAsync(a + 1, 0, field_bytes - 8, stream));
    smooth_twice(b, a);
    REQUIRE(is_ramp(a) && holds(plain, [](int i) { return i; }, field));
    a[field / 2] += 1;
    smooth<<<field_blocks, 256>>>(a, b);
    OK(cudaFree(a));
    OK(cudaDeviceSynchronize());
    REQUIRE(b[field / 2 - 1] == field / 2 && b[field / 2] == field / 2 - 1);
}

// The pages move once, and the program's prefetches do not take them home.
// SCENARIO pages: with SIM_GPUS=4; split smooth; prefetched_bytes == 2 * 3 * 131072
void pages() {
    int *a = ramp(), *b = ramp();
    for (int step = 0; step < 3; step++) {
        prefetch(a, 0);
        smooth_twice(a, b);
        REQUIRE(is_ramp(a));
    }
    prefetch(b, cudaCpuDeviceId);
    REQUIRE(attribute_of(b, 1, cudaMemRangeAttributeLastPrefetchLocation) == cudaCpuDeviceId);
    smooth_twice(a, b);
    for (const int* each : {a, b}) {
        for (int gpu = 0; gpu < 4; gpu++) {
            REQUIRE(attribute_of(each, gpu, cudaMemRangeAttributePreferredLocation) == gpu);
            REQUIRE(attribute_of(each, gpu, cudaMemRangeAttributeLastPrefetchLocation) == gpu);
        }
    }
}

__global__ void sum_rows(const int* in, float* partials) {
    float sum = 0;
    for (int i = thread_index(); i < field; i += gridDim.x * blockDim.x) sum += float(in[i] % 3);
    partials[thread_index()] = sum;
}

// Cut by its blocks, the sum would read most of the field from other GPUs. Only halos are.
// SCENARIO ordered_sum: with SIM_GPUS=4; split smooth sum_rows; remote_bytes == 4 * 6 * 4
void ordered_sum() {
    int *a = ramp(), *b = ramp();
    float* partials = reinterpret_cast<float*>(pinned(256));
    for (int step = 0; step < 2; step++) {
        smooth_twice(a, b);
        sum_rows<<<8, 32>>>(a, partials);
    }
    REQUIRE(is_ramp(a) && std::accumulate(partials, partials + 256, 0.0) == field - 1);
}

// SCENARIO own_advice: with SIM_GPUS=4; split smooth
void own_advice() {
    int *a = ramp(), *b = ramp();
    OK(cudaMemAdvise(a, field_bytes, cudaMemAdviseSetPreferredLocation, place(0)));
    OK(cudaMemAdvise(b, field_bytes, cudaMemAdviseSetPreferredLocation, place(cudaCpuDeviceId)));
    smooth_twice(a, b);
    REQUIRE(is_ramp(a));
    REQUIRE(attribute_of(a, 3, cudaMemRangeAttributePreferredLocation) == 0);
    REQUIRE(attribute_of(a, 3, cudaMemRangeAttributeLastPrefetchLocation) == 3);
    REQUIRE(attribute_of(b, 3, cudaMemRangeAttributePreferredLocation) == cudaCpuDeviceId);
    REQUIRE(attribute_of(b, 3, cudaMemRangeAttributeLastPrefetchLocation) == cudaInvalidDeviceId);
}

__global__ void gather(const int* table, const int* places, int* out) {
    const int i = thread_index();
    out[i] = table[places[i]];
}

// SCENARIO table: with SIM_GPUS=4; split gather; prefetched_bytes == 3 * 524288 + 2 * 3 * 131072
void table() {
    int *values = ramp(), *places = ramp(), *out = managed(field);
    for (int step = 0; step < 2; step++) gather<<<field_blocks, 256>>>(values, places, out);
    REQUIRE(is_ramp(out) && attribute_of(values, 0, cudaMemRangeAttributeReadMostly) == 1);
    REQUIRE(attribute_of(places, 0, cudaMemRangeAttributeReadMostly) == 0);
}

__global__ void smooth_alone(const int* in, int* out) {
    for (int i = threadIdx.x; i < field; i += blockDim.x) out[i] = in[i];
}

// SCENARIO pages_go_home: with SIM_GPUS=4; prefetched_bytes == 2 * 2 * 3 * 131072
void pages_go_home() {
    int *a = ramp(), *b = ramp();
    smooth_twice(a, b);
    smooth_alone<<<1, 256>>>(a, b);
    REQUIRE(is_ramp(b) && attribute_of(a, 3, cudaMemRangeAttributePreferredLocation) == 0);
}

__global__ void tally(const int* in, int* bins) { atomicAdd(&bins[in[thread_index()] / 2], 1); }

// SCENARIO histogram: split smooth tally
void histogram() {
    int *a = ramp(), *b = ramp();
    smooth_twice(a, b);
    tally<<<field_blocks, 256>>>(a, b);
    OK(cudaDeviceSynchronize());
    REQUIRE(b[7] == 9 && b[field / 2 - 1] == field / 2 + 1 && b[field - 2] == field - 2);
}

constexpr int long_table = 4 * field, block_stride = field / 32;

/// Looks like long work, though it stops after a few entries.
__global__ void search(const int* table, const int* starts, int* places) {
    int place = 0;
    while (place < long_table && table[place] != starts[blockIdx.x]) place++;
    places[std::size_t(blockIdx.x) * block_stride] = place;
}

__global__ void search_and_scatter(const int* table, const int* starts, int* places) {
    int place = 0;
    while (place < long_table && table[place] != starts[blockIdx.x]) place++;
    places[place] = 1;
}

void search_often(const int* table, int* places, bool scatters) {
    const int* starts = upload(Ints(32, 0));
    for (int i = 0; i < 40; i++)
        (scatters ? search_and_scatter : search)<<<32, 1>>>(table, starts, places);
    OK(cudaDeviceSynchronize());
    REQUIRE(places[0] == int(scatters));
}

// SCENARIO pays: with SPLIT=auto SIM_GPUS=4; 1 <= prefetched_bytes
void pays() { search_often(managed(long_table), managed(field), false); }

// SCENARIO fight: with SPLIT=auto SIM_PEER=off; home search_and_scatter: take the pages
void fight() { search_often(managed(long_table), managed(long_table), true); }

// SCENARIO host_link: with SPLIT=auto SIM_GPUS=4; home search: lies in the host's memory
void host_link() { search_often(pinned(long_table), managed(field), false); }

int main(int argc, char** argv) {
    return run_scenario(
        argc, argv,
        {SCENARIO(small), SCENARIO(mapped), SCENARIO(registered), SCENARIO(scalars),
         SCENARIO(mapped_scalars), SCENARIO(sum_without_home), SCENARIO(sum_that_is_read),
         SCENARIO(partials), SCENARIO(race), SCENARIO(fields), SCENARIO(pages),
         SCENARIO(ordered_sum), SCENARIO(own_advice), SCENARIO(table), SCENARIO(pages_go_home),
         SCENARIO(histogram), SCENARIO(pays), SCENARIO(fight), SCENARIO(host_link)});
}
