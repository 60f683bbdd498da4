#include "engine/base/files.h"
#include "engine/campaign/retention.h"
#include "engine/cli/verbs.h"
#include "engine/exec/host_lock.h"

enum {
    MAX_DAYS = 100000,
};

/* Ages reach beyond the hundred days that a duration can hold. */
static bool parse_age(const char *text, int64_t *out_ns)
{
    g_autofree char *number = g_str_has_suffix(text, "d") ? g_strndup(text, strlen(text) - 1) : NULL;
    double days;
    if (!number || !parse_number(number, &days) || days < 0 || days > MAX_DAYS)
        return parse_duration(text, out_ns);
    *out_ns = (int64_t)(days * G_TIME_SPAN_DAY * 1000);
    return true;
}

static bool read_rules(Retention *retention, const char *keep, const char *older_than, GError **error)
{
    if (keep && (!parse_integer(keep, &retention->keep) || retention->keep < 0))
        return fail_usage(error, "--keep: expected a number of campaigns, found '%s'", keep);
    return !older_than || parse_age(older_than, &retention->older_than_ns) ||
           fail_usage(error, "--older-than: expected a duration such as 12h or 30d, found '%s'", older_than);
}

static void add_tally(Json *result, const char *name, const Tally *tally)
{
    Json *member = json_add_object(result, name);
    json_add_int(member, "objects", tally->objects);
    json_add_int(member, "bytes", tally->bytes);
}

static void print_collected(const Cli *cli, const Collected *collected, bool dry_run)
{
    if (!cli->json) {
        printf("%s %s (%s), keeping %s (%s) for %s and releasing %s.\n", dry_run ? "Would free" : "Freed",
               format_plural(collected->freed.objects, "object").text,
               format_bytes((double)collected->freed.bytes).text, format_plural(collected->kept.objects, "object").text,
               format_bytes((double)collected->kept.bytes).text,
               format_plural(collected->campaigns_kept, "campaign").text,
               format_plural(collected->campaigns_released, "campaign").text);
        return;
    }
    g_autoptr(Json) result = cJSON_CreateObject();
    json_add_bool(result, "dry_run", dry_run);
    add_tally(result, "freed", &collected->freed);
    add_tally(result, "kept", &collected->kept);
    json_add_int(result, "campaigns_kept", collected->campaigns_kept);
    json_add_int(result, "campaigns_released", collected->campaigns_released);
    cli_print_json(result);
}

static bool run_gc(Cli *cli, GError **error)
{
    gboolean dry_run = false;
    g_autofree char *keep = NULL, *older_than = NULL;
    const GOptionEntry options[] = {
        { "keep", 0, 0, G_OPTION_ARG_FILENAME, &keep, "Release all but the newest N campaigns of each name", "N" },
        { "older-than", 0, 0, G_OPTION_ARG_FILENAME, &older_than, "Release only campaigns older than this", "AGE" },
        { "dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run, "Only say what would be freed" },
        { 0 },
    };
    if (!cli_parse(cli, options, 0, 0, error))
        return false;
    Retention retention = { cli->results, -1, -1, dry_run };
    if (!read_rules(&retention, keep, older_than, error))
        return false;
    Collected collected = { 0 };
    if (store_exists(cli->work)) {
        g_auto(Fd) host = host_lock_share(error);
        g_autoptr(Store) store = host < 0 ? NULL : store_open(cli->work, dry_run ? STORE_LOOK : STORE_CLEAN, error);
        if (!store || !retention_apply(store, &retention, &collected, error))
            return false;
    }
    print_collected(cli, &collected, dry_run);
    return true;
}

const Verb verb_gc = { "gc", "", "Free what no kept campaign needs from the work folder.", run_gc };
