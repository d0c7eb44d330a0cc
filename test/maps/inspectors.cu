// Inspectors, run block by block on the simulator and compared with what their kernels touch.
// RUN: gpupart %s -o %t.whole.cu
// RUN: sed -f %S/Inputs/inspection.sed %t.whole.cu > %t.cu
// RUN: gpupart-simcc -Wall -Wextra -Werror -I%S/Inputs -I%build/include -c %t.cu -o %t.o
// RUN: gpupart-nvcc --sim %t.o -o %t
// RUN: env GPUPART_SPLIT=never %t | FileCheck --match-full-lines %s
#include <cassert>
#include <cstdint>
#include <vector>

constexpr int size = 4096, rows = 120, width = 6;

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ void touch(unsigned* place) { atomicOr(place, 1u << blockIdx.x); }

// CHECK: csr: level 2 from starts columns is exact
__global__ void csr(unsigned* out, const int* starts, const int* columns, int n) {
    int row = thread();
    if (row >= n) return;
    for (int k = starts[row]; k < starts[row + 1]; k++) touch(out + columns[k]);
}

// CHECK-NEXT: warp_per_row: level 2 from starts columns is exact
__global__ void warp_per_row(unsigned* out, const int* __restrict__ starts, const int* columns,
                             int n) {
    int lane = threadIdx.x % warpSize;
    for (int row = thread() / warpSize; row < n; row += gridDim.x * blockDim.x / warpSize)
        for (int k = __ldg(starts + row) + lane; k < __ldg(starts + row + 1); k += warpSize)
            touch(out + __ldcs(columns + k));
}

// CHECK-NEXT: by_pointer: level 2 from starts columns is exact
__global__ void by_pointer(unsigned* out, const int* starts, const int* columns, int n) {
    if (thread() >= n) return;
    const int* end = columns + starts[thread() + 1];
    for (const int* next = columns + starts[thread()]; next != end; ++next)
        touch(out + *next + (end - next) % 2);
}

// The guard on the index is followed, although it shares a scope with one on a float.
// CHECK-NEXT: ell: level 1 from padded is exact
__global__ void ell(unsigned* out, const int* padded, const float* x, float* sums, int n) {
    int row = thread();
    for (int k = 0; row < n && k < width; k++) {
        int column = padded[k * n + row];
        if (column < 0) break;
        touch(out + column);
        if (x[column] > 0.5f) continue;
        sums[row] += 1;
    }
}

// CHECK-NEXT: until_padding: level 2 from starts padded is wider
__global__ void until_padding(unsigned* out, const int* starts, const int* padded, const float* x,
                              int n) {
    if (thread() >= n) return;
    float sum = 0;
    for (int k = starts[thread()]; k < starts[thread() + 1] && sum < 1; k++) {
        int column = padded[k];
        if (column == -1) continue;
        touch(out + column);
        sum += x[column];
    }
}

// CHECK-NEXT: elements: level 1 from nodes is exact
__global__ void elements(unsigned* out, const int* nodes, int n) {
    if (thread() >= n) return;
    int own[4];
    for (int k = 0; k < 4; k++) own[k] = nodes[4 * thread() + k];
    for (int k = 0; k < 4; k++)  // NOLINT(modernize-loop-convert): the subscript is the test.
        for (int c = 0; c < 3; c++) touch(&out[3 * own[k] + c]);
}

// CHECK-NEXT: quads: level 1 from nodes is exact
__global__ void quads(unsigned* out, const int4* nodes, int n) {
    if (thread() >= n) return;
    int4 first = nodes[thread()], second = __ldg(nodes + thread() + 1);
    touch(out + first.x + first.w);
    touch(out + min(second.y, second.z));
}

// CHECK-NEXT: edges_of_cell: level 1 from nodes is exact
__global__ void edges_of_cell(unsigned* out, const int* nodes) {
    const signed char ends[6][2] = {{0, 1}, {0, 2}, {0, 3}, {1, -2}, {1, 3}, {2, 3}};
    for (int k = 0; k < 6; k++)  // NOLINT(modernize-loop-convert): the subscript is the test.
        touch(out + nodes[4 * thread() + ends[k][0]] + nodes[4 * thread() + 2 + ends[k][1]]);
}

struct Stencil {
    int points;
    int offsets[5];
};

// CHECK-NEXT: around: level 1 from index is exact
__global__ void around(unsigned* out, const int* index, Stencil stencil) {
    for (int k = 0; k < stencil.points; k++) touch(out + 50 + index[thread()] + stencil.offsets[k]);
}

// CHECK-NEXT: two_levels: level 2 from index order is exact
__global__ void two_levels(unsigned* out, const int* index, const int* order, int n) {
    for (int i = thread(); i < n; i += gridDim.x * blockDim.x) {
        assert(index[i] < size);
        touch(out + order[index[i]]);
    }
}

struct Mesh {
    short offset;
    const int *nodes, *renumbered;
    unsigned* out;
    bool is_mirrored;
};

// CHECK-NEXT: in_struct: level 1 from mesh.renumbered is exact
// CHECK-NEXT: in_struct: level 1 from mesh.renumbered is exact
__global__ void in_struct(Mesh mesh) {
    int node = mesh.renumbered ? mesh.renumbered[thread()] : thread();
    touch(mesh.out + (mesh.is_mirrored ? mesh.offset - node : node));
}

// CHECK-NEXT: typed<unsigned short>: level 1 from index is exact
// CHECK-NEXT: typed<long>: level 1 from index is exact
template <typename Index>
__global__ void typed(unsigned* out, const Index* index) {
    touch(out + index[thread()]);
}

struct __attribute__((packed)) Packed {
    char tag;
    int index;
};

// CHECK-NEXT: misaligned: level 1 from entries is exact
__global__ void misaligned(unsigned* out, const Packed* entries) {
    touch(out + (entries[thread()].index & 1023));
}

// CHECK-NEXT: hashed: level 1 from keys is exact
__global__ void hashed(unsigned* out, const unsigned* keys, unsigned buckets, int shift) {
    unsigned key = keys[thread()] * 2654435761u;
    switch (key & 3) {
    case 0:
        key >>= shift;
        break;
    case 1:
    case 2:
        key += __popc(key) + __umulhi(key, 77);
        break;
    default:
        break;
    }
    touch(out + key % buckets);
}

// The flags may change in every step, so they are no index array.
// CHECK-NEXT: flagged: level 1 from index is wider
__global__ void flagged(unsigned* out, const int* flags, const int* index) {
    if (flags[thread()] % 2) touch(out + index[thread()]);
}

// CHECK-NEXT: exchanged: level 1 from index is exact
__global__ void exchanged(unsigned* out, const int* index, int steps) {
    int a = index[thread()], b = index[thread() + 1];
    for (int k = 0; k < steps; k++) {
        int old = a;
        a = b;
        b = old;
        touch(out + a + k);
    }
    touch(out + b + 9);
}

// CHECK-NEXT: until_converged: level 1 from index is exact
__global__ void until_converged(unsigned* out, const int* index, const float* x) {
    float error = x[thread()];
    do touch(out + index[thread()]);
    while ((error /= 2) > 0.01f);
}

// CHECK-NEXT: set_on_one_path: level 1 from index is exact
__global__ void set_on_one_path(unsigned* out, const int* index, int n) {
    int place;
    if (thread() < n) place = index[thread()];
    __syncthreads();
    if (thread() < n) touch(out + place);
}

// CHECK-NEXT: chosen_by_float: not inspected
__global__ void chosen_by_float(unsigned* out, const int* index, const float* x) {
    int place = index[thread()];
    if (x[thread()] > 0.5f) place += 7;
    touch(out + place);
}

// CHECK-NEXT: found_by_float: not inspected
__global__ void found_by_float(unsigned* out, const int* index, const float* x) {
    int k = 0;
    while (k < 8 && x[thread() + k] < 0.7f) k++;
    touch(out + index[thread()] + k);
}

// CHECK-NEXT: overwritten: not inspected
__global__ void overwritten(unsigned* out, int* index) {
    touch(out + index[thread()]);
    index[thread()] /= 2;
}

// CHECK-NEXT: overflows: level 1 from index fails
__global__ void overflows(unsigned* out, const int* index, int factor) {
    touch(out + (index[thread()] * factor & 1023));
}

// CHECK-NEXT: endless: level 1 from index fails
__global__ void endless(unsigned* out, const int* index, const float* x, int limit) {
    for (int k = 0; threadIdx.x == 0 && k < limit; k++) {
        touch(out + index[thread()] + k);
        if (x[k] > 0.5f) break;
    }
}

void compare_marks(const void* kernel, void** arguments, dim3 blocks, dim3 threads, unsigned* out,
                   int size);

unsigned* out;

template <typename T>
struct Exactly {
    using Type = T;
};

template <typename... Parameters>
void check(void (*kernel)(Parameters...), typename Exactly<Parameters>::Type... arguments) {
    void* addresses[] = {static_cast<void*>(&arguments)...};
    compare_marks((const void*)kernel, addresses, 4, 32, out, size);
}

template <typename T, typename Function>
T* filled(Function value_at) {
    std::vector<T> values(sizeof(unsigned) * size / sizeof(T));
    for (unsigned i = 0; i < values.size(); i++) values[i] = value_at(i);
    T* array = nullptr;
    cudaMalloc(&array, 4 * size);
    cudaMemcpy(array, values.data(), 4 * size, cudaMemcpyHostToDevice);
    return array;
}

int scrambled(unsigned i) { return (i * 2654435761u >> 9) % 1000; }

int main() {
    out = filled<unsigned>(scrambled);
    int* index = filled<int>(scrambled);
    int* starts = filled<int>([](int i) { return 5 * i + i % 3 * 2; });
    int* padded = filled<int>([](int i) { return scrambled(i) % 5 ? scrambled(i) : -1; });
    float* x = filled<float>([](int i) { return scrambled(i + 1) / 1000.0f; });

    check(csr, out, starts, index, rows);
    check(warp_per_row, out, starts, index, rows);
    check(by_pointer, out, starts, index, rows);
    check(ell, out, padded, x, filled<float>(scrambled), rows);
    check(until_padding, out, starts, padded, x, rows);
    check(elements, out, index, rows);
    check(quads, out, (const int4*)index, rows);
    check(edges_of_cell, out, index);
    check(around, out, index, Stencil{4, {0, -1, 1, -40, 40}});
    check(two_levels, out, index, index, 300);
    check(in_struct, Mesh{1000, nullptr, index, out, true});
    check(in_struct, Mesh{-1, nullptr, nullptr, out, false});
    check(typed<std::uint16_t>, out, filled<std::uint16_t>(scrambled));
    check(typed<long>, out, filled<long>(scrambled));
    check(misaligned, out, (const Packed*)index);
    check(hashed, out, (const unsigned*)index, 3001, 5);
    check(flagged, out, padded, index);
    check(exchanged, out, index, 3);
    check(until_converged, out, index, x);
    check(set_on_one_path, out, index, rows);
    check(chosen_by_float, out, index, x);
    check(found_by_float, out, index, x);
    check(overwritten, out, filled<int>(scrambled));
    check(overflows, out, index, 1 << 30);
    check(endless, out, index, x, 1 << 30);
}
