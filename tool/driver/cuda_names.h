// What the name of a function or a library tells of its use of the GPU.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace gpupart::tool {

/// Every object with simulated kernels calls it.
inline constexpr llvm::StringRef simulator_hook = "gpupart_sim_register";

bool is_runtime_call(llvm::StringRef function);
bool is_driver_function(llvm::StringRef function);
/// Driver calls that only ask questions are left out.
bool is_driver_call(llvm::StringRef function);
/// Of cuBLAS, cuFFT or another of NVIDIA's libraries that run kernels.
bool is_compute_call(llvm::StringRef function);
/// Of MPI, NCCL or NVSHMEM.
bool is_communication_call(llvm::StringRef function);

/// Takes what follows -l: "cublas", "cufft_static". A program's own "cublas_helpers" is none.
bool is_compute_library(llvm::StringRef library);
/// Whether a file such as "libcudart.so.13" needs no reading, because its calls are intercepted,
/// fenced or judged by their names.
bool is_known_library(llvm::StringRef file);

}  // namespace gpupart::tool
