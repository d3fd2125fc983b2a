/* Vector primitives, as wide as the instruction level being built. Algorithms live in Cython. */
#pragma once
#include <stdint.h>
#include <string.h>

/* A kernel whose data is only 32 bytes wide defines VEC_NARROW before including this. */
#if defined(__AVX512BW__) && !defined(VEC_NARROW)
#define VEC_BYTES 64
#define X86(name) _mm512_##name
#define NATIVE __m512i
#elif defined(__AVX2__)
#define VEC_BYTES 32
#define X86(name) _mm256_##name
#define NATIVE __m256i
#elif defined(__x86_64__)
#define VEC_BYTES 16
#define X86(name) _mm_##name
#define NATIVE __m128i
#elif defined(__aarch64__)
#define VEC_BYTES 16
#else
#error "palmcore's kernels need x86-64 or arm64"
#endif

#ifdef X86
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#define PRIMITIVE static inline __attribute__((always_inline))

typedef uint8_t vec __attribute__((vector_size(VEC_BYTES)));
typedef uint16_t vec16 __attribute__((vector_size(VEC_BYTES)));
typedef uint64_t vec64 __attribute__((vector_size(VEC_BYTES)));
typedef float vecf __attribute__((vector_size(VEC_BYTES)));

/* Loads and stores need no alignment. */
PRIMITIVE vec vec_load(const void *from) { vec v; memcpy(&v, from, sizeof v); return v; }
PRIMITIVE void vec_store(void *to, vec v) { memcpy(to, &v, sizeof v); }
PRIMITIVE vec vec_splat(uint8_t byte) { return (vec){0} + byte; }
PRIMITIVE vec vec_and(vec a, vec b) { return a & b; }
PRIMITIVE vec vec_or(vec a, vec b) { return a | b; }
PRIMITIVE vec vec_xor(vec a, vec b) { return a ^ b; }
PRIMITIVE vec vec_add8(vec a, vec b) { return a + b; }
PRIMITIVE vec vec_sub8(vec a, vec b) { return a - b; }
PRIMITIVE vec vec_add16(vec a, vec b) { return (vec)((vec16)a + (vec16)b); }
PRIMITIVE vec vec_sub16(vec a, vec b) { return (vec)((vec16)a - (vec16)b); }
PRIMITIVE vec vec_splat16(uint16_t value) { return (vec)((vec16){0} + value); }
PRIMITIVE vec vec_shift_left16(vec a, int bits) { return (vec)((vec16)a << bits); }
PRIMITIVE vec vec_add64(vec a, vec b) { return (vec)((vec64)a + (vec64)b); }
PRIMITIVE vec vec_shift_right16(vec a, int bits) { return (vec)((vec16)a >> bits); }

PRIMITIVE vecf vecf_load(const float *from) { return (vecf)vec_load(from); }
PRIMITIVE void vecf_store(float *to, vecf v) { vec_store(to, (vec)v); }
PRIMITIVE vecf vecf_splat(float value) { return value - (vecf){0}; }
PRIMITIVE vecf vecf_add(vecf a, vecf b) { return a + b; }
PRIMITIVE vecf vecf_sub(vecf a, vecf b) { return a - b; }
PRIMITIVE vecf vecf_mul(vecf a, vecf b) { return a * b; }

/* The same 16 bytes in every 16-byte lane. */
PRIMITIVE vec vec_table(const void *from) {
#if VEC_BYTES == 64
    return (vec)_mm512_broadcast_i32x4(_mm_loadu_si128(from));
#elif VEC_BYTES == 32
    return (vec)_mm256_broadcastsi128_si256(_mm_loadu_si128(from));
#else
    return vec_load(from);
#endif
}

/* Each 16-byte lane from its own address, `stride` bytes after the one before. */
PRIMITIVE vec vec_load_lanes(const void *from, size_t stride) {
    const char *bytes = from;
#if VEC_BYTES == 32
    return (vec)_mm256_loadu2_m128i((const void *)(bytes + stride), from);
#else
    vec v;
    for (size_t lane = 0; lane < VEC_BYTES / 16; lane++)
        memcpy((char *)&v + 16 * lane, bytes + lane * stride, 16);
    return v;
#endif
}

#ifdef X86
#define BINARY(name, x86, neon, type) \
    PRIMITIVE vec name(vec a, vec b) { return (vec)X86(x86)((NATIVE)a, (NATIVE)b); }
#else
#define BINARY(name, x86, neon, type) \
    PRIMITIVE vec name(vec a, vec b) { return (vec)neon((type)a, (type)b); }
PRIMITIVE int16x8_t neon_dot8(int16x8_t a, int16x8_t b) {
    int16x8_t even = vmulq_s16(a & 255, vshrq_n_s16(vshlq_n_s16(b, 8), 8));
    return vmlaq_s16(even, (int16x8_t)vshrq_n_u16((uint16x8_t)a, 8), vshrq_n_s16(b, 8));
}
PRIMITIVE int32x4_t neon_dot16(int16x8_t a, int16x8_t b) {
    return vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
}
PRIMITIVE uint8x16_t neon_lookup_wrapped(uint8x16_t table, uint8x16_t index) {
    return vqtbl1q_u8(table, index & 0x8f);
}
#endif

BINARY(vec_max16, max_epi16, vmaxq_s16, int16x8_t)
/* The rounded a * b / 32768 of signed 16-bit lanes. */
BINARY(vec_scale16, mulhrs_epi16, vqrdmulhq_s16, int16x8_t)
/* Products summed in pairs: unsigned by signed bytes, which must fit 16 bits; signed 16-bit lanes. */
BINARY(vec_dot8, maddubs_epi16, neon_dot8, int16x8_t)
BINARY(vec_dot16, madd_epi16, neon_dot16, int16x8_t)
/* Like vec_lookup, with an index under 128 taken modulo 16. */
BINARY(vec_lookup_wrapped, shuffle_epi8, neon_lookup_wrapped, uint8x16_t)
/* The low or high halves of each 16-byte lane of a and b, interleaved by 16, 32 or 64 bits. */
BINARY(vec_zip_low16, unpacklo_epi16, vzip1q_u16, uint16x8_t)
BINARY(vec_zip_high16, unpackhi_epi16, vzip2q_u16, uint16x8_t)
BINARY(vec_zip_low32, unpacklo_epi32, vzip1q_u32, uint32x4_t)
BINARY(vec_zip_high32, unpackhi_epi32, vzip2q_u32, uint32x4_t)
BINARY(vec_zip_low64, unpacklo_epi64, vzip1q_u64, uint64x2_t)
BINARY(vec_zip_high64, unpackhi_epi64, vzip2q_u64, uint64x2_t)

PRIMITIVE void vec_prefetch(const void *from) { __builtin_prefetch(from); }

#ifdef X86
/* table[index] in each 16-byte lane for an index under 16, and 0 for one from 128 up. */
PRIMITIVE vec vec_lookup(vec table, vec index) {
    return (vec)X86(shuffle_epi8)((NATIVE)table, (NATIVE)index);
}
/* Each 64-bit lane becomes the sum of its bytes. */
PRIMITIVE vec vec_sum8(vec a) { return (vec)X86(sad_epu8)((NATIVE)a, (NATIVE)(vec){0}); }
#else
PRIMITIVE vec vec_lookup(vec table, vec index) { return vqtbl1q_u8(table, index); }
PRIMITIVE vec vec_sum8(vec a) { return (vec)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(a))); }
#endif
