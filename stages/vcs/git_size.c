#include "stages/vcs/git_size.h"

#include "engine/campaign/view.h"
#include "engine/exec/question.h"
#include "stages/stages.h"
#include "stages/vcs/instance_label.h"

const SizeMetricInfo size_metrics[SIZE_METRIC_COUNT] = {
    [SIZE_COMMITS] = { "uniqueCommitCount", "Commits", 500e3, .headline = "commits" },
    [SIZE_COMMIT_BYTES] = { "uniqueCommitSize", "Size of all commits", 250e6, .in_bytes = true },
    [SIZE_TREES] = { "uniqueTreeCount", "Trees", 1.5e6, .headline = "trees" },
    [SIZE_TREE_BYTES] = { "uniqueTreeSize", "Size of all trees", 2e9, .in_bytes = true },
    [SIZE_TREE_ENTRIES] = { "uniqueTreeEntries", "Entries of all trees", 50e6 },
    [SIZE_BLOBS] = { "uniqueBlobCount", "Blobs", 1.5e6, .headline = "blobs" },
    [SIZE_BLOB_BYTES] = { "uniqueBlobSize", "Size of all blobs", 10e9, .in_bytes = true, .headline = "blob size" },
    [SIZE_TAGS] = { "uniqueTagCount", "Annotated tags", 25e3 },
    [SIZE_REFERENCES] = { "referenceCount", "References", 25e3, .headline = "refs" },
    [SIZE_MAX_COMMIT_BYTES] = { "maxCommitSize", "Largest commit", 50e3, .in_bytes = true },
    [SIZE_MAX_PARENTS] = { "maxCommitParentCount", "Most parents of a commit", 10 },
    [SIZE_HISTORY_DEPTH] = { "maxHistoryDepth", "Longest chain of commits", 500e3 },
    [SIZE_TAG_DEPTH] = { "maxTagDepth", "Longest chain of tags", 1.001 },
    [SIZE_MAX_TREE_ENTRIES] = { "maxTreeEntries", "Most entries of a tree", 1000 },
    [SIZE_MAX_BLOB_BYTES] = { "maxBlobSize", "Largest blob", 10e6, .in_bytes = true },
    [SIZE_CHECKOUT_FOLDERS] = { "maxCheckoutTreeCount", "Most folders in a checkout", 2000 },
    [SIZE_CHECKOUT_DEPTH] = { "maxCheckoutPathDepth", "Deepest path", 10, .headline = "depth" },
    [SIZE_CHECKOUT_PATH_BYTES] = { "maxCheckoutPathLength", "Longest path", 100, .in_bytes = true },
    [SIZE_CHECKOUT_FILES] = { "maxCheckoutBlobCount", "Most files in a checkout", 50e3, .headline = "files" },
    [SIZE_CHECKOUT_LINKS] = { "maxCheckoutLinkCount", "Most symbolic links in a checkout", 25e3 },
    [SIZE_CHECKOUT_SUBMODULES] = { "maxCheckoutSubmoduleCount", "Most submodules in a checkout", 100 },
    [SIZE_CHECKOUT_BYTES] = { "maxCheckoutBlobSize", "Largest checkout", 1e9, .in_bytes = true,
                              .headline = "checkout" },
};

static const Field metric_fields[] = {
    { "description", FIELD_TEXT, "What is counted.", .required = true },
    { "value", FIELD_NUMBER, "A whole number, which stops at 2^32-1, or at 2^64-1 for a sum of sizes or entries.",
      .required = true },
    { "unit", FIELD_CHOICE, "B for bytes.", .required = true, .choices = (const char *const[]){ "", "B", NULL } },
    { "prefixes", FIELD_CHOICE, "How to abbreviate the value.", .required = true,
      .choices = (const char *const[]){ "metric", "binary", NULL } },
    { "referenceValue", FIELD_NUMBER, "The value whose level of concern is 1.", .required = true },
    { "levelOfConcern", FIELD_NUMBER, "The value divided by the reference value.", .required = true },
    { "objectName", FIELD_TEXT, "The id of an object that has this maximum." },
    { "objectDescription", FIELD_TEXT, "A revision that names that object." },
    { 0 },
};

const Document git_size_document = {
    .name = "git-size",
    .help = "The `stats` of ingest/git-size, in the form of `git-sizer --json --json-version=2`.",
    .version = 2,
    .value = &(const Field){ "stats", FIELD_MAP,
                             .element = &(const Field){ "metric", FIELD_OBJECT, .fields = metric_fields } },
};

static ShortText format_metric(const Json *stats, const SizeMetricInfo *metric)
{
    const Json *figure = json_get(stats, metric->key);
    return metric->in_bytes ? format_bytes(json_number(figure, "value")) : format_count(json_int(figure, "value"));
}

static void add_headlines(View *view, const Json *all_stats)
{
    Block *table = view_table(view);
    table_text_column(table, "repository");
    for (const SizeMetricInfo *metric = size_metrics; metric < size_metrics + SIZE_METRIC_COUNT; metric++)
        if (metric->headline)
            table_number_column(table, metric->headline);
    json_each (stats, all_stats) {
        table_cell(table, stats->string);
        for (const SizeMetricInfo *metric = size_metrics; metric < size_metrics + SIZE_METRIC_COUNT; metric++)
            if (metric->headline)
                table_cell(table, format_metric(stats, metric).text);
    }
}

static void add_concerns(View *view, const Json *all_stats)
{
    Block *table = NULL;
    json_each (stats, all_stats) {
        for (const SizeMetricInfo *metric = size_metrics; metric < size_metrics + SIZE_METRIC_COUNT; metric++) {
            double concern = json_number(json_get(stats, metric->key), "levelOfConcern");
            if (!(concern >= 1))
                continue;
            if (!table) {
                table = view_table(view);
                table_text_column(table, "repository");
                table_text_column(table, "git-sizer warns of");
                table_number_column(table, "value");
                table_number_column(table, "level of concern");
            }
            table_cell(table, stats->string);
            table_cell(table, metric->description);
            table_cell(table, format_metric(stats, metric).text);
            table_cell(table, format_short("%.1f", concern).text);
        }
    }
}

static bool present_sizes(const Finished *instances, size_t count, View *view, GError **error)
{
    g_autoptr(Json) all_stats = cJSON_CreateObject();
    for (size_t i = 0; i < count; i++) {
        g_autofree char *label = instance_label(&instances[i]);
        Json *stats = json_read_file(json_text(instances[i].files, "stats"), error);
        if (!stats || !field_check(git_size_document.value, json_add(all_stats, label, stats), error))
            return false;
    }
    add_headlines(view, all_stats);
    add_concerns(view, all_stats);
    return true;
}

static const Field git_size_fields[] = {
    { "repository", FIELD_PATH, "In place of the input: a local repository, or a folder in one, read where it is." },
    { 0 },
};

static Json *resolve_references(const Kind *kind, const Json *fields, const Occasion *occasion, GError **error)
{
    return json_has(fields, "repository") ? question_ask(kind, fields, error) : cJSON_CreateObject();
}

const Kind kind_git_size = {
    .stage = &stage_ingest,
    .name = "git-size",
    .help = "Takes git-sizer's statistics of a repository.",
    .version = 1,
    .fields = git_size_fields,
    .inputs = (const Port[]){ { "repo", "A git repository, bare or not.", .optional = true }, { 0 } },
    .outputs = (const Port[]){ { "stats", "Each metric and its level of concern.", .file = "stats.json", .kept = true },
                               { 0 } },
    .reads_in_place = true,
    .uses_all_cores = true,
    .worker = "engine-git-size",
    .resolve = resolve_references,
    .present = present_sizes,
};
