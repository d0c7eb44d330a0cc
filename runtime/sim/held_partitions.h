// The partitions of a launch that may work on one copy of their data, until they run together.
//
// They are held back until the last one is launched, or until other work or the host waits for one
// of them. Their blocks then take turns in a seeded order, and see each other's stores only as far
// as fences promise it.
#pragma once

#include <memory>
#include <random>
#include <vector>

#include "runtime/exec/base/observer.h"
#include "runtime/sim/graph.h"
#include "runtime/sim/grid.h"
#include "runtime/sim/history.h"

namespace gpupart::sim {

class Machine;

struct HeldPartition {
    Launch launch;
    std::shared_ptr<Arguments> arguments;  ///< The launch points to these.
    exec::ObservedFootprint footprint;
    OperationRef operation;
    Clock clock;
};

class HeldPartitions {
public:
    HeldPartitions(Machine& machine, std::uint64_t seed) : machine_(machine), random_(seed) {}

    bool empty() const { return held_.empty(); }
    /// Whether the partition is to be held, since it may meet others of its launch in memory.
    bool wants(const Launch& launch, const exec::ObservedFootprint& footprint) const;
    /// Runs all partitions if this is the last.
    void add(HeldPartition partition);

    void run();
    /// Runs all partitions if the clock comes after one of them.
    void run_before(const Clock& clock);

private:
    /// Whether some of the addresses are in the memory of another GPU, or in a spread range.
    bool reaches_others(int gpu, const std::vector<exec::AddressRange>& ranges) const;

    Machine& machine_;
    std::mt19937_64 random_;
    std::vector<HeldPartition> held_;
};

}  // namespace gpupart::sim
