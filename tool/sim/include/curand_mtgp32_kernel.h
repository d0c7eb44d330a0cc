// Stands before cuRAND's header of this name, so that it is read only if the program includes it.
//
// Clang forces that header into every CUDA file, with `dim3` and `uint3` redefined, because it
// declares blockDim and threadIdx again. Under nvcc, -DX=3 meets none of its variables.
#ifndef GPUPART_FORCED_CURAND_INCLUDE_SEEN
#define GPUPART_FORCED_CURAND_INCLUDE_SEEN
// nvcc gives every file these.
#include <stdlib.h>
#include <string.h>
#else
#pragma push_macro("dim3")
#pragma push_macro("uint3")
// What that header includes needs the real types.
#include <curand.h>
#include <curand_mtgp32.h>

#include <nv/target>
#define dim3 __cuda_builtin_blockDim_t
#define uint3 __cuda_builtin_threadIdx_t
#include_next <curand_mtgp32_kernel.h>
#pragma pop_macro("dim3")
#pragma pop_macro("uint3")
#endif
