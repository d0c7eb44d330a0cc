#include "runtime/api/addresses.h"

#include <algorithm>

#include "runtime/exec/memory/shortage.h"

namespace gpupart::api {
namespace {

using exec::Allocation;
using exec::Offset;
using exec::Session;

cudaError_t get_memory_info(const Call& call, std::size_t* free, std::size_t* total) {
    Entry entry;
    const Session* const session = entry.at_home() ? entry.session() : nullptr;
    const cudaError_t result = entry.forward(call.forward);
    if (result != cudaSuccess || (entry.session() && !session)) return result;
    const Offset limit = entry.settings().memory_limit;
    if (total && limit > 0) *total = std::min<Offset>(Offset(*total), limit);
    if (!free) return result;
    auto left = Offset(*free);
    if (limit > 0)
        left = std::min(left, limit - (session ? session->memory.accounts.used(exec::home) : 0));
    if (session) {
        // The program sees what would be free if all its data were at home.
        for (const Allocation* allocation : session->memory.ownerships.not_home_only())
            left -= allocation->storage().missing_at_home();
    }
    *free = std::max<Offset>(left, 0);
    return result;
}

cudaError_t get_pointer_attributes(const Call& call, cudaPointerAttributes* attributes,
                                   const void* pointer) {
    const Entry entry;
    const cudaError_t result = with_backed(entry, call, "cudaPointerGetAttributes", pointer,
                                           [&](const Allocation& allocation) {
                                               const Offset offset = allocation.offset_of(pointer);
                                               return plan::Region::range(offset, offset + 1);
                                           });
    // The page may be another GPU's memory.
    Session* const session = result == cudaSuccess ? entry.session() : nullptr;
    const Allocation* const allocation =
        session ? session->memory.addresses.find(pointer) : nullptr;
    if (allocation && allocation->is_spread())
        attributes->device = session->devices.gpu(exec::home);
    return result;
}

}  // namespace

cudaError_t with_backed(const Entry& entry, const Call& call, const char* what, const void* pointer,
                        exec::FunctionRef<plan::Region(const Allocation&)> bytes) {
    Session* const session = entry.session();
    Allocation* const allocation = session ? session->memory.addresses.find(pointer) : nullptr;
    const auto back = [&] { return allocation->storage().back(exec::home, bytes(*allocation)); };
    const auto need = [&] {
        return exec::Need{what, {}, describe_buffers(std::vector{allocation})};
    };
    if (allocation && !allocation->home_only() && !session->eviction.fit_at_home(back, need)) {
        return session->eviction.refusal();
    }
    return entry.forward(call.forward);
}

GPUPART_WRAP(cudaMemGetInfo, (size_t* free, size_t* total), (free, total),
             get_memory_info(call, free, total));
GPUPART_WRAP(cudaPointerGetAttributes, (cudaPointerAttributes * attributes, const void* pointer),
             (attributes, pointer), get_pointer_attributes(call, attributes, pointer));

}  // namespace gpupart::api
