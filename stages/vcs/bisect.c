#include "stages/vcs/bisect.h"

#include "stages/vcs/bisection.h"
#include "stages/vcs/git_revision.h"
#include "stages/vcs/probe.h"

enum {
    DEFAULT_TRIES = 5,
};

static const char *const outcome_names[] = {
    [PROBE_PASSED] = "passed", [PROBE_UNRESOLVED] = "unresolved", [PROBE_FAILED] = "failed",
    [PROBE_WRONG] = "wrong",   [PROBE_REGRESSED] = "regressed",   NULL,
};

static const Field suspect_fields[] = {
    { "commit", FIELD_TEXT, "Its id.", .required = true },
    { "subject", FIELD_TEXT, "The start of its message.", .required = true },
    { 0 },
};

static const Field probe_fields[] = {
    { "commit", FIELD_TEXT, "The id of the commit that was tried.", .required = true },
    { "subject", FIELD_TEXT, "The start of the commit's message.", .required = true },
    { "outcome", FIELD_CHOICE, "What the gates made of it.", .required = true, .choices = outcome_names },
    { "reason", FIELD_TEXT, "Why it did not pass.", .required = true, .nullable = true },
    { "campaign", FIELD_TEXT, "The campaign's folder.", .required = true },
    { 0 },
};

static const Field bisect_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "commits", FIELD_INT, "How many commits the range holds.", .required = true },
    { "first_bad", FIELD_TEXT, "The commit that was found; null if skipped commits leave several suspects.",
      .required = true, .nullable = true },
    { "suspects", FIELD_LIST, "The commits that may be the first bad one.", .required = true,
      .element = &(const Field){ "commit", FIELD_OBJECT, .fields = suspect_fields } },
    { "probes", FIELD_LIST, "Each campaign that was run, in order.", .required = true,
      .element = &(const Field){ "probe", FIELD_OBJECT, .fields = probe_fields } },
    { 0 },
};

const Document bisect_document = {
    .name = "bisect",
    .help = "What `engine bisect --json` prints.",
    .version = 1,
    .value = &(const Field){ "bisect", FIELD_OBJECT, .fields = bisect_fields },
};

typedef struct {
    const Prober *prober;
    int tries;
    Json *probes;
    ProbeOutcome least_bad; /* the outcome of the bad end: what tells less is stepped round */
} Search;

static Json *add_commit(Json *list, const Json *commit)
{
    Json *entry = json_add_object(list, NULL);
    json_add_copy(entry, "commit", json_get(commit, "commit"));
    json_add_copy(entry, "subject", json_get(commit, "subject"));
    return entry;
}

static void add_probe(Json *probes, const Json *commit, const Probe *probe)
{
    Json *entry = add_commit(probes, commit);
    json_add_text(entry, "outcome", outcome_names[probe->outcome]);
    json_add_text(entry, "reason", probe->reason);
    json_add_text(entry, "campaign", probe->campaign);
    fprintf(stderr, "bisect: %.12s %s\n", json_text(commit, "commit"), outcome_names[probe->outcome]);
}

static bool try_commit(const Search *search, const Json *commit, Probe *out_probe, GError **error)
{
    int tries = 0;
    do {
        probe_clear(out_probe);
        out_probe->outcome = PROBE_PASSED;
        if (!probe_run(search->prober, json_text(commit, "commit"), out_probe, error))
            return false;
        add_probe(search->probes, commit, out_probe);
    } while (out_probe->outcome == PROBE_UNRESOLVED && ++tries < search->tries);
    return true;
}

static bool fail_at_end(const char *end, const Json *commit, const char *fault, const Probe *probe, GError **error)
{
    return fail(error, "the %s commit %.12s %s%s%s\nSee `engine report %s`.", end, json_text(commit, "commit"), fault,
                probe->reason ? ": " : "", probe->reason ? probe->reason : "", probe->campaign);
}

static bool check_ends(Search *search, GError **error)
{
    const Prober *prober = search->prober;
    g_auto(Probe) probe = { 0 };
    if (!try_commit(search, prober->bad, &probe, error))
        return false;
    search->least_bad = probe.outcome;
    if (probe.outcome < PROBE_WRONG)
        return fail_at_end("bad", prober->bad,
                           probe.outcome == PROBE_PASSED ? "passes the gate, so there is nothing to find"
                                                         : "could not be judged",
                           &probe, error);
    return try_commit(search, prober->good, &probe, error) &&
           (probe.outcome == PROBE_PASSED || fail_at_end("good", prober->good, "does not pass", &probe, error));
}

static bool narrow_down(const Search *search, Bisection *bisection, GError **error)
{
    for (const Json *commit; (commit = bisection_next(bisection));) {
        g_autoptr(GPtrArray) suspects = bisection_suspects(bisection);
        fprintf(stderr, "bisect: %s left\n", format_plural(suspects->len, "suspect").text);
        g_auto(Probe) probe = { 0 };
        if (!try_commit(search, commit, &probe, error))
            return false;
        if (probe.outcome == PROBE_PASSED)
            bisection_mark_good(bisection, commit);
        else if (probe.outcome >= search->least_bad)
            bisection_mark_bad(bisection, commit);
        else
            bisection_skip(bisection, commit);
    }
    return true;
}

static Json *search_range(const Prober *prober, const Json *range, int tries, GError **error)
{
    g_autoptr(Json) probes = cJSON_CreateArray();
    g_autoptr(Bisection) bisection = bisection_new(range);
    Search search = { prober, tries, probes };
    if (!check_ends(&search, error) || !narrow_down(&search, bisection, error))
        return NULL;
    g_autoptr(GPtrArray) suspects = bisection_suspects(bisection);
    Json *result = document_new(&bisect_document);
    json_add_int(result, "commits", json_length(range));
    json_add_text(result, "first_bad", suspects->len == 1 ? json_text(suspects->pdata[0], "commit") : NULL);
    Json *listed = json_add_array(result, "suspects");
    for (guint i = 0; i < suspects->len; i++)
        add_commit(listed, suspects->pdata[i]);
    json_add(result, "probes", g_steal_pointer(&probes));
    return result;
}

static void print_result(const Json *result)
{
    g_autoptr(View) view = view_new();
    Block *table = view_table(view);
    table_text_column(table, "tried");
    table_text_column(table, "outcome");
    table_text_column(table, "why");
    const Json *decisive = NULL;
    json_each (probe, json_get(result, "probes")) {
        table_cell(table, format_short("%.12s", json_text(probe, "commit")).text);
        table_cell(table, json_text(probe, "outcome"));
        table_cell(table, json_text(probe, "reason"));
        decisive = text_is(json_text(probe, "commit"), json_text(result, "first_bad")) ? probe : decisive;
    }
    view_paragraph(view, "The first bad commit of %s %s:", format_count(json_int(result, "commits")).text,
                   decisive ? "is" : "is one of these, as commits were skipped");
    json_each (commit, json_get(result, "suspects"))
        view_item(view, "%s %s", json_text(commit, "commit"), json_text(commit, "subject"));
    if (decisive)
        view_paragraph(view, "Its campaign is %s", json_text(decisive, "campaign"));
    cli_print_view(view);
}

static bool run_bisect(Cli *cli, GError **error)
{
    g_autofree char *var = NULL, *good = NULL, *bad = NULL;
    int tries = DEFAULT_TRIES;
    const GOptionEntry options[] = {
        { "var", 0, 0, G_OPTION_ARG_FILENAME, &var, "The var that holds the revision under test", "NAME" },
        { "good", 0, 0, G_OPTION_ARG_FILENAME, &good, "A revision that passes the gate", "REV" },
        { "bad", 0, 0, G_OPTION_ARG_FILENAME, &bad, "A later one that the gate refuses", "REV" },
        { "tries", 0, 0, G_OPTION_ARG_INT, &tries, "Campaigns for a commit while it is unresolved (5)", "N" },
        { 0 },
    };
    g_auto(Request) request = { 0 };
    if (!request_read(&request, cli, REQUEST_SELECTS | REQUEST_EXECUTES, options, error))
        return false;
    if (!var || !good || !bad)
        return fail_usage(error, "usage: engine bisect %s", verb_bisect.usage);
    if (tries < 1)
        return fail_usage(error, "--tries takes a number from 1");
    g_auto(Prober) prober = { 0 };
    g_autoptr(Json) range = prober_init(&prober, cli, &request, var, good, bad, error)
                                ? git_revision_range(prober.repository, json_text(prober.good, "commit"),
                                                     json_text(prober.bad, "commit"), error)
                                : NULL;
    if (!range) {
        error_blame_usage(error);
        return false;
    }
    g_autoptr(Json) result = search_range(&prober, range, tries, error);
    if (!result)
        return false;
    (cli->json ? cli_print_json : print_result)(result);
    cli->exit_code = json_has(result, "first_bad") ? EXIT_FINE : EXIT_FAILED;
    return true;
}

const Verb verb_bisect = { "bisect", "MANIFEST --var NAME --good REV --bad REV",
                           "Find the first commit at which the gate refuses.", run_bisect };
