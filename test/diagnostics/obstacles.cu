// Every obstacle of a kernel is named at once, once each, and none that only follows from another.
// RUN: gpupart --explain %s -- -arch=sm_90 -rdc=true > %t.txt
// RUN: FileCheck %s < %t.txt --implicit-check-not=remark: --implicit-check-not=warning:
// RUN: FileCheck %s < %t.txt --check-prefix=MAPS
#include <cooperative_groups.h>

#include <cstdio>
#include <cuda/atomic>

namespace cg = cooperative_groups;

// The obstacles that make a kernel foreign come first. What the shared view would serve is none.
// CHECK-LABEL: 'survey' stays on one GPU
// CHECK-NEXT: obstacles.cu:[[@LINE+13]]:{{[0-9]+}}: remark: it uses tex1DLod
// CHECK: note: do without mipmaps
// CHECK-NEXT: note: the same holds at {{.*}}obstacles.cu:[[@LINE+13]]{{$}}
// CHECK-NEXT: obstacles.cu:[[@LINE+13]]:{{[0-9]+}}: remark: printf may read a string
// CHECK: note: print numbers and string literals only
// CHECK-NEXT: obstacles.cu:[[@LINE+9]]:{{[0-9]+}}: remark: it reads %smid
// CHECK: note: tell blocks apart
// CHECK-NEXT: obstacles.cu:[[@LINE+5]]:{{[0-9]+}}: remark: this atomicAdd on 'tail' may wait
// CHECK: note: end the kernel here
__global__ void survey(float** rows, int* tail, cudaTextureObject_t in, float* out,
                       const char* label) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    while (atomicAdd(tail, 0) == 0) rows[i][0] = rows[i][1];
    out[i] = tex1DLod<float>(in, i, 1);
    asm volatile("mov.u32 %0, %%smid;" : "=r"(*tail));
    rows[i][2] = tex1DLod<float>(in, i, 2);
    printf("%s %s\n", "row of", label);
}

// CHECK-LABEL: 'barrier' stays on one GPU
// CHECK-NEXT: remark: the whole grid synchronises here
// CHECK: remark: this volatile store to 'flag' may signal
__global__ void barrier(volatile int* flag) {
    cg::this_grid().sync();
    *flag = 1;
}

struct View {
    float* data;
    int n;
};

__device__ float* refill(View* view, float* spare);

// What is handed to a call, and what comes back from it, are parts of that call.
// CHECK-LABEL: 'calls' stays on one GPU
// CHECK-NEXT: remark: it calls 'refill(View*, float*)', whose body
// CHECK: remark: it calls malloc
// CHECK: remark: it calls free
__global__ void calls(float* a) {
    View view{a, 4};
    refill(&view, a)[0] = 1;
    view.data[1] = 2;
    auto* scratch = static_cast<float*>(malloc(sizeof(float)));
    *scratch = a[2];
    free(scratch);
}

struct Shape {
    __device__ virtual float area() const = 0;
};

// CHECK-LABEL: 'virtual_call' stays on one GPU
// CHECK-NEXT: remark: it calls through a function pointer or virtual function
__global__ void virtual_call(const Shape* shape, float* out) { out[blockIdx.x] = shape->area(); }

// CHECK-LABEL: 'assembly' stays on one GPU
// CHECK-NEXT: remark: its inline assembly uses a memory access among other statements
// CHECK: remark: it uses thread block clusters
__global__ void assembly(int* a) {
    asm volatile("barrier.cluster.arrive; st.global.s32 [%0], 1;" ::"l"(a));
}

// The user cannot mend the statements in a library's call one by one.
// CHECK-LABEL: 'library' stays on one GPU
// CHECK-NEXT: remark: its inline assembly uses
__global__ void library(int* a) { cuda::atomic_ref<int, cuda::thread_scope_device>(*a).store(1); }

// CHECK-LABEL: 'faults' stays on one GPU
// CHECK-NEXT: warning: C++ leaves the value of 'top' undefined
// CHECK: warning: C++ leaves the value of 'huge' undefined
// CHECK: warning: 'sum' is read here before it is set
// CHECK: warning: 'scale' is read here before it is set
// CHECK: remark: it reads %smid
__global__ void faults(unsigned* a, float* b) {
    const unsigned top = 1u << 32;
    const int huge = 1e20;
    float sum, scale;
    sum += b[1];
    b[2] = sum;
    b[3] = sum * 2;
    b[4] = scale * b[5];
    a[0] = top + huge;
    asm("mov.u32 %0, %%smid;" : "=r"(a[1]));
}

__managed__ int level, limit;

// These come from the source text, but for the static variable, which the IR shows too.
// CHECK-LABEL: 'text' stays on one GPU
// CHECK-NEXT: remark: it uses the local static variable 'calls'
// CHECK: remark: atomic operations on the __managed__ variable 'level'
// CHECK: remark: atomic operations on the __managed__ variable 'limit'
// CHECK: remark: a clone would have a second copy of the static variable 'spare'
// CHECK: remark: it uses its own name
__global__ void text(int* a) {
    static int calls;
    static int spare;
    a[blockIdx.x] = calls++ + sizeof __PRETTY_FUNCTION__;
    atomicAdd(&::level, 1);
    atomicAdd(&::limit, 1);
}

// CHECK-LABEL: 'slow_too' stays on one GPU
// CHECK-NEXT: remark: this volatile store
// CHECK: if it were split:
// CHECK-NEXT: remark: line {{[0-9]+}} of {{.*}} reads blockIdx or gridDim in a way
// CHECK: remark: the grid-stride loop keeps the program's grid: 'sum' passes from one iteration
// CHECK: remark: the grid-stride loop keeps the program's grid: a thread may leave it early
// CHECK: remark: the grid-stride loop keeps the program's grid: threads cooperate here
__global__ void slow_too(const float* in, volatile int* out, int n) {
    float sum = 0;
    for (int i = ::blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        if (in[i] < 0) break;
        sum += in[i];
    }
    *out = int(__shfl_down_sync(~0u, sum, 1));
}

__device__ float samples[64];

// The buffer for printf's arguments does not count as passing between iterations.
// CHECK-LABEL: 'prints_in_loop' stays on one GPU
// CHECK-NEXT: remark: an address in 'samples' is used as a number
// CHECK-NOT: if it were split
// CHECK-LABEL: Access maps
__global__ void prints_in_loop(const float* in, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        printf("%f at %p\n", in[i], samples + i);
}

// MAPS-LABEL: 'survey' runs on one GPU: it uses tex1DLod
// MAPS-COUNT-4: refused at
// MAPS:      array rows of
// MAPS-NEXT: may read: {{.*}} -> rows[gx]
// MAPS:      array out of float
// MAPS-NEXT: may write: {{.*}} -> out[gx]
// MAPS:      it may touch any other memory too
// MAPS-LABEL: 'prints_in_loop' runs on one GPU
// MAPS:      array in of float
// MAPS-NOT:  other memory
