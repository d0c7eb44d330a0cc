// Checks inside kernels.
#pragma once

#include "scenario.h"

static __device__ int agreements, disagreements;

__device__ inline void note_agreement(bool holds, const char* text, int line) {
    if (holds)
        atomicAdd(&agreements, 1);
    else if (atomicAdd(&disagreements, 1) < 20)
        printf("line %d, thread %d: %s is wrong\n", line, threadIdx.x, text);
}

#define AGREE(got, wanted) note_agreement((got) == (wanted), #got, __LINE__)

/// Some checks must have run, and all must have held.
static void expect_agreement() {
    int held = 0, broken = 0;
    OK(cudaGetLastError());
    OK(cudaMemcpyFromSymbol(&held, agreements, sizeof held));
    OK(cudaMemcpyFromSymbol(&broken, disagreements, sizeof broken));
    EXPECT(held > 0);
    EXPECT_EQ(broken, 0);
}

template <typename T = int>
T* zeros(size_t count) {
    T* memory = allocate_on<T>(0, count);
    OK(cudaMemset(memory, 0, count * sizeof(T)));
    return memory;
}
