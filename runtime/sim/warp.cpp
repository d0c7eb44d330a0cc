#include "runtime/sim/warp.h"

#include <algorithm>

namespace gpupart::sim {
namespace {

using Operands = std::array<LaneOperands, warp_size>;

constexpr Word predicate = Word{1} << 32;

Word shuffle(WarpOp op, const Operands& operands, std::uint32_t present, int lane) {
    const LaneOperands& own = operands[lane];
    int operand = own.lane % warp_size, segment = (own.clamp >> 8) % warp_size;
    int first = lane & segment, last = first | (own.clamp % warp_size & ~segment);
    int source = first | (operand & ~segment);
    if (op == WarpOp::shuffle_up) source = lane - operand;
    if (op == WarpOp::shuffle_down) source = lane + operand;
    if (op == WarpOp::shuffle_xor) source = lane ^ operand;
    if (op == WarpOp::shuffle_up ? source < last : source > last)
        return static_cast<std::uint32_t>(own.value);
    bool defined = ((present >> source) & 1) != 0;
    return predicate | (defined ? static_cast<std::uint32_t>(operands[source].value) : 0);
}

std::uint32_t lanes_with(Word value, const Operands& operands, std::uint32_t present) {
    std::uint32_t lanes = 0;
    for_each_lane(present, [&](unsigned lane) {
        if (operands[lane].value == value) lanes |= 1U << lane;
    });
    return lanes;
}

std::uint32_t combine(WarpOp op, std::uint32_t a, std::uint32_t b) {
    switch (op) {
    case WarpOp::add:
        return a + b;
    case WarpOp::min:
        return std::min<std::int32_t>(a, b);
    case WarpOp::max:
        return std::max<std::int32_t>(a, b);
    case WarpOp::unsigned_min:
        return std::min(a, b);
    case WarpOp::unsigned_max:
        return std::max(a, b);
    case WarpOp::bit_and:
        return a & b;
    case WarpOp::bit_or:
        return a | b;
    default:
        return a ^ b;
    }
}

Word reduce(WarpOp op, const Operands& operands, std::uint32_t present) {
    std::uint32_t result = operands[__builtin_ctz(present)].value;
    for_each_lane(present & (present - 1),
                  [&](unsigned lane) { result = combine(op, result, operands[lane].value); });
    return result;
}

}  // namespace

Word warp_result(WarpOp op, const Operands& operands, std::uint32_t present, unsigned lane) {
    auto agreeing = [&] { return lanes_with(operands[lane].value, operands, present); };
    auto ballot = [&] { return present & ~lanes_with(0, operands, present); };
    switch (op) {
    case WarpOp::sync:
        return 0;
    case WarpOp::shuffle_index:
    case WarpOp::shuffle_up:
    case WarpOp::shuffle_down:
    case WarpOp::shuffle_xor:
        return shuffle(op, operands, present, static_cast<int>(lane));
    case WarpOp::all:
        return ballot() == present;
    case WarpOp::any:
        return ballot() != 0;
    case WarpOp::uniform:
        return agreeing() == present;
    case WarpOp::ballot:
        return ballot();
    case WarpOp::match_any:
        return agreeing();
    case WarpOp::match_all:
        return agreeing() == present ? predicate | present : 0;
    default:
        return reduce(op, operands, present);
    }
}

}  // namespace gpupart::sim
