// The header that rewritten files include. Programs themselves need none.
#pragma once

#include "gpupart/calls.h"
#include "gpupart/footprint.h"
#include "gpupart/groups.h"
#include "gpupart/inspector.h"
#include "gpupart/kernel.h"
#include "gpupart/launch.h"
#include "gpupart/notes.h"
#include "gpupart/pass.h"
#include "gpupart/product.h"
#include "gpupart/range.h"
#include "gpupart/stages.h"
#include "gpupart/stored.h"
#include "gpupart/texels.h"
#include "gpupart/thread_cost.h"
#include "gpupart/variant.h"
#include "gpupart/view.h"

/// Generated functions spend most of their time in the evaluator, so optimising them fully would
/// double their build time for little gain. One that is long, or runs once, is not optimised at
/// all.
#ifdef __clang__
#define GPUPART_LIGHTLY_OPTIMISED
#define GPUPART_UNOPTIMISED __attribute__((optnone))
#else
#define GPUPART_LIGHTLY_OPTIMISED __attribute__((optimize("O1")))
#define GPUPART_UNOPTIMISED __attribute__((optimize("O0")))
#endif

#ifdef __CUDACC__
#include "gpupart/clone.h"
#endif
