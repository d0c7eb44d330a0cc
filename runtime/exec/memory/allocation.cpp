#include "runtime/exec/memory/allocation.h"

#include <algorithm>
#include <utility>

#include "runtime/exec/memory/shared_storage.h"

namespace gpupart::exec {
namespace {

/// How many states an allocation may pass through in a loop and still hit the plan cache.
constexpr std::size_t remembered_states = 16;
/// How many arrays may be carved from one allocation and be known as such.
constexpr std::size_t remembered_pointers = 256;
/// `p - 1` lies at most this far before its allocation.
constexpr Offset widest_element = 16;

}  // namespace

Allocation::Allocation(std::unique_ptr<Storage> storage, const void* symbol)
    : storage_(std::move(storage)),
      base_(replica(home).address),
      symbol_(symbol),
      unwritten_(std::make_shared<plan::Ownership>()),
      home_only_(std::make_shared<plan::Ownership>(plan::Ownership::at_home(size()))),
      state_(home_only_) {}

/// Without padding, allocations of one size follow each other at that distance. The base of the
/// second, shifted back by its first index, is then exactly that of the first.
bool Allocation::owns_pointer(Offset offset) const {
    if (padding() == 0 && !symbol_ && !storage_->shared()) return false;
    return (offset <= 0 && offset >= -widest_element) ||
           std::binary_search(pointers_.begin(), pointers_.end(), offset);
}

void Allocation::note_pointer(Offset offset) {
    if (offset == 0 || pointers_.size() == remembered_pointers) return;
    const auto place = std::lower_bound(pointers_.begin(), pointers_.end(), offset);
    if (place == pointers_.end() || *place != offset) pointers_.insert(place, offset);
}

void Allocation::share_on_each_gpu(const std::vector<DeviceId>& leaders) {
    leaders_ = &leaders;
    renew_states();
}

/// New states keep the plans that were made for other replicas or pages from being found again.
void Allocation::renew_states() {
    const bool was_home_only = state_ == home_only_;
    home_only_ = std::make_shared<plan::Ownership>(*home_only_);
    state_ = was_home_only ? home_only_ : std::make_shared<plan::Ownership>(*state_);
    recent_.clear();
}

std::shared_ptr<const WatchedBytes> Allocation::watch(plan::Region bytes) {
    tell_watches({});
    auto watched = std::make_shared<WatchedBytes>(WatchedBytes{std::move(bytes)});
    watched_.push_back(watched);
    return watched;
}

/// It also forgets those that have changed, or that nobody keeps.
void Allocation::tell_watches(const plan::Region& bytes) {
    const auto is_over = [&](const std::weak_ptr<WatchedBytes>& each) {
        const std::shared_ptr<WatchedBytes> watched = each.lock();
        if (watched) watched->changed = !(watched->bytes & bytes).empty();
        return !watched || watched->changed;
    };
    watched_.erase(std::remove_if(watched_.begin(), watched_.end(), is_over), watched_.end());
}

std::optional<Legacy> Allocation::legacy() const {
    if (padding() == 0 || leaders_ || spread_) return std::nullopt;
    return Legacy{base_, size(), padding(), largest_split, unwritten_, home_only_, recent_};
}

bool Allocation::inherit(Legacy& legacy) {
    if (legacy.base != base_ || legacy.size != size() || legacy.padding != padding()) return false;
    largest_split = legacy.largest_split;
    unwritten_ = std::move(legacy.unwritten);
    state_ = home_only_ = std::move(legacy.home_only);
    recent_ = std::move(legacy.recent);
    return true;
}

plan::BoundAllocation Allocation::bound() const {
    SharedStorage* const shared = storage_->shared();
    return {size(),           state_.get(),       symbol_ != nullptr,
            padding(),        one_copy_per_gpu(), shared ? shared->sharing() : plan::Sharing::none,
            storage_->pages()};
}

State Allocation::intern(plan::Ownership ownership) {
    if (ownership == *state_) return state_;
    if (ownership == *home_only_) return home_only_;
    const auto found = std::find_if(recent_.begin(), recent_.end(),
                                    [&](const State& state) { return *state == ownership; });
    if (found != recent_.end()) return *found;
    if (recent_.size() == remembered_states) recent_.pop_back();
    return recent_.emplace_front(std::make_shared<plan::Ownership>(std::move(ownership)));
}

}  // namespace gpupart::exec
