// The parts of a session that every launch and every copy works with.
#pragma once

#include "runtime/exec/devices/device_output.h"
#include "runtime/exec/transfer/stream_back_end.h"
#include "runtime/exec/transfer/stream_work.h"
#include "runtime/region/pattern_memo.h"

namespace gpupart::exec {

struct Resources {
    /// `home_gpu` must be current. Opening it took `opening_time` seconds.
    Resources(const Settings& settings, int home_gpu, double opening_time, Stats& stats,
              const Watchers& watchers)
        : settings(settings),
          watchers(watchers),
          stats(stats),
          devices(settings, home_gpu, opening_time),
          memory(settings, devices, stats, watchers),
          link_timer(devices, settings.split == SplitMode::automatic) {}

    const Settings& settings;
    const Watchers& watchers;
    Stats& stats;
    plan::PatternMemo pattern_memo;  ///< It speeds up the regions of all plans while it lives.
    Devices devices;
    Lanes lanes{devices, stats};
    DeviceOutput output{devices, lanes};
    Memory memory;
    Mover mover{devices, lanes, memory.accounts, stats};
    LinkTimer link_timer;
    MergeCounters merge_counters{devices, stats, watchers};
    StreamBackEnd back_end{devices, lanes, mover, merge_counters, link_timer, stats, watchers};
    View view{settings, devices, lanes, memory, mover, back_end, stats};
    Eviction eviction{devices, lanes, memory, mover, back_end, view};
    StreamWork work{lanes, memory, eviction, view, mover, back_end, watchers};
};

}  // namespace gpupart::exec
