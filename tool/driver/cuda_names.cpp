#include "tool/driver/cuda_names.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include "tool/driver/system.h"

namespace gpupart::tool {

using llvm::StringRef;

bool is_runtime_call(StringRef function) { return function.ltrim('_').starts_with("cuda"); }

bool is_driver_function(StringRef function) {
    return function.consume_front("cu") && !function.empty() && llvm::isUpper(function[0]);
}

bool is_driver_call(StringRef function) {
    return is_driver_function(function) &&
           !starts_with_any(
               function, {"cuInit", "cuDeviceGet", "cuDeviceTotalMem", "cuGetError", "cuMemGetInfo",
                          "cuDriverGetVersion", "cuProfiler", "cuDeviceComputeCapability"});
}

bool is_compute_call(StringRef function) {
    return starts_with_any(function, {"cublas", "cufft", "curand", "cusparse", "cusolver", "cudnn",
                                      "cutensor", "cudss", "npp", "nvjpeg"});
}

bool is_communication_call(StringRef function) {
    return starts_with_any(function, {"MPI_", "nccl", "nvshmem"});
}

/// libcufftw's functions have FFTW's names, so it counts as any other library.
bool is_compute_library(StringRef library) {
    static const llvm::Regex names(
        "^(cublas|cufft|curand|cusparse|cusolver(_lapack|_metis)?|cutensor|cudss|nvjpeg(2k)?"
        "|cudnn(_(adv|cnn|ops|graph|heuristic|engines).*)?"
        "|npp(c|s|i(al|cc|dei|f|g|m|st|su|tc)))(Lt|Mg|Mp)?(_static(_nocallback)?)?$");
    return names.match(library);
}

bool is_known_library(StringRef file) {
    if (!file.consume_front("lib")) return false;
    const StringRef library = file.split('.').first;
    return is_compute_library(library) ||
           llvm::is_contained({"cudart", "cudart_static", "cudadevrt", "cuda", "culibos", "gpupart",
                               "gpupart_kernels", "gpupart_kernels_sim", "gpupart_sim", "c", "m",
                               "stdc++", "gcc", "gcc_s", "gcc_eh"},
                              library);
}

}  // namespace gpupart::tool
