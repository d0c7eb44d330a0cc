// Work never overlaps in the simulator, so only these tests reach a device's further lanes.
#include "runtime/watch/timeline.h"

#include <gtest/gtest.h>

namespace gpupart::watch {
namespace {

const char streams[2] = {};

TEST(Timeline, GivesWorkThatOverlapsALaneNextToItsDevices) {
    Timeline timeline(2);
    EXPECT_EQ(timeline.place(0, &streams[0], 10, 100).lane, 0);
    const Timeline::Place beside = timeline.place(0, &streams[1], 50, 100);
    EXPECT_EQ(beside.lane, 1);
    EXPECT_EQ(beside.start, 50);
    EXPECT_EQ(timeline.place(0, &streams[1], 200, 1).lane, 0);

    EXPECT_EQ(timeline.id_of(0, 1), timeline.id_of(0, 0) + 1);
    EXPECT_EQ(timeline.id_of(1, 0), timeline.id_of(0, 0) + 2);
    EXPECT_EQ(Timeline::name_of(0, 1), "device 0, at the same time");
}

TEST(Timeline, DelaysWhatOnlyTheClocksErrorMakesOverlap) {
    Timeline timeline(1);
    timeline.place(0, &streams[0], 10, 100);
    EXPECT_GT(timeline.place(0, &streams[0], 105, 10).start, 110);
    EXPECT_GT(timeline.place(0, &streams[1], 119.5, 10).start, 120);
    EXPECT_EQ(timeline.lanes_of(0), 1);
}

}  // namespace
}  // namespace gpupart::watch
