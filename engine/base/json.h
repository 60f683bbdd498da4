/* JSON on cJSON trees. cJSON's own printer loses digits and its parser lets junk through, so all text goes through
 * these functions. Numbers are doubles: whole numbers are exact up to 2^53, and NAN stands for null. */
#pragma once

#include "engine/base/digest.h"

#include <cJSON.h>

#define JSON_MAX_FILE_BYTES ((size_t)2 << 30)

typedef cJSON Json;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Json, cJSON_Delete)

/* Visits the members of an object (`item->string` is the key) or the items of an array; `parent` may be NULL. */
#define json_each(item, parent) for (const Json *item = json_first(parent); item; item = item->next)

static inline const Json *json_first(const Json *parent)
{
    return parent ? parent->child : NULL;
}

/* Reading. A member that is absent or of another type gives NULL, NAN, 0 or false; `object` may be NULL. */
const Json *json_get(const Json *object, const char *key);
bool json_has(const Json *object, const char *key); /* present and not null */
const char *json_text(const Json *object, const char *key);
double json_number(const Json *object, const char *key);
int64_t json_int(const Json *object, const char *key);
bool json_bool(const Json *object, const char *key);
bool json_digest(const Json *object, const char *key, Digest *out_digest);
int json_length(const Json *parent);
/* The first item of `array` whose member `key` is that text. */
const Json *json_find(const Json *array, const char *key, const char *text);

/* Building. Each adds to an object under `key`, or to an array if `key` is NULL. Keys and texts are copied. */
Json *json_add(Json *parent, const char *key, Json *taken);
Json *json_add_object(Json *parent, const char *key);
Json *json_add_array(Json *parent, const char *key);
Json *json_add_copy(Json *parent, const char *key, const Json *value); /* NULL gives null */
void json_add_text(Json *parent, const char *key, const char *text);   /* NULL gives null */
void json_add_format(Json *parent, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);
void json_add_number(Json *parent, const char *key, double value);
void json_add_int(Json *parent, const char *key, int64_t value);
void json_add_bool(Json *parent, const char *key, bool value);
void json_add_digest(Json *parent, const char *key, const Digest *digest);
/* Copies each member or item of `from` (may be NULL) into `parent`. */
void json_add_all(Json *parent, const Json *from);

typedef enum {
    JSON_LINE,      /* one line; bytes that are not UTF-8 pass through */
    JSON_CANONICAL, /* the same with sorted keys: equal values give equal text */
    JSON_PRETTY,    /* indented, valid UTF-8, with a final line feed */
} JsonStyle;

void json_append(GString *text, const Json *value, JsonStyle style);
char *json_print(const Json *value, JsonStyle style);
/* The SHA-256 of the canonical text. */
Digest json_hash(const Json *value);
bool json_write_file(const char *path, const Json *value, GError **error);

/* For text from outside: skips a byte order mark, and refuses invalid UTF-8, \u0000, repeated keys and trailing
 * junk. The message starts with LINE:COLUMN where there is a place to name. */
Json *json_parse(const char *text, size_t size, GError **error);
Json *json_read_file(const char *path, GError **error);

/* Calls `report` with the dotted path of each place where two values differ; a side that lacks it is NULL. Numbers
 * may differ by the relative `tolerance`. */
typedef void (*JsonDifference)(const char *path, const Json *left, const Json *right, void *data);
void json_diff(const Json *left, const Json *right, double tolerance, JsonDifference report, void *data);
