// Orders the work on the devices' streams, the *lanes*, among themselves and with the program's.
//
// Each of the program's streams gets a *track*, which is one lane on every device, so work that it
// splits overlaps that of other streams. Three rules give the order:
//
//  - A stream and its track are one sequence. The lanes wait for what the stream holds, and the
//    stream *joins* the lanes before it gets more. Between consecutive split launches neither
//    happens. The program's events and the legacy stream's rules thus carry over to the tracks.
//  - Work waits for earlier work that conflicts with it in a buffer's log, whichever stream that
//    came from. Within a track a buffer counts as one piece, and across tracks its bytes count.
//  - Work at home whose accesses are unknown joins all lanes, and is a *barrier* to all of them.
//
// Work goes to the lanes in *rounds*. Before a round, each of its lanes is told what to wait for. A
// lane waits by an event, and only for that, so a stencil step waits for its two neighbours and for
// nobody else. Two rounds on one device may be on different tracks, so memory that they share needs
// a log even if no other device touches it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "runtime/exec/base/function_ref.h"
#include "runtime/exec/base/stats.h"
#include "runtime/exec/devices/lane.h"
#include "runtime/exec/devices/paged_range.h"

namespace gpupart::exec {

/// One of the program's streams on the home GPU.
struct ProgramStream {
    cudaStream_t handle;   ///< Never null: default streams go by their explicit handles.
    std::uint64_t thread;  ///< Tells the threads' default streams apart; 0 for other streams.

    /// The stream that a handle means on the calling thread; null is the legacy stream.
    static ProgramStream of(cudaStream_t handle);
    bool operator==(const ProgramStream& other) const {
        return handle == other.handle && thread == other.thread;
    }
    bool operator<(const ProgramStream& other) const {
        return std::pair(thread, handle) < std::pair(other.thread, other.handle);
    }
};

/// Makes the program's own CUDA call.
using Forward = FunctionRef<cudaError_t()>;

/// Memory on one device.
struct Buffer {
    char* address = nullptr;
    DeviceId device = home;
    bool open_to_peers = true;  ///< Whether peer access covers it, as it does cudaMalloc's memory.
    bool shared_with_host = false;      ///< It is the one copy, and its log is the host's.
    bool spread = false;                ///< Some of its pages are the memory of other devices.
    std::unique_ptr<PagedRange> pages;  ///< Null unless it is a paged replica.
    AccessLog log;
};

class Lanes {
public:
    Lanes(Devices& devices, Stats& stats) : devices_(devices), stats_(stats) {}
    Lanes(const Lanes&) = delete;
    Lanes& operator=(const Lanes&) = delete;

    /// The work that follows is this stream's, and so is what the runtime does on its behalf.
    void enter(ProgramStream stream);
    /// Makes `Devices::stream` name the lanes of that stream's track.
    void take_track();

    /// Says that the next round has work for the device's lane. It may wait without the lock: see
    /// lock.h.
    void enlist(DeviceId device);
    /// These make an enlisted lane wait, before the next round, for another's earlier round or for
    /// all logged accesses that conflict with a new one.
    void order_after(DeviceId device, DeviceId other, Tick tick);
    void order_after(DeviceId device, const BufferAccess& access);
    /// Calls `enqueue` to put a round's work on the enlisted lanes, and returns the round's tick.
    /// `enqueue` may run rounds of its own.
    Tick run_round(FunctionRef<void()> enqueue);
    /// Logs what the device's lane has done in that round.
    void note(DeviceId device, const BufferAccess& access, Tick tick);
    /// Runs a round in which one lane reads or writes one buffer.
    void run(DeviceId device, Buffer& buffer, bool writes, FunctionRef<void()> enqueue);
    /// Whether it is worth the time to say which bytes of a buffer an access takes.
    bool wants_bytes() const { return clock_ - switched_ < long_run; }
    /// The log of all host memory, which counts as one buffer together with all managed memory, and
    /// goes by addresses. A host that sees a kernel's store to one of them may rely on all earlier
    /// work on the others.
    AccessLog& host_memory() { return host_memory_; }

    /// Makes one of the program's calls, which puts work in its stream. Without `accesses` that
    /// work may touch anything.
    cudaError_t run_in(ProgramStream stream, Forward forward,
                       const BufferAccesses* accesses = nullptr);
    /// The same for work that `enqueue` puts on home's lane in place of the entered stream.
    void run_alone(FunctionRef<void()> enqueue, const BufferAccesses* accesses = nullptr);
    /// The same for an event or a callback, which touches no device memory.
    cudaError_t signal(ProgramStream stream, Forward forward);
    /// These make the stream wait for its own track, for that and the lanes that conflict with some
    /// accesses, for all lanes, or for all lanes and streams. They make home's GPU current.
    void join_own(ProgramStream stream);
    void join_for(ProgramStream stream, const BufferAccesses* accesses);
    void join(ProgramStream stream);
    void follow_all(ProgramStream stream);
    /// Notes that the program has put work in the stream that needed to wait for nothing.
    void note_work(ProgramStream stream, const BufferAccesses& accesses);
    /// Notes that a library may have put work in any stream of home's GPU.
    void note_unknown_work() { unknown_work_ = true; }
    /// Records all the events that the program's streams could be asked for, since any of those may
    /// be about to be captured.
    void mark_all();
    /// The program is about to destroy the stream.
    void forget(ProgramStream stream);

    /// Counts the times that a track's lanes would have to meet: joins, and work that runs alone.
    std::uint64_t interruptions() const { return interruptions_; }

    /// These wait without the lock, so the call may start again: see lock.h. They wait for the
    /// lanes; for those and all of home's GPU; for the entered stream and the track of its latest
    /// round; or for a stream once it has joined what the accesses need.
    void await();
    void await_all();
    void await_track();
    void await(ProgramStream stream, const BufferAccesses* accesses);
    /// Waits in the same way until no work on the lanes is using host memory.
    void await_host_memory();
    /// Waits for such a library's work, since no event can order the lanes after it.
    void await_unknown_work() {
        if (!unknown_work_) return;
        await_all();
        unknown_work_ = false;
    }
    /// These wait until all lanes are idle, or those of the latest round's track, and keep the
    /// lock.
    void synchronize() { synchronize(device_lanes_); }
    void synchronize_track() { synchronize(tracks_[track_].lanes); }
    /// Looks for faults on the other GPUs, which do not travel through events.
    void poll_faults();

private:
    /// After so many ticks in one stream, the program is taken to have nothing to overlap.
    static constexpr Tick long_run = 256;

    struct Track {
        std::vector<Lane*> lanes;  ///< Each open device has one.
        int streams = 0;           ///< It is given to so many, apart from the legacy stream.
        Tick alone = 0;            ///< The latest work that all its later work comes after.
    };

    struct Stream {
        enum class Kind { legacy, blocking, non_blocking };

        Lane* lane;  ///< The stream itself.
        ProgramStream name = {};
        Kind kind = Kind::non_blocking;
        int track = -1;                 ///< It gets one with its first round.
        std::vector<Tick> rounds = {};  ///< Its latest round on each device.
        Tick memory_work = 0;           ///< Its latest own work that touches memory.
        Tick followed = 0;  ///< The latest work that it follows by the legacy stream's rules.
    };

    struct Dependency {
        Lane *lane, *on;
        Tick tick;
    };

    Stream& stream_of(ProgramStream name);
    Stream* spent_stream();
    void follow_implicitly(Stream& stream);
    int free_track(Stream::Kind kind) const;
    Lane& lane_of(DeviceId device) { return *tracks_[track_].lanes[device]; }
    void need(Lane& lane, Lane& on, Tick tick);
    void need_conflicts(Lane& lane, const BufferAccess& access);
    void need_rounds(Lane& lane, const Stream& stream);
    void need_all_lanes(Lane& lane);
    bool make_waits(bool keep_marks = false);
    bool join_needed(bool keep_marks = false);
    void note_in(Stream& stream);
    void note(const Lane& lane, const BufferAccess& access, Tick tick);
    void note_accesses(Lane& lane, const BufferAccesses* accesses);
    bool lanes_busy() const;
    void await(const std::vector<Lane*>& lanes, cudaStream_t at_home);
    void synchronize(const std::vector<Lane*>& lanes);

    Devices& devices_;
    Stats& stats_;
    std::deque<Lane> lanes_;           ///< By their numbers, with the program's streams.
    std::vector<Lane*> device_lanes_;  ///< Those of all tracks.
    std::vector<Track> tracks_;
    std::deque<Stream> streams_;
    std::map<ProgramStream, Stream*> by_name_;
    Stream* entered_ = nullptr;
    int track_ = 0;  ///< The one that rounds go to.

    Tick clock_ = 0;
    Tick switched_ = 0;              ///< When the program last went from one stream to another.
    std::vector<Dependency> needs_;  ///< What the next round, or the next call, waits for.
    std::uint64_t enlisted_ = 0;     ///< It has a bit for each device of the next round.
    AccessLog host_memory_;
    std::uint64_t interruptions_ = 0;

    std::map<LaneId, Tick> barriers_;  ///< The latest of each lane that may not have ended.
    Tick last_barrier_ = 0;
    bool unknown_work_ = false;

    /// What the legacy stream has yet to follow: the blocking streams' latest work, and a bit for
    /// each track that they have used.
    Tick blocking_work_ = 0;
    unsigned blocking_tracks_ = 0;
    Stream* legacy_ = nullptr;
};

}  // namespace gpupart::exec
