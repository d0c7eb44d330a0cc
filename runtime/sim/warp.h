// What shuffles, votes, matches and reductions give each lane of a warp, as PTX defines them.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/sim/abi.h"

namespace gpupart::sim {

constexpr unsigned warp_size = 32;

/// What one lane brings to a warp operation.
struct LaneOperands {
    Word value;
    std::uint32_t lane;   ///< A shuffle's source lane, distance or mask.
    std::uint32_t clamp;  ///< A shuffle's last lane in bits 0 to 4, its segment mask in 8 to 12.
};

/// The result of `lane`, laid out as gpupart_sim_warp returns it. `present` is the set of lanes
/// that take part. A shuffle from an absent lane is undefined in CUDA, and gives zero.
Word warp_result(WarpOp op, const std::array<LaneOperands, warp_size>& operands,
                 std::uint32_t present, unsigned lane);

/// Calls `visit` with the index of each set bit.
template <typename Visit>
void for_each_lane(std::uint32_t lanes, Visit visit) {
    for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(__builtin_ctz(lanes)));
}

}  // namespace gpupart::sim
