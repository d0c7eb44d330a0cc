// Reads a file's nvcc command from a compile_commands.json.
#pragma once

#include <llvm/Support/Error.h>

#include "tool/driver/system.h"

namespace gpupart::tool {

struct RecordedCommand {
    std::string directory;  ///< Which its relative paths start from.
    std::string nvcc;       ///< Empty if the compiler has another name, such as gpupart-nvcc.
    Arguments arguments;
};

/// `build` is the database or its directory.
llvm::Expected<RecordedCommand> recorded_command(const std::string& build,
                                                 const std::string& source);

}  // namespace gpupart::tool
