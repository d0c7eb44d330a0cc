#include "runtime/exec/base/registry.h"

#include <gtest/gtest.h>

namespace gpupart::exec {
namespace {

/// Stands for the stubs of a file's two clones.
struct File {
    char clone = 0, loop_clone = 0;

    void register_plainly(const void* original) const {
        register_kernel({"shared", original, &clone, CloneKind::offset, nullptr, nullptr, {}, {}});
    }
    void register_fully(const void* original) const {
        register_plainly(original);
        register_early_start(original);
        register_loop({original, &loop_clone, &Dim3::x, nullptr, nullptr, 0});
    }
};

TEST(Registry, ALaterFileAddsNothingToASharedKernel) {
    static const char original = 0;
    static const File first, second;
    first.register_plainly(&original);
    second.register_fully(&original);
    const KernelInfo& kernel = *find_function(&original).kernel;
    EXPECT_EQ(kernel.clone, &first.clone);
    EXPECT_FALSE(kernel.may_start_early);
    EXPECT_EQ(kernel.loop.clone, nullptr);
}

TEST(Registry, ALaterFileTakesNothingFromASharedKernel) {
    static const char original = 0;
    static const File first, second;
    first.register_fully(&original);
    second.register_fully(&original);
    const KernelInfo& kernel = *find_function(&original).kernel;
    EXPECT_TRUE(kernel.may_start_early);
    EXPECT_EQ(kernel.loop.clone, &first.loop_clone);
}

}  // namespace
}  // namespace gpupart::exec
