#include "runtime/sim/host_guard.h"

#include <unistd.h>

#include "runtime/sim/machine.h"
#include "runtime/sim/stop.h"

namespace gpupart::sim {

void HostGuard::update(const Clock& finished) {
    readable_pages_.clear();
    for (auto next = watched_.begin(); next != watched_.end();) {
        Allocation& allocation = **next;
        bool busy = !allocation.history.is_over(finished);
        if (!allocation.freed)
            mprotect(allocation.view.data(), allocation.size,
                     busy ? PROT_NONE : PROT_READ | PROT_WRITE);
        next = busy ? std::next(next) : watched_.erase(next);
    }
}

bool HostGuard::admit(Word address, const Clock& finished) {
    auto holds_address = [&](const Allocation* allocation) {
        return allocation->holds(address, 1);
    };
    auto found = std::find_if(watched_.begin(), watched_.end(), holds_address);
    if (found == watched_.end() || (*found)->freed) return false;
    const Allocation& allocation = **found;
    Word page_size = getpagesize(), page = address / page_size * page_size;
    Word offset = address - allocation.address;
    AccessKind kind = readable_pages_.insert(page).second ? AccessKind::read : AccessKind::write;
    if (auto race = allocation.history.find_race(kind, {{offset, offset + 1}}, finished))
        report_race(*race, allocation,
                    kind == AccessKind::read ? "the host uses" : "the host writes");
    return mprotect(reinterpret_cast<void*>(page), page_size,
                    kind == AccessKind::read ? PROT_READ : PROT_READ | PROT_WRITE) == 0;
}

}  // namespace gpupart::sim
