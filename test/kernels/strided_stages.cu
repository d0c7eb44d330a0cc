// Kernels with more than one grid-stride loop, or with a test of the block outside it. Each is
// launched with one block, so it splits only if its loops are cut into contiguous parts. Those that
// are told to stay home have arguments under which that would change the result.
//
// RUN: gpupart %s -o %t.cu
// RUN: gpupart-simcc -Wall -Wextra -Werror -I%build/include -c %t.cu -o %t.o
// RUN: gpupart-nvcc --sim --strict %t.o -o %t
// DEFINE: %{split} = --split returns_early in_helper two_lengths either phases behind downwards tail_loop tail_test bookkeeping atomics 'copies<0>' 'limited<0>'
// DEFINE: %{home} = --home ahead backwards long_tail checks_last 'copies<1>' 'limited<1>'
// RUN: %check-runs --devices 2 5 %{split} %{home} -- %t
// RUN: %if gpu %{ gpupart-nvcc --strict %s -o %t && %check-runs --gpu --devices 2 5 %{split} %{home} -- %t %}

#include <cstdio>
#include <vector>

#define FIRST int(blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS int(gridDim.x * blockDim.x)
// NOLINTBEGIN(bugprone-macro-parentheses): this macro declares its first argument.
#define STRIDE(i, begin, end) for (int i = (begin) + FIRST; i < (end); i += THREADS)
// NOLINTEND(bugprone-macro-parentheses)

constexpr int size = 1003, pitch = 1024, block_size = 16;

__global__ void returns_early(unsigned* a, const unsigned* factor, int n) {
    int i = FIRST;
    if (i >= n) return;
    const unsigned by = *factor;
    for (; i < n; i += THREADS) a[i] = a[i] * by + 1;
}

__device__ void add_index(unsigned* a, size_t n) {
    const size_t start = size_t{blockIdx.x} * blockDim.x;
    if (start >= n) return;
    for (size_t i = start + threadIdx.x; i < n; i += size_t{gridDim.x} * blockDim.x) a[i] += i;
}

__global__ void in_helper(unsigned* a, size_t n) { add_index(a, n); }

// With a low limit the last threads skip all their iterations.
template <int>
__global__ void limited(unsigned* a, int limit, int n) {
    if (FIRST < limit) STRIDE(i, 0, n) a[i] += 7;
}

__global__ void two_lengths(unsigned* a, unsigned* b, int m, int n) {
    STRIDE(i, 0, m) a[i] += 3;
    STRIDE(i, 0, n) b[i] ^= i;
}

__global__ void either(unsigned* a, int m, int n) {
    if (m > 0)
        STRIDE(i, 0, m) a[i] += 1;
    else
        STRIDE(i, 0, n) a[i] += 2;
}

__global__ void phases(unsigned* a, unsigned* b, int n) {
    STRIDE(i, 0, n) a[i] = 5 * a[i] + b[i];
    STRIDE(i, 0, n) b[i] += a[i];
}

// The second loop reads what another part of the array holds, or what the first has yet to write.
__global__ void behind(unsigned* a, unsigned* b, int n) {
    STRIDE(i, 0, n) a[pitch + i] += i;
    STRIDE(i, 0, n) b[i] += a[i];
}

__global__ void ahead(unsigned* a, unsigned* b, int n) {
    STRIDE(i, 0, n) a[i] += i;
    STRIDE(i, 0, n - block_size) b[i] += a[i + block_size];
}

__global__ void downwards(unsigned* a, unsigned* b, int n) {
    STRIDE(i, 0, n) a[n - 1 - i] += i;
    STRIDE(i, 0, n) b[i] += a[n - 1 - i];
}

__global__ void backwards(unsigned* a, unsigned* b, int n) {
    STRIDE(i, 0, n) a[i] += i;
    STRIDE(i, 0, n) b[i] += a[n - 1 - i];
}

template <int>
__global__ void copies(unsigned* a, unsigned* b, const unsigned* c, int m, int n) {
    STRIDE(i, 0, n) a[i] += 11;
    STRIDE(i, 0, m) b[i] += c[i];
}

__device__ void double_vectors(unsigned* a, int n) {
    STRIDE(i, 0, n / 4) {
        uint4& four = reinterpret_cast<uint4*>(a)[i];
        four = {2 * four.x + 1, 2 * four.y, 2 * four.z, 2 * four.w};
    }
}

__global__ void tail_loop(unsigned* a, int n) {
    double_vectors(a, n);
    STRIDE(i, n / 4 * 4, n) a[i] *= 3;
}

__global__ void tail_test(unsigned* a, int n) {
    double_vectors(a, n);
    const int i = n / 4 * 4 + FIRST;
    if (i >= n) return;
    a[i] *= 3;
}

// More blocks would reach more of this tail.
__global__ void long_tail(unsigned* a, unsigned* b, int n) {
    STRIDE(i, 0, n) a[i] += 1;
    if (FIRST < n) b[FIRST] += 1;
}

__global__ void bookkeeping(unsigned* a, unsigned* steps, int n) {
    if (blockIdx.x == 0 && threadIdx.x == 0) steps[0]++;
    STRIDE(i, 0, n) a[i] += 1;
    if (FIRST == 0)
        for (int k = 1; k < n % 7; k++) steps[k] += k;
}

// The first thread reads what its own second iteration wrote.
__global__ void checks_last(unsigned* a, unsigned* seen, int n) {
    STRIDE(i, 0, n) a[i] += 1;
    if (FIRST == 0) *seen += a[block_size];
}

__global__ void atomics(unsigned* total, const unsigned* a, const unsigned* b, int n) {
    STRIDE(i, 0, n) atomicAdd(total, a[i]);
    STRIDE(i, 0, n / 2) atomicAdd(total, b[i]);
}

int main() {
    std::vector<unsigned> host(size_t{3} * pitch);
    for (size_t i = 0; i < host.size(); i++) host[i] = i * 37 % 101 + 1;
    const size_t bytes = host.size() * sizeof(unsigned);
    unsigned* a = nullptr;
    cudaMalloc(&a, bytes);
    cudaMemcpy(a, host.data(), bytes, cudaMemcpyHostToDevice);
    unsigned *b = a + pitch, *c = b + pitch;

    returns_early<<<1, block_size>>>(a, c, size);
    in_helper<<<1, block_size>>>(a, size);
    limited<0><<<1, block_size>>>(a, size, size);
    limited<1><<<1, block_size>>>(a, 5, size);
    two_lengths<<<1, block_size>>>(a, b, size / 3, size);
    two_lengths<<<1, block_size>>>(a, b, size, 0);
    either<<<1, block_size>>>(a, size / 2, size);
    either<<<1, block_size>>>(a, 0, size);
    phases<<<1, block_size>>>(a, b, size);
    behind<<<1, block_size>>>(a, c, size);
    ahead<<<1, block_size>>>(a, b, size);
    downwards<<<1, block_size>>>(a, b, size);
    backwards<<<1, 1>>>(a, b, size);
    copies<0><<<1, block_size>>>(a, b, c, size, size);
    copies<1><<<1, block_size>>>(a, b, a + block_size, block_size, size);
    tail_loop<<<1, block_size>>>(a, size);
    tail_test<<<1, block_size>>>(b, size);
    long_tail<<<1, block_size>>>(a, b, size);
    bookkeeping<<<1, block_size>>>(a, c, size);
    checks_last<<<1, block_size>>>(a, c, size);
    atomics<<<1, block_size>>>(c, a, b, size);
    // With several blocks, and with more than there is work for.
    for (const int blocks : {3, 100}) {
        returns_early<<<blocks, block_size>>>(a, c, size);
        phases<<<blocks, block_size>>>(a, b, size);
        tail_test<<<blocks, block_size>>>(b, size);
        bookkeeping<<<blocks, block_size>>>(a, c, size);
    }

    cudaMemcpy(host.data(), a, bytes, cudaMemcpyDeviceToHost);
    for (const unsigned value : host) std::printf("%u\n", value);
    return cudaGetLastError();
}
