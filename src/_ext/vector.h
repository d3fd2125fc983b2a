/* Vector primitives, as wide as the instruction level being built. Algorithms live in Cython. */
#pragma once
#include <stdint.h>
#include <string.h>

#if defined(__AVX512BW__)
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
