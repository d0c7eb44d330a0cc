// Launches become calls of the runtime that carry their places, and mean what they meant.
//
// RUN: gpupart %s -o %t.cu -- --extended-lambda 2> /dev/null
// RUN: grep -v '//' %t.cu | FileCheck %s --check-prefix=TEXT
// RUN: nvcc --extended-lambda -std=c++14 -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror -I%build/include -c %t.cu -o %t.o
// RUN: gpupart-nvcc --sim --extended-lambda --strict %s -o %t
// RUN: env GPUPART_SIM_GPUS=2 GPUPART_SPLIT=always GPUPART_STATS=- GPUPART_TRACE=%t.json GPUPART_REPORT=%t.html %t 2>&1 | FileCheck %s --check-prefix=STATS
// RUN: FileCheck %s --check-prefix=TRACE < %t.json
// RUN: FileCheck %s --check-prefix=REPORT < %t.html
// RUN: env GPUPART_SIM_GPUS=2 GPUPART_SPLIT=always GPUPART_STATS=%t.json %t
// RUN: FileCheck %s --check-prefix=JSON < %t.json
// RUN: %if gpu %{ gpupart-nvcc --extended-lambda -std=c++14 --strict %s -o %t && env GPUPART_DEVICES=2 GPUPART_SPLIT=always GPUPART_STATS=- %t 2>&1 | FileCheck %s --check-prefix=STATS %}

#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int blocks = 4, threads = 32, length = blocks * threads;

struct Pair {
    int first, second;
};

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void set(int* out, int value) { out[thread()] = value; }
__global__ void set_sum(int* out, const int* unused, Pair pair) {
    out[thread()] = unused ? 0 : pair.first + pair.second;
}
__global__ void set_default(int* out, int value = 7) { out[thread()] = value; }
__global__ void overloaded(int* out, int) { out[thread()] = 1; }
__global__ void overloaded(int* out, double) { out[thread()] = 2; }
template <int Tens, int Ones, typename T = char>
__global__ void set_size(int* out, T) {
    out[thread()] = 100 * sizeof(T) + 10 * Tens + Ones;
}
template <typename Body>
__global__ void each(Body body) {
    body(thread());
}
__global__ void stays_whole(int* out) {
    do out[thread()] = atomicAdd(out + length, 0);
    while (out[thread()] == -1);
}
__global__ void by_macro(int* out) { out[thread()] = 9; }

#define LAUNCH(kernel) kernel<<<blocks, threads>>>(out)
#define QUOTED(...) (__VA_ARGS__, std::string(#__VA_ARGS__))
#define REQUIRE(condition) ((condition) ? void() : (std::puts(#condition), std::exit(1)))

static int* out;
static std::string order;

static int last() {
    int value = 0;
    REQUIRE(cudaGetLastError() == cudaSuccess);
    cudaMemcpy(&value, out + length - 1, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

static int noted(char letter, int value) {
    order += letter;
    return value;
}

static int launch_inside() {
    // TEXT: gpupart::launch("{{.*}}launches.cu:[[#@LINE+1]]", set, blocks, threads)(out, 20);
    set<<<blocks, threads>>>(out, 20);
    return last();
}

template <typename T>
void from_template(T value) {
    // TEXT: GPUPART_LAUNCH("{{.*}}", overloaded)(blocks, threads)(out, value);
    overloaded<<<blocks, threads>>>(out, value);
}

// STATS-DAG: launched at {{.*}}launches.cu:[[#@LINE-10]]: 1 launch, 1 split, {{.*}} moved
// TRACE: "name":"set",{{.*}},"site":"{{.*}}launches.cu:[[#@LINE-11]]"
// REPORT: Launched at <code>{{.*}}launches.cu:[[#@LINE-12]]</code>: 1 launch, 1 split
// JSON: "name": "set",
// JSON: "sites": [
// JSON-NEXT: {
// JSON-NEXT: "place": "{{.*}}launches.cu:[[#@LINE-16]]",
// JSON-NEXT: "launches": 1,
// JSON-NEXT: "split_launches": 1,

static void convert_and_evaluate_arguments() {
    // STATS-DAG: launched at {{.*}}launches.cu:[[#@LINE+1]]: 1 launch, 1 split
    set<<<blocks, threads>>>(out, launch_inside() + 1.9);
    REQUIRE(last() == 21);
    set<<<noted('c', blocks), noted('c', threads)>>>(out, noted('a', 3));
    REQUIRE(last() == 3 && order == "cca");
    // TEXT: gpupart::launch("{{.*}}", set_sum, {blocks, 1}, threads, 0, 0)(out, NULL, {1, 3});
    set_sum<<<{blocks, 1}, threads, 0, 0>>>(out, NULL, {1, 3});
    REQUIRE(last() == 4);
    // clang-format off
    // TEXT: gpupart::launch("{{.*}}", set , blocks,
    set << <blocks,
        threads >> > (out, __LINE__);
    // clang-format on
    REQUIRE(last() == __LINE__ - 2);
}

static void choose_kernels(bool yes) {
    from_template(1);
    REQUIRE(last() == 1);
    from_template(1.0);
    REQUIRE(last() == 2);
    // TEXT: GPUPART_LAUNCH("{{.*}}", set_default)(blocks, threads)(out);
    set_default<<<blocks, threads>>>(out);
    REQUIRE(last() == 7);
    // TEXT: GPUPART_LAUNCH("{{.*}}", set_size<1, 2>)(blocks, threads)(out, 0.0);
    set_size<1, 2><<<blocks, threads>>>(out, 0.0);
    REQUIRE(last() == 812);
    // TEXT: gpupart::launch("{{.*}}", set_size<1, 2, short>, blocks, threads)(out, 0);
    set_size<1, 2, short><<<blocks, threads>>>(out, 0);
    REQUIRE(last() == 212);
    yes ? overloaded<<<blocks, threads>>>(out, 0) : overloaded<<<blocks, threads>>>(out, 0.0);
    REQUIRE(last() == 1);
    void (*const pointer)(int*, int) = set;
    pointer<<<blocks, threads>>>(out, 5);
    REQUIRE(last() == 5);
    int* const values = out;
    // STATS-DAG: each<(lambda at {{.*}}launches.cu:[[#@LINE+1]]:
    each<<<blocks, threads>>>([=] __device__(int i) { values[i] = 6; });
    REQUIRE(last() == 6);
}

#if __cplusplus >= 201703L
template <typename... Values>
void in_fold(Values... values) {
    // TEXT: ((GPUPART_LAUNCH("{{.*}}", overloaded)(blocks, threads)(out, values)), ...);
    (overloaded<<<blocks, threads>>>(out, values), ...);
}
template void in_fold(int, double);
#endif

static void leave_launches_to_the_linker() {
    // TEXT: stays_whole<<<blocks, threads>>>(out);
    // STATS-DAG: launched at launches.cu:[[#@LINE+1]]{{$}}
    stays_whole<<<blocks, threads>>>(out);
    // STATS-DAG: launched at launches.cu:[[#@LINE+1]]: 1 launch, 1 split
    LAUNCH(by_macro);
    REQUIRE(last() == 9);
    REQUIRE(QUOTED(by_macro<<<blocks, threads>>>(out)) == "by_macro<<<blocks, threads>>>(out)");
}

int main(int argc, char**) {
    cudaMalloc(&out, (length + 1) * sizeof(int));
    cudaMemset(out, 0, (length + 1) * sizeof(int));
    convert_and_evaluate_arguments();
    choose_kernels(argc == 1);
    leave_launches_to_the_linker();
}
