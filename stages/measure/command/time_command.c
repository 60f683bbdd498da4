#include "stages/measure/command/time_command.h"

#include "stages/measure/command/reported.h"
#include "stages/measure/command/service.h"
#include "stages/measure/counting/counting.h"
#include "stages/measure/host/cpus.h"
#include "stages/measure/host/page_cache.h"
#include "stages/measure/judge/measurement.h"
#include "stages/measure/loop/bench.h"
#include "stages/measure/report/contrast.h"
#include "stages/stages.h"

enum {
    MAX_SUBJECTS = 1000,
};

/* clang-format off */
#define HOOK_FIELDS \
    { "setup", FIELD_COMMAND, "Runs once in each arm, before its first run." }, \
    { "prepare", FIELD_COMMAND, "Runs before every run." }, \
    { "check", FIELD_COMMAND, "Runs after every run, whose output it has as its input and as $stdout; must succeed." }, \
    { "cleanup", FIELD_COMMAND, "Runs once in each arm, after its last run." }, \
    { "service", FIELD_OBJECT, "A daemon for each arm, with its own $port and folder.", .fields = service_fields }
/* clang-format on */

static const Field subject_fields[] = {
    { "run", FIELD_COMMAND, "What is timed.", .required = true },
    HOOK_FIELDS,
    { 0 },
};

static const Field subject_forms[] = {
    { "command", FIELD_COMMAND },
    { "subject", FIELD_OBJECT, .fields = subject_fields },
    { 0 },
};
static const Field subject = { "subject", FIELD_ONE_OF, .fields = subject_forms };

static const Field subjects_forms[] = {
    { "named", FIELD_MAP, .element = &subject, .ordered = true, .required = true },
    { "listed", FIELD_LIST, .element = &subject, .required = true },
    { 0 },
};

static const Field command_fields[] = {
    { "subjects", FIELD_ONE_OF,
      "Commands by name, or a list; the first is the baseline. One may be {run} with hooks or a service of its own.",
      .required = true, .fields = subjects_forms },
    HOOK_FIELDS,
    { "metrics", FIELD_MAP, "Figures read from each run's output.", .ordered = true,
      .element = &(const Field){ "metric", FIELD_OBJECT, .fields = reported_fields } },
    { "stdin", FIELD_TEXT, "A file that each run reads, such as $text." },
    { "stdout", FIELD_TEXT, "null, pipe, log, or a file in the arm's folder.", .fallback = "null" },
    { "shell", FIELD_CHOICE, "'auto' gives all subjects a shell if any needs one.", .fallback = "auto",
      .choices = (const char *const[]){ "auto", "always", "never", NULL } },
    { "exit_codes", FIELD_LIST, "Those that are no failure.", .fallback = "0",
      .element = &(const Field){ "exit code", FIELD_INT, .max = 255 } },
    { "cpus", FIELD_TEXT, "The processors to which runs are pinned, such as 2 or 0-3." },
    { "page_cache", FIELD_CHOICE, "What is done to the page cache before every run, and then verified.",
      .fallback = "steady", .choices = page_cache_regimes },
    { "page_cache_files", FIELD_LIST, "The files and folders meant; by default all inputs.",
      .element = &(const Field){ "path", FIELD_TEXT } },
    COUNTING_FIELDS,
    BENCH_FIELDS,
    { 0 },
};

Json *time_command_subjects(const Json *fields)
{
    Json *subjects = cJSON_CreateArray();
    json_each (item, json_get(fields, "subjects")) {
        const Json *own = json_has(item, "value") ? json_get(item, "value") : item;
        const char *command = cJSON_IsString(own) ? own->valuestring : json_text(own, "run");
        Json *whole = json_add_object(subjects, NULL);
        json_add_text(whole, "name", json_has(item, "name") ? json_text(item, "name") : command);
        json_add_text(whole, "run", command);
        for (const Field *hook = subject_fields + 1; hook->name; hook++)
            if (json_has(own, hook->name) || json_has(fields, hook->name))
                json_add_copy(whole, hook->name, json_get(json_has(own, hook->name) ? own : fields, hook->name));
    }
    return subjects;
}

static bool check_subjects(const Json *fields, GError **error)
{
    if (json_length(json_get(fields, "subjects")) > MAX_SUBJECTS)
        return fail(error, "there are more subjects than the limit of %d", MAX_SUBJECTS);
    g_autoptr(Json) subjects = time_command_subjects(fields);
    json_each (one, subjects) {
        const char *name = json_text(one, "name");
        g_autofree char *twin = g_strconcat(name, TWIN_SUFFIX, NULL);
        if (json_find(subjects, "name", name) != one)
            return fail(error, "two subjects are called '%s'; give them names", name);
        if (json_find(subjects, "name", twin))
            return fail(error, "'%s' is the name of the twin that '%s' gets; give that subject another", twin, name);
    }
    return true;
}

static bool check_fields(const Json *fields, const GPtrArray *switches, GError **error)
{
    cpu_set_t cpus;
    if (!check_subjects(fields, error) || !bench_check(fields, error) ||
        (json_has(fields, "cpus") && !cpus_parse(json_text(fields, "cpus"), &cpus, error)))
        return false;
    if (!json_first(json_get(fields, "exit_codes")))
        return fail(error, "'exit_codes' is empty");
    g_autoptr(Reported) reported = reported_new(json_get(fields, "metrics"), error);
    if (!reported)
        return false;
    g_autoptr(Json) own_metrics = cJSON_CreateArray();
    reported_add_metrics(reported, own_metrics);
    return counting_check(fields, own_metrics, error);
}

const Kind kind_time_command = {
    .stage = &stage_time,
    .name = "command",
    .help = "Times commands against each other, in interleaved rounds.",
    .version = 1,
    .fields = command_fields,
    .outputs = bench_outputs,
    .takes_any_input = true,
    .run = time_command_run,
    .check = check_fields,
    .recheck = bench_recheck,
    .present = bench_present,
    .compare = contrast_steps,
};
