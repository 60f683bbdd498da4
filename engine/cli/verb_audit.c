#include "engine/audit/audit.h"
#include "engine/cli/verbs.h"
#include "engine/signing/keys.h"

static Json *audit_argument(const Cli *cli, const GArray *trusted, const char *lineage, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Campaign) campaign = audit_open(cli->arguments[0], cli->results, &cause);
    if (!campaign && error_exit_code(cause) == EXIT_USAGE) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (!campaign)
        return audit_unreadable(cli->arguments[0], cause);
    g_autoptr(Json) findings = audit_campaign(campaign, &(AuditRules){ cli->registry, trusted, cli->work });
    return !lineage || audit_add_lineage(findings, campaign, lineage, error) ? g_steal_pointer(&findings) : NULL;
}

static bool run_audit(Cli *cli, GError **error)
{
    g_auto(GStrv) trust = NULL;
    g_autofree char *lineage = NULL;
    const GOptionEntry options[] = {
        { "trust", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &trust, "Trust this signer besides your own key", "KEY.pub" },
        { "lineage", 0, 0, G_OPTION_ARG_FILENAME, &lineage, "Also show all that led to one output", "STEP.OUTPUT" },
        { 0 },
    };
    g_autoptr(GArray) trusted = cli_parse(cli, options, 1, 1, error) ? trusted_keys(trust, error) : NULL;
    g_autoptr(Json) findings = trusted ? audit_argument(cli, trusted, lineage, error) : NULL;
    if (!findings)
        return false;
    cli->exit_code = json_bool(findings, "passed") ? EXIT_FINE : EXIT_REFUSED;
    g_autoptr(View) view = cli->json ? NULL : audit_view(findings);
    if (view)
        cli_print_view(view);
    else
        cli_print_json(findings);
    return true;
}

const Verb verb_audit = { "audit", "CAMPAIGN", "Check a campaign's signature, files, keys, results and verdicts.",
                          run_audit };
