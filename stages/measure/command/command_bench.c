#include "stages/measure/command/command_bench.h"

#include "engine/base/files.h"
#include "stages/measure/command/arm_folder.h"
#include "stages/measure/command/time_command.h"
#include "stages/measure/host/cpus.h"
#include "stages/measure/judge/measurement.h"

typedef struct {
    CommandBench bench;
    Json *subject_fields, *subject_facts, *facts, *metrics;
    GArray *subjects; /* BenchSubject */
    cpu_set_t cpus;
} Setting;

static void setting_clear(Setting *setting)
{
    CommandBench *bench = &setting->bench;
    for (guint i = 0; i < setting->subjects->len; i++) {
        g_ptr_array_unref(bench->subjects[i].program_inputs);
        g_free(bench->subjects[i].failure);
    }
    g_free(bench->subjects);
    place_clear(&bench->place);
    g_clear_pointer(&bench->timed_launcher, launcher_free);
    g_clear_pointer(&bench->hook_launcher, launcher_free);
    g_clear_pointer(&bench->counting, counting_free);
    g_clear_pointer(&bench->reported, reported_free);
    g_clear_pointer(&bench->drain, drain_free);
    g_free(bench->drain_path);
    Json *parts[] = { setting->subject_fields, setting->subject_facts, setting->facts, setting->metrics };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        cJSON_Delete(parts[i]);
    g_array_unref(setting->subjects);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Setting, setting_clear)

static Invocation trial_invocation(const CommandBench *bench, const Json *subject)
{
    g_auto(Place) place = place_copy(&bench->place);
    if (json_has(subject, "service"))
        place_set(&place, "port", "0");
    return invocation_of(json_text(subject, "run"), &place, true);
}

/* All or none: a shell's start-up must not count against only some subjects. */
static bool choose_shell(Setting *setting, GError **error)
{
    CommandBench *bench = &setting->bench;
    const char *wanted = json_text(bench->fields, "shell");
    bench->in_shell = text_is(wanted, "always");
    json_each (subject, setting->subject_fields) {
        g_auto(Invocation) invocation = trial_invocation(bench, subject);
        if (invocation.in_shell && text_is(wanted, "never"))
            return fail(error, "'%s' needs a shell: it is more than plain words, or its program is not on PATH",
                        json_text(subject, "run"));
        bench->in_shell |= invocation.in_shell;
        bench->captures |= json_has(subject, "check");
    }
    bench->captures |= json_first(json_get(bench->fields, "metrics")) != NULL;
    return true;
}

static void add_subject(Setting *setting, const Json *fields)
{
    CommandBench *bench = &setting->bench;
    const char *commands[] = { json_text(fields, "run"), json_text(json_get(fields, "service"), "run"), NULL };
    CommandSubject *subject = &bench->subjects[setting->subjects->len];
    *subject = (CommandSubject){ fields, arm_folder_program_inputs(bench->step, commands) };

    Json *facts = json_add_object(setting->subject_facts, NULL);
    json_add_text(facts, "command", commands[0]);
    if (commands[1])
        json_add_text(facts, "service", commands[1]);
    json_add_bool(facts, "shell", bench->in_shell);
    json_add_text(facts, "twin_program", subject->program_inputs->len > 0 ? "own copy" : "same path");
    g_auto(Invocation) invocation = trial_invocation(bench, fields);
    Digest digest;
    /* What `setup` builds may not be there yet, or be left from before. */
    bool is_fixed = !invocation.in_shell && !(step_caller_folder(bench->step) && json_has(fields, "setup"));
    if (is_fixed && digest_of_file(invocation.program, &digest, NULL))
        json_add_digest(facts, "program_sha256", &digest);
    g_array_append_vals(setting->subjects, &(BenchSubject){ json_text(fields, "name"), facts }, 1);
}

static bool start_helpers(Setting *setting, GError **error)
{
    CommandBench *bench = &setting->bench;
    if (!(bench->timed_launcher = launcher_new(error)) || !(bench->hook_launcher = launcher_new(error)))
        return false;
    const char *cpus = json_text(bench->fields, "cpus");
    if (cpus) {
        if (!cpus_parse(cpus, &setting->cpus, error) || !launcher_pin(bench->timed_launcher, &setting->cpus, error))
            return fail_prefix(error, "cpus %s", cpus);
        bench->cpus = &setting->cpus;
    }
    if (!text_is(json_text(bench->fields, "stdout"), "pipe") || bench->captures)
        return true;
    bench->drain_path = g_canonicalize_filename("drain", NULL);
    return (bench->drain = drain_new(bench->drain_path, error)) != NULL;
}

bool time_command_run(Step *step, GError **error)
{
    const Json *fields = step_fields(step);
    g_auto(Setting) setting = {
        .bench = { step, fields, g_new0(CommandSubject, json_length(json_get(fields, "subjects"))),
                   arm_folder_common_place(step) },
        .subject_fields = time_command_subjects(fields),
        .subject_facts = cJSON_CreateArray(),
        .facts = cJSON_CreateObject(),
        .metrics = cJSON_CreateArray(),
        .subjects = g_array_new(false, false, sizeof(BenchSubject)),
    };
    CommandBench *bench = &setting.bench;
    if (!choose_shell(&setting, error) || !start_helpers(&setting, error) ||
        !(bench->reported = reported_new(json_get(fields, "metrics"), error)) ||
        !(bench->counting = counting_new(fields, error)))
        return false;
    json_each (subject, setting.subject_fields)
        add_subject(&setting, subject);
    reported_add_metrics(bench->reported, setting.metrics);
    counting_add_metrics(bench->counting, setting.metrics);
    json_add_copy(setting.facts, "cpus", json_get(fields, "cpus"));
    json_add_copy(setting.facts, "page_cache_files", json_get(fields, "page_cache_files"));
    json_add_copy(setting.facts, "counters", json_get(fields, "counters"));

    Bench description = {
        .cells = &(BenchCell){ SOLE_CELL },
        .cell_count = 1,
        .subjects = &g_array_index(setting.subjects, BenchSubject, 0),
        .subject_count = setting.subjects->len,
        .facts = setting.facts,
        .metrics = setting.metrics,
        .data = bench,
        .open_arm = command_arm_open,
        .close_arm = command_arm_close,
        .run = command_run,
    };
    return bench_run(step, &description, error);
}
