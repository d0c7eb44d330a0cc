// The ways in which people write a grid-stride loop. Each kernel is launched with one block, so it
// can split only by parts of its loop, and then with more blocks than it needs.
//
// RUN: gpupart %s -o %t.cu
// RUN: nvcc -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror -I%build/include -c %t.cu -o %t.o
// RUN: gpupart-simcc -Wall -Wextra -Werror -I%build/include -c %t.cu -o %t.o
// RUN: gpupart-nvcc --sim --strict %t.o -o %t
// DEFINE: %{split} = --split indexed in_macro with_while downwards pointers two_indices vectors by_rows by_tiles groups with_helpers ranged for_each bumped table either scratch counted in_constant neighbours doubly_strided
// RUN: %check-runs --devices 3 8 %{split} -- %t
// RUN: %if gpu %{ gpupart-nvcc --strict %s -o %t && %check-runs --gpu --devices 3 8 %{split} -- %t %}

#include <cooperative_groups.h>

#include <cassert>
#include <cstdio>
#include <vector>

namespace cg = cooperative_groups;

constexpr int width = 25, height = 40, size = width * height;

template <typename Index>
__global__ void indexed(float* out, const float* in, Index n) {
    const Index stride = blockDim.x * gridDim.x;
    for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride)
        out[i] = out[i] * 0.7f + in[i];
}

// NOLINTBEGIN(bugprone-macro-parentheses): this macro declares its first argument.
#define CUDA_KERNEL_LOOP(i, n) \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
// NOLINTEND(bugprone-macro-parentheses)

__global__ void in_macro(float* out, const float* in, int n) {
    CUDA_KERNEL_LOOP(i, n) {
        const float value = in[i];
        if (value < 3) continue;
        assert(value < 100);
        out[i] += value;
    }
}

__global__ void with_while(float* out, const float* in, int n) {
    int i = 1 + threadIdx.x + blockIdx.x * blockDim.x;
    while (i <= n - 2) {
        out[i] += in[i - 1] - in[i + 1];
        i += blockDim.x * gridDim.x;
    }
}

__global__ void downwards(float* out, const float* in, int n) {
    for (int i = n - 1 - (blockIdx.x * blockDim.x + threadIdx.x); i >= 0;
         i -= blockDim.x * gridDim.x)
        out[i] += in[n - 1 - i];
}

__global__ void pointers(float* out, const float*, int n) {
    const unsigned first = blockIdx.x * blockDim.x, threads = blockDim.x * gridDim.x;
    for (float* p = out + first + threadIdx.x; p < out + n; p += threads) *p *= 0.9f;
}

__global__ void two_indices(float* out, const float* in, int n) {
    const int first = blockIdx.x * blockDim.x + threadIdx.x, threads = blockDim.x * gridDim.x;
    for (int i = first, j = 2 * first; j + 1 < n; i += threads, j += 2 * threads)
        out[i] += in[j] * in[j + 1];
}

__global__ void vectors(float* out, const float* in, int n) {
    CUDA_KERNEL_LOOP(i, n / 4) {
        float4 value = reinterpret_cast<const float4*>(in)[i];
        value.y += reinterpret_cast<float4*>(out)[i].x;
        reinterpret_cast<float4*>(out)[i] = value;
    }
}

__global__ void by_rows(float* out, const float* in, int n) {
    for (int row = blockIdx.x; row < n / width; row += gridDim.x)
        for (int column = threadIdx.x; column < width; column += blockDim.x)
            out[row * width + column] += in[column];
}

__global__ void by_tiles(float* out, const float* in, int n) {
    for (int base = blockIdx.x * blockDim.x * 2; base < n; base += gridDim.x * blockDim.x * 2)
        for (int k = 0; k < 2; k++)
            if (const int i = base + k * blockDim.x + threadIdx.x; i < n) out[i] += k * in[i];
}

__global__ void groups(float* out, const float* in, int n) {
    const cg::grid_group grid = cg::this_grid();
    if (grid.thread_rank() >= size_t(n)) return;
    for (int i = grid.thread_rank(); i < n; i += grid.size()) out[i] -= in[i];
}

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int thread_count() { return gridDim.x * blockDim.x; }

__device__ void add(float* out, const float* in, int n) {
    for (int i = thread_index(); i < n; i += thread_count()) out[i] += in[i];
}

__global__ void with_helpers(float* out, const float* in, int n) { add(out, in, n); }

struct Steps {
    int at, step, limit;
    __device__ Steps begin() const { return *this; }
    __device__ int end() const { return limit; }
    __device__ bool operator!=(int last) const { return at < last; }
    __device__ void operator++() { at += step; }
    __device__ int operator*() const { return at; }
};

__global__ void ranged(float* out, const float* in, int n) {
    for (const int i : Steps{thread_index(), thread_count(), n}) out[i] += 2 * in[i];
}

struct Scale {
    float factor;
    __device__ void operator()(int i, float* out) const { out[i] *= factor; }
};

template <typename Function, typename... Arguments>
__global__ void for_each(int n, Function function, Arguments... arguments) {
    auto visit = [&](int i) { function(i, arguments...); };
    CUDA_KERNEL_LOOP(i, n) visit(i);
}

struct View {
    float* data;
    int n;
};

// Every block must start from the arguments as they were passed.
__global__ void bumped(View view, const float* in) {
    view.data += 3;
    view.n -= 3;
    const float offset = *in++;
    CUDA_KERNEL_LOOP(i, view.n) view.data[i] += in[i] + offset;
}

struct Table {
    float entries[8];
};

__global__ void table(float* out, const __grid_constant__ Table weights, int n) {
    CUDA_KERNEL_LOOP(i, n) out[i] += weights.entries[i % 8];
}

__global__ void either(float* out, const float* in, int n) {
    if (in[1] > 0) {
        CUDA_KERNEL_LOOP(i, n) out[i] += 1;
        return;
    }
    CUDA_KERNEL_LOOP(i, n) out[i] -= 1;
}

__global__ void scratch(float* out, const float* in, int n) {
    CUDA_KERNEL_LOOP(i, n) {
        float votes[4] = {};
        votes[static_cast<int>(in[i]) % 4] += 1;
        out[i] += votes[i % 4];
    }
}

__global__ void counted(unsigned* bins, const float* in, int n) {
    CUDA_KERNEL_LOOP(i, n) atomicAdd(&bins[static_cast<int>(in[i])], 1);
}

__constant__ int length;

__global__ void in_constant(float* out, const float* in, int) {
    CUDA_KERNEL_LOOP(i, length) out[i] += in[i];
}

__global__ void neighbours(float* out, const float* in, int n) {
    CUDA_KERNEL_LOOP(i, n) {
        const int x = i % width, y = i / width;
        if (y > 0) out[y * width + x] += in[(y - 1) * width + x] + in[i ^ 1];
    }
}

__global__ void doubly_strided(float* out, const float* in, int w, int h) {
    for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < h; y += gridDim.y * blockDim.y)
        CUDA_KERNEL_LOOP(x, w) out[y * w + x] += in[x * h + y];
}

template <typename T>
T* upload(const std::vector<T>& values) {
    T* pointer = nullptr;
    cudaMalloc(&pointer, values.size() * sizeof(T));
    cudaMemcpy(pointer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return pointer;
}

template <typename T>
void print(const T* pointer, int n) {
    std::vector<T> values(n);
    cudaMemcpy(values.data(), pointer, n * sizeof(T), cudaMemcpyDeviceToHost);
    for (const T value : values) std::printf("%a\n", static_cast<double>(value));
}

int main() {
    std::vector<float> values(size);
    for (int i = 0; i < size; i++) values[i] = static_cast<float>(i * 37 % 101) / 7;
    const float* in = upload(values);
    float* out = upload(values);
    unsigned* bins = upload(std::vector<unsigned>(16));
    const int n = size - 2;
    cudaMemcpyToSymbol(length, &n, sizeof n);

    for (const unsigned blocks : {1, 3, 50}) {
        for (auto kernel : {indexed<int>, in_macro, with_while, downwards, pointers, two_indices,
                            by_rows, by_tiles, groups, with_helpers, ranged, either, scratch,
                            in_constant, neighbours, vectors}) {
            print(out, size);
            kernel<<<blocks, 32>>>(out, in, n);
        }
        indexed<unsigned><<<blocks, 32>>>(out, in, n);
        indexed<size_t><<<blocks, 32>>>(out, in, n);
        indexed<long><<<blocks, 32>>>(out, in, n);
        for_each<<<blocks, 32>>>(n, Scale{0.3f}, out);
        bumped<<<blocks, 32>>>(View{out, n}, in);
        table<<<blocks, 32>>>(out, Table{{1, 2, 3, 4, 5, 6, 7, 8}}, n);
        counted<<<blocks, 32>>>(bins, in, n);
        doubly_strided<<<dim3(1, blocks), dim3(8, 4)>>>(out, in, width, height);
    }
    // These grids extend along an axis that the loop does not stride over, or strides over too.
    groups<<<dim3(2, 3), dim3(8, 2, 2)>>>(out, in, n);
    doubly_strided<<<dim3(2, 3), dim3(8, 4)>>>(out, in, width, height);
    print(out, size);
    print(bins, 16);
    return cudaGetLastError();
}
