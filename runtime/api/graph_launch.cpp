// A replay makes the calls that the program would have made without a graph, and they are
// intercepted like the program's. It holds the lock throughout, so that no other thread's work gets
// between the nodes.
#include "runtime/api/graph_launch.h"

#include <algorithm>
#include <atomic>

#include "runtime/api/launches.h"

namespace gpupart::api {
namespace {

using exec::Executable;
using exec::ProgramStream;
using exec::Session;
using exec::Touch;

std::atomic<const char*> in_any_graph{nullptr};

/// Runs one node.
class Replayer {
public:
    Replayer(Executable::Node& node, cudaStream_t stream) : node_(node), stream_(stream) {}

    cudaError_t operator()(exec::KernelNode& launch) const {
        std::vector<void*> arguments;
        arguments.reserve(launch.arguments.size());
        for (std::vector<char>& value : launch.arguments) arguments.push_back(value.data());
        const auto call = node_.form == exec::LaunchForm::cooperative ? cudaLaunchCooperativeKernel
                                                                      : cudaLaunchKernel;
        return call(launch.function.stub, launch.grid, launch.block, arguments.data(),
                    launch.shared_bytes, stream_);
    }
    cudaError_t operator()(cudaMemcpy3DParms& copy) const;
    cudaError_t operator()(cudaMemsetParams& set) const;
    cudaError_t operator()(cudaHostNodeParams& host) const {
        return cudaLaunchHostFunc(stream_, host.fn, host.userData);
    }
    cudaError_t operator()(exec::RecordNode& node) const {
        return cudaEventRecord(node.event, stream_);
    }
    cudaError_t operator()(exec::WaitNode& node) const {
        return cudaStreamWaitEvent(stream_, node.event, 0);
    }
    template <typename Idle>
    cudaError_t operator()(Idle& /*node*/) const {
        return cudaSuccess;
    }

private:
    cudaError_t run_alone(const Touch& to, const Touch& from) const;

    Executable::Node& node_;
    cudaStream_t stream_;
};

/// CUDA runs the node as a graph of its own, at home.
cudaError_t Replayer::run_alone(const Touch& to, const Touch& from) const {
    Entry entry;
    const ProgramStream stream = ProgramStream::of(stream_);
    Session* const session = entry.active_session(stream);
    const auto launch = [&] {
        return node_.lone.launch(node_.work, session ? session->memory.accounts.releases() : 0,
                                 stream_);
    };
    return session ? session->work.run_copy(stream, to, from, launch, false)
                   : entry.forward(launch);
}

/// A graph writes the host's memory in the node's turn. A copy in a stream does that only between
/// pinned memory and a GPU.
bool keeps_its_turn(const void* to, const void* from) {
    const Entry entry;
    if (!entry.session()) return false;
    exec::AddressMap& addresses = entry.session()->memory.addresses;
    return !addresses.is_pageable(to) && !addresses.is_pageable(from) &&
           !(addresses.is_host_memory(to) && addresses.is_host_memory(from));
}

cudaError_t Replayer::operator()(cudaMemcpy3DParms& copy) const {
    if (copy.srcArray || copy.dstArray) return cudaMemcpy3DAsync(&copy, stream_);
    if (!keeps_its_turn(copy.dstPtr.ptr, copy.srcPtr.ptr)) {
        return run_alone(exec::volume(Access::must_write, copy.dstPtr, copy.dstPos, copy.extent),
                         exec::volume(Access::read, copy.srcPtr, copy.srcPos, copy.extent));
    }
    const auto [width, height, depth] = copy.extent;
    if (depth != 1) return cudaMemcpy3DAsync(&copy, stream_);
    const auto first_byte = [](const cudaPitchedPtr& memory, cudaPos at) {
        return static_cast<char*>(memory.ptr) + at.x + (at.y + at.z * memory.ysize) * memory.pitch;
    };
    char *const to = first_byte(copy.dstPtr, copy.dstPos), *const from =
                                                               first_byte(copy.srcPtr, copy.srcPos);
    return height == 1 ? cudaMemcpyAsync(to, from, width, cudaMemcpyDefault, stream_)
                       : cudaMemcpy2DAsync(to, copy.dstPtr.pitch, from, copy.srcPtr.pitch, width,
                                           height, cudaMemcpyDefault, stream_);
}

/// A memset in a stream gives all bytes one value.
cudaError_t Replayer::operator()(cudaMemsetParams& set) const {
    const std::size_t width = set.width * set.elementSize;
    const std::size_t pitch = set.height == 1 ? width : set.pitch;
    const int byte = std::uint8_t(set.value);
    for (unsigned i = 1; i < set.elementSize; ++i) {
        if (std::uint8_t(set.value >> 8 * i) == byte) continue;
        return run_alone(exec::volume(Access::must_write, {set.dst, pitch, width, set.height}, {},
                                      {width, set.height, 1}),
                         {});
    }
    return set.height == 1 ? cudaMemsetAsync(set.dst, byte, width, stream_)
                           : cudaMemset2DAsync(set.dst, pitch, byte, width, set.height, stream_);
}

/// Without `branches` all nodes go to the one stream. After an error it only joins the branches.
cudaError_t replay(Executable& graph, cudaStream_t own, const exec::Branches* branches) {
    const exec::Unrepeatable some_nodes_have_run;
    cudaError_t result = cudaSuccess;
    const auto note = [&](cudaError_t error) { result = result ? result : error; };
    for (std::size_t i = 0; i < graph.nodes().size(); ++i) {
        Executable::Node& node = graph.nodes()[i];
        const exec::Schedule::Step& step = graph.schedule().steps[i];
        cudaStream_t stream = branches && step.stream > 0 ? branches->stream(step.stream) : own;
        for (const int event : step.waits) {
            if (branches) note(cudaStreamWaitEvent(stream, branches->event(event), 0));
        }
        if (node.enabled && !result) result = std::visit(Replayer(node, stream), node.work);
        if (branches && step.event >= 0) note(cudaEventRecord(branches->event(step.event), stream));
    }
    return result;
}

bool data_is_home(exec::Memory& memory) {
    if (memory.ownerships.all_home_only()) return true;
    const std::vector<exec::Allocation*> others = memory.ownerships.not_home_only();
    return std::none_of(others.begin(), others.end(),
                        [](const exec::Allocation* each) { return each->state()->distributed(); });
}

bool has_passes(const Executable::Node& node) {
    const auto* const launch = std::get_if<exec::KernelNode>(&node.work);
    return launch && launch->function.kernel && launch->function.kernel->carrying;
}

/// Why a graph that could be replayed had better not be.
Reason preference(Executable& graph, Session& session, const exec::Settings& settings) {
    using exec::SplitMode;
    exec::Memory& memory = session.memory;
    if (!memory.ownerships.all_home_only() && memory.allocator.crowded()) return {};
    // A sum must have the same order at every launch.
    if (settings.reorder && std::any_of(graph.nodes().begin(), graph.nodes().end(), has_passes))
        return {};
    if (settings.split == SplitMode::never || session.devices.count() == 1) {
        // A whole graph would have the whole GPU, and so spoil the measurement of a slice.
        if (session.devices.sliced()) return {};
        return {settings.split == SplitMode::never ? Cause::never : Cause::one_device};
    }
    if (settings.split == SplitMode::always) return {};
    const double trip =
        double(memory.addresses.allocated_bytes()) / session.devices.machine().link_bandwidth;
    graph.payoff().begin(session.launcher.advisor().savings(), graph.calls(), trip);
    return {graph.payoff().wants_replay(data_is_home(memory)) ? Cause::none
                                                              : Cause::graph_too_small};
}

/// Why CUDA is to get the graph whole. Without a reason it is replayed.
Reason reason_for_whole(Executable* graph, Session& session, const exec::Settings& settings) {
    if (!graph) return {Cause::graph_node, {"nodes that a library has instantiated"}};
    if (const char* const what = in_any_graph) return {Cause::graph_node, {what}};
    if (const Reason obstacle = graph->obstacle()) return obstacle;
    if (const Reason reason = preference(*graph, session, settings)) return reason;
    return graph->obstacle_in_kernels();
}

/// A graph that `gives_way` would be replayed if data were distributed. So it must not count as
/// work that keeps bringing data home, which would stop other kernels from being split.
cudaError_t run_whole(const Call& call, Session& session, ProgramStream stream,
                      const Reason& reason, bool gives_way) {
    session.view.want_all_gathered();
    session.output.before_launch(false);
    if (gives_way && session.memory.ownerships.all_home_only()) {
        session.memory.mirrors.forget_all();
    } else if (!session.work.bring_all_home(
                   [&] { return session.eviction.need_of_all("a graph", reason); })) {
        return session.eviction.refusal();
    }
    return session.lanes.run_in(stream, call.forward);
}

void note_launch(const Entry& entry, Executable& graph, ProgramStream stream, bool replayed) {
    graph.note_launch(stream, replayed);
    if (Session* const session = entry.session())
        graph.payoff().end(session->launcher.advisor().savings(), replayed);
}

void count_kernels(Executable& graph, exec::Stats& stats, const Reason& reason) {
    if (!counting_launches()) return;
    for (const Executable::Node& node : graph.nodes()) {
        const auto* const launch = std::get_if<exec::KernelNode>(&node.work);
        if (launch && node.enabled) count_unseen_launch(stats, launch->function, reason);
    }
}

}  // namespace

void stop_replays(const char* what) { in_any_graph = what; }

cudaError_t launch_graph(const Call& call, cudaGraphExec_t handle, cudaStream_t in) {
    const exec::Lock until_the_last_node;
    const ProgramStream stream = call.stream(in);
    std::shared_ptr<Executable> graph;
    std::shared_ptr<exec::Branches> branches;
    {
        Entry entry;
        Session* const active = entry.active_session(stream);
        if (active || (entry.session() && entry.paused() && !entry.is_captured(stream)))
            graph = entry.session()->graph(handle);
        const Reason reason = active ? reason_for_whole(graph.get(), *active, entry.settings())
                                     : entry.inactive_reason();
        const bool replays = active && !reason;
        if (graph && graph->needs_ordering(stream, replays)) {
            if (replays) active->lanes.await_unknown_work();
            entry.session()->lanes.follow_all(stream);
        }
        if (!replays) {
            const bool gives_way =
                reason.cause == Cause::graph_too_small && !graph->payoff().outweighs_splits();
            const cudaError_t result = active ? run_whole(call, *active, stream, reason, gives_way)
                                              : entry.forward(call.forward);
            if (!graph || result != cudaSuccess) return result;
            note_launch(entry, *graph, stream, false);
            count_kernels(*graph, entry.stats(), reason);
            return result;
        }
        active->devices.select(exec::home);
        if (active->branches->reserve(graph->schedule())) branches = active->branches;
    }
    const cudaError_t result = replay(*graph, stream.handle, branches.get());
    note_launch(Entry(), *graph, stream, true);
    return result;
}

}  // namespace gpupart::api
