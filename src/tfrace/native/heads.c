/* The time, level and logger of each line of a text log. read/tflog/text_heads.py is its twin, and shows the forms. */

#include "kernels.h"

#define PADDING 256
#define LONGEST_LOGGER 88
#define INTERNAL " (internal) 20"
#define REMEMBERED 8
#define DAY_S 86400

enum { NO_LEVEL, LEVEL_TRACE, LEVEL_DEBUG, LEVEL_INFO, LEVEL_WARN, LEVEL_ERROR };
/* The columns of `Heads`, in its order */
enum { FOUND, TIME, OFFSET, OUTER_LEVEL, LEVEL, LOGGER, INNER, MESSAGE, LEAD, WORD, TRAILER, COLUMNS };
static const Py_ssize_t WIDTHS[COLUMNS] = {1, 8, 8, 8, 8, 8, 1, 8, 8, 8, 1};

typedef struct {
    int64_t seconds;
    int milliseconds, zone, zoned, length;
} Stamp;

typedef struct {
    const byte *spelling;
    Py_ssize_t length;
    long long code;
    int relays, built_in;
} Logger;

typedef struct {
    PyObject *ask;
    Logger known[REMEMBERED];
    size_t asked;
} Loggers;

static int digit_at(const byte *at) { return (byte)(*at - '0'); }
static int pair_at(const byte *at) { return digit_at(at) * 10 + digit_at(at + 1); }

static int are_digits(const byte *at, int count) {
    while (count--)
        if (digit_at(at++) > 9) return 0;
    return 1;
}

/* From 1970 to a day in this century. */
static int64_t days_until(int year, int month, int day) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    return 10957 + 365 * year + (year + (month > 2 ? 4 : 3)) / 4 + before[month - 1] + day - 1;
}

static int read_stamp(const byte *at, Stamp *stamp) {
    int is_old = at[4] == '/' && at[7] == '/' && at[10] == ' ';
    int is_new = at[4] == '-' && at[7] == '-' && at[10] == 'T' && at[19] == '.' && are_digits(at + 20, 3);
    int has_sign = at[23] == '+' || at[23] == '-', has_colon = at[26] == ':';
    if (!(is_old || (is_new && (has_sign || at[23] == 'Z'))) || at[13] != ':' || at[16] != ':') return 0;
    for (int place = 2; place < 19; place += 3)
        if (!are_digits(at + place, 2)) return 0;
    int month = pair_at(at + 5), day = pair_at(at + 8), hour = pair_at(at + 11);
    stamp->length = is_old ? (at[19] == '.' ? 27 : 20) : has_sign ? 29 + has_colon : 25;
    if (at[stamp->length - 1] != ' ' || month < 1 || month > 12 || day < 1 || day > 31 || hour > 23) return 0;
    stamp->seconds =
        days_until(pair_at(at + 2), month, day) * DAY_S + hour * 3600 + pair_at(at + 14) * 60 + pair_at(at + 17);
    stamp->zoned = is_new;
    stamp->milliseconds = is_new ? pair_at(at + 20) * 10 + digit_at(at + 22) : 0;
    stamp->zone = is_new && has_sign ? pair_at(at + 24) * 3600 + pair_at(at + 26 + has_colon) * 60 : 0;
    if (at[23] == '-') stamp->zone = -stamp->zone;
    return stamp->zone > -DAY_S && stamp->zone < DAY_S;
}

int read_time(const byte *start, const byte *end, double *seconds) {
    byte at[32];
    Stamp stamp;
    if (end - start > 2 && *start == '"' && end[-1] == '"') start++, end--;
    if (end - start >= (Py_ssize_t)sizeof at) return 0;
    memset(at, ' ', sizeof at);
    memcpy(at, start, end - start);
    if (!STARTS_WITH(at, "20") || !read_stamp(at, &stamp) || !stamp.zoned || stamp.length - 1 != end - start) return 0;
    const byte *zone_minutes = at + stamp.length - 3;
    if (at[23] != 'Z' && !(are_digits(at + 24, 2) && are_digits(zone_minutes, 2) && *zone_minutes < '6')) return 0;
    int year = pair_at(at + 2), month = pair_at(at + 5);
    int in_month = month == 12 || days_until(year, month, pair_at(at + 8)) < days_until(year, month + 1, 1);
    *seconds = (double)((stamp.seconds - stamp.zone) * 1000 + stamp.milliseconds) / 1000;
    return in_month && at[14] < '6' && at[17] < '6';
}

/* Moves `at` past the level, if one stands there. */
static int read_level(const byte **at) {
    int level = NO_LEVEL, length = 0;
    if (STARTS_WITH(*at, "[TRACE]")) level = LEVEL_TRACE, length = 7;
    else if (STARTS_WITH(*at, "[DEBUG]")) level = LEVEL_DEBUG, length = 7;
    else if (STARTS_WITH(*at, "[INFO]")) level = LEVEL_INFO, length = 6;
    else if (STARTS_WITH(*at, "[WARN]")) level = LEVEL_WARN, length = 6;
    else if (STARTS_WITH(*at, "[ERROR]")) level = LEVEL_ERROR, length = 7;
    else if (STARTS_WITH(*at, "[ERR]")) level = LEVEL_ERROR, length = 5;
    else if (STARTS_WITH(*at, "[WARNING")) level = LEVEL_WARN, length = 9;
    *at += length;
    for (int spaces = 0; level && spaces < 2 && **at == ' '; spaces++) ++*at;
    return level;
}

/* The colon after what may be a logger's name, or NULL. */
static const byte *logger_end(const byte *at, const byte *end) {
    if (!(STARTS_WITH(at, "provi") || STARTS_WITH(at, "plugin") || STARTS_WITH(at, "backend-") ||
          STARTS_WITH(at, "terrafor") || STARTS_WITH(at, "sdk.") || STARTS_WITH(at, "aws:") || STARTS_WITH(at, "aws.")))
        return NULL;
    const byte *colon = memchr(at + (STARTS_WITH(at, "plugin: terrafor") ? 8 : 0), ':', LONGEST_LOGGER);
    return colon && colon < end ? colon : NULL;
}

/* Python says what a spelling means, and is not asked again about the last few. */
static const Logger *identify(Loggers *loggers, const byte *spelling, Py_ssize_t length) {
    for (Logger *known = loggers->known; known < loggers->known + REMEMBERED; known++)
        if (known->spelling && known->length == length && memcmp(known->spelling, spelling, length) == 0) return known;
    Logger *fresh = &loggers->known[loggers->asked++ % REMEMBERED];
    PyObject *answer = PyObject_CallFunction(loggers->ask, "y#", spelling, length);
    int understood = answer && PyArg_ParseTuple(answer, "Lpp", &fresh->code, &fresh->relays, &fresh->built_in);
    Py_XDECREF(answer);
    fresh->spelling = spelling;
    fresh->length = length;
    return understood ? fresh : NULL;
}

/* The head that a plugin gave its own line. Returns where the message starts after it, or NULL if there is none. */
static const byte *read_inner(const byte *at, const byte *end, int built_in, int *level) {
    const Py_ssize_t reach = Py_MIN(64, end - at) - (Py_ssize_t)(sizeof INTERNAL - 1);
    for (Py_ssize_t skip = 0; built_in && skip <= reach; skip++) {
        if (STARTS_WITH(at + skip, INTERNAL)) {
            at += skip + sizeof " (internal) " - 1;
            break;
        }
    }
    int stamped = STARTS_WITH(at, "20") && at[4] == '/' && at[16] == ':' && at + 19 <= end;
    if (stamped) at += at[19] == '.' ? 27 : 20;
    int own = read_level(&at);
    if (own && at <= end + 1) *level = own;
    else if (!stamped) return NULL;
    return Py_MIN(at, end);
}

static int has_trailer(const byte *start, const byte *end) {
#define AT(length) (end - start >= (length) && STARTS_WITH(end - (length) + 2, "mestamp="))
    return AT(34) || AT(38) || AT(40);
#undef AT
}

static int read_head(const Spans *lines, Py_ssize_t row, Loggers *loggers, Py_buffer *columns) {
    const byte *at = lines->data + lines->starts[row], *end = lines->data + lines->ends[row];
    Stamp stamp;
    if (end - at < 20 || !STARTS_WITH(at, "20") || !read_stamp(at, &stamp) || (at += stamp.length) > end) return 0;
    int outer = read_level(&at), level = outer;
    if (!outer && (stamp.zoned || (at[0] == '[' && at[1] < 'a'))) return 0;
    at = Py_MIN(at, end);
    const byte *colon = logger_end(at, end), *inner = NULL;
    const Logger *named = colon ? identify(loggers, at, colon - at) : NULL;
    if (colon && !named) return -1;
    int64_t logger = named ? named->code : 0;
    if (logger) at = Py_MIN(colon + 2, end);
    if (logger && named->relays) inner = read_inner(at, end, named->built_in, &level);
    ((byte *)columns[FOUND].buf)[row] = 1;
    ((double *)columns[TIME].buf)[row] = (double)stamp.seconds + (stamp.milliseconds / 1000.0 - stamp.zone);
    ((double *)columns[OFFSET].buf)[row] = stamp.zoned ? stamp.zone : Py_NAN;
    ((int64_t *)columns[OUTER_LEVEL].buf)[row] = outer;
    ((int64_t *)columns[LEVEL].buf)[row] = level;
    ((int64_t *)columns[LOGGER].buf)[row] = logger;
    ((byte *)columns[INNER].buf)[row] = inner != NULL;
    ((int64_t *)columns[MESSAGE].buf)[row] = (inner ? inner : at) - lines->data;
    return 0;
}

static int read_line(const Spans *lines, Py_ssize_t row, Loggers *loggers, Py_buffer *columns) {
    const byte *start = lines->data + lines->starts[row];
    int64_t *message = (int64_t *)columns[MESSAGE].buf + row;
    look_ahead(lines, row);
    *message = lines->starts[row];
    if (read_head(lines, row, loggers, columns) < 0) return -1;
    memcpy((uint64_t *)columns[LEAD].buf + row, start, 8);
    memcpy((uint64_t *)columns[WORD].buf + row, lines->data + *message, 8);
    ((byte *)columns[TRAILER].buf)[row] = (byte)has_trailer(start, lines->data + lines->ends[row]);
    return 0;
}

PyObject *read_heads(PyObject *module, PyObject *args) {
    PyObject *data, *starts, *ends;
    Py_buffer out[COLUMNS];
    Spans lines;
    Loggers loggers = {0};
    if (!PyArg_ParseTuple(args, "OOOO(w*w*w*w*w*w*w*w*w*w*w*)", &data, &starts, &ends, &loggers.ask, &out[FOUND],
                          &out[TIME], &out[OFFSET], &out[OUTER_LEVEL], &out[LEVEL], &out[LOGGER], &out[INNER],
                          &out[MESSAGE], &out[LEAD], &out[WORD], &out[TRAILER]))
        return NULL;
    int failed = spans_open(&lines, data, starts, ends, PADDING) < 0;
    for (int n = 0; !failed && n < COLUMNS; n++)
        if ((failed = out[n].len != WIDTHS[n] * lines.count))
            PyErr_SetString(PyExc_ValueError, "each column must have one value for each line");
    for (Py_ssize_t row = 0; !failed && row < lines.count; row++) failed = read_line(&lines, row, &loggers, out) < 0;
    spans_close(&lines);
    for (int n = 0; n < COLUMNS; n++) PyBuffer_Release(&out[n]);
    return failed ? NULL : Py_NewRef(Py_None);
}

/* `_odd_lines` in read/prefixes.py is its twin. */
static int may_have_prefix(const byte *start, const byte *end) {
#define HAS(offset, letter) (end - start > (offset) && start[offset] == (letter))
    if (HAS(0, '2') && HAS(4, '-')) return !HAS(25, '[') && !HAS(29, '[');
    return HAS(2, ':') || (HAS(3, ' ') && HAS(9, ':')) || (HAS(0, 't') && HAS(4, '=')) || HAS(0, '[') || HAS(0, '>');
#undef HAS
}

PyObject *odd_lines(PyObject *module, PyObject *args) {
    Py_buffer data;
    Numbers found = {0};
    if (!PyArg_ParseTuple(args, "y*", &data)) return NULL;
    const byte *first = data.buf, *last = first + data.len, *end;
    for (const byte *start = first; start < last && (end = memchr(start, '\n', last - start)); start = end + 1) {
        if (!may_have_prefix(start, end)) continue;
        numbers_add(&found, start - first);
        numbers_add(&found, end - first);
    }
    PyBuffer_Release(&data);
    return numbers_finish(&found);
}
