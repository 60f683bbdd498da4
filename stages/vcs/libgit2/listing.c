#include "stages/vcs/libgit2/listing.h"

#include "engine/base/text.h"
#include "stages/vcs/fixture.h"

const char *const listing_branches_and_tags[] = { BRANCHES, "refs/tags/", NULL };

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a + GIT_OID_HEXSZ, *(char *const *)b + GIT_OID_HEXSZ);
}

static bool read_lines(git_repository *repository, const char *const *prefixes, GPtrArray *lines, GError **error)
{
    g_autoptr(git_reference_iterator) iterator = NULL;
    int status = git_reference_iterator_new(&iterator, repository);
    while (status == 0) {
        g_autoptr(git_reference) reference = NULL;
        g_autoptr(git_reference) resolved = NULL;
        if ((status = git_reference_next(&reference, iterator)) < 0)
            break;
        const char *name = git_reference_name(reference);
        const git_oid *target = git_reference_target(reference);
        if (!has_any_prefix(name, prefixes) || (!target && git_reference_resolve(&resolved, reference) < 0))
            continue;
        const char *id = git_oid_tostr_s(target ? target : git_reference_target(resolved));
        g_ptr_array_add(lines, g_strconcat(id, " ", name, NULL));
    }
    return status == GIT_ITEROVER || fail_libgit2(error, "listing the references");
}

Json *listing_of_lines(GPtrArray *lines)
{
    g_ptr_array_sort(lines, compare_names);
    Json *listing = cJSON_CreateArray();
    for (guint i = 0; i < lines->len; i++)
        json_add_text(listing, NULL, lines->pdata[i]);
    return listing;
}

Json *listing_read(git_repository *repository, const char *const *prefixes, GError **error)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    return read_lines(repository, prefixes, lines, error) ? listing_of_lines(lines) : NULL;
}

Digest listing_digest(const Json *listing)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    json_each (line, listing)
        g_ptr_array_add(lines, g_strconcat(line->valuestring, "\n", NULL));
    return fixture_manifest(lines);
}

git_oid listing_id(const Json *line)
{
    git_oid id = { 0 };
    git_oid_fromstrn(&id, line->valuestring, GIT_OID_HEXSZ);
    return id;
}
