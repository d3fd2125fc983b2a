from libc.stdint cimport uint8_t

cdef extern from "vector.h" nogil:
    enum: VEC_BYTES

    ctypedef struct vec:
        pass

    ctypedef struct vecf:
        pass

    vec vec_load(const void* source)
    void vec_store(void* target, vec v)
    vec vec_splat(uint8_t byte)
    vec vec_and(vec a, vec b)
    vec vec_or(vec a, vec b)
    vec vec_xor(vec a, vec b)
    vec vec_add8(vec a, vec b)
    vec vec_sub8(vec a, vec b)
    vec vec_add16(vec a, vec b)
    vec vec_add64(vec a, vec b)
    vec vec_shift_right16(vec a, int bits)

    vecf vecf_load(const float* source)
    void vecf_store(float* target, vecf v)
    vecf vecf_splat(float value)
    vecf vecf_add(vecf a, vecf b)
    vecf vecf_sub(vecf a, vecf b)
    vecf vecf_mul(vecf a, vecf b)

    vec vec_table(const void* source)
    vec vec_lookup(vec table, vec index)
    vec vec_sum8(vec a)
