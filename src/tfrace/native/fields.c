/* The ` key=value` fields of an entry, in one pass. `Fields` in read/tflog/fields.py is its twin. */

#include "kernels.h"

#define MOST_KEYS 64
#define RECENT_BITS 10
#define LONGEST_SHARED 400
#define ODD 0x9E3779B97F4A7C15u
#define MOST_SIGNS 1024
#define TRAILER "timestamp="
#define BLOCK_LINE "\n  |"
#define LENGTH(literal) ((Py_ssize_t)sizeof(literal) - 1)

typedef struct {
    const byte *start, *end;
} Text;

typedef struct {
    Py_ssize_t count;
    Text names[MOST_KEYS];
    /* From each key's first value to the end of the text that it was found in */
    Text found[MOST_KEYS];
    /* For each last letter, the keys that end in it: one bit a key */
    uint64_t ending_in[128];
} Keys;

static int is_ascii(PyObject *text) { return PyUnicode_Check(text) && PyUnicode_IS_ASCII(text); }

static Text text_of(PyObject *ascii) {
    return (Text){PyUnicode_1BYTE_DATA(ascii), PyUnicode_1BYTE_DATA(ascii) + PyUnicode_GET_LENGTH(ascii)};
}

static const byte *next(int wanted, const byte *at, const byte *end) {
    return at < end ? memchr(at, wanted, end - at) : NULL;
}

static inline int begins(const byte *at, const byte *end, const char *word) {
    return (size_t)(end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

/* Whether a space and the name stand just before the equals sign. */
static int is_named(Text text, const byte *equals, Text name) {
    Py_ssize_t length = name.end - name.start;
    return equals - text.start > length && equals[-length - 1] == ' ' &&
           memcmp(equals - length, name.start, length) == 0;
}

static int prepare(Keys *keys, PyObject *names) {
    memset(keys->ending_in, 0, sizeof keys->ending_in);
    keys->count = PyTuple_GET_SIZE(names);
    for (Py_ssize_t n = 0; n < keys->count; n++) {
        PyObject *name = PyTuple_GET_ITEM(names, n);
        if (n == MOST_KEYS || !is_ascii(name) || !PyUnicode_GET_LENGTH(name)) {
            PyErr_Format(PyExc_ValueError, "up to %d keys in ASCII can be read", MOST_KEYS);
            return -1;
        }
        keys->names[n] = text_of(name);
        keys->found[n].start = NULL;
        keys->ending_in[keys->names[n].end[-1]] |= (uint64_t)1 << n;
    }
    return 0;
}

static int lowest_bit(uint64_t bits) {
#ifdef __GNUC__
    return __builtin_ctzll(bits);
#else
    int n = 0;
    while (!(bits >> n & 1)) n++;
    return n;
#endif
}

static void note(Keys *keys, Text text, const byte *equals) {
    for (uint64_t likely = equals > text.start ? keys->ending_in[equals[-1]] : 0; likely; likely &= likely - 1) {
        const int n = lowest_bit(likely);
        if (!keys->found[n].start && is_named(text, equals, keys->names[n]))
            keys->found[n] = (Text){equals + 1, text.end};
    }
}

static PyObject *string_of(const byte *start, const byte *end) {
    PyObject *string = PyUnicode_New(end - start, 127);
    if (string && end > start) memcpy(PyUnicode_1BYTE_DATA(string), start, end - start);
    return string;
}

/* Most values recur from call to call. One string for them all is hashed once, and stays in the processor's cache. */
static PyObject *shared_string_of(const byte *start, const byte *end) {
    static PyObject *recent[1 << RECENT_BITS];
    const Py_ssize_t length = end - start;
    uint64_t head = 0, tail = 0, middle = 0;
    if (length > LONGEST_SHARED) return string_of(start, end);
    if (length < 8) memcpy(&head, start, length);
    else head = eight_bytes(start), middle = eight_bytes(start + (length - 8) / 4), tail = eight_bytes(end - 8);
    PyObject **slot = &recent[((head * ODD + middle + length) * ODD + tail) * ODD >> (64 - RECENT_BITS)];
    if (!*slot || PyUnicode_GET_LENGTH(*slot) != length || memcmp(PyUnicode_1BYTE_DATA(*slot), start, length) != 0)
        Py_XSETREF(*slot, string_of(start, end));
    return Py_XNewRef(*slot);
}

/* "a quoted value" on one line, or a word. An empty or unfinished one is None. */
static PyObject *value_of(Text rest) {
    const byte *start = rest.start, *end = start;
    if (start < rest.end && *start == '"') {
        end = next('"', ++start, rest.end);
        if (!end || next('\n', start, end)) Py_RETURN_NONE;
    } else {
        while (end < rest.end && (*end > ' ' || !Py_UNICODE_ISSPACE(*end))) end++;
    }
    return end == start ? Py_NewRef(Py_None) : shared_string_of(start, end);
}

static PyObject *values_of(const Keys *keys) {
    PyObject *values = PyTuple_New(keys->count);
    for (Py_ssize_t n = 0; values && n < keys->count; n++) {
        PyObject *value = keys->found[n].start ? value_of(keys->found[n]) : Py_NewRef(Py_None);
        if (value) PyTuple_SET_ITEM(values, n, value);
        else Py_CLEAR(values);
    }
    return values;
}

PyObject *read_fields(PyObject *module, PyObject *args) {
    PyObject *text, *names;
    Keys keys;
    if (!PyArg_ParseTuple(args, "UO!", &text, &PyTuple_Type, &names) || prepare(&keys, names) < 0) return NULL;
    if (!is_ascii(text)) Py_RETURN_NONE;
    Text whole = text_of(text);
    for (const byte *at = whole.start; (at = next('=', at, whole.end)); at++) note(&keys, whole, at);
    return values_of(&keys);
}

/* Walks the lines of a block, and copies them to `to` if that is given. Returns their size, or -1 for nested ones. */
static Py_ssize_t unblock(Text *block, byte *to) {
    const byte *at = block->start;
    Py_ssize_t size = 0;
    for (int line = 0; begins(at, block->end, BLOCK_LINE); line++) {
        at += LENGTH(BLOCK_LINE);
        at += begins(at, block->end, " ");
        if (begins(at, block->end, &BLOCK_LINE[1])) return -1;
        const byte *stop = next('\n', at, block->end);
        stop = stop ? stop : block->end;
        if (line && to) to[size] = '\n';
        size += line > 0;
        if (to) memcpy(to + size, at, stop - at);
        size += stop - at;
        at = stop;
    }
    block->end = at;
    return size;
}

/* Whether the text ends after this quote, or goes on with the name of another field. */
static int closes(const byte *quote, const byte *end) {
    static const char *const starts[] = {"@",    "tf_",  "diagnostic_", "http.", "aws.",
                                         "rpc.", "net.", "db.",         "faas.", "messaging."};
    const byte *at = quote + 1;
    while (at < end && Py_UNICODE_ISSPACE(*at)) at++;
    if (at == end) return 1;
    if (!begins(quote + 1, end, " ") && !begins(quote + 1, end, "\n  ")) return 0;
    at = quote + (quote[1] == ' ' ? 2 : 4);
    for (size_t n = 0; n < sizeof starts / sizeof *starts; n++) {
        if (!begins(at, end, starts[n])) continue;
        for (at++; at < end && (Py_ISALNUM(*at) || *at == '_' || *at == '.');) at++;
        return begins(at, end, "=");
    }
    return begins(at, end, "error=");
}

/* Moves the value's end to where it stops. Gives None for one that is unfinished, escaped or neither quoted nor a
 * block. */
static PyObject *body_of(Text *value) {
    if (begins(value->start, value->end, "\"")) {
        const byte *quote = value->start;
        while ((quote = next('"', quote + 1, value->end)) && !closes(quote, value->end)) continue;
        if (!quote || next('\\', value->start, quote)) Py_RETURN_NONE;
        value->end = quote + 1;
        return string_of(value->start + 1, quote);
    }
    Py_ssize_t size = unblock(value, NULL);
    if (size < 0 || value->end == value->start) Py_RETURN_NONE;
    PyObject *body = PyUnicode_New(size, 127);
    if (body && size) unblock(value, PyUnicode_1BYTE_DATA(body));
    return body;
}

static int is_all_ascii(Text text) {
    byte bits = 0;
    for (const byte *at = text.start; at < text.end; at++) bits |= *at;
    return bits < 128;
}

static PyObject *read_entry(Text text, const char *heading, Text name, Keys *keys) {
    if (!begins(text.start, text.end, heading) || !is_all_ascii(text)) Py_RETURN_NONE;
    for (Py_ssize_t n = 0; n < keys->count; n++) keys->found[n].start = NULL;
    const byte *trailer = NULL, *signs[MOST_SIGNS];
    int count = 0, named = -1;
    for (const byte *at = text.start; !trailer && (at = next('=', at, text.end)); at++) {
        if (count == MOST_SIGNS) Py_RETURN_NONE;
        if (at + 1 - text.start >= LENGTH(TRAILER) && STARTS_WITH(at + 1 - LENGTH(TRAILER), TRAILER)) trailer = at + 1;
        else signs[count++] = at;
        if (named < 0 && !trailer && is_named(text, at, name)) named = count - 1;
    }
    double time;
    if (!trailer || !read_time(trailer, text.end, &time)) Py_RETURN_NONE;
    text.end = trailer - LENGTH(TRAILER);
    if (text.end - text.start >= 2 && STARTS_WITH(text.end - 2, ": ")) text.end -= 2;
    if (named < 0) {
        for (int n = 0; n < count; n++) note(keys, text, signs[n]);
        return Py_BuildValue("dON", time, Py_None, values_of(keys));
    }
    Text value = {signs[named] + 1, text.end};
    PyObject *body = body_of(&value);
    if (!body || body == Py_None) return body;
    const Text before = {text.start, signs[named] - (name.end - name.start) - 1}, after = {value.end, text.end};
    for (int n = 0; n < count; n++) {
        if (signs[n] < before.end) note(keys, before, signs[n]);
        else if (signs[n] >= after.start) note(keys, after, signs[n]);
    }
    return Py_BuildValue("dNN", time, body, values_of(keys));
}

PyObject *read_entries(PyObject *module, PyObject *args) {
    PyObject *data, *starts, *ends, *names;
    const char *heading, *name;
    Keys keys;
    Spans spans;
    if (!PyArg_ParseTuple(args, "OOOssO!", &data, &starts, &ends, &heading, &name, &PyTuple_Type, &names) ||
        prepare(&keys, names) < 0 || spans_open(&spans, data, starts, ends, 0) < 0)
        return NULL;
    const Text body_name = {(const byte *)name, (const byte *)name + strlen(name)};
    PyObject *result = PyList_New(spans.count);
    for (Py_ssize_t row = 0; result && row < spans.count; row++) {
        Text text = {spans.data + spans.starts[row], spans.data + spans.ends[row]};
        PyObject *found = read_entry(text, heading, body_name, &keys);
        if (found) PyList_SET_ITEM(result, row, found);
        else Py_CLEAR(result);
    }
    spans_close(&spans);
    return result;
}
