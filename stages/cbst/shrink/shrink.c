#include "stages/cbst/shrink/shrink.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "stages/cbst/catalog.h"
#include "stages/cbst/model/adapter/model_store.h"
#include "stages/cbst/replay/recorded_policy.h"
#include "stages/cbst/shrink/reduce.h"
#include "stages/cbst/trace/describe.h"
#include "stages/cbst/trace/writer.h"

#include <errno.h>

enum {
    MAX_SCRIPT_BYTES = 256 << 20,
    BYTES_OF_AN_OP = 512, /* besides its inputs */
    SHARES_FOR_A_HANG = 30,
    MAX_LISTED_OPS = 12,
};

const Field shrunk_fields[] = {
    { "path", FIELD_TEXT, "The small trace; of a step, in its outputs.", .required = true },
    { "tree", FIELD_INT, "The tree that it came from.", .required = true },
    { "field", FIELD_TEXT, "What still differs, in an operation of the same name.", .required = true },
    { "original_ops", FIELD_INT, "The tree's operations up to its divergence.", .required = true },
    { "ops", FIELD_INT, "Those that are left.", .required = true },
    { "items", FIELD_INT, "Their items and rows.", .required = true },
    { "minimal", FIELD_BOOL, "Whether no single op, item or value can go; false if time ran out.", .required = true },
    { "script", FIELD_LIST, "Its tree and its last operations, in words.",
      .element = &(const Field){ "line", FIELD_TEXT } },
    { "key", FIELD_INT, "The key whose field differs in it, or -1.", .min = INT32_MIN },
    { "expected", FIELD_TEXT, "Its value of that field." },
    { "actual", FIELD_TEXT, "The store's." },
    { 0 },
};

typedef struct {
    ReplaySettings settings;
    int64_t deadline_ns;
    const Json *mismatch; /* the one to keep */
    Json *shown;          /* its like in the smallest script so far */
    Json *policy_entry;   /* the trace's own */
    EngineCbstPolicy policy;
    char *dataset;
    Script script;
    char *scratch, *candidate_path;
    GError *error; /* why the probe gave up */
} Shrinking;

static void shrinking_clear(Shrinking *shrinking)
{
    cJSON_Delete(shrinking->shown);
    cJSON_Delete(shrinking->policy_entry);
    script_clear(&shrinking->script);
    g_free(shrinking->dataset);
    if (shrinking->scratch)
        path_remove(shrinking->scratch, NULL);
    g_free(shrinking->scratch);
    g_free(shrinking->candidate_path);
    g_clear_error(&shrinking->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shrinking, shrinking_clear)

static bool check_time(int64_t deadline_ns, GError **error)
{
    return monotonic_ns() < deadline_ns || fail(error, "the time for shrinking ran out");
}

static bool read_policy(Shrinking *shrinking, const TraceHeader *header, GError **error)
{
    g_autoptr(Json) presets = cbst_catalog_presets(error);
    shrinking->policy_entry = presets ? recorded_policy(header, presets, error) : NULL;
    return shrinking->policy_entry && cbst_policy_read(shrinking->policy_entry, &shrinking->policy, error);
}

/* The tree's operations, up to the one that diverged. */
static bool read_script(Shrinking *shrinking, const char *path, GError **error)
{
    g_autoptr(TraceReader) reader = trace_reader_open(path, error);
    if (!reader || !read_policy(shrinking, trace_reader_header(reader), error))
        return false;
    int64_t bytes = 0;
    for (TraceEntry entry; check_time(shrinking->deadline_ns, error) && trace_reader_next(reader, &entry, error);) {
        if (entry.type == ENTRY_END)
            return fail(error, "the trace has changed");
        if (entry.tree->id != json_int(shrinking->mismatch, "tree") || entry.type != ENTRY_OP)
            continue;
        if (!shrinking->dataset) {
            shrinking->dataset = g_strdup(entry.tree->dataset);
            shrinking->script = script_new(shrinking->dataset, entry.tree->capacity, entry.tree->alignment);
        }
        const EngineCbstOp *op = &entry.op.input;
        bytes += BYTES_OF_AN_OP +
                 4 * (op->keys.count + op->payload.count + op->prefix.count + op->starts.count + op->counts.count);
        if (bytes > MAX_SCRIPT_BYTES)
            return fail(error, "the tree's inputs exceed %s", format_bytes(MAX_SCRIPT_BYTES).text);
        g_ptr_array_add(shrinking->script.ops, draft_copy(op));
        if (entry.op.index >= json_int(shrinking->mismatch, "op_index"))
            return true;
    }
    return false;
}

/* False without an error if the model does not define one of the operations. */
static bool record(const Shrinking *shrinking, const Script *script, int64_t deadline_ns, Digest *out_content,
                   GError **error)
{
    TraceRecipe recipe = {
        { &cbst_model_store }, shrinking->policy, shrinking->policy_entry, .label = "shrunk", .touched_only = true
    };
    g_autoptr(TraceWriter) writer = path_remove(shrinking->candidate_path, error)
                                        ? trace_writer_new(shrinking->candidate_path, &recipe, error)
                                        : NULL;
    RecordedTree *tree =
        writer ? trace_writer_add_tree(writer, script->dataset_name, script->capacity, script->alignment, error) : NULL;
    for (guint i = 0; tree && i < script->ops->len; i++) {
        EngineCbstOp op = draft_op(script->ops->pdata[i]);
        EngineCbstResult result;
        if (!check_time(deadline_ns, error) || !trace_writer_apply(writer, tree, &op, &result, error) ||
            (result.status != ENGINE_CBST_OK && result.status != ENGINE_CBST_EXCEPTION))
            return false;
    }
    return tree && trace_writer_finish(writer, out_content, error);
}

/* Where the store itself failed, the first word tells a crash from a hang and from a wrong answer. */
static bool is_alike(const Json *mismatch, const Json *other)
{
    const char *field = json_text(mismatch, "field"), *actual = json_text(mismatch, "actual");
    return text_is(json_text(mismatch, "op"), json_text(other, "op")) && text_is(field, json_text(other, "field")) &&
           (!text_is(field, "store") || strncmp(actual, json_text(other, "actual"), strcspn(actual, " ")) == 0);
}

static ProbeAnswer probe(const Script *candidate, void *data)
{
    Shrinking *shrinking = data;
    g_autoptr(Json) reports = NULL;
    if (record(shrinking, candidate, shrinking->deadline_ns, NULL, &shrinking->error))
        reports =
            replay_supervise(&shrinking->settings, &(ReplayTrace){ shrinking->candidate_path }, 1, &shrinking->error);
    json_each (mismatch, json_get(json_first(reports), "mismatches")) {
        if (is_alike(shrinking->mismatch, mismatch)) {
            cJSON_Delete(shrinking->shown);
            shrinking->shown = cJSON_Duplicate(mismatch, true);
            return PROBE_SHOWS_IT;
        }
    }
    return shrinking->error ? PROBE_GIVES_UP : PROBE_LOSES_IT;
}

/* Whatever is at `path` stays. It is no error if that has the same bytes. */
static bool write_new_file(const char *path, const char *bytes, size_t size, GError **error)
{
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0 && fd_write_all(fd, bytes, size))
        return true;
    if (fd >= 0 || errno != EEXIST) {
        fail_errno(error, "writing '%s'", path);
        if (fd >= 0)
            unlink(path);
        return false;
    }
    size_t found_size;
    g_autofree char *found =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? file_read(path, size, &found_size, NULL) : NULL;
    return (found && found_size == size && memcmp(found, bytes, size) == 0) ||
           fail(error, "another file is in the way at %s", path);
}

/* Named by its content, so that each is kept once. */
static char *save(const Shrinking *shrinking, const char *folder, GError **error)
{
    Digest content;
    size_t size;
    if (!record(shrinking, &shrinking->script, INT64_MAX, &content, error))
        return NULL;
    g_autofree char *bytes = file_read(shrinking->candidate_path, SIZE_MAX - 1, &size, error);
    g_autofree char *name =
        g_strdup_printf("%s-%.12s.cbt.zst", json_text(shrinking->mismatch, "op"), digest_hex(&content).text);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return bytes && folder_make(folder, error) && write_new_file(path, bytes, size, error) ? g_steal_pointer(&name)
                                                                                           : NULL;
}

static void describe_script(const Script *script, Json *lines)
{
    g_autofree char *tree = describe_tree(script->dataset_name, script->capacity, script->alignment);
    json_add_format(lines, NULL, "a new tree %s", tree);
    guint first = script->ops->len - MIN(script->ops->len, MAX_LISTED_OPS);
    if (first > 0)
        json_add_format(lines, NULL, "%s, which `engine replay --show` prints", format_plural(first, "op").text);
    for (guint i = first; i < script->ops->len; i++) {
        EngineCbstOp op = draft_op(script->ops->pdata[i]);
        g_autofree char *line = describe_op(&op);
        json_add_text(lines, NULL, line);
    }
}

static void describe(const Shrinking *shrinking, const char *path, bool is_minimal, Json *shrunk)
{
    int64_t items = 0;
    for (guint i = 0; i < shrinking->script.ops->len; i++)
        items += draft_item_count(shrinking->script.ops->pdata[i]);
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    json_add_text(shrunk, "path", valid);
    json_add_int(shrunk, "tree", json_int(shrinking->mismatch, "tree"));
    json_add_text(shrunk, "field", json_text(shrinking->mismatch, "field"));
    json_add_int(shrunk, "original_ops", json_int(shrinking->mismatch, "tree_op") + 1);
    json_add_int(shrunk, "ops", shrinking->script.ops->len);
    json_add_int(shrunk, "items", items);
    json_add_bool(shrunk, "minimal", is_minimal);
    describe_script(&shrinking->script, json_add_array(shrunk, "script"));
    for (const char *const *name = (const char *[]){ "key", "expected", "actual", NULL }; *name; name++)
        json_add_copy(shrunk, *name, json_get(shrinking->shown, *name));
}

static bool shrink(Shrinking *shrinking, const char *trace, ShrinkTarget target, Json *report, GError **error)
{
    if (!read_script(shrinking, trace, error) || !(shrinking->scratch = g_dir_make_tmp("engine-XXXXXX", error)))
        return false;
    shrinking->candidate_path = g_build_filename(shrinking->scratch, "candidate.cbt.zst", NULL);
    if (probe(&shrinking->script, shrinking) != PROBE_SHOWS_IT)
        return fail(error, "%s",
                    shrinking->error ? shrinking->error->message
                                     : "the model's own recording of this tree does not show it, so the trace differs "
                                       "from the model, or other trees or chance have a part in it");
    bool is_minimal = script_reduce(&shrinking->script, &shrinking->policy, probe, shrinking);
    g_autofree char *name = save(shrinking, target.folder, error);
    if (!name)
        return false;
    g_autofree char *path = g_build_filename(target.shown_as, name, NULL);
    describe(shrinking, path, is_minimal, json_add_object(report, "shrunk"));
    return true;
}

/* The first that is the store's doing. */
static const Json *first_divergence(const Json *report)
{
    static const char *const of_the_trace[] = { "trace", "unreplayable", "pre.matches", NULL };
    json_each (mismatch, json_get(report, "mismatches"))
        if (json_has(mismatch, "op") && !g_strv_contains(of_the_trace, json_text(mismatch, "field")))
            return mismatch;
    return NULL;
}

void shrink_divergences(const ReplaySettings *settings, const ReplayTrace *traces, Json *reports, ShrinkTarget target)
{
    int64_t deadline_ns = monotonic_ns() + target.budget_ns;
    for (Json *report = reports->child; report && target.budget_ns > 0; report = report->next, traces++) {
        g_auto(Shrinking) shrinking = { *settings, deadline_ns, first_divergence(report) };
        if (!shrinking.mismatch)
            continue;
        /* Each candidate that hangs costs the whole timeout. */
        bool hung = g_str_has_prefix(json_text(shrinking.mismatch, "actual"), "no answer");
        shrinking.settings.call_timeout_ns =
            MIN(settings->call_timeout_ns, target.budget_ns / (hung ? SHARES_FOR_A_HANG : 1));
        shrinking.settings.on_progress = NULL;
        g_autoptr(GError) error = NULL;
        if (!shrink(&shrinking, traces->path, target, report, &error)) {
            g_autofree char *reason = text_printable(error ? error->message : "the model does not define it");
            json_add_text(report, "not_shrunk", reason);
        }
    }
}

bool shrink_make_output(const char *folder, GError **error)
{
    /* A campaign that is kept in git would lose an empty folder, and fail its audit. */
    g_autofree char *keeper = g_build_filename(folder, ".gitkeep", NULL);
    return folder_make(folder, error) && file_write(keeper, "", 0, error);
}

void shrink_present(const Json *trace_report, View *view)
{
    const Json *shrunk = json_get(trace_report, "shrunk");
    if (json_has(trace_report, "not_shrunk"))
        view_paragraph(view, "Not shrunk: %s.", json_text(trace_report, "not_shrunk"));
    if (shrunk)
        view_paragraph(
            view, "Tree %d shrinks from %s to %s with %s%s: %s", (int)json_int(shrunk, "tree"),
            format_plural(json_int(shrunk, "original_ops"), "op").text,
            format_plural(json_int(shrunk, "ops"), "op").text, format_plural(json_int(shrunk, "items"), "item").text,
            json_bool(shrunk, "minimal") ? "" : ", and might shrink further with more time", json_text(shrunk, "path"));
    json_each (line, json_get(shrunk, "script"))
        view_item(view, "%s", line->valuestring);
}
