#include "runtime/sim/api/call.h"

#include <unistd.h>

#include <csignal>

#include "runtime/common/json.h"
#include "runtime/common/output_file.h"
#include "runtime/exec/base/observer.h"
#include "runtime/sim/api/launch.h"
#include "runtime/sim/device_output.h"

namespace gpupart::sim {
namespace {

std::recursive_mutex machine_mutex;  // A host callback may fault while its thread holds it.
// It is never destroyed, since static destructors may still call CUDA.
Machine* the_machine = nullptr;

struct sigaction earlier_action;

/// The faulting access is repeated on return. Either its page is open by then, or the earlier
/// handler gets the fault.
void on_fault(int signal, siginfo_t* fault, void* /*context*/) {
    std::lock_guard lock(machine_mutex);
    const Clock* callback = thread_state.callback;
    if (!the_machine->host_guard.admit(reinterpret_cast<Word>(fault->si_addr),
                                       callback != nullptr ? *callback : the_machine->host_clock()))
        sigaction(signal, &earlier_action, nullptr);
}

Machine& locked_machine() {
    if (the_machine != nullptr) return *the_machine;
    the_machine = new Machine(read_settings(environ), machine_mutex);
    if (the_machine->settings.stop_on_host_race) {
        struct sigaction action{};
        action.sa_sigaction = on_fault;
        action.sa_flags = SA_SIGINFO;
        sigaction(SIGSEGV, &action, &earlier_action);
    }
    return *the_machine;
}

std::unique_lock<std::recursive_mutex> lock_for(const char* function) {
    if (thread_state.callback != nullptr)
        stop(function, " is called from a stream's host callback, which may not call CUDA");
    return std::unique_lock(machine_mutex);
}

int current_gpu(const Machine& machine) {
    int& gpu = thread_state.gpu;
    if (gpu < 0) gpu = machine.settings.home;
    return gpu;
}

void compare_traffic(std::uint64_t runtime_bytes) {
    if (thread_state.callback != nullptr) return;  // The callback called exit.
    Call call("exit");
    call.machine.held.run();
    const Statistics& counted = call.machine.statistics;
    if (runtime_bytes != counted.peer_bytes())
        stop("the runtime counted ", runtime_bytes, " bytes between GPUs, but ",
             counted.peer_bytes(), " crossed: ", counted.copied_bytes, " in copies and ",
             counted.accessed_bytes, " in kernels");
}

/// Runs after the program's static destructors and exit handlers.
__attribute__((destructor)) void at_exit() {
    if (the_machine == nullptr) return;
    // CUDA does not promise even this much, and programs count on no more.
    flush_device_output(current_gpu(*the_machine));
    const Settings& settings = the_machine->settings;
    if (settings.stats_file.empty()) return;
    const Statistics& counted = the_machine->statistics;
    const common::Json figures{{"gpus", settings.gpus},
                               {"peer_bytes", counted.peer_bytes()},
                               {"copied_bytes", counted.copied_bytes},
                               {"accessed_bytes", counted.accessed_bytes},
                               {"remote_atomics", counted.remote_atomics},
                               {"launches", counted.launches},
                               {"checked_launches", counted.checked_launches}};
    if (common::write_output_file(settings.stats_file, common::json_text(figures, 2) + "\n"))
        stop("cannot write '", settings.stats_file,
             "': set GPUPART_SIM_STATS to a file in a writable folder.");
}

}  // namespace

Call::Call(const char* function)
    : lock_(lock_for(function)),
      name(function),
      machine(locked_machine()),
      gpu(current_gpu(machine)) {
    machine.call = function;
}

cudaError_t Call::device_error() const {
    if (gpu == machine.settings.unavailable) return cudaErrorDevicesUnavailable;
    return current().fault_seen ? current().fault : cudaSuccess;
}

void Call::expect_safe_for_captures() const {
    cudaStreamCaptureMode own = thread_state.capture_mode;
    if (own == cudaStreamCaptureModeRelaxed) return;
    for (const Capture& capture : machine.captures)
        if (capture.thread == std::this_thread::get_id()
                ? capture.mode != cudaStreamCaptureModeRelaxed
                : capture.mode == cudaStreamCaptureModeGlobal && own == cudaStreamCaptureModeGlobal)
            stop("is not allowed while a stream is being captured, except in relaxed mode");
}

cudaError_t Call::expect_managed(const void* pointer, size_t count) const {
    const Allocation* allocation = machine.memory.find_live(pointer);
    bool managed = allocation != nullptr && allocation->kind == MemoryKind::managed &&
                   allocation->holds(reinterpret_cast<Word>(pointer), count);
    return managed ? cudaSuccess : cudaErrorInvalidValue;
}

Stream& Call::stream(cudaStream_t handle) const {
    Stream* stream = machine.find_stream(handle, gpu);
    if (stream == nullptr && !machine.settings.stop_on_bad_stream) throw BadStream{};
    if (stream == nullptr) stop("is given stream ", handle, ", which was destroyed or never made");
    return *stream;
}

Event& Call::event(cudaEvent_t handle) const {
    auto found = machine.events.find(handle);
    if (found == machine.events.end())
        stop("is given event ", handle, ", which was destroyed or never made");
    return found->second;
}

cudaError_t remember(cudaError_t result) {
    if (result != cudaSuccess && result != cudaErrorNotReady) thread_state.last_error = result;
    return result;
}

void install_observers() {
    exec::footprint_observer = announce_footprint;
    exec::traffic_observer = compare_traffic;
}

}  // namespace gpupart::sim
