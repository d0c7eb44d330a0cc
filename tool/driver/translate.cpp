#include "tool/driver/translate.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/CrashRecoveryContext.h>

#include "tool/driver/architectures.h"
#include "tool/failure.h"
#include "tool/frontend/frontend.h"

namespace gpupart::tool {
namespace {

constexpr unsigned stack_bytes = 256U << 20;

/// A fault in Clang or in the analysis must not stop a build that nvcc alone would finish.
llvm::Expected<Translation> run_guarded(const std::string& clang, const std::string& path,
                                        const DevicePass& pass) {
    std::optional<llvm::Expected<Translation>> result;
    llvm::CrashRecoveryContext::Enable();
    llvm::CrashRecoveryContext().RunSafelyOnThread(
        [&] { result.emplace(run_frontend(clang, path, pass)); }, stack_bytes);
    llvm::CrashRecoveryContext::Disable();
    if (result) return std::move(*result);
    return failure(path + ": error: gpupart crashed on this file; please report that\n");
}

bool tells_architectures_apart(const SourceFile& file) {
    const llvm::StringRef text = file.text;
    return text.contains("__CUDA_ARCH") || text.contains("NV_IF_") || text.contains("NV_DISPATCH_");
}

}  // namespace

llvm::Expected<Translation> translate(const std::string& clang, const std::string& path,
                                      llvm::ArrayRef<DevicePass> passes) {
    llvm::Expected<Translation> translation = run_guarded(clang, path, passes.front());
    if (!translation || translation->kernels.empty()) return translation;
    const bool in_flags = llvm::any_of(passes.front().flags, [](llvm::StringRef flag) {
        return flag.contains("__CUDA_ARCH") || flag == "-include";
    });
    if (!in_flags && !passes.front().has_own_system_headers &&
        llvm::none_of(translation->files, tells_architectures_apart))
        return translation;
    for (const DevicePass& pass : passes.drop_front()) {
        llvm::Expected<Translation> other = run_guarded(clang, path, pass);
        if (!other) return other;
        unite(*translation, *other);
    }
    return translation;
}

}  // namespace gpupart::tool
