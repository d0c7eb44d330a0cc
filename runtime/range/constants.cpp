#include <cstdint>
#include <cstring>
#include <optional>

#include "gpupart/range.h"

namespace gpupart {
namespace {

template <typename Integer>
Int load(const char* address) {
    Integer value;
    std::memcpy(&value, address, sizeof(value));
    return value;
}

Int load(const char* address, std::size_t size) {
    switch (size) {
    case 1:
        return load<std::int8_t>(address);
    case 2:
        return load<std::int16_t>(address);
    case 4:
        return load<std::int32_t>(address);
    default:
        return load<std::int64_t>(address);
    }
}

}  // namespace

Range constant_values(const Launch& launch, const char* name, std::size_t size, std::size_t offset,
                      std::size_t stride) {
    std::optional<Range> values;
    for (std::size_t i = 0; i < launch.constant_count; i++) {
        const ConstantVariable& variable = launch.constants[i];
        if (std::strcmp(variable.name, name) != 0) continue;
        for (std::size_t at = offset; at + size <= variable.size; at += stride) {
            const Int value = load(variable.bytes + at, size);
            values = hull(values.value_or(value), value);
            if (stride == 0) break;
        }
    }
    // A load from outside the variable has no value that a kernel could rely on.
    return values.value_or(0);
}

}  // namespace gpupart
