// Inspected footprints, the pages of the shared view, and walks through linked structures.
#include <gtest/gtest.h>

#include <cstring>

#include "gpupart/inspector.h"
#include "runtime/plan/inspected.h"
#include "runtime/plan/links.h"
#include "runtime/plan/view.h"

namespace gpupart::plan {
namespace {

constexpr Offset size = 1 << 20;

/// Marks of four bytes each, from the first and the end of each run in turn.
Marks marks_of(std::vector<std::uint32_t> edges, Offset origin = 0) {
    for (std::uint32_t& edge : edges) edge += Inspection::Bitmap::first;
    return {size, origin, 2, std::move(edges)};
}

Region bytes_of(const Inspected& inspected, std::size_t partition, Offset origin = 0) {
    Region bytes;
    for (const Box& box : inspected.entries[0].boxes[partition])
        bytes |= clip(box, origin, size).region;
    return bytes;
}

TEST(Inspected, MarksBecomeBytesOfTheAllocation) {
    Inspected inspected;
    inspected.add(0, Access::write, {marks_of({0, 100, 300, 301}, 64), marks_of({100, 300}, 64)});
    EXPECT_EQ(bytes_of(inspected, 0, 64), Region::range(0, 400) | Region::range(1200, 1204));
    EXPECT_EQ(bytes_of(inspected, 1, 64), Region::range(400, 1200));
    EXPECT_TRUE(inspected.entries[0].is_local);
}

TEST(Inspected, MarksOutsideTheAllocationKeepBoxesOfTheirOwn) {
    Inspected inspected;
    inspected.add(0, Access::read, {marks_of({-1U, 2, size / 4, size / 4 + 1})});
    const Boxes& boxes = inspected.entries[0].boxes[0];
    ASSERT_EQ(boxes.size(), 3U);
    EXPECT_TRUE(bounds_of(boxes[0]).end == 0 && bounds_of(boxes[1]).begin == size);
    EXPECT_EQ(bytes_of(inspected, 0), Region::range(0, 8));
}

TEST(Inspected, TheShortestGapsAreClosedFirst) {
    std::vector<std::uint32_t> edges;
    Region marked;
    for (std::uint32_t run = 0, at = 0; run < 2 * most_marked_runs; ++run) {
        edges.insert(edges.end(), {at, at + 1});
        marked |= Region::range(Offset(4) * at, Offset(4) * at + 4);
        at += run % 2 ? 2 : 10 + run * run % 31;
    }
    Inspected inspected;
    inspected.add(0, Access::write, {marks_of(edges)});
    const Region bytes = bytes_of(inspected, 0);
    EXPECT_TRUE((marked - bytes).empty());
    EXPECT_LE(Layout(bytes).rows(), Offset(most_marked_runs));
    EXPECT_LE(2 * bytes.size(), 3 * marked.size() + 64);
}

TEST(Inspected, ScatteredWordsAreLocalOnlyIfThePartitionsKeepApart) {
    const auto words_from = [](std::uint32_t first) {
        std::vector<std::uint32_t> edges;
        for (std::uint32_t run = 0, at = first; run < 100; ++run, at += 4 + 4 * (run * run % 31))
            edges.insert(edges.end(), {at, at + 1});
        return marks_of(edges);
    };
    Inspected inspected;
    inspected.add(0, Access::write, {words_from(0), words_from(10000)});
    inspected.add(1, Access::write, {words_from(0), words_from(2)});
    EXPECT_TRUE(inspected.entries[0].is_local);
    EXPECT_FALSE(inspected.entries[1].is_local);
}

TEST(Inspected, OnlyItsOwnPartitionsAreNarrowed) {
    const Partition first{{0, 0, 0}, {4, 1, 1}, {8, 1, 1}, {}, {}};
    Inspected inspected{{first}, {}};
    inspected.add(1, Access::read, {marks_of({5, 6})});
    const Boxes loose{{1, Access::read, 0, size, {}}, {1, Access::write, 0, 4, {}}};
    Boxes boxes = loose;
    inspected.narrow({{0, 0, 0}, {5, 1, 1}, {8, 1, 1}, {}, {}}, boxes);
    EXPECT_TRUE(boxes == loose);
    inspected.narrow(first, boxes);
    ASSERT_EQ(boxes.size(), 2U);
    EXPECT_TRUE(boxes[0] == loose[1]);
    EXPECT_EQ(clip(boxes[1], 0, size).region, Region::range(20, 24));
}

TEST(View, PagesGoByTheFirstWishThatTellsDevicesApart) {
    constexpr Offset page = 4096;
    const Pages pages{8 * page, page};
    const Region all = Region::range(0, pages.size);
    const Regions equal = deal_pages(pages, 2, {{all, all}});
    EXPECT_EQ(equal[0], Region::range(0, 5 * page));
    EXPECT_EQ(equal[1], Region::range(5 * page, pages.range_size()));

    const Regions reversed{Region::range(2 * page + 100, pages.size),
                           Region::range(0, 2 * page + 100)};
    const Regions dealt = deal_pages(pages, 2, {{all, all}, reversed});
    EXPECT_EQ(dealt[1], Region::range(0, 3 * page));
    EXPECT_EQ(dealt[0], Region::range(3 * page, pages.range_size()));
}

TEST(View, HomeHoldsWhatAnyDeviceWritesAndNothingIsMerged) {
    Ownership before;
    before.overwrite({Region::range(0, 50), Region::range(50, 100)});
    std::vector<Usage> usages(2);
    usages[0].write = usages[1].write = Region::range(0, 100);
    const AllocationPlan plan = plan_in_view({100, &before, false}, usages);
    EXPECT_EQ(plan.fetched_bytes(), 50);
    EXPECT_TRUE(plan.merges.empty());
    EXPECT_EQ(plan.after, Ownership::at_home(100));
    EXPECT_EQ(plan.shared.remote_bytes, 100);
}

/// A pool of three nodes, each a number and a pointer, of which the first two are linked.
struct List : testing::Test {
    static constexpr std::uintptr_t base = 0x10000;

    List() {
        const std::uintptr_t words[] = {base + 32, base + 16, 7, 0, 8, base};
        pool.bytes.resize(sizeof words);
        std::memcpy(pool.bytes.data(), words, sizeof words);
    }

    std::size_t walk(const std::vector<LinkedAccess>& accesses, std::uintptr_t root = base) {
        const auto find = [&](std::uintptr_t at) { return at - base < 48 ? &pool : nullptr; };
        return walk_links(accesses, {{0, root}}, find).size();
    }

    LinkedBytes pool{base, {}};
};

TEST_F(List, OnlyPointersThatAreFollowedMove) {
    EXPECT_EQ(walk({{0, 0, 0, 0, false, 8, -1}, {0, 8, 8, 0, false, 8, 0}}), 1U);
    EXPECT_EQ(pool.pointers, std::set<Offset>{8});
}

TEST_F(List, APointerThatIsAlsoReadAsDataRulesACopyOut) {
    EXPECT_EQ(walk({{0, 12, 12, 0, false, 4, -1}, {0, 8, 8, 0, false, 8, 0}}), 0U);
}

TEST_F(List, ASubscriptedPointerMustBeTheStart) {
    EXPECT_EQ(walk({{0, 0, 0, 16, true, 8, -1}}, base + 16), 0U);
    EXPECT_EQ(walk({{0, 0, 0, 16, true, 8, -1}}), 1U);
}

}  // namespace
}  // namespace gpupart::plan
