// The GPUPART_* environment variables, validated.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpupart::exec {

enum class SplitMode { automatic, always, never };

struct Settings {
    static constexpr int max_devices = 64;

    int devices = 0;  ///< 0 for one on each usable GPU.
    SplitMode split = SplitMode::automatic;
    int slice_multiprocessors = 0;  ///< 0 for no slices.
    bool peer_access = true;
    bool inspect = true, view = true;  ///< Inspectors and the shared view may be used.
    bool reorder = false;           ///< Floating-point sums may be added up in another fixed order.
    bool overcommit = true;         ///< Allocations may add up to more than home has.
    std::int64_t memory_limit = 0;  ///< In bytes, for each device; 0 for none.
    std::string stats;              ///< An absolute path, "-" for stderr, or empty.
    std::string trace, report;      ///< Absolute paths, or empty.
    bool check = false;
    std::optional<double> check_tolerance;  ///< Replaces those for float and for double.
};

/// Ends the program with one sentence if a value is bad, and warns of a misspelt name. An empty
/// variable counts as unset.
Settings read_settings();

}  // namespace gpupart::exec
