// The race check and its sets of bytes, against models with one entry for each byte.

#include "runtime/sim/history.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

#include "runtime/sim/byte_set.h"

namespace gpupart::sim {
namespace {

constexpr std::uint64_t size = 300;
using Bytes = std::bitset<size>;

Bytes bytes_of(const Runs& runs) {
    Bytes bytes;
    for (Run run : runs)
        for (std::uint64_t offset = run.begin; offset < run.end; ++offset) bytes.set(offset);
    return bytes;
}

Run random_run(std::mt19937& random, std::uint64_t longest) {
    std::uint64_t begin = random() % size;
    return {begin, std::min(size, begin + 1 + random() % longest)};
}

TEST(ByteSet, GivesBackWhatWasInsertedAsMaximalRuns) {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose.
    ByteSet set(size);
    for (int round = 0; round < 500; ++round) {
        Bytes model;
        for (int count = round % 8; count > 0; --count) {
            sim::Run run = random_run(random, 140);
            set.insert(run.begin, run.end - run.begin);
            model |= bytes_of({run});
        }
        sim::Run asked = random_run(random, 140);
        std::uint64_t missing = asked.begin;
        while (missing < asked.end && model[missing]) ++missing;
        ASSERT_EQ(set.first_missing(asked).value_or(asked.end), missing);

        Runs runs = set.take();
        ASSERT_EQ(bytes_of(runs), model);
        for (std::size_t i = 1; i < runs.size(); ++i) ASSERT_LT(runs[i - 1].end, runs[i].begin);
    }
}

struct Access {
    OperationRef operation;
    AccessKind kind;
    Bytes bytes;

    bool races_with(AccessKind later, const Bytes& touched, const Clock& clock) const {
        bool commute = kind == later && kind != AccessKind::write;
        return !commute && (bytes & touched).any() && operation->tick > clock[operation->stream];
    }
};

TEST(History, ExcusesOnlyPartitionsOfTheSameLaunch) {
    History history;
    history.record(AccessKind::write, {{0, 4}},
                   std::make_shared<Operation>(Operation{"", "", 0, 0, 1, 7}));
    EXPECT_FALSE(history.find_race(AccessKind::write, {{0, 4}}, {}, {7}).has_value());
    EXPECT_TRUE(history.find_race(AccessKind::write, {{0, 4}}, {}, {8}).has_value());
    EXPECT_TRUE(history.find_race(AccessKind::write, {{0, 4}}, {}).has_value());
}

TEST(History, AtomicsOfTwoGpusBothNeedSystemScope) {
    const auto races = [](AccessKind earlier, AccessKind later, Sharing sharing) {
        History history;
        history.record(earlier, {{0, 4}},
                       std::make_shared<Operation>(Operation{"", "", 0, 0, 1, 7}));
        return history.find_race(later, {{0, 4}}, {}, sharing).has_value();
    };
    constexpr AccessKind narrow = AccessKind::atomic, wide = AccessKind::system_atomic;
    EXPECT_FALSE(races(wide, wide, {7, 1}));
    EXPECT_TRUE(races(narrow, wide, {7, 1}));
    EXPECT_TRUE(races(wide, narrow, {7, 1}));
    EXPECT_FALSE(races(narrow, wide, {7, 0}));
    EXPECT_FALSE(races(narrow, AccessKind::read, {7, 1}));
    EXPECT_TRUE(races(narrow, AccessKind::read, {7, 1, true}));
    EXPECT_FALSE(races(wide, AccessKind::read, {7, 1, true}));
    EXPECT_TRUE(races(wide, AccessKind::read, {8, 1}));
}

TEST(History, FindsARaceExactlyWhenSomeEarlierAccessIsUnordered) {
    constexpr std::size_t streams = 4;
    std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose.
    History history;
    std::vector<Access> model;
    std::vector<Clock> clocks(streams);
    Clock host;
    int races = 0;
    for (std::uint64_t tick = 1; tick <= 2000; ++tick) {
        std::size_t stream = random() % streams;
        Clock& clock = clocks[stream];
        if (random() % 4 == 0) clock.join(clocks[random() % streams]);
        if (random() % 40 == 0) host.join(clocks[random() % streams]);
        clock.join(host);
        clock.set(stream, tick);
        history.forget(host);

        auto kind = static_cast<AccessKind>(random() % 3);
        Runs runs{random_run(random, 60)};
        Bytes touched = bytes_of(runs);
        auto conflicts = [&](const Access& earlier) {
            return earlier.races_with(kind, touched, clock);
        };
        std::optional<Race> race = history.find_race(kind, runs, clock);
        ASSERT_EQ(race.has_value(), std::any_of(model.begin(), model.end(), conflicts));
        if (race) {
            const Access& blamed = model[race->earlier->tick - 1];
            ASSERT_TRUE(conflicts(blamed) && blamed.bytes[race->offset] && touched[race->offset]);
            ++races;
        }
        auto operation = std::make_shared<Operation>(Operation{"", "", 0, stream, tick});
        history.record(kind, runs, operation);
        model.push_back({operation, kind, touched});
    }
    EXPECT_GT(races, 200);
    EXPECT_LT(races, 1800);
}

}  // namespace
}  // namespace gpupart::sim
