// Calls of device functions that lie in another file, as -rdc allows.
//
// Files are compiled apart, so each says what it knows, and the runtime joins that when the program
// starts. A caller gives the range of each argument in a partition. A function gives the footprint
// of all calls whose arguments lie in such ranges.
//
// Generated code includes this header, so it keeps to C++11 and to few standard headers.
#pragma once

#include "gpupart/kernel.h"
#include "gpupart/view.h"

namespace gpupart {

/// An integer, or a pointer into one of the caller's arrays. Other arguments are not listed.
struct CallArgument {
    /// The `array` of a pointer that may lead anywhere. It has no values.
    static constexpr int unfollowed = -2;

    unsigned parameter;
    int array;  ///< -1 for an integer.
    /// `Calls::values` has a byte in this array for each value of the integer, taken as signed, or
    /// for each offset of the pointer.
    unsigned values;
    unsigned bits;
};

struct ExternalCall {
    const char* symbol;  ///< The function's mangled name.
    const char* name;
    const char* place;  ///< "step.cu:14"
    std::initializer_list<CallArgument> arguments;
};

struct Calls {
    FootprintFunction values;  ///< Null if no call lists an argument.
    std::initializer_list<ExternalCall> list;
};

struct DeviceFunction {
    const char* symbol;
    const char* reason;  ///< Why its callers stay on one GPU, with file and line; else null.
    /// Null if the function may touch memory outside `arrays`. Each parameter is three arguments to
    /// it: a pointer, and the least and the greatest value or offset as `long long`.
    FootprintFunction footprint;
    unsigned parameters;
    std::initializer_list<Array> arrays;  ///< They count the function's own parameters.
    bool prints;
    bool cooperates;  ///< It has a barrier or a warp operation, or uses shared memory.
    Calls calls;
    /// Its `reason` is set if the function follows pointers, so that its callers need the view.
    ViewNeeds view;
};

/// Copies the description; its strings must last. It comes before the kernels that call it.
bool register_function(const DeviceFunction& function);

/// A kernel together with the functions that it calls.
struct JoinedKernel;

void add_joined(const JoinedKernel& kernel, const Launch& launch, Footprint& footprint);
bool register_calls(const void* original, const Calls& calls, const JoinedKernel*& joined,
                    FootprintFunction joined_footprint);

template <int Number>
static const JoinedKernel*& joined_kernel() {
    static const JoinedKernel* kernel;
    return kernel;
}

template <int Number>
static void joined_footprint(const Launch& launch, Footprint& footprint) {
    add_joined(*joined_kernel<Number>(), launch, footprint);
}

/// Called like `register_kernel`, and after all else for that kernel. Each kernel of a file has a
/// number of its own.
template <int Number>
static bool register_calls(const void* original, const Calls& calls) {
    return register_calls(original, calls, joined_kernel<Number>(), joined_footprint<Number>);
}

}  // namespace gpupart
