// What a rewritten file registers of loose accesses and inspectors.
// DEFINE: %{flags} = -std=c++11 -gencode arch=compute_75,code=sm_75 -gencode arch=compute_90,code=sm_90
// RUN: gpupart %s -o %t.cu -- %{flags}
// RUN: FileCheck %s --input-file %t.cu --implicit-check-not '{{^ *gpupart::register_(loose|inspector)}}'
// RUN: nvcc -std=c++11 -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror -I%build/include -c %t.cu -o %t.o
//
// RUN: gpupart %kernels/merge.cu -o - | FileCheck %s --check-prefix MERGE
// MERGE:      register_loose_accesses((const void*)::merge_basic, {
// MERGE-NEXT:   {2, gpupart::Access::write, true},
// MERGE-NEXT:   {0, gpupart::Access::read, true},
// MERGE-NEXT:   {1, gpupart::Access::read, true},
// MERGE-NOT:  register_inspector

// CHECK:      {{^}}// Source 0 is 'index'.
// CHECK-NEXT: // Bitmap 0 gets the reads of 'in'.
// CHECK-NEXT: static __global__ void __launch_bounds__(1024) gather_gpupart_inspector(const gpupart::Inspection job) {
// CHECK:        inspect::Marks [[MARKS:in_reads_[0-9]+]](job.bitmaps[0]);
// CHECK:          [[INDEX:index_[0-9]+]] = inspect::load<u32>(job.sources[0],
// CHECK-NEXT:     [[MARKS]].add(u64(i32([[INDEX]])) * 4ULL, 4);
// CHECK:      {{^}}{{.*}} gpupart_register_kernels() {{[{]$}}

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The two instances share one inspector.
// CHECK:      gpupart::register_loose_accesses((const void*)::gather<{{.*}}>, {
// CHECK-NEXT:   {1, gpupart::Access::read, false},
// CHECK:      gpupart::register_inspector(
// CHECK-NEXT:   (const void*)gather_gpupart_inspector,
// CHECK-NEXT:   {{[{][{]}}3, 0, 4}},
// CHECK-NEXT:   {0},
// CHECK-NEXT:   {{[{][{]}}1, gpupart::Access::read, 4}},
// CHECK-NEXT:   false,
// CHECK:      gpupart::register_loose_accesses((const void*)::gather<
// CHECK:      gpupart::register_inspector(
// CHECK-NEXT:   (const void*)gather_gpupart_inspector,
template <typename T>
__global__ void gather(const int* index, const T* in, T* out, int n) {
    if (thread() < n) out[thread()] = in[index[thread()]];
}
template __global__ void gather(const int*, const int*, int*, int);
template __global__ void gather(const int*, const float*, float*, int);

// A table that a byte selects from is not loose, and neither is a subscript near the thread's own.
__global__ void tight(const unsigned char* text, const int* index, const int* table, const int* in,
                      int* out) {
    int place = index[thread()];
    __builtin_assume(place >= thread() && place < thread() + 8);
    out[place] = table[text[thread()]] + in[thread() + (place & 1023)];
}

// CHECK:      gpupart::register_loose_accesses((const void*)::masked, {
// CHECK-NEXT:   {1, gpupart::Access::reduce, false},
// CHECK:      gpupart::register_inspector(
__global__ void masked(const int* keys, int* bins) { atomicAdd(bins + (keys[thread()] & 4095), 1); }

// CHECK:      gpupart::register_loose_accesses((const void*)::wrapped, {
// CHECK:      gpupart::register_inspector(
__global__ void wrapped(const int* steps, int* out, int n) {
    out[(thread() + steps[thread()]) % n] = 1;
}

// CHECK:      gpupart::register_loose_accesses((const void*)::strided, {
// CHECK:      gpupart::register_inspector(
// CHECK:        Access::read, 4}},
// CHECK-NEXT:   true,
__global__ void strided(const int* index, const float* in, float* out, int n) {
    for (int i = thread(); i < n; i += gridDim.x * blockDim.x) out[i] = in[index[i]];
}

// The sum is divided into passes, but the subscript needs only the loop's index.
// CHECK:      gpupart::register_loose_accesses((const void*)::summed, {
// CHECK:      gpupart::register_inspector(
// CHECK:        Access::read, 4}},
// CHECK-NEXT:   true,
// CHECK:      gpupart::register_passes((const void*)::summed,
__global__ void summed(const int* index, const int* in, int* total, int n) {
    int sum = 0;
    for (int i = thread(); i < n; i += gridDim.x * blockDim.x) sum += in[index[i]];
    atomicAdd(total, sum);
}

// CHECK:      gpupart::register_loose_accesses((const void*)::summed_by_block, {
// CHECK:      gpupart::register_inspector(
// CHECK:        Access::read, 4}},
// CHECK-NEXT:   false,
// CHECK:      gpupart::register_passes((const void*)::summed_by_block,
__global__ void summed_by_block(const int* index, const int* in, int* total, int n) {
    int sum = 0;
    for (int i = thread(); i < n; i += gridDim.x * blockDim.x) sum += in[index[i] + blockIdx.x];
    atomicAdd(total, sum);
}

// CHECK:      gpupart::register_loose_accesses((const void*)::summed_by_turn, {
// CHECK:      gpupart::register_inspector(
// CHECK:        Access::read, 4}},
// CHECK-NEXT:   false,
// CHECK:      gpupart::register_passes((const void*)::summed_by_turn,
__global__ void summed_by_turn(const int* index, const int* in, int* total, int n) {
    int sum = 0, turn = 0;
    for (int i = thread(); i < n; i += gridDim.x * blockDim.x) sum += in[index[i] + turn++];
    atomicAdd(total, sum);
}

struct Graph {
    const int* targets;
    int count;
};
__constant__ int shifts[8];

// A stored pointer is an array like any other, and its container holds a value that is loaded.
// CHECK:      gpupart::register_loose_accesses((const void*)::stored, {
// CHECK:      gpupart::register_inspector(
// CHECK-NEXT:   (const void*)stored_gpupart_inspector,
// CHECK-NEXT:   {},
// CHECK-NEXT:   {0, 1, 2},
// CHECK-NEXT:   {{[{][{]}}3, gpupart::Access::write, 8}},
// CHECK:      gpupart::keep_as_fallback((const void*)::stored);
// CHECK:      gpupart::register_loose_accesses((const void*)::stored, {
// CHECK:      gpupart::register_inspector(
// CHECK-NEXT:   (const void*)stored_gpupart_inspector,
__global__ void stored(const Graph* graph, double* out) {
    out[graph->count - graph->targets[thread()] + shifts[threadIdx.x % 8]] = 1;
}

#if __CUDA_ARCH__ >= 800
constexpr int gap = 2;
#else
constexpr int gap = 1;
#endif

// No one inspector is right for both architectures.
// CHECK:      gpupart::register_loose_accesses((const void*)::differs, {
__global__ void differs(const int* index, int* out) { out[index[thread()] + gap] = 1; }

// A write through a pointer that is not followed could change the index array.
// CHECK:      gpupart::register_loose_accesses((const void*)::hidden_write, {
__global__ void hidden_write(const int* index, const int* in, int* const* places) {
    *places[thread()] = in[index[thread()]];
}
