#include "runtime/exec/tuning/advisor.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpupart::exec {
namespace {

/// No measurement is worth waiting for while a split saves this much.
constexpr double beyond_doubt = 1e-3;
/// If a split that does not pay moves fewer bytes than this, the user is told that the launch is
/// too small, and not that it moves too much.
constexpr Offset little = Offset(64) << 10;
/// Fair shares of a launch save nothing unless it takes this much longer than moving its data does.
constexpr double short_launch = 50e-6;
/// A time step may update the edges of this many arrays in a row with one kernel.
constexpr std::uint64_t most_repeats = 32;
/// No one launch is counted on to keep the devices busy for longer.
constexpr double longest_lead = 10e-3;
/// The host's time to make and to free a large and a small replica on one device.
constexpr double large_replica = 250e-6, small_replica = 10e-6;
/// The host's time to give a device its stream and to load the kernels there.
constexpr double first_use = 200e-6;

double replica_time(const Allocation& allocation) {
    constexpr Offset large = Offset(1) << 20;
    return allocation.symbol() ? 0 : allocation.size() >= large ? large_replica : small_replica;
}

/// The fetches of a first split say nothing of later ones. Each device is taken to fetch a little,
/// unless the launch reads only what the host has provided.
plan::Load recurring(plan::Load load, const PlannedLaunch& planned) {
    const BoundLaunch& launch = planned.bound;
    const plan::Boxes& boxes = planned.plans->boxes;
    const auto reads_results = [&](const plan::Box& box) {
        const int index = launch.bindings()[box.array].allocation;
        return (box.access == Access::read || box.access == Access::reduce) &&
               index != plan::Binding::unbound && launch.allocations()[index]->writes > 0;
    };
    const bool exchanges = std::any_of(boxes.begin(), boxes.end(), reads_results);
    load.fetch_calls = exchanges ? load.partitions : 0;
    load.fetched = 0;
    return load;
}

/// Whether a device's replica is missing, or surely has too little memory for its usage.
bool falls_short(const Allocation& allocation, DeviceId device, const plan::Usage& usage) {
    return !allocation.replica(device).address ||
           allocation.storage().backed(device).size() <
               std::max(usage.read.size(), usage.write.size());
}

}  // namespace

Advisor::Record& Advisor::begin(const KernelInfo& kernel, dim3 grid, dim3 block,
                                void* const* arguments) {
    const double threads = double(plan::count_of(grid)) * double(plan::count_of(block));
    const Dim3 blocks{grid.x, grid.y, grid.z};
    const Launch whole{arguments, blocks, {block.x, block.y, block.z}, {0, 0, 0}, blocks,
                       nullptr,   0};
    const double thread_cost = kernel.thread_cost ? kernel.thread_cost(whole) : 0;
    // Launches are timed apart if they differ twofold in threads, or eightfold in thread cost.
    Record& record = records_[{&kernel, std::ilogb(threads), std::ilogb(thread_cost + 1) / 3}];
    record.thread_cost = thread_cost;
    if (record.timer.begin(!record.beyond_doubt, records_.size())) record.too_small = false;
    return record;
}

plan::HostBehaviour Advisor::behaviour(const PlannedLaunch& launch) const {
    return {resources_.lanes.interruptions() != interruptions_, awaited_,
            launch.kernel.cache.plans_recur()};
}

void Advisor::keep_busy(double seconds) {
    const std::chrono::duration<double> time(std::min(seconds, longest_lead));
    busy_until_ = std::max(busy_until_, Stopwatch::Clock::now()) +
                  std::chrono::duration_cast<Stopwatch::Clock::duration>(time);
}

/// How far the host is ahead of the devices. That hides the calls for a small kernel, and so lets
/// it stay with distributed data. It does not count if home has the data, which should then stay
/// there.
double Advisor::lead(const LaunchPlans& plans) const {
    return plans.loads.home.fetched > 0 ? std::max(-seconds_since(busy_until_), 0.0) : 0;
}

int Advisor::most_devices(const BoundLaunch& launch) const {
    const Dim3 grid = launch.grid();
    if (launch.kernel().loop.clone) return devices_.count();
    return int(std::min(unsigned(devices_.count()), std::max({grid.x, grid.y, grid.z})));
}

plan::Cost Advisor::home_cost(const Record& record, const LaunchPlans& plans) const {
    return plan::cost_of(plans.loads.home, record.pace(false), {false, awaited_, true, lead(plans)},
                         devices_.machine());
}

plan::Scaling Advisor::scaling(const PlannedLaunch& launch, const plan::Load& load,
                               double pace) const {
    plan::Scaling scaling{devices_.machine(), load, pace, behaviour(launch)};
    scaling.device_setup = first_use;
    scaling.gpu_setup = devices_.opening_time();
    for (const Allocation* allocation : launch.bound.allocations()) {
        scaling.device_setup += replica_time(*allocation);
        // With more devices each one's part shifts, so sparse replicas need memory in new places.
        if (allocation->storage().sparse()) scaling.move += (load.partitions - 1) * large_replica;
        scaling.move += double(allocation->size()) / devices_.machine().link_bandwidth;
    }
    return scaling;
}

void Advisor::guess_pace(Record& record, const PlannedLaunch& launch) const {
    const double arithmetic = plan::arithmetic_time(launch.bound.grid(), launch.bound.block(),
                                                    record.thread_cost, devices_.machine());
    record.guessed_pace = std::max(arithmetic / launch.plans->loads.home.kernel, 1.0);
}

/// The first launch does not, so that it is timed at home. Nor does a kernel that is repeated often
/// between large splits, since one trip home then costs less than all its launches on each device.
bool Advisor::follows_data(Record& record, const PlannedLaunch& launch) {
    const bool is_first = record.repeats == 0;
    if (std::exchange(record.large_splits, large_splits_) != large_splits_)
        record.earlier_repeats = std::exchange(record.repeats, 0);
    if (std::max(++record.repeats, record.earlier_repeats) > most_repeats || is_first) return false;
    guess_pace(record, launch);
    const double moving = double(launch.plans->accessed) / devices_.machine().link_bandwidth;
    if (record.pace(false) * launch.plans->loads.home.kernel >= short_launch + moving) return false;
    const double ahead = std::max(-seconds_since(busy_until_), 0.0);
    gain_ -= std::max(plan::least_split_time(devices_.opened(), {false, false, true, ahead}), 0.0);
    return true;
}

bool Advisor::might_pay(Record& record, const PlannedLaunch& launch) {
    const LaunchPlans& plans = *launch.plans;
    resources_.link_timer.update();
    guess_pace(record, launch);
    const int parts = std::min(std::max(devices_.opened(), 2), most_devices(launch.bound));
    const double least = plan::least_split_time(
        parts, {false, false, launch.kernel.cache.plans_recur(), lead(plans)});
    const bool might =
        record.outgrows_home || plan::Account::might_pay(home_cost(record, plans), least);
    record.too_small = !might && plans.loads.home.fetched == 0;
    if (!might) {
        record.account.stays_home();
        record.beyond_doubt = false;
    }
    return might;
}

/// All kernels use the same devices, or their data would travel back and forth. So the number of
/// devices only ever grows.
int Advisor::devices_for(const Record& record, const PlannedLaunch& launch) const {
    if (devices_.opened() > 1) return devices_.opened();
    // Before the kernel has been timed, its guessed time is too rough to leave devices out by.
    if (!record.timer.has_timed(false)) return most_devices(launch.bound);
    const plan::Load load = recurring(launch.plans->loads.home, launch);
    return record.account.first_device_count(scaling(launch, load, record.pace(false)),
                                             most_devices(launch.bound));
}

int Advisor::advise(Record& record, const PlannedLaunch& launch) {
    const LaunchPlans& plans = *launch.plans;
    const ReadyPlan& ready = plans.split.value();  // NOLINT(bugprone-unchecked-optional-access)
    const plan::Load& load = plans.loads.split;
    plan::HostBehaviour now = behaviour(launch);
    now.lead = lead(plans);
    const bool has_memory = ready.is_backed(launch.bound, memory_.accounts);
    plan::Offer offer{home_cost(record, plans),
                      plan::cost_of(load, record.pace(true), now, devices_.machine()),
                      has_memory ? 0 : setup_time(launch.bound, ready.plan),
                      upkeep(record, launch.bound, ready, load)};
    offer.home_upkeep = home_upkeep(record, launch.bound, offer);
    savings_.in_place += std::max(offer.home.run - offer.split.run, 0.0);
    savings_.net += std::max(offer.home.run - offer.split.run - offer.upkeep, 0.0);
    record.trips = memory_.ownerships.trips();
    record.moves_little = load.fetched + load.shared_write_bytes < little &&
                          offer.upkeep * devices_.machine().link_bandwidth < double(little);
    const bool split = record.account.splits(offer) || record.outgrows_home;
    record.beyond_doubt =
        split && offer.home.run > 2 * (offer.split.run + offer.split.fetch) + beyond_doubt;
    keep_busy(split ? offer.split.busy : offer.home.busy);
    if (split) note_split(record, launch, offer);
    record.weighed_at = large_splits_;
    record.gain_so_far = gain_;
    if (!split) return 1;

    const int most = most_devices(launch.bound);
    if (load.partitions != devices_.opened() || load.partitions >= most) return plans.split_devices;
    const plan::Load later = record.timer.was_split() ? load : recurring(load, launch);
    return record.account.next_device_count(scaling(launch, later, record.pace(true)), most);
}

/// What this very split needs first. `scaling` estimates the same for devices that have no plan.
double Advisor::setup_time(const BoundLaunch& launch, const plan::LaunchPlan& split) const {
    const auto parts = int(split.partitions.size());
    double time = devices_.time_to_open(parts) + std::max(parts - devices_.opened(), 0) * first_use;
    for (std::size_t i = 0; i < launch.allocations().size(); ++i) {
        const Allocation& allocation = *launch.allocations()[i];
        if (split.allocations[i].shared.viewed &&
            (allocation.is_spread() || !allocation.storage().sparse()))
            continue;
        for (DeviceId device = 1; device < parts; ++device) {
            if (falls_short(allocation, device, split.usages[device][i]))
                time += replica_time(allocation);
        }
    }
    return time;
}

/// An allocation that has made a trip home since the last launch is taken to make another before
/// the next, so its bytes go out and come back each time.
double Advisor::upkeep(const Record& record, const BoundLaunch& launch, const ReadyPlan& split,
                       const plan::Load& load) const {
    Offset bytes = load.reconciled;
    for (std::size_t i = 0; i < launch.allocations().size(); ++i) {
        if (!memory_.ownerships.went_home_since(*launch.allocations()[i], record.trips)) continue;
        bytes += split.plan.allocations[i].fetched_bytes();
        if (split.plan.allocations[i].shared.viewed) continue;
        for (std::size_t device = 1; device < split.plan.usages.size(); ++device)
            bytes += split.plan.usages[device][i].must_write.size();
    }
    return double(bytes) / devices_.machine().link_bandwidth;
}

/// What other splits have used since the last launch they will spread again before the next, as
/// long as the step gains as a whole. Going home would then cost its fetches in every step.
double Advisor::home_upkeep(const Record& record, const BoundLaunch& launch,
                            const plan::Offer& offer) const {
    if (gain_ - record.gain_so_far + record.account.gain(offer) <= 0) return 0;
    Offset all = 0, spread = 0;
    for (const Allocation* allocation : launch.allocations()) {
        all += allocation->size();
        if (allocation->last_split > record.weighed_at) spread += allocation->size();
    }
    return spread > 0 ? offer.home.fetch * double(spread) / double(all) : 0;
}

void Advisor::note_split(const Record& record, const PlannedLaunch& launch,
                         const plan::Offer& offer) {
    last_split_ = offer.split;
    // The time at home may be a poor guess, but it is no more than that of all partitions.
    gain_ += std::min(record.account.gain(offer),
                      (launch.plans->loads.split.partitions - 1) * offer.split.run);
    if (launch.plans->is_small.value_or(false)) return;
    ++large_splits_;
    for (Allocation* allocation : launch.bound.allocations())
        allocation->last_split = large_splits_;
}

Timing Advisor::timing(Record* record, const PlannedLaunch& launch, const plan::LaunchPlan& plan,
                       bool split) const {
    if (!record) return {};
    const LaunchPlans::Loads& loads = launch.plans->loads;
    // Devices that compete for one GPU are taken for GPUs of their own, so their times are of no
    // use. Nor is the time of one pass, where a device has several or must wait for its turn.
    const plan::PassPlan* passes = plan.passes.get();
    const bool takes_rounds = passes && passes->runs.back().round > 0;
    const bool tells = !(split && devices_.compete()) && !takes_rounds;
    const double guess = !tells ? 0 : split ? loads.split.kernel : loads.home.kernel;
    return {&record->timer, launch.bound.kernel().original, split, guess};
}

/// A launch that stays home by choice might be split another time, so only what it really fetches
/// counts. One that cannot be split takes all that it uses, wherever that lies now.
void Advisor::note_run_at_home(const PlannedLaunch& launch, const Reason& reason) {
    const plan::LaunchPlan& plan = launch.plans->at_home(launch.bound).plan;
    for (std::size_t i = 0; i < launch.bound.allocations().size(); ++i) {
        Allocation& allocation = *launch.bound.allocations()[i];
        const plan::Usage& usage = plan.usages[home][i];
        const Offset taken = reason.has_effect(Effect::estimate)
                                 ? plan.allocations[i].fetched_bytes()
                                 : std::max(usage.read.size(), usage.write.size());
        if (2 * taken >= allocation.size() && !allocation.is_spread())
            memory_.ownerships.note_trip_home(allocation);
    }
}

void Advisor::note_calls(const Record& record) {
    const plan::Cost cost = std::exchange(last_split_, {});
    if (cost.calls == 0) return;
    const double seconds = seconds_since(record.timer.began());
    devices_.set_host_pace(plan::next_host_pace(devices_.machine().host_pace, seconds, cost));
}

void Advisor::end() {
    interruptions_ = resources_.lanes.interruptions();
    awaited_ = false;
}

}  // namespace gpupart::exec
