#include "engine/base/json.h"

#include "engine/base/text.h"

#include <math.h>

const Json *json_get(const Json *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

bool json_has(const Json *object, const char *key)
{
    const Json *member = json_get(object, key);
    return member && !cJSON_IsNull(member);
}

const char *json_text(const Json *object, const char *key)
{
    return cJSON_GetStringValue(json_get(object, key));
}

double json_number(const Json *object, const char *key)
{
    const Json *member = json_get(object, key);
    return cJSON_IsNumber(member) ? member->valuedouble : NAN;
}

int64_t json_int(const Json *object, const char *key)
{
    double value = json_number(object, key);
    return fabs(value) < 0x1p63 ? (int64_t)value : 0;
}

bool json_bool(const Json *object, const char *key)
{
    return cJSON_IsTrue(json_get(object, key));
}

bool json_digest(const Json *object, const char *key, Digest *out_digest)
{
    return digest_parse(json_text(object, key), out_digest);
}

int json_length(const Json *parent)
{
    return cJSON_GetArraySize(parent);
}

const Json *json_find(const Json *array, const char *key, const char *text)
{
    json_each (item, array)
        if (text_is(json_text(item, key), text))
            return item;
    return NULL;
}

Json *json_add(Json *parent, const char *key, Json *taken)
{
    if (!(key ? cJSON_AddItemToObject(parent, key, taken) : cJSON_AddItemToArray(parent, taken)))
        g_error("out of memory");
    return taken;
}

Json *json_add_object(Json *parent, const char *key)
{
    return json_add(parent, key, cJSON_CreateObject());
}

Json *json_add_array(Json *parent, const char *key)
{
    return json_add(parent, key, cJSON_CreateArray());
}

Json *json_add_copy(Json *parent, const char *key, const Json *value)
{
    return json_add(parent, key, value ? cJSON_Duplicate(value, true) : cJSON_CreateNull());
}

void json_add_text(Json *parent, const char *key, const char *text)
{
    json_add(parent, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void json_add_format(Json *parent, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_add_text(parent, key, text);
}

void json_add_number(Json *parent, const char *key, double value)
{
    json_add(parent, key, isfinite(value) ? cJSON_CreateNumber(value) : cJSON_CreateNull());
}

void json_add_int(Json *parent, const char *key, int64_t value)
{
    json_add_number(parent, key, (double)value);
}

void json_add_bool(Json *parent, const char *key, bool value)
{
    json_add(parent, key, cJSON_CreateBool(value));
}

void json_add_digest(Json *parent, const char *key, const Digest *digest)
{
    json_add_text(parent, key, digest_hex(digest).text);
}

void json_add_all(Json *parent, const Json *from)
{
    json_each (item, from)
        json_add_copy(parent, cJSON_IsObject(parent) ? item->string : NULL, item);
}

typedef struct {
    GString *path;
    double tolerance;
    JsonDifference report;
    void *data;
} Comparison;

static void compare(Comparison *comparison, const Json *left, const Json *right);

static void compare_below(Comparison *comparison, const char *name, const Json *left, const Json *right)
{
    size_t length = comparison->path->len;
    g_string_append_printf(comparison->path, "%s%s", length ? "." : "", name);
    compare(comparison, left, right);
    g_string_truncate(comparison->path, length);
}

static void compare_objects(Comparison *comparison, const Json *left, const Json *right)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
    json_each (member, right)
        g_hash_table_insert(unmatched, member->string, (void *)member);
    json_each (member, left) {
        compare_below(comparison, member->string, member, g_hash_table_lookup(unmatched, member->string));
        g_hash_table_remove(unmatched, member->string);
    }
    json_each (member, right)
        if (g_hash_table_contains(unmatched, member->string))
            compare_below(comparison, member->string, NULL, member);
}

static void compare_arrays(Comparison *comparison, const Json *left, const Json *right)
{
    const Json *a = left->child, *b = right->child;
    for (int index = 0; a || b; index++, a = a ? a->next : NULL, b = b ? b->next : NULL)
        compare_below(comparison, format_short("%d", index).text, a, b);
}

static bool same_leaf(const Json *left, const Json *right, double tolerance)
{
    if (cJSON_IsNumber(left) && cJSON_IsNumber(right))
        return fabs(left->valuedouble - right->valuedouble) <=
               tolerance * fmin(fabs(left->valuedouble), fabs(right->valuedouble));
    return cJSON_Compare(left, right, true);
}

static void compare(Comparison *comparison, const Json *left, const Json *right)
{
    if (left && right && cJSON_IsObject(left) && cJSON_IsObject(right))
        compare_objects(comparison, left, right);
    else if (left && right && cJSON_IsArray(left) && cJSON_IsArray(right))
        compare_arrays(comparison, left, right);
    else if (left && right ? !same_leaf(left, right, comparison->tolerance) : left != right)
        comparison->report(comparison->path->str, left, right, comparison->data);
}

void json_diff(const Json *left, const Json *right, double tolerance, JsonDifference report, void *data)
{
    g_autoptr(GString) path = g_string_new(NULL);
    compare(&(Comparison){ path, tolerance, report, data }, left, right);
}
