/* The short ` key=value` fields of an entry, in one pass. `Fields.get` in read/tflog/fields.py is its twin. */

#include "kernels.h"

#define MOST_KEYS 64

static int is_ascii(PyObject *text) { return PyUnicode_Check(text) && PyUnicode_IS_ASCII(text); }

/* "a quoted value" on one line, or a word. An empty or unfinished one is None. */
static PyObject *value_at(PyObject *text, Py_ssize_t start) {
    const byte *data = PyUnicode_1BYTE_DATA(text);
    Py_ssize_t size = PyUnicode_GET_LENGTH(text), end = start;
    if (start < size && data[start] == '"') {
        for (end = ++start; end < size && data[end] != '"' && data[end] != '\n';) end++;
        if (end == size || data[end] != '"') Py_RETURN_NONE;
    } else {
        while (end < size && !Py_UNICODE_ISSPACE(data[end])) end++;
    }
    return end > start ? PyUnicode_Substring(text, start, end) : Py_NewRef(Py_None);
}

PyObject *read_fields(PyObject *module, PyObject *args) {
    PyObject *text, *keys;
    const byte *names[MOST_KEYS];
    Py_ssize_t lengths[MOST_KEYS], starts[MOST_KEYS] = {0};
    if (!PyArg_ParseTuple(args, "UO!", &text, &PyTuple_Type, &keys)) return NULL;
    Py_ssize_t count = PyTuple_GET_SIZE(keys);
    if (!is_ascii(text)) return PyErr_Format(PyExc_ValueError, "the text must be ASCII");
    /* For each last letter, the keys that end in it: one bit a key. */
    uint64_t ending_in[128] = {0};
    for (Py_ssize_t n = 0; n < count; n++) {
        PyObject *key = PyTuple_GET_ITEM(keys, n);
        if (n == MOST_KEYS || !is_ascii(key) || !PyUnicode_GET_LENGTH(key))
            return PyErr_Format(PyExc_ValueError, "up to %d keys in ASCII can be read", MOST_KEYS);
        names[n] = PyUnicode_1BYTE_DATA(key);
        lengths[n] = PyUnicode_GET_LENGTH(key);
        ending_in[names[n][lengths[n] - 1]] |= (uint64_t)1 << n;
    }
    const byte *data = PyUnicode_1BYTE_DATA(text), *end = data + PyUnicode_GET_LENGTH(text);
    for (const byte *at = data; at < end && (at = memchr(at, '=', end - at)); at++) {
        uint64_t likely = at > data ? ending_in[at[-1]] : 0;
        for (int n = 0; likely; n++, likely >>= 1)
            if (likely & 1 && !starts[n] && at - data > lengths[n] && at[-lengths[n] - 1] == ' ' &&
                memcmp(at - lengths[n], names[n], lengths[n]) == 0)
                starts[n] = at + 1 - data;
    }
    PyObject *values = PyTuple_New(count);
    for (Py_ssize_t n = 0; values && n < count; n++) {
        PyObject *value = starts[n] ? value_at(text, starts[n]) : Py_NewRef(Py_None);
        if (value) PyTuple_SET_ITEM(values, n, value);
        else Py_CLEAR(values);
    }
    return values;
}
