#include "engine/campaign/git_rules.h"

#include "engine/base/files.h"
#include "engine/campaign/campaign.h"
#include "engine/signing/provenance.h"

bool git_rules_hide_all(const char *folder, GError **error)
{
    static const char rules[] = "# A campaign that passed its gate lets git see its summaries, in rules of its own.\n"
                                "/.*\n/latest\n/*/**\n";
    g_autofree char *path = g_build_filename(folder, ".gitignore", NULL);
    return access(path, F_OK) == 0 || file_write(path, rules, strlen(rules), error);
}

static void admit(GHashTable *admitted, const PlanStep *step)
{
    g_hash_table_add(admitted, (PlanStep *)step);
    if (step->rehearsal)
        g_hash_table_add(admitted, step->rehearsal);
}

GHashTable *git_rules_admitted(const Run *run)
{
    GHashTable *admitted = g_hash_table_new(NULL, NULL);
    bool passed = run_exit_code(run) == EXIT_FINE;
    for (guint i = 0; passed && i < run->tasks->len; i++) {
        const PlanStep *step = ((const Task *)run->tasks->pdata[i])->step;
        if (step->kind->role != ROLE_JUDGE)
            continue;
        admit(admitted, step);
        for (guint j = 0; j < step->judges->len; j++)
            admit(admitted, step->judges->pdata[j]);
    }
    /* Reports also read what other steps keep, such as a revision's commit. Those hold no measurement. */
    for (guint i = 0; g_hash_table_size(admitted) > 0 && i < run->plan->steps->len; i++)
        if (!((const PlanStep *)run->plan->steps->pdata[i])->kind->stage->measures)
            g_hash_table_add(admitted, run->plan->steps->pdata[i]);
    return admitted;
}

bool git_rules_show(const char *folder, const GPtrArray *paths, GError **error)
{
    /* A checkout that changed line ends, as core.autocrlf does, would break the signature. */
    static const char attributes[] = "* -text\n";
    g_autoptr(GString) rules = g_string_new("!/.gitattributes\n!/.gitignore\n!/" CAMPAIGN_RECORD_FILE
                                            "\n!/" PROVENANCE_FILE "\n!/steps/\n!/steps/**/\n");
    for (guint i = 0; i < paths->len; i++) {
        g_string_append(rules, "!/");
        for (const char *next = paths->pdata[i]; *next; next++)
            g_string_append_c(strchr("\\*?[", *next) ? g_string_append_c(rules, '\\') : rules, *next);
        g_string_append_c(rules, '\n');
    }
    g_autofree char *path = g_build_filename(folder, ".gitignore", NULL);
    g_autofree char *attributes_path = g_build_filename(folder, ".gitattributes", NULL);
    return paths->len == 0 || (file_write(path, rules->str, rules->len, error) &&
                               file_write(attributes_path, attributes, strlen(attributes), error));
}
