#include "runtime/watch/reference.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/exec/base/errors.h"

namespace gpupart::watch {
namespace {

using plan::DeviceId;
using plan::home;

constexpr char untouched = char(0xa5);

double value_of_half(std::uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double magnitude = exponent == 31  ? (fraction == 0 ? HUGE_VAL : NAN)
                             : exponent == 0 ? std::ldexp(fraction, -24)
                                             : std::ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

double value_at(const char* bytes, Reduction reduction) {
    const auto load = [&](auto value) {
        std::memcpy(&value, bytes, sizeof value);
        return double(value);
    };
    if (reduction.type == ReduceType::f16)
        return value_of_half(std::uint16_t(load(std::uint16_t())));
    if (reduction.type != ReduceType::bf16)
        return reduction.type == ReduceType::f32 ? load(0.0F) : load(0.0);
    // A __nv_bfloat16 is the upper half of a float.
    const char widened[] = {0, 0, bytes[0], bytes[1]};
    return value_at(widened, {ReduceOp::add, ReduceType::f32, 0, false});
}

double widened(double scale, double value) {
    return std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
}

}  // namespace

Reference::Reference(exec::Session& session, Courier& courier, const exec::WatchedLaunch& launch,
                     std::size_t index)
    : session_(session),
      courier_(courier),
      allocation_(*launch.bound->allocations()[index]),
      plan_(*launch.plan),
      index_(index),
      named_(allocation_.symbol() != nullptr) {
    const std::vector<Array>& arrays = launch.bound->kernel().arrays;
    for (std::size_t i = 0; i < arrays.size(); ++i)
        named_ |= arrays[i].symbol && launch.bound->bindings()[i].allocation == int(index);
    if (const exec::CudaArray* const array = exec::CudaArray::at(allocation_.base())) {
        array_ = exec::CudaArray::allocate(session.devices.gpu(home), array->shape);
        if (array_) copy_.base = array_->address;
        return;
    }
    void* padded = nullptr;
    session.devices.select(home);
    const std::size_t size = allocation_.size() + 2 * exec::padding;
    if (exec::attempt([&] { return cudaMalloc(&padded, size); }) != cudaSuccess) return;
    copy_.base = static_cast<char*>(padded) + exec::padding;

    const auto add_sums = [this](Reduction reduction, const Region& region) {
        if (!plan::is_inexact(reduction)) return;
        const auto same = [&](const Sums& known) { return known.reduction.type == reduction.type; };
        auto sums = std::find_if(sums_.begin(), sums_.end(), same);
        if (sums == sums_.end()) sums = sums_.insert(sums, {reduction, {}});
        sums->region |= region;
    };
    for (const plan::Usages& usages : plan_.usages)
        for (const auto& [reduction, region] : usages[index].reduce) add_sums(reduction, region);
    if (!plan_.passes) return;
    for (const plan::Fold& fold : plan_.passes->folds)
        if (fold.allocation == int(index)) add_sums(fold.reduction, fold.bytes.region());
}

Reference::~Reference() {
    if (!copy_.base || array_) return;
    session_.devices.select(home);
    exec::attempt([&] { return cudaFree(copy_.base - exec::padding); });
}

Contents Reference::replica(DeviceId device) const {
    return {device, allocation_.replica(allocation_.storage().shared() ? home : device).address};
}

/// What the chunk holds where nothing has been written.
std::vector<char> Reference::background(Offset begin, Offset end) const {
    std::vector<char> bytes(end - begin, untouched);
    plan::Layout(fresh_.slice(begin, end)).for_each_row([&](Offset at, Offset width, Offset) {
        std::memset(&bytes[at - begin], 0, width);
    });
    return bytes;
}

/// What the chunk holds until the split launch runs.
std::vector<char> Reference::initial(Offset begin, Offset end) {
    const plan::Ownership& before = *allocation_.state();
    std::vector<char> bytes = background(begin, end);
    Region missing = before.written().slice(begin, end);
    for (DeviceId device = 0; device < before.device_limit() && !missing.empty(); ++device) {
        const Region held = before.held_by(device) & missing;
        courier_.read(replica(device), held, [&](Offset at, const char* row, Offset width) {
            std::memcpy(&bytes[at - begin], row, width);
        });
        missing -= held;
    }
    return bytes;
}

void Reference::before_unsplit_launch() {
    const plan::Ownership& before = *allocation_.state();
    for (DeviceId device = 0; device < DeviceId(plan_.usages.size()); ++device) {
        const Region fresh = plan_.usages[device][index_].touched() - before.written();
        if (fresh.empty()) continue;
        fresh_ |= fresh;
        const exec::Buffer& replica =
            allocation_.kernel_replica(plan_.allocations[index_].shared.viewed ? home : device);
        session_.mover.fill(replica.device, replica, plan::Layout(fresh), 0, 1);
    }
    if (named_) {
        saved_.resize(allocation_.size());
        courier_.read(replica(home), 0, allocation_.size(), saved_.data());
    }
    courier_.wait_for_all();

    for (const auto [begin, end] : chunks_of(0, allocation_.size())) {
        courier_.write({home, address()}, begin, end - begin, initial(begin, end).data());
    }
}

void Reference::after_unsplit_launch() {
    if (named_) {
        std::vector<char> result(saved_.size());
        courier_.read(replica(home), 0, allocation_.size(), result.data());
        courier_.write(copy_, 0, allocation_.size(), result.data());
        courier_.write(replica(home), 0, allocation_.size(), saved_.data());
    }
    for (Sums& sums : sums_) scale_by_changes(sums);
}

/// The region is what the kernel may add to, and can hold unrelated data of any magnitude.
void Reference::scale_by_changes(Sums& sums) {
    const Offset size = plan::element_size(sums.reduction);
    for (const Range chunk : chunks_of(0, allocation_.size())) {
        const Region part = sums.region.slice(chunk.begin, chunk.end);
        if (part.empty()) continue;
        const std::vector<char> before = initial(chunk.begin, chunk.end);
        courier_.read(copy_, part, [&](Offset at, const char* row, Offset width) {
            for (Offset i = 0; i + size <= width; i += size) {
                const char* const old = &before[at - chunk.begin + i];
                if (std::memcmp(old, row + i, size) == 0) continue;
                sums.scale = widened(sums.scale, value_at(old, sums.reduction));
                sums.scale = widened(sums.scale, value_at(row + i, sums.reduction));
            }
        });
    }
}

std::optional<Difference> Reference::first_difference(Tolerances tolerances) {
    // Terms may cancel, and then the devices' partial sums still show how large they were.
    for (Sums& sums : sums_) {
        const Offset size = plan::element_size(sums.reduction);
        const auto widen_scale = [&](Offset, const char* row, Offset width) {
            for (Offset at = 0; at + size <= width; at += size) {
                sums.scale = widened(sums.scale, value_at(row + at, sums.reduction));
            }
        };
        for (const plan::Combine& combine : plan_.allocations[index_].combines) {
            const plan::Transfer& partial = combine.partial;
            courier_.read({partial.from, allocation_.replica(partial.from).address},
                          partial.bytes.region() & sums.region, widen_scale);
        }
    }
    for (const auto [begin, end] : chunks_of(0, allocation_.size())) {
        compare_chunk(begin, end, tolerances);
        if (first_ || courier_.error()) break;
    }
    return first_;
}

void Reference::compare_chunk(Offset begin, Offset end, Tolerances tolerances) {
    const plan::Ownership& after = *allocation_.state();
    std::vector<char> expected(end - begin);
    courier_.read(copy_, begin, end - begin, expected.data());
    const auto compare = [&](std::optional<DeviceId> holder, Offset at, const char* row,
                             Offset width) {
        const char* const wanted = &expected[at - begin];
        if (std::memcmp(row, wanted, width) == 0) return;
        note({at + (std::mismatch(row, row + width, wanted).first - row), holder});
    };

    if (const Region unwritten = Region::range(begin, end) - after.written(); !unwritten.empty()) {
        const std::vector<char> bytes = background(begin, end);
        plan::Layout(unwritten).for_each_row([&](Offset at, Offset width, Offset) {
            compare(std::nullopt, at, &bytes[at - begin], width);
        });
    }
    for (DeviceId device = 0; device < after.device_limit(); ++device) {
        Region exact = after.held_by(device).slice(begin, end);
        for (const Sums& sums : sums_) {
            const Offset size = plan::element_size(sums.reduction);
            const double tolerance = tolerances.of(sums.reduction.type);
            const auto compare_sums = [&](Offset at, const char* row, Offset width) {
                for (Offset i = 0; i + size <= width; i += size) {
                    const double split = value_at(row + i, sums.reduction);
                    const double unsplit = value_at(&expected[at - begin + i], sums.reduction);
                    if (split == unsplit || (std::isnan(split) && std::isnan(unsplit))) continue;
                    // A large sum that rounded every term away is not among those that changed.
                    const double scale = widened(sums.scale, unsplit), allowed = scale * tolerance;
                    const double error = std::abs(split - unsplit);
                    if (!(error <= allowed)) return note({at + i, device, allowed});
                    worst_error_ = std::max(worst_error_, error / scale);
                }
            };
            courier_.read(replica(device), exact & sums.region, compare_sums);
            exact -= sums.region;
        }
        courier_.read(replica(device), exact, [&](Offset at, const char* row, Offset width) {
            compare(device, at, row, width);
        });
    }
}

void Reference::note(const Difference& difference) {
    if (!first_ || difference.offset < first_->offset) first_ = difference;
}

}  // namespace gpupart::watch
