#include "engine/base/text.h"

#include <inttypes.h>
#include <math.h>

enum {
    MAX_COMPARED_LENGTH = 64,
    MAX_NAMES_LISTED = 12,
};

#define MAX_EXACT_INTEGER 9007199254740991.0

typedef struct {
    const char *name;
    double factor;
} Unit;

static const Unit time_units[] = {
    { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 }, { 0 },
};

static const Unit byte_units[] = {
    { "B", 1 }, { "KiB", 0x1p10 }, { "MiB", 0x1p20 }, { "GiB", 0x1p30 }, { "TiB", 0x1p40 }, { 0 },
};

ShortText format_short(const char *format, ...)
{
    ShortText result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static ShortText format_scaled(double value, const Unit *units)
{
    const Unit *unit = units;
    while (unit[1].name && fabs(value) >= unit[1].factor * 0.9995)
        unit++;
    double scaled = value / unit->factor;
    bool whole = fabs(scaled) >= 99.95 || (unit == units && scaled == floor(scaled));
    return format_short("%.*f %s", whole ? 0 : (fabs(scaled) >= 9.995 ? 1 : 2), scaled, unit->name);
}

ShortText format_duration(double ns)
{
    int64_t seconds = llround(ns / 1e9);
    if (seconds >= 3600)
        return format_short("%" PRId64 "h%02" PRId64 "m", seconds / 3600, seconds / 60 % 60);
    if (seconds >= 60)
        return format_short("%" PRId64 "m%02" PRId64 "s", seconds / 60, seconds % 60);
    return format_scaled(ns, time_units);
}

ShortText format_bytes(double bytes)
{
    return format_scaled(bytes, byte_units);
}

ShortText format_count(int64_t count)
{
    if (count > -1000 && count < 1000)
        return format_short("%" PRId64, count);
    return format_short("%s,%03" PRId64, format_count(count / 1000).text, ABS(count % 1000));
}

ShortText format_percent(double share)
{
    double percent = share * 100;
    bool whole = fabs(percent) >= 99.95 || fabs(percent - round(percent)) < 1e-9;
    return format_short("%.*f%%", whole ? 0 : 1, percent);
}

ShortText format_plural(int64_t count, const char *noun)
{
    return format_short("%s %s%s", format_count(count).text, noun, count == 1 ? "" : "s");
}

bool parse_integer(const char *text, int64_t *out_value)
{
    gint64 limit = (gint64)MAX_EXACT_INTEGER;
    return g_ascii_string_to_signed(text, 10, -limit, limit, out_value, NULL);
}

/* Returns what follows the number, or NULL. */
static const char *scan_number(const char *text, double *out_value)
{
    char *rest = NULL;
    *out_value = g_ascii_strtod(text, &rest);
    bool decimal = rest > text && strspn(text, "+-.0123456789eE") >= (size_t)(rest - text);
    return decimal && isfinite(*out_value) ? rest + strspn(rest, " ") : NULL;
}

bool parse_number(const char *text, double *out_value)
{
    return text_is(scan_number(text, out_value), "");
}

static bool parse_scaled(const char *text, const Unit *units, int64_t *out_value)
{
    double value;
    const char *suffix = scan_number(text, &value);
    for (const Unit *unit = units; unit->name; unit++) {
        if (text_is(suffix, unit->name) && value >= 0 && value * unit->factor <= MAX_EXACT_INTEGER) {
            *out_value = llround(value * unit->factor);
            return true;
        }
    }
    return false;
}

bool parse_duration(const char *text, int64_t *out_ns)
{
    return parse_scaled(text, time_units, out_ns);
}

bool parse_bytes(const char *text, int64_t *out_bytes)
{
    return parse_integer(text, out_bytes) ? *out_bytes >= 0 : parse_scaled(text, byte_units, out_bytes);
}

bool parse_percent(const char *text, double *out_share)
{
    bool valid = text_is(scan_number(text, out_share), "%") && *out_share >= 0;
    *out_share /= 100;
    return valid;
}

size_t identifier_length(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalpha(text[length]) || text[length] == '_' || (length > 0 && g_ascii_isdigit(text[length])))
        length++;
    return length;
}

bool is_identifier(const char *text)
{
    return *text && text[identifier_length(text)] == '\0';
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void names_sort(GPtrArray *names)
{
    g_ptr_array_sort(names, compare_names);
}

bool names_contain(const GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)names, name, g_str_equal, NULL);
}

char *names_join(const GPtrArray *names, const char *separator)
{
    GString *joined = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(joined, "%s%s", i ? separator : "", (const char *)names->pdata[i]);
    return g_string_free(joined, false);
}

/* Edits between two names, ignoring case; swapping neighbours counts as one. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, MAX_COMPARED_LENGTH), columns = strnlen(b, MAX_COMPARED_LENGTH);
    size_t cost[MAX_COMPARED_LENGTH + 1][MAX_COMPARED_LENGTH + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t replace = cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            cost[i][j] = MIN(replace, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

static const char *find_nearest(const GPtrArray *names, const char *unknown)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (guint i = 0; i < names->len; i++) {
        size_t distance = edit_distance(unknown, names->pdata[i]);
        if (distance < least) {
            least = distance;
            nearest = names->pdata[i];
        }
    }
    return nearest;
}

bool name_is_near(const char *name, const char *unknown)
{
    return edit_distance(unknown, name) <= MAX(2, strlen(unknown) / 3);
}

const char *names_find_near(const GPtrArray *names, const char *unknown)
{
    const char *nearest = find_nearest(names, unknown);
    return nearest && name_is_near(nearest, unknown) ? nearest : NULL;
}

char *names_suggest(const GPtrArray *names, const char *unknown)
{
    const char *nearest = find_nearest(names, unknown);
    if (!nearest)
        return g_strdup("; there are none");
    if (name_is_near(nearest, unknown))
        return g_strdup_printf("; did you mean '%s'?", nearest);
    if (names->len > MAX_NAMES_LISTED)
        return g_strdup_printf("; the nearest is '%s'", nearest);
    g_autofree char *all = names_join(names, ", ");
    return g_strdup_printf("; expected %s%s", names->len > 1 ? "one of " : "", all);
}

char *text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_new(NULL);
    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        gunichar letter = g_utf8_get_char(next);
        if (g_unichar_iscntrl(letter) && letter != '\n' && letter != '\t')
            g_string_append_printf(safe, "\\x%02x", letter);
        else
            g_string_append_unichar(safe, letter);
    }
    return g_string_free(safe, false);
}

char *text_as_file_name(const char *text)
{
    GString *name = g_string_new(NULL);
    for (const char *next = text; *next; next++) {
        if (*next == '/' || *next == '%' || g_ascii_iscntrl(*next) || (*next == '.' && next == text))
            g_string_append_printf(name, "%%%02X", (unsigned)*next);
        else
            g_string_append_c(name, *next);
    }
    return g_string_free(name, false);
}
