// What must move so that devices can work on one allocation at once, as if it had a single copy.
//
//  1. Each device fetches what is stale of the bytes that it may read, or may write but need not.
//  2. Bytes that one device alone may write, or that one device must write, become that device's.
//  3. Other bytes that several may write are reconciled: the lowest of those devices keeps them,
//     and takes over whatever the others change.
//  4. Bytes that several devices reduce into start from the identity on all but the lowest, which
//     then combines the others' partial results with its own.
//
// A plan is plain data. It runs in the order fetches, fills, kernels, merges and combines.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/plan/ownership.h"
#include "runtime/plan/usage.h"
#include "runtime/region/layout.h"

namespace gpupart::plan {

/// Bytes of one device's replica that go to the same place in another's.
struct Transfer {
    Transfer(DeviceId from, DeviceId to, Region&& bytes)
        : from(from), to(to), bytes(std::move(bytes)) {}
    Transfer(DeviceId from, DeviceId to, Layout bytes, int round)
        : from(from), to(to), bytes(std::move(bytes)), round(round) {}

    DeviceId from, to;
    Layout bytes;
    /// A fetch of a later round than 0 passes on bytes that its source fetches in an earlier one.
    int round = 0;
    Offset word = 0;  ///< The width of a merge's words, which `choose_merge_words` sets.
};

/// Sets each word of `word_size` bytes to `value`.
struct Fill {
    DeviceId device;
    Layout bytes;
    std::uint64_t value;
    Offset word_size;
};

struct Combine {
    Transfer partial;
    Reduction reduction;
};

/// What a plan has only for memory that is shared with the host, or is used in the shared view: see
/// sharing.h and view.h.
struct SharedPlan {
    bool in_place = false, privately = false;
    bool viewed = false;  ///< It is in place in the shared view.
    /// The replica is spread, and other pages would suit the launch far better.
    bool misplaced = false;
    Offset guessed_bytes = 0;       ///< What loose accesses in the view are thought to cross links.
    std::vector<Transfer> returns;  ///< Copies to the one copy, after the kernels.
    /// Pages that are prefetched, pages that are prefetched and also stay where they were, and
    /// pages that are thought to lie on a GPU that uses them.
    std::vector<Transfer> moves, duplicates, settled;
    /// What the kernels access on other GPUs, the duplicated pages that they write, and what they
    /// access in the host's memory.
    Offset remote_bytes = 0, remote_pages = 0, invalidated_pages = 0, host_bytes = 0;

    Offset prefetched_bytes() const;
};

struct AllocationPlan {
    std::vector<Transfer> fetches;  ///< They are sorted by round, and then by receiver.
    std::vector<Fill> fills;
    /// A merge moves only the words that the kernels have changed.
    std::vector<Transfer> merges;
    std::vector<Combine> combines;
    Ownership after;
    SharedPlan shared;

    /// Prefetches count too.
    Offset fetched_bytes() const;
    /// The most that merges and combines move. Accesses to other GPUs' pages count too, since they
    /// likewise recur in each launch.
    Offset shared_write_bytes() const;
};

/// Plans for device d to act as `usages[d]` says. Nothing if rule 4 cannot be applied: bytes that
/// several devices touch are reduced into and also accessed in another way.
std::optional<AllocationPlan> plan_allocation(const Ownership& before, std::vector<Usage> usages);
/// The same for `usages[d][allocation]`.
std::optional<AllocationPlan> plan_allocation(const Ownership& before,
                                              const std::vector<Usages>& usages,
                                              std::size_t allocation);

/// Plans for home to act alone, which is always possible.
AllocationPlan plan_at_home(const Ownership& before, const Usage& usage);

/// The bytes that `plan_at_home` would fetch.
Region stale_at_home(const Ownership& before, const Usage& usage);

}  // namespace gpupart::plan
