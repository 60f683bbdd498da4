#include "engine/manifest/bind.h"
#include "engine/manifest/step_fields.h"
#include "engine/plan/planner.h"

#include <inttypes.h>

enum {
    MAX_TASKS = 1000000,
    MAX_PLAIN_ENTRY_BYTES = 140, /* with a step's name before it, an entry must still fit a file name */
    ENTRY_HASH_DIGITS = 16,
};

static void axis_free(void *data)
{
    Axis *axis = data;
    g_ptr_array_unref(axis->values);
    g_hash_table_unref(axis->positions);
    g_free(axis);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Axis, axis_free)

static Axis *axis_new(const Node *name)
{
    Axis *axis = g_new(Axis, 1);
    *axis = (Axis){ name, g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal) };
    return axis;
}

static void axis_add(Axis *axis, const Node *value)
{
    g_ptr_array_add(axis->values, (void *)value);
    g_hash_table_insert(axis->positions, (void *)value->text, GUINT_TO_POINTER(axis->values->len));
}

static bool fail_too_many(const Node *place, GError **error)
{
    return fail_at(error, &place->where, "the matrix passes the limit of %s steps", format_count(MAX_TASKS).text);
}

static bool read_range(const Plan *plan, const Node *node, Axis *axis, GError **error)
{
    g_auto(Binder) binder;
    binder_init(&binder, manifest_scope(plan->manifest));
    g_autoptr(Json) range =
        bind_value(&binder, &(Field){ axis->name->text, FIELD_OBJECT, .fields = range_fields }, node, error);
    if (!range)
        return false;
    int64_t from = json_int(range, "from"), to = json_int(range, "to"), stride = json_int(range, "step");
    if ((to - from) / MAX(stride, 1) >= MAX_TASKS)
        return fail_too_many(node, error);
    for (int64_t value = from; value <= to; value += stride)
        axis_add(axis, node_new(plan->manifest->pool, NODE_SCALAR, node->where, format_short("%" PRId64, value).text));
    return true;
}

/* Whether what a field of entries holds takes an entry's name from $axis: itself, as an item, or in `like`. */
static bool names_entry_by(const Node *node, const char *axis, bool is_collection)
{
    if (node && node->type == NODE_SCALAR)
        return !node->literal && node->text[0] == '$' && text_is(node->text + 1, axis);
    if (!is_collection)
        return node && names_entry_by(node_get(node, "like"), axis, false);
    for (guint i = 0; i < node_length(node); i++)
        if (names_entry_by(node_value(node, i), axis, false))
            return true;
    return false;
}

/* Whether the axis chooses entries of the section in any step: axes of one name are one axis. */
static bool axis_feeds(const Plan *plan, const char *axis, const Section *section)
{
    for (guint i = 0; i < plan->steps->len; i++) {
        const PlanStep *step = plan->steps->pdata[i];
        for (const Field *field = step->kind->fields; field && field->name; field++)
            if (field->section == section &&
                names_entry_by(node_get(step->body, field->name), axis, field->type == FIELD_ENTRIES))
                return true;
    }
    return false;
}

static const GPtrArray *find_group(const Plan *plan, const GPtrArray *sections, const Axis *axis, const char *name)
{
    for (guint i = 0; i < sections->len; i++) {
        const Section *section = sections->pdata[i];
        const GPtrArray *group = catalog_find_group(plan->manifest->catalog, section->name, name);
        if (group && axis_feeds(plan, axis->name->text, section))
            return group;
    }
    return NULL;
}

/* Groups may overlap each other and the values beside them. */
static void axis_add_new(Axis *axis, const Node *value)
{
    if (!g_hash_table_contains(axis->positions, value->text))
        axis_add(axis, value);
}

static bool read_values(const Plan *plan, const Node *written, Axis *axis, GError **error)
{
    Scope scope = manifest_scope(plan->manifest);
    const Node *node = scope_resolve(&scope, written, error);
    if (node && node->type == NODE_MAP)
        return read_range(plan, node, axis, error);
    g_autoptr(GPtrArray) values = node ? scope_resolve_items(&scope, node, error) : NULL;
    g_autoptr(GPtrArray) sections = registry_sections(plan->manifest->registry);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; values && i < values->len; i++) {
        const Node *value = values->pdata[i];
        if (value->type != NODE_SCALAR)
            return fail_expected(error, value, axis->name->text, "a list of scalars");
        if (!g_hash_table_add(seen, (void *)value->text))
            return fail_at(error, &value->where, "axis '%s' has the value '%s' twice", axis->name->text, value->text);
        const GPtrArray *group = find_group(plan, sections, axis, value->text);
        for (guint j = 0; j < (group ? group->len : 1); j++)
            axis_add_new(axis, group ? group->pdata[j] : value);
    }
    return values != NULL;
}

static Axis *find_axis(const PlanStep *step, const char *name, guint *out_index)
{
    for (*out_index = 0; *out_index < step->axes->len; ++*out_index) {
        Axis *axis = step->axes->pdata[*out_index];
        if (text_is(axis->name->text, name))
            return axis;
    }
    return NULL;
}

/* The first value of `axis` that `other` lacks. */
static const Node *value_missing_from(const Axis *axis, const Axis *other)
{
    for (guint i = 0; i < axis->values->len; i++)
        if (!g_hash_table_contains(other->positions, ((const Node *)axis->values->pdata[i])->text))
            return axis->values->pdata[i];
    return NULL;
}

/* Two axes of one name are one axis, with the values of the narrower. An `own` axis must be the narrower. */
static bool join_axis(PlanStep *step, const Axis *axis, bool own, GError **error)
{
    guint index;
    const Axis *present = find_axis(step, axis->name->text, &index);
    const Node *extra = present ? value_missing_from(axis, present) : NULL;
    if (extra && !own && !value_missing_from(present, axis))
        return true;
    if (extra)
        return fail_at(error, own ? &extra->where : &step->name->where,
                       "step '%s' needs %s=%s, but one of its inputs has no such instance", step->name->text,
                       axis->name->text, extra->text);
    if (present)
        g_ptr_array_remove_index(step->axes, index);
    Axis *copy = axis_new(axis->name);
    for (guint i = 0; i < axis->values->len; i++)
        axis_add(copy, axis->values->pdata[i]);
    g_ptr_array_add(step->axes, copy);
    return true;
}

static bool add_own_axes(const Plan *plan, PlanStep *step, GError **error)
{
    const Node *each = graph_inputs(step, "each");
    if (each && each->type != NODE_MAP && !each->blank)
        return fail_expected(error, each, "each", "a map from axis names to their values");
    size_t count = 1;
    for (guint i = 0; i < node_length(each); i++) {
        g_autoptr(Axis) axis = axis_new(node_key(each, i));
        if (!manifest_check_variable(axis->name, "an axis", error) ||
            !read_values(plan, node_value(each, i), axis, error))
            return false;
        if (axis->values->len == 0)
            return fail_at(error, &node_value(each, i)->where, "axis '%s' has no values", axis->name->text);
        if ((count *= axis->values->len) > MAX_TASKS)
            return fail_too_many(step->name, error);
        if (!join_axis(step, axis, true, error))
            return false;
    }
    return true;
}

static int compare_axes(const void *a, const void *b)
{
    return strcmp((*(const Axis *const *)a)->name->text, (*(const Axis *const *)b)->name->text);
}

static bool find_axes(const Plan *plan, PlanStep *step, GError **error)
{
    g_ptr_array_set_free_func(step->axes, axis_free);
    for (guint i = 0; i < step->inherits->len; i++) {
        const PlanStep *parent = step->inherits->pdata[i];
        for (guint j = 0; j < parent->axes->len; j++)
            if (!join_axis(step, parent->axes->pdata[j], false, error))
                return false;
    }
    if (!add_own_axes(plan, step, error))
        return false;
    g_ptr_array_sort(step->axes, compare_axes);
    return true;
}

/* "a=1,b=2". A comma that would read as the start of another axis is spelt %2C, so no two instances share an id. */
static char *join_values(const Task *task)
{
    GString *label = g_string_new(NULL);
    for (guint i = 0; i < task->step->axes->len; i++) {
        g_string_append_printf(label, "%s%s=", i ? "," : "", ((const Axis *)task->step->axes->pdata[i])->name->text);
        for (const char *next = task->values[i]->text; *next; next++) {
            if (task->step->axes->len > 1 && *next == ',' && next[1 + identifier_length(next + 1)] == '=')
                g_string_append(label, "%2C");
            else if (task->step->axes->len > 1 && g_str_has_prefix(next, "%2"))
                g_string_append(label, "%25");
            else
                g_string_append_c(label, *next);
        }
    }
    return g_string_free(label, false);
}

char *task_entry_of_id(const char *id)
{
    const char *bracket = strchr(id, '[');
    if (!bracket || !bracket[1])
        return g_strdup(id);
    g_autofree char *label = g_strndup(bracket + 1, strlen(bracket) - strlen("[]"));
    g_autofree char *escaped = text_as_file_name(label);
    if (strlen(escaped) <= MAX_PLAIN_ENTRY_BYTES)
        return g_steal_pointer(&escaped);
    Digest digest = digest_of_text(label);
    const char *cut = g_utf8_find_prev_char(escaped, escaped + MAX_PLAIN_ENTRY_BYTES - ENTRY_HASH_DIGITS);
    return g_strdup_printf("%.*s%%%.*s", (int)(cut - escaped), escaped, ENTRY_HASH_DIGITS, digest_hex(&digest).text);
}

static void name_task(NodePool *pool, Task *task)
{
    task->id = task->entry = task->step->name->text;
    if (task->step->axes->len == 0)
        return;
    g_autofree char *label = join_values(task);
    g_autofree char *id = g_strconcat(task->step->name->text, "[", label, "]", NULL);
    g_autofree char *entry = task_entry_of_id(id);
    task->id = node_pool_text(pool, id);
    task->entry = node_pool_text(pool, entry);
}

static void add_task(Plan *plan, PlanStep *step, size_t ordinal)
{
    Task *task = g_new(Task, 1);
    *task = (Task){
        .index = plan->tasks->len,
        .step = step,
        .values = g_new0(const Node *, step->axes->len + 1),
        .links = g_array_new(false, false, sizeof(Link)),
    };
    for (guint i = step->axes->len; i-- > 0;) {
        const Axis *axis = step->axes->pdata[i];
        task->values[i] = axis->values->pdata[ordinal % axis->values->len];
        ordinal /= axis->values->len;
    }
    name_task(plan->manifest->pool, task);
    g_ptr_array_add(plan->tasks, task);
    g_ptr_array_add(step->tasks, task);
}

/* Elsewhere a group would be reported as an unknown name. */
static bool refuse_groups_outside_axes(const Plan *plan, const PlanStep *step, GError **error)
{
    Scope scope = manifest_scope(plan->manifest);
    for (const Field *field = step->kind->fields; field && field->name; field++) {
        const Node *written = field->section ? node_get(step->body, field->name) : NULL;
        g_autofree char *reference = written ? scope_reference(written) : NULL;
        guint index;
        if (!written || (reference && find_axis(step, reference, &index)))
            continue;
        g_autoptr(GPtrArray) items = scope_resolve_items(&scope, written, NULL);
        for (guint i = 0; items && i < items->len; i++) {
            const Node *item = items->pdata[i];
            if (item->text && catalog_find_group(scope.catalog, field->section->name, item->text) &&
                !catalog_find(scope.catalog, field->section, item->text))
                return fail_at(
                    error, &item->where,
                    "'%s' is a group of %s, which only an axis takes: write `each: {%s: [%s]}` and `%s: $%s`",
                    item->text, field->section->name, field->section->noun, item->text, field->name,
                    field->section->noun);
        }
    }
    return true;
}

bool matrix_expand(Plan *plan, PlanStep *step, GError **error)
{
    if (!find_axes(plan, step, error) || !refuse_groups_outside_axes(plan, step, error))
        return false;
    size_t count = 1;
    for (guint i = 0; i < step->axes->len && count <= MAX_TASKS; i++)
        count *= ((const Axis *)step->axes->pdata[i])->values->len;
    if (plan->tasks->len + count > MAX_TASKS)
        return fail_too_many(step->name, error);
    for (size_t ordinal = 0; ordinal < count; ordinal++)
        add_task(plan, step, ordinal);
    return true;
}

const Task *matrix_match(const PlanStep *step, const Task *task)
{
    size_t ordinal = 0;
    for (guint i = 0; i < step->axes->len; i++) {
        const Axis *axis = step->axes->pdata[i];
        guint index;
        find_axis(task->step, axis->name->text, &index);
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(axis->positions, task->values[index]->text));
        ordinal = ordinal * axis->values->len + position - 1;
    }
    return step->tasks->pdata[ordinal];
}

void matrix_fill_values(const Task *task, Node *values)
{
    for (guint i = 0; i < task->step->axes->len; i++)
        node_add(values, ((const Axis *)task->step->axes->pdata[i])->name, task->values[i]);
}
