// The simulated GPUs, their streams and events, and what is ordered after what.
//
// All work runs at once, inside the call that enqueues it, which is one of the schedules that CUDA
// allows. The clocks record only the order that CUDA promises, so the race check holds the program
// to every other schedule too. Only some partitions wait for the rest of their launch. Host threads
// share one clock: how they synchronise is not visible.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "runtime/sim/graph.h"
#include "runtime/sim/held_partitions.h"
#include "runtime/sim/history.h"
#include "runtime/sim/host_guard.h"
#include "runtime/sim/memory.h"
#include "runtime/sim/settings.h"

namespace gpupart::sim {

enum class StreamKind { legacy, blocking, non_blocking };

struct Stream {
    int gpu;
    StreamKind kind;
    std::string name;
    std::uint64_t id;
    std::size_t slot;  ///< This is the stream's index in a clock.
    Clock clock;
    int priority = 0;
    /// A capture takes the stream's work, which then does not run.
    Capture* capture = nullptr;
    bool queried = false;  ///< The last query found the stream busy.
    NodeList frontier{};   ///< The next node that is captured depends on these.

    void extend_frontier(const NodeList& nodes) {
        for (cudaGraphNode_t node : nodes)
            if (std::find(frontier.begin(), frontier.end(), node) == frontier.end())
                frontier.push_back(node);
    }
    cudaStreamCaptureStatus capture_status() const {
        return capture != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    }
};

struct Event {
    int gpu;
    unsigned flags;
    Clock clock;
    std::optional<std::chrono::steady_clock::time_point> recorded;
    unsigned long long capture = 0;  ///< The id of the capture that it was last recorded in.
    bool queried = false;            ///< The last query found it incomplete.
    NodeList frontier{};             ///< The nodes that it stands for in that capture.
};

struct FunctionAttributes {
    std::optional<int> max_dynamic_shared;
    int carveout = -1;
    bool loaded = false;
};

/// A GPU has this much local memory for each thread from the start.
constexpr std::size_t usual_stack_size = 1024;

/// What a reset of the GPU discards.
struct Gpu {
    cudaStream_t legacy = nullptr;
    std::map<std::thread::id, cudaStream_t> per_thread;
    Clock all_work;
    Clock blocking_work;  ///< The legacy stream waits for this.
    Clock legacy_work;    ///< Blocking streams wait for this.
    Clock serialised;     ///< Every stream waits for this.
    GpuSet peers;         ///< This GPU has enabled access to these GPUs' memory.
    Pool *default_pool = nullptr, *pool = nullptr;
    std::map<const KernelCode*, FunctionAttributes> functions;
    std::map<cudaLimit, std::size_t> limits;
    std::size_t stack_size = usual_stack_size;  ///< Each thread has this many bytes.
    unsigned flags = 0;
    cudaFuncCache cache_config = cudaFuncCachePreferNone;
    cudaError_t fault = cudaSuccess;  ///< After a kernel's fault, no work runs on the GPU.
    bool fault_seen = false;          ///< The host has waited for the GPU since the fault.
};

struct Statistics {
    std::uint64_t copied_bytes = 0;    ///< Copies took these from one GPU to another.
    std::uint64_t accessed_bytes = 0;  ///< Kernels touched these in a peer's memory.
    std::uint64_t remote_atomics = 0;  ///< These operations were on a peer's memory.
    std::uint64_t launches = 0, checked_launches = 0;

    std::uint64_t peer_bytes() const { return copied_bytes + accessed_bytes; }
};

/// An operation that has just been put in its stream.
struct Work {
    OperationRef operation;
    const Clock& clock;
};

class Machine {
public:
    /// `mutex` guards the machine.
    Machine(Settings machine_settings, std::recursive_mutex& mutex);

    const Settings settings;
    Memory memory;
    std::vector<Gpu> gpus;
    std::deque<Pool> pools;
    Statistics statistics;
    /// This counts the launches whose partitions the runtime has announced.
    std::uint64_t whole_launches = 0;
    /// These are counted so that the settings can make chosen ones fail.
    std::uint64_t fallible_launches = 0, peer_grants = 0;
    HeldPartitions held;
    HostGuard host_guard;
    /// These host callbacks run beside the program, so that one can wait for another thread. The
    /// work after them still runs at once. Only the host's waits are held up by them, which is
    /// enough to show a thread that waits for the GPU while it holds a lock.
    std::vector<std::pair<OperationRef, std::shared_future<void>>> callbacks;
    std::unordered_map<cudaEvent_t, Event> events;
    Graphs graphs;
    std::list<Capture> captures;
    const char* call = "";  ///< The CUDA function that is running.

    bool exists(int gpu) const { return gpu >= 0 && gpu < settings.gpus; }
    /// Whether work on the GPU can access the memory directly.
    bool can_access(int gpu, const Allocation& allocation) const;
    void reset(int gpu);
    /// Kernels are loaded on first use. These return false if the GPU has too little memory.
    bool load(int gpu, const KernelCode& kernel);
    bool grow_stack(int gpu, std::size_t size);
    /// Reads the GPU's clock, in nanoseconds.
    std::uint64_t read_clock(int gpu);

    cudaStream_t create_stream(int gpu, StreamKind kind, const std::string& name = "");
    /// Resolves the default streams on `gpu`. Returns null if the handle is not that of a live
    /// stream.
    Stream* find_stream(cudaStream_t handle, int gpu);
    void destroy_stream(cudaStream_t handle);

    cudaEvent_t create_event(int gpu, unsigned flags);
    Pool* find_pool(cudaMemPool_t handle);

    void begin_capture(Stream& stream, cudaStreamCaptureMode mode, cudaGraph_t graph);
    /// Adds a node to the graph of a stream that is being captured.
    cudaError_t capture(Stream& stream, NodeWork work);
    cudaGraph_t end_capture(Capture& capture);
    /// Stops the program if a stream of the GPU is being captured. With `only_blocking`, it looks
    /// only at blocking streams.
    void expect_no_capture(int gpu, bool only_blocking) const;

    /// Orders the stream after all that CUDA makes it wait for implicitly, and returns the stream's
    /// clock.
    const Clock& catch_up(Stream& stream);
    Work enqueue(Stream& stream, std::string name, std::uint64_t whole_launch = 0);
    /// This is `enqueue` for an operation that needs no results of earlier ones.
    Work mark(Stream& stream, std::string name, std::uint64_t whole_launch = 0);
    void wait(Stream& stream, const Clock& clock);
    /// The host waits for the callbacks that the clock covers, but later work is not ordered after
    /// them. The machine's mutex is released meanwhile.
    void await(const Clock& clock);
    /// The host waits for work of the GPU, and so learns of a fault there.
    cudaError_t synchronize(int gpu, const Clock& clock);
    /// This is like `synchronize`, except that the first of two queries about unfinished work finds
    /// it not ready.
    cudaError_t query(int gpu, const Clock& clock, bool& queried);
    const Clock& host_clock() const { return host_; }

    /// Notes an access, and stops the program if it races with an earlier one.
    void touch(const Work& work, Allocation& allocation, AccessKind kind, const Runs& runs);

private:
    /// This is `synchronize` without the GPU's output, which a query leaves where it is.
    cudaError_t learn_of_end(int gpu, const Clock& clock);
    void publish(const Stream& stream);
    /// The callbacks that the clock covers, and that have yet to return.
    std::vector<std::shared_future<void>> running_callbacks(const Clock& clock) const;

    std::recursive_mutex& mutex_;
    Clock host_;
    std::uint64_t clock_readings_ = 0;
    std::unordered_map<cudaStream_t, Stream> streams_;
    std::uint64_t handles_ = 0, named_streams_ = 0;
    std::vector<std::uint64_t> ticks_;  ///< Each slot has the number of its last operation.
    std::vector<std::size_t> spare_slots_;
};

/// "reads", "writes" or "updates atomically"
const char* verb(AccessKind kind);

[[noreturn]] void report_race(const Race& race, const Allocation& allocation,
                              const std::string& later);

}  // namespace gpupart::sim
