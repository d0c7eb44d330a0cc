// What the programs in this folder share: error checks, arguments, transfers, test data and timing.
//
// Every program prints a hash of each result and then "ok" on stdout. Times go to stderr, so the
// stdout of two runs is the same if and only if they computed the same bits.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

// Marks the rest of a block as work with the GPU. A profiler may define it, say as an NVTX range.
#ifndef PROFILE_SCOPE
#define PROFILE_SCOPE()
#endif

#define CUDA_CHECK(call)                           \
    do {                                           \
        PROFILE_SCOPE();                           \
        exit_on_error((call), __FILE__, __LINE__); \
    } while (false)

inline void exit_on_error(cudaError_t status, const char* file, int line) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(status));
        std::exit(EXIT_FAILURE);
    }
}

/// How many blocks of `block` elements cover `n` elements.
inline int blocks_for(int n, int block) { return (n + block - 1) / block; }

/// An optional whole number on the command line.
struct Argument {
    const char* name;
    int preset, min, max;
};

/// The value of each argument, in order. Prints the usage and exits if one is bad.
template <std::size_t N>
std::array<int, N> parse_arguments(int argc, char** argv, const Argument (&arguments)[N]) {
    auto reject = [&](const char* word) {
        std::fprintf(stderr, "%s: bad argument '%s'. The arguments, all optional, are:\n", argv[0],
                     word);
        for (const Argument& a : arguments)
            std::fprintf(stderr, "  %s: %d to %d (default %d)\n", a.name, a.min, a.max, a.preset);
        std::exit(2);
    };
    if (argc > int(N) + 1) reject(argv[N + 1]);
    std::array<int, N> values{};
    for (int i = 0; i < int(N); i++) {
        values[i] = arguments[i].preset;
        if (i + 1 >= argc) continue;
        const char* word = argv[i + 1];
        char* end = nullptr;
        long long value = std::strtoll(word, &end, 10);
        if (end == word || *end || value < arguments[i].min || value > arguments[i].max)
            reject(word);
        values[i] = int(value);
    }
    return values;
}

template <typename T>
T* allocate(std::size_t count) {
    T* pointer = nullptr;
    CUDA_CHECK(cudaMalloc(&pointer, count * sizeof(T)));
    return pointer;
}

template <typename T>
T* upload(const std::vector<T>& values) {
    T* pointer = allocate<T>(values.size());
    CUDA_CHECK(
        cudaMemcpy(pointer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return pointer;
}

template <typename T>
std::vector<T> download(const T* pointer, std::size_t count) {
    std::vector<T> values(count);
    CUDA_CHECK(cudaMemcpy(values.data(), pointer, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
}

template <typename... T>
void release(T*... pointers) {
    for (void* pointer : {static_cast<void*>(pointers)...}) CUDA_CHECK(cudaFree(pointer));
}

/// A xorshift generator, which gives the same numbers with every compiler and library.
class Random {
public:
    std::uint32_t bits() {
        state_ ^= state_ << 13;
        state_ ^= state_ >> 7;
        state_ ^= state_ << 17;
        return std::uint32_t(state_ >> 32);
    }

    int below(int bound) { return int(bits() % unsigned(bound)); }

    /// A number below `bound` that is within `distance` of `centre`.
    int near(int centre, int distance, int bound) {
        int low = std::max(centre - distance, 0);
        return low + below(std::min(centre + distance, bound - 1) - low + 1);
    }

    float between(float low, float high) {
        return low + (high - low) * (float(bits() >> 8) / (1 << 24));
    }

    std::vector<float> floats(std::size_t count, float low, float high) {
        std::vector<float> values(count);
        for (float& value : values) value = between(low, high);
        return values;
    }

    std::vector<int> ints(std::size_t count, int bound) {
        std::vector<int> values(count);
        for (int& value : values) value = below(bound);
        return values;
    }

private:
    std::uint64_t state_ = 0x2545f4914f6cdd1d;
};

/// Indices to check where checking all `count` is too slow: the last, and others evenly spread.
inline std::vector<std::size_t> sample(std::size_t count, std::size_t about) {
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i + 1 < count; i += (count / about) | 1) indices.push_back(i);
    indices.push_back(count - 1);
    return indices;
}

/// The central m x m cells of an n x n grid. n - m must be even.
inline std::vector<float> centre(const std::vector<float>& grid, int n, int m) {
    std::vector<float> part(std::size_t(m) * m);
    std::size_t margin = (n - m) / 2;
    for (std::size_t y = 0; y < std::size_t(m); y++)
        std::copy_n(&grid[(y + margin) * n + margin], m, &part[y * m]);
    return part;
}

inline void expect_near(const char* name, std::size_t index, double actual, double expected,
                        double tolerance) {
    if (!(std::fabs(actual - expected) <= tolerance)) {
        std::fprintf(stderr, "wrong result: %s[%zu] is %.10g, not %.10g\n", name, index, actual,
                     expected);
        std::exit(EXIT_FAILURE);
    }
}

template <typename T>
void expect_all(const char* name, const std::vector<T>& actual, const std::vector<T>& expected,
                double tolerance = 0) {
    if (actual.size() != expected.size()) {
        std::fprintf(stderr, "wrong result: %s has %zu elements, not %zu\n", name, actual.size(),
                     expected.size());
        std::exit(EXIT_FAILURE);
    }
    for (std::size_t i = 0; i < actual.size(); i++)
        expect_near(name, i, actual[i], expected[i], tolerance);
}

/// Prints a hash of the values' bits, taken 32 at a time.
template <typename T>
void print_hash(const char* name, const std::vector<T>& values) {
    static_assert(sizeof(T) % sizeof(std::uint32_t) == 0);
    const char* bytes = reinterpret_cast<const char*>(values.data());
    const std::size_t size = values.size() * sizeof(T);
    unsigned long long hash = 0xcbf29ce484222325;
    for (std::size_t i = 0; i < size; i += sizeof(std::uint32_t)) {
        std::uint32_t word;
        std::memcpy(&word, bytes + i, sizeof word);
        hash = (hash ^ word) * 0x100000001b3;
        hash ^= hash >> 29;
    }
    std::printf("hash %016llx %s\n", hash, name);
}

constexpr int warm_up = 2;  ///< Steps that are not timed.

/// Prints the mean time of the steps, `count` with the warm-up, between two recorded events.
inline void print_time(const char* name, int count, cudaEvent_t start, cudaEvent_t stop) {
    float ms = 0;
    CUDA_CHECK(cudaEventSynchronize(stop));
    CUDA_CHECK(cudaEventElapsedTime(&ms, start, stop));
    std::fprintf(stderr, "time %.6f ms per step: %s\n", ms / float(count - warm_up), name);
}

/// Runs `step` `count` times, and prints the mean time of those that follow the warm-up.
template <typename Step>
void run_timed(const char* name, int count, Step step) {
    PROFILE_SCOPE();
    cudaEvent_t start, stop;
    CUDA_CHECK(cudaEventCreate(&start));
    CUDA_CHECK(cudaEventCreate(&stop));
    for (int i = 0; i < count; i++) {
        if (i == warm_up) CUDA_CHECK(cudaEventRecord(start));
        step();
        CUDA_CHECK(cudaGetLastError());
    }
    if (count > warm_up) {
        CUDA_CHECK(cudaEventRecord(stop));
        print_time(name, count, start, stop);
    }
    CUDA_CHECK(cudaEventDestroy(start));
    CUDA_CHECK(cudaEventDestroy(stop));
}

constexpr int max_steps = 1000000;
constexpr int max_length = 1 << 30;  ///< Leaves an int index room to pass the end.
constexpr int max_side = 46000;      ///< The cells of a square this wide can be counted in an int.
