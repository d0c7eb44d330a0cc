#include "runtime/exec/planning/bound_launch.h"

#include <algorithm>

#include "runtime/exec/base/errors.h"
#include "runtime/exec/base/managed_variables.h"
#include "runtime/exec/memory/shortage.h"
#include "runtime/plan/covering.h"

namespace gpupart::exec {

using plan::Binding;

BoundLaunch::BoundLaunch(const KernelInfo& kernel, dim3 grid, dim3 block, void** arguments,
                         AddressMap& addresses)
    : kernel_(kernel),
      grid_{grid.x, grid.y, grid.z},
      block_{block.x, block.y, block.z},
      arguments_(arguments),
      addresses_(addresses) {
    for (const Array& array : kernel.arrays) {
        const void* pointer = array.symbol;
        Origin origin;
        const HandleArray* const handle =
            kernel.handles.empty() ? nullptr : handle_at(pointers_.size());
        if (array.parameter >= 0) {
            pointer = Launch{arguments, {}, {}, {}, {}, {}, {}}.argument<const void*>(
                array.parameter, array.offset);
            origin = handle ? bind_object(*handle, pointer) : addresses.origin_of(pointer);
        } else if (!array.symbol) {
            pointer = stored_pointer(pointers_.size());
            if (pointer)
                origin = handle ? bind_object(*handle, pointer) : addresses.origin_of(pointer);
        } else {
            origin.allocation = addresses.find_variable(array.symbol);
            if (origin.allocation) pointer = origin.allocation->base();
        }
        Allocation* const allocation = origin.allocation;
        pointers_.push_back(pointer);
        Binding& binding = bindings_.emplace_back(
            Binding{Binding::unbound, 0, array.store_unit, array.reduction, origin.doubtful});
        if (array.in_footprint) constants_.push_back({array.name, allocation});
        if (!allocation) continue;

        const auto known = std::find(allocations_.begin(), allocations_.end(), allocation);
        binding.allocation = int(known - allocations_.begin());
        binding.offset = allocation->offset_of(pointer);
        binding.belongs = array.symbol || handle || allocation->owns_pointer(binding.offset);
        if (known == allocations_.end()) allocations_.push_back(allocation);
    }
    read_integers();
}

plan::LaunchRequest BoundLaunch::request() const {
    plan::LaunchRequest request{grid_, block_, arguments_, kernel_.footprint, bindings_, {}};
    for (const Allocation* allocation : allocations_)
        request.allocations.push_back(allocation->bound());
    for (unsigned array = 0; array < bindings_.size(); ++array) {
        const int index = bindings_[array].allocation;
        if (index != Binding::unbound && kernel_.arrays[array].symbol && slot_of(array) < 0)
            request.allocations[index].variable = true;
    }
    for (const auto& [name, variable] : constants_) {
        request.constants.push_back(
            {name, variable->mirror.find(0, variable->size()), std::size_t(variable->size()), 0});
    }
    for (const StoredWord& word : stored_) {
        const StoredValue& source = *word.source;
        request.constants.push_back(
            {source.name, reinterpret_cast<const char*>(&word.value), source.size, source.offset});
        if (const Binding* const target = target_of(word))
            request.translated.push_back({word.allocation, word.offset, target->allocation,
                                          handle_at(source.array) != nullptr});
    }
    for (const BoundObject& each : objects_) {
        const TexelResource& resource = each.object->resource;
        request.constants.push_back(
            {texel_resource_name, reinterpret_cast<const char*>(&resource), sizeof resource, 0});
    }
    return request;
}

plan::LaunchRequest BoundLaunch::request(const Services& services) const {
    plan::LaunchRequest served = request();
    served.inspected = services.inspected.get();
    served.communicates = kernel_.view.communicates;
    served.shares_atomics = services.shares_atomics;
    for (std::size_t i = 0; i < services.view.size(); ++i)
        served.allocations[i].view = services.view[i];
    return served;
}

plan::LaunchRequest BoundLaunch::request_for(const plan::LaunchPlan& plan,
                                             const Services& services) const {
    const StridedLoop& loop = kernel_.loop;
    plan::LaunchRequest own = request(services);
    if (!loop.clone || kernel_.carrying) return own;
    std::optional<plan::LaunchRequest> covering = plan::covering_request(own, loop);
    const bool fits = covering &&
                      covering->grid.*loop.axis == plan.partitions.front().grid.*loop.axis &&
                      plan::keeps_results(plan, *covering, loop.axis, grid_);
    return fits ? *covering : own;
}

void BoundLaunch::save_values(std::vector<char>& values) const {
    const auto add = [&](const void* value, std::size_t size) {
        const char* const bytes = static_cast<const char*>(value);
        values.insert(values.end(), bytes, bytes + size);
    };
    values.clear();
    for (std::size_t i = 0; i < kernel_.parameter_sizes.size(); ++i)
        add(arguments_[i], kernel_.parameter_sizes[i]);
    for (const ReadConstant& constant : constants_) {
        const std::uint64_t version = constant.variable->mirror.version();
        add(&version, sizeof version);
    }
    for (const StoredWord& word : stored_) add(&word.value, sizeof word.value);
    for (const BoundObject& each : objects_) add(&each.object->resource, sizeof(TexelResource));
}

bool BoundLaunch::compares_allocations() const {
    const Binding* first = nullptr;
    for (std::size_t i = 0; i < bindings_.size(); ++i) {
        if (!kernel_.arrays[i].compared) continue;
        if (!first) first = &bindings_[i];
        if (bindings_[i].allocation != first->allocation) return true;
    }
    return false;
}

ShortList<plan::Whereabouts> BoundLaunch::whereabouts(const plan::LaunchRequest& request,
                                                      const plan::Boxes& boxes) const {
    return plan::whereabouts_of(request, boxes, [this](unsigned array, Clamp span) {
        const Binding& binding = bindings_[array];
        const Clamp vacant = addresses_.vacant_around(*allocations_[binding.allocation]);
        return span.begin + binding.offset < vacant.begin || span.end + binding.offset > vacant.end;
    });
}

bool BoundLaunch::may_stray(unsigned array) const {
    const Binding& binding = bindings_[array];
    const bool writes = binding.store_unit > 0 || binding.reduction.op != ReduceOp::none;
    return binding.allocation != Binding::unbound && !binding.belongs &&
           !allocations_[binding.allocation]->symbol() &&
           (kernel_.view.writes_anywhere || (kernel_.view.reads_anywhere && !writes));
}

const void* BoundLaunch::stray_address(unsigned array) const {
    if (!kernel_.arrays[array].symbol) return pointers_[array];
    void* address = nullptr;
    attempt([&] { return cudaGetSymbolAddress(&address, kernel_.arrays[array].symbol); });
    return address;
}

Buffer& BoundLaunch::replica_on(const plan::LaunchPlan& plan, DeviceId device,
                                std::size_t allocation) const {
    if (plan.allocations[allocation].shared.viewed)
        return allocations_[allocation]->storage().viewed();
    return allocations_[allocation]->kernel_replica(
        plan.allocations[allocation].shared.in_place ? home : device);
}

int BoundLaunch::slot_of(unsigned array) const {
    for (const auto& [redirected, slot] : kernel_.redirected)
        if (redirected == array) return int(slot);
    const void* const symbol = kernel_.arrays[array].symbol;
    const int index = bindings_[array].allocation;
    if (!symbol || (index != Binding::unbound && allocations_[index]->symbol())) return -1;
    const ManagedVariable* const managed = as_managed_variable(symbol);
    return managed ? managed->slot : -1;
}

const char* BoundLaunch::name_of(int allocation) const {
    std::size_t array = 0;
    while (bindings_[array].allocation != allocation) ++array;
    return kernel_.arrays[array].name;
}

std::string BoundLaunch::describe_buffers() const {
    std::string list;
    for (std::size_t i = 0; i < bindings_.size(); ++i) {
        if (bindings_[i].allocation == Binding::unbound) continue;
        list += std::string(list.empty() ? "'" : ", '") + kernel_.arrays[i].name + "' (" +
                size_and_site(*allocations_[bindings_[i].allocation]) + ")";
    }
    return list;
}

}  // namespace gpupart::exec
