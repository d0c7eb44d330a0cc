// Where the blocks of small launches run, once a large one has spread a grid's rows.
#include "runtime/plan/near_data.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/plan/covering.h"
#include "test/unit/plan/programs.h"

namespace gpupart::plan {
namespace {

using testing::ElementsAre;

constexpr Int side = 1024, row = 4 * side;

/// a[To + i * Stride] = a[From + i * Stride] for i < side, in bytes.
template <Int To, Int From, Int Stride>
void copy(const Launch& launch, Footprint& footprint) {
    const Span is = threads(launch, &Dim3::x, Stride, 0, side - 1);
    footprint.add(0, Access::read, From, 4, {is});
    footprint.add(0, Access::must_write, To, 4, {is});
}

constexpr FootprintFunction first_row = copy<0, row, 4>, column = copy<0, 4, row>,
                            last_row = copy<(side - 1) * row, (side - 2) * row, 4>;

class NearData : public testing::Test {
protected:
    NearData() { program.run(program.line(map)); }

    LaunchRequest request(FootprintFunction footprint, unsigned blocks = side / 64) const {
        return program.request(footprint, {blocks, 1, 1}, {64, 1, 1});
    }

    LaunchPlan plan(const LaunchRequest& launch, unsigned thread_axes = 0) const {
        const std::optional<LaunchPlan> found =
            plan_near_data(launch, nullptr, thread_axes, program.leaders);
        if (!found) throw std::logic_error("the launch has no plan");
        return *found;
    }

    Program program = line_program(4, side* side);
};

std::vector<std::uint64_t> blocks_of(const LaunchPlan& plan) {
    std::vector<std::uint64_t> blocks;
    blocks.reserve(plan.partitions.size());
    for (const Partition& partition : plan.partitions) blocks.push_back(block_count(partition));
    return blocks;
}

TEST_F(NearData, ARowRunsOnTheDeviceThatHasIt) {
    EXPECT_THAT(blocks_of(plan(request(first_row))), ElementsAre(16));
    EXPECT_THAT(blocks_of(plan(request(last_row))), ElementsAre(0, 0, 0, 16));
    EXPECT_EQ(plan(request(last_row)).fetched_bytes(), 0);
}

TEST_F(NearData, AColumnIsCutWhereTheRowsAre) {
    EXPECT_THAT(blocks_of(plan(request(column))), ElementsAre(4, 4, 4, 4));
    EXPECT_EQ(plan(request(column)).fetched_bytes(), 0);
    const LaunchPlan lower_part = plan(request(copy<384 * row, 384 * row + 4, row>, 8));
    EXPECT_THAT(blocks_of(lower_part), ElementsAre(0, 2, 4, 2));
    EXPECT_EQ(lower_part.fetched_bytes(), 0);
}

TEST_F(NearData, ABorderRunsThroughABlockIfTheKernelAllowsIt) {
    const LaunchRequest shifted = request(copy<10 * row, 10 * row + 4, row>, 15);
    EXPECT_GT(plan(shifted).fetched_bytes(), 0);
    const LaunchPlan divided = plan(shifted, 1);
    EXPECT_EQ(divided.fetched_bytes(), 0);
    EXPECT_THAT(blocks_of(divided), ElementsAre(4, 5, 5, 4));
    EXPECT_EQ(divided.partitions[1].first_thread.x, 246);
    EXPECT_EQ(divided.partitions[1].threads.x, 256);
}

TEST_F(NearData, ThreadsThatMayMeetStayInTheirBlock) {
    const LaunchPlan whole = plan(request(copy<10 * row, 11 * row, row>, 15), 1);
    for (const Partition& partition : whole.partitions) EXPECT_EQ(partition.threads.x, 0);
}

/// Reads a column from row 64 on, of which home has the least.
void gather(const Launch& /*launch*/, Footprint& footprint) {
    footprint.add(0, Access::read, 0, 4, {{row, 64, side - 1}});
}

TEST_F(NearData, ABlockLeavesHomeOnlyIfThatSavesMuch) {
    EXPECT_EQ(nearest_device(request(gather, 1), program.leaders), home);
    EXPECT_EQ(nearest_device(request(last_row, 1), program.leaders), 3);
}

TEST_F(NearData, ALoopOnOneOtherDeviceDoesNotCountAsCut) {
    const LaunchRequest covering = request(last_row);
    EXPECT_FALSE(keeps_results(plan(covering), covering, &Dim3::x, {2, 1, 1}));
}

}  // namespace
}  // namespace gpupart::plan
