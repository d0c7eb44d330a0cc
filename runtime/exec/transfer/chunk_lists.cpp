#include "runtime/exec/transfer/chunk_lists.h"

#include <algorithm>
#include <vector>

#include "runtime/exec/devices/kernels.h"

namespace gpupart::exec {
namespace {

/// Fewer chunks take only two launches without a list, and more do not fit in a grid.
constexpr std::size_t fewest_listed = std::size_t(2) * Job::max_pieces, most_listed = 65535;
constexpr Offset longest_listed = Offset(64) << 10;
constexpr std::size_t most_lists = 1024;

}  // namespace

const ChunkList* ChunkLists::find(DeviceId device, const plan::Layout& bytes) {
    if (bytes.chunks().size() <= fewest_listed) return nullptr;
    cudaStream_t lane = devices_.stream(device);
    const auto [entry, is_new] = lists_.try_emplace({bytes.number(), lane});
    ChunkList& list = entry->second;
    if (!is_new) return list.chunks ? &list : nullptr;

    std::vector<plan::Chunk> listed;
    for (const plan::Chunk& chunk : bytes.chunks()) {
        const Offset size = chunk.rows() * chunk.width;
        if (size > longest_listed || listed.size() == most_listed) {
            list.others.push_back(chunk);
            continue;
        }
        listed.push_back(chunk);
        list.longest = std::max(list.longest, size);
    }
    if (listed.size() <= fewest_listed) return nullptr;
    const auto size = Offset(listed.size() * sizeof(plan::Chunk));
    list.device = device;
    list.count = unsigned(listed.size());
    list.chunks = reinterpret_cast<plan::Chunk*>(memory_.allocate(device, size));
    if (!list.chunks) return nullptr;
    // CUDA has read pageable memory when the call returns.
    devices_.check(devices_.insist(device, [&] {
        return cudaMemcpyAsync(list.chunks, listed.data(), size, cudaMemcpyHostToDevice, lane);
    }));
    return &list;
}

void ChunkLists::trim() {
    if (lists_.size() > most_lists) clear();
}

void ChunkLists::clear() {
    for (const auto& [key, list] : std::exchange(lists_, {})) {
        memory_.retire(list.device, reinterpret_cast<char*>(list.chunks),
                       Offset(list.count * sizeof(plan::Chunk)));
    }
}

}  // namespace gpupart::exec
