// What a kernel needs of the *shared view*: the program's own pointers, which every device follows
// to one copy of the data, wherever its pages lie.
//
// Generated code includes this header, so it keeps to C++11 and to few standard headers.
#pragma once

#include "gpupart/footprint.h"

namespace gpupart {

struct ViewNeeds {
    /// Why the kernel cannot be split without the view, with file and line. It is null if it can.
    const char* reason;
    /// Its blocks communicate, by atomics whose result is used, fences or volatile accesses. No
    /// block waits for another.
    bool communicates;
    /// The values of its pointers matter: it stores them, uses them as numbers, or hands them to
    /// code that is not followed.
    bool shows_addresses;
    /// It may read, or also write, any memory besides its footprints.
    bool reads_anywhere, writes_anywhere;
    /// Each atomic operation and fence of its clones on global memory holds across GPUs.
    bool has_system_scope;
};

/// Called like `register_kernel`, and after it. The kernel has a clone and a footprint function.
bool register_view(const void* original, const ViewNeeds& needs);

/// One of the kernel's arrays that is a __device__ variable, and its slot in a Redirection.
struct RedirectedArray {
    unsigned array, slot;
};

/// Lists the __device__ variables that the clone of a communicating kernel reaches through its
/// Redirection, as it does __managed__ ones. Every launch of the clone must fill these slots.
bool register_redirected(const void* original, std::initializer_list<RedirectedArray> arrays);

/// Says that a kernel of the program may leave an address in memory that is valid only on its own
/// GPU, such as that of a variable or of memory from `malloc`.
bool register_private_addresses();

/// One access through the pointers of one *class*. The pointer of each of the kernel's arrays is a
/// class with that array's number, and each place in the code that loads a pointer is a further
/// one.
struct LinkedAccess {
    unsigned through;
    /// It touches `size` bytes at the offsets `first`, `first + step` and so on up to `last`. If it
    /// is open, the steps go on in both directions.
    long long first, last, step;
    bool is_open;
    unsigned size;
    int loads;  ///< The class of the pointer that it loads, or -1 if it loads data.
};

/// Lists all the reads of a kernel that writes nothing through its loaded pointers, and does
/// nothing with them but follow them and test them for null. It can then work on a copy of a linked
/// structure whose pointers lead into that copy.
bool register_links(const void* original, std::initializer_list<LinkedAccess> accesses);

}  // namespace gpupart

/// The form of an atomic function or a fence that holds across GPUs, where the GPU has one.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 600
#define GPUPART_SYSTEM_SCOPE(function) function##_system
#else
#define GPUPART_SYSTEM_SCOPE(function) function
#endif
