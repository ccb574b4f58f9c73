/* Lines and other stretches of a buffer: finding them, and copying them out. */

#include "kernels.h"

int spans_open(Spans *spans, PyObject *data, PyObject *starts, PyObject *ends, Py_ssize_t padding) {
    PyObject *given[] = {data, starts, ends};
    memset(spans, 0, sizeof *spans);
    for (int n = 0; n < 3; n++) {
        if (PyObject_GetBuffer(given[n], &spans->held[n], PyBUF_C_CONTIGUOUS) < 0) goto refuse;
        if (n && (spans->held[n].itemsize != sizeof(int64_t) || spans->held[n].len != spans->held[1].len)) {
            PyErr_SetString(PyExc_TypeError, "starts and ends must be equally many 64-bit integers");
            goto refuse;
        }
    }
    spans->data = spans->held[0].buf;
    spans->starts = spans->held[1].buf;
    spans->ends = spans->held[2].buf;
    spans->count = spans->held[1].len / (Py_ssize_t)sizeof(int64_t);
    for (Py_ssize_t n = 0; n < spans->count; n++) {
        if (spans->starts[n] < 0 || spans->starts[n] > spans->ends[n] ||
            spans->ends[n] > spans->held[0].len - padding) {
            PyErr_SetString(PyExc_IndexError, "a span lies outside the data");
            goto refuse;
        }
    }
    return 0;
refuse:
    spans_close(spans);
    return -1;
}

void spans_close(Spans *spans) {
    for (int n = 0; n < 3; n++) PyBuffer_Release(&spans->held[n]);
}

void numbers_add(Numbers *numbers, int64_t value) {
    if (numbers->count == numbers->room) {
        size_t room = 2 * numbers->room + 1024;
        int64_t *values = PyMem_Realloc(numbers->values, room * sizeof value);
        if (!values) {
            numbers->failed = 1;
            return;
        }
        numbers->values = values;
        numbers->room = room;
    }
    numbers->values[numbers->count++] = value;
}

PyObject *numbers_finish(Numbers *numbers) {
    Py_ssize_t size = (Py_ssize_t)(numbers->count * sizeof(int64_t));
    PyObject *result = numbers->failed ? PyErr_NoMemory() : PyBytes_FromStringAndSize((char *)numbers->values, size);
    PyMem_Free(numbers->values);
    return result;
}

PyObject *line_ends(PyObject *module, PyObject *args) {
    Py_buffer data;
    Numbers ends = {0};
    if (!PyArg_ParseTuple(args, "y*", &data)) return NULL;
    const byte *start = data.buf, *end = start + data.len;
    for (const byte *at = start; at < end && (at = memchr(at, '\n', end - at)); at++) numbers_add(&ends, at - start);
    PyBuffer_Release(&data);
    return numbers_finish(&ends);
}

PyObject *count_lines(PyObject *module, PyObject *args) {
    Py_buffer data;
    if (!PyArg_ParseTuple(args, "y*", &data)) return NULL;
    const byte *at = data.buf, *end = at + data.len;
    Py_ssize_t count = 0;
    /* A compiler turns the inner loop into a few vector instructions, since its sum fits in a byte. */
    for (; end - at >= 128; at += 128) {
        byte here = 0;
        for (int n = 0; n < 128; n++) here += at[n] == '\n';
        count += here;
    }
    while (at < end) count += *at++ == '\n';
    PyBuffer_Release(&data);
    return PyLong_FromSsize_t(count);
}

/* Fills in the edges, or once that is done copies the rows to `to`. Returns their size, or -1 with an exception set. */
static int64_t lay_out(const Spans *spans, PyObject *others, int32_t *edges, char *to) {
    Py_ssize_t used = 0, other_row = -1, other_size = 0;
    const char *other = NULL;
    edges[0] = 0;
    for (Py_ssize_t row = 0; row < spans->count; row++) {
        if (other_row < row && used < PyList_GET_SIZE(others) &&
            !PyArg_Parse(PyList_GET_ITEM(others, used++), "(ny#)", &other_row, &other, &other_size))
            return -1;
        if (to) look_ahead(spans, row);
        const int64_t size = other_row == row ? other_size : spans->ends[row] - spans->starts[row];
        if (size > INT32_MAX - edges[row]) return PyErr_NoMemory(), -1;
        if (!to) edges[row + 1] = edges[row] + (int32_t)size;
        else if (size)
            memcpy(to + edges[row], other_row == row ? (const byte *)other : spans->data + spans->starts[row], size);
    }
    return edges[spans->count];
}

PyObject *gather(PyObject *module, PyObject *args) {
    PyObject *data, *starts, *ends, *others, *result = NULL;
    Spans spans;
    if (!PyArg_ParseTuple(args, "OOOO!", &data, &starts, &ends, &PyList_Type, &others) ||
        spans_open(&spans, data, starts, ends, 0) < 0)
        return NULL;
    PyObject *edges = PyBytes_FromStringAndSize(NULL, (spans.count + 1) * sizeof(int32_t));
    const int64_t size = edges ? lay_out(&spans, others, (int32_t *)PyBytes_AS_STRING(edges), NULL) : -1;
    PyObject *joined = size < 0 ? NULL : PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (joined && lay_out(&spans, others, (int32_t *)PyBytes_AS_STRING(edges), PyBytes_AS_STRING(joined)) >= 0)
        result = PyTuple_Pack(2, edges, joined);
    Py_XDECREF(edges);
    Py_XDECREF(joined);
    spans_close(&spans);
    return result;
}

PyObject *strings(PyObject *module, PyObject *args) {
    PyObject *data, *starts, *ends;
    Spans spans;
    if (!PyArg_ParseTuple(args, "OOO", &data, &starts, &ends) || spans_open(&spans, data, starts, ends, 0) < 0)
        return NULL;
    PyObject *result = PyList_New(spans.count);
    for (Py_ssize_t row = 0; result && row < spans.count; row++) {
        look_ahead(&spans, row);
        Py_ssize_t size = (Py_ssize_t)(spans.ends[row] - spans.starts[row]);
        PyObject *text = PyUnicode_DecodeUTF8((const char *)spans.data + spans.starts[row], size, "replace");
        if (text) PyList_SET_ITEM(result, row, text);
        else Py_CLEAR(result);
    }
    spans_close(&spans);
    return result;
}
