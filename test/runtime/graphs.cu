// Graphs that are captured, built node by node, and updated. With one device CUDA runs them whole,
// so the same checks hold the simulator's graphs and the runtime's replays to one result.
//
// RUN: gpupart-nvcc --sim -std=c++17 -O2 %s -o %t
// RUN: %python -m runtime.check %s %t
// RUN: env GPUPART_CHECK=1 GPUPART_SPLIT=always %t time_steps 2>&1 | FileCheck %s
// CHECK: check passed: 40 split launches gave the same result
//
// RUN: gpupart-nvcc --sim -std=c++17 -O2 --default-stream per-thread %s -o %t
// RUN: env GPUPART_SPLIT=always %t built_by_nodes
#include <array>
#include <random>
#include <set>
#include <thread>

#include "Inputs/scenarios.h"

template <typename Calls>
cudaGraph_t capture(cudaStream_t stream, Calls calls) {
    cudaGraph_t graph = nullptr;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    calls();
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

cudaGraph_t new_graph() {
    cudaGraph_t graph = nullptr;
    OK(cudaGraphCreate(&graph, 0));
    return graph;
}

cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0) {
    cudaGraphExec_t instance = nullptr;
    OK(cudaGraphInstantiateWithFlags(&instance, graph, flags));
    return instance;
}

void update(cudaGraphExec_t instance, cudaGraph_t graph) {
    cudaGraphExecUpdateResultInfo outcome{};
    OK(cudaGraphExecUpdate(instance, graph, &outcome));
}

void run(cudaGraphExec_t instance, cudaStream_t stream = nullptr) {
    OK(cudaGraphLaunch(instance, stream));
    OK(cudaStreamSynchronize(stream));
}

__global__ void add(int* data, int value) {
    if (thread_index() < n) data[thread_index()] += value;
}

__global__ void smooth(const int* in, int* out) {
    const int i = thread_index();
    if (i < n) out[i] = i == 0 || i == n - 1 ? in[i] : (in[i - 1] + in[i + 1]) / 2;
}

Ints smoothed(Ints values, int added) {
    const Ints in = values;
    for (int i = 1; i < n - 1; i++) values[i] = (in[i - 1] + in[i + 1]) / 2;
    for (int& value : values) value += added;
    return values;
}

auto plus(int value) {
    return [value](int i) { return seed(i) + value; };
}

/// The parameters of a node that launches `add`.
struct Addition {
    int* data;
    int value;
    void* arguments[2] = {static_cast<void*>(&data), &value};
    cudaKernelNodeParams node{reinterpret_cast<void*>(add), blocks, threads, 0, arguments, nullptr};
};

cudaGraphNode_t add_addition(cudaGraph_t graph, int* data, int value,
                             std::vector<cudaGraphNode_t> after = {}) {
    cudaGraphNode_t node = nullptr;
    Addition addition{data, value};
    OK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &addition.node));
    return node;
}

void set_addition(cudaGraphExec_t instance, cudaGraphNode_t node, int* data, int value) {
    Addition addition{data, value};
    OK(cudaGraphExecKernelNodeSetParams(instance, node, &addition.node));
}

/// Twenty steps, each of which is a launch of a graph.
void step_through_time(bool captures_each_step) {
    int *a = seeded(), *b = allocate();
    Ints expected = tabulate(seed);
    cudaStream_t stream = new_stream();
    cudaGraphExec_t instance = nullptr;
    for (int step = 0; step < 20; step++) {
        const int value = captures_each_step ? step : 1;
        if (step == 0 || captures_each_step) {
            cudaGraph_t graph = capture(stream, [&] {
                smooth<<<blocks, threads, 0, stream>>>(a, b);
                add<<<blocks, threads, 0, stream>>>(b, value);
                OK(cudaMemcpyAsync(a, b, bytes, cudaMemcpyDeviceToDevice, stream));
            });
            if (instance) update(instance, graph);
            if (!instance) instance = instantiate(graph);
            OK(cudaGraphDestroy(graph));
        }
        OK(cudaGraphLaunch(instance, stream));
        expected = smoothed(expected, value);
    }
    OK(cudaGraphExecDestroy(instance));
    OK(cudaStreamSynchronize(stream));
    REQUIRE(download(a) == expected);
}

// The array goes out and comes back once, and each step moves one element across each border.
// SCENARIO time_steps: split smooth add; moved <= 2 * 744 * 4 + 20 * 6 * 4
void time_steps() { step_through_time(false); }

// A capture leaves the data where it is.
// SCENARIO captured_each_step: split smooth add; moved <= 2 * 744 * 4 + 20 * 6 * 4
void captured_each_step() { step_through_time(true); }

// SCENARIO forks_and_joins: split mirror add
void forks_and_joins() {
    int *in = spread(), *left = allocate(), *right = allocate();
    cudaStream_t stream = new_stream(), branch = new_stream();
    cudaEvent_t event = new_event();
    OK(cudaDeviceSynchronize());
    cudaGraphExec_t instance = instantiate(capture(stream, [&] {
        add<<<blocks, threads, 0, stream>>>(in, 1);
        OK(cudaEventRecord(event, stream));
        OK(cudaStreamWaitEvent(branch, event));
        mirror<<<blocks, threads, 0, branch>>>(in, right);
        mirror<<<blocks, threads, 0, stream>>>(in, left);
        OK(cudaEventRecord(event, branch));
        OK(cudaStreamWaitEvent(stream, event));
        OK(cudaMemsetAsync(in, 0, bytes / 2, stream));
    }));
    run(instance, stream);
    REQUIRE(holds(left, plus(3)) && holds(right, plus(3)));
    REQUIRE(holds(in, [](int i) { return i < n / 2 ? 0 : mirrored(1)(i) + 1; }));
}

// The nodes are added in another order than they run in. Neither the clone nor the graph outlasts
// the instantiation unchanged.
// SCENARIO built_by_nodes: split add
void built_by_nodes() {
    int *data = seeded(), *copy = allocate();
    cudaGraph_t graph = new_graph(), child = new_graph(), clone = nullptr;
    add_addition(child, data, 10, {add_addition(child, data, 100)});
    cudaGraphNode_t copies = nullptr, nested = nullptr, empty = nullptr, twin = nullptr;
    OK(cudaGraphAddMemcpyNode1D(&copies, graph, nullptr, 0, copy, data, bytes, cudaMemcpyDefault));
    cudaGraphNode_t first = add_addition(graph, data, 1);
    OK(cudaGraphAddChildGraphNode(&nested, graph, &first, 1, child));
    OK(cudaGraphAddEmptyNode(&empty, graph, &nested, 1));
#if CUDART_VERSION >= 13000
    OK(cudaGraphAddDependencies(graph, &empty, &copies, nullptr, 1));
#else
    OK(cudaGraphAddDependencies(graph, &empty, &copies, 1));
#endif
    OK(cudaGraphClone(&clone, graph));
    OK(cudaGraphNodeFindInClone(&twin, first, clone));
    Addition other{data, 2};
    OK(cudaGraphKernelNodeSetParams(twin, &other.node));
    cudaGraphExec_t original = instantiate(graph), cloned = instantiate(clone);
    OK(cudaGraphKernelNodeSetParams(first, &other.node));
    OK(cudaGraphDestroy(clone));
    OK(cudaGraphDestroy(child));
    run(original);
    REQUIRE(holds(copy, plus(111)));
    run(cloned);
    REQUIRE(holds(copy, plus(223)));
}

// SCENARIO updated_nodes: split add
void updated_nodes() {
    int *data = seeded(), *copies[] = {seeded(), seeded()};
    const auto child_that_adds = [&](int value) {
        cudaGraph_t child = new_graph();
        add_addition(child, data, value);
        return child;
    };
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t first = add_addition(graph, data, 1), nested = nullptr, copy = nullptr;
    OK(cudaGraphAddChildGraphNode(&nested, graph, &first, 1, child_that_adds(10)));
    OK(cudaGraphAddMemcpyNode1D(&copy, graph, &nested, 1, copies[0], data, bytes,
                                cudaMemcpyDefault));
    cudaGraphExec_t instance = instantiate(graph);
    run(instance);
    set_addition(instance, first, data, 2);
    OK(cudaGraphExecChildGraphNodeSetParams(instance, nested, child_that_adds(100)));
    OK(cudaGraphExecMemcpyNodeSetParams1D(instance, copy, copies[1], data, bytes,
                                          cudaMemcpyDefault));
    run(instance);
    REQUIRE(holds(copies[0], plus(11)) && holds(copies[1], plus(113)));

    // An update of the whole graph leaves a node disabled, and one that fails changes nothing.
    OK(cudaGraphNodeSetEnabled(instance, first, 0));
    cudaGraph_t clone = nullptr;
    OK(cudaGraphClone(&clone, graph));
    update(instance, clone);
    cudaGraphExecUpdateResultInfo outcome{};
    FAILS(cudaGraphExecUpdate(instance, child_that_adds(1000), &outcome));
    cudaGetLastError();
    run(instance);
    REQUIRE(holds(copies[0], plus(123)));
    OK(cudaGraphNodeSetEnabled(instance, first, 1));
    run(instance);
    REQUIRE(holds(copies[0], plus(134)));
}

// CUDA does not say which of the two branches the named node has become.
// SCENARIO ambiguous_update: some add 2: changed in a way that gpupart cannot follow
void ambiguous_update() {
    int *left = seeded(), *right = seeded();
    cudaGraph_t graph = new_graph(), other = new_graph();
    cudaGraphNode_t named = add_addition(graph, left, 0);
    add_addition(graph, right, 0);
    add_addition(other, left, 1);
    add_addition(other, right, 2);
    cudaGraphExec_t instance = instantiate(graph);
    update(instance, other);
    run(instance);
    set_addition(instance, named, left, 10);
    run(instance);
    REQUIRE(holds(left, plus(11)) && holds(right, plus(4)));
}

__device__ int offset;

__global__ void add_offset(int* data) {
    if (thread_index() < n) data[thread_index()] += offset;
}

// Copies write the host's memory in their turn. CUDA reads pageable memory at the launch instead.
// SCENARIO host_memory: split add_offset
void host_memory() {
    struct State {
        int *up, *down, seen, step;
    };
    int *data = seeded(), *pinned = nullptr, pageable[2] = {};
    OK(cudaMallocHost(&pinned, 2 * sizeof(int)));
    pinned[0] = 0;
    cudaStream_t stream = new_stream();
    int added = 0;
    for (int* host : {pinned, pageable}) {
        State state{host, host + 1, 0, host == pinned};
        cudaGraphExec_t instance = instantiate(capture(stream, [&] {
            OK(cudaLaunchHostFunc(
                stream,
                [](void* p) { *static_cast<State*>(p)->up += static_cast<State*>(p)->step; },
                &state));
            OK(cudaMemcpyToSymbolAsync(offset, state.up, sizeof(int), 0, cudaMemcpyHostToDevice,
                                       stream));
            add_offset<<<blocks, threads, 0, stream>>>(data);
            OK(cudaMemcpyAsync(state.down, data + n - 1, sizeof(int), cudaMemcpyDeviceToHost,
                               stream));
            OK(cudaLaunchHostFunc(
                stream,
                [](void* p) { static_cast<State*>(p)->seen = *static_cast<State*>(p)->down; },
                &state));
        }));
        for (const int value : {10, 20}) {
            *state.up = value;
            run(instance, stream);
            added += value + state.step;
            REQUIRE(state.seen == seed(n - 1) + added);
        }
    }
    REQUIRE(holds(data, plus(added)));
}

// SCENARIO wide_memsets: split mirror add
void wide_memsets() {
    int* data = spread();
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t set = nullptr;
    cudaMemsetParams rows{data, 100 * sizeof(int), 7, sizeof(int), 50, n / 100};
    OK(cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &rows));
    add_addition(graph, data, 1, {set});
    cudaGraphExec_t instance = instantiate(graph);
    for (int launch = 0; launch < 2; launch++) run(instance);
    REQUIRE(holds(data, [](int i) { return i % 100 < 50 ? 8 : mirrored(1)(i) + 2; }));
}

// Only the graph orders its launches, whose kernels run at home.
// SCENARIO one_launch_at_a_time: home mirror: only one block
void one_launch_at_a_time() {
    int *a = seeded(), *b = allocate();
    cudaStream_t first = new_stream();
    cudaGraphExec_t instance = instantiate(capture(first, [&] {
        mirror<<<1, n, 0, first>>>(a, b);
        mirror<<<1, n, 0, first>>>(b, a);
    }));
    OK(cudaGraphLaunch(instance, first));
    OK(cudaStreamDestroy(first));
    std::thread([&] { OK(cudaGraphLaunch(instance, cudaStreamPerThread)); }).join();
    run(instance, new_stream());
    REQUIRE(holds(a, mirrored(6)));
}

// SCENARIO event_nodes: split add mirror
void event_nodes() {
    int *a = seeded(), *b = allocate();
    cudaStream_t before = new_stream(), stream = new_stream(), after = new_stream();
    cudaEvent_t ready = new_event(), done = new_event();
    cudaGraphExec_t instance = instantiate(capture(stream, [&] {
        OK(cudaStreamWaitEvent(stream, ready, cudaEventWaitExternal));
        mirror<<<blocks, threads, 0, stream>>>(a, b);
        OK(cudaEventRecordWithFlags(done, stream, cudaEventRecordExternal));
    }));
    int* host = nullptr;
    OK(cudaMallocHost(&host, bytes));
    add<<<blocks, threads, 0, before>>>(a, 1);
    OK(cudaEventRecord(ready, before));
    OK(cudaGraphLaunch(instance, stream));
    OK(cudaStreamWaitEvent(after, done));
    OK(cudaMemcpyAsync(host, b, bytes, cudaMemcpyDeviceToHost, after));
    OK(cudaStreamSynchronize(after));
    REQUIRE(Ints(host, host + n) == tabulate([](int i) { return mirrored(1)(i) + 1; }));
}

// SCENARIO device_launch: split mirror; home add: the graph holds a launch from the device
void device_launch() {
    int* data = spread();
    cudaGraph_t graph = new_graph();
    add_addition(graph, data, 1);
    run(instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch));
    REQUIRE(holds(data, [](int i) { return mirrored(1)(i) + 1; }));
}

// This driver refuses some of the runtime's questions about each node.
// SCENARIO last_error: with SIM_DRIVER=12030 SPLIT=always; split add
void last_error() {
    int* data = seeded();
    cudaGraph_t graph = new_graph();
    add_addition(graph, data, 2, {add_addition(graph, data, 1)});
    run(instantiate(graph));
    REQUIRE(cudaGetLastError() == cudaSuccess);
    REQUIRE(cudaSetDevice(-1) == cudaErrorInvalidDevice);
    run(instantiate(graph));
    REQUIRE(cudaGetLastError() == cudaErrorInvalidDevice);
    REQUIRE(holds(data, plus(6)));
}

// Only four of the launches are replayed, to see whether a split would pay.
// SCENARIO short_kernels: with SPLIT=auto; home add: too short for a replay; plans <= 4
void short_kernels() {
    int* data = seeded();
    cudaGraph_t graph = new_graph();
    add_addition(graph, data, 1);
    cudaGraphExec_t instance = instantiate(graph);
    cudaStream_t streams[] = {new_stream(), new_stream()};
    for (int launch = 0; launch < 100; launch++) OK(cudaGraphLaunch(instance, streams[launch % 2]));
    OK(cudaDeviceSynchronize());
    REQUIRE(holds(data, plus(100)));
}

constexpr int table_size = 1 << 19, searchers = 32;

/// Looks like 400 microseconds' work for a simulated GPU, though it stops after a few thousand
/// entries.
__global__ void search(const int* table, int wanted, int* places) {
    int place = 0;
    while (place < table_size && table[place] != wanted) place++;
    places[blockIdx.x] = place;
}

struct Search {
    int *table = upload(tabulate([](int i) { return i; }, table_size)), *out = allocate(searchers);

    void launch(cudaStream_t stream) const {
        search<<<searchers, 1, 0, stream>>>(table, 5000, out);
    }
    bool has_found() const {
        return holds(out, [](int) { return 5000; }, searchers);
    }
};

// SCENARIO long_kernels: with SPLIT=auto SIM_PEER=off; some search 5: too much data
void long_kernels() {
    const Search work;
    cudaStream_t stream = new_stream();
    cudaGraphExec_t instance = instantiate(capture(stream, [&] { work.launch(stream); }));
    for (int launch = 0; launch < 6; launch++) OK(cudaGraphLaunch(instance, stream));
    OK(cudaStreamSynchronize(stream));
    REQUIRE(work.has_found());
}

/// Twenty steps of a long kernel, and of a graph of short ones.
void alternate_with_graph_of(int nodes) {
    const Search work;
    int* counter = upload(Ints(n));
    cudaStream_t stream = new_stream();
    cudaGraphExec_t instance = instantiate(capture(stream, [&] {
        for (int node = 0; node < nodes; node++) add<<<1, 1, 0, stream>>>(counter, 1);
    }));
    for (int step = 0; step < 20; step++) {
        work.launch(stream);
        OK(cudaGraphLaunch(instance, stream));
    }
    OK(cudaStreamSynchronize(stream));
    REQUIRE(work.has_found() && download(counter)[0] == 20 * nodes);
}

// The graph is replayed for the sake of the table, which goes out once.
// SCENARIO few_short_nodes: with SPLIT=auto SIM_PEER=off; some search 19: too much data;
//   moved <= 7 * MiB
void few_short_nodes() { alternate_with_graph_of(2); }

// These would cost more than the splits save.
// SCENARIO many_short_nodes: with SPLIT=auto SIM_PEER=off; home add: too short for a replay;
//   some search 2: too much data
void many_short_nodes() { alternate_with_graph_of(400); }

__global__ void add_through_shared(int* data) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = 1;
    if (thread_index() < n) data[thread_index()] += staged[threadIdx.x];
}

// SCENARIO lowered_limit: some add_through_shared 1: more shared memory than its kernel now allows
void lowered_limit() {
    int* data = seeded();
    cudaStream_t stream = new_stream();
    cudaGraphExec_t instance = instantiate(
        capture(stream, [&] { add_through_shared<<<blocks, threads, 8192, stream>>>(data); }));
    run(instance, stream);
    OK(cudaFuncSetAttribute(add_through_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 4096));
    run(instance, stream);
    REQUIRE(holds(data, plus(2)));
}

// Other streams go on during a capture, on data that is distributed.
// SCENARIO beside_captures: split add; some mirror 3: a stream is being captured
void beside_captures() {
    for (const cudaStreamCaptureMode mode :
         {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal,
          cudaStreamCaptureModeRelaxed}) {
        int *data = spread(), *out = allocate();
        OK(cudaDeviceSynchronize());
        cudaStream_t stream = new_stream(), other = new_stream();
        cudaGraph_t graph = nullptr;
        OK(cudaStreamBeginCapture(stream, mode));
        add<<<blocks, threads, 0, stream>>>(out, 1);
        std::thread([&] { mirror<<<blocks, threads, 0, other>>>(data, out); }).join();
        OK(cudaStreamEndCapture(stream, &graph));
        run(instantiate(graph), other);
        REQUIRE(holds(out, plus(3)));
    }
}

// Each node has only the dependencies that its arrays call for, and there are more branches than
// streams for them. The simulator stops at any two operations that conflict and are not ordered.
// SCENARIO random_branches: split add
void random_branches() {
    struct Array {
        int* data = seeded();
        std::vector<cudaGraphNode_t> writers, users;
    };
    constexpr int count = 24;
    std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): each run has the same graph.
    std::vector<Array> arrays(count);
    std::vector<std::array<int, 3>> steps;
    cudaGraph_t graph = new_graph();
    while (steps.size() < 80) {
        const int from = random() % count, to = random() % count, kind = random() % 3;
        if (from == to) continue;
        Array &in = arrays[from], &out = arrays[to];
        std::set<cudaGraphNode_t> earlier(out.users.begin(), out.users.end());
        if (kind < 2) earlier.insert(in.writers.begin(), in.writers.end());
        const std::vector<cudaGraphNode_t> after(earlier.begin(), earlier.end());
        cudaGraphNode_t node = nullptr;
        if (kind < 2) {
            void* arguments[] = {static_cast<void*>(&in.data), static_cast<void*>(&out.data)};
            const cudaKernelNodeParams launch{reinterpret_cast<void*>(mirror),
                                              kind ? 1U : blocks,
                                              unsigned(kind ? n : threads),
                                              0,
                                              arguments,
                                              nullptr};
            OK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &launch));
            in.users.push_back(node);
        } else {
            cudaGraph_t child = new_graph();
            add_addition(child, out.data, 1, {add_addition(child, out.data, 2)});
            OK(cudaGraphAddChildGraphNode(&node, graph, after.data(), after.size(), child));
        }
        out.writers = out.users = {node};
        steps.push_back({from, to, kind});
    }
    std::vector<Ints> expected(count, tabulate(seed));
    cudaGraphExec_t instance = instantiate(graph);
    for (cudaStream_t stream : {new_stream(), cudaStreamLegacy}) {
        OK(cudaGraphLaunch(instance, stream));
        for (const auto& [from, to, kind] : steps) {
            for (int i = 0; i < n; i++)
                expected[to][i] = kind < 2 ? expected[from][n - 1 - i] + 1 : expected[to][i] + 3;
        }
    }
    for (int i = 0; i < count; i++) REQUIRE(download(arrays[i].data) == expected[i]);
}

int main(int argc, char** argv) {
    return run_scenario(
        argc, argv,
        {SCENARIO(time_steps), SCENARIO(captured_each_step), SCENARIO(forks_and_joins),
         SCENARIO(built_by_nodes), SCENARIO(updated_nodes), SCENARIO(ambiguous_update),
         SCENARIO(host_memory), SCENARIO(wide_memsets), SCENARIO(one_launch_at_a_time),
         SCENARIO(event_nodes), SCENARIO(device_launch), SCENARIO(short_kernels),
         SCENARIO(long_kernels), SCENARIO(few_short_nodes), SCENARIO(many_short_nodes),
         SCENARIO(lowered_limit), SCENARIO(beside_captures), SCENARIO(random_branches),
         SCENARIO(last_error)});
}
