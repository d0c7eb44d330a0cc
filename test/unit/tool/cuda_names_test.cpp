#include "tool/driver/cuda_names.h"

#include <gtest/gtest.h>

namespace gpupart::tool {
namespace {

TEST(CudaNames, KnowsNvidiasLibrariesInAllTheirForms) {
    for (const char* file :
         {"libcublas.so.13", "libcublasLt_static.a", "libcufft_static_nocallback.a",
          "libcusolver_lapack_static.a", "libcusolverMg.so", "libcudnn_ops.so.9",
          "libnppicc_static.a", "libnvjpeg.so", "libcudart_static.a", "libm.so.6"})
        EXPECT_TRUE(is_known_library(file)) << file;
}

TEST(CudaNames, TakesNoLibraryForNvidiasByTheBeginningOfItsName) {
    for (const char* file :
         {"libcublas_helpers.so", "libcufftw.so", "libcurandom.a", "libnppimage.so",
          "libcudart_utils.a", "libgpupart_demo.so", "cublas.o"})
        EXPECT_FALSE(is_known_library(file)) << file;
}

}  // namespace
}  // namespace gpupart::tool
