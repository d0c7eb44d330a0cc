// Small programs in one file, each run in a process of its own.
//
//   PROGRAM            runs every scenario, and the mended twin of every fault
//   PROGRAM planted    runs every fault, and requires that the simulator stops it
//   PROGRAM [planted] NAME...
//
// Without `planted`, they also run on a real machine, where GPUs that are missing are stood in for
// by those that exist.
#pragma once

#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

struct Scenario {
    const char* name;
    void (*body)();
    bool has_fault;
};

inline std::vector<Scenario> scenarios;
inline bool planted = false;
inline bool failed = false;

constexpr int violation_status = 70, skipped_status = 77;

inline bool enrol(Scenario scenario) noexcept {
    scenarios.push_back(scenario);
    return true;
}

#define DEFINE_SCENARIO(name, has_fault)                              \
    static void name();                                               \
    static const bool name##_known = enrol({#name, name, has_fault}); \
    static void name()
#define SCENARIO(name) DEFINE_SCENARIO(name, false)
/// The body makes its mistake if `planted` is set.
#define FAULT(name) DEFINE_SCENARIO(name, true)

inline void expect_equal(long long got, long long wanted, const char* text, int line) {
    if (got == wanted) return;
    std::printf("line %d: %s is %lld, not %lld\n", line, text, got, wanted);
    failed = true;
}

#define EXPECT_EQ(got, wanted) expect_equal((long long)(got), (long long)(wanted), #got, __LINE__)
#define EXPECT(condition) expect_equal(bool(condition), true, #condition, __LINE__)
#define OK(...) expect_equal((__VA_ARGS__), cudaSuccess, #__VA_ARGS__, __LINE__)
/// The call must fail so, and leave that as the last error.
#define FAILS(call, error) (EXPECT_EQ(call, error), EXPECT_EQ(cudaGetLastError(), error))

inline int gpu_count() {
    int count = 0;
    OK(cudaGetDeviceCount(&count));
    return count;
}

inline int gpu(int number) { return number % gpu_count(); }
inline void use(int number) { OK(cudaSetDevice(gpu(number))); }

inline void needs_gpus(int count) {
    if (gpu_count() < count) std::exit(skipped_status);
}

inline void needs_simulator() {
#ifdef __NVCC__
    std::exit(skipped_status);
#endif
}

/// Sets GPUPART_SIM_NAME. Must come before the first CUDA call.
inline void simulate(const std::string& name, const char* value) {
    needs_simulator();
    setenv(("GPUPART_SIM_" + name).c_str(), value, 1);
}

/// These make the GPU current.
template <typename T = int>
T* allocate_on(int number, size_t count) {
    T* pointer = nullptr;
    use(number);
    OK(cudaMalloc(&pointer, count * sizeof(T)));
    return pointer;
}

inline cudaStream_t stream_on(int number, unsigned flags = cudaStreamNonBlocking) {
    cudaStream_t stream = nullptr;
    use(number);
    OK(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

inline cudaEvent_t event_on(int number) {
    cudaEvent_t event = nullptr;
    use(number);
    OK(cudaEventCreate(&event));
    return event;
}

inline void synchronize_all() {
    for (int number = gpu_count(); number-- > 0;) {
        use(number);
        OK(cudaDeviceSynchronize());
    }
}

/// Waits for all GPUs first.
template <typename T>
std::vector<T> fetch(const T* device, size_t count) {
    std::vector<T> host(count);
    synchronize_all();
    OK(cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
}

template <typename T>
bool holds_only(const T* device, size_t count, T value) {
    return fetch(device, count) == std::vector<T>(count, value);
}

inline int run_apart(const Scenario& scenario) {
    std::printf("== %s\n", scenario.name);
    std::fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        dup2(STDOUT_FILENO, STDERR_FILENO);
        scenario.body();
        std::exit(failed ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

inline int run_scenarios(int argc, char** argv) {
    std::vector<std::string> names(argv + 1, argv + argc);
    planted = !names.empty() && names.front() == "planted";
    if (planted) names.erase(names.begin());
    int wrong = 0, ran = 0;
    for (const Scenario& scenario : scenarios) {
        if (planted && !scenario.has_fault) continue;
        if (!names.empty() && std::count(names.begin(), names.end(), scenario.name) == 0) continue;
        int status = run_apart(scenario);
#ifdef __NVCC__
        if (status == skipped_status) {
            std::puts("skipped");
            continue;
        }
#endif
        ++ran;
        if (status == (planted ? violation_status : EXIT_SUCCESS)) continue;
        std::printf("FAILED: %s exits with %d\n", scenario.name, status);
        ++wrong;
    }
    std::printf("%d ran, %d failed\n", ran, wrong);
    return ran > 0 && wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
