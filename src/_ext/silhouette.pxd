# What the outline and valleys kernels share.

cdef struct Field:  # positive on the hand
    const float* values
    Py_ssize_t rows
    Py_ssize_t columns


cdef struct Notch:
    float x
    float y
    float direction_x  # the unit vector out of the notch
    float direction_y
    float sharpness  # the cosine of half its opening
    float reach  # how far along the outline it was judged


cdef inline bint in_frame(const Field* field, Py_ssize_t y, Py_ssize_t x) noexcept nogil:
    return 0 <= y < field.rows and 0 <= x < field.columns
