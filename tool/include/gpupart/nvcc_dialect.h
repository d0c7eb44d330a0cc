// What nvcc gives every CUDA file and Clang does not. Clang reads this before the user's file, both
// to analyse it and to compile it for the simulator. nvcc never sees it.
#pragma once
#pragma clang system_header

// Clang ignores __managed__ in CUDA. The annotation lets gpupart recognise such variables.
#undef __managed__
#define __managed__ __attribute__((device, annotate("managed")))

// Clang drops an assumption that calls a function or reads blockIdx, for fear of side effects.
__attribute__((host, device, always_inline, nodebug)) constexpr bool __gpupart_assume(bool holds) {
    return __builtin_assume(holds), holds;
}
#define __builtin_assume(...) static_cast<void>(__gpupart_assume(static_cast<bool>(__VA_ARGS__)))

// nvcc declares min and max for the host too.
#define GPUPART_HOST_MIN_MAX(Result, A, B)                                                   \
    __host__ inline Result min(A a, B b) { return (Result)b < (Result)a || a != a ? b : a; } \
    __host__ inline Result max(A a, B b) { return (Result)b > (Result)a || a != a ? b : a; }
#define GPUPART_HOST_MIN_MAX_PAIR(Narrow, Wide)  \
    GPUPART_HOST_MIN_MAX(Narrow, Narrow, Narrow) \
    GPUPART_HOST_MIN_MAX(Wide, Wide, Wide)       \
    GPUPART_HOST_MIN_MAX(Wide, Narrow, Wide)     \
    GPUPART_HOST_MIN_MAX(Wide, Wide, Narrow)
GPUPART_HOST_MIN_MAX_PAIR(int, unsigned)
GPUPART_HOST_MIN_MAX_PAIR(long, unsigned long)
GPUPART_HOST_MIN_MAX_PAIR(long long, unsigned long long)
GPUPART_HOST_MIN_MAX_PAIR(float, double)
#undef GPUPART_HOST_MIN_MAX_PAIR
#undef GPUPART_HOST_MIN_MAX

#ifndef GPUPART_SIM_PRELUDE
// Loads and stores with a cache hint, which changes nothing that they compute.
#define GPUPART_HINTED_LOAD(name)                \
    template <typename T>                        \
    __device__ inline T name(const T* pointer) { \
        return *pointer;                         \
    }
#define GPUPART_HINTED_STORE(name)                                           \
    template <typename T>                                                    \
    __device__ inline void name(T* pointer, __remove_reference_t(T) value) { \
        *pointer = value;                                                    \
    }
GPUPART_HINTED_LOAD(__ldca)
GPUPART_HINTED_LOAD(__ldlu)
GPUPART_HINTED_STORE(__stcg)
GPUPART_HINTED_STORE(__stcs)
GPUPART_HINTED_STORE(__stwb)
#undef GPUPART_HINTED_LOAD
#undef GPUPART_HINTED_STORE
#endif
