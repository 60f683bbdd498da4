#include "stages/vcs/generator/commits.h"

#include "stages/vcs/generator/folders.h"
#include "stages/vcs/generator/history.h"
#include "stages/vcs/generator/refs.h"

#include <inttypes.h>

#define PERSON "Fixture <fixture@example.invalid>"

enum {
    FIRST_SECOND = 1700000000,
    SECONDS_APART = 60,
    LONGEST_BODY = 512,
};

struct Commits {
    const Tier *tier;
    const Version *next;
    Folders *folders;
    bool begun; /* the current commit's files are expected */
    uint32_t count, tags;
    Oid tip;
    GArray *refs;
};

Commits *commits_new(const Tier *tier, const GArray *versions, int threads)
{
    Commits *commits = g_new(Commits, 1);
    *commits = (Commits){ tier, (const Version *)versions->data, folders_new(tier, threads),
                          .refs = g_array_new(false, false, sizeof(Ref)) };
    return commits;
}

void commits_free(Commits *commits)
{
    folders_free(commits->folders);
    g_array_unref(commits->refs);
    g_free(commits);
}

GArray *commits_refs(const Commits *commits)
{
    return commits->refs;
}

/* The time of the commit that would follow the tip. */
static int64_t next_second(const Commits *commits)
{
    return FIRST_SECOND + (int64_t)commits->count * SECONDS_APART;
}

static Oid add_commit(const Commits *commits, const Oid *root, uint32_t file, Batch *batch)
{
    char body[LONGEST_BODY], name[NAME_BYTES];
    char *at = stpcpy(stpcpy(body, "tree "), oid_hex(root).text);
    if (commits->count > 0)
        at = stpcpy(stpcpy(at, "\nparent "), oid_hex(&commits->tip).text);
    ShortText time = format_short(" %" PRId64 " +0000", next_second(commits));
    at = stpcpy(stpcpy(at, "\nauthor " PERSON), time.text);
    at = stpcpy(stpcpy(at, "\ncommitter " PERSON), time.text);
    content_file_name(commits->tier, file, name);
    at = commits->count > 0 ? stpcpy(stpcpy(at, "\n\nEdit "), name) : stpcpy(at, "\n\nAdd the files");
    *at++ = '\n';
    return batch_add(batch, OBJECT_COMMIT, body, at - body);
}

static void add_tag(Commits *commits, Batch *batch)
{
    uint32_t number = ++commits->tags;
    g_autofree char *body =
        g_strdup_printf("object %s\ntype commit\ntag v%u\ntagger " PERSON " %" PRId64 " +0000\n\nRelease %u\n",
                        oid_hex(&commits->tip).text, number, next_second(commits), number);
    Ref ref = { format_short("refs/tags/v%u", number), batch_add(batch, OBJECT_TAG, body, strlen(body)), true,
                commits->tip };
    g_array_append_val(commits->refs, ref);
}

static void add_branch(Commits *commits, Version version, const Oid *blob, Batch *batch)
{
    Oid root = folders_fork(commits->folders, version.file, blob, batch);
    Ref ref = { format_short("refs/heads/topic-%05u", version.branch),
                add_commit(commits, &root, version.file, batch) };
    g_array_append_val(commits->refs, ref);
}

static void advance_main(Commits *commits, const Oid *root, uint32_t file, Batch *batch)
{
    const Tier *tier = commits->tier;
    commits->tip = add_commit(commits, root, file, batch);
    while (commits->tags < tier->tags && history_spaced(tier, commits->tags + 1, tier->tags) == commits->count)
        add_tag(commits, batch);
    if (++commits->count == tier->commits) {
        Ref ref = { { "refs/heads/main" }, commits->tip };
        g_array_append_val(commits->refs, ref);
    }
}

static void expect_commit(Commits *commits, const Version *version)
{
    do
        folders_expect(commits->folders, version->file);
    while (!version++->ends_commit);
}

void commits_take_blob(Commits *commits, Batch *batch, size_t index)
{
    const Version *version = commits->next++;
    batch_object(batch, index)->base = folders_blob(commits->folders, version->file);
    Oid blob = batch_object(batch, index)->id, root;
    if (version->branch) {
        add_branch(commits, *version, &blob, batch);
        return;
    }
    if (!commits->begun)
        expect_commit(commits, version);
    commits->begun = !folders_set(commits->folders, version->file, &blob, batch, &root);
    if (!commits->begun)
        advance_main(commits, &root, version->file, batch);
}
