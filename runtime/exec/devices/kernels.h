// The runtime's own kernels. Each visits the words of a list of strided chunks.
//
// Most take a Job, and row y of the grid works on its piece y.
#pragma once

#include <driver_types.h>

#include <cstdint>

#include "gpupart/kernel.h"
#include "runtime/region/chunk.h"

namespace gpupart::exec {

/// Memory that holds the bytes of a layout, at their own offsets or packed.
struct Operand {
    char* base = nullptr;
    bool packed = false;
};

struct Piece {
    plan::Chunk chunk;
    Operand to, from;
};

struct Job {
    static constexpr int max_pieces = 32, max_others = 7;

    Piece pieces[max_pieces];
    /// If this is set, row y works on its chunk y instead, with the operands of the first piece.
    const plan::Chunk* list = nullptr;
    Operand snapshot;  ///< What a merge compares with.
    unsigned long long* counter =
        nullptr;               ///< A merge adds the bytes that it stores, if it is set.
    std::uint64_t value = 0;   ///< What a fill stores, or a combine's identity.
    Reduction reduction = {};  ///< What a combine applies.
    bool with_host = false;    ///< The host may be updating a combine's target atomically.
    /// A combine takes in so many copies of `from` in turn.
    plan::Offset slots = 1, slot_size = 0;
    /// It then takes in the same bytes of these other replicas, up to the first that is null.
    const char* others[max_others] = {};
};

/// A few whole rows, as halos mostly are. Their kernel is so short that it starts sooner.
struct RowJob {
    static constexpr int max_rows = 8;

    struct {
        void* to;
        const void* from;
        unsigned words;
    } rows[max_rows];
};

/// Takes a RowJob, and has a thread for each word.
const void* row_copy_kernel(plan::Offset word_size);

/// to = from. Words have 1, 2, 4, 8 or 16 bytes.
const void* copy_kernel(plan::Offset word_size);
/// to = value, which is repeated in a word of 16 bytes.
const void* fill_kernel(plan::Offset word_size);
/// to = from, where from differs from the snapshot.
const void* merge_kernel(plan::Offset word_size);
/// to = to op from, where from differs from the identity.
const void* combine_kernel(ReduceType type);

/// Finds where the runs of set bits in a bitmap begin and end. Its last bit must be clear.
struct EdgeJob {
    const unsigned* words;
    unsigned word_count;
    unsigned* edges;  ///< They come in any order, and only the first `most` are kept.
    unsigned* count;  ///< It must be 0 before. If it ends above `most`, it may be too low.
    unsigned most;
    /// Instead of that, bit i of this bitmap is set if word i has any.
    unsigned* coarser;
};

/// Takes an EdgeJob.
const void* edge_kernel();

/// How one thread has fared while it did nothing but read the clock. Times are in nanoseconds.
struct Turns {
    std::uint64_t elapsed;
    std::uint64_t lost;  ///< The time of the pauses, in which the GPU ran something else.
};

/// Takes the least time to run for and the shortest pause, and leaves Turns in `turns_variable()`.
const void* turns_kernel();
const void* turns_variable();

/// Loads the kernels above on the current GPU, which CUDA would put off until each is launched.
cudaError_t load_kernels();

}  // namespace gpupart::exec
