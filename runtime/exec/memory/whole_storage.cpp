#include "runtime/exec/memory/whole_storage.h"

#include <utility>

#include "runtime/exec/base/errors.h"
#include "runtime/plan/pages.h"

namespace gpupart::exec {

WholeStorage::WholeStorage(void* base, Offset size, Offset padded, int devices,
                           DeviceMemory& memory)
    : Storage(static_cast<char*>(base), size, {0, padded, plan::waste_of_padding(size, padded)},
              devices),
      memory_(memory),
      counted_at_home_(size) {
    memory_.count(home, size);
}

WholeStorage::~WholeStorage() {
    memory_.count_release(home, counted_at_home_);
    for (DeviceId device = 1; device < DeviceId(replicas_.size()); ++device) retire(device);
}

bool WholeStorage::back(DeviceId device, const plan::Region& /*bytes*/) {
    char*& address = replicas_[device].address;
    if (address) return true;
    if (char* const padded = memory_.allocate(device, size + 2 * padding))
        address = padded + padding;
    return address != nullptr;
}

plan::Region WholeStorage::release(DeviceId device, const plan::Region& needed) {
    if (device == home || !replicas_[device].address || !needed.empty()) return {};
    retire(device);
    return plan::Region::range(0, size);
}

void WholeStorage::retire(DeviceId device) {
    if (char* const address = std::exchange(replicas_[device].address, nullptr))
        memory_.retire(device, address - padding, size + 2 * padding);
}

VariableStorage::VariableStorage(const void* symbol, void* base, Offset size, Devices& devices,
                                 DeviceMemory& memory)
    : Storage(static_cast<char*>(base), size, {}, devices.count()),
      symbol_(symbol),
      devices_(devices),
      memory_(memory) {
    for (Buffer& each : replicas_) each.open_to_peers = false;
}

VariableStorage::~VariableStorage() { memory_.retire(home, copy_.address, size); }

bool VariableStorage::back_copy() {
    if (!copy_.address) copy_.address = memory_.allocate(home, size);
    return copy_.address != nullptr;
}

bool VariableStorage::back(DeviceId device, const plan::Region& /*bytes*/) {
    char*& address = replica(device).address;
    if (address) return true;
    devices_.select(device);
    attempt([&] { return cudaGetSymbolAddress(reinterpret_cast<void**>(&address), symbol_); });
    return address != nullptr;
}

}  // namespace gpupart::exec
