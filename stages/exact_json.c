/* cJSON makes doubles of numbers, so it never sees one: each is taken out of the text and a 0 put in its place. */
#include "stages/exact_json.h"

#include "engine/base/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define DIGITS "0123456789"

enum {
    MAX_EXPONENT_DIGITS = 15,
};

/* The length of the JSON number at the start of `text`, or 0. */
static size_t number_length(const char *text)
{
    const char *next = text + (*text == '-');
    size_t digits = strspn(next, DIGITS);
    if (digits == 0 || (digits > 1 && *next == '0'))
        return 0;
    next += digits;
    if (*next == '.' && (digits = strspn(next + 1, DIGITS)) > 0)
        next += 1 + digits;
    if (*next != 'e' && *next != 'E')
        return (size_t)(next - text);
    next += next[1] == '+' || next[1] == '-' ? 2 : 1;
    digits = strspn(next, DIGITS);
    return digits > 0 && digits <= MAX_EXPONENT_DIGITS ? (size_t)(next + digits - text) : 0;
}

static size_t string_length(const char *text)
{
    const char *next = text + 1;
    while (*next && *next != '"')
        next += *next == '\\' && next[1] ? 2 : 1;
    return (size_t)(next - text) + (*next == '"');
}

/* Copies one value into `plain`, on as many lines, and returns its end; or NULL at a number that is none. */
static const char *take_value(const char *next, GString *plain, GPtrArray *numbers)
{
    int depth = 0;
    do {
        bool numeric = *next == '-' || g_ascii_isdigit(*next);
        size_t length = numeric        ? number_length(next)
                        : *next == '"' ? string_length(next)
                                       : MAX(1, strspn(next, "aeflnrstu"));
        if (numeric && (length == 0 || next[length] == '-'))
            return NULL;
        depth += (*next == '[' || *next == '{') - (*next == ']' || *next == '}');
        if (numeric)
            g_ptr_array_add(numbers, g_strndup(next, length));
        g_string_append_len(plain, numeric ? "0 " : next, numeric ? 2 : (gssize)length);
        next += length;
    } while (*next && depth > 0);
    return next;
}

static void restore_numbers(Json *value, char ***numbers)
{
    if (cJSON_IsNumber(value)) {
        value->type = cJSON_Raw;
        value->valuestring = *(*numbers)++;
    }
    for (Json *child = value->child; child; child = child->next)
        restore_numbers(child, numbers);
}

/* Returns the end of the value. The messages have no place, as the text that was parsed is not the program's. */
static const char *add_value(Json *values, const char *text, GError **error)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GPtrArray) numbers = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) cause = NULL;
    const char *end = take_value(text, plain, numbers);
    Json *value = end ? json_parse(plain->str, plain->len, &cause) : NULL;
    if (!value) {
        fail(error, "%s", cause ? cause->message + strspn(cause->message, DIGITS ": ") : "not valid JSON");
        return NULL;
    }
    g_autofree char **texts = (char **)g_ptr_array_steal(numbers, NULL);
    restore_numbers(json_add(values, NULL, value), &(char **){ texts });
    return end;
}

Json *exact_json_parse(const char *text, size_t size, GError **error)
{
    if (strlen(text) != size) {
        fail(error, "it holds a NUL, as UTF-16 does");
        return NULL;
    }
    g_autoptr(Json) values = cJSON_CreateArray();
    const char *next = text_without_mark(text);
    while (next && *(next += strspn(next, " \t\r\n")))
        next = add_value(values, next, error);
    if (next && !values->child)
        fail(error, "it is empty");
    return next && values->child ? g_steal_pointer(&values) : NULL;
}

/* Its digits without zeros at either end, and a power of ten: the same text for the same value. */
static char *normal_form(const char *number)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    const char *end = number + strcspn(number, "eE"), *point = strchr(number, '.');
    int64_t exponent = (*end ? g_ascii_strtoll(end + 1, NULL, 10) : 0) - (point ? end - point - 1 : 0);
    for (const char *next = number; next < end; next++)
        if (g_ascii_isdigit(*next) && (digits->len > 0 || *next != '0'))
            g_string_append_c(digits, *next);
    for (; digits->len > 0 && digits->str[digits->len - 1] == '0'; exponent++)
        g_string_truncate(digits, digits->len - 1);
    return digits->len == 0
               ? g_strdup("0")
               : g_strdup_printf("%s%se%" G_GINT64_FORMAT, *number == '-' ? "-" : "", digits->str, exponent);
}

bool exact_numbers_agree(const char *expected, const char *actual, double absolute, double relative)
{
    if (strcmp(expected, actual) == 0)
        return true;
    g_autofree char *expected_form = normal_form(expected), *actual_form = normal_form(actual);
    if (strcmp(expected_form, actual_form) == 0)
        return true;
    long double wanted = strtold(expected, NULL), found = strtold(actual, NULL);
    /* The factor lets 1.3 pass for 1.0 within 0.3, which no binary fraction is. */
    long double allowed = (absolute + relative * fabsl(wanted)) * (1 + 1e-9L);
    /* A tolerance that is finer than the arithmetic shows nothing. */
    return isfinite(wanted) && allowed > fabsl(wanted) * LDBL_EPSILON && fabsl(wanted - found) <= allowed;
}
