# palmcore's C API for Cython. palmcore_api.h documents it.

from libc.stdint cimport int32_t, uint8_t

cdef extern from "palmcore_api.h":
    enum: PALMCORE_API_VERSION
    const char* PALMCORE_API_CAPSULE

    enum:
        PALMCORE_OK
        PALMCORE_NO_MEMORY
        PALMCORE_BAD_ARGUMENT
        PALMCORE_SHORT_OUTPUT
        PALMCORE_NOT_A_TEMPLATE
        PALMCORE_UNKNOWN_FORMAT
        PALMCORE_DAMAGED
        PALMCORE_INCOMPARABLE
        PALMCORE_NO_HOLLOW

    ctypedef struct palmcore_api:
        int version
        const char* (*describe)(int status) noexcept nogil
        int (*compare)(
            const uint8_t* probe, size_t probe_size, const uint8_t* reference,
            size_t reference_size, double* score,
        ) noexcept nogil
        int (*shifted_dice)(
            const uint8_t* probe, const uint8_t* reference, size_t rows, size_t columns,
            const int32_t* shifts, size_t n_shifts, double* score,
        ) noexcept nogil
        int (*grow_levels)(
            const float* relief, size_t rows, size_t columns, size_t deepest_row,
            size_t deepest_column, size_t n_levels, uint8_t* levels, size_t levels_size,
        ) noexcept nogil
        int (*radial_lengths)(
            const uint8_t* levels, size_t n_levels, size_t rows, size_t columns, size_t n_rays,
            double* lengths, size_t lengths_size,
        ) noexcept nogil
        size_t (*radon_bins)(size_t rows, size_t columns) noexcept nogil
        int (*radon)(
            const float* image, size_t rows, size_t columns, const double* angles, size_t n_angles,
            float* sinogram, size_t sinogram_size,
        ) noexcept nogil
        int (*compare_many)(
            const uint8_t* probe, size_t probe_size, const uint8_t* const* references,
            const size_t* reference_sizes, size_t count, double* scores,
        ) noexcept nogil

    const palmcore_api* palmcore_import() except NULL
