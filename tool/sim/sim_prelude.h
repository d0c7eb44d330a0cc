// Read before every file that is compiled for the simulator: what nvcc has and Clang lacks.
#pragma once
#pragma clang system_header

// Clang ignores CUDA's attribute. gpupart-simcc looks for this annotation instead.
#undef __managed__
#define __managed__ __device__ __attribute__((annotate("managed")))

// Loads and stores with a cache hint. There are no caches to hint at.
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
