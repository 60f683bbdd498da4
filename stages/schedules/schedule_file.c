#include "stages/schedules/schedule_file.h"

#include "engine/base/text.h"

#include <inttypes.h>

const char *const failure_kinds[] = { "assertion", "deadlock", "race", "crash", "livelock", NULL };

static const Field schedule_fields[] = {
    { "version", FIELD_INT, "Of the format.", .required = true },
    { "program", FIELD_TEXT, "The program's file name.", .required = true },
    { "program_sha256", FIELD_DIGEST, "Of its code and data, without debug information.", .required = true },
    { "arguments", FIELD_LIST, "Its arguments.", .required = true,
      .element = &(const Field){ "argument", FIELD_TEXT } },
    { "kind", FIELD_CHOICE, "How the run fails.", .required = true, .choices = failure_kinds },
    { "message", FIELD_TEXT, "What went wrong.", .required = true },
    { "preemptions", FIELD_INT, "How often a thread that could go on is not picked.", .required = true },
    { "allow_races", FIELD_BOOL, "The option of the search.", .required = true },
    { "timeouts_last", FIELD_BOOL, "Whether it had `timeouts: last`.", .required = true },
    { "spins", FIELD_INT, "The option of the search.", .required = true },
    { "max_steps", FIELD_INT, "The option of the search.", .required = true },
    { "stall_ns", FIELD_INT, "The option of the search.", .required = true },
    { "uses_outside", FIELD_BOOL, "Whether system calls are among the steps.", .required = true },
    { "racy_sites", FIELD_LIST, "The plain accesses that are steps, by module and offset.", .required = true,
      .element = &(const Field){ "site", FIELD_INT } },
    { "steps", FIELD_INT, "The number of picks.", .required = true },
    { "picks", FIELD_TEXT, "The thread of each step, numbered by creation: `1x3` is three steps, `w2` a woken waiter.",
      .required = true },
    { "check", FIELD_TEXT, "A hash of each step's thread and operation.", .required = true },
    { 0 },
};

const Document schedule_document = {
    .name = "schedule",
    .help = "One failing schedule of one program, for `engine explore --schedule`.",
    .version = 1,
    .value = &(const Field){ "schedule", FIELD_OBJECT, .fields = schedule_fields },
};

char *picks_format(const uint8_t *picks, uint32_t count)
{
    GString *text = g_string_new("");
    for (uint32_t start = 0, end = 0; start < count; start = end) {
        while (end < count && picks[end] == picks[start])
            end++;
        g_string_append_printf(text, "%s%s%d", start ? " " : "", picks[start] & PICK_WAITER ? "w" : "",
                               picks[start] & ~PICK_WAITER);
        if (end - start > 1)
            g_string_append_printf(text, "x%u", end - start);
    }
    return g_string_free(text, false);
}

static bool take_number(const char **text, uint64_t most, uint64_t *out_number)
{
    if (!g_ascii_isdigit(**text))
        return false;
    *out_number = g_ascii_strtoull(*text, (char **)text, 10);
    return *out_number <= most;
}

bool picks_parse(const char *text, uint8_t out_picks[MAX_STEPS], uint32_t *out_count, GError **error)
{
    *out_count = 0;
    for (const char *at = text + strspn(text, " "); *at; at += strspn(at, " ")) {
        const char *word = at;
        uint64_t thread, count = 1;
        bool waiter = *at == 'w';
        at += waiter;
        bool valid = take_number(&at, MAX_THREADS - 1, &thread);
        if (valid && *at == 'x') {
            at++;
            valid = take_number(&at, MAX_STEPS, &count);
        }
        if (!valid || (*at && *at != ' ') || count > MAX_STEPS - *out_count)
            return fail_usage(error, "'%.*s' is no pick", (int)MIN(strcspn(word, " "), 20), word);
        memset(out_picks + *out_count, (int)thread | (waiter ? PICK_WAITER : 0), count);
        *out_count += count;
    }
    return true;
}

static ShortText format_check(const Finding *finding)
{
    return format_short("%016" PRIx64, finding->check);
}

Json *schedule_new(const WorkerJob *job, const Finding *finding, const Digest *program, char *const *command)
{
    Json *schedule = document_new(&schedule_document);
    g_autofree char *name = g_path_get_basename(command[0]), *picks = picks_format(finding->picks, finding->pick_count);
    json_add_text(schedule, "program", name);
    json_add_digest(schedule, "program_sha256", program);
    Json *arguments = json_add_array(schedule, "arguments");
    for (char *const *argument = command + 1; *argument; argument++)
        json_add_text(arguments, NULL, *argument);
    json_add_text(schedule, "kind", failure_kinds[finding->ending.verdict - VERDICT_ASSERTION]);
    json_add_text(schedule, "message", finding->ending.text);
    json_add_int(schedule, "preemptions", finding->preemptions);
    json_add_bool(schedule, "allow_races", job->allow_races);
    json_add_bool(schedule, "timeouts_last", job->patient);
    json_add_int(schedule, "spins", job->spins);
    json_add_int(schedule, "max_steps", job->max_steps);
    json_add_int(schedule, "stall_ns", job->stall_ns);
    json_add_bool(schedule, "uses_outside", job->lessons.uses_outside);
    Json *sites = json_add_array(schedule, "racy_sites");
    for (uint32_t i = 0; i < job->lessons.site_count; i++)
        json_add_int(sites, NULL, (int64_t)job->lessons.sites[i]);
    json_add_int(schedule, "steps", finding->pick_count);
    json_add_text(schedule, "picks", picks);
    json_add_text(schedule, "check", format_check(finding).text);
    return schedule;
}

static bool load_settings(const Json *schedule, WorkerJob *job, GError **error)
{
    int64_t spins = json_int(schedule, "spins"), max_steps = json_int(schedule, "max_steps");
    const Json *sites = json_get(schedule, "racy_sites");
    if (spins < 1 || spins > MAX_STEPS || max_steps < MAX(1, job->pick_count) || max_steps > MAX_STEPS ||
        json_int(schedule, "stall_ns") < 1 || json_length(sites) > MAX_RACY_SITES)
        return fail_usage(error, "its spins, max_steps, stall_ns or racy_sites are out of range");
    if (json_int(schedule, "steps") != job->pick_count)
        return fail_usage(error, "it has %u picks, not the %" PRId64 " of its `steps`", job->pick_count,
                          json_int(schedule, "steps"));
    job->spins = spins;
    job->max_steps = max_steps;
    job->stall_ns = json_int(schedule, "stall_ns");
    job->allow_races |= json_bool(schedule, "allow_races");
    job->patient |= json_bool(schedule, "timeouts_last");
    job->lessons.real_threads |= job->lessons.uses_outside = json_bool(schedule, "uses_outside");
    json_each (site, sites)
        job->lessons.sites[job->lessons.site_count++] = (uint64_t)CLAMP(site->valuedouble, 0, 0x1p53);
    return true;
}

Json *schedule_read(const char *path, WorkerJob *job, GError **error)
{
    g_autoptr(Json) schedule = document_read(&schedule_document, path, error);
    if (schedule && picks_parse(json_text(schedule, "picks"), job->picks, &job->pick_count, error) &&
        load_settings(schedule, job, error))
        return g_steal_pointer(&schedule);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        error_prefix(error, "'%s' is cut short, damaged or no schedule", path);
    error_blame_usage(error);
    return NULL;
}

bool schedule_was_followed(const Json *schedule, const Finding *replayed)
{
    return text_is(json_text(schedule, "check"), format_check(replayed).text);
}
