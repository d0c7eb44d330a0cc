// The packed lists of ragged layouts, which lie in device memory so that one kernel can move all.
//
// A kernel's parameters hold only a few chunks, while the halo of a mesh may have thousands. The
// plans of a time loop recur, so such a layout's list is uploaded once.
#pragma once

#include <map>
#include <utility>

#include "runtime/exec/memory/device_memory.h"
#include "runtime/region/layout.h"

namespace gpupart::exec {

struct ChunkList {
    plan::Chunk* chunks = nullptr;  ///< The short ones, of which each is the work of one block.
    unsigned count = 0;
    Offset longest = 0;
    plan::Chunks others;
    DeviceId device = home;
};

class ChunkLists {
public:
    ChunkLists(Devices& devices, DeviceMemory& memory) : devices_(devices), memory_(memory) {}

    /// The list for work in the device's present lane. Null if the layout has few short chunks, or
    /// the device no memory. It lasts until one of the next two is called.
    const ChunkList* find(DeviceId device, const plan::Layout& bytes);
    /// Retires all lists if there are many.
    void trim();
    void clear();

private:
    Devices& devices_;
    DeviceMemory& memory_;
    std::map<std::pair<std::uint64_t, cudaStream_t>, ChunkList> lists_;
};

}  // namespace gpupart::exec
