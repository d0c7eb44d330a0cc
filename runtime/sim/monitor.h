// Checks and translates every access that a running kernel makes.
//
// An access must lie in memory that the kernel's GPU can access and, if the runtime announced a
// footprint for the launch, in that footprint. A successful check leaves a window of allowed
// addresses at the IR instruction, so most accesses cost a comparison and a bit in a ByteSet. When
// the kernel ends, those sets go to the race check.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "runtime/exec/base/observer.h"
#include "runtime/sim/detours.h"
#include "runtime/sim/grid.h"
#include "runtime/sim/machine.h"
#include "runtime/sim/visibility.h"

namespace gpupart::sim {

/// Device code may run while one is current.
class Monitor {
public:
    /// The footprint is null if none was announced. Kernels that run together share a Visibility,
    /// and have different places, which count from 0.
    Monitor(Machine& machine, const Launch& launch, exec::ObservedFootprint* footprint,
            Visibility* visibility = nullptr, std::size_t place = 0);
    Monitor(const Monitor&) = delete;
    Monitor& operator=(const Monitor&) = delete;
    ~Monitor();

    void make_current();

    /// Lets the kernels that ran beside this one read what it wrote.
    void note_writes();
    /// Makes the checks that need all of the kernel's accesses.
    void finish(const Work& work, bool faulted);

    /// Checks an access outside the site's window, and moves the window there. Returns the host
    /// address at which to make it.
    Word admit(AccessSite& site, Word address, Word size);
    /// Sees an access in a watched window, and returns the host address at which to make it.
    Word watch(const AccessSite& site, Word host, Word size);
    void fence(Scope scope, Location location);
    Space space_of(Word address) const;

    /// The monitor of the kernel that is running.
    static Monitor& current();
    Machine& machine() const { return machine_; }
    int gpu() const { return launch_.gpu; }

private:
    void move_window(AccessSite& site, Word address, Word size, Allocation* allocation);
    /// Admits an access that runs on from one mapping into the next.
    Word admit_in_pieces(AccessSite& site, Word address, Word size);
    /// The shared variable, table or stack that holds the address.
    std::optional<HostSpan> own_span(Word address) const;
    /// Over a broken route, loads find zeros and stores are lost.
    unsigned char* storage_for(const Allocation& allocation, AccessKind kind);
    /// Null if the kernel has no such set.
    ByteSet* touched_by(const Allocation& allocation, AccessKind kind) const;
    void check_must_write(const exec::ObservedFootprint& footprint) const;
    /// Checks the part of the range that lies in one allocation, and returns where that ends.
    Word check_written(exec::AddressRange range, const std::string& kernel) const;
    void check_unwritten(const Allocation& allocation, const Runs& read) const;
    std::string describe_kernel() const;

    Machine& machine_;
    const Launch& launch_;
    exec::ObservedFootprint* footprint_;
    Visibility* visibility_;
    std::size_t place_;
    std::vector<Allocation*> touched_;
    Detours detours_;
    /// Accesses over broken routes go to these pages.
    std::map<const Allocation*, Pages> dead_ends_;
};

}  // namespace gpupart::sim
