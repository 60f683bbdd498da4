#include "stages/vcs/timing/hg_traits.h"

#include "engine/base/text.h"
#include "stages/vcs/timing/sets.h"

#include <fnmatch.h>

/* A bookmark with an @ counts as divergent, and is not cloned. */
static bool is_reserved(const char *branch)
{
    return strchr(branch, '@') && !g_str_has_suffix(branch, "@");
}

/* A glob may start in any folder. fnmatch has no braces, so a glob with them is taken to match. */
static bool glob_matches(const char *pattern, const char *path)
{
    g_autofree char *rooted = g_strconcat("/", path, NULL);
    g_autofree char *anywhere = g_strconcat("*/", pattern + (g_str_has_prefix(pattern, "**/") ? 3 : 0), NULL);
    return strchr(pattern, '{') || fnmatch(anywhere, rooted, FNM_LEADING_DIR) == 0;
}

static bool rule_matches(const char *rule, bool is_glob, const GPtrArray *files)
{
    g_autoptr(GRegex) regex = is_glob ? NULL : g_regex_new(rule, G_REGEX_RAW, 0, NULL);
    for (guint i = 0; i < files->len; i++) {
        const char *path = ((const TrackedFile *)files->pdata[i])->path;
        if (regex ? g_regex_match(regex, path, 0, NULL) : glob_matches(rule, path))
            return true;
    }
    return false;
}

static bool ignores_any(const char *rules, const GPtrArray *files)
{
    g_auto(GStrv) lines = g_strsplit(rules, "\n", -1);
    bool globs = false;
    for (char **line = lines; *line; line++) {
        const char *rule = g_strchomp(g_strdelimit(*line, "#", '\0'));
        bool own_glob = g_regex_match_simple("^(rel|root)?glob:", rule, G_REGEX_RAW, 0);
        bool own_syntax = own_glob || g_regex_match_simple("^(re|relre|regexp):", rule, G_REGEX_RAW, 0);
        if (g_str_has_prefix(rule, "syntax:"))
            globs = g_str_has_suffix(rule, "glob");
        else if (*rule && rule_matches(own_syntax ? strchr(rule, ':') + 1 : rule, own_syntax ? own_glob : globs, files))
            return true;
    }
    return false;
}

void hg_traits_note(Facts *facts, git_repository *repository)
{
    bool *traits = facts->history.traits;
    traits[TRAIT_HG_MAIN] = is_reserved(facts->main);
    for (guint i = 0; i < facts->branches->len; i++)
        traits[TRAIT_HG_BRANCHES] |= is_reserved(facts->branches->pdata[i]);
    g_autofree char *rules = read_tracked_text(facts, repository, ".hgignore");
    traits[TRAIT_HG_IGNORES] = rules && ignores_any(rules, facts->new_files);
}
