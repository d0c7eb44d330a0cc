// Every other function of CUDA's runtime API. Programs link, and stop if they call one.
//
// This file must not see CUDA's header: since none of these returns, one signature does for all.

#include "runtime/sim/stop.h"

#define GPUPART_REFUSED_CALL(name)                                                              \
    extern "C" void name() {                                                                    \
        gpupart::sim::stop("the program calls " #name                                           \
                           ", which the simulator cannot run: build without --sim, for a GPU"); \
    }
#include "refused_calls.inc"
