/* palmcore's C API, for Python extensions. There is no library to link: call palmcore_import once.
 *
 * The table's functions need no GIL, keep no state and may run on any number of threads at once.
 * Arrays are contiguous, row after row. A binary image has a byte a pixel, and any but 0 is set.
 * An output's size is the number of elements it has room for. After a failure it is undefined.
 */
#ifndef PALMCORE_API_H
#define PALMCORE_API_H

#include <Python.h>
#include <stddef.h>
#include <stdint.h>

/* A later version only appends functions and statuses, so a built extension keeps working. */
#define PALMCORE_API_VERSION 1
#define PALMCORE_API_CAPSULE "palmcore._capi.table"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    PALMCORE_OK = 0,
    PALMCORE_NO_MEMORY = 1,
    PALMCORE_BAD_ARGUMENT = 2, /* a null pointer, or a size or value out of range */
    PALMCORE_SHORT_OUTPUT = 3,
    PALMCORE_NOT_A_TEMPLATE = 4,
    PALMCORE_UNKNOWN_FORMAT = 5, /* the template needs a newer palmcore */
    PALMCORE_DAMAGED = 6,
    PALMCORE_INCOMPARABLE = 7, /* a scan and an image, or no band in common */
    PALMCORE_NO_HOLLOW = 8     /* no positive relief at the deepest point, or an empty first level */
};

typedef struct palmcore_api {
    int version;

    /* A status in words. The text is static. */
    const char *(*describe)(int status);

    /* palmcore.compare, on the bytes of Template.to_bytes. Both are checked in full. */
    int (*compare)(const uint8_t *probe, size_t probe_size, const uint8_t *reference,
                   size_t reference_size, double *score);

    /* palmcore.matching.shifted_dice. `shifts` is n_shifts pairs (down, right); NULL and 0 are
     * the default's 33. */
    int (*shifted_dice)(const uint8_t *probe, const uint8_t *reference, size_t rows,
                        size_t columns, const int32_t *shifts, size_t n_shifts, double *score);

    /* palmcore.depth.grow_levels. Fills (n_levels, rows, columns) with 0 and 1. */
    int (*grow_levels)(const float *relief, size_t rows, size_t columns, size_t deepest_row,
                       size_t deepest_column, size_t n_levels, uint8_t *levels,
                       size_t levels_size);

    /* palmcore.depth.radial_lengths. Fills (n_levels, n_rays). */
    int (*radial_lengths)(const uint8_t *levels, size_t n_levels, size_t rows, size_t columns,
                          size_t n_rays, double *lengths, size_t lengths_size);

    /* The length of one projection, or 0 if radon refuses that size. */
    size_t (*radon_bins)(size_t rows, size_t columns);

    /* palmcore.image.radon, transposed: fills (n_angles, radon_bins). Angles are in degrees. */
    int (*radon)(const float *image, size_t rows, size_t columns, const double *angles,
                 size_t n_angles, float *sinogram, size_t sinogram_size);

    /* `compare` for `count` references, which fills `scores`. The probe is prepared once for each
     * run of references that have the same bands. One bad reference fails the whole call. */
    int (*compare_many)(const uint8_t *probe, size_t probe_size, const uint8_t *const *references,
                        const size_t *reference_sizes, size_t count, double *scores);
} palmcore_api;

/* Needs the GIL. Gives a table that lasts as long as the process, or NULL with an exception set. */
static inline const palmcore_api *palmcore_import(void) {
    const palmcore_api *api;
    PyObject *module = PyImport_ImportModule("palmcore._capi");
    if (!module) return NULL;
    Py_DECREF(module);
    api = (const palmcore_api *)PyCapsule_Import(PALMCORE_API_CAPSULE, 0);
    if (api && api->version < PALMCORE_API_VERSION) {
        PyErr_Format(PyExc_ImportError,
                     "this extension needs version %d of palmcore's C API, but the installed "
                     "palmcore has version %d: upgrade it",
                     PALMCORE_API_VERSION, api->version);
        return NULL;
    }
    return api;
}

#ifdef __cplusplus
}
#endif
#endif
