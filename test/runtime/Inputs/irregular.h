// Arrays and kernels for the scenarios of inspection and of the shared view.
#pragma once

#include "scenarios.h"

/// An array of this many integers has 32 of the simulator's small pages.
constexpr int length = 1 << 15, grid = length / threads;

template <typename Function>
int* array_of(Function function) {
    return upload(tabulate(function, length));
}

template <typename Function>
bool array_is(const int* array, Function function) {
    return holds(array, function, length);
}

inline void overwrite(int* array, const Ints& values) {
    OK(cudaMemcpy(array, values.data(), values.size() * sizeof(int), cudaMemcpyHostToDevice));
}

/// A permutation that moves each element by `distance`, round the end.
__host__ __device__ constexpr int rotated(int i, int distance) { return (i + distance) % length; }
/// One that takes neighbours far apart.
__host__ __device__ constexpr int shuffled(int i) { return i * 7919 % length; }

static __global__ void rotate_indices(int* indices, int distance) {
    indices[thread_index()] = rotated(thread_index(), distance);
}

static __global__ void gather(const int* indices, const int* in, int* out) {
    out[thread_index()] = in[indices[thread_index()]] + 1;
}

static __global__ void scatter(const int* indices, const int* in, int* out) {
    out[indices[thread_index()]] = in[thread_index()] + 1;
}

static __global__ void increment(int* values) { ++values[thread_index()]; }
