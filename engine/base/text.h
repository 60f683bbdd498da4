/* Names, quantities and messages for people. */
#pragma once

#include "engine/base/error.h"

#include <string.h>

/* A short text returned by value: use it within the expression, or keep the struct. */
typedef struct {
    char text[48];
} ShortText;

/* Equality; NULL equals only NULL. */
static inline bool text_is(const char *text, const char *other)
{
    return text && other ? strcmp(text, other) == 0 : text == other;
}

/* `text` after its UTF-8 byte order mark, if it has one. */
static inline const char *text_without_mark(const char *text)
{
    return g_str_has_prefix(text, "\ufeff") ? text + strlen("\ufeff") : text;
}

ShortText format_short(const char *format, ...) G_GNUC_PRINTF(1, 2);
ShortText format_duration(double ns);   /* 1.23 ms, 4m05s */
ShortText format_bytes(double bytes);   /* 1.50 MiB */
ShortText format_count(int64_t count);  /* 1,234,567 */
ShortText format_percent(double share); /* 0.0523 gives 5.2% */
/* "1 step", "2 steps". */
ShortText format_plural(int64_t count, const char *noun);

/* Each takes the whole text or returns false. Numbers are decimal whatever their look: 010 is ten. */
bool parse_integer(const char *text, int64_t *out_value);
bool parse_number(const char *text, double *out_value);
bool parse_duration(const char *text, int64_t *out_ns);
bool parse_bytes(const char *text, int64_t *out_bytes);
bool parse_percent(const char *text, double *out_share);

/* The length of the shell identifier at the start of `text`, or 0. */
size_t identifier_length(const char *text);
bool is_identifier(const char *text);

void names_sort(GPtrArray *names);
bool names_contain(const GPtrArray *names, const char *name);
char *names_join(const GPtrArray *names, const char *separator);
/* Whether `unknown` looks like a misspelling of `name`; and the likeliest such name, or NULL. */
bool name_is_near(const char *name, const char *unknown);
const char *names_find_near(const GPtrArray *names, const char *unknown);
/* What follows the message about an unknown name: "; did you mean 'x'?", or the valid names if none is near. */
char *names_suggest(const GPtrArray *names, const char *unknown);

/* A copy that is safe on a terminal: valid UTF-8, with control characters other than line feed and tab spelt out. */
char *text_printable(const char *text);
/* `text` as one file name: %XX for '/', '%', control characters and a leading dot. */
char *text_as_file_name(const char *text);
