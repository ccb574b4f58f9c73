/* Finds any of many literal strings, at a cost that hardly grows with their number.
 *
 * Wherever a word lies, it covers a four-byte gram at a position that is a multiple of `stride`. So a table of hashed
 * grams, asked at those positions alone, finds every place where a word may be. A second table of whole beginnings
 * leaves few of those places for a binary search among the sorted words.
 */

#include "kernels.h"

#define NAME "tfrace.literals"
#define GRAM 4
#define SHORTEST_WORD 3
#define LONGEST_STRIDE 7
/* The sizes of the tables. A short word has a gram for each byte that may stand beside it. */
#define FEWEST_BITS 15
#define SHORT_WORD_BITS 18
/* A letter has these bits in either case. They confuse some other bytes, which the last comparison parts. */
#define CASELESS_BITS 0x5f5f5f5f5f5f5f5fu
/* How many groups of four probes are made before their hits are looked into */
#define FOURS 128
/* The processor does not read ahead into the next page by itself. */
#define HALF_A_PAGE 2048

typedef struct {
    PyObject *words;
    Py_ssize_t shortest, stride;
    uint64_t bits, beginning_bits;
    int any_case, shift;
    /* A gram's bits say where a word may start, from `stride - 1` bytes before it to one byte into it. */
    byte *grams, *beginnings;
    /* For each byte, the first word that starts with it or with a later one */
    Py_ssize_t by_initial[257];
} Literals;

/* Is told of each word found, and returns whether to stop. */
typedef int (*Found)(void *state, Py_ssize_t at, Py_ssize_t word);

static const byte *text_of(const Literals *set, Py_ssize_t word) {
    return (const byte *)PyBytes_AS_STRING(PyTuple_GET_ITEM(set->words, word));
}

static Py_ssize_t length_of(const Literals *set, Py_ssize_t word) {
    return PyBytes_GET_SIZE(PyTuple_GET_ITEM(set->words, word));
}

static inline size_t gram_slot(const byte *at, uint32_t bits, int shift) {
    uint32_t gram;
    memcpy(&gram, at, GRAM);
    return (uint32_t)((gram & bits) * 0x9E3779B1u) >> shift;
}

static size_t beginning_slot(const Literals *set, const byte *at, Py_ssize_t left) {
    uint64_t beginning = 0;
    if (left >= 8) beginning = eight_bytes(at);
    else memcpy(&beginning, at, left);
    return ((beginning & set->beginning_bits) * 0x9E3779B97F4A7C15u) >> (32 + set->shift);
}

/* The first word in the range whose byte at `depth` is at least `wanted`. All of them are longer than `depth`. */
static Py_ssize_t first_from(const Literals *set, Py_ssize_t low, Py_ssize_t high, Py_ssize_t depth, int wanted) {
    while (low < high) {
        Py_ssize_t middle = low + (high - low) / 2;
        if (text_of(set, middle)[depth] < wanted) low = middle + 1;
        else high = middle;
    }
    return low;
}

static int letter_at(const Literals *set, const byte *at) { return set->any_case ? Py_TOLOWER(*at) : *at; }

static int words_at(const Literals *set, const byte *data, Py_ssize_t size, Py_ssize_t at, Found found, void *state) {
    if (size - at < set->shortest || !set->beginnings[beginning_slot(set, data + at, size - at)]) return 0;
    Py_ssize_t low = set->by_initial[letter_at(set, data + at)], high = set->by_initial[letter_at(set, data + at) + 1];
    for (Py_ssize_t depth = 1; low < high && at + depth < size; depth++) {
        const int seen = letter_at(set, data + at + depth);
        if (text_of(set, low)[depth] != seen) low = first_from(set, low, high, depth, seen);
        if (text_of(set, high - 1)[depth] != seen) high = first_from(set, low, high, depth, seen + 1);
        for (; low < high && length_of(set, low) == depth + 1; low++)
            if (found(state, at, low)) return 1;
    }
    return 0;
}

/* Notes where each four probes with a hit begin, from `*probe` on. No branch is used, since none would be foreseen. */
static inline size_t hits_by(Py_ssize_t stride, int shift, const Literals *set, const byte *data, Py_ssize_t size,
                             Py_ssize_t *probe, Py_ssize_t *hits) {
    const byte *grams = set->grams;
    const Py_ssize_t last = Py_MIN(size - GRAM - 3 * stride, *probe + (FOURS - 1) * 4 * stride);
    const uint32_t bits = (uint32_t)set->bits;
    size_t count = 0;
    Py_ssize_t at = *probe;
#define HIT(steps) grams[gram_slot(data + at + (steps) * stride, bits, shift)]
    for (; at <= last; at += 4 * stride) {
        fetch(data + at, HALF_A_PAGE);
        hits[count] = at;
        count += (HIT(0) | HIT(1) | HIT(2) | HIT(3)) != 0;
    }
#undef HIT
    /* Fewer than four are left, and are looked into unasked. */
    if (at == *probe) hits[count++] = at, at += ((size - GRAM - at) / stride + 1) * stride;
    *probe = at;
    return count;
}

/* The same. A probe takes a sixth less time where the compiler knows these numbers. */
static size_t find_hits(const Literals *set, const byte *data, Py_ssize_t size, Py_ssize_t *probe, Py_ssize_t *hits) {
    if (set->stride == 2 && set->shift == 32 - SHORT_WORD_BITS)
        return hits_by(2, 32 - SHORT_WORD_BITS, set, data, size, probe, hits);
    if (set->shift == 32 - FEWEST_BITS) return hits_by(set->stride, 32 - FEWEST_BITS, set, data, size, probe, hits);
    return hits_by(set->stride, set->shift, set, data, size, probe, hits);
}

/* In order of position, and at one position the shorter word first. Returns whether it was stopped. */
static int scan(const Literals *set, const byte *data, Py_ssize_t size, Found found, void *state) {
    const Py_ssize_t stride = set->stride;
    Py_ssize_t probe = 0, untried = 0, hits[FOURS];
    while (probe + GRAM <= size) {
        const size_t count = find_hits(set, data, size, &probe, hits);
        for (size_t n = 0; n < count; n++) {
            for (Py_ssize_t hit = hits[n]; hit < hits[n] + 4 * stride && hit < probe; hit += stride) {
                Py_ssize_t at = hit - stride + 1;
                int places = set->grams[gram_slot(data + hit, (uint32_t)set->bits, set->shift)];
                for (; places; places >>= 1, at++) {
                    if (!(places & 1) || at < untried) continue;
                    if (words_at(set, data, size, at, found, state)) return 1;
                    untried = at + 1;
                }
            }
        }
    }
    /* A short word at the very end may cover no whole gram. */
    for (Py_ssize_t at = Py_MAX(untried, probe - stride + 1); at + set->shortest <= size; at++)
        if (words_at(set, data, size, at, found, state)) return 1;
    return 0;
}

static void release(PyObject *capsule) {
    Literals *set = PyCapsule_GetPointer(capsule, NAME);
    Py_DECREF(set->words);
    PyMem_Free(set);
}

static void enter(Literals *set, Py_ssize_t word) {
    const byte *text = text_of(set, word);
    Py_ssize_t length = length_of(set, word);
    set->beginnings[beginning_slot(set, text, length)] = 1;
    /* A short word covers only three bytes of some grams, and then the other byte may be anything. */
    const Py_ssize_t first = length == SHORTEST_WORD ? -1 : 0;
    for (Py_ssize_t at = first; at < first + set->stride; at++) {
        const Py_ssize_t from = Py_MAX(at, 0), covered = Py_MIN(at + GRAM, length) - from;
        for (int other = 0; other < (covered < GRAM ? 256 : 1); other++) {
            byte gram[GRAM];
            memset(gram, other, GRAM);
            memcpy(gram + from - at, text + from, covered);
            set->grams[gram_slot(gram, (uint32_t)set->bits, set->shift)] |= 1 << (set->stride - 1 - at);
        }
    }
}

PyObject *literals(PyObject *module, PyObject *args) {
    PyObject *words;
    int any_case, bits = FEWEST_BITS;
    if (!PyArg_ParseTuple(args, "O!p", &PyTuple_Type, &words, &any_case)) return NULL;
    Py_ssize_t count = PyTuple_GET_SIZE(words), shortest = GRAM + LONGEST_STRIDE - 1;
    for (Py_ssize_t n = 0; n < count; n++) {
        PyObject *word = PyTuple_GET_ITEM(words, n);
        if (!PyBytes_CheckExact(word) || PyBytes_GET_SIZE(word) < SHORTEST_WORD ||
            (n && PyObject_RichCompareBool(PyTuple_GET_ITEM(words, n - 1), word, Py_LT) != 1))
            return PyErr_Format(PyExc_ValueError, "words must be sorted, distinct and %d bytes long", SHORTEST_WORD);
        shortest = Py_MIN(shortest, PyBytes_GET_SIZE(word));
    }
    Py_ssize_t stride = Py_MAX(2, shortest - GRAM + 1);
    if (shortest <= GRAM) bits = SHORT_WORD_BITS;
    while (bits < 24 && ((Py_ssize_t)1 << bits) / (256 * stride) < count) bits++;
    size_t slots = (size_t)1 << bits;
    Literals *set = PyMem_Calloc(1, sizeof *set + 2 * slots);
    if (!set) return PyErr_NoMemory();
    *set = (Literals){.words = words, .shortest = shortest, .stride = stride, .any_case = any_case, .shift = 32 - bits};
    set->bits = any_case ? CASELESS_BITS : UINT64_MAX;
    set->grams = (byte *)(set + 1);
    set->beginnings = set->grams + slots;
    memcpy(&set->beginning_bits, &set->bits, Py_MIN(shortest, 8));
    for (int initial = 0; initial <= 256; initial++) set->by_initial[initial] = first_from(set, 0, count, 0, initial);
    for (Py_ssize_t n = 0; n < count; n++) enter(set, n);
    PyObject *capsule = PyCapsule_New(set, NAME, release);
    if (capsule) Py_INCREF(words);
    else PyMem_Free(set);
    return capsule;
}

static int unwrap(PyObject *capsule, void *set) {
    return (*(Literals **)set = PyCapsule_GetPointer(capsule, NAME)) != NULL;
}

static int note_place(void *hits, Py_ssize_t at, Py_ssize_t word) {
    numbers_add(hits, at);
    numbers_add(hits, word);
    return 0;
}

PyObject *find_literals(PyObject *module, PyObject *args) {
    Literals *set;
    Py_buffer data;
    Numbers hits = {0};
    if (!PyArg_ParseTuple(args, "O&y*", unwrap, &set, &data)) return NULL;
    scan(set, data.buf, data.len, note_place, &hits);
    PyBuffer_Release(&data);
    return numbers_finish(&hits);
}

static int stop(void *state, Py_ssize_t at, Py_ssize_t word) { return 1; }

PyObject *holding_literals(PyObject *module, PyObject *args) {
    Literals *set;
    PyObject *data, *starts, *ends;
    Spans spans;
    if (!PyArg_ParseTuple(args, "O&OOO", unwrap, &set, &data, &starts, &ends)) return NULL;
    if (spans_open(&spans, data, starts, ends, 0) < 0) return NULL;
    PyObject *result = PyByteArray_FromStringAndSize(NULL, spans.count);
    for (Py_ssize_t row = 0; result && row < spans.count; row++) {
        look_ahead(&spans, row);
        Py_ssize_t size = (Py_ssize_t)(spans.ends[row] - spans.starts[row]);
        PyByteArray_AS_STRING(result)[row] = size && scan(set, spans.data + spans.starts[row], size, stop, NULL);
    }
    spans_close(&spans);
    return result;
}

typedef struct {
    PyObject *labels, *present;
} Labelling;

static int note_word(void *state, Py_ssize_t at, Py_ssize_t word) {
    Labelling *labelling = state;
    PyObject *label = PyTuple_GetItem(labelling->labels, word);
    return !label || PySet_Add(labelling->present, label) < 0;
}

PyObject *present_literals(PyObject *module, PyObject *args) {
    Literals *set;
    Labelling state;
    const char *text;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&s#O!", unwrap, &set, &text, &size, &PyTuple_Type, &state.labels)) return NULL;
    state.present = PySet_New(NULL);
    if (state.present && scan(set, (const byte *)text, size, note_word, &state)) Py_CLEAR(state.present);
    return state.present;
}
