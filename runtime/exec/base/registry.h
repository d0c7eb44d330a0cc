// The kernels that rewritten files have described, by the address of their host stubs.
//
// Kernels register before main, and before CUDA knows them, so this touches nothing else.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "gpupart/inspector.h"
#include "gpupart/notes.h"
#include "gpupart/stored.h"
#include "gpupart/texels.h"
#include "gpupart/view.h"
#include "runtime/exec/base/function_ref.h"
#include "runtime/plan/access_groups.h"
#include "runtime/plan/passes.h"

namespace gpupart::exec {

/// A copy of a gpupart::Inspector that owns its lists.
struct InspectorInfo {
    const void* kernel;
    std::vector<InspectorValue> values;
    std::vector<unsigned> sources;
    std::vector<InspectedAccess> accesses;
    bool covers;
};

/// A copy of a gpupart::Kernel and its notes that owns its lists. It lasts as long as the process.
struct KernelInfo {
    const char* name;
    const void* original;
    const void* clone;
    CloneKind clone_kind;
    const char* reason;
    FootprintFunction footprint;
    std::vector<std::size_t> parameter_sizes;
    std::vector<Array> arrays;
    StridedLoop loop = {};             ///< It is all null unless the kernel has a grid-stride loop.
    plan::CarryingLoop carrying = {};  ///< It is set if that loop is divided into passes.
    bool may_start_early = false;      ///< See register_early_start.
    unsigned thread_axes = 0;          ///< See register_thread_axes.
    double (*thread_cost)(const Launch&) = nullptr;  ///< See register_thread_cost.
    plan::GroupTables groups = {};
    const char* place = "";
    std::vector<ElementType> elements = {};  ///< Each array has one. An unknown type is "byte".
    std::vector<Remark> remarks = {};
    std::vector<StoredValue> stored = {};
    std::vector<HandleArray> handles = {};
    std::shared_ptr<const KernelInfo> fallback = {};  ///< See keep_as_fallback.
    bool prints = false;                              ///< See register_output.
    std::vector<LooseAccess> loose = {};
    std::vector<InspectorInfo> inspectors = {};  ///< The first level comes first.
    ViewNeeds view = {};
    std::vector<LinkedAccess> links = {};
    /// Each pair is an array and its slot. See register_redirected.
    std::vector<std::pair<unsigned, unsigned>> redirected = {};

    /// Whether it may touch memory besides its footprints.
    bool follows_pointers() const { return view.reads_anywhere || view.writes_anywhere; }

    /// Has every launch keep the program's grid.
    void forget_loop() {
        loop = {};
        carrying = {};
    }
};

/// What a launch names: a stub, or a handle that CUDA gave out for one.
struct Function {
    const void* stub;
    const KernelInfo* kernel;  ///< Null if it is not registered.
};

/// Changes a kernel's entry, if the file that is registering it is the first to do so. Files that
/// share a template may be compiled differently, and what one says holds only for its own clones.
bool amend(const void* original, FunctionRef<void(KernelInfo&)> change);

void register_handle(const void* handle, const void* stub);
Function find_function(const void* stub_or_handle);
bool any_kernel_has_stored_values();
bool any_kernel_may_use_view();
/// See register_private_addresses.
bool any_kernel_leaves_private_addresses();

}  // namespace gpupart::exec
