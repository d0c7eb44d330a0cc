#include "runtime/sim/machine.h"

#include <algorithm>
#include <utility>

#include "runtime/sim/device_output.h"
#include "runtime/sim/grid.h"
#include "runtime/sim/stop.h"

namespace gpupart::sim {
namespace {

/// Handles are never used twice, and keep clear of the constants for the default streams.
template <typename Handle>
Handle handle_for(std::uint64_t number) {
    return reinterpret_cast<Handle>(0x1000 + 16 * number);
}

std::string describe(const Operation& operation, AccessKind kind) {
    return concat(operation.name, " in ", operation.stream_name, " of GPU ", operation.gpu, " ",
                  verb(kind));
}

}  // namespace

const char* verb(AccessKind kind) {
    if (is_atomic(kind)) return "updates atomically";
    return kind == AccessKind::read ? "reads" : "writes";
}

void report_race(const Race& race, const Allocation& allocation, const std::string& later) {
    stop("race: ", later, " ", Hex{allocation.address + race.offset}, " (",
         allocation.describe(race.offset), "), which ", describe(*race.earlier, race.earlier_kind),
         ", and nothing orders the two",
         race.lacks_scope ? ": between GPUs, every atomic operation needs system scope" : "");
}

Machine::Machine(Settings machine_settings, std::recursive_mutex& mutex)
    : settings(std::move(machine_settings)),
      memory(settings),
      gpus(settings.gpus),
      held(*this, settings.seed),
      mutex_(mutex) {
    for (int gpu = 0; gpu < settings.gpus; ++gpu) reset(gpu);
}

bool Machine::can_access(int gpu, const Allocation& allocation) const {
    if (allocation.kind == MemoryKind::mapped) return allocation.granted[gpu];
    if (allocation.kind == MemoryKind::registered && !settings.full_sharing)
        return allocation.gpu == gpu || allocation.host_flags == cudaHostRegisterDefault ||
               (allocation.host_flags & cudaHostRegisterPortable) != 0;
    if (!allocation.on_gpu() || allocation.gpu == gpu) return true;
    return allocation.pool != nullptr ? allocation.pool->granted[gpu]
                                      : gpus[gpu].peers[allocation.gpu];
}

void Machine::reset(int gpu) {
    held.run();
    host_.join(gpus[gpu].all_work);
    memory.free_all_of(gpu);
    for (auto next = streams_.begin(); next != streams_.end();)
        if (auto stream = next++; stream->second.gpu == gpu) destroy_stream(stream->first);
    for (auto next = events.begin(); next != events.end();)
        if (auto event = next++; event->second.gpu == gpu) events.erase(event);
    for (Gpu& other : gpus) other.peers.reset(gpu);
    gpus[gpu] = {};
    gpus[gpu].default_pool = gpus[gpu].pool = &pools.emplace_back(Pool{gpu, {}});
}

bool Machine::load(int gpu, const KernelCode& kernel) {
    bool& loaded = gpus[gpu].functions[&kernel].loaded;
    loaded = loaded || memory.charge(gpu, settings.code_size);
    return loaded;
}

bool Machine::grow_stack(int gpu, std::size_t size) {
    constexpr std::size_t threads = std::size_t{multiprocessors} * threads_per_multiprocessor;
    std::size_t& present = gpus[gpu].stack_size;
    if (size <= present) return true;
    if (size > settings.memory || !memory.charge(gpu, (size - present) * threads)) return false;
    present = size;
    return true;
}

/// The host's own clock would make what a kernel sees depend on the host's load. So each reading
/// takes a microsecond, and on a busy GPU other processes have their turn after each millisecond.
std::uint64_t Machine::read_clock(int gpu) {
    constexpr std::uint64_t reading = 1000, turn = 1000000;
    const std::uint64_t own = ++clock_readings_ * reading, busy = settings.busy.of(gpu, 0);
    return own + own / turn * (turn * busy / (100 - busy));
}

cudaStream_t Machine::create_stream(int gpu, StreamKind kind, const std::string& name) {
    // Clocks stay short if a new stream takes the slot of one whose work is known to be over.
    auto spare = std::find_if(spare_slots_.begin(), spare_slots_.end(),
                              [&](std::size_t slot) { return host_[slot] == ticks_[slot]; });
    std::size_t slot = ticks_.size();
    if (spare == spare_slots_.end()) {
        ticks_.push_back(0);
    } else {
        slot = *spare;
        spare_slots_.erase(spare);
    }
    auto* handle = handle_for<cudaStream_t>(++handles_);
    std::string shown = name.empty() ? concat("stream ", ++named_streams_) : name;
    streams_.emplace(handle, Stream{gpu, kind, shown, handles_, slot, {}});
    return handle;
}

Stream* Machine::find_stream(cudaStream_t handle, int gpu) {
    if (handle == nullptr || handle == cudaStreamLegacy) {
        cudaStream_t& legacy = gpus[gpu].legacy;
        if (legacy == nullptr)
            legacy = create_stream(gpu, StreamKind::legacy, "the default stream");
        handle = legacy;
    } else if (handle == cudaStreamPerThread) {
        cudaStream_t& own = gpus[gpu].per_thread[std::this_thread::get_id()];
        if (own == nullptr) own = create_stream(gpu, StreamKind::blocking, "a per-thread stream");
        handle = own;
    }
    auto found = streams_.find(handle);
    return found == streams_.end() ? nullptr : &found->second;
}

void Machine::destroy_stream(cudaStream_t handle) {
    spare_slots_.push_back(streams_.at(handle).slot);
    streams_.erase(handle);
}

cudaEvent_t Machine::create_event(int gpu, unsigned flags) {
    auto* handle = handle_for<cudaEvent_t>(++handles_);
    events.emplace(handle, Event{gpu, flags, {}, {}});
    return handle;
}

Pool* Machine::find_pool(cudaMemPool_t handle) {
    for (Pool& pool : pools)
        if (&pool == reinterpret_cast<Pool*>(handle) && !pool.destroyed) return &pool;
    return nullptr;
}

void Machine::begin_capture(Stream& stream, cudaStreamCaptureMode mode, cudaGraph_t graph) {
    stream.capture = &captures.emplace_back(
        Capture{graph, stream.id, mode, std::this_thread::get_id(), ++handles_});
}

cudaError_t Machine::capture(Stream& stream, NodeWork work) {
    stream.frontier = {graphs.add(stream.capture->graph, std::move(work), stream.frontier)};
    return cudaSuccess;
}

cudaGraph_t Machine::end_capture(Capture& capture) {
    for (auto& [handle, stream] : streams_) {
        if (stream.capture != &capture) continue;
        stream.capture = nullptr;
        stream.frontier.clear();
    }
    cudaGraph_t graph = capture.graph;
    captures.remove_if([&](const Capture& other) { return &other == &capture; });
    return graph;
}

void Machine::expect_no_capture(int gpu, bool only_blocking) const {
    if (captures.empty()) return;
    for (const auto& [handle, stream] : streams_)
        if (stream.capture != nullptr && stream.gpu == gpu &&
            (!only_blocking || stream.kind == StreamKind::blocking))
            stop(call, " would wait for ", stream.name, " of GPU ", gpu,
                 ", which is being captured");
}

const Clock& Machine::catch_up(Stream& stream) {
    if (stream.capture != nullptr)
        stop(call, " cannot use ", stream.name, " of GPU ", stream.gpu,
             " while that is being captured");
    if (stream.kind == StreamKind::legacy) expect_no_capture(stream.gpu, true);
    const Gpu& gpu = gpus[stream.gpu];
    stream.clock.join(host_);
    stream.clock.join(gpu.serialised);
    if (stream.kind == StreamKind::legacy) stream.clock.join(gpu.blocking_work);
    if (stream.kind == StreamKind::blocking) stream.clock.join(gpu.legacy_work);
    return stream.clock;
}

Work Machine::enqueue(Stream& stream, std::string name, std::uint64_t whole_launch) {
    if (!held.empty()) held.run_before(catch_up(stream));
    return mark(stream, std::move(name), whole_launch);
}

Work Machine::mark(Stream& stream, std::string name, std::uint64_t whole_launch) {
    catch_up(stream);
    std::uint64_t tick = ++ticks_[stream.slot];
    stream.clock.set(stream.slot, tick);
    publish(stream);
    return {std::make_shared<Operation>(Operation{std::move(name), stream.name, stream.gpu,
                                                  stream.slot, tick, whole_launch}),
            stream.clock};
}

void Machine::wait(Stream& stream, const Clock& clock) {
    catch_up(stream);
    stream.clock.join(clock);
    publish(stream);
}

void Machine::publish(const Stream& stream) {
    Gpu& gpu = gpus[stream.gpu];
    gpu.all_work.join(stream.clock);
    if (stream.kind == StreamKind::legacy) gpu.legacy_work.join(stream.clock);
    if (stream.kind == StreamKind::blocking) gpu.blocking_work.join(stream.clock);
}

std::vector<std::shared_future<void>> Machine::running_callbacks(const Clock& clock) const {
    std::vector<std::shared_future<void>> running;
    for (const auto& [operation, end] : callbacks)
        if (clock[operation->stream] >= operation->tick &&
            end.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
            running.push_back(end);
    return running;
}

void Machine::await(const Clock& clock) {
    held.run_before(clock);
    for (const std::shared_future<void>& end : running_callbacks(clock)) {
        mutex_.unlock();
        end.wait();
        mutex_.lock();
    }
}

cudaError_t Machine::synchronize(int gpu, const Clock& clock) {
    const cudaError_t fault = learn_of_end(gpu, clock);
    flush_device_output(gpu);
    return fault;
}

cudaError_t Machine::learn_of_end(int gpu, const Clock& clock) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): other threads may add to it.
    const Clock awaited = clock;
    await(awaited);
    host_.join(awaited);
    gpus[gpu].fault_seen = gpus[gpu].fault != cudaSuccess;
    return gpus[gpu].fault;
}

cudaError_t Machine::query(int gpu, const Clock& clock, bool& queried) {
    queried = (!queried && !host_.covers(clock)) || !running_callbacks(clock).empty();
    return queried ? cudaErrorNotReady : learn_of_end(gpu, clock);
}

void Machine::touch(const Work& work, Allocation& allocation, AccessKind kind, const Runs& runs) {
    if (runs.empty()) return;
    // Partitions that are held may race with work that the host has seen end since their launch.
    if (held.empty()) allocation.history.forget(host_);
    if (kind == AccessKind::system_atomic && !allocation.on_gpu() && !settings.full_sharing)
        kind = AccessKind::atomic;
    const Sharing sharing{work.operation->whole_launch, work.operation->gpu, !allocation.on_gpu()};
    const auto check = [&](const Allocation& alias) {
        if (auto race = alias.history.find_race(kind, runs, work.clock, sharing))
            report_race(*race, allocation, describe(*work.operation, kind));
    };
    if (allocation.backing == nullptr)
        check(allocation);
    else
        for (const Allocation* alias : allocation.backing->mappings) check(*alias);
    allocation.history.record(kind, runs, work.operation);
    host_guard.watch(allocation);
    if (allocation.written != nullptr && kind != AccessKind::read)
        for (Run run : runs) allocation.written->insert(run.begin, run.end - run.begin);
}

}  // namespace gpupart::sim
