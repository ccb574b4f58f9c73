/* Decodes plain, whole XML by a plan, in one pass. aws/wire/xml_body.py is its twin, and reads all that this declines:
 * prefixes, attributes, comments, other entities, characters beyond ASCII, and anything that is not well formed.
 *
 * A function that returns NULL with no exception set has declined.
 */

#include "text.h"

#define MOST_DEPTH 60

/* The kinds of `Step` in aws/wire/xml_plan.py */
enum { SKIP, TEXT, SCALAR, STRUCTURE, LIST };

/* The text ends in a zero, which no rule here accepts, so nothing reads past it. */
typedef struct {
    const char *at;
    int depth;
} Reader;

typedef struct {
    PyObject *key, *inner;
    long kind;
} Step;

static const Step SKIPPED = {NULL, NULL, SKIP};

static int take(Reader *reader, const char *word) {
    if (strncmp(reader->at, word, strlen(word)) != 0) return 0;
    reader->at += strlen(word);
    return 1;
}

/* The character that an entity stands for, or 0. */
static char take_entity(Reader *reader) {
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#34;", "&apos;", "&#39;"};
    for (size_t n = 0; n < sizeof entities / sizeof *entities; n++)
        if (take(reader, entities[n])) return "&<>\"\"''"[n];
    return 0;
}

/* Passes the text up to the next tag, and copies it to `to` if that is given. Returns its size, or -1. */
static Py_ssize_t take_text(Reader *reader, byte *to) {
    Py_ssize_t size = 0;
    for (char letter; (letter = *reader->at) != '<'; size++) {
        if (letter == '&') letter = take_entity(reader);
        else if (letter == ']' && take(reader, "]]>")) return -1;
        else reader->at++;
        if (letter < ' ' && letter != '\n' && letter != '\t') return -1;
        if (to) to[size] = letter;
    }
    return size;
}

static int read_step(PyObject *given, Step *step) {
    if (!PyTuple_Check(given) || PyTuple_GET_SIZE(given) != 3) {
        PyErr_SetString(PyExc_TypeError, "a step must be a tuple of three");
        return 0;
    }
    *step = (Step){PyTuple_GET_ITEM(given, 0), PyTuple_GET_ITEM(given, 2), PyLong_AsLong(PyTuple_GET_ITEM(given, 1))};
    return step->kind >= SKIP && step->kind <= LIST;
}

static int read_child(Reader *reader, const Step *parent, PyObject *into);

/* From after an element's name to after its end tag. */
static PyObject *read_element(Reader *reader, const char *name, size_t length, const Step *step) {
    if (take(reader, " xmlns=\"http")) {
        if (!take(reader, "://") && !take(reader, "s://")) return NULL;
        while (Py_ISALNUM(*reader->at) || (*reader->at && strchr("/.-", *reader->at))) reader->at++;
        if (!take(reader, "\"")) return NULL;
    }
    take(reader, " ");
    const int empty = take(reader, "/>");
    if (!empty && !take(reader, ">")) return NULL;
    Reader text = *reader;
    const Py_ssize_t size = empty ? 0 : take_text(reader, NULL);
    if (size < 0) return NULL;

    PyObject *value;
    if (step->kind == TEXT || (step->kind == SCALAR && size)) {
        if ((value = PyUnicode_New(size, 127)) && size) take_text(&text, PyUnicode_1BYTE_DATA(value));
        if (value && step->kind == SCALAR) Py_SETREF(value, PyObject_CallOneArg(step->inner, value));
    } else {
        value = step->kind == STRUCTURE ? PyDict_New() : step->kind == LIST ? PyList_New(0) : Py_NewRef(Py_None);
    }
    if (empty) return value;
    while (value && !take(reader, "</"))
        if (!read_child(reader, step, value) || take_text(reader, NULL) < 0) Py_CLEAR(value);
    if (value && strncmp(reader->at, name, length) == 0 && reader->at[length] == '>') {
        reader->at += length + 1;
        return value;
    }
    Py_XDECREF(value);
    return NULL;
}

/* The step for a child of this name, as a new reference. */
static PyObject *step_within(const Step *parent, const char *name, size_t length) {
    if (parent->kind == LIST) return Py_NewRef(parent->inner);
    PyObject *tag = shared_string_of((Text){(const byte *)name, (const byte *)name + length});
    PyObject *step = tag ? PyObject_GetItem(parent->inner, tag) : NULL;
    Py_XDECREF(tag);
    return step;
}

/* Reads one element, and puts its value into its parent's. */
static int read_child(Reader *reader, const Step *parent, PyObject *into) {
    if (!take(reader, "<") || !Py_ISALPHA(*reader->at) || reader->depth == MOST_DEPTH) return 0;
    const char *name = reader->at;
    while (Py_ISALNUM(*reader->at)) reader->at++;
    const size_t length = reader->at - name;
    Step step = SKIPPED;
    PyObject *held = NULL, *value = NULL;
    reader->depth++;
    if (parent->kind < STRUCTURE || ((held = step_within(parent, name, length)) && read_step(held, &step)))
        value = read_element(reader, name, length, &step);
    reader->depth--;
    int done = value != NULL;
    if (value && value != Py_None && parent->kind == LIST) done = PyList_Append(into, value) == 0;
    else if (value && value != Py_None)
        done = PyDict_Contains(into, step.key) == 0 && PyDict_SetItem(into, step.key, value) == 0;
    Py_XDECREF(value);
    Py_XDECREF(held);
    return done;
}

PyObject *decode_xml(PyObject *module, PyObject *args) {
    PyObject *text;
    Step top = {NULL, NULL, STRUCTURE};
    if (!PyArg_ParseTuple(args, "UO", &text, &top.inner)) return NULL;
    if (!PyUnicode_IS_ASCII(text)) Py_RETURN_NONE;
    Reader reader = {(const char *)PyUnicode_1BYTE_DATA(text), 0};
    const char *end = reader.at + PyUnicode_GET_LENGTH(text);
    if (take(&reader, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>") ||
        take(&reader, "<?xml version=\"1.0\" encoding=\"utf-8\"?>"))
        take(&reader, "\n");
    PyObject *document = PyDict_New();
    if (document && read_child(&reader, &top, document) && reader.at == end) return document;
    Py_XDECREF(document);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}
