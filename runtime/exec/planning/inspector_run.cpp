#include "runtime/exec/planning/inspector_run.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "runtime/exec/base/errors.h"
#include "runtime/exec/base/lock.h"
#include "runtime/exec/base/stopwatch.h"

namespace gpupart::exec {
namespace {

using plan::Binding;
using plan::Region;

/// A larger allocation has several elements to a bit.
constexpr Offset most_bits = Offset(1) << 27;
/// A bitmap with more edges is made coarser, since the host could not plan with so many runs.
constexpr unsigned most_edges = 1U << 14;
constexpr unsigned word_bits = 32;

/// What the host reads back first. It lies at the start of a partition's scratch space.
struct Summary {
    unsigned failed;
    unsigned edges[Inspection::max_bitmaps];
};

/// One level's work for one partition. Places are counted in words of its device's scratch space.
struct Task {
    struct Bitmap {
        plan::Marks marks = {};
        Offset words = 0;  ///< It is 0 if the array's marks are not wanted.
        Offset place = 0, edges = 0;
    };

    struct PageList {
        std::vector<char> has_memory;
        Offset place;
    };

    DeviceId device;
    Offset begin = 0, cleared = 0;  ///< The words between these start as zeros.
    std::vector<Bitmap> bitmaps = {};
    std::map<std::size_t, PageList> pages = {};  ///< For the sources that have gaps.
    Inspection job = {};
};

Offset words_for(Offset bits) { return bits / word_bits + 1; }

class Level {
public:
    Level(const InspectorInfo& inspector, const BoundLaunch& launch,
          const plan::LaunchRequest& request, plan::Inspected& result, Resources& resources)
        : inspector_(inspector),
          launch_(launch),
          request_(request),
          result_(result),
          resources_(resources),
          devices_(resources.devices) {
        for (DeviceId device = 0; device < DeviceId(result.partitions.size()); ++device)
            tasks_.push_back({device < devices_.opened() ? device : home});
    }

    bool run() {
        if (!supply_sources()) return false;
        load_kernels();
        resources_.lanes.synchronize();
        const auto start = Stopwatch::Clock::now();
        const bool is_complete = lay_out() && launch_all() && read_all();
        resources_.lanes.synchronize();
        resources_.stats.inspection_seconds += seconds_since(start);
        return is_complete;
    }

private:
    /// CUDA would do so at their first launches, and that is no part of an inspection's time.
    void load_kernels() {
        for (DeviceId device = 0; device < std::min(devices_.opened_gpus(), int(tasks_.size()));
             ++device) {
            devices_.select(device);
            for (const void* kernel : {inspector_.kernel, edge_kernel()}) {
                cudaFuncAttributes attributes{};
                attempt([&] { return cudaFuncGetAttributes(&attributes, kernel); });
            }
        }
    }

    /// The replica that a task loads an allocation's indices from.
    DeviceId keeper_for(const Task& task, const Allocation& allocation) const {
        if (allocation.symbol()) return devices_.leader(task.device);
        return allocation.is_spread() ? home : allocation.kernel_replica(task.device).device;
    }

    bool supply_sources() {
        const std::size_t count = launch_.allocations().size();
        std::vector<std::vector<plan::Usage>> usages(count,
                                                     std::vector<plan::Usage>(tasks_.size()));
        for (std::size_t part = 0; part < tasks_.size(); ++part) {
            Task& task = tasks_[part];
            const plan::Boxes boxes = request_.boxes(result_.partitions[part]);
            for (std::size_t i = 0; i < inspector_.sources.size(); ++i) {
                const Binding& array = launch_.bindings()[inspector_.sources[i]];
                if (array.allocation == Binding::unbound) continue;
                Region bytes;
                for (const plan::Box& box : boxes) {
                    if (box.array == inspector_.sources[i]) bytes |= request_.clip(box).region;
                }
                if (bytes.empty()) continue;
                Allocation& allocation = *launch_.allocations()[array.allocation];
                if (allocation.is_spread() && !resources_.view.open(allocation)) return false;
                const DeviceId keeper = keeper_for(task, allocation);
                const Region hull = bytes.hull();
                if (!allocation.storage().back(keeper, bytes)) return false;
                usages[array.allocation][keeper].read |= allocation.symbol() ? hull : bytes;
                task.job.sources[i] = {allocation.replica(keeper).address + array.offset,
                                       hull.begin() - array.offset,
                                       hull.end() - array.offset,
                                       nullptr,
                                       0,
                                       0};
                note_gaps(task, i, allocation, keeper, array.offset);
            }
        }
        for (std::size_t i = 0; i < count; ++i) {
            if (!fetch(launch_.allocations()[i], std::move(usages[i]))) return false;
        }
        return true;
    }

    /// An inspector may load where the kernel would not, so it must know which pages are missing.
    static void note_gaps(Task& task, std::size_t index, Allocation& allocation, DeviceId keeper,
                          Offset origin) {
        Inspection::Source& source = task.job.sources[index];
        const Region backed = allocation.storage().backed(keeper);
        if ((Region::range(origin + source.begin, origin + source.end) - backed).empty()) return;
        const plan::Pages pages = allocation.storage().paged()->pages_of(keeper);
        source.lead = pages.lead + origin;
        source.page_shift = __builtin_ctzll(pages.page);
        std::vector<char>& has_memory = task.pages[index].has_memory;
        for (Offset at = 0; at < pages.range_size(); at += Offset(1) << source.page_shift) {
            const Offset first = at - pages.lead;
            has_memory.push_back(
                !backed.slice(first, first + (Offset(1) << source.page_shift)).empty());
        }
    }

    bool fetch(Allocation* allocation, std::vector<plan::Usage> usages) const {
        // A variable may be constant memory, which takes only solid copies.
        for (plan::Usage& usage : usages) {
            if (allocation->symbol()) usage.read = usage.read.hull();
        }
        std::optional<plan::AllocationPlan> plan =
            plan::plan_allocation(*allocation->state(), std::move(usages));
        if (!plan || plan->fetches.empty()) return plan.has_value();
        const plan::Instructions fetches = plan::lower_fetches(*plan);
        if (!resources_.back_end.reserve(fetches, &allocation)) return false;
        resources_.back_end.run(fetches, {&allocation});
        resources_.memory.ownerships.set(*allocation, std::move(plan->after));
        return true;
    }

    Task::Bitmap bitmap_for(const InspectedAccess& access) const {
        const Binding& array = launch_.bindings()[access.array];
        if (array.allocation == Binding::unbound) return {};
        plan::Marks marks{launch_.allocations()[array.allocation]->size(),
                          array.offset,
                          unsigned(__builtin_ctzll(access.unit | array.offset)),
                          {}};
        while (marks.units() > most_bits) ++marks.shift;
        return {marks, words_for(Inspection::Bitmap::first + marks.units() + 1)};
    }

    bool lay_out() {
        std::vector<Offset> used(tasks_.size());
        for (Task& task : tasks_) {
            Offset& end = used[task.device];
            task.begin = std::exchange(end, end + sizeof(Summary) / sizeof(unsigned));
            for (const InspectedAccess& access : inspector_.accesses) {
                Task::Bitmap& bitmap = task.bitmaps.emplace_back(bitmap_for(access));
                bitmap.place = end;
                // Each coarser bitmap follows the one that it is made from.
                for (Offset words = bitmap.words; words > 0;
                     words = words * word_bits > most_edges ? words_for(words) : 0)
                    end += words;
            }
            task.cleared = end;
            for (auto& [source, list] : task.pages)
                list.place =
                    std::exchange(end, end + list.has_memory.size() / sizeof(unsigned) + 1);
            for (Task::Bitmap& bitmap : task.bitmaps)
                bitmap.edges = std::exchange(end, end + most_edges_of(bitmap));
        }
        for (DeviceId device = 0; device < DeviceId(used.size()); ++device) {
            if (!resources_.mover.reserve(device, Mover::Scratch::inspection,
                                          used[device] * Offset(sizeof(unsigned))))
                return false;
        }
        return true;
    }

    static unsigned most_edges_of(const Task::Bitmap& bitmap) {
        return unsigned(std::min<Offset>(bitmap.words * word_bits, most_edges));
    }

    Buffer& scratch_of(const Task& task) const {
        return resources_.mover.scratch(task.device, Mover::Scratch::inspection);
    }

    unsigned* word_at(const Task& task, Offset place) const {
        return reinterpret_cast<unsigned*>(scratch_of(task).address) + place;
    }

    Summary* summary_of(const Task& task) const {
        return reinterpret_cast<Summary*>(word_at(task, task.begin));
    }

    /// Makes one call in the task's lane, unless one has failed before.
    void enqueue(const Task& task, FunctionRef<cudaError_t(cudaStream_t)> call) {
        if (error_) return;
        resources_.lanes.run(task.device, scratch_of(task), true, [&] {
            devices_.select(task.device);
            error_ =
                devices_.insist(task.device, [&] { return call(devices_.stream(task.device)); });
        });
    }

    void launch(const Task& task, const void* kernel, dim3 grid, dim3 block, void* job) {
        enqueue(task, [&](cudaStream_t lane) {
            return cudaLaunchKernel(kernel, grid, block, &job, 0, lane);
        });
    }

    void clear(const Task& task, unsigned* words, Offset count) {
        enqueue(task, [&](cudaStream_t lane) {
            return cudaMemsetAsync(words, 0, count * sizeof(unsigned), lane);
        });
    }

    void download(const Task& task, void* to, const void* from, std::size_t size) {
        enqueue(task, [&](cudaStream_t lane) {
            const cudaError_t result =
                cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToHost, lane);
            return result ? result : cudaStreamSynchronize(lane);
        });
    }

    /// Lists the edges of one of the task's bitmaps, or makes a coarser one of it.
    void scan(const Task& task, std::size_t index, bool coarsens) {
        constexpr unsigned threads = 256, most_blocks = 256;
        const Task::Bitmap& bitmap = task.bitmaps[index];
        EdgeJob job{word_at(task, bitmap.place),
                    unsigned(bitmap.words),
                    word_at(task, bitmap.edges),
                    &summary_of(task)->edges[index],
                    most_edges_of(bitmap),
                    coarsens ? word_at(task, bitmap.place + bitmap.words) : nullptr};
        launch(task, edge_kernel(), std::min(job.word_count / threads + 1, most_blocks), threads,
               &job);
    }

    bool launch_all() {
        const std::vector<unsigned long long> values = values_for(inspector_, launch_);
        for (std::size_t part = 0; part < tasks_.size(); ++part) {
            Task& task = tasks_[part];
            const auto [begin, end, grid, first_thread, threads] = result_.partitions[part];
            Inspection& job = task.job;
            job.grid = grid;
            job.begin = begin;
            job.failed = &summary_of(task)->failed;
            std::copy(values.begin(), values.end(), job.values);
            for (std::size_t i = 0; i < task.bitmaps.size(); ++i) {
                const auto& [marks, words, place, edges] = task.bitmaps[i];
                if (words > 0)
                    job.bitmaps[i] = {word_at(task, place), marks.origin, marks.units(),
                                      marks.shift};
            }
            for (const auto& entry : task.pages) {
                const std::vector<char>& list = entry.second.has_memory;
                void* const place = word_at(task, entry.second.place);
                job.sources[entry.first].pages = static_cast<const bool*>(place);
                enqueue(task, [&](cudaStream_t lane) {
                    return cudaMemcpyAsync(place, list.data(), list.size(), cudaMemcpyHostToDevice,
                                           lane);
                });
            }
            clear(task, word_at(task, task.begin), task.cleared - task.begin);
            const Dim3 block = request_.block;
            launch(task, inspector_.kernel, {end.x - begin.x, end.y - begin.y, end.z - begin.z},
                   {block.x, block.y, block.z}, &job);
            for (std::size_t i = 0; i < task.bitmaps.size(); ++i)
                if (task.bitmaps[i].words > 0) scan(task, i, false);
        }
        return !error_;
    }

    void read_edges(Task& task, std::size_t index, unsigned count) {
        Task::Bitmap& bitmap = task.bitmaps[index];
        unsigned* const counter = &summary_of(task)->edges[index];
        while (!error_ && count > most_edges_of(bitmap)) {
            scan(task, index, true);
            bitmap.place += std::exchange(bitmap.words, words_for(bitmap.words));
            bitmap.marks.grouping *= word_bits;
            clear(task, counter, 1);
            scan(task, index, false);
            download(task, &count, counter, sizeof count);
        }
        if (error_ || count == 0) return;
        std::vector<std::uint32_t>& edges = bitmap.marks.edges;
        edges.resize(count);
        download(task, edges.data(), word_at(task, bitmap.edges), count * sizeof(unsigned));
        std::sort(edges.begin(), edges.end());
    }

    bool read_all() {
        for (Task& task : tasks_) {
            Summary summary{};
            download(task, &summary, summary_of(task), sizeof summary);
            if (summary.failed) return false;
            for (std::size_t i = 0; i < task.bitmaps.size(); ++i)
                read_edges(task, i, summary.edges[i]);
        }
        if (error_) return false;
        for (std::size_t i = 0; i < inspector_.accesses.size(); ++i) {
            const auto [array, access, unit] = inspector_.accesses[i];
            if (tasks_.front().bitmaps[i].words == 0) continue;
            std::vector<plan::Marks> marks;
            marks.reserve(tasks_.size());
            for (Task& task : tasks_) marks.push_back(std::move(task.bitmaps[i].marks));
            result_.add(array, access, marks);
        }
        return true;
    }

    const InspectorInfo& inspector_;
    const BoundLaunch& launch_;
    const plan::LaunchRequest& request_;
    plan::Inspected& result_;
    Resources& resources_;
    Devices& devices_;
    std::vector<Task> tasks_;
    cudaError_t error_ = cudaSuccess;
};

}  // namespace

std::vector<unsigned long long> values_for(const InspectorInfo& inspector,
                                           const BoundLaunch& launch) {
    std::vector<unsigned long long> values;
    for (const auto& [parameter, offset, size] : inspector.values) {
        const char* const argument = static_cast<const char*>(launch.arguments()[parameter]);
        std::memcpy(&values.emplace_back(0), argument + offset, size);
    }
    return values;
}

std::optional<plan::Inspected> run_inspectors(const BoundLaunch& launch,
                                              const plan::LaunchRequest& request,
                                              std::vector<Partition> partitions,
                                              Resources& resources) {
    resources.lanes.await_all();
    const Unrepeatable has_waited_for_all;
    resources.devices.open_first(1);
    ++resources.stats.inspections;
    plan::Inspected result{std::move(partitions), {}};
    plan::LaunchRequest narrowed = request;
    narrowed.inspected = &result;
    for (const InspectorInfo& inspector : launch.kernel().inspectors) {
        if (!Level(inspector, launch, narrowed, result, resources).run()) break;
    }
    resources.devices.select(home);
    return result.entries.empty() ? std::nullopt : std::optional(std::move(result));
}

}  // namespace gpupart::exec
