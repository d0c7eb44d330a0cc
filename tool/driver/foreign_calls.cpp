#include "tool/driver/foreign_calls.h"

#include "tool/driver/cuda_names.h"
#include "tool/driver/fences.h"
#include "tool/driver/resolved_link.h"

namespace gpupart::tool {
namespace {

using llvm::StringRef;

bool uses_cuda(const Symbols& library) {
    return library.has_kernels || llvm::any_of(library.undefined, [](StringRef name) {
               return is_runtime_call(name) || is_driver_call(name) || is_compute_call(name);
           });
}

bool communicates(const Symbols& library) {
    return llvm::any_of(library.undefined, is_communication_call);
}

/// Whether the call works only on cudaMalloc's own memory, or looks at memory behind the runtime's
/// back.
bool needs_plain_memory(StringRef name) {
    const bool sets_node = name.contains("MemcpyNode") || name.contains("MemsetNode") ||
                           name == "cudaGraphNodeSetParams" ||
                           name == "cudaGraphExecNodeSetParams" || name == "cudaGraphAddNode";
    return sets_node || name == "cudaIpcGetMemHandle" || name == "cudaDeviceEnablePeerAccess" ||
           name.starts_with("cuPointerGet");
}

/// Why no fence makes a call of this function safe, or "".
std::string unfenceable(StringRef name) {
    if (is_driver_call(name)) return "calls the CUDA driver API";
    if (name == "dlopen" || name == "dlmopen") return "loads libraries while it runs";
    if (is_communication_call(name)) return "may hand device memory to a communication library";
    return !can_fence && is_compute_call(name) ? "calls a library that runs kernels" : "";
}

/// Why the runtime has to leave the program on one GPU, or "".
std::string reason_to_step_aside(const LinkInputs& inputs, const ResolvedLink& link) {
    if (inputs.makes_shared_library) {
        return "they are in a shared library, whose callers may use CUDA unseen";
    }
    for (const std::string& name : link.missing()) {
        if (const std::string what = unfenceable(name); !what.empty()) {
            return "the program " + what + " (" + name + ")";
        }
    }
    for (const auto& [test, what] :
         {std::pair{&uses_cuda, "uses CUDA"}, {&communicates, "uses MPI, NCCL or NVSHMEM"}}) {
        if (const std::string library = link.called_library_that(test); !library.empty()) {
            return std::string("the program calls a shared library that ") + what + " (" + library +
                   ")";
        }
    }
    return "";
}

}  // namespace

ForeignCalls find_foreign_calls(const LinkInputs& inputs) {
    const ResolvedLink link(inputs);
    ForeignCalls calls;
    calls.has_real_kernels = link.has_real_kernels();
    const auto driver_function = llvm::find_if(link.missing(), is_driver_function);
    if (driver_function != link.missing().end()) calls.driver_function = *driver_function;
    calls.step_aside_reason = reason_to_step_aside(inputs, link);
    for (const std::string& name : link.missing()) {
        calls.has_simulated_kernels |= name == simulator_hook;
        calls.has_rewritten_file |= StringRef(name).starts_with("_ZN7gpupart");
        calls.needs_plain_memory |= needs_plain_memory(name);
        if (is_compute_call(name) && calls.step_aside_reason.empty()) calls.to_fence.insert(name);
    }
    return calls;
}

}  // namespace gpupart::tool
