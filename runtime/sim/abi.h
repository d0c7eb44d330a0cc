// What code from gpupart-simcc and the simulated GPUs know of each other.
//
// Each object file describes its kernels and variables in one `Module`. Its device code runs as
// native code, reads the thread's position from `gpupart_sim_registers`, and calls the functions
// below for whatever the host's machine instructions cannot do. A device address is not a host
// address: every access that may be to device memory is first checked and translated by
// `gpupart_sim_access`.
//
// Every field is one 64-bit word, so the compiler writes these structures as arrays of words.
#pragma once

#include <cstdint>

namespace gpupart::sim {

using Word = std::uint64_t;

/// PTX's special registers, as indices into `gpupart_sim_registers`.
enum Register : unsigned {
    thread_index = 0,  // x, y and z
    block_size = 3,
    block_index = 6,
    grid_size = 9,
    lane_index = 12,
    warp_index,
    dynamic_shared_size,
    multiprocessor_index,
    multiprocessor_count,
    grid_workspace_high,  // Where cooperative groups keep the barrier of a cooperative launch.
    grid_workspace_low,
    register_count
};

/// An `atomic` operation holds on one GPU at most, and a `system_atomic` one between GPUs too.
enum class AccessKind : Word { read, write, atomic, system_atomic };

constexpr bool is_atomic(AccessKind kind) { return kind >= AccessKind::atomic; }

/// The threads with which an access or a fence can synchronise. A plain access has no scope, and a
/// volatile one counts as having that of the device.
enum class Scope : Word { none, block, device, system };

/// A place in the user's source.
struct Location {
    const char* file;
    Word line;
};

/// An IR instruction that accesses memory, and the window of addresses that its last check allowed.
struct AccessSite {
    Location location;
    AccessKind kind;
    Word alignment;
    Scope scope;
    /// The window holds only in this generation. Each launch begins a new one.
    Word generation;
    Word begin, end;  ///< The window.
    Word base;        ///< The device address of the allocation's first byte.
    Word storage;     ///< The host address of that byte.
    void* touched;    ///< The ByteSet to note accesses in, if any.
    Word watched;     ///< If this is not zero, the monitor must see each access in the window.
    Word remote;      ///< The window is in the memory of another GPU.
};

/// Host memory that device code uses as it is: a shared variable, or a constant table.
struct HostSpan {
    unsigned char* begin;
    Word size;
};

struct KernelCode {
    const char* symbol;
    const char* name;
    Location location;
    void (*entry)(void** arguments);
    Word static_shared_size;
    Word max_block_size;
    Word architecture;  ///< 75 for sm_75.
    Word parameter_count;
    const Word* parameter_layout;  ///< It has the offset and the size of each parameter.
    /// It has a fence, an atomic operation of system scope, or a volatile access to global memory.
    Word communicates;
};

/// A __device__, __constant__ or __managed__ variable.
struct Variable {
    enum Flag : Word { constant = 1, managed = 2, zero = 4, has_pointers = 8 };

    Word address;  ///< This is the address on the GPU that runs the present kernel.
    const char* symbol;
    const char* name;
    const unsigned char* image;  ///< The initial value. Its pointers point into other images.
    Word size;
    Word flags;
};

template <typename T>
struct List {
    T* items;
    Word size;

    T* begin() const { return items; }
    T* end() const { return items + size; }
};

struct Module {
    List<const KernelCode> kernels;
    List<Variable* const> variables;
    List<const HostSpan> shared, tables;
};

/// Marks the host code's reference to a Module, where CUDA would have a fat binary.
constexpr int module_magic = 0x6773696d;

enum class WarpOp : Word {
    sync,
    shuffle_index,
    shuffle_up,
    shuffle_down,
    shuffle_xor,
    all,
    any,
    uniform,
    ballot,
    match_any,
    match_all,
    add,
    min,
    max,
    unsigned_min,
    unsigned_max,
    bit_and,
    bit_or,
    bit_xor
};

enum class BarrierOp : Word { sync, arrive, count, all, any };
enum class Rounding : Word { nearest, zero, down, up };
enum class FloatOp : Word { add, subtract, multiply, divide, fma, sqrt };
enum class Number : Word { f16, bf16, f32, f64, s64, u64 };
enum class Space : Word { global, shared, local, constant };

constexpr Word max_threads_per_block = 1024;
constexpr Word max_shared_size = Word{227} * 1024;
/// Each block has this much more, which cooperative groups use for tiles of several warps.
constexpr Word reserved_shared_size = 1024;

// Numbers cross this interface as their bits.
extern "C" {

extern std::uint32_t gpupart_sim_registers[register_count];
extern unsigned char gpupart_sim_dynamic_shared[max_shared_size];
extern unsigned char gpupart_sim_reserved_shared[reserved_shared_size];

void gpupart_sim_register(const Module* module);

/// The host address at which to make this access. Stops the program if it is not allowed.
Word gpupart_sim_access(AccessSite* site, Word address, Word size);
Word gpupart_sim_space(Word address);

/// `threads` is 0 for the whole block.
Word gpupart_sim_barrier(BarrierOp op, Word barrier, Word threads, Word predicate);
/// Returns the result in the low half, and the predicate that some operations give in bit 32.
Word gpupart_sim_warp(WarpOp op, Word mask, Word value, Word lane, Word clamp);
/// Lets the rest of the warp catch up, and returns the lanes that are at the same `place`.
Word gpupart_sim_converge(Word place);
/// Says that the thread may be waiting for another one.
void gpupart_sim_poll();
/// Releases the thread's earlier stores to the scope.
void gpupart_sim_fence(const char* file, Word line, Scope scope);

Word gpupart_sim_float(FloatOp op, Number type, Rounding rounding, Word a, Word b, Word c);
Word gpupart_sim_convert(Number to, Number from, Rounding rounding, Word value);
Word gpupart_sim_clock();

std::int32_t gpupart_sim_vprintf(const char* format, const unsigned char* arguments);
Word gpupart_sim_malloc(Word size);
void gpupart_sim_free(Word address);

[[noreturn]] void gpupart_sim_assert(const char* condition, const char* file, unsigned line,
                                     const char* function, Word character_size);
[[noreturn]] void gpupart_sim_trap();
/// Ends the calling thread.
[[noreturn]] void gpupart_sim_exit();
/// Stops the program because the running kernel `does` something.
[[noreturn]] void gpupart_sim_stop(const char* file, Word line, const char* does);
}

}  // namespace gpupart::sim
