#include "tool/driver/cmake_probe.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

namespace gpupart::tool {

bool is_cmake_probe(const NvccCommand& command) {
    const Arguments sources = command.words({Role::cuda_source});
    return command.has("v") && sources.size() == 1 &&
           llvm::sys::path::filename(sources[0]) == "CMakeCUDACompilerId.cu";
}

int answer_cmake_probe(const Build& build) {
    const Outcome outcome = run_captured(nvcc_with(build, build.command.items()));
    llvm::errs() << with_link_flag(outcome.output, build.installation.link_flag());
    return outcome.status;
}

std::string with_link_flag(llvm::StringRef output, const std::string& flag) {
    std::string result;
    for (llvm::StringRef line : llvm::split(output, '\n')) {
        result += line;
        if (line.contains("--start-group")) result += " \"-l" + flag + "\" \"-l-l" + flag + "\"";
        result += '\n';
    }
    return result;
}

}  // namespace gpupart::tool
