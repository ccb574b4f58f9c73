/* Log entries as `Message`s, straight from the bytes. It declines any that is not in the usual form, and calls on
 * Python for the rarer parts of those that are. read/tflog/usual.py names its twins. */

#include "text.h"

#define LONGEST_NUMBER 15
#define STEP_S 0.001

/* The fields of `Message`, in its order */
// clang-format off
enum {
    IS_REPLY, LINE, TIME, STEP, SERVICE, OPERATION, REGION, BODY, CUT, THREAD, RPC, RESOURCE_TYPE, RESOURCE_ID, BACKEND,
    ATTEMPT, METHOD, URL, TARGET, ACCESS_KEY, STATUS, REQUEST_ID, ERROR_CODE, ERROR_MESSAGE, DATE, DURATION,
    BODY_LENGTH, FIELDS
};
// clang-format on

/* `_Helpers` in read/tflog/usual.py */
typedef struct {
    PyObject *add_body, *message, *scope, *attempt, *date, *error_code;
} Helpers;

/* Or -1. */
static int64_t number_in(Text text) {
    int64_t number = 0;
    if (!size_of(text) || size_of(text) > LONGEST_NUMBER) return -1;
    for (const byte *at = text.start; at < text.end; at++) {
        if (!Py_ISDIGIT(*at)) return -1;
        number = number * 10 + (*at - '0');
    }
    return number;
}

static PyObject *number_or_none(int64_t number) {
    return number < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(number);
}

/* What a helper makes of the text, or None if there is no text. */
static PyObject *ask(PyObject *helper, Text text) {
    if (PyErr_Occurred()) return NULL;
    PyObject *string = shared_string_of(text);
    if (string && string != Py_None) Py_SETREF(string, PyObject_CallOneArg(helper, string));
    return string;
}

static PyObject *url_of(const Said *said) {
    PyObject *path = shared_string_of(said->path);
    if (!path || !size_of(said->host)) return path;
    PyObject *host = shared_string_of(said->host),
             *url = host ? PyUnicode_FromFormat("https://%U%U", host, path) : NULL;
    Py_XDECREF(host);
    Py_DECREF(path);
    return url;
}

/* Whether `add_body` would do more with it than take the line breaks off its ends. */
static int is_odd(Text body) {
    return size_of(body) && (*body.start == '[' || body.end[-1] == ']' || next('\\', body.start, body.end));
}

static Text without_outer_breaks(Text body) {
    while (size_of(body) && *body.start == '\n') body.start++;
    while (size_of(body) && body.end[-1] == '\n') body.end--;
    return body;
}

/* Fills in what the scope of a signature tells, where that goes before the fields. Returns 0 to decline. */
static int sign(const Helpers *helpers, const Said *said, PyObject **fields) {
    /* The scope is the header's second word, and what follows it differs in each request. */
    Text text = said->authorization;
    const byte *first = next(' ', text.start, text.end), *second = first ? next(' ', first + 1, text.end) : NULL;
    PyObject *scope = ask(helpers->scope, (Text){text.start, second ? second : text.end}), *key, *region, *service;
    const int found = scope && scope != Py_None && PyArg_ParseTuple(scope, "UUU", &key, &region, &service);
    if (found) {
        fields[ACCESS_KEY] = Py_NewRef(key);
        if (PyUnicode_GET_LENGTH(region)) Py_XSETREF(fields[REGION], Py_NewRef(region));
        if (!size_of(said->service)) Py_XSETREF(fields[SERVICE], Py_NewRef(service));
    }
    Py_XDECREF(scope);
    return found;
}

static int fill_request(const Helpers *helpers, const Said *said, PyObject **fields) {
    fields[METHOD] = shared_string_of(said->method);
    fields[URL] = url_of(said);
    fields[TARGET] = shared_string_of(said->target);
    fields[ATTEMPT] = ask(helpers->attempt, said->sdk_request);
    if (fields[ATTEMPT] == Py_None && number_in(said->resends) >= 0)
        Py_SETREF(fields[ATTEMPT], PyLong_FromLongLong(number_in(said->resends) + 1));
    return !size_of(said->authorization) || sign(helpers, said, fields);
}

static int fill_reply(const Helpers *helpers, const Said *said, PyObject **fields) {
    const int64_t status = number_in(said->status), milliseconds = number_in(said->duration);
    fields[STATUS] = number_or_none(status);
    fields[REQUEST_ID] = size_of(said->request_id) ? string_of(said->request_id) : NULL;
    fields[DURATION] = milliseconds < 0 ? NULL : PyFloat_FromDouble((double)milliseconds / 1000);
    fields[DATE] = ask(helpers->date, said->date);
    if (!size_of(either(said->error_type, said->query_error))) return 1;
    if (status < 300 || PyErr_Occurred()) return 0;
    fields[ERROR_CODE] = PyObject_CallFunction(helpers->error_code, "NN", shared_string_of(said->error_type),
                                               shared_string_of(said->query_error));
    return 1;
}

/* NULL with no exception set has declined. */
static PyObject *message_of(const Helpers *helpers, const Said *said, PyObject *line, double time) {
    PyObject *fields[FIELDS] = {0}, *message = NULL;
    const Text whole = said->body ? text_of(said->body) : (Text){NULL, NULL}, body = without_outer_breaks(whole);
    const int left_to_python = said->body && (is_odd(body) || (said->is_reply && !size_of(said->request_id)));
    fields[IS_REPLY] = PyBool_FromLong(said->is_reply);
    fields[LINE] = Py_NewRef(line);
    fields[TIME] = PyFloat_FromDouble(time);
    fields[STEP] = PyFloat_FromDouble(STEP_S);
    fields[SERVICE] = shared_string_of(said->service);
    fields[OPERATION] = shared_string_of(said->operation);
    fields[REGION] = shared_string_of(said->region);
    fields[THREAD] = shared_string_of(said->thread);
    fields[RPC] = shared_string_of(said->rpc);
    fields[RESOURCE_TYPE] = shared_string_of(said->resource_type);
    fields[RESOURCE_ID] = shared_string_of(said->resource_id);
    fields[BACKEND] = Py_NewRef(Py_False);
    fields[BODY_LENGTH] = number_or_none(number_in(said->length));
    fields[CUT] = PyBool_FromLong(!said->body && number_in(said->length) > 0);
    if (said->body && !left_to_python)
        fields[BODY] = PyUnicode_Substring(said->body, body.start - whole.start, body.end - whole.start);
    const int filled = (said->is_reply ? fill_reply : fill_request)(helpers, said, fields);
    for (int n = 0; n < FIELDS; n++) fields[n] = fields[n] ? fields[n] : Py_NewRef(Py_None);
    if (filled && !PyErr_Occurred()) message = PyObject_Vectorcall(helpers->message, fields, FIELDS, NULL);
    for (int n = 0; n < FIELDS; n++) Py_DECREF(fields[n]);
    if (message && left_to_python) {
        PyObject *done = PyObject_CallFunctionObjArgs(helpers->add_body, message, said->body, NULL);
        if (!done) Py_CLEAR(message);
        Py_XDECREF(done);
    }
    return message;
}

static int is_all_ascii(Text text) {
    byte bits = 0;
    for (const byte *at = text.start; at < text.end; at++) bits |= *at;
    return bits < 128;
}

/* Whether a line may be what is left of a panic, or of `…: applying the planned Create change`. */
static int has_remains(Text text) {
    for (const byte *at = text.start; (at = next('\n', at, text.end)); at++) {
        if (begins(at, text.end, "\ngoroutine ")) return 1;
        if (at - text.start >= LENGTH(" change") && STARTS_WITH(at - LENGTH(" change"), " change")) return 1;
    }
    return 0;
}

static PyObject *read_message(const Helpers *helpers, int dumped, Text text, PyObject *line) {
    Said said = {0};
    PyObject *message = NULL;
    double time;
    if (!is_all_ascii(text) || has_remains(text) || !take_trailer(&text, &time)) Py_RETURN_NONE;
    if (size_of(text) >= 2 && STARTS_WITH(text.end - 2, ": ")) text.end -= 2;
    if ((dumped ? read_dump : read_structured)(text, &said)) message = message_of(helpers, &said, line, time);
    Py_XDECREF(said.body);
    return message || PyErr_Occurred() ? message : Py_NewRef(Py_None);
}

PyObject *read_messages(PyObject *module, PyObject *args) {
    PyObject *data, *starts, *ends, *lines;
    int dumped;
    Helpers h;
    Spans spans;
    if (!PyArg_ParseTuple(args, "OOOO!p(OOOOOO)", &data, &starts, &ends, &PyTuple_Type, &lines, &dumped, &h.add_body,
                          &h.message, &h.scope, &h.attempt, &h.date, &h.error_code) ||
        spans_open(&spans, data, starts, ends, 0) < 0)
        return NULL;
    PyObject *result = PyList_New(spans.count);
    for (Py_ssize_t row = 0; result && row < spans.count; row++) {
        const Text text = {spans.data + spans.starts[row], spans.data + spans.ends[row]};
        PyObject *line = PyTuple_GetItem(lines, row), *found = line ? read_message(&h, dumped, text, line) : NULL;
        if (found) PyList_SET_ITEM(result, row, found);
        else Py_CLEAR(result);
    }
    spans_close(&spans);
    return result;
}
