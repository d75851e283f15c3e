// What kind of machine this is. The launcher and heddle must agree on it, so both use this code.
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#define MACHINE_TYPE_SIZE 64

// FNV-1a. Stored feedback and machine types depend on it, so it never changes.
#define HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

#ifdef __x86_64__
#include <cpuid.h>

// The optional instruction sets: each one's name, and the macro by which a compiler says that it may use it. A set's
// bit is its place in this list, so new ones go at the end.
// clang-format off
#define MACHINE_FEATURES(X) \
    X("sse3", "__SSE3__") X("ssse3", "__SSSE3__") X("sse4.1", "__SSE4_1__") X("sse4.2", "__SSE4_2__") \
    X("sse4a", "__SSE4A__") X("popcnt", "__POPCNT__") X("aes", "__AES__") X("pclmul", "__PCLMUL__") \
    X("avx", "__AVX__") X("avx2", "__AVX2__") X("fma", "__FMA__") X("fma4", "__FMA4__") X("xop", "__XOP__") \
    X("bmi", "__BMI__") X("bmi2", "__BMI2__") X("avx512f", "__AVX512F__") X("avx512vl", "__AVX512VL__") \
    X("avx512bw", "__AVX512BW__") X("avx512dq", "__AVX512DQ__") X("avx512cd", "__AVX512CD__") \
    X("avx512vbmi", "__AVX512VBMI__") X("avx512vbmi2", "__AVX512VBMI2__") X("avx512ifma", "__AVX512IFMA__") \
    X("avx512vnni", "__AVX512VNNI__") X("avx512bitalg", "__AVX512BITALG__") X("avx512bf16", "__AVX512BF16__") \
    X("avx512vpopcntdq", "__AVX512VPOPCNTDQ__") X("gfni", "__GFNI__") X("vpclmulqdq", "__VPCLMULQDQ__") \
    X("f16c", "__F16C__") X("lzcnt", "__LZCNT__") X("movbe", "__MOVBE__") X("adx", "__ADX__") X("sha", "__SHA__") \
    X("vaes", "__VAES__") X("avxvnni", "__AVXVNNI__") X("avx512fp16", "__AVX512FP16__")
// clang-format on

// A bit for each of those that both the CPU and the kernel support.
static inline uint64_t machine_features(void)
{
#define SUPPORTED(name, macro) __builtin_cpu_supports(name),
    const int supported[] = {MACHINE_FEATURES(SUPPORTED)};
#undef SUPPORTED
    uint64_t features = 0;
    for (size_t i = 0; i < sizeof supported / sizeof *supported; i++)
        features |= (uint64_t)(supported[i] != 0) << i;
    return features;
}

// The family, model and stepping.
static inline uint64_t machine_model(void)
{
    unsigned signature = 0, unused = 0;
    __cpuid(1, signature, unused, unused, unused);
    return signature;
}
#else
// Elsewhere the kernel names the optional instruction sets, and no macro is tied to one.
#define MACHINE_FEATURES(X)

static inline uint64_t machine_features(void)
{
    return getauxval(AT_HWCAP) & INT64_MAX;
}

static inline uint64_t machine_model(void)
{
    return getauxval(AT_HWCAP2);
}
#endif

// The architecture, the number of CPUs, and a digest of their model and features: "x86_64-8cpu-1f3a9c07".
static inline void machine_type(char type[MACHINE_TYPE_SIZE])
{
    struct utsname system = {0};
    uname(&system);
    const uint64_t identity[] = {machine_model(), machine_features()};
    snprintf(type, MACHINE_TYPE_SIZE, "%.16s-%ldcpu-%08" PRIx32, system.machine, sysconf(_SC_NPROCESSORS_ONLN),
             (uint32_t)hash_bytes(HASH_START, identity, sizeof identity));
}
