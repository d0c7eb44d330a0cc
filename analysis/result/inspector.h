// The inspectors of a kernel, as plain printable values. <gpupart/inspector.h> says what they do.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/result/footprint_formula.h"

namespace gpupart::analysis {

/// See gpupart::LooseAccess.
struct LooseAccess {
    unsigned array;
    AccessKind kind;
    bool walks;
};

/// See gpupart::InspectorValue.
struct InspectorValue {
    unsigned parameter;
    std::uint64_t offset;
    unsigned size;
};

/// See gpupart::InspectedAccess.
struct InspectedAccess {
    unsigned array;
    AccessKind kind;
    unsigned unit;
};

/// A statement of an inspector. One that has a body is the head of a loop or of a branch.
struct Statement {
    std::string text;
    std::vector<Statement> body = {};
};

/// See gpupart::Inspector. Its statements call the gpupart::Inspection `job`.
struct Inspector {
    std::vector<InspectorValue> values;
    std::vector<unsigned> sources;
    std::vector<InspectedAccess> accesses;
    bool covers = false;
    std::vector<Statement> body;
};

}  // namespace gpupart::analysis
