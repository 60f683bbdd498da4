#include "engine/cli/reporting.h"

enum {
    MAX_OPTIONS = 8,
};

static const struct {
    const char *name;
    char *(*render)(const View *view);
} formats[] = {
    [FORMAT_TEXT] = { "text", view_as_text }, [FORMAT_MARKDOWN] = { "md", view_as_markdown },
    [FORMAT_HTML] = { "html", view_as_html }, [FORMAT_JSON] = { "json" },
    [FORMAT_CSV] = { "csv", view_as_csv },    [FORMAT_JUNIT] = { "junit", view_as_junit },
};

void reporting_clear(Reporting *reporting)
{
    g_clear_pointer(&reporting->trusted, g_array_unref);
}

static bool choose_format(Reporting *reporting, const Cli *cli, const char *name, const GPtrArray *names,
                          GError **error)
{
    guint found = FORMAT_TEXT;
    if (name && !g_ptr_array_find_with_equal_func((GPtrArray *)names, name, g_str_equal, &found)) {
        g_autofree char *list = names_join(names, ", ");
        return fail_usage(error, "--format: unknown format '%s'; expected one of %s", name, list);
    }
    reporting->format = cli->json ? FORMAT_JSON : found;
    return true;
}

bool reporting_parse(Reporting *reporting, Cli *cli, const GOptionEntry *more, Format last, int count, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (Format format = 0; format <= last; format++)
        g_ptr_array_add(names, (char *)formats[format].name);
    g_autofree char *choices = names_join(names, "|");
    g_autofree char *name = NULL;
    g_auto(GStrv) trust = NULL;
    GOptionEntry options[MAX_OPTIONS] = {
        { "format", 0, 0, G_OPTION_ARG_FILENAME, &name, "How to print it (text)", choices },
        { "trust", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &trust, "Trust this signer besides your own key", "KEY.pub" },
    };
    for (size_t used = 2; more && more->long_name; used++) {
        g_assert(used + 1 < MAX_OPTIONS);
        options[used] = *more++;
    }
    return cli_parse(cli, options, count, count, error) && choose_format(reporting, cli, name, names, error) &&
           (reporting->trusted = trusted_keys(trust, error));
}

Campaign *reporting_open(const Reporting *reporting, const Cli *cli, const char *argument, Signature *out_signature,
                         GError **error)
{
    g_autoptr(Campaign) campaign = campaign_open_reduced(argument, cli->results, reporting->reducer, error);
    if (!campaign)
        return NULL;
    *out_signature = signature_check(campaign, reporting->trusted);
    if (out_signature->state != SIGNATURE_BAD)
        return g_steal_pointer(&campaign);
    fail(error, "the campaign '%s' was changed since it was signed; `engine audit` says where", argument);
    return NULL;
}

void reporting_print(const Reporting *reporting, const View *view)
{
    g_autofree char *text = formats[reporting->format].render(view);
    fputs(text, stdout);
}
