#include "engine/manifest/schema.h"

#include "engine/base/text.h"
#include "engine/manifest/bind.h"
#include "engine/manifest/manifest.h"
#include "engine/manifest/step_fields.h"

#define NUMBER_PATTERN "[+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)? *"

/* A written file holds each value in one form. In a manifest, a scalar is typed by its field, whatever type a YAML
 * loader gives it, and may be $name. */
typedef enum {
    AS_WRITTEN_FILE,
    AS_MANIFEST,
} Dialect;

static Json *schema_of(const Field *field, Dialect dialect);

static Json *parsed(const char *text)
{
    Json *value = cJSON_Parse(text);
    g_assert(value);
    return value;
}

static Json *typed(const char *type)
{
    Json *schema = cJSON_CreateObject();
    json_add_text(schema, "type", type);
    return schema;
}

static Json *matching(const char *pattern)
{
    Json *schema = typed("string");
    json_add_text(schema, "pattern", pattern);
    return schema;
}

static Json *referring(const char *name, const char *suffix)
{
    Json *schema = cJSON_CreateObject();
    g_autofree char *key = g_strdelimit(g_strconcat(name, suffix, NULL), "/", '.');
    json_add_format(schema, "$ref", "#/$defs/%s", key);
    return schema;
}

static Json *either(Json *first, Json *second)
{
    Json *schema = json_has(first, "anyOf") ? first : cJSON_CreateObject();
    if (schema != first)
        json_add(json_add_array(schema, "anyOf"), NULL, first);
    json_add((Json *)json_get(schema, "anyOf"), NULL, second);
    return schema;
}

static Json *containing(const char *type, Json *element)
{
    Json *schema = typed(type);
    json_add(schema, text_is(type, "array") ? "items" : "additionalProperties", element);
    return schema;
}

static void replace_property(Json *object_schema, const char *name, Json *schema)
{
    Json *properties = (Json *)json_get(object_schema, "properties");
    cJSON_DeleteItemFromObjectCaseSensitive(properties, name);
    json_add(properties, name, schema);
}

static Json *object_of(const Field *const *tables, Dialect dialect, bool open)
{
    Json *schema = typed("object");
    Json *properties = json_add_object(schema, "properties");
    Json *required = json_add_array(schema, "required");
    for (const Field *const *table = tables; *table; table++) {
        for (const Field *field = *table; field->name; field++) {
            Json *property = json_add(properties, field->name, schema_of(field, dialect));
            if (field->help)
                json_add_text(property, "description", field->help);
            if (field->required)
                json_add_text(required, NULL, field->name);
        }
    }
    if (!open)
        json_add_bool(schema, "additionalProperties", false);
    return schema;
}

static Json *number_of(const Field *field, Dialect dialect)
{
    Json *schema = typed(field->type == FIELD_NUMBER || field->type == FIELD_PERCENT ? "number" : "integer");
    if (dialect == AS_WRITTEN_FILE)
        return schema;
    json_add_number(schema, "minimum", field->min);
    if (field->max > 0)
        json_add_number(schema, "maximum", field->max);
    if (field->type == FIELD_BYTES)
        return either(schema, matching("^" NUMBER_PATTERN "(B|KiB|MiB|GiB|TiB)?$"));
    return either(schema, matching(field->type == FIELD_INT ? "^[+-]?[0-9]+$" : "^-?" NUMBER_PATTERN "$"));
}

static Json *entry_of(const Section *section)
{
    g_autofree char *suffix = g_strconcat(".", section->owner, NULL);
    return referring(section->name, suffix);
}

static Json *entry_or_name(const Section *section)
{
    return either(referring("text", ""), entry_of(section));
}

static Json *collection_of(const Field *field, Dialect dialect)
{
    if (field->type == FIELD_OBJECT)
        return object_of((const Field *[]){ field->fields, NULL }, dialect, field->open);
    Json *schema = containing(field->type == FIELD_LIST ? "array" : "object", schema_of(field->element, dialect));
    if (dialect == AS_WRITTEN_FILE)
        return schema;
    if (field->required)
        json_add_int(schema, field->type == FIELD_LIST ? "minItems" : "minProperties", 1);
    else
        schema = either(schema, typed("null"));
    bool takes_scalar = field->type == FIELD_LIST && field->element->type != FIELD_OBJECT;
    return takes_scalar ? either(schema, referring("text", "")) : schema;
}

static Json *alternatives_of(const Field *field, Dialect dialect)
{
    Json *schema = schema_of(field->fields, dialect);
    for (const Field *alternative = field->fields + 1; alternative->name; alternative++)
        schema = either(schema, schema_of(alternative, dialect));
    return schema;
}

static Json *choices_of(const Field *field)
{
    Json *schema = cJSON_CreateObject();
    Json *choices = json_add_array(schema, "enum");
    for (const char *const *choice = field->choices; *choice; choice++)
        json_add_text(choices, NULL, *choice);
    return schema;
}

static Json *plain_schema_of(const Field *field, Dialect dialect)
{
    bool manifest = dialect == AS_MANIFEST;
    switch (field->type) {
    case FIELD_ANY:
        return cJSON_CreateObject();
    case FIELD_BOOL:
        return manifest ? parsed("{\"enum\": [true, false, \"true\", \"false\"]}") : typed("boolean");
    case FIELD_DURATION:
        return manifest ? matching("^" NUMBER_PATTERN "(ns|us|ms|s|m|h|d)$") : number_of(field, dialect);
    case FIELD_PERCENT:
        return manifest ? matching("^" NUMBER_PATTERN "%$") : number_of(field, dialect);
    case FIELD_INT:
    case FIELD_NUMBER:
    case FIELD_BYTES:
        return number_of(field, dialect);
    case FIELD_CHOICE:
        return choices_of(field);
    case FIELD_DIGEST:
        return matching("^[0-9a-f]{64}$");
    case FIELD_OBJECT:
    case FIELD_LIST:
    case FIELD_MAP:
        return collection_of(field, dialect);
    case FIELD_ONE_OF:
        return alternatives_of(field, dialect);
    case FIELD_ENTRY:
        return manifest ? entry_or_name(field->section) : typed("object");
    case FIELD_ENTRIES:
        return either(either(containing("array", entry_or_name(field->section)),
                             containing("object", entry_or_name(field->section))),
                      referring("text", ""));
    default:
        return manifest ? referring("text", "") : typed("string");
    }
}

static Json *schema_of(const Field *field, Dialect dialect)
{
    Json *schema = plain_schema_of(field, dialect);
    if (dialect == AS_WRITTEN_FILE)
        return field->nullable ? either(schema, typed("null")) : schema;
    bool takes_text = json_has(schema, "$ref") || field->type == FIELD_ANY;
    return field->verbatim || takes_text ? schema : either(schema, referring("reference", ""));
}

static Json *titled(const char *name, const char *help, Json *taken)
{
    g_autoptr(Json) body = taken;
    Json *schema = cJSON_CreateObject();
    json_add_text(schema, "$schema", "https://json-schema.org/draft/2020-12/schema");
    json_add_format(schema, "title", "engine %s", name);
    json_add_text(schema, "description", help);
    json_add_all(schema, body);
    return schema;
}

static void define(Json *definitions, Json *taken_reference, Json *schema)
{
    g_autoptr(Json) reference = taken_reference;
    json_add(definitions, json_text(reference, "$ref") + strlen("#/$defs/"), schema);
}

/* An entry that is `like` another may leave out what is required. */
static Json *entry_definition(const Section *section)
{
    Json *schema = object_of((const Field *[]){ section->fields, entry_fields, NULL }, AS_MANIFEST, false);
    json_add(schema, "if", parsed("{\"required\": [\"like\"]}"));
    json_add(json_add_object(schema, "else"), "required", cJSON_DetachItemFromObject(schema, "required"));
    return schema;
}

static Json *group_definition(void)
{
    Json *schema = containing("array", referring("text", ""));
    json_add_int(schema, "minItems", 1);
    return schema;
}

static Json *file_with_sections(const Registry *registry, const Field *fields)
{
    Json *schema = object_of((const Field *[]){ fields, NULL }, AS_MANIFEST, false);
    Json *definitions = json_add_object(schema, "$defs");
    define(definitions, referring("text", ""), parsed("{\"type\": [\"string\", \"number\", \"boolean\", \"null\"]}"));
    define(definitions, referring("reference", ""), matching("^[$][A-Za-z_][A-Za-z0-9_]*$"));

    g_autoptr(GPtrArray) sections = registry_sections(registry);
    for (guint i = 0; i < sections->len; i++) {
        const Section *section = sections->pdata[i];
        define(definitions, entry_of(section), entry_definition(section));
        const Json *shared = json_get(json_get(json_get(schema, "properties"), section->name), "additionalProperties");
        Json *entry = shared ? either(cJSON_Duplicate(shared, true), entry_of(section))
                             : either(entry_of(section), group_definition());
        replace_property(schema, section->name, containing("object", entry));
    }
    return schema;
}

static Json *constant(const char *text)
{
    Json *schema = cJSON_CreateObject();
    json_add_text(schema, "const", text);
    return schema;
}

static Json *step_definition(const Kind *kind)
{
    Json *schema = object_of(step_tables(kind).tables, AS_MANIFEST, false);
    json_add_text(schema, "description", kind->help);
    replace_property(schema, "stage", constant(kind->stage->name));
    replace_property(schema, "kind", kind->name ? constant(kind->name) : cJSON_CreateFalse());
    if (!text_is(kind->name, kind->stage->default_kind))
        json_add_text((Json *)json_get(schema, "required"), NULL, "kind");
    return schema;
}

Json *schema_of_manifest(const Registry *registry)
{
    Json *schema = file_with_sections(registry, manifest_fields);
    Json *step = cJSON_CreateObject();
    Json *forms = json_add_array(step, "anyOf");
    g_autoptr(GPtrArray) kinds = registry_kinds(registry);
    for (guint i = 0; i < kinds->len; i++) {
        const char *prefix = "step.";
        ShortText label = kind_label(kinds->pdata[i]);
        define((Json *)json_get(schema, "$defs"), referring(prefix, label.text), step_definition(kinds->pdata[i]));
        json_add(forms, NULL, referring(prefix, label.text));
    }
    Json *steps = containing("object", step);
    json_add_int(steps, "minProperties", 1);
    replace_property(schema, "steps", steps);
    return titled("manifest", "A campaign: its steps, and the catalog entries that they use.", schema);
}

Json *schema_of_catalog_file(const Registry *registry)
{
    return titled("catalog", "A file that manifests include.", file_with_sections(registry, catalog_file_fields));
}

Json *schema_of_document(const Document *document)
{
    return titled(document->name, document->help, schema_of(document->value, AS_WRITTEN_FILE));
}
