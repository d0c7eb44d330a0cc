#include "runtime/exec/launch/linked_copies.h"

#include <algorithm>
#include <cstring>

#include "runtime/exec/base/errors.h"
#include "runtime/exec/base/lock.h"
#include "runtime/plan/links.h"

namespace gpupart::exec {
namespace {

/// A larger structure would take the host long to walk, and the devices much memory.
constexpr Offset largest_copy = Offset(32) << 20;

/// The host copies a byte in far less than 100 ns, so this keeps it to a small part of the time for
/// which a structure has rested.
Offset limit_after(std::chrono::nanoseconds rest) {
    return std::clamp<Offset>(rest.count() / 100, largest_copy / 32, largest_copy);
}

bool is_root(const KernelInfo& kernel, unsigned array) {
    return kernel.arrays[array].parameter >= 0 &&
           std::any_of(kernel.links.begin(), kernel.links.end(),
                       [&](const LinkedAccess& each) { return each.through == array; });
}

ShortList<const void*> roots_of(const BoundLaunch& launch) {
    ShortList<const void*> roots;
    for (unsigned array = 0; array < launch.pointers().size(); ++array)
        roots.push_back(is_root(launch.kernel(), array) ? launch.pointers()[array] : nullptr);
    return roots;
}

bool is_written(const BoundLaunch& launch, const char* base) {
    const auto& arrays = launch.bindings();
    return std::any_of(arrays.begin(), arrays.end(), [&](const plan::Binding& array) {
        return array.allocation != plan::Binding::unbound &&
               launch.allocations()[array.allocation]->base() == base &&
               (array.store_unit > 0 || array.reduction.op != ReduceOp::none);
    });
}

/// The allocations that a walk meets, each downloaded once and given a place in the copy.
class Packer {
public:
    Packer(const BoundLaunch& launch, Resources& resources, Offset limit)
        : launch_(launch), resources_(resources), limit_(limit) {}

    plan::LinkedBytes* find(std::uintptr_t address) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the program has stored a pointer there.
        Allocation* const allocation =
            resources_.memory.addresses.find(reinterpret_cast<void*>(address));
        if (!allocation) return nullptr;
        const auto [entry, is_new] = parts.try_emplace(allocation);
        Part& part = entry->second;
        if (is_new && admits(*allocation)) {
            if (size + allocation->size() <= limit_)
                download(*allocation, part);
            else
                is_cut_short = true;
        }
        return part.place < 0 ? nullptr : &part.contents;
    }

    Offset place_of(std::uintptr_t address) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const Part& part =
            parts.at(resources_.memory.addresses.find(reinterpret_cast<void*>(address)));
        return part.place + Offset(address - part.contents.base);
    }

    /// The copy for a device that has it at this address.
    std::vector<char> image_at(const char* address) {
        std::vector<char> image(size);
        for (const auto& [allocation, part] : parts) {
            if (part.place < 0) continue;
            const std::vector<char>& bytes = part.contents.bytes;
            std::copy(bytes.begin(), bytes.end(), image.begin() + part.place);
            for (const Offset at : part.contents.pointers) {
                std::uintptr_t pointer = 0;
                std::memcpy(&pointer, &bytes[at], sizeof pointer);
                pointer = reinterpret_cast<std::uintptr_t>(address) + place_of(pointer);
                std::memcpy(&image[part.place + at], &pointer, sizeof pointer);
            }
        }
        return image;
    }

    struct Part {
        plan::LinkedBytes contents = {};
        Offset place = -1;  ///< It is negative if the allocation is left out.
    };

    std::map<Allocation*, Part> parts;
    Offset size = padding;
    bool is_cut_short = false;

private:
    /// What kernels keep writing in the view would have the copy made again and again.
    bool admits(const Allocation& allocation) const {
        return !allocation.symbol() && size + allocation.size() <= largest_copy &&
               allocation.view.demand == 0 && !is_written(launch_, allocation.base());
    }

    void download(const Allocation& allocation, Part& part) {
        std::vector<char> bytes(allocation.size());
        if (attempt([&] {
                return cudaMemcpy(bytes.data(), allocation.base(), bytes.size(),
                                  cudaMemcpyDeviceToHost);
            }))
            return;
        part = {{reinterpret_cast<std::uintptr_t>(allocation.base()), std::move(bytes)}, size};
        size = plan::round_up(size + allocation.size(), padding / 2) + padding;
    }

    const BoundLaunch& launch_;
    Resources& resources_;
    const Offset limit_;
};

}  // namespace

LinkedCopies::~LinkedCopies() {
    for (auto& [kernel, structure] : structures_) drop(structure);
}

void LinkedCopies::drop(Structure& structure) {
    const std::vector<char*> copies = std::exchange(structure.relocation, {}).copies;
    for (DeviceId device = 0; device < DeviceId(copies.size()); ++device)
        resources_.memory.accounts.retire(device, copies[device], structure.size);
    structure.is_made = false;
}

bool LinkedCopies::holds(const Structure& structure, const BoundLaunch& launch) const {
    const auto is_lost = [](const auto& part) { return part.second->changed; };
    const auto is_part = [&](const Allocation* each) {
        return structure.parts.count(each->base()) > 0 && is_written(launch, each->base());
    };
    return structure.roots == roots_of(launch) &&
           resources_.memory.mirrors.all_writes_seen_since(structure.time) &&
           std::none_of(structure.parts.begin(), structure.parts.end(), is_lost) &&
           std::none_of(launch.allocations().begin(), launch.allocations().end(), is_part);
}

void LinkedCopies::make(Structure& structure, const BoundLaunch& launch, int devices) {
    resources_.lanes.await_all();
    const Unrepeatable has_waited_for_all;
    const bool was_lost = structure.size > 0;
    drop(structure);
    resources_.memory.accounts.release_retired();
    structure.patience.note_work(was_lost);
    structure.is_made = true;
    structure.relocation.copies.resize(devices);

    const Offset limit = limit_after(Clock::now() - structure.rests_since);
    Packer packer(launch, resources_, limit);
    std::vector<plan::LinkedPointer> roots;
    roots.reserve(structure.roots.size());
    for (unsigned array = 0; array < structure.roots.size(); ++array)
        roots.push_back({array, reinterpret_cast<std::uintptr_t>(structure.roots[array])});
    resources_.devices.select(home);
    roots = plan::walk_links(launch.kernel().links, roots,
                             [&](std::uintptr_t at) { return packer.find(at); });
    structure.size = packer.size;
    structure.next_limit = packer.is_cut_short ? std::min(4 * limit, largest_copy) : 0;
    structure.parts.clear();
    for (const auto& [allocation, part] : packer.parts) {
        if (part.place >= 0)
            structure.parts[allocation->base()] =
                allocation->watch(plan::Region::range(0, allocation->size()));
    }
    for (const auto& [array, address] : roots) {
        structure.relocation.arrays.emplace_back(array, packer.place_of(address));
    }
    Devices& all = resources_.devices;
    for (DeviceId device = 1; device < devices && !structure.relocation.arrays.empty(); ++device) {
        char* const copy = resources_.memory.accounts.allocate(device, packer.size);
        if (!copy) continue;
        const std::vector<char> image = packer.image_at(copy);
        all.check(cudaMemcpyAsync(copy, image.data(), image.size(), cudaMemcpyHostToDevice,
                                  all.stream(device)));
        all.check(cudaStreamSynchronize(all.stream(device)));
        structure.relocation.copies[device] = copy;
    }
}

const Relocation* LinkedCopies::find(const BoundLaunch& launch, int devices) {
    if (launch.kernel().links.empty() || resources_.memory.allocator.crowded()) return nullptr;
    Structure& structure = structures_[&launch.kernel()];
    if (!holds(structure, launch)) {
        drop(structure);
        structure.roots = roots_of(launch);
        structure.time = resources_.memory.mirrors.now();
        structure.launches = 0;
        structure.rests_since = Clock::now();
        // The parts of the old structure tell whether the new one rests.
        for (auto& [base, watched] : std::exchange(structure.parts, {})) {
            Allocation* const allocation = resources_.memory.addresses.find(base);
            if (allocation && allocation->base() == base)
                structure.parts[base] = allocation->watch(watched->bytes);
        }
    }
    const bool may_grow = structure.next_limit > 0 &&
                          limit_after(Clock::now() - structure.rests_since) >= structure.next_limit;
    const bool is_due = structure.is_made
                            ? may_grow || int(structure.relocation.copies.size()) < devices
                            : structure.patience.is_due(++structure.launches);
    if (is_due) make(structure, launch, devices);
    if (!structure.is_made) return nullptr;
    structure.patience.note_use();
    return &structure.relocation;
}

}  // namespace gpupart::exec
