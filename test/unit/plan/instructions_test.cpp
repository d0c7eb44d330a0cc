// The instructions that plans are lowered to, for few devices and for many.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>

#include "runtime/plan/broadcast.h"
#include "test/unit/plan/model.h"
#include "test/unit/plan/programs.h"
#include "test/unit/plan/usages.h"

namespace gpupart::plan {
namespace {

using Kind = Instruction::Kind;
using testing::ElementsAre;

std::vector<Instruction> all_of_kind(const Instructions& list, Kind kind) {
    std::vector<Instruction> found;
    std::copy_if(list.begin(), list.end(), std::back_inserter(found),
                 [&](const Instruction& each) { return each.kind == kind; });
    return found;
}

/// The devices that an instruction waits for, other than its own.
std::set<DeviceId> awaited(const Instructions& list, const Instruction& instruction) {
    std::set<DeviceId> devices;
    for (const int earlier : instruction.waits_for) devices.insert(list[earlier].device);
    devices.erase(instruction.device);
    return devices;
}

/// A line for each instruction: "fetch on 1: 0>1 4096 after 0 2".
std::vector<std::string> listing(const Instructions& list) {
    const char* const names[] = {"kernel", "copy", "fetch", "fill", "snapshot", "merge", "combine"};
    std::vector<std::string> lines;
    for (const Instruction& each : list) {
        std::string& line = lines.emplace_back(names[int(each.kind)]);
        line += " on " + std::to_string(each.device);
        if (each.moves_bytes()) {
            line += ": " + std::to_string(each.from) + ">" + std::to_string(each.to) + " " +
                    std::to_string(each.size);
        }
        if (!each.waits_for.empty()) line += " after";
        for (const int earlier : std::set<int>(each.waits_for.begin(), each.waits_for.end()))
            line += " " + std::to_string(earlier);
    }
    return lines;
}

/// b[i] = f(a[i - 1], a[i + 1]) where a and b may be the same.
void neighbours(const Launch& launch, Footprint& footprint) {
    const Span is = threads(launch, &Dim3::x, 4, 1, launch.argument<int>(0) - 2);
    footprint.add(0, Access::read, -4, 12, {is});
    footprint.add(1, Access::must_write, 0, 4, {is});
}

/// atomicAdd(&b[a[i]], 1) for i < n, into 16 bins.
void histogram(const Launch& launch, Footprint& footprint) {
    footprint.add(0, Access::read, 0, 4,
                  {threads(launch, &Dim3::x, 4, 0, launch.argument<int>(0) - 1)});
    footprint.add(1, Access::reduce, 0, 4, {{4, 0, 15}});
}

class Lowering : public testing::TestWithParam<int> {
protected:
    const int devices = GetParam();
};

INSTANTIATE_TEST_SUITE_P(Devices, Lowering, testing::Values(2, 3, 8, 64));

TEST_P(Lowering, AStencilStepFetchesARowFromEachNeighbourAndWaitsForNobodyElse) {
    constexpr int side = 2048;
    Program program = square_program(devices, side);
    for (int step = 0; step < 4; ++step) program.run(program.square(stencil<false>));
    const LaunchRequest launch = program.square(stencil<false>);
    const LaunchPlan plan = program.split(launch);
    const Instructions list = program.lower(launch, plan);

    ASSERT_EQ(list.size(), 2 * (devices - 1) + devices);
    for (const Instruction& fetch : all_of_kind(list, Kind::fetch)) {
        EXPECT_EQ(std::abs(fetch.from - fetch.to), 1);
        EXPECT_EQ(fetch.device, fetch.to);
        EXPECT_EQ(fetch.size, 4 * (side - 2));
        EXPECT_TRUE(fetch.round == 0 && fetch.waits_for.empty());
    }
    for (const Instruction& kernel : all_of_kind(list, Kind::kernel)) {
        EXPECT_EQ(kernel.partition, &plan.partitions[kernel.device]);
        EXPECT_EQ(kernel.waits_for.size(), 1);
        EXPECT_THAT(awaited(list, kernel), ElementsAre());
    }
}

TEST_P(Lowering, AKernelThatWritesWhatItsNeighboursFetchWaitsForThem) {
    Program program = line_program(devices, 1 << 16);
    program.run(program.line(map));
    LaunchRequest launch = program.line(neighbours);
    launch.arrays[1].allocation = 0;
    const LaunchPlan plan = program.split(launch);
    const Instructions list = program.lower(launch, plan);

    for (const Instruction& kernel : all_of_kind(list, Kind::kernel)) {
        std::set<DeviceId> beside{kernel.device - 1, kernel.device + 1};
        beside.erase(-1);
        beside.erase(devices);
        EXPECT_EQ(awaited(list, kernel), beside);
    }
}

TEST_P(Lowering, AMergeRunsWhereItsSnapshotIs) {
    const Program program = line_program(devices, 1 << 16);
    const LaunchRequest launch = program.line(scatter);
    const LaunchPlan plan = program.split(launch);
    for (const bool peer_access : {true, false}) {
        const Instructions list = program.lower(launch, plan, peer_access);
        // Without peer access, home compares everybody's bytes with one snapshot of its own.
        EXPECT_EQ(all_of_kind(list, Kind::snapshot).size(), peer_access ? devices - 1 : 1);
        const std::vector<Instruction> merges = all_of_kind(list, Kind::merge);
        ASSERT_EQ(merges.size(), devices - 1);
        for (const Instruction& merge : merges) {
            EXPECT_EQ(merge.to, home);
            EXPECT_EQ(merge.device, peer_access ? merge.from : home);
            EXPECT_EQ(merge.moves_only_changes(), peer_access);
        }
    }
}

TEST(Instructions, AHistogramIsFetchesFillsKernelsAndCombines) {
    const Program program = line_program(3, 3072);
    LaunchRequest launch = program.line(histogram);
    launch.arrays[1].reduction = int_add;
    const LaunchPlan plan = program.split(launch);
    EXPECT_THAT(
        listing(program.lower(launch, plan)),
        ElementsAre("fetch on 1: 0>1 4096", "fetch on 2: 0>2 4096", "fill on 1", "fill on 2",
                    "kernel on 0", "kernel on 1 after 0 2", "kernel on 2 after 1 3",
                    "combine on 0: 1>0 64 after 4 5", "combine on 0: 2>0 64 after 6 7"));
}

TEST(Instructions, DevicesOnOneGpuShareAVariablesReplica) {
    Program program = line_program(4, 4096);
    program.leaders = {0, 1, 0, 1};
    LaunchRequest launch = program.line(all_pairs);
    launch.allocations[0].variable = true;
    const LaunchPlan plan = program.split(launch);
    EXPECT_THAT(listing(program.lower(launch, plan)),
                ElementsAre("fetch on 1: 0>1 16384", "kernel on 0", "kernel on 1 after 0",
                            "kernel on 2", "kernel on 3 after 0"));
}

TEST(Instructions, ADeviceWithoutBlocksHasNone) {
    const Program program = line_program(3, 3072);
    const LaunchRequest launch = program.line(all_pairs);
    const Partition none = launch.slabs(&Dim3::x, 0, 0);
    const auto plan = plan_split_launch(launch, {none, none, launch.whole_grid()}, program.leaders);
    if (!plan) FAIL() << "the launch has no plan";
    EXPECT_THAT(listing(program.lower(launch, *plan)),
                ElementsAre("fetch on 2: 0>2 12288", "kernel on 2 after 0"));
}

TEST(Instructions, ALaunchAtHomeEndsInTheProgramsStream) {
    Program program = line_program(2, 4096);
    program.run(program.line(map));
    const LaunchPlan plan = plan_home_launch(program.line(map));
    const Instructions list = lower_at_home(plan.allocations, {Kind::kernel, home});
    EXPECT_THAT(listing(list), ElementsAre("fetch on 0: 1>0 8192", "kernel on 0"));
    EXPECT_TRUE(!list.front().in_program_stream && list.back().in_program_stream);
}

TEST(Instructions, AnUploadHasAPartForEachDevice) {
    const std::vector<Placement> parts{{0, {0, 1, 1, 100}}, {1, {100, 1, 1, 60}}};
    EXPECT_THAT(listing(lower_host_copy({}, parts, true, true)),
                ElementsAre("copy on 0: -1>0 100", "copy on 1: -1>1 60"));
}

TEST(Instructions, AMissingWaitIsNoticed) {
    const Program program = line_program(4, 4096);
    const LaunchRequest launch = program.line(scatter);
    const LaunchPlan plan = program.split(launch);
    Instructions list = program.lower(launch, plan);
    EXPECT_TRUE(keeps_order(list));
    list.back().waits_for.clear();
    EXPECT_FALSE(keeps_order(list));
}

TEST_P(Lowering, RandomPlansKeepOrderAndMoveWhatTheyList) {
    constexpr Offset size = 96;
    Random random(devices);
    Ownership ownership;
    const Program program(devices, 1, size);
    std::set<Kind> kinds;
    for (int step = 0; step < 1200 / devices; ++step) {
        LaunchPlan plan;
        plan.partitions.assign(devices, {{0, 0, 0}, {1, 1, 1}, {1, 1, 1}, {}, {}});
        for (Usages& usages : plan.usages = std::vector<Usages>(devices)) {
            Usage& usage = usages.emplace_back();
            if (step % 4 == 0) usage.add(Access::reduce, {random.region(size, 4)}, int_add);
            for (const Access access : {Access::read, Access::write, Access::must_write}) {
                if (step % 4 > 0 && random.one_in(2)) usage.add(access, {random.region(size)});
            }
        }
        std::optional<AllocationPlan> part = plan_allocation(ownership, plan.usages, 0);
        if (!part) continue;
        spread_broadcasts(ownership, part->fetches, 2);
        ownership = plan.allocations.emplace_back(std::move(*part)).after;

        const Instructions list = lower_split(program.line(map), plan, program.leaders,
                                              [&](int, auto&) { return random.one_in(2); });
        ASSERT_TRUE(keeps_order(list)) << "step " << step;
        Offset moved = 0;
        for (const Instruction& each : list) {
            moved += each.size;
            kinds.insert(each.kind);
        }
        EXPECT_EQ(moved, plan.fetched_bytes() + plan.shared_write_bytes());
    }
    EXPECT_THAT(kinds, ElementsAre(Kind::kernel, Kind::fetch, Kind::fill, Kind::snapshot,
                                   Kind::merge, Kind::combine));
}

}  // namespace
}  // namespace gpupart::plan
