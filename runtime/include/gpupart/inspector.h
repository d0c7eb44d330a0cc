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
        /// If this is set, it says for each page whether it has memory. The pointer lies `lead`
        /// bytes from the start of the first page.
        const bool* pages;
        long long lead;
        unsigned page_shift;
    };

    /// Bit `first + i` stands for the bytes of an allocation whose offsets, shifted right, give i.
    /// The bits on both sides of those stand for all that lies before and after the allocation.
    struct Bitmap {
        static constexpr unsigned first = 32;  ///< A warp's elements then share one word.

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

// An inspector computes with unsigned integers, and takes a pointer for its offset in its array.
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;

template <typename T>
__device__ __forceinline__ T least(T a, T b) {
    return b < a ? b : a;
}

template <typename T>
__device__ __forceinline__ T greatest(T a, T b) {
    return a < b ? b : a;
}

__device__ __forceinline__ u32 lane() {
    return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

/// Loads a value that is aligned like a `Part`. It gives 0 outside the source, where the kernel
/// itself does not load, or gets no defined value.
template <typename T, typename Part = T>
__device__ __forceinline__ T load(const Inspection::Source& source, u64 offset) {
    const i64 place = i64(offset);
    if (place < source.begin || place > source.end - i64(sizeof(T)) ||
        (reinterpret_cast<u64>(source.pointer) + offset) % sizeof(Part) != 0)
        return 0;
    if (source.pages &&
        !(source.pages[(source.lead + place) >> source.page_shift] &&
          source.pages[(source.lead + place + i64(sizeof(T)) - 1) >> source.page_shift]))
        return 0;
    const Part* const parts = reinterpret_cast<const Part*>(source.pointer + place);
    T value = T(parts[0]);
    for (unsigned i = 1; i < sizeof(T) / sizeof(Part); ++i)
        value = T(value | T(parts[i]) << 8 * sizeof(Part) * i);
    return value;
}

/// The operations that C++ leaves undefined for some operands. nvcc may make anything of those in
/// the kernel, so the inspection fails on them.
class Checks {
public:
    __device__ __forceinline__ explicit Checks(unsigned* failed) : failed_(failed) {}
    Checks(const Checks&) = delete;
    Checks& operator=(const Checks&) = delete;
    __device__ __forceinline__ ~Checks() {
        if (is_undefined_) *failed_ = 1;
    }

    // These four take the bits of signed integers.
    template <typename T>
    __device__ __forceinline__ T add(T a, T b) {
        rule_out(has_top_bit((a ^ (a + b)) & (b ^ (a + b))));
        return a + b;
    }
    template <typename T>
    __device__ __forceinline__ T subtract(T a, T b) {
        rule_out(has_top_bit((a ^ b) & (a ^ (a - b))));
        return a - b;
    }
    template <typename T>
    __device__ __forceinline__ T multiply(T a, T b) {
        rule_out(high_half(a, b) != (has_top_bit(a * b) ? -1 : 0));
        return a * b;
    }
    template <typename T>
    __device__ __forceinline__ T magnitude(T a) {
        return has_top_bit(a) ? subtract(T(0), a) : a;
    }

    template <typename T>
    __device__ __forceinline__ T divide(T a, T b) {
        return rule_out(!can_divide(a, b)) ? 0 : a / b;
    }
    template <typename T>
    __device__ __forceinline__ T remainder(T a, T b) {
        return rule_out(!can_divide(a, b)) ? 0 : a % b;
    }
    template <typename T>
    __device__ __forceinline__ T shift_left(T a, T b) {
        return rule_out(u64(b) >= 8 * sizeof(T)) ? 0 : a << b;
    }
    template <typename T>
    __device__ __forceinline__ T shift_right(T a, T b) {
        return rule_out(u64(b) >= 8 * sizeof(T)) ? 0 : a >> b;
    }
    /// Reads a variable that is set on some paths only.
    template <typename T>
    __device__ __forceinline__ T if_set(T value, bool is_set) {
        rule_out(!is_set);
        return value;
    }

private:
    template <typename T>
    static __device__ __forceinline__ bool has_top_bit(T a) {
        return a >> (8 * sizeof(T) - 1) != 0;
    }
    static __device__ __forceinline__ i32 high_half(u32 a, u32 b) {
        return i32(i64(i32(a)) * i32(b) >> 32);
    }
    static __device__ __forceinline__ i64 high_half(u64 a, u64 b) {
        return __mul64hi(i64(a), i64(b));
    }
    template <typename T>
    static __device__ __forceinline__ bool can_divide(T a, T b) {
        const bool is_signed = T(-1) < T(1);
        return b != 0 && !(is_signed && b == T(-1) && a == T(1ULL << (8 * sizeof(T) - 1)));
    }
    __device__ __forceinline__ bool rule_out(bool is_undefined) {
        is_undefined_ |= is_undefined;
        return is_undefined;
    }

    volatile unsigned* failed_;
    bool is_undefined_ = false;
};

/// One thread's marks in one bitmap. Those that follow each other, as a row's entries do, are
/// stored together.
class Marks {
public:
    __device__ __forceinline__ explicit Marks(const Inspection::Bitmap& bitmap) : bitmap_(bitmap) {}
    Marks(const Marks&) = delete;
    Marks& operator=(const Marks&) = delete;
    __device__ __forceinline__ ~Marks() { store(); }

    /// Marks `size` bytes at an offset from the array's pointer.
    __device__ __forceinline__ void add(u64 offset, unsigned size) {
        if (offset != end_) {
            store();
            begin_ = offset;
        }
        end_ = offset + size;
    }

private:
    __device__ __forceinline__ unsigned bit_of(u64 offset) const {
        const i64 unit = i64(offset + u64(bitmap_.origin)) >> bitmap_.shift;
        return unsigned(least(greatest(unit, i64(-1)), bitmap_.units)) + Inspection::Bitmap::first;
    }

    __device__ __forceinline__ void store() const {
        if (begin_ == end_ || !bitmap_.words) return;
        const unsigned first = bit_of(begin_), last = bit_of(end_ - 1);
        unsigned word = first / 32, bits = ~0U << first % 32;
        for (; word < last / 32; ++word, bits = ~0U) atomicOr(bitmap_.words + word, bits);
        bits &= ~0U >> (31 - last % 32);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
        // Neighbouring threads often mark the same word, which one of them then stores for all.
        const unsigned lanes = __activemask();
        const int leader = __ffs(int(lanes)) - 1;
        const bool is_same = __shfl_sync(lanes, word, leader) == word;
        const unsigned shared = __reduce_or_sync(lanes, is_same ? bits : 0);
        if (int(lane()) == leader) atomicOr(bitmap_.words + word, shared);
        if (is_same) return;
#endif
        if (bits != 0 && (bits & ~__ldcg(bitmap_.words + word)) != 0)
            atomicOr(bitmap_.words + word, bits);
    }

    const Inspection::Bitmap bitmap_;
    u64 begin_ = 0, end_ = 0;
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
