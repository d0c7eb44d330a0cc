#include "runtime/watch/mechanism.h"

#include <algorithm>

namespace gpupart::watch {

const char* mechanism_of(const exec::KernelInfo& kernel, const plan::LaunchPlan& plan,
                         unsigned array, int allocation) {
    if (plan.allocations[allocation].shared.viewed) return "shared view";
    const auto is_marked = [&](const plan::Boxes& boxes) {
        return std::any_of(boxes.begin(), boxes.end(),
                           [&](const plan::Box& box) { return box.array == array && box.marked; });
    };
    if (std::any_of(plan.boxes.begin(), plan.boxes.end(), is_marked)) return "inspected footprint";
    const bool is_loose = std::any_of(kernel.loose.begin(), kernel.loose.end(),
                                      [&](const LooseAccess& each) { return each.array == array; });
    return is_loose ? "widened footprint" : proved_footprint;
}

}  // namespace gpupart::watch
