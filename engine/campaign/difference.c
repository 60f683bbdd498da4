#include "engine/campaign/difference.h"

#include "engine/campaign/difference_files.h"
#include "engine/campaign/kept.h"
#include "engine/run/identity.h"

enum {
    MAX_FILES_NAMED = 100,
    SHOWN_DIGITS = 12,
    EXCERPT_LETTERS = 48,
    EXCERPT_LEAD_LETTERS = 16,
};

typedef struct {
    const Registry *registry;
    const Campaign *before, *after;
    const char *const *works;
    GHashTable *measured; /* the ids and names of the second campaign's steps that measure or judge */
    Json *changes, *steps;
    int64_t unchanged_steps, equal_outputs, hosts, other_hosts;
    bool agree;
} Comparer;

/* One step in both campaigns. */
typedef struct {
    Comparer *comparer;
    const Json *before, *after;
    Json *changes;
} Pair;

static Json *pack_step(Json *taken_step, void *unused)
{
    if (!record_step_is_plain(taken_step))
        return taken_step;
    g_autoptr(Json) step = taken_step;
    g_autofree char *text = json_print(step, JSON_LINE);
    Json *packed = cJSON_CreateObject();
    json_add_text(packed, "id", json_text(step, "id"));
    json_add_text(packed, "packed", text);
    return packed;
}

const StepReducer difference_reducer = { pack_step };

static Json *unpack_step(const Json *step)
{
    return json_has(step, "packed") ? cJSON_Parse(json_text(step, "packed")) : cJSON_Duplicate(step, true);
}

G_GNUC_PRINTF(4, 5) static void add_change(Json *changes, const Change *change, bool disagrees, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Json *entry = json_add_object(changes, NULL);
    json_add_text(entry, "part", change->part);
    json_add_text(entry, "name", change->name);
    json_add_copy(entry, "before", change->before);
    json_add_copy(entry, "after", change->now);
    json_add_bool(entry, "disagrees", disagrees);
    json_add_text(entry, "text", text);
}

/* A digest by its first digits, and a long text by the part where it leaves `other`. */
static char *excerpt(const Json *value, const Json *other)
{
    const char *digest = json_has(value, "sha256") ? json_text(value, "sha256") : cJSON_GetStringValue(value);
    if (digest_parse(digest, &(Digest){ 0 }))
        return g_strndup(digest, SHOWN_DIGITS);
    g_autofree char *raw = json_print(value, JSON_LINE);
    g_autofree char *text = g_utf8_make_valid(raw, -1);
    g_autofree char *rival = json_print(other, JSON_LINE);
    long common = 0, length = g_utf8_strlen(text, -1);
    for (size_t i = 0; text[i] && text[i] == rival[i]; i++)
        common += (text[i] & 0xc0) != 0x80;
    long start = length <= EXCERPT_LETTERS ? 0 : MAX(0, common - EXCERPT_LEAD_LETTERS);
    long end = MIN(length, start + EXCERPT_LETTERS);
    g_autofree char *part = g_utf8_substring(text, start, end);
    return g_strconcat(start > 0 ? "..." : "", part, end < length ? "..." : "", NULL);
}

static void add_with_values(Json *changes, const Change *change, bool disagrees)
{
    g_autofree char *from = excerpt(change->before, change->now);
    g_autofree char *to = excerpt(change->now, change->before);
    if (text_is(from, to))
        add_change(changes, change, disagrees, "%s its file name or mode", change->sentence);
    else
        add_change(changes, change, disagrees, "%s from %s to %s", change->sentence, from, to);
}

typedef struct {
    Json *changes;
    const Change *folder;
    bool disagrees;
    int64_t count;
} FolderWalk;

static void take_file(const char *path, const Json *before, const Json *now, void *data)
{
    FolderWalk *walk = data;
    if (++walk->count <= MAX_FILES_NAMED)
        add_change(walk->changes, &(Change){ "file", path, before, now }, walk->disagrees, "'%s' in %s '%s' %s", path,
                   walk->folder->part, walk->folder->name,
                   !before ? "is new"
                   : !now  ? "is gone"
                           : "changed");
}

static void add_files(const Pair *pair, const Change *folder, bool disagrees)
{
    const Comparer *comparer = pair->comparer;
    g_autoptr(Json) before = difference_list_folder(comparer->before, folder->before, comparer->works);
    g_autoptr(Json) after = before ? difference_list_folder(comparer->after, folder->now, comparer->works) : NULL;
    FolderWalk walk = { pair->changes, folder, disagrees };
    if (after)
        json_diff(before, after, 0, take_file, &walk);
    if (walk.count > MAX_FILES_NAMED)
        add_change(pair->changes, &(Change){ "file" }, disagrees, "%s more in %s '%s' changed",
                   format_count(walk.count - MAX_FILES_NAMED).text, folder->part, folder->name);
}

/* Rows and verdicts are new in every campaign; the results say what they hold. */
static bool is_measured(const Comparer *comparer, const char *reference)
{
    const char *dot = strrchr(reference, '.');
    g_autofree char *id = g_strndup(reference, dot ? (size_t)(dot - reference) : 0);
    return g_hash_table_contains(comparer->measured, id);
}

static void note_if_measured(const Comparer *comparer, const Json *step)
{
    const Kind *kind = kept_kind(comparer->registry, step);
    if (!kind || (!kind->stage->measures && kind->role != ROLE_JUDGE))
        return;
    g_hash_table_add(comparer->measured, g_strdup(json_text(step, "id")));
    g_hash_table_add(comparer->measured, g_strdup(json_text(step, "step")));
}

static void take_identity_change(const Change *found, void *data)
{
    const Pair *pair = data;
    Change change = *found;
    bool is_input = text_is(change.part, "input"), in_both = change.before && change.now;
    const char *origin = is_input ? json_text(json_get(pair->after, "from"), change.name) : NULL;
    if (in_both && origin && is_measured(pair->comparer, origin))
        return;
    if (text_is(change.part, "output"))
        change.part = "declared";
    if (in_both && !(identity_value_is_brief(change.before) && identity_value_is_brief(change.now)))
        add_with_values(pair->changes, &change, false);
    else
        add_change(pair->changes, &change, false, "%s", change.sentence);
    if (in_both && is_input && !origin)
        add_files(pair, &change, false);
}

static void compare_identities(Pair *pair)
{
    const Json *before = json_get(pair->before, "identity"), *after = json_get(pair->after, "identity");
    if (!before || !after || text_is(json_text(pair->before, "key"), json_text(pair->after, "key")))
        return;
    g_autoptr(Json) origins = cJSON_CreateObject();
    json_each (input, json_get(after, "inputs")) {
        const char *from = json_text(json_get(pair->after, "from"), input->string);
        json_add_text(origins, input->string, from ? from : json_text(input, "file"));
    }
    identity_compare(before, after, origins, take_identity_change, pair);
}

static const char *ending_of(const Json *step)
{
    if (json_bool(step, "mismatched") || json_bool(step, "refused"))
        return json_bool(step, "mismatched") ? "mismatched" : "refused";
    const char *state = json_text(step, "state");
    return text_is(state, "ran") || text_is(state, "cached") ? "passed" : state;
}

static void compare_endings(const Pair *pair)
{
    const char *before = ending_of(pair->before), *after = ending_of(pair->after);
    if (text_is(before, after))
        return;
    g_autoptr(Json) old = cJSON_CreateString(before);
    g_autoptr(Json) new = cJSON_CreateString(after);
    const char *message = json_text(pair->after, "message");
    add_change(pair->changes, &(Change){ "state", NULL, old, new }, true, "it went from %s to %s%s%s", before, after,
               message ? ": " : "", message ? message : "");
}

static const Json *content_of(const Json *output)
{
    return json_get(output, json_has(output, "content_sha256") ? "content_sha256" : "sha256");
}

static void compare_output(const Pair *pair, const char *name, const Json *before, const Json *after)
{
    if (!before || !after) {
        add_change(pair->changes, &(Change){ "output", name, before, after }, true, "output '%s' is %s", name,
                   after ? "new" : "gone");
        return;
    }
    g_autofree char *sentence = g_strdup_printf("output '%s' changed", name);
    Change change = { "output", name, before, after, sentence };
    if (!cJSON_Compare(content_of(before), content_of(after), true) ||
        json_bool(before, "executable") != json_bool(after, "executable")) {
        add_with_values(pair->changes, &change, true);
        add_files(pair, &change, true);
        return;
    }
    pair->comparer->equal_outputs++;
    if (!text_is(json_text(before, "sha256"), json_text(after, "sha256")))
        add_change(pair->changes, &change, false, "output '%s' has the same content in other bytes", name);
}

static void compare_outputs(const Pair *pair)
{
    const Json *before = json_get(pair->before, "outputs"), *after = json_get(pair->after, "outputs");
    if (!json_bool(pair->before, "deterministic") || !json_bool(pair->after, "deterministic") || !json_first(before) ||
        !json_first(after))
        return;
    json_each (output, after)
        compare_output(pair, output->string, json_get(before, output->string), output);
    json_each (output, before)
        if (!json_get(after, output->string))
            compare_output(pair, output->string, output, NULL);
}

static void take_host_change(const char *name, const Json *before, const Json *now, void *changes)
{
    g_autofree char *sentence = g_strdup_printf("the host's %s changed", name);
    if (before && now && !json_find(changes, "name", name))
        add_with_values(changes, &(Change){ "host", name, before, now, sentence }, false);
}

static bool compare_results(const Pair *pair, Json *results, GError **error)
{
    Comparer *comparer = pair->comparer;
    const Kind *kind = kept_kind(comparer->registry, pair->after);
    if (!kind || !kind->compare || kind != kept_kind(comparer->registry, pair->before) ||
        !kept_is_whole(comparer->before, kind, pair->before) || !kept_is_whole(comparer->after, kind, pair->after))
        return true;
    const char *id = json_text(pair->after, "id");
    const Json *axes = json_get(pair->after, "axes");
    g_autoptr(Json) before = kept_files(comparer->before, kind, pair->before, error);
    g_autoptr(Json) after = before ? kept_files(comparer->after, kind, pair->after, error) : NULL;
    g_autoptr(Json) found =
        after ? kind->compare(&(Finished){ id, kind, axes, before }, &(Finished){ id, kind, axes, after }, error)
              : NULL;
    if (!found)
        return fail_prefix(error, "step '%s'", id);
    comparer->hosts++;
    comparer->other_hosts += !json_bool(found, "same_host");
    json_diff(json_get(found, "host_before"), json_get(found, "host_after"), 0, take_host_change, comparer->changes);
    json_add_all(results, json_get(found, "results"));
    return true;
}

static bool step_agrees(const Json *changes, const Json *results)
{
    json_each (change, changes)
        if (json_bool(change, "disagrees"))
            return false;
    return !json_find(results, "outcome", "differs");
}

/* Either side may be NULL. */
static bool add_step(Comparer *comparer, const Json *first, const Json *second, GError **error)
{
    g_autoptr(Json) before = unpack_step(first), after = unpack_step(second);
    if (after)
        note_if_measured(comparer, after);
    /* Neither campaign ran a step that one skipped and the other does not have. */
    if ((!before || !after) && text_is(ending_of(before ? before : after), "skipped"))
        return true;
    g_autoptr(Json) step = cJSON_CreateObject();
    json_add_text(step, "id", json_text(after ? after : before, "id"));
    Pair pair = { comparer, before, after, json_add_array(step, "changes") };
    Json *results = json_add_array(step, "results");
    if (before && after) {
        compare_identities(&pair);
        compare_endings(&pair);
        compare_outputs(&pair);
        if (!compare_results(&pair, results, error))
            return false;
    } else {
        add_change(pair.changes, &(Change){ "step" }, true, "it is only in the %s campaign",
                   after ? "second" : "first");
    }
    json_add_bool(step, "agrees", step_agrees(pair.changes, results));
    comparer->agree &= json_bool(step, "agrees");
    if (pair.changes->child || results->child)
        json_add(comparer->steps, NULL, g_steal_pointer(&step));
    else
        comparer->unchanged_steps++;
    return true;
}

static bool add_steps(Comparer *comparer, GError **error)
{
    const Json *earlier = json_get(comparer->before->record, "steps");
    g_autoptr(GHashTable) unmatched = campaign_steps_by_id(comparer->before);
    json_each (step, json_get(comparer->after->record, "steps")) {
        const char *id = json_text(step, "id");
        if (!add_step(comparer, g_hash_table_lookup(unmatched, id), step, error))
            return false;
        g_hash_table_remove(unmatched, id);
    }
    json_each (step, earlier)
        if (g_hash_table_contains(unmatched, json_text(step, "id")) && !add_step(comparer, step, NULL, error))
            return false;
    return true;
}

static void add_side(Json *difference, const char *key, const Json *record)
{
    static const char *const copied[] = { "name", "id", "started", "status" };
    Json *side = json_add_object(difference, key);
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++)
        json_add_copy(side, copied[i], json_get(record, copied[i]));
}

Json *difference_new(const Registry *registry, const Campaign *before, const Campaign *after, const char *const *works,
                     GError **error)
{
    g_autoptr(GHashTable) measured = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Json) changes = cJSON_CreateArray();
    g_autoptr(Json) steps = cJSON_CreateArray();
    Comparer comparer = { registry, before, after, works, measured, changes, steps, .agree = true };
    Change engine = { "engine", NULL, json_get(before->record, "engine"), json_get(after->record, "engine"),
                      "the engine's version changed" };
    if (!cJSON_Compare(engine.before, engine.now, true))
        add_with_values(changes, &engine, false);
    if (!add_steps(&comparer, error))
        return NULL;

    Json *difference = document_new(&difference_document);
    add_side(difference, "before", before->record);
    add_side(difference, "after", after->record);
    json_add_bool(difference, "agree", comparer.agree);
    json_add(difference, "same_host", comparer.hosts ? cJSON_CreateBool(!comparer.other_hosts) : cJSON_CreateNull());
    json_add_int(difference, "unchanged_steps", comparer.unchanged_steps);
    json_add_int(difference, "equal_outputs", comparer.equal_outputs);
    json_add(difference, "changes", g_steal_pointer(&changes));
    json_add(difference, "steps", g_steal_pointer(&steps));
    return difference;
}
