/* A list of plain values as the buffers of an Arrow array. `array` in arrays.py is its twin. */

#include "kernels.h"

static PyObject *zeros(Py_ssize_t size) {
    PyObject *buffer = PyBytes_FromStringAndSize(NULL, size);
    if (buffer) memset(PyBytes_AS_STRING(buffer), 0, size);
    return buffer;
}

/* What cannot be packed is left to the twin, and so is the error that it raises. */
static PyObject *decline(PyObject *unfinished) {
    Py_DECREF(unfinished);
    PyErr_Clear();
    Py_RETURN_NONE;
}

static PyObject *pack_numbers(PyObject *valid, PyObject **values, Py_ssize_t count) {
    PyObject *numbers = zeros(count * 8);
    for (Py_ssize_t n = 0; numbers && n < count; n++) {
        char *to = PyBytes_AS_STRING(numbers) + n * 8;
        if (PyFloat_CheckExact(values[n])) {
            double number = PyFloat_AS_DOUBLE(values[n]);
            memcpy(to, &number, 8);
        } else if (values[n] != Py_None) {
            int64_t number = PyLong_AsLongLong(values[n]);
            if (number == -1 && PyErr_Occurred()) return decline(numbers);
            memcpy(to, &number, 8);
        }
    }
    return Py_BuildValue("ON", valid, numbers);
}

static PyObject *pack_texts(PyObject *valid, PyObject **values, Py_ssize_t count) {
    PyObject *edges = zeros((count + 1) * sizeof(int32_t));
    if (!edges) return NULL;
    int32_t *starts = (int32_t *)PyBytes_AS_STRING(edges);
    for (Py_ssize_t n = 0; n < count; n++) {
        Py_ssize_t size = 0;
        if ((values[n] != Py_None && !PyUnicode_AsUTF8AndSize(values[n], &size)) || size > INT32_MAX - starts[n])
            return decline(edges);
        starts[n + 1] = starts[n] + (int32_t)size;
    }
    PyObject *data = PyBytes_FromStringAndSize(NULL, starts[count]);
    for (Py_ssize_t n = 0; data && n < count; n++) {
        if (starts[n + 1] > starts[n])
            memcpy(PyBytes_AS_STRING(data) + starts[n], PyUnicode_AsUTF8AndSize(values[n], NULL),
                   starts[n + 1] - starts[n]);
    }
    return Py_BuildValue("ONN", valid, edges, data);
}

PyObject *pack(PyObject *module, PyObject *args) {
    PyObject *list;
    PyTypeObject *kind;
    if (!PyArg_ParseTuple(args, "O!O!", &PyList_Type, &list, &PyType_Type, &kind)) return NULL;
    if (kind != &PyUnicode_Type && kind != &PyLong_Type && kind != &PyFloat_Type)
        return PyErr_Format(PyExc_TypeError, "only str, int and float can be packed");
    const Py_ssize_t count = PyList_GET_SIZE(list);
    PyObject **values = PySequence_Fast_ITEMS(list), *valid = zeros((count + 7) / 8);
    if (!valid) return NULL;
    for (Py_ssize_t n = 0; n < count; n++) {
        if (Py_IS_TYPE(values[n], kind)) ((byte *)PyBytes_AS_STRING(valid))[n / 8] |= 1 << n % 8;
        else if (values[n] != Py_None) return decline(valid);
    }
    PyObject *buffers = (kind == &PyUnicode_Type ? pack_texts : pack_numbers)(valid, values, count);
    Py_DECREF(valid);
    return buffers;
}
