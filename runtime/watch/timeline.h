// Lays timed work out on the lanes of a trace.
//
// Perfetto drops events that overlap in one lane, and orders lanes by their ids alone. So each
// device has one lane, work that overlaps there gets further ones, and a device's lanes have
// consecutive ids. Times are in microseconds.
#pragma once

#include <string>
#include <vector>

namespace gpupart::watch {

class Timeline {
public:
    struct Place {
        double start;
        int lane;  ///< Among its device's, from 0.
    };

    explicit Timeline(int devices) : lanes_(devices, std::vector<Lane>(1)) {}

    /// Takes each stream's work in its order. Delays a start that only the clocks' error puts too
    /// early.
    Place place(int device, const void* stream, double start, double duration);

    int lanes_of(int device) const { return int(lanes_[device].size()); }
    /// It can change until all work is placed.
    int id_of(int device, int lane) const;
    static std::string name_of(int device, int lane);

private:
    struct Lane {
        const void* stream = nullptr;  ///< Of its latest work.
        double end = 0;
    };

    std::vector<std::vector<Lane>> lanes_;  ///< By device.
};

}  // namespace gpupart::watch
