// However a kernel is declared, it gets an offset clone that both compilers accept without warning.
//
// RUN: gpupart %s -o %t.cu -- -std=c++14 2>&1 | FileCheck %s --implicit-check-not=remark
// RUN: FileCheck %s --check-prefix=TEXT < %t.cu
// RUN: nvcc -std=c++14 -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror -I%build/include -c %t.cu -o %t.o
// RUN: gpupart-simcc -std=c++14 -Wall -Wextra -Werror -I%build/include -c %t.cu -o %t.o
// RUN: gpupart-nvcc --sim --strict %t.o -o %t
// RUN: %check-runs --devices 3 --split plain inner qualified visible c_linkage local overloaded typed fixed packed add_macro scoped_macro pasted conditional defines nullary bounded hidden_type -- %t
// RUN: %if gpu %{ gpupart-nvcc --strict %s -o %t && %check-runs --gpu --devices 3 --split plain inner qualified visible c_linkage local overloaded typed fixed packed add_macro scoped_macro pasted conditional defines nullary bounded hidden_type -- %t %}

// TEXT: {{^}}// Rewritten by gpupart

#include <cstdio>
#include <vector>

constexpr int n = 1000;

// CHECK: :[[@LINE+1]]:17: remark: 'plain' is split: reads 'out'; writes 'out'{{$}}
__global__ void plain(int* __restrict__ out, int step = 1) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] += i * step;
}
// TEXT:      {{^}}#line [[@LINE-4]] "{{.*}}kernel_forms.cu"
// TEXT-NEXT: {{^}}static __global__ void plain_gpupart(int* __restrict__ out, int step = 1, gpupart::Partition gpupart_partition = {}) {
// TEXT-NEXT: {{^}}    gpupart::await_earlier_work();
// TEXT-NEXT: {{^}}    const uint3 blockIdx {{.*}} = gpupart::offset_block_index(gpupart_partition);
// TEXT-NEXT: {{^}}#line [[@LINE-7]]

#define INDEX static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x)

namespace outer {
namespace {
// CHECK: remark: 'outer::inner' is split: reads 'out'; writes 'out'{{$}}
__global__ void inner(int* out) {
    if (INDEX < n) out[INDEX] += gridDim.x;
}
}  // namespace
__global__ void qualified(int* out);
}  // namespace outer

// CHECK: remark: 'outer::qualified' is split: reads 'out'; writes 'out'{{$}}
__global__ void outer::qualified(int* out) {
    if (INDEX < n) out[INDEX] += INDEX;
}

namespace used {
// CHECK: remark: 'used::visible<int>' is split: reads 'out'; writes 'out'{{$}}
template <typename T>
static __global__ void visible(T* out);
template <>
__global__ void visible(int* out) {
    if (INDEX < n) out[INDEX] += INDEX;
}
}  // namespace used
using namespace used;

// CHECK: remark: 'c_linkage' is split: reads 'out'; writes 'out'{{$}}
extern "C" __global__ void c_linkage(int* out) {
    if (INDEX < n) out[INDEX] += INDEX;
}

#define STATIC_KERNEL static __global__ void
// CHECK: remark: 'local' is split: reads 'out'; writes 'out'{{$}}
STATIC_KERNEL local(int* out) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = INDEX;
    __syncthreads();
    if (INDEX < n) out[INDEX] += staged[0];
}

// CHECK-COUNT-2: remark: 'overloaded' is split: reads 'out'; writes 'out'{{$}}
__global__ void overloaded(int* out) {
    if (INDEX < n) out[INDEX] += INDEX;
}
__global__ void overloaded(int* out, char shift) {
    if (INDEX + shift < n) out[INDEX + shift] += INDEX;
}

// CHECK: remark: 'typed<short>' is split: reads 'out'; writes 'out'{{$}}
// CHECK: remark: 'typed<float>' is split: reads 'out'; writes 'out'{{$}}
template <typename T>
__global__ void typed(int* out, T value) {
    if (INDEX < n) out[INDEX] += value + INDEX;
}
template __global__ void typed<short>(int*, short);
template <>
__global__ void typed<float>(int* out, float) {
    if (INDEX < n) out[n - 1 - INDEX] += INDEX;
}

enum class Order { forward, backward };

// CHECK: remark: 'fixed<Order::backward, 3, true>' is split: reads 'out'; writes 'out'{{$}}
template <Order order, unsigned step = 3, bool enabled = true>
__global__ void fixed(int* out) {
    if (enabled && INDEX < n) out[order == Order::forward ? INDEX : n - 1 - INDEX] += step * INDEX;
}

__device__ int sum(int a, long b) { return a + b; }

// CHECK: remark: 'packed<int, long>' is split: reads 'out'; writes 'out'{{$}}
template <typename... Terms>
__global__ void packed(int* out, Terms... terms) {
    if (INDEX < n) out[INDEX] += sum(terms...) * INDEX;
}

#define DEFINE_KERNEL(name, op)                         \
    __global__ void name##_macro(int* out) {            \
        _Pragma("unroll") for (int k = 0; k < 2; k++) { \
            if (INDEX < n) out[INDEX] op INDEX;         \
        }                                               \
    }
// CHECK: remark: 'add_macro' is split: reads 'out'; writes 'out'{{$}}
DEFINE_KERNEL(add, +=)
// TEXT:      {{^[^/]*}} add_macro_gpupart(
// TEXT:      {{^ *}}_Pragma("unroll") for

#define DEFINE_IN(space)                     \
    namespace space {                        \
    __global__ void scoped_macro(int* out) { \
        if (INDEX < n) out[INDEX] += INDEX;  \
    }                                        \
    }
// CHECK: remark: 'made::scoped_macro' is split: reads 'out'; writes 'out'{{$}}
DEFINE_IN(made)

#define SIGNATURE(name) __global__ void name(int* out)
// CHECK: remark: 'pasted' is split: reads 'out'; writes 'out'{{$}}
SIGNATURE(pasted) {
    if (INDEX < n) out[INDEX] -= -INDEX;
}

// CHECK: remark: 'conditional' is split: reads 'out'; writes 'out'{{$}}
#ifdef NEVER_DEFINED
__global__ void conditional(long* out) {
#else
__global__ void conditional(int* out) {
#endif
    if (INDEX < n) out[INDEX] += INDEX;
}

#define FACTOR 5
// CHECK: remark: 'defines' is split: reads 'out'; writes 'out'{{$}}
__global__ void defines(int* out) {
    if (INDEX < n) out[INDEX] += FACTOR * INDEX;
#undef FACTOR
#define FACTOR 7
}

__device__ int table[n];

// CHECK: remark: 'nullary' is split: writes 'table'{{$}}
__global__ void nullary(void) {
    if (INDEX < n) table[INDEX] = INDEX + __LINE__;
}

__global__ void __launch_bounds__(128) bounded(int* out);
// CHECK: remark: 'bounded' is split: reads {{.*}}; writes 'out'{{$}}
__global__ void bounded(int* out) {
    if (INDEX < n) out[INDEX] += table[n - 1 - INDEX];
}
// TEXT: {{^}}static __global__ void __launch_bounds__(128) bounded_gpupart(

struct Step {
    int size;
};
const struct Step Step = {2};

// CHECK: remark: 'hidden_type<int>' is split: reads 'out'; writes 'out'{{$}}
template <typename T>
__global__ void hidden_type(T* out, struct Step step) {
    if (INDEX < n) out[INDEX] += step.size;
}

// Registration has to survive macros named like the runtime's own words.
#define offset 1
#define original 2

int main() {
    int* out = nullptr;
    cudaMalloc(&out, n * sizeof(int));
    cudaMemset(out, 0, n * sizeof(int));
    plain<<<8, 128>>>(out);
    outer::inner<<<8, 128>>>(out);
    outer::qualified<<<8, 128>>>(out);
    visible<<<8, 128>>>(out);
    c_linkage<<<8, 128>>>(out);
    local<<<8, 128, 128 * sizeof(int)>>>(out);
    overloaded<<<8, 128>>>(out);
    overloaded<<<8, 128>>>(out, 100);
    typed<short><<<8, 128>>>(out, 2);
    typed<<<8, 128>>>(out, 2.0f);
    fixed<Order::backward><<<8, 128>>>(out);
    packed<<<8, 128>>>(out, 1, 2L);
    add_macro<<<8, 128>>>(out);
    made::scoped_macro<<<8, 128>>>(out);
    pasted<<<8, 128>>>(out);
    conditional<<<8, 128>>>(out);
    defines<<<8, 128>>>(out);
    nullary<<<8, 128>>>();
    bounded<<<8, 128>>>(out);
    hidden_type<<<8, 128>>>(out, Step);

    std::vector<int> host(n);
    cudaMemcpy(host.data(), out, n * sizeof(int), cudaMemcpyDeviceToHost);
    for (int value : host) std::printf("%d\n", value);
    return cudaGetLastError();
}
