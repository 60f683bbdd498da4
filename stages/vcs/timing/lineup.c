#include "stages/vcs/timing/lineup.h"

#include "engine/base/files.h"
#include "engine/store/tree.h"
#include "stages/vcs/fixture.h"
#include "stages/vcs/libgit2/local.h"
#include "stages/vcs/timing/probe.h"

#include <sys/statvfs.h>

enum {
    CHECKOUTS_PER_ARM = 2, /* workspace, peer */
    STORES_PER_ARM = 4,    /* theirs, server, saved */
};

void lineup_clear(Lineup *lineup)
{
    for (size_t i = 0; i < lineup->tool_count; i++)
        tool_clear(&lineup->tools[i]);
    g_free(lineup->tools);
    g_free(lineup->ground.fixture);
    cJSON_Delete(lineup->fixture);
    g_clear_pointer(&lineup->facts, facts_free);
    g_clear_pointer(&lineup->ground.launcher, launcher_free);
}

static bool read_fixture(Lineup *lineup, const char *input, GError **error)
{
    g_autoptr(git_repository) repository = local_open_input(input, error);
    if (!repository)
        return false;
    /* Of a work tree, only .git is the fixture. */
    lineup->ground.fixture = g_canonicalize_filename(git_repository_commondir(repository), NULL);
    g_autofree char *path = g_build_filename(lineup->ground.fixture, FIXTURE_FILE, NULL);
    if (access(path, F_OK) == 0 && !(lineup->fixture = document_read(&fixture_document, path, error)))
        return false;
    lineup->ground.facts = lineup->facts = facts_read(repository, lineup->fixture, error);
    return lineup->facts != NULL;
}

bool lineup_init(Lineup *lineup, Step *step, int64_t timeout_ns, GError **error)
{
    const Json *subjects = json_get(step_fields(step), "subjects");
    lineup->ground.timeout_ns = timeout_ns;
    lineup->tools = g_new0(Tool, json_length(subjects));
    if (!read_fixture(lineup, step_input(step, "repo"), error))
        return fail_prefix(error, "the input 'repo'");
    if (!(lineup->ground.launcher = launcher_new(error)))
        return false;
    json_each (subject, subjects) {
        Tool *tool = &lineup->tools[lineup->tool_count++];
        if (!tool_init(tool, step, subject, error) ||
            !probe_tool(&lineup->ground, tool, json_get(step_fields(step), "operations"), error))
            return fail_prefix(error, "subject '%s'", json_text(subject, "name"));
    }
    return true;
}

bool lineup_check_room(const Lineup *lineup, const GPtrArray *tools, int arms, GError **error)
{
    g_autoptr(Tree) repository = tree_scan(lineup->ground.fixture, NULL, error);
    struct statvfs volume;
    if (!repository)
        return false;
    if (statvfs(".", &volume) < 0)
        return fail_errno(error, "asking for the free disk space");
    double checkout = (double)lineup->facts->checkout_bytes, needed = 0, scratch = 0;
    for (guint i = 0; i < tools->len; i++) {
        const Tool *tool = tools->pdata[i];
        bool imports = json_has(tool->subject, "import");
        /* Another format may keep a file for each path, and `saved` may hold a checkout. */
        double store = (double)repository->size_bytes + (imports ? checkout : 0);
        needed += arms * ((CHECKOUTS_PER_ARM + !imports) * checkout + STORES_PER_ARM * store);
        needed += imports && !tool->import ? store : 0;
        scratch = MAX(scratch, arms > 0 ? checkout + 2 * store : 0);
    }
    double free = (double)volume.f_bavail * (double)volume.f_frsize;
    return needed + scratch <= free || fail(error, "%s would need about %s of disk, but the work folder has %s free",
                                            format_plural(tools->len, "subject").text,
                                            format_bytes(needed + scratch).text, format_bytes(free).text);
}
