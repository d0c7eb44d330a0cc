// Lets one program hold many small ones, since building takes far longer than running.
//
// The first argument names the scenario. Each checks its own results, and none has a data race.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <vector>

#define REQUIRE(...) require((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define OK(...) require_result((__VA_ARGS__), cudaSuccess, __LINE__)
#define FAILS(...) require((__VA_ARGS__) != cudaSuccess, #__VA_ARGS__ " fails", __LINE__)
#define SCENARIO(name) \
    Scenario { #name, name }

inline void require(bool holds, const char* condition, int line) {
    if (holds) return;
    std::fprintf(stderr, "line %d: not true: %s\n", line, condition);
    std::exit(EXIT_FAILURE);
}

inline void require_result(cudaError_t result, cudaError_t expected, int line) {
    if (result != expected) require(false, cudaGetErrorName(result), line);
}

/// Arrays have `n` elements, for `blocks` blocks of `threads` threads. The last is not full.
constexpr int n = 1000, threads = 64, blocks = 16;
constexpr std::size_t bytes = n * sizeof(int);

using Ints = std::vector<int>;

template <typename T = int, typename Function>
std::vector<T> tabulate(Function function, int count = n) {
    std::vector<T> values(count);
    for (int i = 0; i < count; i++) values[i] = T(function(i));
    return values;
}

/// What most arrays start as.
__host__ __device__ constexpr int seed(int i) { return i * 37 % 1009; }

template <typename T = int>
T* allocate(std::size_t count = n) {
    T* pointer = nullptr;
    OK(cudaMalloc(&pointer, count * sizeof(T)));
    return pointer;
}

/// Waits, so that streams of every kind see the values.
template <typename T>
T* upload(const std::vector<T>& values) {
    T* pointer = allocate<T>(values.size());
    OK(cudaMemcpy(pointer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    OK(cudaDeviceSynchronize());
    return pointer;
}

inline int* seeded(int count = n) { return upload(tabulate(seed, count)); }

template <typename T>
std::vector<T> download(const T* pointer, std::size_t count = n) {
    std::vector<T> values(count);
    OK(cudaMemcpy(values.data(), pointer, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
}

/// Whether element i of a device array is `function(i)`.
template <typename T, typename Function>
bool holds(const T* pointer, Function function, int count = n) {
    return download(pointer, count) == tabulate<T>(function, count);
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
    cudaStream_t stream = nullptr;
    OK(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

inline cudaEvent_t new_event() {
    cudaEvent_t event = nullptr;
    OK(cudaEventCreate(&event));
    return event;
}

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// Moves every element to another device.
static __global__ void mirror(const int* in, int* out) {
    const int i = thread_index();
    if (i < n) out[i] = in[n - 1 - i] + 1;
}

/// What `mirror` makes of a seeded array, if it is applied `times` times.
inline auto mirrored(int times) {
    return [times](int i) { return seed(times % 2 ? n - 1 - i : i) + times; };
}

/// A new array that is spread over the devices, and holds `mirrored(1)`.
inline int* spread() {
    int *in = seeded(), *out = allocate();
    mirror<<<blocks, threads>>>(in, out);
    return out;
}

struct Scenario {
    const char* name;
    void (*run)();
};

/// Runs the scenario that the arguments name.
inline int run_scenario(int argc, char** argv, std::initializer_list<Scenario> scenarios) {
    for (const Scenario& scenario : scenarios) {
        if (argc != 2 || std::strcmp(argv[1], scenario.name) != 0) continue;
        scenario.run();
        OK(cudaGetLastError());
        OK(cudaDeviceSynchronize());
        std::puts("ok");
        return 0;
    }
    std::fprintf(stderr, "%s: name one scenario\n", argv[0]);
    return 2;
}
