// The line by which a clone leaves out the threads of its blocks that belong to other partitions.
#pragma once

#include <string>

namespace gpupart::tool {

/// Bit i of `axes` stands for axis i. With none of them, there is no line.
inline std::string thread_test(unsigned axes) {
    std::string tests;
    for (unsigned axis = 0; axis < 3; axis++) {
        if (!(axes >> axis & 1)) continue;
        tests += "    if (!gpupart::holds_this_thread<" + std::to_string(axis) +
                 ">(gpupart_partition)) return;\n";
    }
    return tests;
}

}  // namespace gpupart::tool
