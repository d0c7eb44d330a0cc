#include "runtime/plan/usage.h"

#include <gtest/gtest.h>

#include "runtime/plan/partition_usages.h"
#include "test/unit/plan/model.h"

namespace gpupart::plan {
namespace {

TEST(Usage, AWidenedBoxIsNoMustWrite) {
    Usage usage;
    usage.add(Access::must_write, {Region::range(0, 8), true});
    usage.add(Access::must_write, {Region::range(16, 64), false});
    EXPECT_EQ(usage.must_write, Region::range(0, 8));
    EXPECT_EQ(usage.write, Region::range(0, 8) | Region::range(16, 64));
}

TEST(Usage, PastTheBudgetMaySetsWidenAndMustSetsStopGrowing) {
    Usage usage;
    Region all;
    for (Offset i = 0; i < 2 * Offset(footprint_budget); ++i) {
        const Region byte = Region::range(2 * i * i, 2 * i * i + 1);
        usage.add(Access::must_write, {byte, true});
        all |= byte;
    }
    EXPECT_LE(usage.write.complexity(), footprint_budget);
    EXPECT_LE(usage.must_write.complexity(), footprint_budget);
    EXPECT_TRUE((all - usage.write).empty());
    EXPECT_TRUE((usage.must_write - all).empty());
}

/// Up to four boxes of three arrays, for each of six partitions. Most are those of the partition
/// before, moved along their first span, and some reach past their allocation.
std::vector<Boxes> random_partitions(Random& random) {
    Boxes boxes;
    for (Offset left = random.between(1, 4); left > 0; --left) {
        Box box{unsigned(random.between(0, 2)),
                Access(random.between(0, 3)),
                Int(4) * random.between(-2, 2),
                4,
                {}};
        for (const Offset stride : {96, 24, 4}) {
            const Offset first = random.between(-1, 1);
            if (!random.one_in(4))
                box.spans.push_back({stride, first, first + random.between(0, 2)});
        }
        if (random.one_in(8)) box.clamp = {0, Int(4) * random.between(1, 150)};
        boxes.push_back(box);
    }
    std::vector<Boxes> partitions;
    while (partitions.size() < 6) {
        partitions.push_back(boxes);
        const Offset steps = random.between(-1, 2);
        for (Box& box : boxes) {
            if (box.spans.empty() || random.one_in(8)) continue;
            Span& span = box.spans[random.one_in(12) ? box.spans.size() - 1 : 0];
            span = {span.stride, span.first + steps, span.last + steps + Int(random.one_in(12))};
            if (random.one_in(20)) box.array = unsigned(random.between(0, 2));
            if (random.one_in(20)) box.access = Access(random.between(0, 3));
        }
        if (random.one_in(12) && !boxes.empty()) boxes.pop_back();
    }
    return partitions;
}

TEST(PartitionUsages, MovedCopiesAreWhatClippingGives) {
    const auto reduced = [](const Usage& usage) {
        return usage.reduce.empty() ? Region() : usage.reduce[0].region;
    };
    for (unsigned seed = 0; seed < 2000; ++seed) {
        Random random(seed);
        LaunchRequest request{{},      {}, nullptr,
                              nullptr, {}, {{600, nullptr, false}, {800, nullptr, false}}};
        for (int array = 0; array < 3; ++array) {
            request.arrays.push_back(
                {int(random.between(Binding::unbound, 1)), 4 * random.between(0, 50), 4});
        }
        const std::vector<Boxes> boxes = random_partitions(random);
        const std::vector<Usages> usages = usages_by_partition(request, boxes);
        for (std::size_t part = 0; part < boxes.size(); ++part) {
            const Usages expected = request.usages(boxes[part]);
            for (std::size_t i = 0; i < expected.size(); ++i) {
                const Usage &a = usages[part][i], &b = expected[i];
                ASSERT_TRUE(a.read == b.read && a.write == b.write &&
                            a.must_write == b.must_write && reduced(a) == reduced(b))
                    << "seed " << seed << ", partition " << part;
            }
        }
    }
}

}  // namespace
}  // namespace gpupart::plan
