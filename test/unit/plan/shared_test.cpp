#include "runtime/plan/shared.h"

#include <gtest/gtest.h>

#include <memory>

namespace gpupart::plan {
namespace {

TEST(Shared, AValueLivesAsLongAsItsLastPointer) {
    using Value = std::shared_ptr<int>;
    const Value witness = std::make_shared<int>(7);
    Shared<Value> first{Value(witness)}, second = first;
    const Shared<Value>& alias = second;
    EXPECT_TRUE(first == second && first != Shared<Value>(Value(witness)));
    first = {};
    second = alias;
    first = std::move(second);
    EXPECT_EQ(**first, 7);
    EXPECT_EQ(witness.use_count(), 2);
    first = {};
    EXPECT_EQ(witness.use_count(), 1);
}

}  // namespace
}  // namespace gpupart::plan
