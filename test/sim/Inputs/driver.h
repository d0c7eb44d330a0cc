// The driver's functions, as programs that do not link its library get them.
#pragma once

#include <cuda.h>

#include "../../../runtime/exec/base/releases.h"
#include "scenario.h"

template <typename Function>
Function* look_up(const char* name) {
    void* function = nullptr;
    OK(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault, nullptr));
    return reinterpret_cast<Function*>(function);
}

#define DRIVER(name) look_up<decltype(name)>(#name)
