// C++ in device code, variables, printf and the math library.
//
// RUN: %alone
// RUN: %t | FileCheck %s

#include <cmath>

#include "Inputs/agree.h"

struct Shape {
    __device__ virtual ~Shape() {}
    __device__ virtual int corners() const = 0;
};

struct Polygon : Shape {
    __device__ explicit Polygon(int sides) : sides(sides) {}
    __device__ int corners() const override { return sides; }
    int sides;
};

__device__ __noinline__ int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__device__ int twice(int n) { return 2 * n; }
__device__ int (*functions[])(int) = {fibonacci, twice};

__global__ void calls() {
    int t = threadIdx.x;
    AGREE(functions[t % 2](10), t % 2 == 0 ? 55 : 20);
    Shape* shape = new Polygon(t);
    AGREE(shape->corners(), t);
    delete shape;
    int* list = new int[t + 1]();
    AGREE(list[t], 0);
    delete[] list;
    int local[8];
    for (int i = 0; i < 8; ++i) local[(i + t) % 8] = i;
    AGREE([&] { return local[t % 8]; }(), 0);
}

SCENARIO(recursion_virtual_calls_and_the_heap) {
    calls<<<2, 8>>>();
    expect_agreement();
}

struct alignas(32) Mixed {
    char tag;
    double values[40];
    short tail;
};

__global__ void take(bool flag, Mixed mixed, char small, const __grid_constant__ Mixed fixed,
                     __int128 wide, float3 vector) {
    mixed.values[threadIdx.x] += 1;  // Each thread has a copy of its own.
    AGREE(mixed.values[0] + mixed.values[1], 4.0);
    AGREE(flag && small == -3 && mixed.tail == 9 && fixed.values[1] == 2, true);
    AGREE(int(wide >> 100) + vector.z, 8.0F);
}

SCENARIO(arguments_of_every_shape) {
    Mixed mixed{'a', {1, 2}, 9};
    take<<<1, 2>>>(true, mixed, -3, mixed, __int128(5) << 100, make_float3(1, 2, 3));
    expect_agreement();
}

__constant__ int table[4] = {1, 2, 3, 4};
__device__ int target = 7;
__device__ int* pointer = &target;
__managed__ int shared_with_host = 2;

__global__ void use_variables() {
    static int launches;
    constexpr int primes[] = {2, 3, 5, 7};
    AGREE(table[threadIdx.x + 1] * primes[threadIdx.x + 3], 70);
    *pointer += ++launches;
    shared_with_host *= 3;
}

SCENARIO(variables) {
    int value = 10;
    OK(cudaMemcpyToSymbol(table, &value, sizeof value, sizeof value));
    use_variables<<<1, 1>>>();
    use_variables<<<1, 1>>>();
    expect_agreement();
    OK(cudaMemcpyFromSymbol(&value, target, sizeof value));
    EXPECT_EQ(value, 10);
    EXPECT_EQ(shared_with_host, 18);
}

__global__ void print(const char* text) {
    printf("%d|%5.2f|%-4s|%c|%llx|%s|%%|%e\n", -1, 2.5F, "ab", 'z', 1ULL << 40, text, 1e-3);
}

// CHECK-LABEL: == output_comes_at_the_next_synchronisation
// CHECK-NEXT: before
// CHECK-NEXT: -1| 2.50|ab  |z|10000000000|far|%|1.000000e-03
// CHECK-NEXT: after
SCENARIO(output_comes_at_the_next_synchronisation) {
    char* text = allocate_on<char>(0, 4);
    OK(cudaMemcpy(text, "far", 4, cudaMemcpyHostToDevice));
    print<<<1, 1>>>(text);
    std::puts("before");
    OK(cudaDeviceSynchronize());
    std::puts("after");
}

// clang-format off
#define STANDARD(F) \
    F(sin) F(cos) F(tan) F(asin) F(acos) F(atan) F(sinh) F(cosh) F(tanh) F(asinh) F(atanh) F(exp) \
    F(exp2) F(expm1) F(log) F(log2) F(log10) F(log1p) F(cbrt) F(erf) F(erfc) F(tgamma)
#define OTHERS(F) \
    F(pow(x, 2.7), std::pow(x, 2.7)) F(atan2(x, -1.0), std::atan2(x, -1.0)) \
    F(hypot(x, 2.0), std::hypot(x, 2.0)) F(rsqrt(x), 1 / std::sqrt(x)) \
    F(normcdf(x), std::erfc(-x / std::sqrt(2.0)) / 2) F(erf(erfinv(x)), x) F(j0(x), j0(x)) \
    F(sinpi(x), std::sin(M_PI * x))
#define QUICK(F) \
    F(powf(x, 2.5F), std::pow(x, 2.5)) F(rsqrtf(x), 1 / std::sqrt(x)) F(__expf(x), std::exp(x)) \
    F(__sinf(x), std::sin(x)) F(__logf(x), std::log(x)) F(__fdividef(1, x), 1 / x)
// clang-format on

__global__ void evaluate(double x, double* next) {
#define ON_DEVICE(value, wanted) *next++ = value;
#define BOTH_ON_DEVICE(name) ON_DEVICE(name(x), ) ON_DEVICE(name##f(float(x)), )
    STANDARD(BOTH_ON_DEVICE) OTHERS(ON_DEVICE) QUICK(ON_DEVICE)
}

static void expect_near(const char* name, double got, double wanted, double tolerance) {
    if (std::abs(got - wanted) <= tolerance * std::abs(wanted)) return;
    std::printf("%s is %.17g, not %.17g\n", name, got, wanted);
    failed = true;
}

SCENARIO(the_math_library) {
    constexpr size_t room = 100;
    auto* results = zeros<double>(room);
    for (double x : {0.125, 0.4375, 0.875}) {
        evaluate<<<1, 1>>>(x, results);
        std::vector<double> got = fetch(results, room);
        const double* next = got.data();
#define AS_DOUBLE(value, wanted) expect_near(#value, *next++, wanted, 1e-14);
#define AS_FLOAT(value, wanted) expect_near(#value, *next++, wanted, 5e-6);
#define AS_BOTH(name) AS_DOUBLE(name, std::name(x)) AS_FLOAT(name##f, std::name(x))
        STANDARD(AS_BOTH) OTHERS(AS_DOUBLE) QUICK(AS_FLOAT)
    }
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
