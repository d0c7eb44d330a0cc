// A kernel gets an offset clone where every read of blockIdx and gridDim can be rewritten, in the
// functions that it calls too. Otherwise its clone is launched with the whole grid.
//
// RUN: gpupart %s -o %t.cu 2>&1 | FileCheck %s --implicit-check-not=remark
// RUN: nvcc -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror -I%build/include -c %t.cu -o %t.o
// RUN: gpupart-simcc -Wall -Wextra -Werror -I%build/include -c %t.cu -o %t.o
// RUN: gpupart-nvcc --sim --strict %t.o -o %t
// RUN: %check-runs --devices 3 --split helpers members unrolled ping_pong constant dependent in_argument capturing block_group qualified captureless functor initialiser hidden_call two_ways pointer grid_group any_group defaulted assembly -- %t
// RUN: %if gpu %{ gpupart-nvcc --strict %s -o %t && %check-runs --gpu --devices 3 --split helpers members unrolled ping_pong constant dependent in_argument capturing block_group qualified captureless functor initialiser hidden_call two_ways pointer grid_group any_group defaulted assembly -- %t %}

#include <cooperative_groups.h>

#include <cstdio>
#include <vector>

namespace cg = cooperative_groups;

constexpr int n = 1024;

__device__ int thread_index(int scale = 1);
__device__ __noinline__ int thread_count() { return gridDim.x * blockDim.x; }

__host__ __device__ inline int block_or_zero() {
#ifdef __CUDA_ARCH__
    return blockIdx.x;
#else
    return 0;
#endif
}

// CHECK: remark: 'helpers' is split: reads 'out'; writes 'out'{{$}}
__global__ void helpers(int* out) { out[thread_index()] += thread_count() + block_or_zero(); }

__device__ int thread_index(int scale) { return scale * (blockIdx.x * blockDim.x + threadIdx.x); }

template <typename T>
struct View {
    T* data;
    __device__ T& mine() const { return data[index()]; }
    __device__ static int index();
};

template <typename T>
__device__ int View<T>::index() {
    return thread_index(1);
}

// CHECK: remark: 'members' is split: reads 'view.data'; writes 'view.data'{{$}}
__global__ void members(View<int> view) { view.mine() += View<int>::index(); }

template <int Steps>
struct Chain {
    __device__ static int sum() { return Steps + Chain<Steps / 2>::sum(); }
};

template <>
struct Chain<0> {
    __device__ static int sum() { return blockIdx.x; }
};

// CHECK: remark: 'unrolled' is split: reads 'out'; writes 'out'{{$}}
__global__ void unrolled(int* out) { out[thread_index()] += Chain<16>::sum(); }

template <int Steps>
__device__ int pong();

template <int Steps>
__device__ int ping() {
    if constexpr (Steps == 0)
        return thread_count();
    else
        return pong<Steps>();
}

template <int Steps>
__device__ int pong() {
    return 1 + ping<Steps / 2>();
}

// CHECK: remark: 'ping_pong' is split: reads 'out'; writes 'out'{{$}}
__global__ void ping_pong(int* out) { out[thread_index()] += ping<4>() + pong<2>(); }

template <int Steps>
__device__ constexpr int depth(bool adds_block) {
    if constexpr (Steps == 0) {
        return 1;
    } else {
        constexpr int below = depth<Steps - 1>(false);
        return adds_block ? below + blockIdx.x : below;
    }
}

// CHECK: remark: 'constant' is split: reads 'out'; writes 'out'{{$}}
__global__ void constant(int* out) { out[thread_index()] += depth<3>(true); }

__device__ int weight(int) { return blockIdx.x; }
__device__ int weight(float) { return 7; }

// CHECK-COUNT-2: remark: 'dependent<{{int|float}}>' is split: reads 'out'; writes 'out'{{$}}
template <typename T>
__global__ void dependent(int* out) {
    out[thread_index()] += weight(T());
}

#define TWICE(x) ((x) + (x))
// CHECK: remark: 'in_argument' is split: reads 'out'; writes 'out'{{$}}
__global__ void in_argument(int* out) { out[thread_index()] += TWICE(thread_index(2)); }

// CHECK: remark: 'capturing' is split: reads 'out'; writes 'out'{{$}}
__global__ void capturing(int* out) {
    auto add = [&](auto value) { out[thread_index()] += value * blockIdx.x; };
    add(3);
}

// CHECK: remark: 'block_group' is split: reads 'out'; writes 'out'{{$}}
__global__ void block_group(int* out) {
    cg::thread_block block = cg::this_thread_block();
    out[thread_index()] += block.thread_rank();
    cg::sync(block);
}

// CHECK: remark: 'qualified' is split: {{.*}} whole grid {{.*}} line [[@LINE+1]] of
__global__ void qualified(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] += ::blockIdx.x; }

// CHECK: remark: 'captureless' is split: {{.*}} whole grid {{.*}} line [[@LINE+2]] of
__global__ void captureless(int* out) {
    auto block = [] { return blockIdx.x; };
    out[thread_index()] += block();
}

struct Index {
    __device__ int operator()() const { return thread_index(); }
};

// CHECK: remark: 'functor' is split: {{.*}} whole grid
__global__ void functor(int* out) { out[thread_index()] += Index()(); }

struct Position {
    unsigned block = blockIdx.x;
};

// CHECK: remark: 'initialiser' is split: {{.*}} whole grid
__global__ void initialiser(int* out) { out[thread_index()] += Position().block + blockIdx.x; }

#define THREAD (thread_index() + 0)
// CHECK: remark: 'hidden_call' is split: {{.*}} whole grid
__global__ void hidden_call(int* out) { out[thread_index()] += THREAD; }

// A call that is rewritten must not hide another of the same macro that is not.
// CHECK: remark: 'two_ways' is split: {{.*}} whole grid
#define TWO_WAYS(name)                                   \
    __global__ void name(int* out) {                     \
        const int own = [] { return thread_index(); }(); \
        out[thread_index()] += own;                      \
    }
TWO_WAYS(two_ways)

// CHECK: remark: 'pointer<&thread_count>' is split: {{.*}} whole grid
template <int (*count)()>
__global__ void pointer(int* out) {
    out[thread_index()] += thread_count() + count();
}

#define RANK grid.thread_rank()
// CHECK: remark: 'grid_group' is split: reads 'out'; writes 'out'{{$}}
__global__ void grid_group(int* out) {
    const cg::grid_group grid = cg::this_grid();
    out[RANK] += cg::this_grid().block_rank() + 3 * grid.size() + 5 * grid.num_blocks() +
                 7ULL * grid.thread_index().x + 11ULL * grid.dim_threads().x +
                 13ULL * grid.group_dim().x + 17ULL * cg::this_thread_block().group_index().x;
}

template <typename Group>
__device__ int rank_in(const Group& group) {
    return group.thread_rank();
}

// CHECK: remark: 'any_group' is split: {{.*}} whole grid
__global__ void any_group(int* out) {
    out[rank_in(cg::this_grid())] += rank_in(cg::this_thread_block());
}

// An equal read that is rewritten, on the same line, must not hide one that is not.
__device__ int block_or(int block = blockIdx.x) { return block; }

// CHECK: remark: 'defaulted' is split: {{.*}} whole grid
__global__ void defaulted(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] += block_or(); }

#define READ_BLOCK(to) asm("mov.u32 %0, %%ctaid.x;" : "=r"(to))
// CHECK: remark: 'assembly' is split: {{.*}} whole grid
__global__ void assembly(int* out) {
    for (int k = 0, b = blockIdx.x; k < 1; k++, out[thread_index()] += b) READ_BLOCK(b);
}

int main() {
    int* out = nullptr;
    cudaMalloc(&out, n * sizeof(int));
    cudaMemset(out, 0, n * sizeof(int));
    members<<<8, 128>>>(View<int>{out});
    for (auto kernel : {helpers,        unrolled,         ping_pong,   constant,
                        dependent<int>, dependent<float>, in_argument, capturing,
                        block_group,    qualified,        captureless, functor,
                        initialiser,    hidden_call,      two_ways,    pointer<thread_count>,
                        grid_group,     any_group,        defaulted,   assembly}) {
        kernel<<<8, 128>>>(out);
    }

    std::vector<int> host(n);
    cudaMemcpy(host.data(), out, n * sizeof(int), cudaMemcpyDeviceToHost);
    for (int value : host) std::printf("%d\n", value);
    return cudaGetLastError();
}
