// Exactly defined device functions, on awkward and on random operands.
//
// Each line of output is a function and a hash of its results. The hashes in Inputs/intrinsics.txt
// are those of an NVIDIA H200 (see gpu.test). With an argument, the program prints every result.
//
// RUN: %alone
// RUN: %t | diff - %S/Inputs/intrinsics.txt

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <cstring>

#include "Inputs/scenario.h"

using Bits = unsigned long long;

struct Operands {
    unsigned a, b, c;
    Bits p, q;
    float x, y, z;
    double u, v, w;
};

template <typename T>
__device__ Bits bits(T value) {
    Bits result = 0;
    memcpy(&result, &value, sizeof value);
    return result;
}

// Which NaN comes out is not defined.
__device__ Bits bits(float value) { return value != value ? 1 : bits<float>(value); }
__device__ Bits bits(double value) { return value != value ? 1 : bits<double>(value); }
__device__ Bits bits(__half value) { return bits(__half2float(value)); }
__device__ Bits bits(__nv_bfloat16 value) { return bits(__bfloat162float(value)); }
__device__ Bits bits(const __half2& value) { return bits(value.x) << 32 | bits(value.y); }

__device__ unsigned add_with_carry(unsigned a, unsigned b, unsigned c) {
    unsigned high = 0;
    asm("{ .reg .u32 low; add.cc.u32 low, %1, %2; addc.u32 %0, %3, low; }"
        : "=r"(high)
        : "r"(a), "r"(b), "r"(c));
    return high;
}

__device__ unsigned guarded(unsigned a, unsigned b) {
    asm("{ .reg .pred p; setp.lt.s32 p, %0, %1; @!p bfe.u32 %0, %1, 3, 9; }" : "+r"(a) : "r"(b));
    return a;
}

__device__ unsigned look_up(unsigned a, unsigned b, unsigned c) {
    asm("lop3.b32 %0, %0, %1, %2, 0x1a;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

// clang-format off
#define ROUNDED(F, name, ...) \
    F(name##_rn(__VA_ARGS__)) F(name##_rz(__VA_ARGS__)) F(name##_rd(__VA_ARGS__)) F(name##_ru(__VA_ARGS__))
#define PACKED(F, name) F(name##2(a, b)) F(name##4(a, b))
#define FUNCTIONS(F) \
    F(__popc(a)) F(__popcll(p)) F(__clz(a)) F(__clzll(p)) F(__ffs(a)) F(__ffsll(p)) F(__brev(a)) \
    F(__brevll(p)) F(__byte_perm(a, b, c & 0x7777)) F(__fns(a, b % 32, int(c % 15) - 7)) \
    F(__funnelshift_l(a, b, c)) F(__funnelshift_lc(a, b, c)) F(__funnelshift_r(a, b, c)) \
    F(__funnelshift_rc(a, b, c)) F(__mulhi(int(a), int(b))) F(__umulhi(a, b)) F(__mul64hi(p, q)) \
    F(__umul64hi(p, q)) F(__mul24(a, b)) F(__umul24(a, b)) F(__sad(a, b, c)) F(__usad(a, b, c)) \
    F(__rhadd(a, b)) F(__uhadd(a, b)) F(__dp4a(a, b, c)) F(__dp4a(int(a), int(b), int(c))) \
    F(__dp2a_lo(a, b, c)) F(__dp2a_hi(int(a), int(b), int(c))) F(min(int(a), int(b))) F(max(p, q)) \
    F(a << b % 64) F(a >> b % 64) F(int(a) >> b % 64) \
    F(add_with_carry(a, b, c)) F(guarded(a, b)) F(look_up(a, b, c)) \
    PACKED(F, __vadd) PACKED(F, __vaddss) PACKED(F, __vaddus) PACKED(F, __vsub) PACKED(F, __vsubss) \
    PACKED(F, __vsubus) PACKED(F, __vavgs) PACKED(F, __vavgu) PACKED(F, __vabsdiffs) \
    PACKED(F, __vabsdiffu) PACKED(F, __vsads) PACKED(F, __vsadu) PACKED(F, __vmaxs) \
    PACKED(F, __vminu) PACKED(F, __vcmpeq) PACKED(F, __vcmplts) PACKED(F, __vsetgeu) \
    F(__vabsss4(a)) F(__vneg2(a)) F(__vimax3_s16x2(a, b, c)) F(__viaddmin_s16x2_relu(a, b, c)) \
    F(__vimin_s32_relu(a, b)) F(__viaddmax_u16x2(a, b, c)) \
    ROUNDED(F, __fadd, x, y) ROUNDED(F, __fmul, x, y) ROUNDED(F, __fdiv, x, y) \
    ROUNDED(F, __fmaf, x, y, z) ROUNDED(F, __fsqrt, x) ROUNDED(F, __frcp, x) \
    ROUNDED(F, __dadd, u, v) ROUNDED(F, __dmul, u, v) ROUNDED(F, __ddiv, u, v) \
    ROUNDED(F, __fma, u, v, w) ROUNDED(F, __dsqrt, u) \
    ROUNDED(F, __float2int, x) ROUNDED(F, __float2uint, x) ROUNDED(F, __float2ll, x) \
    ROUNDED(F, __double2int, u) ROUNDED(F, __double2ull, u) ROUNDED(F, __double2float, u) \
    ROUNDED(F, __int2float, a) ROUNDED(F, __ull2float, p) ROUNDED(F, __ll2double, p) \
    F(int(x)) F(unsigned(x)) F((long long)x) F(int(u)) F(unsigned(u)) F(Bits(u)) F(float(p)) \
    F(x / y) F(sqrtf(x)) F(fminf(x, y)) F(fmaxf(x, y)) F(fmin(u, v)) F(fabsf(x)) F(floorf(x)) \
    F(ceil(u)) F(truncf(x)) F(rintf(x)) F(roundf(x)) F(round(u)) F(lroundf(x)) F(llrint(u)) \
    F(fmodf(x, y)) F(fmod(u, v)) F(remainder(u, v)) F(ldexpf(x, int(a % 80) - 40)) F(ilogb(u)) \
    F(nextafterf(x, y)) F(fdimf(x, y)) F(__saturatef(x)) F(bool(isinf(u))) F(bool(isfinite(x))) \
    F(__hiloint2double(a, b)) F(__double2hiint(u)) \
    ROUNDED(F, __float2half, x) ROUNDED(F, __half2int, h) ROUNDED(F, __float2bfloat16, x) \
    F(__double2half(u)) F(__int2half_rn(a)) F(__hadd_rn(h, k)) F(__hmul_rn(h, k)) F(__hfma(h, k, h)) \
    F(__hadd_sat(h, k)) F(__hfma_relu(h, k, k)) F(__hmax(h, k)) F(__hmin_nan(h, k)) F(__hneg(h)) \
    F(__hlt(h, k)) F(__hgeu(h, k)) F(hfloor(h)) F(__hfma2(hk, kh, hk)) F(__hle2(hk, kh)) \
    F(__floats2half2_rn(x, y)) F(__hadd_rn(f, g)) F(__hfma(f, g, f)) F(__hgt(f, g)) F(__hmax(f, g))
// clang-format on

#define NAME(...) #__VA_ARGS__,
static const char* const names[] = {FUNCTIONS(NAME)};
constexpr int function_count = sizeof names / sizeof *names;

__global__ void evaluate(const Operands* operands, Bits* results) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    auto [a, b, c, p, q, x, y, z, u, v, w] = operands[index];
    __half h = __float2half(x), k = __float2half(y);
    __half2 hk(h, k), kh(k, h);
    __nv_bfloat16 f = __float2bfloat16(x), g = __float2bfloat16(y);
    Bits* next = results + size_t(index) * function_count;
#define EVALUATE(...) *next++ = bits(__VA_ARGS__);
    FUNCTIONS(EVALUATE)
}

static Bits random_bits() {
    static Bits state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return state ^ state >> 32;
}

static Bits integer() {
    constexpr Bits awkward[] = {0, 1, 31, 32, 0x7f80, 0x7fffffff, 0x80000000, 1ULL << 63, ~0ULL};
    return random_bits() % 2 == 0 ? awkward[random_bits() % std::size(awkward)] : random_bits();
}

static double real() {
    constexpr double awkward[] = {0,    0.5,   1,      2.5,  65520,    0x1p31, 0x1p63,
                                  3e-8, 1e-40, 1e-310, 3e38, HUGE_VAL, NAN};
    int exponent = int(random_bits() % 24) - 62;
    double magnitude = std::ldexp(double(random_bits() >> 11), exponent);
    if (random_bits() % 2 == 0) magnitude = awkward[random_bits() % std::size(awkward)];
    return random_bits() % 2 == 0 ? magnitude : -magnitude;
}

int main(int argc, char** /*argv*/) {
    constexpr size_t blocks = 32, threads = 64, count = blocks * threads;
    std::vector<Operands> operands(count);
    for (Operands& o : operands) {
        for (unsigned* word : {&o.a, &o.b, &o.c}) *word = integer();
        for (Bits* word : {&o.p, &o.q}) *word = integer();
        for (float* number : {&o.x, &o.y, &o.z}) *number = real();
        for (double* number : {&o.u, &o.v, &o.w}) *number = real();
    }
    auto* inputs = allocate_on<Operands>(0, count);
    auto* outputs = allocate_on<Bits>(0, count * function_count);
    OK(cudaMemcpy(inputs, operands.data(), count * sizeof(Operands), cudaMemcpyHostToDevice));
    evaluate<<<blocks, threads>>>(inputs, outputs);
    std::vector<Bits> results = fetch(outputs, count * function_count);

    for (int function = 0; function < function_count; ++function) {
        Bits hash = 0;
        for (size_t i = 0; i < count; ++i) {
            const Operands& o = operands[i];
            Bits result = results[i * function_count + function];
            hash = (hash ^ hash >> 29 ^ result) * 0x9e3779b97f4a7c15ULL;
            if (argc > 1)
                std::printf("%s = %llx for %x %x %x, %a %a, %a %a\n", names[function], result, o.a,
                            o.b, o.c, o.x, o.y, o.u, o.v);
        }
        std::printf("%08llx %s\n", hash >> 32, names[function]);
    }
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
