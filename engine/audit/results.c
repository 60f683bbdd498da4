#include "engine/audit/auditor.h"

#include "engine/base/channel.h"
#include "engine/base/files.h"
#include "engine/bundle/holdings.h"
#include "engine/campaign/kept.h"
#include "engine/exec/step_process.h"

#include <sys/socket.h>
#include <sys/wait.h>

/* Another libm may round a logarithm's last digit differently. */
#define TOLERANCE 1e-9

/* A file that is not at hand gets a path that cannot be opened. */
static bool add_place(const Auditor *auditor, Json *files, const char *name, const Json *described)
{
    Artifact artifact;
    const char *path = holdings_artifact(described, &artifact) ? auditor_place(auditor, &artifact) : NULL;
    json_add_text(files, name, path ? path : "");
    return path != NULL;
}

/* Adds the step's outputs, and those that its rehearsal gave it. False if one is not at hand. */
static bool add_files(const Auditor *auditor, const Json *step, const Kind *kind, Json *files)
{
    bool whole = true;
    json_each (output, json_get(step, "outputs"))
        whole &= add_place(auditor, files, output->string, output);
    json_each (origin, kind->role == ROLE_JUDGE ? NULL : json_get(step, "from"))
        if (strchr(origin->string, '.'))
            whole &= add_place(auditor, files, origin->string,
                               json_get(json_get(json_get(step, "identity"), "inputs"), origin->string));
    for (const Port *port = kind->outputs; port && port->name; port++)
        if (!json_has(files, port->name))
            whole &= add_place(auditor, files, port->name, NULL);
    return whole;
}

static bool is_our_version(const Json *step, const Kind *kind)
{
    return kind && json_int(json_get(step, "identity"), "version") == kind->version;
}

static void recheck(Auditor *auditor, const Json *step, const Kind *kind)
{
    g_autoptr(Json) files = cJSON_CreateObject();
    bool whole = add_files(auditor, step, kind, files);
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) fault = NULL;
    Findings findings = { refusals };
    bool follows =
        kind->recheck(&(Finished){ json_text(step, "id"), kind, json_get(step, "axes"), files }, &findings, &fault);
    cJSON_Delete(findings.summary);
    /* A step that took in an earlier campaign's forgery keeps it, and says what is wrong with it. */
    follows = follows || (kind->role == ROLE_REHEARSAL && json_bool(step, "mismatched") &&
                          text_is(json_text(step, "message"), fault->message));
    auditor->checked.results += follows;
    if (!follows && whole)
        auditor_refuse(auditor, step, "%s", fault->message);
    else if (!follows)
        auditor_skip(auditor, step, "its results cannot be derived without a sound copy of all its files");
}

static bool add_judged(const Auditor *auditor, const Task *task, Json *job)
{
    const Json *step = g_hash_table_lookup(auditor->steps.by_id, task->id);
    const Kind *kind = task->step->kind;
    Json *judged = json_add_object((Json *)json_get(job, "judged"), NULL);
    json_add_text(judged, "id", task->id);
    json_add_text(judged, "stage", kind->stage->name);
    json_add_text(judged, "kind", kind->name);
    json_add(judged, "axes", task_axes(task));
    json_add_text(judged, "mismatch", json_bool(step, "mismatched") ? json_text(step, "message") : NULL);
    g_autoptr(Json) files = cJSON_CreateObject();
    bool whole = add_files(auditor, step, kind, files);
    Json *names = json_add_array(judged, "files");
    json_each (file, files) {
        g_autofree char *input = g_strconcat(task->id, ".", file->string, NULL);
        json_add_text(names, NULL, file->string);
        json_add_text((Json *)json_get(job, "input_paths"), input, file->valuestring);
    }
    return !kind->recheck || (whole && is_our_version(step, kind));
}

/* The job that the judge had, with its outputs going to `folder`. False if a file of it is not at hand. */
static bool fill_job(const Auditor *auditor, const Json *step, const Task *task, const char *folder, Json *job)
{
    const Json *identity = json_get(step, "identity");
    json_add_text(job, "id", task->id);
    json_add(job, "axes", task_axes(task));
    json_add_copy(job, "fields", task->recipe->fields);
    json_add_copy(json_add_object(job, "resolved"), "key", json_get(identity, "resolved"));
    Json *outputs = json_add_object(job, "output_paths"), *inputs = json_add_object(job, "input_paths");
    for (guint i = 0; i < task->recipe->outputs->len; i++)
        json_add_format(outputs, task_output(task, i)->name, "%s/%u", folder, i);
    bool whole = true;
    for (guint i = 0; i < task->links->len; i++)
        if (task_link(task, i)->source)
            whole &= add_place(auditor, inputs, task_link(task, i)->name,
                               json_get(json_get(identity, "inputs"), task_link(task, i)->name));
    json_add_array(job, "judged");
    for (guint i = 0; i < task->step->judges->len; i++) {
        const PlanStep *judged = task->step->judges->pdata[i];
        for (guint j = 0; j < judged->tasks->len; j++)
            whole &= add_judged(auditor, judged->tasks->pdata[j], job);
    }
    return whole;
}

/* A judge is this program's own code, and reads its inputs as data. It gets a process, as it has in a run. */
static bool judge_anew(const Registry *registry, const Kind *kind, const Json *job, bool *out_refused, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "starting it");
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0)
        _exit(dup2(ends[1], STEP_CHANNEL_FD) < 0 ? EXIT_FAILED : step_process_run(registry, kind, kind->run, job));
    close(ends[1]);
    g_auto(Channel) channel;
    channel_init(&channel, ends[0]);
    g_autoptr(Json) events = cJSON_CreateArray();
    while (channel_fill(&channel))
        for (Json *event; (event = channel_next(&channel));)
            json_add(events, NULL, event);
    int status = -1;
    if (pid > 0)
        waitpid(pid, &status, 0);
    *out_refused = json_find(events, "event", "refusal") != NULL;
    const char *cause = json_text(json_find(events, "event", "error"), "text");
    return status == 0 || fail(error, "%s", cause ? cause : "it did not end well");
}

static void compare_verdict(Auditor *auditor, const Json *step, const Json *output, const char *derived_path)
{
    Artifact artifact;
    const char *path = holdings_artifact(output, &artifact) ? auditor_place(auditor, &artifact) : NULL;
    if (!path) {
        auditor_skip(auditor, step, "there is no sound copy of its '%s' to compare", output->string);
        return;
    }
    g_autoptr(GError) fault = NULL;
    g_autoptr(Json) derived = derived_path ? json_read_file(derived_path, &fault) : NULL;
    g_autoptr(Json) stated = fault ? NULL : json_read_file(path, &fault);
    if (fault)
        auditor_refuse(auditor, step, "its '%s' cannot be compared: %s", output->string, fault->message);
    else
        json_diff(stated, derived, TOLERANCE, auditor_refuse_difference,
                  &(Contradiction){ auditor, step, json_text(output, "file"), "judging the raw rows anew" });
}

static void rejudge(Auditor *auditor, const Json *step, const Task *task)
{
    g_autoptr(GError) fault = NULL;
    g_autofree char *folder = g_dir_make_tmp("engine-audit-XXXXXX", &fault);
    g_autoptr(Json) job = cJSON_CreateObject();
    bool refused = false;
    if (folder && !fill_job(auditor, step, task, folder, job)) {
        auditor_skip(auditor, step,
                     "it cannot be judged anew without a sound copy of all that it judged, from this version");
    } else if (!folder || !judge_anew(auditor->rules->registry, task->step->kind, job, &refused, &fault)) {
        auditor_refuse(auditor, step, "it cannot be judged anew: %s", fault->message);
    } else {
        auditor->checked.verdicts++;
        if (refused != json_bool(step, "refused"))
            auditor_refuse(auditor, step, "the record says that it %s, but judged anew it %s",
                           refused ? "passed" : "refused", refused ? "refuses" : "passes");
        json_each (output, json_get(step, "outputs"))
            compare_verdict(auditor, step, output, json_text(json_get(job, "output_paths"), output->string));
    }
    if (folder)
        path_remove(folder, NULL);
}

static const Task *find_judge(const Plan *plan, const Json *step)
{
    const PlanStep *planned = plan ? g_hash_table_lookup(plan->steps_by_name, json_text(step, "step")) : NULL;
    for (guint i = 0; planned && planned->kind->role == ROLE_JUDGE && i < planned->tasks->len; i++)
        if (text_is(((const Task *)planned->tasks->pdata[i])->id, json_text(step, "id")))
            return planned->tasks->pdata[i];
    return NULL;
}

void audit_results(Auditor *auditor, const Plan *plan)
{
    json_each (step, json_get(auditor->campaign->record, "steps")) {
        const Kind *kind = kept_kind(auditor->rules->registry, step);
        if (!json_first(json_get(step, "outputs")) || (kind && !kind->recheck && kind->role != ROLE_JUDGE))
            continue;
        if (!is_our_version(step, kind))
            auditor_skip(auditor, step,
                         "its results are of a kind, or a version of one, that this engine does not have");
        else if (kind->recheck)
            recheck(auditor, step, kind);
        else if (find_judge(plan, step))
            rejudge(auditor, step, find_judge(plan, step));
        else
            auditor_skip(auditor, step, "it cannot be judged anew without its manifest");
    }
}
