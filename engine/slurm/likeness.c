#include "engine/slurm/likeness.h"

#include "engine/base/clock.h"
#include "engine/base/text.h"
#include "engine/store/objects.h"

#include <poll.h>

enum {
    RETRY_MS = 250,
};

struct Likeness {
    const Json *settings;
    GStrv excluded;      /* from the folders among the programs */
    GHashTable *digests; /* by fingerprint */
};

Likeness *likeness_new(const Json *settings)
{
    g_autoptr(GStrvBuilder) excluded = g_strv_builder_new();
    json_each (path, json_get(settings, "excluded"))
        g_strv_builder_add(excluded, path->valuestring);
    Likeness likeness = { settings, g_strv_builder_end(excluded), digest_table_new(g_free) };
    return g_memdup2(&likeness, sizeof likeness);
}

void likeness_free(Likeness *likeness)
{
    g_strfreev(likeness->excluded);
    g_hash_table_unref(likeness->digests);
    g_free(likeness);
}

static bool has_digest(Likeness *likeness, const char *path, const char *const *excluded, const char *expected)
{
    g_autoptr(Tree) tree = tree_scan(path, excluded, NULL);
    if (!tree)
        return false;
    Digest fingerprint = tree_fingerprint(tree), digest;
    const Digest *known = g_hash_table_lookup(likeness->digests, &fingerprint);
    if (known)
        return text_is(digest_hex(known).text, expected);
    if (!tree_hash(tree, NULL, &digest, NULL) || !text_is(digest_hex(&digest).text, expected))
        return false;
    g_hash_table_insert(likeness->digests, g_memdup2(&fingerprint, sizeof fingerprint),
                        g_memdup2(&digest, sizeof digest));
    return true;
}

static bool await_input(Likeness *likeness, const Json *input, int stop_fd, GError **error)
{
    json_each (entry, json_get(input, "entries"))
        if (!await_input(likeness, entry, stop_fd, error))
            return false;
    Artifact artifact;
    if (!artifact_from_json(input, &artifact))
        return true;
    g_autofree char *path = object_path(json_text(likeness->settings, "work"), &artifact);
    int64_t deadline_ns = monotonic_ns() + json_int(likeness->settings, "patience_ns");
    while (!has_digest(likeness, path, NULL, json_text(input, "sha256")))
        if (monotonic_ns() > deadline_ns || poll(&(struct pollfd){ stop_fd, POLLIN }, 1, RETRY_MS) > 0)
            return fail(error, "the input '%s' is missing or differs from its digest", path);
    return true;
}

static bool check_program(Likeness *likeness, const Json *program, GError **error)
{
    const char *path = json_text(program, "path"), *digest = json_text(program, "sha256");
    /* One that cannot be read is known by its inode, which says nothing on another host. */
    return text_is(digest, json_text(program, "fingerprint")) ||
           has_digest(likeness, path, (const char *const *)likeness->excluded, digest) ||
           fail(error, "'%s' is missing or differs from the submitting host's, whose digest is in the step's key",
                path);
}

bool likeness_check(Likeness *likeness, const Json *job, int stop_fd, GError **error)
{
    json_each (program, json_get(job, "programs"))
        if (!check_program(likeness, program, error))
            return false;
    json_each (input, json_get(job, "inputs"))
        if (!await_input(likeness, input, stop_fd, error))
            return false;
    return check_program(likeness, json_get(likeness->settings, "engine"), error);
}
