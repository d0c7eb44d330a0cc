// Gives each device its own copy of a small linked structure that a kernel only reads.
//
// In the shared view each step through a tree would cross a link. So the host reads the allocations
// that the kernel's pointers lead to, packs them together, and uploads them to each device with the
// pointers among them moved. Pointers to anything else stay as they are, and lead into the view.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <vector>

#include "runtime/exec/planning/bound_launch.h"
#include "runtime/exec/planning/patience.h"
#include "runtime/exec/transfer/resources.h"

namespace gpupart::exec {

/// For each device but home, the pointers that take the place of some of a kernel's arrays.
struct Relocation {
    std::vector<std::pair<unsigned, Offset>> arrays;  ///< With their offsets in the copy.
    std::vector<char*> copies;                        ///< By device. Null where there is none.
};

class LinkedCopies {
public:
    explicit LinkedCopies(Resources& resources) : resources_(resources) {}
    LinkedCopies(const LinkedCopies&) = delete;
    LinkedCopies& operator=(const LinkedCopies&) = delete;
    ~LinkedCopies();

    /// Null if the launch is to follow the program's own pointers. Home must hold all data. It may
    /// wait without the lock: see lock.h.
    const Relocation* find(const BoundLaunch& launch, int devices);

private:
    using Clock = std::chrono::steady_clock;

    struct Structure {
        ShortList<const void*> roots;
        std::uint64_t time = 0, launches = 0;
        bool is_made = false;
        /// The allocations that were copied, by their bases.
        std::map<const char*, std::shared_ptr<const WatchedBytes>> parts = {};
        Relocation relocation = {};
        Offset size = 0;
        Clock::time_point rests_since = {};
        /// It is made again once it may be this large. Zero if that would add nothing.
        Offset next_limit = 0;
        Patience patience = {};
    };

    bool holds(const Structure& structure, const BoundLaunch& launch) const;
    void drop(Structure& structure);
    void make(Structure& structure, const BoundLaunch& launch, int devices);

    Resources& resources_;
    std::map<const KernelInfo*, Structure> structures_;
};

}  // namespace gpupart::exec
