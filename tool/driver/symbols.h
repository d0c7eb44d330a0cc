// Reads what objects, archives and shared libraries define and what they need.
#pragma once

#include "tool/driver/system.h"

namespace gpupart::tool {

/// The global symbols of an object or a shared library.
struct Symbols {
    Arguments defined, undefined;
    Arguments needed_libraries;  ///< Of a shared library: "libm.so.6".
    Arguments run_path;          ///< Where it looks for those: "$ORIGIN/../lib".
    bool has_kernels = false;
};

struct LinkFile {
    enum class Kind { object, archive, shared_library };

    Kind kind = Kind::object;
    std::vector<Symbols> parts;  ///< An archive's members, or else the file itself.
};

/// A file that cannot be read has no parts: it is the linker's to report. Objects may hold GCC's or
/// Clang's code for link-time optimisation. The dlopen with which NVTX looks for a profiler, and
/// which every user of CUB and Thrust has, is left out.
LinkFile read_link_file(const std::string& path);

}  // namespace gpupart::tool
