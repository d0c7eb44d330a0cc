// Stacks on which GPU threads run until they have to wait for each other.
#pragma once

#include <boost/context/fiber.hpp>

#include "runtime/sim/abi.h"
#include "runtime/sim/pages.h"

namespace gpupart::sim {

/// Runs `body` again and again, whenever it is resumed. Fibers are costly to make, so they are
/// kept for later launches and never destroyed.
class Fiber {
public:
    using Body = void (*)(Fiber&);

    explicit Fiber(Body body);

    /// Runs the fiber until it suspends itself, or its body returns.
    void resume() { self_ = std::move(self_).resume(); }
    void suspend() { caller_ = std::move(caller_).resume(); }

    /// Drops what the fiber was doing. Device code holds nothing that would need unwinding.
    void restart();

    Region stack() const { return {stack_.data(), stack_.size()}; }

private:
    Body body_;
    Pages stack_;
    boost::context::fiber self_, caller_;
};

}  // namespace gpupart::sim
