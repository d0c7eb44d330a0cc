// What a link needs in addition so that the program uses gpupart's runtime.
#pragma once

#include "tool/driver/foreign_calls.h"
#include "tool/driver/installation.h"

namespace gpupart::tool {

struct LinkSettings {
    Installation installation;
    Arguments compiler;      ///< A command that compiles C.
    bool simulated = false;  ///< Objects that were compiled for the simulator imply it.
    bool strict = false;
};

struct RuntimeLink {
    bool simulated = false;  ///< If so, the CUDA runtime library has to be left out.
    Arguments options;       ///< The linker's own.
    Arguments files;         ///< Objects and archives.
    Arguments shared_libraries;
};

/// Warns if the runtime will have to step aside.
llvm::Expected<RuntimeLink> runtime_link(const LinkInputs& inputs, const ForeignCalls& calls,
                                         const LinkSettings& settings, Scratch& scratch);

/// Whether a word of a link names CUDA's runtime library or its driver, by -l or by its path. The
/// simulator takes the place of both.
bool is_simulated_library(llvm::StringRef word);

}  // namespace gpupart::tool
