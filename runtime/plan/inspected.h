// The footprints that inspectors have measured for the partitions of one cut of one grid.
//
// They take the place of the loose boxes of those partitions. Any other part of the grid keeps the
// boxes of the footprint function.
#pragma once

#include <cstdint>
#include <vector>

#include "gpupart/kernel.h"
#include "runtime/region/box.h"

namespace gpupart::plan {

/// A measured footprint has at most this many runs of bytes. Its shortest gaps are closed first.
constexpr std::size_t most_marked_runs = 4096;

/// A bitmap of an allocation of `size` bytes, as an Inspection has it, in short.
struct Marks {
    Offset size;
    Offset origin;  ///< Where the array's pointer lies in the allocation.
    unsigned shift;
    /// The bits at which each run of marks begins and ends in turn, in rising order.
    std::vector<std::uint32_t> edges;
    /// The bitmap has been made coarser, so that each of those bits stands for this many.
    Offset grouping = 1;

    Offset units() const { return ((size - 1) >> shift) + 1; }
};

struct Inspected {
    /// One kind of access to one array.
    struct Entry {
        unsigned array;
        Access access;
        std::vector<Boxes> boxes;  ///< Each partition has a list.
        Offset size = 0;           ///< The bytes of all partitions, added up.
        bool is_local = false;     ///< The partitions keep to parts of their own, but for halos.
    };

    std::vector<Partition> partitions;
    std::vector<Entry> entries;

    /// Takes each partition's marks. They give a box for those inside the allocation, and one for
    /// those on each side of it.
    void add(unsigned array, Access access, const std::vector<Marks>& marks);
    /// Null unless those accesses have been measured.
    const Entry* find(unsigned array, Access access) const;
    /// Puts the measured boxes in the place of the loose ones, if the partition is one of ours.
    void narrow(const Partition& partition, Boxes& boxes) const;
};

}  // namespace gpupart::plan
