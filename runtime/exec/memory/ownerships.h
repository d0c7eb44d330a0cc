// Changes who holds the bytes of allocations, and answers questions about all of them at once.
#pragma once

#include <cassert>
#include <unordered_set>
#include <utility>
#include <vector>

#include "runtime/exec/memory/allocation.h"

namespace gpupart::exec {

class Ownerships {
public:
    void set(Allocation& allocation, const State& state) {
        const bool was_home_only = allocation.home_only();
        allocation.state_ = state;
        allocation.translations.forget_held(*allocation.state_);
        assert(holds_only_backed_bytes(allocation));
        if (allocation.home_only() == was_home_only) return;
        was_home_only ? void(others_.insert(&allocation)) : forget(allocation);
    }
    void set(Allocation& allocation, plan::Ownership ownership) {
        set(allocation, allocation.intern(std::move(ownership)));
    }
    /// Makes home the only holder of every byte, whether or not it has fetched anything.
    void set_home_only(Allocation& allocation) { set(allocation, allocation.home_only_); }
    /// Must be called when the pages of home's replica have moved. One that is spread is not as it
    /// would be without gpupart, whoever holds its bytes.
    void note_remapped(Allocation& allocation) {
        allocation.spread_ = allocation.storage().pages() != nullptr;
        allocation.renew_states();
        allocation.home_only() ? forget(allocation) : void(others_.insert(&allocation));
    }

    void forget(Allocation& allocation) { others_.erase(&allocation); }

    bool all_home_only() const { return others_.empty(); }
    std::vector<Allocation*> not_home_only() const { return {others_.begin(), others_.end()}; }

    /// An allocation makes a *trip home* when most of it passes through home for work that cannot
    /// be split. Data that keeps making such trips would not stay distributed.
    void note_trip_home(Allocation& allocation) { allocation.last_trip_ = ++trips_; }
    void note_trip_home_of_all() { last_trip_of_all_ = ++trips_; }
    std::uint64_t trips() const { return trips_; }
    /// Whether the allocation has made one since `trips` had this value.
    bool went_home_since(const Allocation& allocation, std::uint64_t trips) const {
        return allocation.last_trip_ > trips || last_trip_of_all_ > trips;
    }

private:
    static bool holds_only_backed_bytes(const Allocation& allocation) {
        const plan::Ownership& ownership = *allocation.state();
        for (DeviceId device = 0; device < ownership.device_limit(); ++device) {
            if (!(ownership.held_by(device) - allocation.storage().backed(device)).empty())
                return false;
        }
        return true;
    }

    std::unordered_set<Allocation*> others_;
    std::uint64_t trips_ = 0, last_trip_of_all_ = 0;
};

}  // namespace gpupart::exec
