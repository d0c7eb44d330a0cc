// Runs a rewritten file's inspectors, and compares their marks with what the kernels touch.
//
// inspection.sed puts this into the file. Each kernel has an array `out` of unsigned integers, and
// sets the bit of its block in those that it touches.
#pragma once

#include <cuda_runtime.h>
#include <gpupart/gpupart.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

struct RecordedInspector {
    const void* kernel;
    std::vector<gpupart::InspectorValue> values;
    std::vector<unsigned> sources;
    std::vector<gpupart::InspectedAccess> accesses;
};

struct RecordedKernel {
    std::string name;
    std::vector<gpupart::Array> arrays;
    std::vector<RecordedInspector> inspectors;
};

inline RecordedKernel& recorded(const void* original) {
    static std::map<const void*, RecordedKernel> kernels;
    return kernels[original];
}

inline void record_kernel(const gpupart::Kernel& kernel, const gpupart::KernelNotes& notes) {
    recorded(kernel.original) = {kernel.name, kernel.arrays, {}};
    gpupart::register_kernel(kernel, notes);
}

inline void record_inspector(const void* original, const gpupart::Inspector& inspector) {
    recorded(original).inspectors.push_back(
        {inspector.kernel, inspector.values, inspector.sources, inspector.accesses});
}

inline void require_success(cudaError_t error) {
    if (error == cudaSuccess) return;
    std::printf("%s\n", cudaGetErrorString(error));
    std::exit(1);
}

inline bool is_out(const gpupart::Array& array) {
    const std::string name = array.name;
    return name.substr(name.rfind('.') + 1) == "out";
}

/// The result has the marks of `out`, and then the word that says whether the inspector has failed.
inline std::vector<unsigned> inspect_block(const RecordedKernel& kernel,
                                           const RecordedInspector& inspector, void** arguments,
                                           unsigned block, dim3 blocks, dim3 threads, int size) {
    const auto argument = [arguments](int parameter, std::size_t offset) {
        return static_cast<const char*>(arguments[parameter]) + offset;
    };
    std::vector<unsigned> words(size / 32 + 4);
    const std::size_t bytes = words.size() * sizeof(unsigned);
    unsigned* on_gpu = nullptr;
    require_success(cudaMalloc(&on_gpu, bytes));
    require_success(cudaMemset(on_gpu, 0, bytes));

    gpupart::Inspection job{};
    job.grid = {blocks.x, 1, 1};
    job.begin = {block, 0, 0};
    job.failed = on_gpu + words.size() - 1;
    for (std::size_t i = 0; i < inspector.values.size(); i++) {
        const gpupart::InspectorValue& value = inspector.values[i];
        std::memcpy(&job.values[i], argument(value.parameter, value.offset), value.size);
    }
    // Each index array has as many bytes as `out`.
    for (std::size_t i = 0; i < inspector.sources.size(); i++) {
        const gpupart::Array& array = kernel.arrays[inspector.sources[i]];
        std::memcpy(&job.sources[i].pointer, argument(array.parameter, array.offset), 8);
        job.sources[i].end = job.sources[i].pointer ? 4 * size : 0;
    }
    for (std::size_t i = 0; i < inspector.accesses.size(); i++)
        if (is_out(kernel.arrays[inspector.accesses[i].array]))
            job.bitmaps[i] = {on_gpu, 0, size, 2};
    void* parameters[] = {&job};
    require_success(cudaLaunchKernel(inspector.kernel, 1, threads, parameters, 0, nullptr));
    require_success(cudaMemcpy(words.data(), on_gpu, bytes, cudaMemcpyDeviceToHost));
    require_success(cudaFree(on_gpu));
    return words;
}

/// Prints which level marks `out` from which arrays, and how well. A mark that is missing ends the
/// program.
void compare_marks(const void* original, void** arguments, dim3 blocks, dim3 threads, unsigned* out,
                   int size) {
    std::vector<unsigned> touched(size);
    require_success(cudaMemset(out, 0, size * sizeof(unsigned)));
    require_success(cudaLaunchKernel(original, blocks, threads, arguments, 0, nullptr));
    require_success(cudaMemcpy(touched.data(), out, size * sizeof(unsigned), cudaMemcpyDefault));

    const RecordedKernel& kernel = recorded(original);
    std::printf("%s:", kernel.name.c_str());
    int level = 0;
    for (const RecordedInspector& inspector : kernel.inspectors) {
        level++;
        bool marks_out = false, is_wider = false, has_failed = false;
        for (const gpupart::InspectedAccess& access : inspector.accesses)
            marks_out |= is_out(kernel.arrays[access.array]);
        if (!marks_out) continue;
        for (unsigned block = 0; block < blocks.x; block++) {
            const std::vector<unsigned> words =
                inspect_block(kernel, inspector, arguments, block, blocks, threads, size);
            has_failed |= words.back() != 0;
            for (int i = -1; i <= size && words.back() == 0; i++) {
                const int bit = i + int(gpupart::Inspection::Bitmap::first);
                const bool is_marked = words[bit / 32] >> bit % 32 & 1;
                const bool is_touched = i >= 0 && i < size && (touched[i] >> block & 1);
                is_wider |= is_marked && !is_touched;
                if (is_marked || !is_touched) continue;
                std::printf(" block %u touches element %d, which is not marked\n", block, i);
                std::exit(1);
            }
        }
        std::printf(" level %d from", level);
        for (const unsigned source : inspector.sources)
            std::printf(" %s", kernel.arrays[source].name);
        std::printf(" %s\n", has_failed ? "fails" : is_wider ? "is wider" : "is exact");
        return;
    }
    std::printf(" not inspected\n");
}
