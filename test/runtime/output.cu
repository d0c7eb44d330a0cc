// What split kernels print appears once, in the order of the launches, by the next synchronisation.
//
// RUN: gpupart-nvcc --sim -std=c++17 %s -o %t
// RUN: %python -m runtime.check %s %t
//
// DEFINE: %{run} = env GPUPART_SIM_GPUS=4 GPUPART_SPLIT=always
// RUN: %{run} %t unawaited | FileCheck %s --check-prefix=ONCE --implicit-check-not=cell
// RUN: %{run} GPUPART_CHECK=1 %t unawaited 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ONCE --implicit-check-not=cell
// ONCE: cell 999
// RUN: %{run} %t failed_assertion 2>&1 | FileCheck %s --implicit-check-not=Assertion
// CHECK: Assertion `i != bad` failed
// CHECK: reported
#undef NDEBUG
#include <unistd.h>

#include <cassert>
#include <string>

#include "Inputs/scenarios.h"

/// Takes over standard output while it lives.
class Transcript {
public:
    Transcript() { REQUIRE(file_ && terminal_ >= 0 && dup2(fileno(file_), STDOUT_FILENO) >= 0); }
    ~Transcript() {
        std::fflush(stdout);
        dup2(terminal_, STDOUT_FILENO);
    }

    /// What has appeared since the last call.
    std::string news() {
        std::fflush(stdout);
        std::string text;
        char part[4096];
        for (ssize_t size; (size = pread(fileno(file_), part, sizeof part, read_)) > 0;
             read_ += size)
            text.append(part, size);
        return text;
    }

private:
    std::FILE* file_ = std::tmpfile();
    int terminal_ = dup(STDOUT_FILENO);
    off_t read_ = 0;
};

__global__ void probe(int* a, int cell) {
    const int i = thread_index();
    if (i < n) a[i]++;
    if (i == cell) printf("%s %d\n", i % 2 ? "cell" : "even cell", i);
}

__global__ void announce() { printf("alone\n"); }

// SCENARIO every_wait: split probe
void every_wait() {
    int* a = seeded();
    cudaStream_t stream = new_stream(cudaStreamDefault);
    cudaEvent_t event = new_event();
    Transcript transcript;
    const auto appears_by = [&](auto wait) {
        probe<<<blocks, threads, 0, stream>>>(a, 999);
        OK(wait());
        return transcript.news() == "cell 999\n";
    };
    REQUIRE(appears_by(cudaDeviceSynchronize));
    REQUIRE(appears_by([&] { return cudaStreamSynchronize(stream); }));
    REQUIRE(appears_by([&] {
        OK(cudaEventRecord(event, stream));
        return cudaEventSynchronize(event);
    }));
    int first = 0;  // Only home has a part in this copy.
    REQUIRE(
        appears_by([&] { return cudaMemcpy(&first, a, sizeof first, cudaMemcpyDeviceToHost); }));

    probe<<<blocks, threads, 0, stream>>>(a, 999);
    const auto call_back = [](cudaStream_t, cudaError_t, void*) { std::puts("callback"); };
    OK(cudaStreamAddCallback(stream, call_back, nullptr, 0));
    OK(cudaStreamSynchronize(stream));
    REQUIRE(transcript.news() == "cell 999\ncallback\n");

    probe<<<blocks, threads, 0, stream>>>(a, 999);
    OK(cudaLaunchHostFunc(stream, [](void*) { std::puts("function"); }, nullptr));
    OK(cudaStreamSynchronize(stream));
    REQUIRE(transcript.news() == "cell 999\nfunction\n");
    REQUIRE(appears_by(cudaDeviceReset));
}

// SCENARIO order_of_launches: split probe
void order_of_launches() {
    int* a = seeded();
    Transcript transcript;
    probe<<<blocks, threads>>>(a, 999);
    probe<<<blocks, threads>>>(a, 1);
    probe<<<blocks, threads>>>(a, 601);
    announce<<<1, 1>>>();
    probe<<<blocks, threads>>>(a, 300);
    OK(cudaDeviceSynchronize());
    REQUIRE(transcript.news() == "cell 999\ncell 1\ncell 601\nalone\neven cell 300\n");
}

__global__ void chatter(int width) {
    if (blockIdx.x == blocks - 1)
        for (int line = 0; line < 150; line++) printf("%*d\n", width, line);
}

// The last GPU prints more than its buffer would hold by default.
// SCENARIO larger_buffer: split chatter; simulated; with SIM_PEER=on
void larger_buffer() {
    OK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20));
    Transcript transcript;
    chatter<<<blocks, threads>>>(999);
    OK(cudaDeviceSynchronize());
    REQUIRE(transcript.news().size() == size_t(threads) * 150 * 1000);
}

__global__ void show_address(const int* a) {
    if (thread_index() == n - 1) printf("%p\n", a);
}

__global__ void show_text(const char* text) {
    if (thread_index() == n - 1) printf("%s\n", text);
}

// SCENARIO addresses: peers; split show_address
// SCENARIO addresses: with VIEW=0; home show_address: used as a number;
//   home show_text: may read a string
void addresses() {
    int* a = spread();
    const char* text = upload(std::vector<char>{'h', 'i', 0});
    Transcript transcript;
    show_address<<<blocks, threads>>>(a);
    show_text<<<blocks, threads>>>(text);
    OK(cudaDeviceSynchronize());
    char expected[32];
    std::snprintf(expected, sizeof expected, "%p\nhi\n", static_cast<void*>(a));
    REQUIRE(transcript.news() == expected);
}

__global__ void probe_in_loop(int* a, int cell) {
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x)
        if (a[i]++ < 0 || i == cell) printf("cell %d\n", i);
}

__global__ void greet_before_loop(int* a) {
    if (threadIdx.x == 0) printf("block\n");
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) a[i]++;
}

// SCENARIO strided_loops: split probe_in_loop greet_before_loop; fetched:probe_in_loop <= 744 * 4
void strided_loops() {
    int* a = seeded();
    Transcript transcript;
    probe_in_loop<<<1, threads>>>(a, 999);
    greet_before_loop<<<2, threads>>>(a);
    OK(cudaDeviceSynchronize());
    REQUIRE(transcript.news() == "cell 999\nblock\nblock\n");
}

// SCENARIO unawaited: split probe
void unawaited() {
    probe<<<blocks, threads>>>(seeded(), 999);
    std::puts("ok");
    std::exit(0);
}

__global__ void insist(int* a, int bad) {
    const int i = thread_index();
    assert(i != bad);
    if (i < n) a[i]++;
}

// SCENARIO failed_assertion: split insist
void failed_assertion() {
    insist<<<blocks, threads>>>(seeded(), 999);
    REQUIRE(cudaDeviceSynchronize() == cudaErrorAssert);
    std::fputs("reported\n", stderr);
    std::puts("ok");
    std::exit(0);
}

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {SCENARIO(every_wait), SCENARIO(order_of_launches), SCENARIO(larger_buffer),
                         SCENARIO(addresses), SCENARIO(strided_loops), SCENARIO(unawaited),
                         SCENARIO(failed_assertion)});
}
