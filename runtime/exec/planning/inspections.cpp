#include "runtime/exec/planning/inspections.h"

#include <algorithm>

#include "runtime/exec/planning/inspector_run.h"
#include "runtime/plan/covering.h"
#include "runtime/plan/split.h"

namespace gpupart::exec {
namespace {

using plan::Binding;

/// A multigrid cycle may launch one kernel with this many matrices.
constexpr std::size_t most_records = 32;
/// Each device may as well have all of an array of this size.
constexpr Offset small_array = 4096;
/// An inspection takes the host about this many seconds for each device, and the devices as long as
/// it would take to stream its arrays at this many bytes a second.
constexpr double inspection_calls = 100e-6, inspection_rate = 300e9;

const Allocation* allocation_of(const BoundLaunch& launch, unsigned array) {
    const int index = launch.bindings()[array].allocation;
    return index == Binding::unbound ? nullptr : launch.allocations()[index];
}

/// The host writes managed and mapped memory unseen, so nothing could be kept of such indices.
bool is_inspectable(const BoundLaunch& launch) {
    bool has_large = false;
    for (const InspectorInfo& inspector : launch.kernel().inspectors) {
        for (const unsigned array : inspector.sources) {
            const Allocation* const allocation = allocation_of(launch, array);
            if (allocation && allocation->storage().shared()) return false;
        }
        for (const InspectedAccess& access : inspector.accesses) {
            const Allocation* const allocation = allocation_of(launch, access.array);
            has_large = has_large || (allocation && allocation->size() > small_array);
        }
    }
    return has_large && !launch.kernel().view.writes_anywhere;
}

bool is_index_array(const KernelInfo& kernel, unsigned array) {
    return std::any_of(kernel.inspectors.begin(), kernel.inspectors.end(), [&](const auto& each) {
        return std::count(each.sources.begin(), each.sources.end(), array) > 0;
    });
}

/// The launch over the grid that is to be cut, which is the covering grid wherever it can be.
plan::LaunchRequest request_to_cut(const BoundLaunch& launch) {
    const KernelInfo& kernel = launch.kernel();
    const auto covers = [](const InspectorInfo& each) { return each.covers; };
    plan::LaunchRequest own = launch.request();
    if (!std::all_of(kernel.inspectors.begin(), kernel.inspectors.end(), covers)) return own;
    return plan::covering_request(own, kernel.loop).value_or(own);
}

/// The cut that the loose footprints would get. Data that depends on data has no other to offer.
std::vector<Partition> cut_for(const plan::LaunchRequest& request, const KernelInfo& kernel,
                               const plan::Machine& machine, int devices) {
    if (plan::count_of(request.grid) == 1) return {};
    Axis axis = kernel.loop.axis;
    if (request.footprint == kernel.footprint) {
        const plan::GpuLeaders leaders(machine.leaders.begin(), machine.leaders.begin() + devices);
        if (auto loose = plan::choose_split(request, leaders, machine.sizes))
            return std::move(loose->partitions);
        axis = &Dim3::x;
        for (const Axis other : {&Dim3::y, &Dim3::z})
            if (request.grid.*other > request.grid.*axis) axis = other;
    }
    const unsigned extent = request.grid.*axis;
    const plan::Borders borders =
        plan::fair_borders(extent, {std::min(unsigned(devices), extent), machine.sizes});
    std::vector<Partition> partitions;
    for (std::size_t i = 1; i < borders.size(); ++i)
        partitions.push_back(request.slabs(axis, borders[i - 1], borders[i]));
    return partitions;
}

/// The inspectors have loaded only within these, so their marks hold for no others.
std::vector<plan::Boxes> index_boxes_of(const BoundLaunch& launch,
                                        const plan::Inspected& inspected) {
    const plan::LaunchRequest request = request_to_cut(launch);
    std::vector<plan::Boxes> all;
    for (const Partition& partition : inspected.partitions) {
        if (plan::count_of(partition.grid) != plan::count_of(request.grid)) return {};
        plan::Boxes& boxes = all.emplace_back();
        for (const plan::Box& box : request.boxes(partition))
            if (is_index_array(launch.kernel(), box.array)) boxes.push_back(box);
    }
    return all;
}

plan::Boxes all_boxes(const BoundLaunch& launch, const plan::Inspected& inspected) {
    plan::LaunchRequest request = request_to_cut(launch);
    request.inspected = &inspected;
    plan::Boxes all;
    for (const Partition& partition : inspected.partitions) {
        for (const plan::Box& box : request.boxes(partition)) all.push_back(box);
    }
    return all;
}

}  // namespace

bool Inspections::Record::has_changed(const Mirrors& mirrors) const {
    const auto changed = [](const auto& each) { return each.second->changed; };
    return !indices.empty() && (!mirrors.all_writes_seen_since(time) ||
                                std::any_of(indices.begin(), indices.end(), changed));
}

/// If the measured writes miss the indices, then those stay as they are, and so the measured writes
/// are all that there are.
bool Inspections::Record::is_overwritten_by(const BoundLaunch& launch) const {
    const auto& arrays = launch.bindings();
    const auto may_be_written = [&](const auto& watched) {
        return std::any_of(arrays.begin(), arrays.end(), [&](const Binding& array) {
            return array.allocation == arrays[watched.first].allocation &&
                   (array.store_unit > 0 || array.reduction.op != ReduceOp::none);
        });
    };
    if (std::none_of(indices.begin(), indices.end(), may_be_written)) return false;
    const plan::LaunchRequest request = launch.request();
    plan::Boxes boxes = all_boxes(launch, *inspected);
    if (const FootprintFunction outer = launch.kernel().carrying.state.outer) {
        plan::LaunchRequest outside = request;
        outside.footprint = outer;
        for (const plan::Box& box : outside.boxes(outside.whole_grid())) boxes.push_back(box);
    }
    return std::any_of(boxes.begin(), boxes.end(), [&](const plan::Box& box) {
        return box.access != Access::read &&
               std::any_of(indices.begin(), indices.end(), [&](const auto& watched) {
                   return arrays[box.array].allocation == arrays[watched.first].allocation &&
                          !(request.clip(box).region & watched.second->bytes).empty();
               });
    });
}

void Inspections::Record::watch(const BoundLaunch& launch, const plan::Boxes& boxes,
                                Mirrors& mirrors) {
    const plan::LaunchRequest request = launch.request();
    time = mirrors.now();
    indices.clear();
    for (unsigned array = 0; array < launch.bindings().size(); ++array) {
        const int allocation = launch.bindings()[array].allocation;
        if (allocation == Binding::unbound || !is_index_array(launch.kernel(), array)) continue;
        plan::Region bytes;
        for (const plan::Box& box : boxes)
            if (box.array == array) bytes |= request.clip(box).region.hull();
        indices.emplace_back(array, launch.allocations()[allocation]->watch(std::move(bytes)));
    }
}

bool Inspections::has_same_boxes(Record& record, const BoundLaunch& launch) {
    launch.save_values(values_);
    if (values_ == record.values) return true;
    record.values = values_;
    return index_boxes_of(launch, *record.inspected) == record.index_boxes;
}

void Inspections::make_key(const BoundLaunch& launch) {
    std::vector<std::uint64_t>& key = key_.arrays;
    key_.values.clear();
    const Dim3 grid = launch.grid(), block = launch.block();
    key.assign({grid.x, grid.y, grid.z, block.x, block.y, block.z});
    const auto add = [&](unsigned array, bool is_loaded) {
        const Allocation* const allocation = allocation_of(launch, array);
        key.push_back(launch.bindings()[array].offset);
        key.push_back(!allocation ? 0
                      : is_loaded ? reinterpret_cast<std::uintptr_t>(allocation->base())
                                  : allocation->size());
    };
    for (const InspectorInfo& inspector : launch.kernel().inspectors) {
        for (const unsigned array : inspector.sources) add(array, true);
        for (const InspectedAccess& access : inspector.accesses) add(access.array, false);
        for (const unsigned long long value : values_for(inspector, launch))
            key_.values.push_back(value);
    }
}

/// Whether the record is for other arrays than all before it, as the levels of a multigrid cycle
/// are, and nothing suggests that those will keep changing.
bool Inspections::is_another_problem(const Record& record, const Mirrors& mirrors) const {
    constexpr int most_unused = 8;
    int unused = 0;
    for (const Record& other : records_) {
        if (&other == &record) continue;
        if (other.key.arrays == record.key.arrays || other.has_changed(mirrors)) return false;
        unused += other.launches == 1;
    }
    return !latest_is_lost_ && unused < most_unused;
}

Inspections::Record& Inspections::record_for(const BoundLaunch& launch, const plan::Boxes& boxes,
                                             Mirrors& mirrors) {
    make_key(launch);
    const auto found = std::find_if(records_.begin(), records_.end(), [&](const Record& each) {
        return each.key.arrays == key_.arrays && each.key.values == key_.values;
    });
    if (found != records_.end()) {
        records_.splice(records_.begin(), records_, found);
        if (!found->has_changed(mirrors) && (!found->inspected || has_same_boxes(*found, launch)))
            return *found;
        latest_is_lost_ = latest_is_lost_ || found->devices > 0;
        records_.pop_front();
    } else if (records_.size() == most_records) {
        latest_is_lost_ = latest_is_lost_ || records_.back().devices > 0;
        records_.pop_back();
    }
    Record& record = records_.emplace_front(Record{key_});
    record.watch(launch, boxes, mirrors);
    return record;
}

/// Without the view each device gets all of a loose array, which may cost more than an inspection.
bool Inspections::pays_at_once(const BoundLaunch& launch, int devices,
                               const Resources& resources) const {
    if (!latest_ || !resources.view.lack()) return false;
    double saved = 0, size = 0;
    for (const plan::Inspected::Entry& entry : latest_->entries) {
        const Allocation* const allocation = allocation_of(launch, entry.array);
        if (allocation) saved += double(allocation->size() * devices - entry.size);
        size += double(entry.size);
    }
    const double cost = inspection_calls * devices + size / devices / inspection_rate;
    const double uses = double(std::max<std::uint64_t>(patience_.uses(), 1));
    return uses * saved / devices / resources.devices.machine().link_bandwidth > cost;
}

void Inspections::inspect(Record& record, const BoundLaunch& launch, int devices,
                          Resources& resources) {
    const plan::LaunchRequest request = request_to_cut(launch);
    std::vector<Partition> cut =
        cut_for(request, launch.kernel(), resources.devices.machine(), devices);
    std::optional<plan::Inspected> result =
        cut.size() > 1 ? run_inspectors(launch, request, std::move(cut), resources) : std::nullopt;
    if (record.devices == 0) patience_.note_work(std::exchange(latest_is_lost_, false));
    record.devices = devices;
    record.inspected = nullptr;
    if (!result) return;
    latest_ = record.inspected = std::make_shared<const plan::Inspected>(std::move(*result));
    record.watch(launch, all_boxes(launch, *latest_), resources.memory.mirrors);
    launch.save_values(record.values);
    record.index_boxes = index_boxes_of(launch, *latest_);
}

Inspections::Result Inspections::find(const BoundLaunch& launch, const plan::Boxes& boxes,
                                      int devices, bool is_new, Resources& resources) {
    if (!resources.settings.inspect || !is_inspectable(launch)) return {};
    Record& record = record_for(launch, boxes, resources.memory.mirrors);
    record.launches += is_new;
    const bool runs =
        record.devices != devices && (record.devices > 0 || patience_.is_due(record.launches) ||
                                      is_another_problem(record, resources.memory.mirrors) ||
                                      pays_at_once(launch, devices, resources));
    if (runs) inspect(record, launch, devices, resources);
    if (!record.inspected || record.is_overwritten_by(launch)) return {nullptr, runs};
    if (is_new) patience_.note_use();
    return {record.inspected, runs};
}

}  // namespace gpupart::exec
