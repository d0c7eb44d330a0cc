#include "runtime/plan/links.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace gpupart::plan {
namespace {

constexpr Offset pointer_size = sizeof(std::uintptr_t);
/// The walk makes at most so many accesses, which takes the host about a second.
constexpr std::uint64_t most_steps = 1U << 25;

/// What the kernel may do with a byte.
enum Use : char { as_data = 1, as_pointer = 2 };

/// The offsets at which an access through a pointer to `at` lies in an allocation.
struct Places {
    Offset first, last, step;
};

Places places_of(const LinkedAccess& access, Offset at, Offset size) {
    const Offset step = std::max<Offset>(access.step, 1);
    Offset first = at + access.first, last = size - 1;
    if (!access.is_open) last = std::min<Offset>(last, at + access.last);
    if (access.is_open || first < 0) first = (first % step + step) % step;
    return {first, last, step};
}

class Walk {
public:
    Walk(const std::vector<LinkedAccess>& accesses, const FindLinked& find)
        : accesses_(accesses), find_(find) {}

    /// A pointer that is subscripted may be another allocation's, shifted, unless it is the start
    /// of this one. Any other must have all its accesses here.
    bool leads_into_copy(LinkedPointer pointer) const {
        const LinkedBytes* const node = find_(pointer.address);
        return node && std::all_of(accesses_.begin(), accesses_.end(), [&](const auto& access) {
                   const auto at = Offset(pointer.address - node->base);
                   if (access.through != pointer.through) return true;
                   return access.is_open
                              ? at == 0
                              : at + access.first >= 0 &&
                                    at + access.last + access.size <= Offset(node->bytes.size());
               });
    }

    bool run(std::vector<LinkedPointer> pending) {
        std::set<std::pair<unsigned, std::uintptr_t>> seen;
        while (!pending.empty()) {
            const auto [through, address] = pending.back();
            pending.pop_back();
            LinkedBytes* const node = find_(address);
            if (!node || !seen.emplace(through, address).second) continue;
            for (const LinkedAccess& access : accesses_) {
                if (access.through == through && !make(access, *node, address, pending))
                    return false;
            }
        }
        return true;
    }

private:
    bool make(const LinkedAccess& access, LinkedBytes& node, std::uintptr_t address,
              std::vector<LinkedPointer>& pending) {
        const auto size = Offset(node.bytes.size());
        const auto [first, last, step] = places_of(access, Offset(address - node.base), size);
        std::vector<char>& uses = uses_[&node];
        uses.resize(size);
        for (Offset at = first; at <= last; at += step) {
            const Offset end = std::min<Offset>(at + access.size, size);
            if (++steps_ > most_steps) return false;
            Use use = as_data;
            if (access.loads >= 0) {
                std::uintptr_t target = 0;
                if (at % pointer_size != 0 || end - at != pointer_size) return false;
                std::memcpy(&target, &node.bytes[at], pointer_size);
                if (leads_into_copy({unsigned(access.loads), target})) {
                    node.pointers.insert(at);
                    pending.push_back({unsigned(access.loads), target});
                    use = as_pointer;
                }
            }
            for (Offset byte = at; byte < end; ++byte) {
                uses[byte] = char(uses[byte] | use);
                if (uses[byte] != use) return false;
            }
        }
        return true;
    }

    const std::vector<LinkedAccess>& accesses_;
    const FindLinked& find_;
    std::map<const LinkedBytes*, std::vector<char>> uses_;
    std::uint64_t steps_ = 0;
};

}  // namespace

std::vector<LinkedPointer> walk_links(const std::vector<LinkedAccess>& accesses,
                                      std::vector<LinkedPointer> roots, const FindLinked& find) {
    Walk walk(accesses, find);
    const auto stays = [&](LinkedPointer root) { return !walk.leads_into_copy(root); };
    roots.erase(std::remove_if(roots.begin(), roots.end(), stays), roots.end());
    return walk.run(roots) ? roots : std::vector<LinkedPointer>();
}

}  // namespace gpupart::plan
