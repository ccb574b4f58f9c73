/* ASCII text that still lies where it was read, for the kernels that read log entries. */

#include "kernels.h"

#define LENGTH(literal) ((Py_ssize_t)sizeof(literal) - 1)
#define MOST_KEYS 64

typedef struct {
    const byte *start, *end;
} Text;

static inline Py_ssize_t size_of(Text text) { return text.start ? text.end - text.start : 0; }

/* The first, unless it is empty. */
static inline Text either(Text first, Text second) { return size_of(first) ? first : second; }

static inline Text text_of(PyObject *ascii) {
    return (Text){PyUnicode_1BYTE_DATA(ascii), PyUnicode_1BYTE_DATA(ascii) + PyUnicode_GET_LENGTH(ascii)};
}

static inline const byte *next(int wanted, const byte *at, const byte *end) {
    return at < end ? memchr(at, wanted, end - at) : NULL;
}

static inline int begins(const byte *at, const byte *end, const char *word) {
    return (size_t)(end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

/* Moves the text's start past the word, if it begins with that. */
static inline int skip(Text *text, const char *word) {
    if (!begins(text->start, text->end, word)) return 0;
    text->start += strlen(word);
    return 1;
}

/* What an HTTP message says, in whichever form it was logged. What it does not say is empty. */
typedef struct {
    int is_reply;
    Text service, operation, region, thread, rpc, resource_type, resource_id, length;
    Text method, host, path, target, authorization, sdk_request, resends;
    Text status, duration, date, error_type, query_error, request_id;
    /* Owned, and NULL for none */
    PyObject *body;
} Said;

PyObject *string_of(Text text);
/* Most values recur from call to call. One string for them all is hashed once. An empty one is None. */
PyObject *shared_string_of(Text text);

/* Takes the first `timestamp=` off the end. Returns 0 if that is not where it stands. */
int take_trailer(Text *text, double *time);

/* Each of these two reads an entry without its trailer, and returns 0 unless it has the usual form. */
int read_structured(Text text, Said *said);
int read_dump(Text text, Said *said);
