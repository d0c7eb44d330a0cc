#include "runtime/exec/devices/kernels.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstring>
#include <initializer_list>
#include <type_traits>

namespace gpupart::exec {
namespace {

using plan::Offset;

struct alignas(16) Wide {
    std::uint64_t low, high;

    __device__ bool operator!=(const Wide& other) const {
        return low != other.low || high != other.high;
    }
};

/// Where one word lies in operands of either kind.
template <typename Word>
struct Place {
    const Piece& piece;
    Offset strided, packed;

    __device__ Word& in(const Operand& operand) const {
        return *reinterpret_cast<Word*>(operand.base + (operand.packed ? packed : strided));
    }
    __device__ Word& to() const { return in(piece.to); }
    __device__ Word& from() const { return in(piece.from); }
};

template <typename Word, typename Visit>
__device__ void for_each_word(const Job& job, Visit visit) {
    Piece piece = job.pieces[job.list ? 0 : blockIdx.y];
    if (job.list) piece.chunk = job.list[blockIdx.y];
    const plan::Chunk& chunk = piece.chunk;
    const Offset size = chunk.width * chunk.count[0] * chunk.count[1] * chunk.count[2];
    const Offset step = Offset(gridDim.x) * blockDim.x * Offset(sizeof(Word));
    const Offset first = (Offset(blockIdx.x) * blockDim.x + threadIdx.x) * Offset(sizeof(Word));
    for (Offset at = first; at < size; at += step) {
        Offset offset = at;
        if (size > chunk.width) {
            Offset row = at / chunk.width;
            offset -= row * chunk.width;
            for (int d = 0; d < plan::Chunk::max_rank; ++d) {
                if (chunk.count[d] == 1) continue;
                offset += row % chunk.count[d] * chunk.stride[d];
                row /= chunk.count[d];
            }
        }
        visit(Place<Word>{piece, chunk.offset + offset, chunk.packed_offset + at});
    }
}

template <typename Word>
__global__ void copy_words(const Job job) {
    for_each_word<Word>(job, [&](Place<Word> place) { place.to() = place.from(); });
}

template <typename Word>
__global__ void copy_row_words(const RowJob job) {
#if __CUDA_ARCH__ >= 900
    // A clone that waits for this kernel by itself may now be set up meanwhile.
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    const auto row = job.rows[blockIdx.y];
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < row.words) static_cast<Word*>(row.to)[i] = static_cast<const Word*>(row.from)[i];
}

template <typename Word>
__global__ void fill_words(const Job job) {
    const Wide repeated{job.value, job.value};
    Word value;
    memcpy(&value, &repeated, sizeof value);
    for_each_word<Word>(job, [&](Place<Word> place) { place.to() = value; });
}

template <typename Word>
__global__ void merge_words(const Job job) {
    unsigned long long stored = 0;
    for_each_word<Word>(job, [&](Place<Word> place) {
        const Word word = place.from();
        if (word != place.in(job.snapshot)) {
            place.to() = word;
            stored += sizeof(Word);
        }
    });
    if (job.counter && stored > 0) atomicAdd(job.counter, stored);
}

template <typename T>
using Bits = std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

template <typename T>
__device__ T apply(Reduction reduction, T a, T b) {
    const ReduceOp op = reduction.op;
    if constexpr (std::is_integral_v<T>) {
        if (op == ReduceOp::min) return b < a ? b : a;
        if (op == ReduceOp::max) return b > a ? b : a;
        if (op == ReduceOp::bit_and) return a & b;
        if (op == ReduceOp::bit_or) return a | b;
        if (op == ReduceOp::bit_xor) return a ^ b;
        return T(Bits<T>(a) + Bits<T>(b));  // Atomics wrap around.
    } else if constexpr (std::is_floating_point_v<T>) {
        if (op == ReduceOp::add) return a + b;
        return replaces(op, reduction.takes, a, b) ? b : a;
    } else {
        // A float has so many more digits that rounding twice gives the nearest sum.
        return T(float(a) + float(b));
    }
}

/// Replaces the word by `change(word)`, atomically for the host too where the hardware allows it.
template <typename T, typename Change>
__device__ void update_with_host(T& word, Change change) {
#if __CUDA_ARCH__ >= 600
    using Word = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
    if constexpr (sizeof(T) == sizeof(Word)) {
        Word* const address = reinterpret_cast<Word*>(&word);
        Word seen = *address, expected = 0;
        do {
            T value;
            memcpy(&value, &seen, sizeof value);
            value = change(value);
            Word changed = 0;
            memcpy(&changed, &value, sizeof value);
            expected = seen;
            seen = atomicCAS_system(address, expected, changed);
        } while (seen != expected);
        return;
    }
#endif
    word = change(word);
}

template <typename T>
__global__ void combine_words(const Job job) {
    for_each_word<T>(job, [&](Place<T> place) {
        const auto take_in = [&](const T partial) {
            Bits<T> bits;
            memcpy(&bits, &partial, sizeof bits);
            if (bits == Bits<T>(job.value)) return;
            const auto change = [&](T old) { return apply(job.reduction, old, partial); };
            if (job.with_host)
                update_with_host(place.to(), change);
            else
                place.to() = change(place.to());
        };
        for (Offset slot = 0; slot < job.slots; ++slot)
            take_in((&place.from())[slot * job.slot_size / Offset(sizeof(T))]);
        for (int i = 0; i < Job::max_others && job.others[i]; ++i)
            take_in(*reinterpret_cast<const T*>(job.others[i] + place.strided));
    });
}

__global__ void find_edges(const EdgeJob job) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < job.word_count;
         i += gridDim.x * blockDim.x) {
        const unsigned word = job.words[i];
        if (job.coarser) {
            if (word != 0) atomicOr(job.coarser + i / 32, 1U << i % 32);
            continue;
        }
        unsigned changes = word ^ (word << 1 | (i > 0 ? job.words[i - 1] >> 31 : 0));
        if (changes == 0) continue;
        unsigned place = atomicAdd(job.count, __popc(changes));
        for (; changes != 0 && place < job.most; changes &= changes - 1)
            job.edges[place++] = 32 * i + __ffs(int(changes)) - 1;
        if (changes != 0) return;
    }
}

__device__ Turns turns;

__device__ std::uint64_t nanoseconds() {
    std::uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void count_turns(std::uint64_t duration, std::uint64_t pause) {
    // The clock's format is not promised, so the loop ends even if it stands still.
    constexpr int most_readings = 1 << 22;
    const std::uint64_t start = nanoseconds();
    std::uint64_t last = start, lost = 0;
    for (int i = 0; i < most_readings && last - start < duration; ++i) {
        const std::uint64_t now = nanoseconds();
        if (now - last >= pause) lost += now - last;
        last = now;
    }
    turns = {last - start, lost};
}

template <typename Argument>
const void* address_of(void (*kernel)(Argument)) {
    return reinterpret_cast<const void*>(kernel);
}

/// Picks among the kernels for words of 1, 2, 4, 8 and 16 bytes.
template <typename Argument>
const void* for_word(Offset word_size, void (*const (&kernels)[5])(Argument)) {
    return address_of(kernels[__builtin_ctzll(word_size)]);
}

}  // namespace

const void* row_copy_kernel(Offset word_size) {
    return for_word<RowJob>(word_size, {copy_row_words<std::uint8_t>, copy_row_words<std::uint16_t>,
                                        copy_row_words<std::uint32_t>,
                                        copy_row_words<std::uint64_t>, copy_row_words<Wide>});
}

const void* copy_kernel(Offset word_size) {
    return for_word<Job>(
        word_size, {copy_words<std::uint8_t>, copy_words<std::uint16_t>, copy_words<std::uint32_t>,
                    copy_words<std::uint64_t>, copy_words<Wide>});
}

const void* fill_kernel(Offset word_size) {
    return for_word<Job>(
        word_size, {fill_words<std::uint8_t>, fill_words<std::uint16_t>, fill_words<std::uint32_t>,
                    fill_words<std::uint64_t>, fill_words<Wide>});
}

const void* merge_kernel(Offset word_size) {
    return for_word<Job>(
        word_size, {merge_words<std::uint8_t>, merge_words<std::uint16_t>,
                    merge_words<std::uint32_t>, merge_words<std::uint64_t>, merge_words<Wide>});
}

const void* combine_kernel(ReduceType type) {
    // These are in the order of ReduceType.
    void (*const kernels[])(Job) = {combine_words<std::int32_t>, combine_words<std::uint32_t>,
                                    combine_words<std::int64_t>, combine_words<std::uint64_t>,
                                    combine_words<float>,        combine_words<double>,
                                    combine_words<__half>,       combine_words<__nv_bfloat16>};
    return address_of(kernels[int(type)]);
}

const void* edge_kernel() { return address_of(find_edges); }

const void* turns_kernel() { return reinterpret_cast<const void*>(count_turns); }

const void* turns_variable() { return &turns; }

cudaError_t load_kernels() {
    cudaError_t result = cudaSuccess;
    const auto load = [&](const void* kernel) {
        cudaFuncAttributes attributes{};
        if (!result) result = cudaFuncGetAttributes(&attributes, kernel);
    };
    for (Offset word = 1; word <= Offset(sizeof(Wide)); word *= 2) {
        for (const auto pick : {row_copy_kernel, copy_kernel, fill_kernel, merge_kernel})
            load(pick(word));
    }
    for (int type = 0; type <= int(ReduceType::bf16); ++type)
        load(combine_kernel(ReduceType(type)));
    return result;
}

}  // namespace gpupart::exec
