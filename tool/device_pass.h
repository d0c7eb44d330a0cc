// How nvcc would compile a file's device code, said in Clang's terms.
#pragma once

#include <string>
#include <vector>

namespace gpupart::tool {

struct Macro {
    std::string name, value;
};

/// The compilation for one GPU architecture.
struct DevicePass {
    std::string architecture;        ///< "sm_90"
    std::vector<std::string> flags;  ///< Clang's flags for the language and the preprocessor.
    std::vector<Macro> nvcc_macros;  ///< What nvcc and its host compiler predefine and Clang lacks.
    bool ieee_floats = true;         ///< See analysis::Options.
    bool optimised = true;           ///< False under -G.
    bool restricts_pointers = false;      ///< Kernels' pointers all count as __restrict__.
    bool has_own_system_headers = false;  ///< -isystem names a directory outside the toolkit.
};

}  // namespace gpupart::tool
