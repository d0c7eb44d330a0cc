#include "runtime/api/entry.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <utility>

#include "runtime/api/plugins.h"
#include "runtime/api/unfenced.h"
#include "runtime/exec/base/errors.h"
#include "runtime/exec/base/linked_cuda.h"
#include "runtime/exec/base/observer.h"
#include "runtime/exec/memory/left_behind.h"
#include "runtime/watch/watchers.h"

namespace gpupart::api {

using exec::home;
using exec::Session;

struct Runtime {
    const exec::Settings settings = exec::read_settings();
    const pid_t process = getpid();
    std::atomic<bool> aside{false};
    std::atomic<double> opening_time{0};  ///< The longest that opening a GPU has taken, in seconds.
    std::atomic<int> threads_in_libraries{0};

    // exec::Lock guards the rest.
    std::unique_ptr<Session> session;
    exec::Stats stats;
    watch::Watch watch{settings, stats};
    Reason reason{Cause::no_gpu};  ///< Why the runtime is aside, or has no session.
    std::vector<exec::ProgramStream> captures;
    bool may_page = true;
    bool has_worked = false;  ///< The program has put work in a stream of this session's GPU.
};

namespace {

thread_local bool inside = false;

/// Nothing tells the runtime when a library call returns, but the thread's next intercepted call
/// does, and so does its end.
struct LibraryCall {
    bool open = false;

    void set(bool now);
    ~LibraryCall() { set(false); }
};
thread_local LibraryCall library_call;

void report_at_exit();

Runtime* create_runtime() {
    auto* const runtime = new Runtime;
    if (const Reason reason = unfenced_use()) {
        runtime->reason = reason;
        runtime->aside = true;
    }
    std::atexit(report_at_exit);
    return runtime;
}

Runtime& runtime() {
    static Runtime& instance = *create_runtime();
    return instance;
}

/// Refuses bad settings before the program has done any work. It comes before the program's static
/// objects, so that the report at exit comes after their destructors.
[[gnu::constructor(101)]] void start_runtime() { runtime(); }

void LibraryCall::set(bool now) {
    if (std::exchange(open, now) != now) runtime().threads_in_libraries += now ? 1 : -1;
}

bool reports_at_exit() {
    const bool wanted = counting_launches() || exec::traffic_observer;
    return wanted && !inside && runtime().process == getpid();
}

/// Runs twice: before CUDA shuts down, and again after the program's static destructors.
void update_stats_at_exit() {
    if (!reports_at_exit()) return;
    const Entry entry;
    if (Session* const session = entry.session()) session->update_stats();
}

/// Comes before CUDA shuts down, which brings out the lines of the program's own GPU.
void flush_output_at_exit() {
    if (bypassed() || runtime().process != getpid()) return;
    const exec::Unrepeatable at_exit;
    const Entry entry;
    if (Session* const session = entry.session()) session->output.flush();
}

int write_reports() {
    const Entry entry;
    const Session* const session = entry.session();
    if (exec::traffic_observer && session && !entry.stats().has_used_view &&
        session->devices.count() == session->devices.gpu_count()) {
        exec::traffic_observer(entry.stats().peer_bytes);
    }
    return runtime().watch.finish();
}

void report_at_exit() {
    if (!reports_at_exit()) return;
    update_stats_at_exit();
    // glibc lets a handler call exit again: it runs the remaining ones, and takes the new status.
    if (const int status = write_reports()) std::exit(status);
}

/// Why a session would only cost time, if it would.
Reason nothing_to_do(const exec::Settings& settings, const exec::Devices& devices) {
    if (devices.sliced() || settings.memory_limit > 0 || settings.reorder || counting_launches() ||
        exec::footprint_observer)
        return {};
    if (settings.split == exec::SplitMode::never) return {Cause::never};
    return {devices.count() == 1 ? Cause::one_device : Cause::none};
}

}  // namespace

bool reentered() { return inside; }

bool bypassed() { return inside || runtime().aside; }

bool bypassed_for_memory() { return inside || (runtime().aside && !exec::any_left_behind()); }

bool counting_launches() { return !runtime().watch.watchers().empty(); }

cudaError_t time_opening(exec::Forward call) {
    // Opening a real GPU takes longer than this, so a faster call has opened none.
    constexpr double least = 0.05;
    const auto before = exec::Stopwatch::Clock::now();
    const cudaError_t result = call();
    const double seconds = exec::seconds_since(before);
    if (seconds > std::max(least, runtime().opening_time.load())) runtime().opening_time = seconds;
    return result;
}

void explain_missing_gpu(cudaError_t error) {
    static std::atomic<bool> explained{false};
    const bool no_driver = error == cudaErrorInsufficientDriver || error == cudaErrorStubLibrary;
    if ((!no_driver && error != cudaErrorNoDevice) || explained.exchange(true)) return;
    exec::warn(std::string("no GPU can be used, as CUDA finds ") +
               (no_driver ? "no driver that is new enough" : "none") +
               ": run on a machine with an NVIDIA GPU and its driver, or build with "
               "gpupart-nvcc --sim to use simulated ones.");
}

Entry::Caller::Caller() { inside = true; }

Entry::Caller::~Caller() {
    if (gpu >= 0) exec::select_gpu(gpu);
    inside = false;
}

Entry::Entry() : runtime_(runtime()) {
    library_call.set(false);
    if (runtime_.session) cudaGetDevice(&caller_.gpu);
    if (plugins_possible && unfenced_library()) step_aside(unfenced_library());
}

Session* Entry::open_session() {
    if (runtime_.aside) return nullptr;
    if (runtime_.session && caller_.gpu < 0) return nullptr;  // CUDA is shutting down.
    if (runtime_.session && !at_home()) {
        // Programs try GPUs out before they pick one.
        if (runtime_.has_worked || paused() ||
            runtime_.session->memory.addresses.allocated_bytes() > 0) {
            step_aside({Cause::several_gpus});
            return nullptr;
        }
        reset();
    }
    if (!runtime_.session) start_session();
    return session();
}

void Entry::start_session() {
    exec::require_own_major_release();
    const cudaError_t result = exec::attempt([&] {
        // Unless the program has chosen a GPU, CUDA may pass over one that another process has.
        const cudaError_t opened = time_opening([] { return cudaFree(nullptr); });
        return opened ? opened : cudaGetDevice(&caller_.gpu);
    });
    if (result != cudaSuccess) {
        caller_.gpu = -1;
        explain_missing_gpu(result);
        return;
    }
    runtime_.session =
        std::make_unique<Session>(runtime_.settings, caller_.gpu, runtime_.opening_time,
                                  runtime_.stats, runtime_.watch.watchers());
    runtime_.session->memory.allocator.paging =
        runtime_.may_page ? allowed_paging() : exec::Paging::none;
    [[maybe_unused]] static const int registered =
        std::atexit(update_stats_at_exit) + std::atexit(flush_output_at_exit);
    if (const Reason reason = nothing_to_do(runtime_.settings, runtime_.session->devices)) {
        step_aside(reason);
    }
}

Session* Entry::active_session(exec::ProgramStream stream) {
    Session* const opened = open_session();
    if (!opened) return nullptr;
    runtime_.has_worked = true;
    if (paused()) {
        if (!is_captured(stream)) opened->hand_over_or_end("work beside a capture");
        return nullptr;
    }
    using Place = Session::StreamPlace;
    const Place place = opened->place_of(stream);
    if (place == Place::elsewhere) step_aside({Cause::several_gpus});
    if (place == Place::unknown) step_aside({Cause::unknown_stream});
    if (place == Place::invalid || !session()) return nullptr;
    opened->lanes.enter(stream);
    return opened;
}

void Entry::stop_paging() {
    runtime_.may_page = false;
    if (session()) session()->memory.allocator.paging = exec::Paging::none;
}

Session* Entry::session() const { return runtime_.aside ? nullptr : runtime_.session.get(); }

bool Entry::paused() const {
    return !runtime_.captures.empty() || runtime_.threads_in_libraries > 0;
}

bool Entry::capturing() const { return !runtime_.captures.empty(); }

bool Entry::is_captured(exec::ProgramStream stream) const {
    if (!capturing()) return false;
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    exec::attempt([&] { return cudaStreamIsCapturing(stream.handle, &status); });
    return status != cudaStreamCaptureStatusNone;
}

bool Entry::at_home() const {
    return runtime_.session && runtime_.session->devices.gpu(home) == caller_.gpu;
}

Reason Entry::inactive_reason() const {
    if (!session() || !paused()) return runtime_.reason;
    return {capturing() ? Cause::capturing : Cause::in_library};
}

const exec::Settings& Entry::settings() const { return runtime_.settings; }

exec::Stats& Entry::stats() const { return runtime_.stats; }

cudaError_t Entry::forward(exec::Forward call) const {
    if (caller_.gpu >= 0) exec::select_gpu(caller_.gpu);
    return call();
}

cudaError_t Entry::forward_unlocked(exec::Forward call) const {
    cudaError_t result = cudaSuccess;
    exec::call_unlocked([&] { result = forward(call); });
    return result;
}

cudaError_t Entry::forward_while_paused(exec::Forward call) const {
    library_call.set(true);
    const cudaError_t result = forward_unlocked(call);
    library_call.set(false);
    return result;
}

void Entry::await_all() const {
    if (session() && !capturing()) session()->lanes.await_all();
}

void Entry::step_aside(const Reason& reason) {
    if (runtime_.aside) return;
    if (runtime_.session) {
        if (!capturing()) runtime_.session->view.gather_all();
        runtime_.session->hand_over_or_end("the rest of the program", reason);
        // Freeing the replicas waits for home, and CUDA would not order a graph after its replays.
        if (runtime_.session->devices.opened() > 1 || !runtime_.session->graphs.empty())
            await_all();
        // Only the session knows of a fault on another device, and must go on reporting it.
        if (runtime_.session->devices.fault() != cudaSuccess) return;
        runtime_.session->leave_allocations_behind();
    }
    // Freeing memory would break a capture, so then the session is left standing.
    if (runtime_.captures.empty()) reset();
    runtime_.reason = reason;
    runtime_.aside = true;
}

void Entry::reset() {
    runtime_.session.reset();
    runtime_.captures.clear();
    runtime_.has_worked = false;
    if (caller_.gpu >= 0) exec::select_gpu(caller_.gpu);
}

void Entry::note_capture(exec::ProgramStream stream, bool capturing) {
    std::vector<exec::ProgramStream>& captures = runtime_.captures;
    captures.erase(std::remove(captures.begin(), captures.end(), stream), captures.end());
    if (capturing) captures.push_back(stream);
}

void Entry::enter_library() {
    if (Session* const opened = open_session()) {
        if (!capturing()) opened->view.want_all_gathered();
        opened->hand_over_or_end("a library call");
    }
    library_call.set(true);
}

void Entry::enter_loader() {
    // Most plug-ins never use the GPU, so a program that has outgrown home is not ended here.
    if (!session() || (caller_.gpu >= 0 && session()->hand_over("a plug-in")))
        library_call.set(true);
}

bool pause_for_load() {
    // A load by a plug-in's constructor holds the loader's lock, so it must not wait for this one.
    if (bypassed() || library_call.open) return false;
    exec::run_restartable([] { Entry().enter_loader(); });
    return true;
}

}  // namespace gpupart::api

void gpupart_library_call() {
    if (gpupart::api::bypassed()) return;
    gpupart::exec::run_restartable([] { gpupart::api::Entry().enter_library(); });
}
