#include "stages/vcs/nights.h"

#include "engine/base/files.h"
#include "engine/campaign/campaign.h"
#include "stages/stages.h"
#include "stages/vcs/git_revision.h"
#include "stages/vcs/night_inputs.h"

typedef struct {
    const char *word;
    GPtrArray *askers;    /* the ids of the steps that ask for the word */
    GPtrArray *foreign;   /* and of those that read another repository */
    bool alone;           /* no other step reads this one */
    GPtrArray *gated;     /* the tasks that a gate needs, revisions aside */
    GHashTable *settings; /* of each of those */
} Tonight;

static void tonight_clear(Tonight *tonight)
{
    g_ptr_array_unref(tonight->askers);
    g_ptr_array_unref(tonight->foreign);
    g_ptr_array_unref(tonight->gated);
    g_hash_table_unref(tonight->settings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tonight, tonight_clear)

static GHashTable *text_set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* How a step is set up, from the members of its identity. The run's `revisions` are what may differ between nights. */
static void add_setting(GHashTable *settings, const Json *identity, const GPtrArray *revisions)
{
    static const char *const maps[] = { "axes", "vars", "env" };
    g_autoptr(Json) setting = cJSON_CreateObject();
    json_add_copy(setting, "kind", json_get(identity, "kind"));
    json_add_copy(setting, "fields", json_get(identity, "fields"));
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++) {
        Json *map = json_add_object(setting, maps[i]);
        json_each (value, json_get(identity, maps[i]))
            if (value->valuestring && !names_contain(revisions, value->valuestring))
                json_add_copy(map, value->string, value);
    }
    Digest digest = json_hash(setting);
    g_hash_table_add(settings, g_strdup(digest_hex(&digest).text));
}

static Json *identity_so_far(const Task *task)
{
    Json *identity = cJSON_CreateObject();
    json_add_text(identity, "kind", kind_label(task->step->kind).text);
    Json *fields = json_add_object(identity, "fields");
    json_each (value, task->recipe->fields)
        if (field_find(task->step->kind->fields, value->string)->type != FIELD_PATH)
            json_add_copy(fields, value->string, value);
    json_add(identity, "axes", task_axes(task));
    json_add_copy(identity, "vars", task->recipe->vars);
    json_add_copy(identity, "env", task->recipe->env);
    return identity;
}

static void find_gated(Tonight *tonight, const GPtrArray *tasks, const GPtrArray *revisions)
{
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    for (guint i = tasks->len; i-- > 0;) {
        const Task *task = tasks->pdata[i];
        if (git_revision_of_task(task) ||
            (task->step->kind->stage != &stage_publish_gate && !g_hash_table_contains(needed, task)))
            continue;
        g_autoptr(GPtrArray) needs = task_needs(task);
        for (guint j = 0; j < needs->len; j++)
            g_hash_table_add(needed, needs->pdata[j]);
        g_autoptr(Json) identity = identity_so_far(task);
        add_setting(tonight->settings, identity, revisions);
        g_ptr_array_add(tonight->gated, (void *)task);
    }
}

static bool same_path(const char *path, const char *other)
{
    g_autofree char *plain = g_canonicalize_filename(path, NULL), *other_plain = g_canonicalize_filename(other, NULL);
    return text_is(plain, other_plain);
}

static void read_plan(Tonight *tonight, const GPtrArray *tasks, const char *repository, Json *tested)
{
    g_autoptr(GPtrArray) revisions = g_ptr_array_new();
    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = tasks->pdata[i];
        const char *revision = git_revision_of_task(task);
        if (!revision)
            continue;
        g_ptr_array_add(revisions, (void *)revision);
        if (!same_path(git_revision_repository(task), repository))
            g_ptr_array_add(tonight->foreign, (void *)task->id);
        else if (text_is(revision, tonight->word))
            g_ptr_array_add(tonight->askers, (void *)task->id);
        else if (!g_str_has_prefix(revision, REVISION_PREFIX))
            json_add_text(tested, NULL, revision);
    }
    tonight->alone = !tested->child;
    find_gated(tonight, tasks, revisions);
}

static const char *revision_of_step(const Json *step)
{
    const Json *identity = json_get(step, "identity");
    bool is_revision = text_is(json_text(identity, "kind"), kind_label(&kind_git_revision).text) &&
                       json_text(json_get(identity, "resolved"), "commit");
    return is_revision ? json_text(json_get(identity, "fields"), "revision") : NULL;
}

static bool is_alike(const Tonight *tonight, const Json *steps)
{
    g_autoptr(GPtrArray) revisions = g_ptr_array_new();
    json_each (step, steps)
        if (revision_of_step(step))
            g_ptr_array_add(revisions, (void *)revision_of_step(step));
    g_autoptr(GHashTable) settings = text_set_new();
    json_each (step, steps)
        add_setting(settings, json_get(step, "identity"), revisions);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tonight->settings);
    for (void *setting; g_hash_table_iter_next(&iterator, &setting, NULL);)
        if (!g_hash_table_contains(settings, setting))
            return false;
    return true;
}

static bool was_judged(const Json *record)
{
    json_each (step, json_get(record, "steps"))
        if (text_is(json_text(step, "stage"), stage_publish_gate.name) && text_is(json_text(step, "state"), "ran"))
            return true;
    return false;
}

static void add_night(Json *nights, const Tonight *tonight, const Json *record, const char *folder)
{
    Json *night = json_add_object(nights, NULL), *tested = json_add_array(night, "tested");
    json_add_copy(night, "id", json_get(record, "id"));
    json_add_bool(night, "ok", text_is(json_text(record, "status"), "ok"));
    json_add_bool(night, "alike",
                  is_alike(tonight, json_get(record, "steps")) && night_had_inputs(folder, tonight->gated));
    json_each (step, json_get(record, "steps")) {
        const char *revision = revision_of_step(step), *id = json_text(step, "id");
        const Json *commit = json_get(json_get(step, "identity"), "resolved");
        if (!revision || names_contain(tonight->foreign, id))
            continue;
        bool asks = text_is(revision, tonight->word) || names_contain(tonight->askers, id);
        if (asks && !json_has(night, "revision")) {
            json_add_text(night, "revision", revision);
            json_add_copy(night, "commit", json_get(commit, "commit"));
        }
        if ((!asks || tonight->alone) && !g_str_has_prefix(revision, REVISION_PREFIX))
            json_add_copy(tested, NULL, commit);
    }
}

void nights_describe(Json *question, const Occasion *occasion, const char *repository, const char *word)
{
    g_auto(Tonight) tonight = { word, g_ptr_array_new(), g_ptr_array_new(), .gated = g_ptr_array_new(),
                                .settings = text_set_new() };
    read_plan(&tonight, occasion->tasks, repository, json_add_array(question, "tested"));
    Json *nights = json_add_array(question, "nights");
    g_autofree char *folder = g_build_filename(occasion->results, occasion->name, NULL);
    g_autoptr(GPtrArray) ids = folder_names(folder);
    for (guint i = 0; i < ids->len; i++) {
        const char *id = ids->pdata[i];
        g_autofree char *campaign = g_build_filename(folder, id, NULL);
        g_autofree char *path = g_build_filename(campaign, CAMPAIGN_RECORD_FILE, NULL);
        if (*id == '.' || text_is(id, CAMPAIGN_LATEST) || !g_file_test(path, G_FILE_TEST_EXISTS))
            continue;
        g_autoptr(GError) damage = NULL;
        g_autoptr(Json) record = document_read(&campaign_document, path, &damage);
        g_autofree char *complaint = damage ? text_printable(damage->message) : NULL;
        if (complaint)
            fprintf(stderr, "%s passes over a campaign: %s\n", word, complaint);
        else if (was_judged(record))
            add_night(nights, &tonight, record, campaign);
    }
}
