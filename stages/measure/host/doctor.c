#include "stages/measure/host/doctor.h"

#include "engine/base/files.h"
#include "engine/manifest/bind.h"
#include "engine/manifest/manifest.h"
#include "stages/measure/host/doctor_checks.h"
#include "stages/measure/host/host.h"
#include "stages/measure/judge/policy.h"

#include <errno.h>
#include <signal.h>

static const char *const states[] = { "fine", "amiss", "unknown", NULL };

static const Field finding_fields[] = {
    { "name", FIELD_TEXT, "What was checked.", .required = true },
    { "state", FIELD_CHOICE, "'amiss': it cannot be measured, or it adds noise.", .required = true, .choices = states },
    { "found", FIELD_TEXT, "What the check saw.", .required = true },
    { "remedy", FIELD_TEXT, "How to mend it, if it is amiss.", .required = true, .nullable = true },
    { 0 },
};

static const Field finding = { "finding", FIELD_OBJECT, .fields = finding_fields };

static const Field doctor_fields[] = {
    { "version", FIELD_INT, "Of this format.", .required = true },
    { "host", FIELD_OBJECT, "What the host is.", .required = true, .fields = host_fields },
    { "capabilities", FIELD_LIST, "What it can measure, found by trying.", .required = true, .element = &finding },
    { "absent", FIELD_MAP, "For each generic counter, why the host lacks it; null if it counted.", .required = true,
      .element = &(const Field){ "reason", FIELD_TEXT, .nullable = true } },
    { "noise", FIELD_LIST, "What can disturb a measurement.", .required = true, .element = &finding },
    { 0 },
};

const Document doctor_document = { "doctor", "What `engine doctor --json` prints.", 1,
                                   &(const Field){ "doctor", FIELD_OBJECT, .fields = doctor_fields } };

void finding_add(Json *findings, const char *name, FindingState state, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *found = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Json *added = json_add_object(findings, NULL);
    json_add_text(added, "name", name);
    json_add_text(added, "state", states[state]);
    json_add_text(added, "found", found);
    json_add_text(added, "remedy", state == FINDING_AMISS ? remedy : NULL);
}

static Json *quiet_policy(const Registry *registry, GError **error)
{
    g_autoptr(Manifest) manifest = manifest_of_shipped_catalogs(registry, error);
    if (!manifest)
        return NULL;
    const CatalogEntry *entry = catalog_find(manifest->catalog, &policy_section, "quiet-host");
    if (!entry) {
        fail(error, "the installed catalog has no policy 'quiet-host'");
        return NULL;
    }
    g_auto(Binder) binder;
    binder_init(&binder, manifest_scope(manifest));
    return bind_catalog_entry(&binder, entry, error);
}

/* The work folder, or else the one that it would be made in. */
static char *nearest_folder(const char *work)
{
    char *folder = g_canonicalize_filename(work, NULL);
    while (!g_file_test(folder, G_FILE_TEST_IS_DIR) && !text_is(folder, "/")) {
        g_autofree char *child = folder;
        folder = g_path_get_dirname(child);
    }
    return folder;
}

/* Works in a new folder within that one. Signals wait until that is gone again. */
static void try_volume(const char *folder, const Json *policy, Json *capabilities, Json *noise)
{
    sigset_t all, former;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &former);
    g_autofree char *scratch = g_build_filename(folder, ".engine-doctor-XXXXXX", NULL);
    bool made = g_mkdtemp(scratch) != NULL;
    if (made && chdir(scratch) == 0)
        doctor_check_volume(policy, capabilities, noise);
    else
        finding_add(noise, "volume", FINDING_AMISS, "Give --work a folder that this user can write to.",
                    "it cannot be tried in '%s': %s", folder, g_strerror(errno));
    if (made)
        path_remove(scratch, NULL);
    sigprocmask(SIG_SETMASK, &former, NULL);
}

static Json *examine(const Cli *cli, GError **error)
{
    g_autoptr(Json) policy = quiet_policy(cli->registry, error);
    if (!policy)
        return NULL;
    g_autofree char *folder = nearest_folder(cli->work);
    if (chdir(folder) < 0) {
        error_set_errno(error, "entering '%s'", folder);
        return NULL;
    }
    g_autoptr(Json) report = document_new(&doctor_document);
    json_add(report, "host", host_describe());
    Json *capabilities = json_add_array(report, "capabilities"), *absent = json_add_object(report, "absent");
    Json *noise = json_add_array(report, "noise");
    /* The other checks mostly wait, and are not others' load, so they fill its window. */
    g_autoptr(LoadMeter) meter = load_meter_new();
    doctor_check_settings("", noise);
    if (!doctor_check_counters(capabilities, absent, error))
        return NULL;
    try_volume(folder, policy, capabilities, noise);
    doctor_check_load(meter, policy, noise);
    return g_steal_pointer(&report);
}

/* `words` are for the states, in their order. */
static void show_findings(View *view, const Json *findings, const char *const *words)
{
    Block *table = view_table(view);
    for (int column = 0; column < 3; column++)
        table_text_column(table, "");
    json_each (item, findings) {
        size_t state = 0;
        while (state < FINDING_UNKNOWN && !text_is(states[state], json_text(item, "state")))
            state++;
        table_cell(table, json_text(item, "name"));
        table_cell(table, words[state]);
        table_cell(table, json_text(item, "found"));
    }
}

/* One item for each different text, after the names that have it. */
static void show_grouped(View *view, const Json *texts)
{
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    json_each (item, texts) {
        if (!item->valuestring || names_contain(shown, item->valuestring))
            continue;
        g_ptr_array_add(shown, item->valuestring);
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (const Json *other = item; other; other = other->next)
            if (text_is(other->valuestring, item->valuestring))
                g_ptr_array_add(names, other->string);
        g_autofree char *joined = names_join(names, ", ");
        view_item(view, "%s: %s", joined, item->valuestring);
    }
}

static void show_metrics(View *view, const Json *absent)
{
    g_autoptr(GPtrArray) counted = g_ptr_array_new();
    json_each (metric, absent)
        if (!metric->valuestring)
            g_ptr_array_add(counted, metric->string);
    g_autofree char *names = names_join(counted, ", ");
    view_paragraph(view, "Besides wall, cpu and max_rss it counts %s.", names);
    if ((int)counted->len < json_length(absent))
        view_paragraph(view, "It cannot count:");
    show_grouped(view, absent);
}

static void show_remedies(View *view, const Json *report)
{
    g_autoptr(Json) remedies = cJSON_CreateObject();
    for (int part = 0; part < 2; part++)
        json_each (item, json_get(report, part ? "noise" : "capabilities"))
            if (json_has(item, "remedy"))
                json_add_text(remedies, json_text(item, "name"), json_text(item, "remedy"));
    if (json_first(remedies))
        view_heading(view, "How to mend it");
    show_grouped(view, remedies);
}

static void show(const Json *report)
{
    const Json *host = json_get(report, "host");
    g_autoptr(View) view = view_new();
    view_paragraph(view, "%s, %s, %s of memory, Linux %s",
                   json_has(host, "cpu") ? json_text(host, "cpu") : "Unknown model",
                   format_plural(json_int(host, "cpu_count"), "processor").text,
                   format_bytes(json_number(host, "memory_bytes")).text, json_text(host, "kernel"));
    view_heading(view, "What it can measure");
    show_findings(view, json_get(report, "capabilities"), (const char *const[]){ "yes", "NO", "unknown" });
    show_metrics(view, json_get(report, "absent"));
    view_heading(view, "What makes it noisy");
    show_findings(view, json_get(report, "noise"), (const char *const[]){ "quiet", "NOISY", "unknown" });
    show_remedies(view, report);
    cli_print_view(view);
}

static bool run_doctor(Cli *cli, GError **error)
{
    g_autoptr(Json) report = cli_parse(cli, NULL, 0, 0, error) ? examine(cli, error) : NULL;
    if (!report)
        return false;
    if (cli->json)
        cli_print_json(report);
    else
        show(report);
    return true;
}

const Verb verb_doctor = { "doctor", "", "Say what this host can measure, what makes it noisy, and how to mend each.",
                           run_doctor };
