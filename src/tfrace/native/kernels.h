/* What the kernels share. Numbers pass in and out as buffers of 64-bit integers, which numpy views without a copy. */

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>
#include <string.h>

typedef unsigned char byte;

/* Stretches of a buffer, each checked to lie within it. */
typedef struct {
    Py_buffer held[3];
    const byte *data;
    const int64_t *starts, *ends;
    Py_ssize_t count;
} Spans;

/* `padding` more bytes must follow each span. Returns 0, or -1 with an exception set and nothing to close. */
int spans_open(Spans *spans, PyObject *data, PyObject *starts, PyObject *ends, Py_ssize_t padding);
void spans_close(Spans *spans);

/* A hint that this place will soon be read. It may lie outside the data. */
static inline void fetch(const byte *at, size_t ahead) {
#ifdef __GNUC__
    __builtin_prefetch((const void *)((uintptr_t)at + ahead));
#endif
}

/* Spans lie too far apart for the processor to fetch the next ones by itself. */
static inline void look_ahead(const Spans *spans, Py_ssize_t row) {
    if (row + 16 < spans->count) {
        fetch(spans->data, spans->starts[row + 16]);
        fetch(spans->data, spans->starts[row + 16] + 64);
    }
}

/* A list of integers that grows. `numbers_finish` frees it, and raises MemoryError if it ever failed to. */
typedef struct {
    int64_t *values;
    size_t count, room;
    int failed;
} Numbers;

void numbers_add(Numbers *numbers, int64_t value);
PyObject *numbers_finish(Numbers *numbers);

static inline uint64_t eight_bytes(const byte *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

#define STARTS_WITH(at, literal) (memcmp((at), (literal), sizeof(literal) - 1) == 0)

/* Whether the whole text is a real time with milliseconds and a zone, perhaps in quotes. */
int read_time(const byte *start, const byte *end, double *seconds);

PyObject *line_ends(PyObject *, PyObject *);
PyObject *count_lines(PyObject *, PyObject *);
PyObject *odd_lines(PyObject *, PyObject *);
PyObject *gather(PyObject *, PyObject *);
PyObject *strings(PyObject *, PyObject *);
PyObject *pack(PyObject *, PyObject *);
PyObject *literals(PyObject *, PyObject *);
PyObject *find_literals(PyObject *, PyObject *);
PyObject *holding_literals(PyObject *, PyObject *);
PyObject *present_literals(PyObject *, PyObject *);
PyObject *read_heads(PyObject *, PyObject *);
PyObject *read_fields(PyObject *, PyObject *);
PyObject *read_trailer(PyObject *, PyObject *);
PyObject *read_messages(PyObject *, PyObject *);
PyObject *decode_xml(PyObject *, PyObject *);
