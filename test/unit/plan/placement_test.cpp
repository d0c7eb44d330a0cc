// The pages that bytes fall on, and the devices that the parts of a host copy go to.
#include "runtime/plan/placement.h"

#include <gtest/gtest.h>

#include "runtime/plan/coherence.h"
#include "runtime/plan/pages.h"
#include "test/unit/plan/model.h"

namespace gpupart::plan {
namespace {

constexpr Offset mib = Offset(1) << 20, page = 2 * mib, size = 64 * mib, row = 16384;
constexpr Pages pages{size, page};

TEST(Pages, ARangeTakesThePagesThatItTouches) {
    const Offset border = 10 * page - Pages::widest_margin;
    EXPECT_EQ(pages.holding(Region::range(border, border + page)),
              Region::range(10 * page, 11 * page));
    EXPECT_EQ(pages.holding(Region::range(border - 1, border + 1)),
              Region::range(9 * page, 11 * page));
    EXPECT_EQ(pages.bytes_in(10 * page, 11 * page), Region::range(border, border + page));
}

TEST(Pages, TheEndsBringTheirMargins) {
    const Pages snug{4 * page - Pages::widest_margin, page};
    EXPECT_EQ(snug.holding(Region::range(snug.size - 1, snug.size)),
              Region::range(3 * page, 5 * page));
    EXPECT_EQ(snug.holding(Region::range(0, 1)), Region::range(0, page));
}

TEST(Pages, AStrideOfSeveralPagesSkipsThoseBetween) {
    EXPECT_EQ(pages.holding(Region::range(0, 4).repeated(8 * page, 4)),
              Region::range(0, page).repeated(8 * page, 4));
    EXPECT_EQ(pages.holding(Region::range(0, 4).repeated(row, size / row)).size(),
              pages.range_size());
}

constexpr Rows everything{0, 1, 1, size};

std::vector<std::pair<DeviceId, Offset>> starts(const std::vector<Placement>& parts) {
    std::vector<std::pair<DeviceId, Offset>> result;
    result.reserve(parts.size());
    for (const Placement& part : parts) result.emplace_back(part.device, part.rows.offset);
    return result;
}

using Starts = std::vector<std::pair<DeviceId, Offset>>;

TEST(Placement, FreshBytesAreDealtOutInEqualShares) {
    EXPECT_EQ(starts(place(everything, {}, size, 4)),
              (Starts{{0, 0}, {1, 16 * mib}, {2, 32 * mib}, {3, 48 * mib}}));
    EXPECT_EQ(starts(place(everything, {}, size, 1)), (Starts{{0, 0}}));
}

TEST(Placement, AnUploadInPiecesEndsUpWhereAWholeOneWould) {
    EXPECT_EQ(starts(place({40 * mib, 1, 1, row}, {}, size, 4)), (Starts{{2, 40 * mib}}));
}

TEST(Placement, RowsWithoutTheirBorderCellsCountAsHeld) {
    const Region inner = Region::range(4, row - 4).repeated(row, size / row);
    Ownership ownership = Ownership::at_home(size);
    ownership.overwrite({inner.slice(0, 24 * mib), inner.slice(24 * mib, size)});
    const std::vector<Placement> parts = place(everything, ownership, size, 2);
    ASSERT_EQ(parts.size(), 2U);
    EXPECT_EQ(parts[1].device, 1);
    EXPECT_NEAR(double(parts[1].rows.offset), 24 * mib, row);
}

TEST(Placement, AnUploadInAThousandPartsLeavesEachWithItsDevice) {
    constexpr Offset planes = 1000, volume = planes * page;
    const Region halves = Region::range(0, mib).repeated(page, planes);
    Ownership ownership;
    ownership.overwrite({halves, halves.shifted(mib)});
    const std::vector<Placement> parts = place({0, 1, 1, volume}, ownership, volume, 2);
    ASSERT_EQ(parts.size(), 2 * planes);
    const AllocationPlan plan =
        plan_allocation(ownership, usages_of(parts, true, 2)).value_or(AllocationPlan());
    EXPECT_EQ(plan.after.held_by(1), halves.shifted(mib));
    EXPECT_TRUE(plan.fetches.empty() && plan.merges.empty());
}

TEST(Placement, ThePartsCoverTheRowsOnceAndInOrder) {
    for (unsigned trial = 0; trial < 500; ++trial) {
        std::mt19937 random(trial);
        const auto below = [&](Offset bound) { return Offset(random() % bound); };
        const int devices = 1 + int(below(64));
        Ownership ownership;
        for (Offset writes = below(12); writes > 0; --writes) {
            const Offset stride = Offset(1) << (3 + below(21));
            std::vector<Region> written(1 + below(devices));
            written.back() = Region::range(0, 1 + below(stride))
                                 .repeated(stride, size / stride)
                                 .slice(below(size), below(size));
            ownership.overwrite(written);
        }
        const Offset pitch = trial % 2 ? 1 : 1 + below(2 * mib), offset = below(size / 2);
        const Rows rows{offset, 1 + below(pitch), pitch, 1 + below((size - offset) / pitch)};
        Offset done = 0;
        for (const Placement& part : place(rows, ownership, size, devices)) {
            ASSERT_LT(part.device, devices);
            ASSERT_EQ(part.rows.offset, offset + done * pitch);
            ASSERT_GT(part.rows.count, 0);
            done += part.rows.count;
        }
        ASSERT_EQ(done, rows.count);
    }
}

}  // namespace
}  // namespace gpupart::plan
