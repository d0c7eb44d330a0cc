#include "tool/driver/translate.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/CrashRecoveryContext.h>

#include "tool/failure.h"
#include "tool/footprint_code.h"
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

/// All that the rewritten file says about a kernel, but for its edits.
std::string description(const Kernel& kernel) {
    if (kernel.foreign) return "foreign";
    std::string text = footprint_function(kernel.analysis, "footprint");
    text += kernel.refusal ? "one GPU" : kernel.whole_grid ? "whole grid" : "offset";
    for (const analysis::Array& array : kernel.analysis.arrays) {
        text += array.name + ":" + std::to_string(array.store_unit) + (array.compared ? "<" : "");
        if (array.reduction) text += array.reduction->op + array.reduction->type;
    }
    return text;
}

/// Edits are compared by text alone, because architectures may include different files.
bool same_outcome(const Kernel& a, const Kernel& b) {
    return description(a) == description(b) &&
           llvm::equal(a.edits, b.edits,
                       [](const Edit& x, const Edit& y) { return x.text == y.text; });
}

void keep_differing_kernels_home(Translation& translation, const Translation& other,
                                 const std::string& architectures) {
    llvm::StringMap<const Kernel*> twins;
    for (const Kernel& kernel : other.kernels) twins[kernel.symbol] = &kernel;
    for (Kernel& kernel : translation.kernels) {
        const Kernel* twin = twins.lookup(kernel.symbol);
        if (kernel.foreign || (twin && same_outcome(kernel, *twin))) continue;
        kernel.refusal = {"architectures-differ", "its accesses differ between " + architectures,
                          "build for the one architecture that you run on, as with -arch=native",
                          kernel.place};
        kernel.foreign = true;
        kernel.whole_grid.reset();
        kernel.edits.clear();
        if (!twin || (kernel.spelling && kernel.spelling->lambda)) kernel.spelling.reset();
    }
}

}  // namespace

llvm::Expected<Translation> translate(const std::string& clang, const std::string& path,
                                      llvm::ArrayRef<DevicePass> passes) {
    llvm::Expected<Translation> translation = run_guarded(clang, path, passes.front());
    if (!translation || translation->kernels.empty()) return translation;
    const bool in_flags = llvm::any_of(passes.front().flags, [](llvm::StringRef flag) {
        return flag.contains("__CUDA_ARCH") || flag == "-include";
    });
    if (!in_flags && llvm::none_of(translation->files, tells_architectures_apart))
        return translation;
    for (const DevicePass& pass : passes.drop_front()) {
        llvm::Expected<Translation> other = run_guarded(clang, path, pass);
        if (!other) return other;
        keep_differing_kernels_home(*translation, *other,
                                    passes.front().architecture + " and " + pass.architecture);
    }
    return translation;
}

}  // namespace gpupart::tool
