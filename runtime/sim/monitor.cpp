#include "runtime/sim/monitor.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/sim/program.h"
#include "runtime/sim/stop.h"

namespace gpupart::sim {
namespace {

using exec::AddressRange;
using Ranges = std::vector<AddressRange>;

Monitor* current_monitor = nullptr;
/// A site's window holds only in the generation that made it.
Word generation = 0;

bool holds(HostSpan span, Word address) {
    return address - reinterpret_cast<Word>(span.begin) < span.size;
}

/// Joins neighbours, so that an access that is covered lies in one range.
void coalesce(Ranges& ranges) {
    Ranges joined;
    for (AddressRange range : ranges) {
        if (!joined.empty() && joined.back().end == range.begin)
            joined.back().end = range.end;
        else
            joined.push_back(range);
    }
    ranges = std::move(joined);
}

std::optional<AddressRange> range_at(const Ranges& ranges, Word address) {
    auto range = std::partition_point(ranges.begin(), ranges.end(),
                                      [&](AddressRange other) { return other.end <= address; });
    if (range == ranges.end() || range->begin > address) return std::nullopt;
    return *range;
}

AddressRange intersect(AddressRange a, AddressRange b) {
    return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

std::optional<AddressRange> footprint_window(const exec::ObservedFootprint& footprint,
                                             AccessKind kind, Word address) {
    if (kind == AccessKind::read ? footprint.reads_anywhere || footprint.writes_anywhere
                                 : footprint.writes_anywhere)
        return AddressRange{0, UINTPTR_MAX};
    if (kind == AccessKind::read) return range_at(footprint.may_read, address);
    if (kind == AccessKind::write) return range_at(footprint.may_write, address);
    if (auto reduced = range_at(footprint.reduce, address)) return reduced;
    auto read = footprint_window(footprint, AccessKind::read, address);
    auto written = range_at(footprint.may_write, address);
    if (!read || !written) return std::nullopt;
    return intersect(*read, *written);
}

/// The number of bytes in either list.
Word size_of_union(const Runs& some, const Runs& others) {
    Runs all;
    std::merge(some.begin(), some.end(), others.begin(), others.end(), std::back_inserter(all),
               [](Run a, Run b) { return a.begin < b.begin; });
    Word size = 0, end = 0;
    for (Run run : all) {
        if (run.end <= end) continue;
        size += run.end - std::max(run.begin, end);
        end = run.end;
    }
    return size;
}

[[noreturn]] void reject(const AccessSite& site, Word address, Word size, const std::string& why) {
    stop(describe_thread(site.location), " ", verb(site.kind), " ", size,
         size == 1 ? " byte at " : " bytes at ", Hex{address}, ", ", why);
}

/// Notes an access that lies in the site's window, and returns its host address.
inline Word pass(const AccessSite& site, Word address, Word size) {
    Word offset = address - site.base;
    if (site.touched != nullptr) static_cast<ByteSet*>(site.touched)->insert(offset, size);
    if (site.watched != 0) return current_monitor->watch(site, site.storage + offset, size);
    return site.storage + offset;
}

const char* footprint_name(AccessKind kind) {
    if (is_atomic(kind)) return "reduce, or may-read and may-write,";
    return kind == AccessKind::read ? "may-read" : "may-write";
}

}  // namespace

Monitor::Monitor(Machine& machine, const Launch& launch, exec::ObservedFootprint* footprint,
                 Visibility* visibility, std::size_t place)
    : machine_(machine),
      launch_(launch),
      footprint_(footprint),
      visibility_(visibility),
      place_(place) {
    if (!footprint_) return;
    for (Ranges* ranges : {&footprint_->may_read, &footprint_->may_write, &footprint_->reduce})
        coalesce(*ranges);
}

Monitor::~Monitor() { current_monitor = nullptr; }

void Monitor::make_current() {
    if (current_monitor != nullptr) current_monitor->detours_.deliver();
    current_monitor = this;
    ++generation;
}

Monitor& Monitor::current() { return *current_monitor; }

Word Monitor::admit(AccessSite& site, Word address, Word size) {
    detours_.deliver();
    if (address % site.alignment != 0)
        reject(site, address, size, concat("which is not aligned to ", site.alignment, " bytes"));
    site.generation = generation;
    if (std::optional<HostSpan> span = own_span(address)) {
        site.base = site.storage = site.begin = reinterpret_cast<Word>(span->begin);
        site.end = site.begin + span->size;
        site.touched = nullptr;
        site.watched = 0;
        if (size > site.end - address) reject(site, address, size, "which runs past its array");
        if (site.kind != AccessKind::read && program().table_at(address) != nullptr)
            reject(site, address, size, "which is read-only");
        return address;
    }
    Allocation* allocation = machine_.memory.find(address);
    if (allocation != nullptr && allocation->backing != nullptr &&
        !allocation->holds(address, size))
        return admit_in_pieces(site, address, size);
    move_window(site, address, size, allocation);
    return pass(site, address, size);
}

Word Monitor::admit_in_pieces(AccessSite& site, Word address, Word size) {
    std::vector<HostSpan> pieces;
    std::vector<unsigned char> loaded;
    for (Word at = address; at - address < size; at += pieces.back().size) {
        Allocation* mapping = machine_.memory.find(at);
        Word count = size - (at - address);
        if (mapping != nullptr) count = std::min(count, mapping->address + mapping->size - at);
        move_window(site, at, count, mapping);
        auto* const host = reinterpret_cast<unsigned char*>(pass(site, at, count));
        pieces.push_back({host, count});
        if (site.kind == AccessKind::read) loaded.insert(loaded.end(), host, host + count);
    }
    if (site.kind == AccessKind::read)
        return reinterpret_cast<Word>(detours_.load(std::move(loaded)));
    ++generation;  // No window holds any more, so the next access delivers the store.
    return reinterpret_cast<Word>(detours_.store(pieces, size));
}

void Monitor::move_window(AccessSite& site, Word address, Word size, Allocation* allocation) {
    if (allocation == nullptr && holds({gpupart_sim_dynamic_shared, max_shared_size}, address))
        reject(site, address, size,
               concat("past the launch's ", launch_.dynamic_shared, " bytes of shared memory"));
    if (allocation == nullptr || allocation->freed || !allocation->holds(address, size))
        reject(site, address, size, machine_.memory.describe_stray(address));
    Word offset = address - allocation->address;
    if (!machine_.can_access(launch_.gpu, *allocation))
        reject(site, address, size,
               concat(allocation->describe(offset), ", without ", allocation->permission()));

    const bool remote = allocation->on_gpu() && allocation->gpu != launch_.gpu;
    if (remote && is_atomic(site.kind) && !machine_.settings.nvlink)
        reject(site, address, size,
               concat(allocation->describe(offset), ", over a link without native atomics"));

    // The window ends with the chunks that are filled by now.
    constexpr Word chunk = Allocation::chunk_size;
    allocation->bytes(offset, size);
    AddressRange window{
        allocation->address + offset / chunk * chunk,
        allocation->address + std::min(round_up(offset + size, chunk), allocation->size)};
    if (footprint_ && allocation->kind != MemoryKind::heap) {
        std::optional<AddressRange> allowed = footprint_window(*footprint_, site.kind, address);
        if (!allowed || allowed->end < address + size)
            reject(site, address, size,
                   concat(allocation->describe(offset), ", outside the ", footprint_name(site.kind),
                          " footprint of its partition of '", footprint_->kernel, "'"));
        window = intersect(window, *allowed);
    }

    if (allocation->touched.size() <= place_) allocation->touched.resize(place_ + 1);
    auto& [sets, in_use] = allocation->touched[place_];
    auto& touched = sets[static_cast<std::size_t>(site.kind)];
    if (touched == nullptr) touched = std::make_unique<ByteSet>(allocation->size);
    if (!std::exchange(in_use, true)) touched_.push_back(allocation);
    site.begin = window.begin;
    site.end = window.end;
    site.base = allocation->address;
    site.storage = reinterpret_cast<Word>(storage_for(*allocation, site.kind));
    site.touched = touched.get();
    site.remote = remote;
    site.watched = visibility_ != nullptr || (remote && is_atomic(site.kind));
}

Word Monitor::watch(const AccessSite& site, Word host, Word size) {
    if (site.remote != 0 && is_atomic(site.kind)) ++machine_.statistics.remote_atomics;
    return visibility_ == nullptr ? host : visibility_->access(site, host, size, detours_);
}

void Monitor::fence(Scope scope, Location location) {
    if (visibility_ != nullptr) visibility_->fence(scope, location);
}

ByteSet* Monitor::touched_by(const Allocation& allocation, AccessKind kind) const {
    if (allocation.touched.size() <= place_) return nullptr;
    return allocation.touched[place_].bytes[static_cast<std::size_t>(kind)].get();
}

unsigned char* Monitor::storage_for(const Allocation& allocation, AccessKind kind) {
    if (!allocation.on_gpu() || allocation.gpu == gpu()) return allocation.storage;
    const Settings& settings = machine_.settings;
    const bool mapped = allocation.kind == MemoryKind::mapped;
    const bool broken =
        (kind != AccessKind::write &&
         settings.breaks(Route::loads, mapped, allocation.gpu, gpu())) ||
        (kind != AccessKind::read && settings.breaks(Route::stores, mapped, gpu(), allocation.gpu));
    if (!broken) return allocation.storage;
    return dead_ends_.try_emplace(&allocation, allocation.size).first->second.data();
}

std::optional<HostSpan> Monitor::own_span(Word address) const {
    if (machine_.memory.is_device_address(address)) return std::nullopt;
    for (HostSpan span :
         {thread_stack(), HostSpan{gpupart_sim_dynamic_shared, launch_.dynamic_shared},
          HostSpan{gpupart_sim_reserved_shared, reserved_shared_size}})
        if (holds(span, address)) return span;
    if (const HostSpan* span = program().shared_at(address)) return *span;
    if (const HostSpan* span = program().table_at(address)) return *span;
    return std::nullopt;
}

Space Monitor::space_of(Word address) const {
    if (holds(thread_stack(), address)) return Space::local;
    if (own_span(address))
        return program().table_at(address) != nullptr ? Space::global : Space::shared;
    const Allocation* allocation = machine_.memory.find(address);
    bool constant = allocation != nullptr && allocation->variable != nullptr &&
                    (allocation->variable->flags & Variable::constant) != 0;
    return constant ? Space::constant : Space::global;
}

void Monitor::note_writes() {
    for (Allocation* allocation : touched_) {
        if (allocation->written == nullptr) continue;
        for (AccessKind kind : {AccessKind::write, AccessKind::atomic, AccessKind::system_atomic})
            if (const ByteSet* touched = touched_by(*allocation, kind))
                allocation->written->join(*touched);
    }
}

void Monitor::finish(const Work& work, bool faulted) {
    detours_.deliver();
    if (footprint_ && !faulted) check_must_write(*footprint_);
    for (Allocation* allocation : touched_) {
        if (allocation->touched.size() <= place_) continue;  // A kernel has freed it.
        const auto note = [&](AccessKind kind) {
            ByteSet* touched = touched_by(*allocation, kind);
            Runs runs = touched == nullptr ? Runs() : touched->take();
            machine_.touch(work, *allocation, kind, runs);
            return runs;
        };
        // Reads come last: what a kernel has written, it may read.
        const Runs written = note(AccessKind::write), updated = note(AccessKind::atomic),
                   updated_for_all = note(AccessKind::system_atomic), read = note(AccessKind::read);
        check_unwritten(*allocation, read);
        if (allocation->on_gpu() && allocation->gpu != launch_.gpu)
            machine_.statistics.accessed_bytes += size_of_union(written, {}) +
                                                  size_of_union(updated, updated_for_all) +
                                                  size_of_union(read, {});
        allocation->touched[place_].in_use = false;
    }
}

void Monitor::check_must_write(const exec::ObservedFootprint& footprint) const {
    for (AddressRange range : footprint.must_write) {
        // A range may run on from one mapping into the next.
        while (range.begin < range.end) range.begin = check_written(range, footprint.kernel);
    }
}

Word Monitor::check_written(AddressRange range, const std::string& kernel) const {
    const Allocation* allocation = machine_.memory.find(range.begin);
    if (allocation == nullptr)
        stop(describe_kernel(), " has a must-write footprint at ", Hex{range.begin}, ", ",
             machine_.memory.describe_stray(range.begin));
    range.end = std::min<Word>(range.end, allocation->address + allocation->size);
    const ByteSet* stored = touched_by(*allocation, AccessKind::write);
    const auto is_updated = [&](AccessKind kind, Word offset) {
        const ByteSet* updated = touched_by(*allocation, kind);
        return updated != nullptr && updated->contains(offset);
    };
    for (Run rest{range.begin - allocation->address, range.end - allocation->address};
         rest.begin < rest.end; ++rest.begin) {
        if (stored != nullptr) rest.begin = stored->first_missing(rest).value_or(rest.end);
        if (rest.begin < rest.end && !is_updated(AccessKind::atomic, rest.begin) &&
            !is_updated(AccessKind::system_atomic, rest.begin))
            stop(describe_kernel(), " did not write ", Hex{allocation->address + rest.begin}, ", ",
                 allocation->describe(rest.begin),
                 ", in the must-write footprint of its partition of '", kernel, "'");
    }
    return range.end;
}

/// A constant's unwritten bytes are zero, which is wrong only if another GPU was given a value.
void Monitor::check_unwritten(const Allocation& allocation, const Runs& read) const {
    if (allocation.written == nullptr) return;
    for (Run run : read) {
        while (std::optional<Word> offset = allocation.written->first_missing(run)) {
            auto reads = [&] {
                return concat(describe_kernel(), " reads ", Hex{allocation.address + *offset}, ", ",
                              allocation.describe(*offset));
            };
            if (allocation.variable == nullptr) stop(reads(), ", which nothing has written");
            for (const Allocation* other : program().instances(*allocation.variable))
                if (other != nullptr && other->storage[*offset] != 0)
                    stop(reads(), ", which was set on GPU ", other->gpu,
                         " but never there: each GPU has its own copy of a __constant__ variable");
            run.begin = *offset + 1;
        }
    }
}

std::string Monitor::describe_kernel() const {
    const KernelCode& kernel = *launch_.kernel;
    return concat(kernel.location.file, ":", kernel.location.line, ": kernel '", kernel.name,
                  "' on GPU ", launch_.gpu);
}

Word gpupart_sim_access(AccessSite* site, Word address, Word size) {
    if (site->generation != generation || address < site->begin || address >= site->end ||
        size > site->end - address || (address & (site->alignment - 1)) != 0) {
        if (size == 0) return address;
        return current_monitor->admit(*site, address, size);
    }
    return pass(*site, address, size);
}

void gpupart_sim_fence(const char* file, Word line, Scope scope) {
    current_monitor->fence(scope, {file, line});
}

Word gpupart_sim_space(Word address) {
    return static_cast<Word>(current_monitor->space_of(address));
}

Word gpupart_sim_clock() { return current_monitor->machine().read_clock(current_monitor->gpu()); }

Word gpupart_sim_malloc(Word size) {
    Memory& memory = current_monitor->machine().memory;
    const Allocation* allocation = memory.allocate(MemoryKind::heap, current_monitor->gpu(), size);
    return allocation == nullptr ? 0 : allocation->address;
}

void gpupart_sim_free(Word address) {
    if (address == 0) return;
    Memory& memory = current_monitor->machine().memory;
    Allocation* allocation =
        memory.find_start(reinterpret_cast<void*>(address), {MemoryKind::heap});
    if (allocation == nullptr)
        stop(describe_thread({}), " frees ", Hex{address},
             ", which is not a live result of malloc in a kernel");
    memory.free(*allocation);
    ++generation;
}

}  // namespace gpupart::sim
