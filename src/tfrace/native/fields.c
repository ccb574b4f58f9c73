/* The ` key=value` fields of an entry, in one pass. `Fields` in read/tflog/fields.py is its twin, and
 * read/tflog/structured.py says what they mean. */

#include "text.h"

#define BLOCK_LINE "\n  |"

typedef struct {
    Text names[MOST_KEYS];
    /* For each last letter, the keys that end in it: one bit a key */
    uint64_t ending_in[128];
} Keys;

static void add_key(Keys *keys, int n, Text name) {
    keys->names[n] = name;
    keys->ending_in[name.end[-1]] |= (uint64_t)1 << n;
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

/* Which key stands, after a space, just before the equals sign, or -1. */
static int key_before(const Keys *keys, Text text, const byte *equals) {
    for (uint64_t likely = equals > text.start ? keys->ending_in[equals[-1]] : 0; likely; likely &= likely - 1) {
        const int n = lowest_bit(likely);
        const Py_ssize_t length = size_of(keys->names[n]);
        if (equals - text.start > length && equals[-length - 1] == ' ' &&
            memcmp(equals - length, keys->names[n].start, length) == 0)
            return n;
    }
    return -1;
}

/* "a quoted value" on one line, or a word. An unfinished one is empty. */
static Text value_in(Text rest) {
    const byte *start = rest.start, *end = start;
    if (!size_of(rest)) return rest;
    if (*start == '"') {
        end = next('"', ++start, rest.end);
        if (!end || next('\n', start, end)) end = start;
    } else {
        while (end < rest.end && (*end > ' ' || !Py_UNICODE_ISSPACE(*end))) end++;
    }
    return (Text){start, end};
}

/* Notes the rest of the text after each key that has not been found yet. Stops at the key `last`, if it meets that. */
static void find_keys(const Keys *keys, Text text, int last, Text *found) {
    for (const byte *at = text.start; (at = next('=', at, text.end)); at++) {
        const int n = key_before(keys, text, at);
        if (n >= 0 && !found[n].start) found[n] = (Text){at + 1, text.end};
        if (n == last) return;
    }
}

PyObject *read_fields(PyObject *module, PyObject *args) {
    PyObject *text, *names;
    Keys keys = {0};
    Text found[MOST_KEYS] = {0};
    if (!PyArg_ParseTuple(args, "UO!", &text, &PyTuple_Type, &names)) return NULL;
    const Py_ssize_t count = PyTuple_GET_SIZE(names);
    for (int n = 0; n < count; n++) {
        PyObject *name = PyTuple_GET_ITEM(names, n);
        if (n == MOST_KEYS || !PyUnicode_Check(name) || !PyUnicode_IS_ASCII(name) || !PyUnicode_GET_LENGTH(name))
            return PyErr_Format(PyExc_ValueError, "up to %d keys in ASCII can be read", MOST_KEYS);
        add_key(&keys, n, text_of(name));
    }
    if (!PyUnicode_IS_ASCII(text)) Py_RETURN_NONE;
    find_keys(&keys, text_of(text), MOST_KEYS, found);
    PyObject *values = PyTuple_New(count);
    for (Py_ssize_t n = 0; values && n < count; n++) {
        PyObject *value = shared_string_of(value_in(found[n]));
        if (value) PyTuple_SET_ITEM(values, n, value);
        else Py_CLEAR(values);
    }
    return values;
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

/* Moves the value's end to where it stops. Declines one that is unfinished, escaped or neither quoted nor a block. */
static PyObject *body_of(Text *value) {
    if (begins(value->start, value->end, "\"")) {
        const byte *quote = value->start;
        while ((quote = next('"', quote + 1, value->end)) && !closes(quote, value->end)) continue;
        if (!quote || next('\\', value->start, quote)) return NULL;
        value->end = quote + 1;
        return string_of((Text){value->start + 1, quote});
    }
    Py_ssize_t size = unblock(value, NULL);
    if (size < 0 || value->end == value->start) return NULL;
    PyObject *body = PyUnicode_New(size, 127);
    if (body && size) unblock(value, PyUnicode_1BYTE_DATA(body));
    return body;
}

// clang-format off
#define EACH_KEY(KEY) \
    KEY(REQUEST_BODY, "http.request.body") KEY(REPLY_BODY, "http.response.body") \
    KEY(RPC_METHOD, "rpc.method") KEY(AWS_OPERATION, "aws.operation") \
    KEY(RPC_SERVICE, "rpc.service") KEY(AWS_SERVICE, "aws.service") KEY(REGION, "aws.region") \
    KEY(THREAD, "tf_req_id") KEY(RPC, "tf_rpc") KEY(RESOURCE_ID, "tf_aws.resource_attribute.id") \
    KEY(RESOURCE_TYPE, "tf_resource_type") KEY(DATA_TYPE, "tf_data_source_type") \
    KEY(METHOD, "http.method") KEY(NEW_METHOD, "http.request.method") KEY(URL, "http.url") \
    KEY(REQUEST_LENGTH, "http.request_content_length") KEY(REPLY_LENGTH, "http.response_content_length") \
    KEY(AUTHORIZATION, "http.request.header.authorization") \
    KEY(SDK_REQUEST, "http.request.header.amz_sdk_request") KEY(RESENDS, "http.resend_count") \
    KEY(STATUS, "http.status_code") KEY(NEW_STATUS, "http.response.status_code") \
    KEY(DURATION, "http.duration") KEY(DATE, "http.response.header.date") \
    KEY(ERROR_TYPE, "http.response.header.x_amzn_errortype") \
    KEY(QUERY_ERROR, "http.response.header.x_amzn_query_error") \
    KEY(USUAL_ID, "http.response.header.x_amzn_requestid") KEY(S3_ID, "http.response.header.x_amz_request_id") \
    KEY(OTHER_ID, "http.response.header.x_amzn_request_id")
#define NUMBERED(key, name) key,
#define ADDED(key, name) add_key(&keys, key, (Text){(const byte *)name, (const byte *)name + LENGTH(name)});
enum { EACH_KEY(NUMBERED) KEY_COUNT };
// clang-format on

static const Keys *message_keys(void) {
    static Keys keys;
    if (!keys.names[0].start) {
        EACH_KEY(ADDED)
    }
    return &keys;
}

/* The values of the fields, of which none may come from inside the body. Declines a body inside another value. */
static int read_values(Text text, Said *said, Text *values) {
    const Keys *keys = message_keys();
    const int body = said->is_reply ? REPLY_BODY : REQUEST_BODY;
    find_keys(keys, text, body, values);
    if (values[body].start) {
        const byte *before = values[body].start - size_of(keys->names[body]) - LENGTH(" =");
        for (int n = RPC_METHOD; n < KEY_COUNT; n++) {
            if (!values[n].start) continue;
            values[n].end = before;
            if (begins(values[n].start, before, "\"") && !next('"', values[n].start + 1, before)) return 0;
        }
        if (!(said->body = body_of(&values[body]))) return 0;
        find_keys(keys, (Text){values[body].end, text.end}, MOST_KEYS, values);
    }
    for (int n = RPC_METHOD; n < KEY_COUNT; n++) values[n] = value_in(values[n]);
    return 1;
}

int read_structured(Text text, Said *said) {
    Text values[KEY_COUNT] = {0};
    said->is_reply = begins(text.start, text.end, "HTTP Response Received");
    if (!said->is_reply && !begins(text.start, text.end, "HTTP Request Sent")) return 0;
    if (!read_values(text, said, values) || !size_of(values[THREAD])) return 0;
    said->operation = either(values[RPC_METHOD], values[AWS_OPERATION]);
    const byte *start = said->operation.start;
    for (const byte *slash;
         size_of(said->operation) && (slash = next('/', said->operation.start, said->operation.end));)
        said->service = (Text){start, slash}, said->operation.start = slash + 1;
    said->service = either(said->service, either(values[RPC_SERVICE], values[AWS_SERVICE]));
    said->region = values[REGION], said->thread = values[THREAD], said->rpc = values[RPC];
    said->resource_type = either(values[RESOURCE_TYPE], values[DATA_TYPE]), said->resource_id = values[RESOURCE_ID];
    if (said->is_reply) {
        said->status = either(values[STATUS], values[NEW_STATUS]), said->length = values[REPLY_LENGTH];
        said->duration = values[DURATION], said->date = values[DATE];
        said->error_type = values[ERROR_TYPE], said->query_error = values[QUERY_ERROR];
        said->request_id = either(values[USUAL_ID], either(values[S3_ID], values[OTHER_ID]));
    } else {
        said->method = either(values[METHOD], values[NEW_METHOD]), said->path = values[URL];
        said->length = values[REQUEST_LENGTH], said->authorization = values[AUTHORIZATION];
        said->sdk_request = values[SDK_REQUEST], said->resends = values[RESENDS];
    }
    return size_of(said->operation) > 0;
}
