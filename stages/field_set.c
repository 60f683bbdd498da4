/* Both values are walked together, with the set of places in the paths that the walk so far has led to. */
#include "stages/field_set.h"

#include "engine/base/text.h"
#include "stages/divergence.h"
#include "stages/exact_json.h"
#include "stages/json_path.h"

#include <stdatomic.h>

static const Field path_text = { "path", FIELD_TEXT, .verbatim = true };

static const Field tolerant_path_fields[] = {
    { "path", FIELD_TEXT, "Such as items[*].score.", .required = true, .verbatim = true },
    { "absolute", FIELD_NUMBER, "How far numbers there and below may be from the golden's." },
    { "relative", FIELD_PERCENT, "The same as a share of the golden's number; the two add up." },
    { 0 },
};

static const Field path_forms[] = {
    { "path", FIELD_TEXT },
    { "path", FIELD_OBJECT, .fields = tolerant_path_fields },
    { 0 },
};

static const Field field_set_fields[] = {
    { "compare", FIELD_LIST, "The JSON paths to compare, each perhaps with tolerances; $ is everything.",
      .fallback = "$", .element = &(const Field){ "path", FIELD_ONE_OF, .fields = path_forms } },
    { "ignore", FIELD_LIST, "Paths to leave out of those.", .element = &path_text },
    { 0 },
};

const Section command_field_sets_section = { "field_sets", "field set", "replay/command", field_set_fields };

typedef struct {
    const char *text;
    GArray *parts;
    bool ignores;
    double absolute, relative;
    atomic_bool used;
} Rule;

struct FieldSet {
    Rule *rules;
    size_t count;
};

static bool add_rule(FieldSet *set, const Json *written, bool ignores, GError **error)
{
    Rule *rule = &set->rules[set->count++];
    rule->text = cJSON_IsString(written) ? written->valuestring : json_text(written, "path");
    rule->ignores = ignores;
    rule->absolute = json_has(written, "absolute") ? json_number(written, "absolute") : 0;
    rule->relative = json_has(written, "relative") ? json_number(written, "relative") : 0;
    return (rule->parts = json_path_parse(rule->text, error)) != NULL;
}

static bool add_rules(FieldSet *set, const Json *entry, GError **error)
{
    const Json *compare = json_get(entry, "compare"), *ignore = json_get(entry, "ignore");
    set->rules = g_new0(Rule, json_length(compare) + json_length(ignore));
    json_each (path, compare)
        if (!add_rule(set, path, false, error))
            return false;
    json_each (path, ignore)
        if (!add_rule(set, path, true, error))
            return false;
    return json_first(compare) || fail_usage(error, "'compare' is empty");
}

FieldSet *field_set_new(const Json *entry, GError **error)
{
    g_autoptr(FieldSet) set = g_new0(FieldSet, 1);
    if (add_rules(set, entry, error))
        return g_steal_pointer(&set);
    fail_prefix(error, "field set '%s'", json_text(entry, "name"));
    return NULL;
}

void field_set_free(FieldSet *set)
{
    for (size_t i = 0; i < set->count; i++)
        g_clear_pointer(&set->rules[i].parts, g_array_unref);
    g_free(set->rules);
    g_free(set);
}

void field_set_add_unused(const FieldSet *set, Json *paths)
{
    for (size_t i = 0; i < set->count; i++)
        if (!set->rules[i].ignores && !set->rules[i].used)
            json_add_text(paths, NULL, set->rules[i].text);
}

/* The part of a rule's path that comes next. One at PATH_END stays there all the way down. */
typedef struct {
    Rule *rule;
    const PathPart *part;
    int depth; /* at which it got there */
} Cursor;

/* A member or item, on the way back to the top. */
typedef struct Place {
    const struct Place *parent;
    const char *key;
    int64_t index;
    int depth;
    guint first_cursor; /* its cursors are the walk's from here on */
} Place;

typedef struct {
    GArray *cursors;
    int64_t compared;
    int64_t value_number; /* 0 if there is just one value */
} Walk;

static void add_cursor(Walk *walk, const Place *place, Cursor cursor)
{
    for (guint i = place->first_cursor; i < walk->cursors->len; i++) {
        Cursor *known = &g_array_index(walk->cursors, Cursor, i);
        if (known->part == cursor.part) {
            known->depth = MAX(known->depth, cursor.depth);
            return;
        }
    }
    g_array_append_val(walk->cursors, cursor);
    if (cursor.part->type == PATH_ANY_DEEP)
        add_cursor(walk, place, (Cursor){ cursor.rule, cursor.part + 1, place->depth });
}

static void append_place(GString *path, const Place *place)
{
    if (!place->parent)
        return;
    append_place(path, place->parent);
    json_path_append(path, place->key, place->index);
}

static Json *diverge(const Walk *walk, const Place *place, const Json *golden, const Json *output)
{
    g_autoptr(GString) path = g_string_new(NULL);
    if (walk->value_number > 0)
        g_string_printf(path, "value %" G_GINT64_FORMAT ", ", walk->value_number);
    append_place(g_string_append_c(path, '$'), place);
    g_autofree char *expected = golden ? json_print(golden, JSON_LINE) : NULL;
    g_autofree char *actual = output ? json_print(output, JSON_LINE) : NULL;
    return divergence_new(path->str, expected, actual);
}

static Json *compare_values(Walk *walk, const Place *place, const Json *golden, const Json *output);

static Json *compare_child(Walk *walk, const Place *parent, const char *key, int64_t index, const Json *golden,
                           const Json *output)
{
    Place place = { parent, key, index, parent->depth + 1, walk->cursors->len };
    for (guint i = parent->first_cursor; i < place.first_cursor; i++) {
        Cursor cursor = g_array_index(walk->cursors, Cursor, i);
        if (cursor.part->type == PATH_END || cursor.part->type == PATH_ANY_DEEP)
            add_cursor(walk, &place, cursor);
        else if (json_path_takes(cursor.part, key, index))
            add_cursor(walk, &place, (Cursor){ cursor.rule, cursor.part + 1, place.depth });
    }
    Json *divergence = compare_values(walk, &place, golden, output);
    g_array_set_size(walk->cursors, place.first_cursor);
    return divergence;
}

static const Json *next_of(const Json *item)
{
    return item ? item->next : NULL;
}

static Json *compare_items(Walk *walk, const Place *place, const Json *golden, const Json *output)
{
    Json *divergence = NULL;
    for (int64_t i = 0; !divergence && (golden || output); i++, golden = next_of(golden), output = next_of(output))
        divergence = compare_child(walk, place, NULL, i, golden, output);
    return divergence;
}

static Json *compare_members(Walk *walk, const Place *place, const Json *golden, const Json *output)
{
    Json *divergence = NULL;
    for (; !divergence && golden && output && text_is(golden->string, output->string);
         golden = golden->next, output = output->next)
        divergence = compare_child(walk, place, golden->string, 0, golden, output);
    if (divergence || (!golden && !output))
        return divergence;
    g_autoptr(GHashTable) unpaired = g_hash_table_new(g_str_hash, g_str_equal);
    for (const Json *member = output; member; member = member->next)
        g_hash_table_insert(unpaired, member->string, (void *)member);
    for (; !divergence && golden; golden = golden->next) {
        divergence =
            compare_child(walk, place, golden->string, 0, golden, g_hash_table_lookup(unpaired, golden->string));
        g_hash_table_remove(unpaired, golden->string);
    }
    for (; !divergence && output; output = output->next)
        if (g_hash_table_contains(unpaired, output->string))
            divergence = compare_child(walk, place, output->string, 0, NULL, output);
    return divergence;
}

static Json *compare_children(Walk *walk, const Place *place, const Json *golden, const Json *output)
{
    Json *divergence = compare_members(walk, place, cJSON_IsObject(golden) ? golden->child : NULL,
                                       cJSON_IsObject(output) ? output->child : NULL);
    return divergence ? divergence
                      : compare_items(walk, place, cJSON_IsArray(golden) ? golden->child : NULL,
                                      cJSON_IsArray(output) ? output->child : NULL);
}

static bool agree(const Rule *rule, const Json *golden, const Json *output)
{
    if (!golden || !output || golden->type != output->type)
        return false;
    return cJSON_IsRaw(golden)
               ? exact_numbers_agree(golden->valuestring, output->valuestring, rule->absolute, rule->relative)
               : text_is(golden->valuestring, output->valuestring);
}

static void note_compared(Walk *walk, const Place *place)
{
    walk->compared++;
    for (guint i = place->first_cursor; i < walk->cursors->len; i++) {
        Cursor cursor = g_array_index(walk->cursors, Cursor, i);
        if (cursor.part->type == PATH_END && !cursor.rule->used)
            cursor.rule->used = true;
    }
}

static Json *compare_values(Walk *walk, const Place *place, const Json *golden, const Json *output)
{
    Cursor closest = { 0 }; /* of the rules that cover this place, the deepest, and of those the last */
    bool leads_on = false;
    for (guint i = place->first_cursor; i < walk->cursors->len; i++) {
        Cursor cursor = g_array_index(walk->cursors, Cursor, i);
        leads_on |= !cursor.rule->ignores;
        if (cursor.part->type == PATH_END && cursor.rule->ignores)
            return NULL;
        if (cursor.part->type == PATH_END && cursor.depth >= closest.depth)
            closest = cursor;
    }
    if (!leads_on)
        return NULL;
    const Rule *rule = closest.rule;
    if (rule && !agree(rule, golden, output)) {
        note_compared(walk, place);
        return diverge(walk, place, golden, output);
    }
    if (rule && !json_first(golden))
        note_compared(walk, place);
    return compare_children(walk, place, golden, output);
}

Json *field_set_compare(FieldSet *set, const Json *golden, const Json *output, int64_t *compared)
{
    g_autoptr(GArray) cursors = g_array_new(false, false, sizeof(Cursor));
    Walk walk = { cursors };
    const Place top = { 0 };
    for (Rule *rule = set->rules; rule < set->rules + set->count; rule++)
        add_cursor(&walk, &top, (Cursor){ rule, (const PathPart *)rule->parts->data });
    bool several = golden->child->next || output->child->next;
    Json *divergence = NULL;
    for (golden = golden->child, output = output->child; !divergence && (golden || output);
         golden = next_of(golden), output = next_of(output)) {
        walk.value_number += several;
        divergence =
            golden && output ? compare_values(&walk, &top, golden, output) : diverge(&walk, &top, golden, output);
    }
    *compared += walk.compared;
    return divergence;
}
