// Unites the footprints of a kernel that is compiled differently for different architectures.
//
// Generated code includes this header, so it keeps to C++11 and to few standard headers.
#pragma once

#include "gpupart/footprint.h"

namespace gpupart {

/// Adds what one architecture's code may touch. `arrays` maps its numbers to the kernel's. Its
/// must-writes are dropped, because the GPU may be running another architecture's code.
inline void add_variant(FootprintFunction variant, std::initializer_list<unsigned> arrays,
                        const Launch& launch, Footprint& footprint) {
    class Renumbered final : public Footprint {
    public:
        Renumbered(const unsigned* numbers, Footprint& target) : numbers_(numbers), to_(target) {}

        using Footprint::add;
        void add(unsigned array, Access access, Int offset, Int size,
                 std::initializer_list<Span> spans, Clamp clamp) override {
            if (access == Access::must_write) return;
            to_.add(numbers_[array], access, offset, size, spans, clamp);
        }

    private:
        const unsigned* numbers_;
        Footprint& to_;
    } renumbered(arrays.begin(), footprint);
    variant(launch, renumbered);
}

}  // namespace gpupart
