/* Strings and times out of a log entry's text. `trailers` in read/tflog/fields.py is the twin of `read_trailer`. */

#include "text.h"

#define RECENT_BITS 10
#define LONGEST_SHARED 400
#define ODD 0x9E3779B97F4A7C15u
#define TRAILER "timestamp="

PyObject *string_of(Text text) {
    PyObject *string = PyUnicode_New(size_of(text), 127);
    if (string && size_of(text)) memcpy(PyUnicode_1BYTE_DATA(string), text.start, size_of(text));
    return string;
}

PyObject *shared_string_of(Text text) {
    static PyObject *recent[1 << RECENT_BITS];
    const byte *start = text.start, *end = text.end;
    const Py_ssize_t length = size_of(text);
    uint64_t head = 0, tail = 0, middle = 0;
    if (!length) Py_RETURN_NONE;
    if (length > LONGEST_SHARED) return string_of(text);
    if (length < 8) memcpy(&head, start, length);
    else head = eight_bytes(start), middle = eight_bytes(start + (length - 8) / 4), tail = eight_bytes(end - 8);
    PyObject **slot = &recent[((head * ODD + middle + length) * ODD + tail) * ODD >> (64 - RECENT_BITS)];
    if (!*slot || PyUnicode_GET_LENGTH(*slot) != length || memcmp(PyUnicode_1BYTE_DATA(*slot), start, length) != 0)
        Py_XSETREF(*slot, string_of(text));
    return Py_XNewRef(*slot);
}

int take_trailer(Text *text, double *time) {
    for (const byte *at = text->start; (at = next('=', at, text->end)); at++) {
        if (at + 1 - text->start < LENGTH(TRAILER) || !STARTS_WITH(at + 1 - LENGTH(TRAILER), TRAILER)) continue;
        if (!read_time(at + 1, text->end, time)) return 0;
        text->end = at + 1 - LENGTH(TRAILER);
        return 1;
    }
    return 0;
}

PyObject *read_trailer(PyObject *module, PyObject *given) {
    if (!PyUnicode_Check(given) || !PyUnicode_IS_ASCII(given)) Py_RETURN_NONE;
    Text text = text_of(given);
    double time;
    if (!take_trailer(&text, &time)) Py_RETURN_NONE;
    return Py_BuildValue("nnd", size_of(text), PyUnicode_GET_LENGTH(given), time);
}
