// A launch as the planner sees it, and the footprints of parts of its grid.
//
// Arrays that point into one allocation are merged here, so the rules of coherence never meet
// aliases.
#pragma once

#include "gpupart/kernel.h"
#include "runtime/plan/inspected.h"
#include "runtime/plan/ownership.h"
#include "runtime/plan/usage.h"
#include "runtime/region/box_list.h"

namespace gpupart::plan {

/// Few kernels have more arrays than this.
constexpr std::size_t few_arrays = 16;

/// Where one of a kernel's arrays points.
struct Binding {
    static constexpr int unbound = -1;

    int allocation = unbound;  ///< An index into LaunchRequest::allocations.
    Offset offset = 0;
    Offset store_unit = 0;
    Reduction reduction{};
    /// The pointer lies where two allocations meet, so it may be meant for the other.
    bool doubtful = false;
    /// The program is known to use this pointer for this allocation. Any other may be a shifted
    /// base, `slice - first`, that only happens to lie there.
    bool belongs = true;
};

/// Whether the host can touch an allocation without a call, and if so, whether its pages migrate.
enum class Sharing { none, managed, mapped };

/// Whether a split launch uses an allocation in the shared view.
struct ViewTerms {
    /// Each use includes the cases of those before it.
    enum class Use {
        never,
        if_needed,   ///< Only if replicas would not give the kernel's result.
        if_near,     ///< Also if the devices mostly touch their own pages.
        preferred,   ///< Also wherever that gives the kernel's result.
        required,    ///< The launch cannot be split otherwise.
        impossible,  ///< The same holds, but the view cannot serve it.
    };

    Use use = Use::never;
    bool will_spread = false;
    /// It is set if the footprints are loose, to the bytes that are thought to cross links.
    std::optional<Offset> guess = {};

    friend bool operator==(const ViewTerms& a, const ViewTerms& b) {
        return a.use == b.use && a.will_spread == b.will_spread && a.guess == b.guess;
    }
};

struct BoundAllocation {
    Offset size;
    const Ownership* ownership;
    /// A __device__ or __constant__ variable, of which each GPU has one copy for all its devices;
    /// or a __managed__ one that the kernel cannot be pointed away from.
    bool variable;
    Offset clearance = 0;  ///< No other allocation lies this near.
    bool shared = false;   ///< The devices of a GPU share one replica, as they do of a variable.
    Sharing sharing = Sharing::none;
    const Regions* pages = nullptr;  ///< If home's replica is spread, the bytes on each device.
    ViewTerms view = {};

    bool one_copy_per_gpu() const { return variable || shared; }
};

/// The place of a pointer that the kernel loads. Home alone holds its bytes, and the other devices
/// get a translated pointer instead of fetching them.
struct TranslatedPointer {
    int allocation;
    Offset offset;
    int target = 0;          ///< The allocation that it points into.
    bool is_handle = false;  ///< It is a texture's or a surface's, so each GPU needs its own.
};

struct LaunchRequest {
    Dim3 grid, block;
    void* const* arguments;
    FootprintFunction footprint;
    SmallVector<Binding, few_arrays> arrays;
    SmallVector<BoundAllocation, few_arrays> allocations;
    SmallVector<ConstantVariable, 4> constants = {};
    SmallVector<TranslatedPointer, 4> translated = {};
    std::uint64_t flags = 0;  ///< Under a covering grid, those of the StridedLoop.
    const Inspected* inspected = nullptr;
    bool communicates = false;    ///< See ViewNeeds.
    bool shares_atomics = false;  ///< The kernel's atomic operations hold between the devices.

    Partition whole_grid() const { return {{0, 0, 0}, grid, grid, {}, {}}; }
    /// The blocks in [begin, end) along the axis.
    Partition slabs(Axis axis, unsigned begin, unsigned end) const;
    /// The threads in [begin, end) along the axis, counted over the whole grid.
    Partition thread_slabs(Axis axis, unsigned begin, unsigned end) const;
    /// What the footprint function is given.
    Launch values(const Partition& partition) const;
    Boxes boxes(const Partition& partition) const;
    /// The same into a list whose memory is used again.
    void list(const Partition& partition, Boxes& boxes) const;
    /// The bytes of a box of a bound array.
    ClippedBox clip(const Box& box) const;
    Usages usages(const Boxes& boxes) const;
};

/// The number of blocks in a grid, or of threads in a block. It takes CUDA's dim3 too.
template <typename Sizes>
std::uint64_t count_of(const Sizes& sizes) {
    return std::uint64_t(sizes.x) * sizes.y * sizes.z;
}

std::uint64_t block_count(const Partition& partition);

}  // namespace gpupart::plan
