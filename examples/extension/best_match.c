/* palmcore from C: the best of several stored templates for a probe. */
#define PY_SSIZE_T_CLEAN
#include <palmcore_api.h>

static const palmcore_api *palmcore;

static PyObject *find(PyObject *self, PyObject *args) {
    const uint8_t *probe;
    PyObject *references;
    Py_ssize_t probe_size, size, best = -1;
    double best_score = 0, score;
    if (!PyArg_ParseTuple(args, "y#O!", &probe, &probe_size, &PyTuple_Type, &references))
        return NULL;
    for (Py_ssize_t n = 0; n < PyTuple_Size(references); n++) {
        char *reference;
        int status;
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(references, n), &reference, &size)) return NULL;
        Py_BEGIN_ALLOW_THREADS
        status = palmcore->compare(probe, probe_size, (const uint8_t *)reference, size, &score);
        Py_END_ALLOW_THREADS
        if (status != PALMCORE_OK)
            return PyErr_Format(PyExc_ValueError, "reference %zd: %s", n, palmcore->describe(status));
        if (best < 0 || score > best_score) best = n, best_score = score;
    }
    return Py_BuildValue("nd", best, best_score);
}

static PyMethodDef methods[] = {
    {"find", find, METH_VARARGS, "find(probe, tuple of references) -> (place, score)"},
    {NULL},
};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "best_match", NULL, -1, methods};

PyMODINIT_FUNC PyInit_best_match(void) {
    palmcore = palmcore_import();
    return palmcore ? PyModule_Create(&module) : NULL;
}
