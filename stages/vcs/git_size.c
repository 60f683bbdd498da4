#include "stages/vcs/git_size.h"

#include "engine/campaign/view.h"
#include "engine/exec/question.h"
#include "stages/stages.h"

const SizeMetricInfo size_metrics[SIZE_METRIC_COUNT] = {
    [SIZE_COMMITS] = { "uniqueCommitCount", "Commits", 500e3, .headline = true },
    [SIZE_COMMIT_BYTES] = { "uniqueCommitSize", "Size of all commits", 250e6, .in_bytes = true },
    [SIZE_TREES] = { "uniqueTreeCount", "Trees", 1.5e6, .headline = true },
    [SIZE_TREE_BYTES] = { "uniqueTreeSize", "Size of all trees", 2e9, .in_bytes = true },
    [SIZE_TREE_ENTRIES] = { "uniqueTreeEntries", "Entries of all trees", 50e6 },
    [SIZE_BLOBS] = { "uniqueBlobCount", "Blobs", 1.5e6, .headline = true },
    [SIZE_BLOB_BYTES] = { "uniqueBlobSize", "Size of all blobs", 10e9, .in_bytes = true, .headline = true },
    [SIZE_TAGS] = { "uniqueTagCount", "Annotated tags", 25e3 },
    [SIZE_REFERENCES] = { "referenceCount", "References", 25e3, .headline = true },
    [SIZE_MAX_COMMIT_BYTES] = { "maxCommitSize", "Largest commit", 50e3, .in_bytes = true },
    [SIZE_MAX_PARENTS] = { "maxCommitParentCount", "Most parents of a commit", 10 },
    [SIZE_HISTORY_DEPTH] = { "maxHistoryDepth", "Longest chain of commits", 500e3 },
    [SIZE_TAG_DEPTH] = { "maxTagDepth", "Longest chain of tags", 1.001 },
    [SIZE_MAX_TREE_ENTRIES] = { "maxTreeEntries", "Most entries of a tree", 1000 },
    [SIZE_MAX_BLOB_BYTES] = { "maxBlobSize", "Largest blob", 10e6, .in_bytes = true },
    [SIZE_CHECKOUT_FOLDERS] = { "maxCheckoutTreeCount", "Most folders in a checkout", 2000 },
    [SIZE_CHECKOUT_DEPTH] = { "maxCheckoutPathDepth", "Deepest path", 10, .headline = true },
    [SIZE_CHECKOUT_PATH_BYTES] = { "maxCheckoutPathLength", "Longest path", 100, .in_bytes = true },
    [SIZE_CHECKOUT_FILES] = { "maxCheckoutBlobCount", "Most files in a checkout", 50e3, .headline = true },
    [SIZE_CHECKOUT_LINKS] = { "maxCheckoutLinkCount", "Most symbolic links in a checkout", 25e3 },
    [SIZE_CHECKOUT_SUBMODULES] = { "maxCheckoutSubmoduleCount", "Most submodules in a checkout", 100 },
    [SIZE_CHECKOUT_BYTES] = { "maxCheckoutBlobSize", "Largest checkout", 1e9, .in_bytes = true, .headline = true },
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

static double concern_of(const Json *stats, const SizeMetricInfo *metric)
{
    return json_number(json_get(stats, metric->key), "levelOfConcern");
}

static void add_row(Block *table, const SizeMetricInfo *metric, const Json *all_stats)
{
    table_cell(table, metric->description);
    json_each (stats, all_stats) {
        const Json *figure = json_get(stats, metric->key);
        ShortText value =
            metric->in_bytes ? format_bytes(json_number(figure, "value")) : format_count(json_int(figure, "value"));
        if (concern_of(stats, metric) >= 1)
            value = format_short("(concern %.1f) %s", concern_of(stats, metric), value.text);
        table_cell(table, value.text);
    }
}

static bool present_sizes(const Finished *instances, size_t count, View *view, GError **error)
{
    g_autoptr(Json) all_stats = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        Json *stats = json_read_file(json_text(instances[i].files, "stats"), error);
        if (!stats || !field_check(git_size_document.value, json_add(all_stats, NULL, stats), error))
            return false;
    }
    Block *table = view_table(view);
    table_text_column(table, "repository");
    for (size_t i = 0; i < count; i++)
        table_number_column(table, instances[i].id);
    bool any_concern = false;
    for (const SizeMetricInfo *metric = size_metrics; metric < size_metrics + SIZE_METRIC_COUNT; metric++) {
        bool concerning = false;
        json_each (stats, all_stats)
            concerning |= concern_of(stats, metric) >= 1;
        if (concerning || metric->headline)
            add_row(table, metric, all_stats);
        any_concern |= concerning;
    }
    if (any_concern)
        view_paragraph(view, "A level of concern is a multiple of the value from which git-sizer warns.");
    return true;
}

static const Field git_size_fields[] = {
    { "repository", FIELD_PATH, "In place of the input: a local repository, or a folder in one, read where it is." },
    { 0 },
};

static Json *resolve_references(const Kind *kind, const Json *fields, GError **error)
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
