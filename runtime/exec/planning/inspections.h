// One kernel's inspections: which still hold, and when another is worth its cost.
//
// An inspection holds for a launch whose inspectors would be given the same: the same grid, values
// and index arrays, and arrays of the same sizes to mark. The marked arrays themselves may be
// others, as when a time loop swaps them. It is lost when anything may have written its indices.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "runtime/exec/planning/bound_launch.h"
#include "runtime/exec/planning/patience.h"
#include "runtime/exec/transfer/resources.h"

namespace gpupart::exec {

class Inspections {
public:
    struct Result {
        std::shared_ptr<const plan::Inspected> inspected;  ///< Null if the footprints stay loose.
        bool has_run = false;  ///< Inspectors have run just now, so ownership may have changed.
    };

    /// For a split over that many devices. `boxes` are those of the whole grid, and `is_new` is
    /// false if the launch has asked before. It may wait without the lock: see lock.h.
    Result find(const BoundLaunch& launch, const plan::Boxes& boxes, int devices, bool is_new,
                Resources& resources);

    /// The latest result, whether or not it still holds. It tells what later ones would be like.
    const plan::Inspected* latest() const { return latest_.get(); }

private:
    /// What the inspectors are given.
    struct Key {
        std::vector<std::uint64_t> arrays, values;  ///< The first has the grid too.
    };

    struct Record {
        Key key;
        std::uint64_t time = 0;  ///< See Mirrors::now.
        /// The indices, by the array that has them.
        std::vector<std::pair<unsigned, std::shared_ptr<const WatchedBytes>>> indices = {};
        std::uint64_t launches = 0;
        int devices = 0;  ///< Those that it was inspected for, or 0 while it only waits for that.
        std::shared_ptr<const plan::Inspected> inspected = {};
        /// All the values of its latest launch, and the boxes that they give the index arrays.
        std::vector<char> values = {};
        std::vector<plan::Boxes> index_boxes = {};

        bool has_changed(const Mirrors& mirrors) const;
        bool is_overwritten_by(const BoundLaunch& launch) const;
        void watch(const BoundLaunch& launch, const plan::Boxes& boxes, Mirrors& mirrors);
    };

    void make_key(const BoundLaunch& launch);
    bool is_another_problem(const Record& record, const Mirrors& mirrors) const;
    Record& record_for(const BoundLaunch& launch, const plan::Boxes& boxes, Mirrors& mirrors);
    bool has_same_boxes(Record& record, const BoundLaunch& launch);
    bool pays_at_once(const BoundLaunch& launch, int devices, const Resources& resources) const;
    void inspect(Record& record, const BoundLaunch& launch, int devices, Resources& resources);

    std::list<Record> records_;  ///< The latest first.
    std::shared_ptr<const plan::Inspected> latest_;
    Patience patience_;
    bool latest_is_lost_ = false;
    /// These are members so that their memory is used again.
    Key key_;
    std::vector<char> values_;
};

}  // namespace gpupart::exec
