// For the files that are compiled twice: as they are, and for the per-thread default stream, when
// CUDA's header gives their functions the suffix _ptsz or _ptds.
#pragma once

#include <cuda_runtime_api.h>

namespace gpupart::sim {

/// Static, since the two compilations differ.
static inline cudaStream_t or_default(cudaStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    return stream == nullptr ? cudaStreamPerThread : stream;
#else
    return stream;
#endif
}

}  // namespace gpupart::sim
