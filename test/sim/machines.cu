// The settings, fresh memory, and the count of bytes between GPUs.
//
// RUN: %alone
// RUN: env GPUPART_SIM_STATS=%t.json %t bytes_between_gpus
// RUN: FileCheck %s --check-prefix=STATS < %t.json
// RUN: %t
// RUN: %t planted | FileCheck %s

#include "Inputs/scenario.h"
#include "runtime/exec/base/observer.h"

constexpr int n = 64;
constexpr size_t bytes = n * sizeof(int);

__global__ void spread(int* out, const int* in) { out[threadIdx.x] = in[threadIdx.x / 4]; }

SCENARIO(four_gpus_unless_told_otherwise) { EXPECT_EQ(gpu_count(), 4); }

SCENARIO(as_many_gpus_as_devices) {
    setenv("GPUPART_DEVICES", "7", 1);
    EXPECT_EQ(gpu_count(), 7);
}

SCENARIO(sixty_four_gpus_pass_data_round) {
    setenv("GPUPART_DEVICES", "2", 1);
    simulate("GPUS", "64");
    EXPECT_EQ(gpu_count(), 64);
    int* last = allocate_on(0, n);
    OK(cudaMemset(last, 0xff, bytes));
    for (int number = 1; number < 64; ++number) {
        int* next = allocate_on(number, n);
        OK(cudaMemcpyPeer(next, number, last, number - 1, bytes));
        last = next;
    }
    EXPECT(holds_only(last, n, -1));
    FAILS(cudaSetDevice(64), cudaErrorInvalidDevice);
}

SCENARIO(another_home) {
    simulate("HOME", "2");
    void* memory = nullptr;
    cudaPointerAttributes attributes{};
    OK(cudaMalloc(&memory, 1));
    OK(cudaPointerGetAttributes(&attributes, memory));
    EXPECT_EQ(attributes.device, 2);
}

SCENARIO(an_unavailable_gpu) {
    simulate("UNAVAILABLE", "1");
    FAILS(cudaSetDevice(1), cudaErrorDevicesUnavailable);
    OK(cudaSetDevice(2));
}

SCENARIO(fewer_peers) {
    simulate("MAX_PEERS", "1");
    OK(cudaDeviceEnablePeerAccess(1, 0));
    FAILS(cudaDeviceEnablePeerAccess(2, 0), cudaErrorTooManyPeers);
}

SCENARIO(a_memory_limit_for_each_gpu) {
    simulate("MEMORY", "1K");
    size_t free = 0, total = 0;
    void* more = nullptr;
    allocate_on<char>(1, 1024);
    char* most = allocate_on<char>(0, 1000);
    OK(cudaMemGetInfo(&free, &total));
    EXPECT(free == 24 && total == 1024);
    FAILS(cudaMalloc(&more, 25), cudaErrorMemoryAllocation);
    OK(cudaFree(most));
    OK(cudaMalloc(&more, 1024));
}

SCENARIO(the_third_allocation_fails) {
    simulate("FAIL_ALLOCATION", "3");
    for (int k = 1; k <= 4; ++k) {
        void* memory = nullptr;
        use(k);
        EXPECT_EQ(cudaMalloc(&memory, 1), k == 3 ? cudaErrorMemoryAllocation : cudaSuccess);
    }
}

SCENARIO(other_processes_hold_memory) {
    simulate("MEMORY", "1K");
    simulate("TAKEN", "1:1000");
    void* more = nullptr;
    allocate_on<char>(0, 1024);
    allocate_on<char>(1, 24);
    FAILS(cudaMalloc(&more, 1), cudaErrorMemoryAllocation);
}

SCENARIO(a_kernel_needs_memory_when_it_is_first_launched) {
    simulate("MEMORY", "1K");
    simulate("CODE_SIZE", "512");
    int *data = allocate_on(0, n), *more = allocate_on(0, n + n);
    spread<<<1, 1>>>(data, data);
    EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
    OK(cudaFree(more));
    for (int i = 0; i < 2; ++i) spread<<<1, 1>>>(data, data);
    OK(cudaGetLastError());
}

SCENARIO(some_launches_fail) {
    simulate("FAIL_LAUNCH", "2-3");
    int* data = allocate_on(0, n);
    for (int k = 1; k <= 4; ++k) {
        spread<<<1, 1>>>(data, data);
        EXPECT_EQ(cudaGetLastError(),
                  k == 2 || k == 3 ? cudaErrorLaunchOutOfResources : cudaSuccess);
    }
}

/// The routes that carry a word between GPUs 0 and 1: a copy, a load and a store, up and then down.
static std::vector<int> working_routes(const char* broken) {
    simulate("BREAK", broken);
    int* ends[] = {allocate_on(0, 4), allocate_on(1, 4)};
    std::vector<int> working;
    for (int number = 0; number < 2; ++number) {
        use(number);
        OK(cudaDeviceEnablePeerAccess(1 - number, 0));
        OK(cudaMemset(ends[number], 0, 4 * sizeof(int)));
        OK(cudaMemset(ends[number], 1, sizeof(int)));
        OK(cudaDeviceSynchronize());
    }
    for (int from = 0; from < 2; ++from) {
        int* to = ends[1 - from];
        OK(cudaMemcpyPeer(to + 1, 1 - from, ends[from], from, sizeof(int)));
        for (int place : {2, 3}) {
            use(place == 2 ? 1 - from : from);
            spread<<<1, 1>>>(to + place, ends[from]);
            OK(cudaDeviceSynchronize());
        }
        for (int word : fetch(to + 1, 3)) working.push_back(word == 0x01010101);
    }
    return working;
}

SCENARIO(only_loads_break) { EXPECT((working_routes("loads") == std::vector{1, 0, 1, 1, 0, 1})); }

SCENARIO(only_one_direction_breaks) {
    EXPECT((working_routes("down") == std::vector{1, 1, 1, 0, 0, 0}));
}

SCENARIO(two_means_break_one_way) {
    EXPECT((working_routes("copies,stores,up") == std::vector{0, 1, 0, 1, 1, 1}));
}

SCENARIO(only_pages_break) { EXPECT((working_routes("pages") == std::vector(6, 1))); }

SCENARIO(fresh_memory_is_zero_on_one_gpu_and_different_on_the_others) {
    std::vector<std::vector<int>> seen;
    for (int number = 0; number < 4; ++number) {
        std::vector<int> fresh = fetch(allocate_on(number, n), n);
        EXPECT_EQ(std::count(fresh.begin(), fresh.end(), 0), number == 1 ? n : 0);
        EXPECT_EQ(std::count(seen.begin(), seen.end(), fresh), 0);
        seen.push_back(fresh);
    }
}

static void start_with(const char* name, const char* wrong, const char* right) {
    simulate(name, planted ? wrong : right);
    EXPECT(gpu_count() > 0);
}

// CHECK-LABEL: == too_many_gpus
// CHECK-NEXT: GPUPART_SIM_GPUS is '65': set it to a whole number from 1 to 64.
FAULT(too_many_gpus) { start_with("GPUS", "65", "1"); }

// CHECK-LABEL: == a_home_that_does_not_exist
// CHECK-NEXT: GPUPART_SIM_HOME is '4': set it to a whole number from 0 to 3.
FAULT(a_home_that_does_not_exist) { start_with("HOME", "4", "3"); }

// CHECK-LABEL: == not_a_size
// CHECK-NEXT: GPUPART_SIM_MEMORY is '1.5G': set it to a number of bytes, such as
FAULT(not_a_size) { start_with("MEMORY", "1.5G", "1T"); }

// CHECK-LABEL: == not_a_choice
// CHECK-NEXT: GPUPART_SIM_PEER is 'yes': set it to on or off or broken.
FAULT(not_a_choice) { start_with("PEER", "yes", "on"); }

// CHECK-LABEL: == not_a_route
// CHECK-NEXT: GPUPART_SIM_BREAK is 'loads,left': set it to some of copies, loads, stores,
FAULT(not_a_route) { start_with("BREAK", "loads,left", "loads,up"); }

// CHECK-LABEL: == not_a_gpu_and_percentage
// CHECK-NEXT: GPUPART_SIM_BUSY is '1:100': set it to a GPU from 0 to 3, a colon and a percentage
FAULT(not_a_gpu_and_percentage) { start_with("BUSY", "1:100", "1:99"); }

// CHECK-LABEL: == not_a_range
// CHECK-NEXT: GPUPART_SIM_FAIL_LAUNCH is '3-2': set it to a whole number from 1 upwards, or a range
FAULT(not_a_range) { start_with("FAIL_LAUNCH", "3-2", "2-3"); }

// CHECK-LABEL: == a_misspelt_name
// CHECK-NEXT: GPUPART_SIM_GPU is not a setting of the simulator
FAULT(a_misspelt_name) { start_with(planted ? "GPU" : "GPUS", "2", "2"); }

// A kernel's access to a peer counts each byte once. Copies within a GPU or with the host do not count.
// STATS: "gpus": 4,
// STATS-NEXT: "peer_bytes": 320,
// STATS-NEXT: "copied_bytes": 256,
// STATS-NEXT: "accessed_bytes": 64,
// STATS-NEXT: "remote_atomics": 0,
// STATS-NEXT: "launches": 1,
// STATS-NEXT: "checked_launches": 0{{$}}
// CHECK-LABEL: == bytes_between_gpus
// CHECK-NEXT: the runtime counted 321 bytes between GPUs, but 320 crossed: 256 in copies and 64 in kernels
FAULT(bytes_between_gpus) {
    int *a = allocate_on(0, n), *b = allocate_on(1, n), *c = allocate_on(1, n);
    OK(cudaMemcpy(b, a, bytes, cudaMemcpyDefault));
    OK(cudaMemcpy(c, b, bytes, cudaMemcpyDefault));
    OK(cudaDeviceEnablePeerAccess(0, 0));
    spread<<<1, n>>>(c, a);
    EXPECT_EQ(fetch(c, n).back(), fetch(a, n)[n / 4 - 1]);
    gpupart::exec::traffic_observer(planted ? 321 : 320);
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
