#include "stages/vcs/size_table.h"

#include "stages/vcs/git_size.h"

#include <math.h>

typedef struct {
    const char *title;
    const SizeMetric *metrics; /* ends with SIZE_METRIC_COUNT */
} Group;

#define METRICS(...)                                                                                                   \
    (const SizeMetric[])                                                                                               \
    {                                                                                                                  \
        __VA_ARGS__, SIZE_METRIC_COUNT                                                                                 \
    }

static const Group groups[] = {
    { "Overall repository size", METRICS(SIZE_COMMITS, SIZE_COMMIT_BYTES, SIZE_TREES, SIZE_TREE_BYTES,
                                         SIZE_TREE_ENTRIES, SIZE_BLOBS, SIZE_BLOB_BYTES, SIZE_TAGS, SIZE_REFERENCES) },
    { "Biggest objects", METRICS(SIZE_MAX_COMMIT_BYTES, SIZE_MAX_PARENTS, SIZE_MAX_TREE_ENTRIES, SIZE_MAX_BLOB_BYTES) },
    { "History structure", METRICS(SIZE_HISTORY_DEPTH, SIZE_TAG_DEPTH) },
    { "Biggest checkouts",
      METRICS(SIZE_CHECKOUT_FOLDERS, SIZE_CHECKOUT_DEPTH, SIZE_CHECKOUT_PATH_BYTES, SIZE_CHECKOUT_FILES,
              SIZE_CHECKOUT_BYTES, SIZE_CHECKOUT_LINKS, SIZE_CHECKOUT_SUBMODULES) },
};

typedef struct {
    Block *table;
    double threshold;
    const char *pending_title; /* a group's title is shown with its first row */
    Json *witnesses;           /* the figures that have a footnote, one for each object */
} Sheet;

/* A counter that has reached the greatest value of its width has stopped there. */
static bool has_stopped(const Json *figure)
{
    double value = json_number(figure, "value");
    return value == UINT32_MAX || value >= (double)UINT64_MAX;
}

static ShortText format_value(const Json *figure)
{
    double value = json_number(figure, "value");
    ShortText text = text_is(json_text(figure, "unit"), "B") ? format_bytes(value) : format_count((int64_t)value);
    return format_short("%s%s", has_stopped(figure) ? ">= " : "", text.text);
}

static ShortText footnote_mark(Sheet *sheet, const Json *figure)
{
    const char *id = json_text(figure, "objectName");
    if (!id)
        return (ShortText){ "" };
    int number = 1;
    const Json *witness = json_first(sheet->witnesses);
    for (; witness && !text_is(json_text(witness, "objectName"), id); witness = witness->next)
        number++;
    if (!witness)
        json_add_copy(sheet->witnesses, NULL, figure);
    return format_short("[%d]", number);
}

static void add_cells(Block *table, const char *name, const char *mark, const char *value, const char *concern)
{
    table_cell(table, name);
    table_cell(table, mark);
    table_cell(table, value);
    table_cell(table, concern);
}

static void add_row(Sheet *sheet, const char *indent, const char *name, const Json *figure)
{
    double level = has_stopped(figure) ? INFINITY : json_number(figure, "levelOfConcern");
    if (!(level >= sheet->threshold))
        return;
    if (sheet->pending_title)
        add_cells(sheet->table, g_steal_pointer(&sheet->pending_title), NULL, NULL, NULL);
    g_autofree char *indented = g_strconcat(indent, name, NULL);
    g_autofree char *stars =
        g_strnfill((size_t)MIN(level, SIZE_CRITICAL_LEVEL), level > SIZE_CRITICAL_LEVEL ? '!' : '*');
    add_cells(sheet->table, indented, footnote_mark(sheet, figure).text, format_value(figure).text, stars);
}

static void add_metric(Sheet *sheet, const Json *stats, SizeMetric metric)
{
    add_row(sheet, "  ", size_metrics[metric].description, json_get(stats, size_metrics[metric].key));
    json_each (figure, metric == SIZE_REFERENCES ? stats : NULL)
        if (g_str_has_prefix(figure->string, REFGROUP_PREFIX))
            add_row(sheet, "    ", figure->string + strlen(REFGROUP_PREFIX), figure);
}

static void add_footnotes(View *view, const Json *witnesses)
{
    Block *table = view_table(view);
    for (int column = 0; column < 3; column++)
        table_text_column(table, "");
    int number = 0;
    json_each (witness, witnesses) {
        const char *id = json_text(witness, "objectName"), *revision = json_text(witness, "objectDescription");
        g_autofree char *described = revision && !text_is(revision, id) ? g_strconcat("(", revision, ")", NULL) : NULL;
        table_cell(table, format_short("[%d]", ++number).text);
        table_cell(table, id);
        table_cell(table, described);
    }
}

static bool shows_any(const Json *stats, double threshold)
{
    json_each (figure, stats)
        if (has_stopped(figure) || json_number(figure, "levelOfConcern") >= threshold)
            return true;
    return false;
}

void size_table_add(View *view, const Json *stats, double threshold)
{
    if (!shows_any(stats, threshold)) {
        view_paragraph(view, "No metric reaches a level of concern of %g; --verbose shows them all.", threshold);
        return;
    }
    g_autoptr(Json) witnesses = cJSON_CreateArray();
    Sheet sheet = { view_table(view), threshold, .witnesses = witnesses };
    table_text_column(sheet.table, "name");
    table_number_column(sheet.table, "");
    table_number_column(sheet.table, "value");
    table_text_column(sheet.table, "level of concern");
    for (const Group *group = groups; group < groups + G_N_ELEMENTS(groups); group++) {
        sheet.pending_title = group->title;
        for (const SizeMetric *metric = group->metrics; *metric != SIZE_METRIC_COUNT; metric++)
            add_metric(&sheet, stats, *metric);
    }
    if (witnesses->child)
        add_footnotes(view, witnesses);
}
