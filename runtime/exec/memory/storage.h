// Where the bytes of one allocation live on the devices.
//
// Every kind of storage gives each device a replica: a range of addresses as large as the
// allocation, of which home's is the program's own pointer. The kinds differ in how a replica is
// *backed*, that is, given memory. Launches, copies and eviction know only this interface.
//
// A device's replica is always backed where the device holds bytes.
#pragma once

#include <vector>

#include "runtime/exec/devices/lanes.h"
#include "runtime/plan/usage.h"

namespace gpupart::exec {

/// Bytes added after an allocation, so that neither its end nor the element before the next one
/// is a pointer into a neighbour. Replicas have this on both sides, which keeps their alignment.
constexpr Offset padding = 512;

class PagedStorage;
class SharedStorage;

class Storage {
public:
    /// A part of a replica's memory that can be given back by itself.
    struct Portion {
        plan::Region bytes;
        bool borrowed;  ///< The memory is the host's.
    };

    /// What lies round home's replica.
    struct Surroundings {
        Offset before = 0, after = 0;  ///< No other allocation has these addresses.
        Offset waste = 0;              ///< About how much of home's memory they take.
    };

    Storage(char* base, Offset size, Surroundings surroundings, int devices)
        : size(size), surroundings(surroundings), replicas_(devices) {
        for (DeviceId device = 0; device < devices; ++device) replicas_[device].device = device;
        replicas_[home].address = base;
    }
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    /// Retires the memory that is the runtime's.
    virtual ~Storage() = default;

    /// The replica that a device works on. Its address is null until it is first backed.
    virtual Buffer& replica(DeviceId device) { return replicas_[device]; }
    /// The bytes of the allocation that are backed on the device.
    virtual plan::Region backed(DeviceId device) {
        return plan::Region::range(0, replica(device).address ? size : 0);
    }

    /// Backs at least these bytes. All three are false if the device has too little free memory.
    virtual bool back(DeviceId device, const plan::Region& bytes) = 0;
    /// Backs what a kernel uses. A partition of a split may ask for more than a whole launch does.
    virtual bool back_kernel(DeviceId device, const plan::Usage& /*usage*/, bool /*split*/) {
        return back(device, {});
    }
    /// Backs what a box touches just outside the allocation, through a pointer to this offset.
    virtual bool back_overhang(DeviceId /*device*/, const plan::Box& /*box*/, Offset /*offset*/) {
        return true;
    }
    bool back_at_home() { return back(home, plan::Region::range(0, size)); }

    /// Gives back the device's memory that holds none of the `needed` bytes, and returns the bytes
    /// that were in it. No work may be using the replica.
    virtual plan::Region release(DeviceId /*device*/, const plan::Region& /*needed*/) { return {}; }
    /// The portions of a replica, if it pays to move them to another device one by one.
    virtual std::vector<Portion> portions(DeviceId /*device*/) { return {}; }

    /// What all devices work on in the shared view. Only for a variable is that not home's replica.
    virtual Buffer& viewed() { return replica(home); }
    /// Null unless the replicas are made of pages.
    virtual PagedStorage* paged() { return nullptr; }
    /// The bytes whose pages lie on each device. Null unless home's replica is spread.
    virtual const plan::Regions* pages() const { return nullptr; }
    /// Null unless the host shares home's replica.
    virtual SharedStorage* shared() { return nullptr; }

    /// Whether replicas are backed only where they are needed, home's included. The runtime has
    /// then made home's replica, so CUDA cannot free it. The rest applies only to such storage.
    virtual bool sparse() const { return false; }
    virtual bool complete_at_home() const { return true; }
    /// How much more of its own memory home needs for all of its replica.
    virtual Offset missing_at_home() const { return 0; }
    /// Lets home's replica, which must be complete, outlive this storage.
    virtual void leave_behind() {}

    const Offset size;
    const Surroundings surroundings;

protected:
    std::vector<Buffer> replicas_;  ///< By device.
};

}  // namespace gpupart::exec
