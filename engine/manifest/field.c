#include "engine/manifest/field.h"

#include "engine/base/text.h"

#include <math.h>

const Field *field_find(const Field *fields, const char *name)
{
    for (const Field *field = fields; field && field->name; field++)
        if (text_is(field->name, name))
            return field;
    return NULL;
}

static char *describe_number(const Field *field, const char *noun)
{
    if (field->max > 0)
        return g_strdup_printf("%s from %.16g to %.16g", noun, field->min, field->max);
    return field->min != 0 ? g_strdup_printf("%s of at least %.16g", noun, field->min) : g_strdup(noun);
}

static char *describe_alternatives(const Field *field)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    for (const Field *alternative = field->fields; alternative->name; alternative++)
        g_ptr_array_add(parts, field_describe(alternative));
    return names_join(parts, " or ");
}

char *field_describe(const Field *field)
{
    static const char *const plain[] = {
        [FIELD_TEXT] = "text",
        [FIELD_BOOL] = "true or false",
        [FIELD_DURATION] = "a duration such as 500ms, 1s or 5m",
        [FIELD_BYTES] = "a size such as 512, 4KiB or 256MiB",
        [FIELD_PERCENT] = "a percentage such as 5%",
        [FIELD_DIGEST] = "64 hex digits",
        [FIELD_COMMAND] = "a shell command",
        [FIELD_PROGRAM] = "a program's name or path",
        [FIELD_SOURCE] = "a path",
        [FIELD_PATH] = "a path",
        [FIELD_OBJECT] = "a map",
        [FIELD_LIST] = "a list",
        [FIELD_MAP] = "a map",
        [FIELD_ANY] = "anything",
    };
    switch (field->type) {
    case FIELD_INT:
        return describe_number(field, "a whole number");
    case FIELD_NUMBER:
        return describe_number(field, "a number");
    case FIELD_CHOICE: {
        g_autofree char *choices = g_strjoinv(", ", (char **)field->choices);
        return g_strconcat("one of ", choices, NULL);
    }
    case FIELD_ONE_OF:
        return describe_alternatives(field);
    case FIELD_ENTRY:
        return g_strdup_printf("a name from '%s' or a map", field->section->name);
    case FIELD_ENTRIES:
        return g_strdup_printf("a list or map of entries from '%s'", field->section->name);
    default:
        return g_strdup(plain[field->type]);
    }
}

static bool has_type(const Field *field, const Json *value)
{
    Digest digest;
    switch (field->type) {
    case FIELD_ANY:
    case FIELD_ONE_OF:
        return true;
    case FIELD_BOOL:
        return cJSON_IsBool(value);
    case FIELD_INT:
    case FIELD_DURATION:
    case FIELD_BYTES:
        return cJSON_IsNumber(value) && isfinite(value->valuedouble) && value->valuedouble == floor(value->valuedouble);
    case FIELD_NUMBER:
    case FIELD_PERCENT:
        return cJSON_IsNumber(value) && isfinite(value->valuedouble);
    case FIELD_CHOICE:
        return cJSON_IsString(value) && g_strv_contains(field->choices, value->valuestring);
    case FIELD_DIGEST:
        return digest_parse(cJSON_GetStringValue(value), &digest);
    case FIELD_OBJECT:
    case FIELD_MAP:
    case FIELD_ENTRY:
        return cJSON_IsObject(value);
    case FIELD_LIST:
    case FIELD_ENTRIES:
        return cJSON_IsArray(value);
    default:
        return cJSON_IsString(value);
    }
}

static bool check_members(const Field *field, const Json *object, GError **error)
{
    for (const Field *member = field->fields; member->name; member++) {
        const Json *value = json_get(object, member->name);
        if (!value && member->required)
            return fail(error, "%s: missing", member->name);
        if (value && !field_check(member, value, error))
            return fail_prefix(error, "%s", member->name);
    }
    json_each (value, object)
        if (!field->open && !field_find(field->fields, value->string))
            return fail(error, "%s: no such field", value->string);
    return true;
}

static bool check_elements(const Field *field, const Json *parent, GError **error)
{
    int index = 0;
    json_each (item, parent) {
        if (!field_check(field->element, item, error))
            return fail_prefix(error, "%s", item->string ? item->string : format_short("item %d", index + 1).text);
        index++;
    }
    return true;
}

/* Alternatives that are objects tell themselves apart by their first member. */
static bool check_alternatives(const Field *field, const Json *value, GError **error)
{
    for (const Field *alternative = field->fields; alternative->name; alternative++) {
        const Field *tag = alternative->type == FIELD_OBJECT ? alternative->fields : NULL;
        if (has_type(alternative, value) && (!tag || has_type(tag, json_get(value, tag->name))))
            return field_check(alternative, value, error);
    }
    return fail(error, "has none of the known forms");
}

bool field_check(const Field *field, const Json *value, GError **error)
{
    if (field->nullable && cJSON_IsNull(value))
        return true;
    if (!has_type(field, value)) {
        g_autofree char *expected = field_describe(field);
        return fail(error, "expected %s", expected);
    }
    if (field->type == FIELD_OBJECT)
        return check_members(field, value, error);
    if (field->type == FIELD_LIST || field->type == FIELD_MAP)
        return check_elements(field, value, error);
    return field->type != FIELD_ONE_OF || check_alternatives(field, value, error);
}

bool document_check(const Document *document, const Json *value, GError **error)
{
    double version = json_number(value, "version");
    if (version > document->version)
        return fail(error, "has format version %g, but this engine reads '%s' files up to version %d", version,
                    document->name, document->version);
    return field_check(document->value, value, error);
}

Json *document_read(const Document *document, const char *path, GError **error)
{
    g_autoptr(Json) value = json_read_file(path, error);
    if (value && !document_check(document, value, error)) {
        fail_prefix(error, "%s", path);
        return NULL;
    }
    return g_steal_pointer(&value);
}

Json *document_new(const Document *document)
{
    Json *value = cJSON_CreateObject();
    json_add_int(value, "version", document->version);
    return value;
}
