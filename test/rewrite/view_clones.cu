// The clones for the shared view compute what their originals do. The simulator stops a run in which
// GPUs meet at an atomic or a fence of a narrower scope.
//
// RUN: gpupart-nvcc --sim --strict %s -o %t
// RUN: env GPUPART_SPLIT=always GPUPART_SIM_LINK=nvlink GPUPART_STATS=- %t 2>&1 | FileCheck %s
// RUN: env GPUPART_SPLIT=always GPUPART_SIM_PEER=off %t
// CHECK-DAG: {{ 1 +1 +[0-9]+ +}}recursive
// CHECK-DAG: {{ 1 +1 +[0-9]+ +}}last_block
// CHECK-DAG: {{ 1 +1 +[0-9]+ +}}whole_grid
// CHECK-DAG: {{ 8 +8 +[0-9]+ +}}with_stack
// CHECK-DAG: {{ 8 +8 +[0-9]+ +}}with_calls
#include <algorithm>
#include <vector>

#define I int(blockIdx.x * blockDim.x + threadIdx.x)

constexpr int blocks = 8, threads = 32, n = blocks * threads, node_count = 15;

__device__ void descend(int* sum, int depth) {
    if (depth == 3) atomicAdd(sum, int(blockIdx.x));
    for (int k = 0; depth < 3 && k < 2; k++) descend(sum, depth + 1);
}

__global__ void recursive(int* sum) { descend(sum, 0); }

__device__ unsigned retired;

#define PUBLISH(place, value) ((place) = (value), __threadfence())
__global__ void last_block(volatile int* sums, int* total) {
    if (threadIdx.x != 0) return;
    PUBLISH(sums[blockIdx.x], blockIdx.x + 1);
    if (atomicInc(&retired, gridDim.x - 1) != gridDim.x - 1) return;
    __threadfence();
    for (unsigned block = 0; block < gridDim.x; block++) *total += sums[block];
}

__device__ int ticket(int* tail) { return atomicAdd(tail, 1); }

__global__ void whole_grid(int* tail, int* queue) { queue[ticket(tail)] = ::blockIdx.x; }

struct Node {
    int value;
    const Node* children[2];
};

__global__ void with_stack(const Node* root, int* out) {
    const Node* stack[node_count];
    int top = 0, sum = I;
    for (stack[top++] = root; top > 0;) {
        const Node* node = stack[--top];
        sum += node->value;
        for (const Node* child : node->children)
            if (child) stack[top++] = child;
    }
    out[I] = sum;
}

__device__ int weight(const Node* node) {
    return node ? node->value + weight(node->children[0]) + weight(node->children[1]) : 0;
}

__global__ void with_calls(const Node* root, int* out) { out[I] = I + weight(root); }

static int* zeros() {
    int* array;
    cudaMalloc(&array, n * sizeof(int));
    cudaMemset(array, 0, n * sizeof(int));
    return array;
}

static std::vector<int> download(const int* array) {
    std::vector<int> values(n);
    cudaMemcpy(values.data(), array, n * sizeof(int), cudaMemcpyDeviceToHost);
    return values;
}

int main() {
    int *sum = zeros(), *total = zeros(), *queue = zeros();
    recursive<<<blocks, threads>>>(sum);
    if (download(sum)[0] != 8 * threads * blocks * (blocks - 1) / 2) return 1;
    last_block<<<blocks, threads>>>(zeros(), total);
    if (download(total)[0] != blocks * (blocks + 1) / 2) return 2;
    whole_grid<<<blocks, threads>>>(zeros(), queue);
    std::vector<int> entries = download(queue);
    std::sort(entries.begin(), entries.end());
    for (int i = 0; i < n; i++)
        if (entries[i] != i / threads) return 3;

    Node nodes[node_count] = {}, *root;
    cudaMalloc(&root, sizeof nodes);
    for (int k = 0; k < node_count; k++) nodes[k].value = k;
    for (int k = 1; k < node_count; k++) nodes[(k - 1) / 2].children[k % 2] = root + k;
    cudaMemcpy(root, nodes, sizeof nodes, cudaMemcpyHostToDevice);
    for (const auto kernel : {with_stack, with_calls}) {
        for (int step = 0; step < 8; step++) {
            int* out = zeros();
            kernel<<<blocks, threads>>>(root, out);
            const std::vector<int> sums = download(out);
            for (int i = 0; i < n; i++)
                if (sums[i] != i + node_count * (node_count - 1) / 2) return 4;
        }
    }
}
