#include "runtime/plan/pattern_memo.h"

#include <array>
#include <utility>

namespace gpupart::plan {
namespace {

using Pattern = Region::Pattern;
using Operation = Region::Operation;

/// A pattern with more segments than this is searched for strides of its own.
constexpr std::size_t few_segments = 4;

/// A 3D stencil's plan makes about 20 entries of each kind, and uses a few at a time.
constexpr int slot_bits = 7;

/// By Fibonacci hashing. An entry replaces the one that had its slot.
std::size_t slot_of(std::uint64_t a, std::uint64_t b) {
    constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
    return (a * golden + b) * golden >> (64 - slot_bits);
}

/// It keeps its operands alive, so that no other pattern can get their addresses.
struct Combination {
    Pattern a, b;
    Operation operation{};
    Pattern result;
};

struct Memo {
    std::array<Pattern, 1 << slot_bits> patterns;
    std::array<Combination, 1 << slot_bits> combinations;
};

Memo& memo() {
    static Memo& instance = *new Memo;  // Static destructors may still call CUDA.
    return instance;
}

[[gnu::noinline]] void work_out(Combination& entry, const Pattern& a, const Pattern& b,
                                Operation operation) {
    Region joint = Region::combine(*a, *b, operation);
    // A subset or superset of equal size is the same set.
    const bool is_a = joint.size() == a->size(),
               is_b = joint.size() == b->size() && operation != Operation::subtract;
    entry.result = is_a ? a : is_b ? b : shared_pattern(std::move(joint));
    entry.a = a;
    entry.b = b;
    entry.operation = operation;
}

}  // namespace

Pattern shared_pattern(Region&& region) {
    if (region.segments().size() > few_segments) region.compact();
    Pattern& known = memo().patterns[slot_of(region.size(), region.empty() ? 0 : region.begin())];
    if (!known || !written_alike(*known, region)) known = Pattern(std::move(region));
    return known;
}

const Pattern& combined_pattern(const Pattern& a, const Pattern& b, Operation operation) {
    const auto address = [](const Pattern& p) { return reinterpret_cast<std::uintptr_t>(&*p); };
    Combination& known = memo().combinations[slot_of(address(a) + int(operation), address(b))];
    if (known.a != a || known.b != b || known.operation != operation)
        work_out(known, a, b, operation);
    return known.result;
}

}  // namespace gpupart::plan
