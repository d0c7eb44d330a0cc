#include "runtime/exec/base/registry.h"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

namespace gpupart {
namespace exec {
namespace {

struct Registry {
    std::mutex mutex;
    std::unordered_map<const void*, KernelInfo> kernels;
    std::unordered_map<const void*, const void*> stubs;  ///< The stub that each handle stands for.
    std::unordered_set<const void*> repeated;  ///< Kernels that a second file has registered.
    std::unordered_map<const void*, std::shared_ptr<const KernelInfo>> fallbacks;
    std::atomic<bool> has_stored_values = false, may_use_view = false, private_addresses = false;
};

Registry& registry() {
    static Registry& instance = *new Registry;  // Static destructors may still launch kernels.
    return instance;
}

}  // namespace

bool amend(const void* original, FunctionRef<void(KernelInfo&)> change) {
    const std::lock_guard lock(registry().mutex);
    const auto kernel = registry().kernels.find(original);
    if (kernel != registry().kernels.end() && !registry().repeated.count(original))
        change(kernel->second);
    return true;
}

void register_handle(const void* handle, const void* stub) {
    const std::lock_guard lock(registry().mutex);
    registry().stubs[handle] = stub;
}

Function find_function(const void* stub_or_handle) {
    Registry& all = registry();
    const std::lock_guard lock(all.mutex);
    const auto handle = all.stubs.find(stub_or_handle);
    const void* const stub = handle == all.stubs.end() ? stub_or_handle : handle->second;
    const auto kernel = all.kernels.find(stub);
    return {stub, kernel == all.kernels.end() ? nullptr : &kernel->second};
}

bool any_kernel_may_use_view() { return registry().may_use_view; }

bool any_kernel_leaves_private_addresses() { return registry().private_addresses; }

bool any_kernel_has_stored_values() { return registry().has_stored_values; }

}  // namespace exec

bool register_kernel(const Kernel& kernel) { return register_kernel(kernel, {"", {}, {}}); }

bool register_kernel(const Kernel& kernel, const KernelNotes& notes) {
    const std::lock_guard lock(exec::registry().mutex);
    exec::KernelInfo info{
        kernel.name,   kernel.original,  kernel.clone,           kernel.clone_kind,
        kernel.reason, kernel.footprint, kernel.parameter_sizes, kernel.arrays};
    info.place = notes.place;
    info.remarks = notes.remarks;
    info.elements = notes.elements;
    info.elements.resize(info.arrays.size());
    for (ElementType& element : info.elements) {
        if (element.size == 0) element = {"byte", 1};
    }
    if (const auto fallback = exec::registry().fallbacks.extract(kernel.original))
        info.fallback = fallback.mapped();
    if (!exec::registry().kernels.try_emplace(kernel.original, std::move(info)).second)
        exec::registry().repeated.insert(kernel.original);
    return true;
}

bool register_early_start(const void* original) {
    return exec::amend(original, [](auto& kernel) { kernel.may_start_early = true; });
}

bool register_thread_axes(const void* original, unsigned axes) {
    return exec::amend(original, [=](auto& kernel) { kernel.thread_axes = axes; });
}

bool register_output(const void* original) {
    return exec::amend(original, [](auto& kernel) { kernel.prints = true; });
}

bool register_thread_cost(const void* original, double (*thread_cost)(const Launch&)) {
    return exec::amend(original, [&](auto& kernel) { kernel.thread_cost = thread_cost; });
}

bool register_groups(const void* original, FootprintFunction boxes,
                     std::initializer_list<AccessGroup> groups) {
    return exec::amend(original, [&](auto& kernel) { kernel.groups.push_back({boxes, groups}); });
}

bool register_stored_values(const void* original, std::initializer_list<StoredValue> values) {
    exec::registry().has_stored_values = true;
    return exec::amend(original, [&](auto& kernel) { kernel.stored = values; });
}

bool register_loose_accesses(const void* original, std::initializer_list<LooseAccess> accesses) {
    exec::registry().may_use_view = true;
    return exec::amend(original, [&](auto& kernel) { kernel.loose = accesses; });
}

bool register_inspector(const void* original, const Inspector& inspector) {
    return exec::amend(original, [&](auto& kernel) {
        kernel.inspectors.push_back({inspector.kernel, inspector.values, inspector.sources,
                                     inspector.accesses, inspector.covers});
    });
}

bool register_view(const void* original, const ViewNeeds& needs) {
    exec::registry().may_use_view = true;
    return exec::amend(original, [&](auto& kernel) { kernel.view = needs; });
}

bool register_redirected(const void* original, std::initializer_list<RedirectedArray> arrays) {
    return exec::amend(original, [&](auto& kernel) {
        for (const auto& [array, slot] : arrays) kernel.redirected.emplace_back(array, slot);
    });
}

bool register_private_addresses() { return exec::registry().private_addresses = true; }

bool register_links(const void* original, std::initializer_list<LinkedAccess> accesses) {
    return exec::amend(original, [&](auto& kernel) { kernel.links = accesses; });
}

bool register_handles(const void* original, std::initializer_list<HandleArray> handles) {
    return exec::amend(original, [&](auto& kernel) { kernel.handles = handles; });
}

bool keep_as_fallback(const void* original) {
    return exec::amend(original, [&](auto& kernel) {
        exec::registry().fallbacks[original] = std::make_shared<exec::KernelInfo>(kernel);
        exec::registry().kernels.erase(original);
    });
}

bool register_passes(const void* original, const CarriedState& state,
                     std::initializer_list<PartialResult> partials) {
    return exec::amend(original, [&](auto& kernel) { kernel.carrying = {state, partials}; });
}

bool register_loop(const StridedLoop& loop) {
    return exec::amend(loop.original, [&](auto& kernel) { kernel.loop = loop; });
}

}  // namespace gpupart
