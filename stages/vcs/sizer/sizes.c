#include "stages/vcs/sizer/sizes.h"

#include <inttypes.h>

Sizes *sizes_new(void)
{
    Sizes *sizes = g_new0(Sizes, 1);
    sizes->refgroups = g_hash_table_new(g_str_hash, g_str_equal);
    return sizes;
}

void sizes_free(Sizes *sizes)
{
    for (size_t i = 0; i < SIZE_METRIC_COUNT; i++)
        g_free(sizes->figures[i].revision);
    g_hash_table_unref(sizes->refgroups);
    g_free(sizes);
}

static const char *refgroup_of(const char *name)
{
    static const char *const groups[][2] = {
        { "refs/heads/", "branches" }, { "refs/tags/", "tags" },   { "refs/remotes/", "remotes" },
        { "refs/pull/", "pulls" },     { "refs/notes/", "notes" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        if (g_str_has_prefix(name, groups[i][0]))
            return groups[i][1];
    if (text_is(name, "refs/stash"))
        return "stash";
    bool is_change = g_str_has_prefix(name, "refs/changes/") &&
                     g_regex_match_simple("^refs/changes/[0-9]{2}/[0-9]+/[0-9]+$", name, G_REGEX_RAW, 0);
    return is_change ? "changes" : "other";
}

void sizes_count_reference(Sizes *sizes, const char *name)
{
    const char *group = refgroup_of(name);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(sizes->refgroups, group));
    g_hash_table_insert(sizes->refgroups, (void *)group, GUINT_TO_POINTER(count + 1));
    sizes->figures[SIZE_REFERENCES].value++;
}

void sizes_offer(Sizes *sizes, SizeMetric metric, uint64_t value, const git_oid *witness, const char *revision)
{
    Figure *figure = &sizes->figures[metric];
    bool better_witness = git_oid_is_zero(&figure->witness) || (revision && !figure->revision);
    if (value < figure->value || (value == figure->value && !better_witness))
        return;
    g_free(figure->revision);
    *figure = (Figure){ value, *witness, g_strdup(revision) };
}

static void add_figure(Json *stats, const SizeMetricInfo *metric, const Figure *figure)
{
    Json *item = json_add_object(stats, metric->key);
    json_add_text(item, "description", metric->description);
    /* A double cannot hold every 64-bit count. */
    json_add(item, "value", cJSON_CreateRaw(format_short("%" PRIu64, figure->value).text));
    json_add_text(item, "unit", metric->in_bytes ? "B" : "");
    json_add_text(item, "prefixes", metric->in_bytes ? "binary" : "metric");
    json_add_number(item, "referenceValue", metric->reference);
    json_add_number(item, "levelOfConcern", (double)figure->value / metric->reference);
    if (!git_oid_is_zero(&figure->witness))
        json_add_text(item, "objectName", git_oid_tostr_s(&figure->witness));
    if (figure->revision)
        json_add_text(item, "objectDescription", figure->revision);
}

Json *sizes_as_json(const Sizes *sizes)
{
    g_autoptr(Json) unsorted = cJSON_CreateObject();
    for (size_t i = 0; i < SIZE_METRIC_COUNT; i++)
        add_figure(unsorted, &size_metrics[i], &sizes->figures[i]);
    GHashTableIter groups;
    g_hash_table_iter_init(&groups, sizes->refgroups);
    for (void *name, *count; g_hash_table_iter_next(&groups, &name, &count);) {
        ShortText key = format_short(REFGROUP_PREFIX "%s", (char *)name);
        ShortText description = format_short("References in the group '%s'", (char *)name);
        add_figure(unsorted, &(SizeMetricInfo){ key.text, description.text, size_metrics[SIZE_REFERENCES].reference },
                   &(Figure){ GPOINTER_TO_UINT(count) });
    }

    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    json_each (item, unsorted)
        g_ptr_array_add(keys, item->string);
    names_sort(keys);
    Json *stats = cJSON_CreateObject();
    for (guint i = 0; i < keys->len; i++)
        json_add_copy(stats, keys->pdata[i], json_get(unsorted, keys->pdata[i]));
    return stats;
}
