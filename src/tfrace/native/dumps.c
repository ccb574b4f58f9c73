/* SDK v1's dump of a request, or of the head of a reply. `read_dump` in read/tflog/dumps.py is its twin, and shows the
 * form. */

#include "text.h"

#define CLOSING_RULE "\n-----------------------------------------------------"

/* Takes the text up to the byte, and moves past that. Empty, and with no move, if there is none. */
static Text until(Text *text, int stop) {
    const byte *start = text->start, *end = next(stop, start, text->end);
    if (!end) return (Text){NULL, NULL};
    text->start = end + 1;
    return (Text){start, end};
}

/* Whether there is text, and all of it lies between these two. */
static int is_within(Text text, int low, int high) {
    for (const byte *at = text.start; at < text.end; at++)
        if (*at < low || *at > high) return 0;
    return size_of(text) > 0;
}

static int is_word(Text text) {
    for (const byte *at = text.start; at < text.end; at++)
        if (!Py_ISALNUM(*at)) return 0;
    return size_of(text) > 0;
}

static int is_named(Text name, const char *lower) {
    return (size_t)size_of(name) == strlen(lower) && !PyOS_strnicmp((const char *)name.start, lower, size_of(name));
}

static int read_heading(Text *text, Said *said) {
    if (!skip(text, "[aws-sdk-go] DEBUG: ")) return 0;
    said->is_reply = skip(text, "Response ");
    if (!said->is_reply && !skip(text, "Request ")) return 0;
    said->service = until(text, '/'), said->operation = until(text, ' ');
    if (!is_within(said->service, ' ', '~') || !is_word(said->operation) || !skip(text, "Details:\n")) return 0;
    return skip(text, said->is_reply ? "---[ RESPONSE ]" : "---[ REQUEST POST-SIGN ]") &&
           is_within(until(text, '\n'), '-', '-');
}

static int read_first_line(Text *text, Said *said) {
    if (said->is_reply) {
        if (!skip(text, "HTTP/1.1 ") && !skip(text, "HTTP/2.0 ")) return 0;
        said->status = until(text, ' ');
        return size_of(said->status) == 3 && is_within(said->status, '0', '9') && until(text, '\n').start;
    }
    said->method = until(text, ' '), said->path = until(text, ' ');
    return size_of(said->method) >= 3 && size_of(said->method) <= 7 && is_within(said->method, 'A', 'Z') &&
           is_within(said->path, '!', '~') && skip(text, "HTTP/1.1\n");
}

/* Up to and including the empty line. */
static int read_headers(Text *text, Said *said) {
    Text usual_id = {0}, s3_id = {0}, other_id = {0}, encoding = {0};
    while (!skip(text, "\n")) {
        Text value = until(text, '\n');
        if (!value.start) return 0;
        const Text name = until(&value, ':');
        if (!name.start || !skip(&value, " ")) continue;
        while (size_of(value) && Py_UNICODE_ISSPACE(value.end[-1])) value.end--;
        if (!size_of(value) || Py_UNICODE_ISSPACE(*value.start)) return 0;
        if (is_named(name, "content-length")) said->length = value;
        else if (is_named(name, "transfer-encoding")) encoding = value;
        else if (!said->is_reply) {
            if (is_named(name, "host")) said->host = value;
            else if (is_named(name, "authorization")) said->authorization = value;
            else if (is_named(name, "amz-sdk-request")) said->sdk_request = value;
            else if (is_named(name, "x-amz-target")) said->target = value;
        } else if (is_named(name, "date")) said->date = value;
        else if (is_named(name, "x-amzn-requestid")) usual_id = value;
        else if (is_named(name, "x-amz-request-id")) s3_id = value;
        else if (is_named(name, "x-amzn-request-id")) other_id = value;
        else if (is_named(name, "x-amzn-errortype")) said->error_type = value;
        else if (is_named(name, "x-amzn-query-error")) said->query_error = value;
    }
    said->request_id = either(usual_id, either(s3_id, other_id));
    return said->is_reply || !encoding.start;
}

int read_dump(Text text, Said *said) {
    if (!read_heading(&text, said)) return 0;
    const byte *rule = text.start - 1;
    while ((rule = next('\n', rule, text.end)) && !begins(rule, text.end, CLOSING_RULE)) rule++;
    if (!rule || rule < text.start || rule + LENGTH(CLOSING_RULE) != text.end) return 0;
    text.end = rule;
    if (!read_first_line(&text, said) || !read_headers(&text, said)) return 0;
    if (said->is_reply) return !size_of(text);
    return (said->body = string_of(text)) != NULL;
}
