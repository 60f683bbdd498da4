#include "engine/manifest/bind.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

enum {
    MAX_LIKE_CHAIN = 32,
};

const Field entry_fields[] = {
    { "like", FIELD_TEXT, "The entry from which it takes the fields that it leaves out." },
    { "name", FIELD_TEXT, "What results call it." },
    { "for", FIELD_TEXT, "The STAGE/KIND that reads it, where kinds share the section." },
    { "description", FIELD_TEXT, "A line for `engine list`." },
    { 0 },
};

void binder_init(Binder *binder, Scope scope)
{
    *binder = (Binder){ .scope = scope, .commands = g_ptr_array_new(), .programs = g_ptr_array_new() };
}

void binder_clear(Binder *binder)
{
    g_clear_pointer(&binder->commands, g_ptr_array_unref);
    g_clear_pointer(&binder->programs, g_ptr_array_unref);
}

static Json *bind_as(Binder *binder, const Field *field, const char *name, const Node *written, GError **error);

static Json *refuse(const Field *field, const char *name, const Node *node, GError **error)
{
    g_autofree char *expected = field_describe(field);
    fail_expected(error, node, name, expected);
    return NULL;
}

static bool parse_quantity(FieldType type, const char *text, double *out_value)
{
    if (type == FIELD_NUMBER || type == FIELD_PERCENT)
        return (type == FIELD_NUMBER ? parse_number : parse_percent)(text, out_value);
    int64_t whole = 0;
    bool valid = (type == FIELD_INT ? parse_integer : type == FIELD_BYTES ? parse_bytes : parse_duration)(text, &whole);
    *out_value = (double)whole;
    return valid;
}

static ShortText format_quantity(FieldType type, double value)
{
    if (type == FIELD_DURATION || type == FIELD_BYTES)
        return (type == FIELD_BYTES ? format_bytes : format_duration)(value);
    return type == FIELD_PERCENT ? format_percent(value) : format_short("%.16g", value);
}

static Json *bind_quantity(const Field *field, const char *name, const Node *node, GError **error)
{
    double value;
    if (!parse_quantity(field->type, node->text, &value))
        return refuse(field, name, node, error);
    bool low = value < field->min;
    if (!low && (field->max <= 0 || value <= field->max))
        return cJSON_CreateNumber(value);
    /* Only the description of a plain number has its limits. */
    if ((field->type == FIELD_INT || field->type == FIELD_NUMBER) && (field->min != 0 || field->max > 0))
        return refuse(field, name, node, error);
    ShortText limit = format_quantity(field->type, low ? field->min : field->max);
    fail_expected(error, node, name, format_short("at %s %s", low ? "least" : "most", limit.text).text);
    return NULL;
}

static Json *bind_bool(const Field *field, const char *name, const Node *node, GError **error)
{
    bool yes = g_ascii_strcasecmp(node->text, "true") == 0;
    return yes || g_ascii_strcasecmp(node->text, "false") == 0 ? cJSON_CreateBool(yes)
                                                               : refuse(field, name, node, error);
}

static Json *bind_choice(const Field *field, const char *name, const Node *node, GError **error)
{
    g_autoptr(GPtrArray) choices = g_ptr_array_new();
    for (const char *const *choice = field->choices; *choice; choice++)
        g_ptr_array_add(choices, (void *)*choice);
    if (names_contain(choices, node->text))
        return cJSON_CreateString(node->text);
    fail_unknown(error, &node->where, name, node->text, choices);
    return NULL;
}

static const char *way_from_project(const Scope *scope, const Node *node)
{
    const Origin *origin = node->where.origin;
    const char *way = g_hash_table_lookup(origin->programs, node->text);
    if (way)
        return way;
    g_autofree char *path = g_canonicalize_filename(node->text, origin->folder);
    g_autofree char *relative = path_relative_to(path, scope->project);
    way = node_pool_text(scope->pool, relative);
    g_hash_table_insert(origin->programs, (char *)node_pool_text(scope->pool, node->text), (char *)way);
    return way;
}

/* A path is bound as the way to it from the project, so that the key does not change when the project moves. */
static Json *bind_program(Binder *binder, const Node *node)
{
    const char *text = node->text;
    if (binder->scope.inputs && node->where.origin == binder->scope.inputs->where.origin) {
        g_autofree char *marked = g_strconcat(PROGRAM_IN_INPUTS, text, NULL);
        return cJSON_CreateString(marked);
    }
    if (*text != '/' && strchr(text, '/'))
        text = way_from_project(&binder->scope, node);
    g_ptr_array_add(binder->programs, (void *)text);
    return cJSON_CreateString(text);
}

/* A file of the project, such as a plug-in, is used in place like a program, and travels with a campaign as one. */
static Json *bind_path(Binder *binder, const Node *node)
{
    g_autofree char *path = scope_path(node);
    bool known = g_hash_table_contains(node->where.origin->programs, node->text);
    bool in_inputs = binder->scope.inputs && node->where.origin == binder->scope.inputs->where.origin;
    if (*node->text == '/' || in_inputs ||
        (!known && (binder->scope.restored || !g_file_test(path, G_FILE_TEST_IS_REGULAR))))
        return cJSON_CreateString(path);
    const char *way = way_from_project(&binder->scope, node);
    g_ptr_array_add(binder->programs, (void *)way);
    g_autofree char *placed = g_canonicalize_filename(way, binder->scope.project);
    return cJSON_CreateString(binder->scope.restored ? placed : path);
}

static Json *bind_source(Binder *binder, const char *name, const Node *node)
{
    if (!binder->sources)
        binder->sources = node_new(binder->scope.pool, NODE_MAP, node->where, NULL);
    node_add(binder->sources, node_new(binder->scope.pool, NODE_SCALAR, node->where, name), node);
    return cJSON_CreateTrue();
}

static Json *bind_scalar(Binder *binder, const Field *field, const char *name, const Node *node, GError **error)
{
    if (node->type != NODE_SCALAR || (!*node->text && field->type != FIELD_TEXT))
        return refuse(field, name, node, error);
    Digest digest;
    switch (field->type) {
    case FIELD_TEXT:
        return cJSON_CreateString(node->text);
    case FIELD_COMMAND:
        g_ptr_array_add(binder->commands, (void *)node);
        return cJSON_CreateString(node->text);
    case FIELD_CHOICE:
        return bind_choice(field, name, node, error);
    case FIELD_PROGRAM:
        return bind_program(binder, node);
    case FIELD_SOURCE:
        return bind_source(binder, name, node);
    case FIELD_PATH:
        return field->choices && g_strv_contains(field->choices, node->text) ? cJSON_CreateString(node->text)
                                                                             : bind_path(binder, node);
    case FIELD_DIGEST:
        return digest_parse(node->text, &digest) ? cJSON_CreateString(node->text) : refuse(field, name, node, error);
    case FIELD_BOOL:
        return bind_bool(field, name, node, error);
    default:
        return bind_quantity(field, name, node, error);
    }
}

bool bind_check_keys(const Node *map, const char *name, const Field *const *tables, GError **error)
{
    if (map->type != NODE_MAP && !map->blank)
        return fail_expected(error, map, name, "a map");
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const Field *const *table = tables; *table; table++)
        for (const Field *field = *table; field->name; field++)
            g_ptr_array_add(known, (void *)field->name);
    for (guint i = 0; i < node_length(map); i++)
        if (!names_contain(known, node_key(map, i)->text))
            return fail_unknown(error, &node_key(map, i)->where, "key", node_key(map, i)->text, known);
    return true;
}

static Json *bind_whole_section(Binder *binder, const Field *field, const Node *map, GError **error)
{
    g_autoptr(GPtrArray) entries = catalog_entries(binder->scope.catalog, field->section);
    if (entries->len == 0) {
        fail_at(error, &map->where, "the catalog has no %s; add builtin:%s to 'include'", field->section->name,
                field->section->name);
        return NULL;
    }
    g_autoptr(Json) array = cJSON_CreateArray();
    for (guint i = 0; i < entries->len; i++) {
        Json *entry = bind_catalog_entry(binder, entries->pdata[i], error);
        if (!entry)
            return NULL;
        json_add(array, NULL, entry);
    }
    return g_steal_pointer(&array);
}

static bool bind_member(Binder *binder, const Field *field, const Node *map, Json *object, GError **error)
{
    const Node *node = node_get(map, field->name);
    const Node fallback = { .type = NODE_SCALAR, .where = map->where, .text = field->fallback, .literal = true };
    if (!node && field->required)
        return fail_at(error, &map->where, "the key '%s' is missing. %s", field->name, field->help);
    if (field->structural || (!node && !field->fallback && !field->all_by_default))
        return true;
    Json *value = !node && field->all_by_default ? bind_whole_section(binder, field, map, error)
                                                 : bind_value(binder, field, node ? node : &fallback, error);
    if (value)
        json_add(object, field->name, value);
    return value != NULL;
}

Json *bind_members(Binder *binder, const Field *fields, const Node *map, GError **error)
{
    g_autoptr(Json) object = cJSON_CreateObject();
    for (const Field *field = fields; field && field->name; field++)
        if (!bind_member(binder, field, map, object, error))
            return NULL;
    return g_steal_pointer(&object);
}

static GPtrArray *items_of(Binder *binder, const Field *field, const Node *node, GError **error)
{
    if (!field->verbatim && !(field->element && (field->element->verbatim || field->element->type == FIELD_COMMAND)))
        return scope_resolve_items(&binder->scope, node, error);
    GPtrArray *items = g_ptr_array_new();
    if (node->type == NODE_LIST)
        g_ptr_array_extend(items, node->values, NULL, NULL);
    else if (!node->blank)
        g_ptr_array_add(items, (void *)node);
    return items;
}

static Json *bind_list(Binder *binder, const Field *field, const char *name, const Node *node, GError **error)
{
    if (node->type == NODE_MAP)
        return refuse(field, name, node, error);
    g_autoptr(GPtrArray) items = items_of(binder, field, node, error);
    g_autoptr(Json) array = cJSON_CreateArray();
    for (guint i = 0; items && i < items->len; i++) {
        g_autofree char *numbered = field->element->type == FIELD_SOURCE ? g_strdup_printf("%s.%u", name, i + 1) : NULL;
        Json *item = bind_as(binder, field->element, numbered ? numbered : name, items->pdata[i], error);
        if (!item)
            return NULL;
        json_add(array, NULL, item);
    }
    return items ? g_steal_pointer(&array) : NULL;
}

static Json *bind_map(Binder *binder, const Field *field, const char *name, const Node *node, GError **error)
{
    if (node->type != NODE_MAP && !node->blank)
        return refuse(field, name, node, error);
    g_autoptr(Json) map = field->ordered ? cJSON_CreateArray() : cJSON_CreateObject();
    for (guint i = 0; i < node_length(node); i++) {
        const char *key = node_key(node, i)->text;
        Json *value = bind_as(binder, field->element, key, node_value(node, i), error);
        if (!value)
            return NULL;
        Json *parent = field->ordered ? json_add_object(map, NULL) : map;
        if (field->ordered)
            json_add_text(parent, "name", key);
        json_add(parent, field->ordered ? "value" : key, value);
    }
    return g_steal_pointer(&map);
}

static NodeType natural_form(const Field *field)
{
    if (field->type == FIELD_OBJECT || field->type == FIELD_MAP)
        return NODE_MAP;
    return field->type == FIELD_LIST ? NODE_LIST : NODE_SCALAR;
}

static Json *bind_alternative(Binder *binder, const Field *field, const char *name, const Node *node, GError **error)
{
    for (const Field *alternative = field->fields; alternative->name; alternative++)
        if (natural_form(alternative) == node->type)
            return bind_as(binder, alternative, name, node, error);
    return refuse(field, name, node, error);
}

static const CatalogEntry *find_entry(const Binder *binder, const Section *section, const Node *name, GError **error)
{
    if (name->type != NODE_SCALAR) {
        fail_expected(error, name, section->noun, "a name");
        return NULL;
    }
    const CatalogEntry *entry = catalog_find(binder->scope.catalog, section, name->text);
    if (entry)
        return entry;
    g_autoptr(GPtrArray) known = catalog_entries(binder->scope.catalog, section);
    for (guint i = 0; i < known->len; i++)
        known->pdata[i] = (void *)((const CatalogEntry *)known->pdata[i])->key->text;
    if (known->len > 0)
        fail_unknown(error, &name->where, section->noun, name->text, known);
    else
        fail_at(error, &name->where, "unknown %s '%s'; define it under '%s', or add builtin:%s to 'include'",
                section->noun, name->text, section->name, section->name);
    return NULL;
}

/* The members of `body` and of the entries that it is like. `entry` is the one whose body it is, if any. */
static const Node *inherit(Binder *binder, const Section *section, const CatalogEntry *entry, const Node *body,
                           GError **error)
{
    Node *merged = node_new(binder->scope.pool, NODE_MAP, body->where, NULL);
    for (int links = 0; links < MAX_LIKE_CHAIN; links++) {
        if (!bind_check_keys(body, section->noun, (const Field *[]){ section->fields, entry_fields, NULL }, error))
            return NULL;
        for (guint i = 0; i < node_length(body); i++)
            if (!node_get(merged, node_key(body, i)->text))
                node_add(merged, node_key(body, i), node_value(body, i));
        const Node *like = node_get(body, "like");
        if (!like)
            return merged;
        if (!(like = scope_resolve(&binder->scope, like, error)))
            return NULL;
        bool extends_replaced = entry && entry->replaced && text_is(like->text, entry->key->text);
        if (!(entry = extends_replaced ? entry->replaced : find_entry(binder, section, like, error)))
            return NULL;
        body = entry->body;
    }
    fail_at(error, &merged->where, "'like' forms a cycle, or a chain of more than %d entries", MAX_LIKE_CHAIN);
    return NULL;
}

static Json *bind_body(Binder *binder, const Section *section, const CatalogEntry *entry, const Node *body,
                       const char *name, GError **error)
{
    const Node *merged = inherit(binder, section, entry, body, error);
    Json *object = merged ? bind_members(binder, section->fields, merged, error) : NULL;
    if (object)
        json_add_text(object, "name", name);
    return object;
}

Json *bind_catalog_entry(Binder *binder, const CatalogEntry *entry, GError **error)
{
    return bind_body(binder, entry->section, entry, entry->body, entry->key->text, error);
}

/* `name` (optional) overrides the entry's own. */
static Json *bind_entry(Binder *binder, const Section *section, const Node *node, const char *name, GError **error)
{
    if (node->type != NODE_MAP) {
        const CatalogEntry *entry = find_entry(binder, section, node, error);
        return entry ? bind_body(binder, section, entry, entry->body, name ? name : node->text, error) : NULL;
    }
    const Node *own = node_get(node, "name") ? node_get(node, "name") : node_get(node, "like");
    if (own && !(own = scope_resolve(&binder->scope, own, error)))
        return NULL;
    if (!name)
        name = own && own->text ? own->text : "inline";
    return bind_body(binder, section, NULL, node, name, error);
}

static Json *bind_entries(Binder *binder, const Field *field, const Node *node, GError **error)
{
    bool named = node->type == NODE_MAP;
    g_autoptr(GPtrArray) items =
        named ? g_ptr_array_ref(node->values) : scope_resolve_items(&binder->scope, node, error);
    g_autoptr(Json) array = cJSON_CreateArray();
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; items && i < items->len; i++) {
        const Node *item = scope_resolve(&binder->scope, items->pdata[i], error);
        Json *entry =
            item ? bind_entry(binder, field->section, item, named ? node_key(node, i)->text : NULL, error) : NULL;
        if (!entry)
            return NULL;
        const char *name = json_text(json_add(array, NULL, entry), "name");
        if (!g_hash_table_add(names, (void *)name)) {
            fail_at(error, &item->where, "the %s '%s' is listed twice; give one a 'name' of its own",
                    field->section->noun, name);
            return NULL;
        }
    }
    return items ? g_steal_pointer(&array) : NULL;
}

static Json *bind_resolved(Binder *binder, const Field *field, const char *name, const Node *node, GError **error)
{
    switch (field->type) {
    case FIELD_OBJECT:
        return bind_check_keys(node, name, (const Field *[]){ field->fields, NULL }, error)
                   ? bind_members(binder, field->fields, node, error)
                   : NULL;
    case FIELD_LIST:
        return bind_list(binder, field, name, node, error);
    case FIELD_MAP:
        return bind_map(binder, field, name, node, error);
    case FIELD_ONE_OF:
        return bind_alternative(binder, field, name, node, error);
    case FIELD_ENTRY:
        return bind_entry(binder, field->section, node, NULL, error);
    case FIELD_ENTRIES:
        return bind_entries(binder, field, node, error);
    default:
        return bind_scalar(binder, field, name, node, error);
    }
}

static bool keeps_dollars(const Field *field)
{
    return field->verbatim || field->type == FIELD_COMMAND ||
           (field->type == FIELD_ONE_OF && keeps_dollars(field->fields));
}

static Json *bind_as(Binder *binder, const Field *field, const char *name, const Node *written, GError **error)
{
    const Node *node = keeps_dollars(field) ? written : scope_resolve(&binder->scope, written, error);
    g_autoptr(Json) value = node ? bind_resolved(binder, field, name, node, error) : NULL;
    bool is_collection = field->type == FIELD_LIST || field->type == FIELD_MAP || field->type == FIELD_ENTRIES;
    if (value && is_collection && !value->child && (field->required || field->all_by_default)) {
        fail_at(error, &node->where, "'%s' is empty", name);
        return NULL;
    }
    return g_steal_pointer(&value);
}

Json *bind_value(Binder *binder, const Field *field, const Node *node, GError **error)
{
    return bind_as(binder, field, field->name, node, error);
}
