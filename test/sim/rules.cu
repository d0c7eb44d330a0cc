// CUDA's rules for several GPUs, and for the order of work.
//
// RUN: %alone
// RUN: %t
// RUN: %t planted | FileCheck %s

#include <thread>

#include "Inputs/scenario.h"

constexpr int n = 64;
constexpr size_t bytes = n * sizeof(int);

__global__ void fill(int* out, int value) { out[threadIdx.x] = value; }
__global__ void copy(int* out, const int* in) { out[threadIdx.x] = in[threadIdx.x]; }
__global__ void count(int* total) { atomicAdd(total, 1); }
__global__ void fail() { __trap(); }

static void needs_peers() {
    needs_gpus(2);
    int forth = 0, back = 0;
    OK(cudaDeviceCanAccessPeer(&forth, 0, 1));
    OK(cudaDeviceCanAccessPeer(&back, 1, 0));
    if (forth == 0 || back == 0) std::exit(skipped_status);
}

static int* filled_on(int number, int value) {
    int* memory = allocate_on(number, n);
    fill<<<1, n>>>(memory, value);
    OK(cudaDeviceSynchronize());
    return memory;
}

// Streams and events belong to a device.

// CHECK-LABEL: == a_launch_needs_a_stream_of_the_current_device
// CHECK-NEXT: kernel 'fill' is launched into stream 1 of GPU 1 while the current device is GPU 0
FAULT(a_launch_needs_a_stream_of_the_current_device) {
    int* a = allocate_on(1, n);
    cudaStream_t stream = stream_on(1);
    if (planted) use(0);
    fill<<<1, n, 0, stream>>>(a, 1);
    EXPECT(holds_only(a, n, 1));
}

SCENARIO(a_copy_may_use_a_stream_of_any_device) {
    int *a = filled_on(0, 1), *b = allocate_on(0, n);
    cudaStream_t stream = stream_on(1);
    use(0);
    OK(cudaMemcpyAsync(b, a, bytes, cudaMemcpyDeviceToDevice, stream));
    EXPECT(holds_only(b, n, 1));
}

// CHECK-LABEL: == an_event_is_recorded_on_its_own_device
// CHECK-NEXT: cudaEventRecord records an event of GPU 0 in stream 1 of GPU 1
FAULT(an_event_is_recorded_on_its_own_device) {
    cudaEvent_t event = event_on(planted ? 0 : 1);
    OK(cudaEventRecord(event, stream_on(1)));
}

SCENARIO(an_event_can_be_awaited_from_any_device) {
    cudaEvent_t event = event_on(0);
    OK(cudaEventRecord(event));
    OK(cudaStreamWaitEvent(stream_on(1), event));
    OK(cudaEventSynchronize(event));
    OK(cudaEventQuery(event));
}

// CHECK-LABEL: == elapsed_time_needs_one_device
// CHECK-NEXT: cudaEventElapsedTime on GPU 1 compares an event of GPU 0 with one of GPU 1
FAULT(elapsed_time_needs_one_device) {
    cudaEvent_t start = event_on(0);
    OK(cudaEventRecord(start));
    cudaEvent_t end = event_on(planted ? 1 : 0);
    OK(cudaEventRecord(end));
    OK(cudaEventSynchronize(end));
    float time = -1;
    OK(cudaEventElapsedTime(&time, start, end));
    EXPECT(time >= 0);
}

// CHECK-LABEL: == a_destroyed_stream_is_gone
// CHECK-NEXT: cudaStreamSynchronize on GPU 0 is given stream {{.*}}, which was destroyed or never made
FAULT(a_destroyed_stream_is_gone) {
    cudaStream_t stream = stream_on(0);
    if (planted) OK(cudaStreamDestroy(stream));
    OK(cudaStreamSynchronize(stream));
}

// What orders work, and what does not.

// CHECK-LABEL: == a_wait_takes_the_event_as_it_is
// CHECK-NEXT: race: kernel 'copy' in stream 2 of GPU 0 reads {{.*}}, which kernel 'fill' in stream 1
FAULT(a_wait_takes_the_event_as_it_is) {
    int *a = allocate_on(0, n), *b = allocate_on(0, n);
    cudaStream_t first = stream_on(0), second = stream_on(0);
    cudaEvent_t event = event_on(0);
    OK(cudaEventQuery(event));
    OK(cudaStreamWaitEvent(second, event));
    fill<<<1, n, 0, first>>>(a, 1);
    OK(cudaEventRecord(event, first));
    if (!planted) OK(cudaStreamWaitEvent(second, event));
    copy<<<1, n, 0, second>>>(b, a);
    EXPECT(holds_only(b, n, 1));
}

// CHECK-LABEL: == an_event_covers_only_earlier_work
// CHECK-NEXT: race: kernel 'copy' in stream 2 of GPU 0 reads {{.*}}, which kernel 'fill' in stream 1
FAULT(an_event_covers_only_earlier_work) {
    int *a = allocate_on(0, n), *b = allocate_on(0, n);
    cudaStream_t first = stream_on(0), second = stream_on(0);
    cudaEvent_t event = event_on(0);
    OK(cudaEventRecord(event, first));
    fill<<<1, n, 0, first>>>(a, 1);
    if (!planted) OK(cudaEventRecord(event, first));
    OK(cudaStreamWaitEvent(second, event));
    copy<<<1, n, 0, second>>>(b, a);
    EXPECT(holds_only(b, n, 1));
}

SCENARIO(order_passes_through_an_idle_stream) {
    int *a = allocate_on(0, n), *b = allocate_on(0, n);
    cudaStream_t between = stream_on(1), first = stream_on(0), last = stream_on(0);
    cudaEvent_t passed = event_on(1), filled = event_on(0);
    fill<<<1, n, 0, first>>>(a, 1);
    OK(cudaEventRecord(filled, first));
    OK(cudaStreamWaitEvent(between, filled));
    OK(cudaEventRecord(passed, between));
    OK(cudaStreamWaitEvent(last, passed));
    copy<<<1, n, 0, last>>>(b, a);
    EXPECT(holds_only(b, n, 1));
}

// CHECK-LABEL: == default_streams_of_two_devices_are_unordered
// CHECK-NEXT: race: cudaMemcpyPeerAsync in the default stream of GPU 1 reads {{.*}}, which kernel 'fill' in the default stream of GPU 0 writes
FAULT(default_streams_of_two_devices_are_unordered) {
    int *b = allocate_on(1, n), *a = allocate_on(0, n);
    fill<<<1, n>>>(a, 1);
    if (!planted) OK(cudaDeviceSynchronize());
    use(1);
    OK(cudaMemcpyPeerAsync(b, gpu(1), a, gpu(0), bytes));
    EXPECT(holds_only(b, n, 1));
}

// CHECK-LABEL: == the_legacy_stream_orders_only_blocking_streams
// CHECK-NEXT: race: kernel 'copy' in stream 1 of GPU 0 reads {{.*}}, which kernel 'fill' in the default stream
FAULT(the_legacy_stream_orders_only_blocking_streams) {
    int *a = allocate_on(0, n), *b = allocate_on(0, n);
    cudaStream_t stream = stream_on(0, planted ? cudaStreamNonBlocking : cudaStreamDefault);
    fill<<<1, n>>>(a, 1);
    copy<<<1, n, 0, stream>>>(b, a);
    fill<<<1, n>>>(a, 2);
    EXPECT(holds_only(b, n, 1));
}

// CHECK-LABEL: == the_per_thread_stream_orders_only_the_legacy_stream
// CHECK-NEXT: race: kernel 'copy' in stream 1 of GPU 0 reads {{.*}}, which kernel 'fill' in a per-thread stream
FAULT(the_per_thread_stream_orders_only_the_legacy_stream) {
    int *a = allocate_on(0, n), *b = allocate_on(0, n);
    fill<<<1, n, 0, cudaStreamPerThread>>>(a, 1);
    copy<<<1, n, 0, planted ? stream_on(0, cudaStreamDefault) : cudaStreamLegacy>>>(b, a);
    EXPECT(holds_only(b, n, 1));
}

// CHECK-LABEL: == a_device_synchronises_only_itself
// CHECK-NEXT: race: cudaMemcpy in the default stream of GPU 0 reads {{.*}}, which kernel 'fill' in the default stream of GPU 1
FAULT(a_device_synchronises_only_itself) {
    int *a = allocate_on(1, n), value = 0;
    fill<<<1, n>>>(a, 1);
    use(planted ? 0 : 1);
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(&value, a, sizeof value, cudaMemcpyDeviceToHost));
    EXPECT_EQ(value, 1);
}

// CHECK-LABEL: == only_the_blocking_peer_copy_orders_its_target
// CHECK-NEXT: race: kernel 'copy' in the default stream of GPU 1 reads {{.*}}, which cudaMemcpyPeerAsync in the default stream of GPU 0 writes
FAULT(only_the_blocking_peer_copy_orders_its_target) {
    int *b = allocate_on(1, n), *c = allocate_on(1, n), *a = allocate_on(0, n);
    fill<<<1, n>>>(a, 1);
    OK(planted ? cudaMemcpyPeerAsync(b, gpu(1), a, gpu(0), bytes)
               : cudaMemcpyPeer(b, gpu(1), a, gpu(0), bytes));
    use(1);
    copy<<<1, n>>>(c, b);
    EXPECT(holds_only(c, n, 1));
}

template <typename Write>
static void read_in_another_stream(Write write) {
    int *a = allocate_on(0, n), *b = allocate_on(0, n);
    cudaStream_t stream = stream_on(0);
    write(a);
    if (!planted) OK(cudaStreamSynchronize(nullptr));
    copy<<<1, n, 0, stream>>>(b, a);
    EXPECT(holds_only(b, n, 0));
}

// CHECK-LABEL: == a_copy_from_pageable_memory_may_return_early
// CHECK-NEXT: race: kernel 'copy' {{.*}}, which cudaMemcpy in the default stream of GPU 0 writes
FAULT(a_copy_from_pageable_memory_may_return_early) {
    int zeros[n] = {};
    read_in_another_stream([&](int* a) { OK(cudaMemcpy(a, zeros, bytes, cudaMemcpyDefault)); });
}

// CHECK-LABEL: == a_copy_on_the_device_does_not_block
// CHECK-NEXT: race: kernel 'copy' {{.*}}, which cudaMemcpy in the default stream of GPU 0 writes
FAULT(a_copy_on_the_device_does_not_block) {
    int* zeros = filled_on(0, 0);
    read_in_another_stream([&](int* a) { OK(cudaMemcpy(a, zeros, bytes, cudaMemcpyDefault)); });
}

// CHECK-LABEL: == a_memset_does_not_block
// CHECK-NEXT: race: kernel 'copy' {{.*}}, which cudaMemset in the default stream of GPU 0 writes
FAULT(a_memset_does_not_block) {
    read_in_another_stream([](int* a) { OK(cudaMemset(a, 0, bytes)); });
}

SCENARIO(a_copy_from_pinned_memory_blocks) {
    int *a = allocate_on(0, n), *b = allocate_on(0, n), *pinned = nullptr;
    OK(cudaMallocHost(&pinned, bytes));
    std::fill_n(pinned, n, 7);
    OK(cudaMemcpy(a, pinned, bytes, cudaMemcpyHostToDevice));
    copy<<<1, n, 0, stream_on(0)>>>(b, a);
    EXPECT(holds_only(b, n, 7));
}

// CHECK-LABEL: == a_free_orders_nothing
// CHECK-NEXT: race: kernel 'copy' in stream 2 {{.*}}, which kernel 'fill' in stream 1
FAULT(a_free_orders_nothing) {
    int *a = allocate_on(0, n), *b = allocate_on(0, n);
    fill<<<1, n, 0, stream_on(0)>>>(a, 1);
    OK(planted ? cudaFree(allocate_on(0, n)) : cudaDeviceSynchronize());
    copy<<<1, n, 0, stream_on(0)>>>(b, a);
    EXPECT(holds_only(b, n, 1));
}

// CHECK-LABEL: == a_free_does_not_wait_for_another_device
// CHECK-NEXT: race: cudaFree frees {{.*}} on GPU 0), which cudaMemcpyPeerAsync in stream 1 of GPU 1 reads
FAULT(a_free_does_not_wait_for_another_device) {
    int *a = filled_on(0, 1), *b = allocate_on(1, n);
    cudaStream_t stream = stream_on(1);
    OK(cudaMemcpyPeerAsync(b, gpu(1), a, gpu(0), bytes, stream));
    if (!planted) OK(cudaStreamSynchronize(stream));
    use(0);
    OK(cudaFree(a));
    EXPECT(holds_only(b, n, 1));
}

// CHECK-LABEL: == pool_memory_exists_in_stream_order
// CHECK-NEXT: race: kernel 'fill' in stream 2 {{.*}}, which cudaMallocAsync in stream 1
FAULT(pool_memory_exists_in_stream_order) {
    cudaStream_t stream = stream_on(0), other = stream_on(0);
    int* a = nullptr;
    OK(cudaMallocAsync(&a, bytes, stream));
    fill<<<1, n, 0, planted ? other : stream>>>(a, 1);
    EXPECT(holds_only(a, n, 1));
}

// CHECK-LABEL: == atomics_race_only_with_plain_accesses
// CHECK-NEXT: race: kernel 'copy' in stream 3 of GPU 0 reads {{.*}}, which kernel 'count' in stream 1 of GPU 0 updates atomically
FAULT(atomics_race_only_with_plain_accesses) {
    int *total = filled_on(0, 0), *seen = allocate_on(0, 1);
    count<<<1, n, 0, stream_on(0)>>>(total);
    count<<<1, n, 0, stream_on(0)>>>(total);
    if (!planted) OK(cudaDeviceSynchronize());
    copy<<<1, 1, 0, stream_on(0)>>>(seen, total);
    EXPECT(holds_only(seen, 1, 2 * n));
}

// CHECK-LABEL: == one_shared_byte_is_a_race
// CHECK-NEXT: race: cudaMemset2DAsync in stream 2 of GPU 0 writes {{.*}} (byte 7 of a
FAULT(one_shared_byte_is_a_race) {
    char* a = allocate_on<char>(0, 64);
    OK(cudaMemset2DAsync(a, 16, 1, 8, 4, stream_on(0)));
    OK(cudaMemset2DAsync(a + (planted ? 7 : 8), 16, 1, 8, 4, stream_on(0)));
    EXPECT(holds_only(a, 64, '\1'));
}

// Peers.

// CHECK-LABEL: == peer_access_is_one_way
// CHECK-NEXT: kernel 'copy' on GPU 1, {{.*}} reads 4 bytes at {{.*}} on GPU 0, without peer access
FAULT(peer_access_is_one_way) {
    needs_peers();
    int *b = allocate_on(1, n), *a = filled_on(0, 1);
    OK(cudaDeviceEnablePeerAccess(1, 0));
    FAILS(cudaDeviceEnablePeerAccess(1, 0), cudaErrorPeerAccessAlreadyEnabled);
    use(planted ? 1 : 0);
    copy<<<1, n>>>(b, a);
    EXPECT(holds_only(b, n, 1));
}

// CHECK-LABEL: == peer_access_can_be_given_up
// CHECK-NEXT: kernel 'fill' on GPU 0, {{.*}} writes 4 bytes at {{.*}} on GPU 1, without peer access
FAULT(peer_access_can_be_given_up) {
    needs_peers();
    int* b = allocate_on(1, n);
    use(0);
    FAILS(cudaDeviceDisablePeerAccess(1), cudaErrorPeerAccessNotEnabled);
    OK(cudaDeviceEnablePeerAccess(1, 0));
    if (planted) OK(cudaDeviceDisablePeerAccess(1));
    fill<<<1, n>>>(b, 1);
    EXPECT(holds_only(b, n, 1));
}

SCENARIO(a_device_has_at_most_eight_peers) {
    simulate("GPUS", "10");
    for (int peer = 1; peer <= 8; ++peer) OK(cudaDeviceEnablePeerAccess(peer, 0));
    FAILS(cudaDeviceEnablePeerAccess(9, 0), cudaErrorTooManyPeers);
    use(9);
    FAILS(cudaDeviceEnablePeerAccess(0, 0), cudaErrorTooManyPeers);
    OK(cudaDeviceEnablePeerAccess(1, 0));
}

SCENARIO(without_peer_access_only_copies_cross) {
    simulate("PEER", "off");
    int *a = filled_on(0, 1), *b = allocate_on(1, n), can = 1;
    OK(cudaDeviceCanAccessPeer(&can, 1, 0));
    EXPECT_EQ(can, 0);
    FAILS(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessUnsupported);
    OK(cudaMemcpyPeer(b, 1, a, 0, bytes));
    EXPECT(holds_only(b, n, 1));
}

SCENARIO(a_broken_link_garbles_direct_copies) {
    simulate("PEER", "broken");
    int *a = filled_on(0, 1), *b = allocate_on(1, n);
    OK(cudaMemcpyPeer(b, 1, a, 0, bytes));
    EXPECT(holds_only(b, n, 1));
    OK(cudaDeviceEnablePeerAccess(1, 0));
    OK(cudaMemcpyPeer(b, 1, a, 0, bytes));
    EXPECT(!holds_only(b, n, 1));
}

// CHECK-LABEL: == a_peer_copy_names_its_devices_rightly
// CHECK-NEXT: cudaMemcpyPeer on GPU 1 is told that 0x{{.*}} is on GPU 0, but it is byte 0 of a 256-byte allocation on GPU 1
FAULT(a_peer_copy_names_its_devices_rightly) {
    int *a = filled_on(0, 1), *b = allocate_on(1, n);
    OK(cudaMemcpyPeer(b, gpu(planted ? 0 : 1), a, gpu(0), bytes));
    EXPECT(holds_only(b, n, 1));
}

// CHECK-LABEL: == a_strided_copy_between_devices_needs_the_peer_call
// CHECK-NEXT: cudaMemcpy2DAsync on GPU 1 copies from {{.*}} need cudaMemcpy3DPeer
FAULT(a_strided_copy_between_devices_needs_the_peer_call) {
    int *a = filled_on(0, 1), *b = filled_on(1, 0);
    cudaMemcpy3DPeerParms box{};
    box.srcPtr = {a, 32, 32, 8};
    box.dstPtr = {b, 32, 32, 8};
    box.dstDevice = gpu(1);
    box.extent = {4, 8, 1};
    OK(planted ? cudaMemcpy2DAsync(b, 32, a, 32, 4, 8, cudaMemcpyDefault)
               : cudaMemcpy3DPeerAsync(&box));
    std::vector<int> got = fetch(b, n);
    for (int i = 0; i < n; ++i) EXPECT_EQ(got[i], i % 8 == 0);
}

// CHECK-LABEL: == a_memset_stays_on_its_device
// CHECK-NEXT: cudaMemset in the default stream of GPU 0 writes {{.*}} on GPU 1, without peer access
FAULT(a_memset_stays_on_its_device) {
    int* b = allocate_on(1, n);
    if (planted) use(0);
    OK(cudaMemset(b, 0xff, bytes));
    EXPECT(holds_only(b, n, -1));
}

// CHECK-LABEL: == pool_memory_needs_its_own_grant
// CHECK-NEXT: kernel 'fill' on GPU 1, {{.*}} on GPU 0, without access to that pool
FAULT(pool_memory_needs_its_own_grant) {
    needs_peers();
    int* a = nullptr;
    cudaMemPool_t pool = nullptr;
    OK(cudaMallocAsync(&a, bytes, nullptr));
    OK(cudaDeviceSynchronize());
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    cudaMemAccessDesc grant{{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
    if (!planted) OK(cudaMemPoolSetAccess(pool, &grant, 1));
    use(1);
    OK(cudaDeviceEnablePeerAccess(0, 0));
    fill<<<1, n>>>(a, 1);
    EXPECT(holds_only(a, n, 1));
}

// What each device has for itself.

__device__ int variable = 5;
__global__ void bump() { ++variable; }

SCENARIO(each_device_has_its_own_variables) {
    needs_gpus(2);
    bump<<<1, 1>>>();
    for (int number : {0, 1}) {
        int value = 0;
        use(number);
        OK(cudaMemcpyFromSymbol(&value, variable, sizeof value));
        EXPECT_EQ(value, 6 - number);
    }
}

// CHECK-LABEL: == a_symbol_means_the_current_devices_copy
// CHECK-NEXT: cudaMemcpyToSymbolAsync on GPU 0 uses that GPU's copy of 'variable' at 0x{{.*}} in stream 1 of GPU 1
FAULT(a_symbol_means_the_current_devices_copy) {
    int value = 1;
    cudaStream_t stream = stream_on(1);
    if (planted) use(0);
    OK(cudaMemcpyToSymbolAsync(variable, &value, sizeof value, 0, cudaMemcpyDefault, stream));
}

SCENARIO(each_device_has_its_own_function_attributes) {
    needs_gpus(2);
    constexpr int large = 60000;
    OK(cudaFuncSetAttribute(bump, cudaFuncAttributeMaxDynamicSharedMemorySize, large));
    bump<<<1, 1, large>>>();
    OK(cudaGetLastError());
    use(1);
    bump<<<1, 1, large>>>();
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
}

// CHECK-LABEL: == a_reset_affects_only_the_current_device
// CHECK-NEXT: kernel 'copy' on GPU 1, {{.*}} freed memory
FAULT(a_reset_affects_only_the_current_device) {
    needs_gpus(2);
    int* a = filled_on(1, 1);
    use(planted ? 1 : 0);
    OK(cudaDeviceReset());
    int* b = allocate_on(1, n);
    copy<<<1, n>>>(b, a);
    EXPECT(holds_only(b, n, 1));
}

SCENARIO(a_fault_does_not_travel_through_an_event) {
    needs_simulator();
    cudaEvent_t event = event_on(1);
    fail<<<1, 1>>>();
    OK(cudaEventRecord(event));
    use(0);
    OK(cudaStreamWaitEvent(nullptr, event));
    OK(cudaDeviceSynchronize());
    use(1);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
}

// Host threads.

SCENARIO(the_last_error_and_the_current_device_are_per_thread) {
    use(1);
    EXPECT_EQ(cudaSetDevice(-1), cudaErrorInvalidDevice);
    std::thread([] {
        int current = -1;
        OK(cudaGetLastError());
        OK(cudaGetDevice(&current));
        EXPECT_EQ(current, 0);
    }).join();
    EXPECT_EQ(cudaPeekAtLastError(), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
    OK(cudaGetLastError());
}

// CHECK-LABEL: == a_callback_may_not_call_cuda
// CHECK-NEXT: cudaDeviceSynchronize is called from a stream's host callback
FAULT(a_callback_may_not_call_cuda) {
    bool called = false;
    auto callback = [](void* flag) {
        if (planted) cudaDeviceSynchronize();
        *static_cast<bool*>(flag) = true;
    };
    OK(cudaLaunchHostFunc(nullptr, callback, &called));
    OK(cudaDeviceSynchronize());
    EXPECT(called);
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
