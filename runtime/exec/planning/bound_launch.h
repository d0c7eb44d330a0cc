// One launch of a registered kernel, with its pointers resolved to allocations.
#pragma once

#include <cuda_runtime_api.h>

#include <optional>
#include <vector>

#include "runtime/exec/base/reason.h"
#include "runtime/exec/base/registry.h"
#include "runtime/exec/memory/address_map.h"
#include "runtime/plan/launch_plan.h"
#include "runtime/plan/strays.h"

namespace gpupart::exec {

/// A __constant__ variable that a footprint function reads.
struct ReadConstant {
    const char* name;
    Allocation* variable;  ///< Null if CUDA does not know it.
};

/// One of a kernel's stored values, as a launch finds it.
struct StoredWord {
    const StoredValue* source;
    int allocation = plan::Binding::unbound;  ///< The one of the launch's that it lies in.
    Offset offset = 0;
    std::uint64_t value = 0;
};

/// Bytes that a launch depends on, and that their mirror does not know.
struct Unknown {
    enum class Kind { pointer, constant, integer };

    Kind kind;
    const char* name;
    Allocation* allocation;  ///< Null if the bytes cannot be mirrored.
    Offset offset, size;
};

/// One of a kernel's arrays that is a texture or a surface.
struct BoundObject {
    unsigned array;
    TexelObject* object;
};

/// Such a list has at most one entry for each of a kernel's arrays, and so is seldom on the heap.
template <typename T>
using ShortList = plan::SmallVector<T, plan::few_arrays>;

/// What serves the arrays of a split launch besides their proved footprints.
struct Services {
    std::shared_ptr<const plan::Inspected> inspected;
    ShortList<plan::ViewTerms> view;  ///< Each allocation has an entry, or none has.
    bool shares_atomics = false;      ///< See plan::LaunchRequest.

    friend bool operator==(const Services& a, const Services& b) {
        return a.inspected == b.inspected && a.view == b.view &&
               a.shares_atomics == b.shares_atomics;
    }
};

class BoundLaunch {
public:
    BoundLaunch(const KernelInfo& kernel, dim3 grid, dim3 block, void** arguments,
                AddressMap& addresses);

    const KernelInfo& kernel() const { return kernel_; }
    /// The pointer of each array, or the symbol of a variable that is not replicated.
    const ShortList<const void*>& pointers() const { return pointers_; }
    /// Where each array points.
    const ShortList<plan::Binding>& bindings() const { return bindings_; }
    /// The allocations that the arrays point into, each once, in the order that requests and plans
    /// use.
    const ShortList<Allocation*>& allocations() const { return allocations_; }
    const ShortList<StoredWord>& stored() const { return stored_; }
    /// The first such bytes, and a pointer if there is one. Nothing can be planned until a new
    /// binding finds none.
    const std::optional<Unknown>& unknown() const { return unknown_; }
    /// Where a stored pointer points. Null unless that is into an allocation.
    const plan::Binding* target_of(const StoredWord& word) const;
    /// What the device's kernel works on under the plan, for one of `allocations`.
    Buffer& replica_on(const plan::LaunchPlan& plan, DeviceId device, std::size_t allocation) const;
    /// An array's pointer or handle, translated for that replica.
    const void* pointer_on(const plan::LaunchPlan& plan, DeviceId device, unsigned array) const;
    void* const* arguments() const { return arguments_; }
    Dim3 grid() const { return grid_; }
    Dim3 block() const { return block_; }

    /// The launch as the planner sees it, with the allocations' present ownership.
    plan::LaunchRequest request() const;
    plan::LaunchRequest request(const Services& services) const;
    /// The same over the covering grid, if the plan is over that and is right for this launch.
    plan::LaunchRequest request_for(const plan::LaunchPlan& plan, const Services& services) const;
    /// Replaces `values` by the arguments, the versions of the constants and the stored values.
    void save_values(std::vector<char>& values) const;
    /// Whether the kernel orders or subtracts pointers that replicas would place differently.
    bool compares_allocations() const;
    /// Tells for each array whether it stays in its allocation, given the boxes of the whole grid.
    ShortList<plan::Whereabouts> whereabouts(const plan::LaunchRequest& request,
                                             const plan::Boxes& boxes) const;
    /// Finds whether those boxes write a stored value, or read a stored pointer as data.
    Reason obstacle_in_stored(const plan::Boxes& boxes) const;
    /// Whether it does no harm if the array's pointer is meant for another allocation, since the
    /// kernel may do the same to any memory. Every device must then get the pointer as it is.
    bool may_stray(unsigned array) const;
    /// The address of an array that is in no allocation.
    const void* stray_address(unsigned array) const;

    /// Null unless the array is a texture or a surface, and the second unless that is followed too.
    const HandleArray* handle_at(unsigned array) const;
    TexelObject* object_at(unsigned array) const;
    /// Backs all the memory of each object on each of the plan's devices. False if there is too
    /// little.
    bool back_objects(const plan::LaunchPlan& plan) const;
    /// Gives those devices their objects. Returns why that failed, if it did.
    Reason make_twins(const plan::LaunchPlan& plan) const;

    /// The array's slot in the clone's Redirection, or -1 if it has none.
    int slot_of(unsigned array) const;
    /// The name of the first array that points into one of `allocations`.
    const char* name_of(int allocation) const;
    /// "'in' (1024 bytes allocated at main.cu:9), ..."
    std::string describe_buffers() const;
    /// Shows the footprint of one device's partition to the observer, if there is one.
    /// `scratch` is the device's, if the plan has passes.
    void observe(const plan::LaunchPlan& plan, DeviceId device,
                 const char* scratch = nullptr) const;

private:
    std::uint64_t read_stored(const StoredValue& source);
    const void* stored_pointer(unsigned array);
    void read_integers();
    Origin bind_object(const HandleArray& array, const void*& pointer);

    const KernelInfo& kernel_;
    Dim3 grid_, block_;
    void** arguments_;
    AddressMap& addresses_;
    ShortList<const void*> pointers_;
    ShortList<plan::Binding> bindings_;
    ShortList<Allocation*> allocations_;
    ShortList<ReadConstant> constants_;
    ShortList<StoredWord> stored_;
    ShortList<BoundObject> objects_;
    std::optional<Unknown> unknown_;
};

}  // namespace gpupart::exec
