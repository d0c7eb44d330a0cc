// What an *inspector* is given, and how it answers.
//
// An inspector is a generated kernel that computes only the addresses of some of a kernel's
// accesses, and marks them in bitmaps. The runtime runs it once for each partition, and takes the
// marked bytes for the footprint until one of the *index arrays* that it has loaded from changes.
// It may mark more than the kernel touches, and never less.
//
// Generated code includes this header, so it keeps to C++11 and to few standard headers.
#pragma once

#include "gpupart/footprint.h"

namespace gpupart {

/// A kind of access to an array that the footprint function bounds only loosely.
struct LooseAccess {
    unsigned array;
    Access access;
    /// The subscript comes from a search or moves on in a loop, so neighbouring threads are likely
    /// to stay near each other. A subscript that is merely loaded may lead anywhere.
    bool walks;
};

/// Called like `register_kernel`, and after it.
bool register_loose_accesses(const void* original, std::initializer_list<LooseAccess> accesses);

/// An integer of 1 to 8 bytes among a kernel's arguments.
struct InspectorValue {
    unsigned parameter;
    std::size_t offset;
    unsigned size;
};

/// The inspector marks every access of this kind to this array. The kind is never `must_write`.
struct InspectedAccess {
    unsigned array;
    Access access;
    unsigned unit;  ///< A power of two that divides the size and the offset of each such access.
};

/// The one parameter of an inspector, which is launched with the blocks of one partition.
struct Inspection {
    static constexpr unsigned max_values = 32, max_sources = 16, max_bitmaps = 16;

    /// An index array, of which the bytes in [begin, end) from its pointer may be loaded.
    struct Source {
        const char* pointer;
        long long begin, end;
    };

    /// Bit i + 1 stands for the bytes of an allocation whose offsets, shifted right, give i. Bit 0
    /// and the bit after the last stand for all that lies before and after the allocation.
    struct Bitmap {
        unsigned* words;   ///< Null if these accesses are not wanted.
        long long origin;  ///< The offset of the array's pointer in the allocation.
        long long units;   ///< How many bits stand for bytes of the allocation.
        unsigned shift;
    };

    Dim3 grid, begin;                       ///< The whole grid, and the partition's first block.
    unsigned long long values[max_values];  ///< Each has the bytes of an InspectorValue, and zeros.
    Source sources[max_sources];
    Bitmap bitmaps[max_bitmaps];
    unsigned* failed;  ///< It is set if the bitmaps may lack something.
};

/// The lists are in the order of those in an Inspection.
struct Inspector {
    const void* kernel;
    std::initializer_list<InspectorValue> values;
    std::initializer_list<unsigned> sources;  ///< The index arrays.
    std::initializer_list<InspectedAccess> accesses;
    /// Its marks also hold under the covering grid of the kernel's StridedLoop.
    bool covers;
};

/// Called like `register_kernel`, and after it, once for each level of subscripts. A later level
/// may load from the arrays whose reads an earlier one marks.
bool register_inspector(const void* original, const Inspector& inspector);

#ifdef __CUDACC__
namespace inspect {

/// Gives 0 outside the source. The kernel itself does not load there, or gets no defined value.
template <typename T>
__device__ __forceinline__ T load(const Inspection::Source& source, long long offset) {
    const char* const address = source.pointer + offset;
    const bool is_there = offset >= source.begin &&
                          offset <= source.end - static_cast<long long>(sizeof(T)) &&
                          reinterpret_cast<std::size_t>(address) % sizeof(T) == 0;
    return is_there ? *reinterpret_cast<const T*>(address) : T(0);
}

/// One thread's marks in one bitmap. Those that fall in one word in a row are stored together.
class Marks {
public:
    __device__ __forceinline__ explicit Marks(const Inspection::Bitmap& bitmap) : bitmap_(bitmap) {}
    Marks(const Marks&) = delete;
    Marks& operator=(const Marks&) = delete;
    __device__ __forceinline__ ~Marks() { store(); }

    /// Marks `size` bytes at an offset from the array's pointer.
    __device__ __forceinline__ void add(long long offset, unsigned size) {
        if (!bitmap_.words) return;
        const unsigned long long first = static_cast<unsigned long long>(offset) +
                                         static_cast<unsigned long long>(bitmap_.origin);
        const unsigned last = bit_of(first + size - 1);
        for (unsigned bit = bit_of(first); bit <= last; ++bit) {
            if (bit / 32 != word_) store();
            word_ = bit / 32;
            bits_ |= 1U << bit % 32;
        }
    }

private:
    __device__ __forceinline__ unsigned bit_of(unsigned long long offset) const {
        const long long unit = static_cast<long long>(offset) >> bitmap_.shift;
        return unit < 0 ? 0
                        : static_cast<unsigned>(unit < bitmap_.units ? unit : bitmap_.units) + 1;
    }

    __device__ __forceinline__ void store() {
        if (bits_ != 0 && (bits_ & ~bitmap_.words[word_]) != 0)
            atomicOr(bitmap_.words + word_, bits_);
        bits_ = 0;
    }

    const Inspection::Bitmap bitmap_;
    unsigned word_ = 0, bits_ = 0;
};

/// Ends an inspector whose loops run for far longer than the kernel's can be expected to.
class Fuel {
public:
    /// What an iteration takes of a loop that ends where the kernel's does, and of one that the
    /// kernel may leave earlier for a reason that the inspector does not follow.
    static constexpr unsigned sure = 1, unsure = 1024;

    __device__ __forceinline__ explicit Fuel(unsigned* failed) : failed_(failed) {}

    /// Called for each iteration. If it is false, the thread must return.
    __device__ __forceinline__ bool lasts(unsigned cost) {
        used_ += cost;
        if (used_ % (64 * unsure) >= cost) return true;
        if (used_ >= 4096 * unsure) *failed_ = 1;
        return *failed_ == 0;
    }

private:
    volatile unsigned* failed_;
    unsigned used_ = 0;
};

}  // namespace inspect
#endif

}  // namespace gpupart
