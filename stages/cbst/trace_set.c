#include "stages/cbst/trace_set.h"

#include "engine/base/files.h"
#include "engine/step.h"
#include "engine/store/tree.h"
#include "stages/cbst/listing.h"
#include "stages/cbst/trace_files.h"
#include "stages/stages.h"

#define SUMS_FILE "SHA256SUMS"

static const char *const modes[] = { "full", "digest", "auto", "batches", NULL };
static const Field hash_only_entry = { "entry", FIELD_TEXT };

static const Field entry_fields[] = {
    { "manifest_sha256", FIELD_DIGEST, "The SHA-256 of the set's " TRACE_SET_MANIFEST_FILE ".", .required = true },
    { "cases", FIELD_MAP, "The digest of each case's folder.", .element = &(const Field){ "digest", FIELD_DIGEST } },
    { "mode", FIELD_CHOICE, "How it was recorded; only `batches` excuses traces without digests.", .fallback = "auto",
      .choices = modes },
    { "hash_only", FIELD_LIST, "DATASET:rebuild excuses the trees of that name from a hash-only rebuild on.",
      .element = &hash_only_entry },
    { 0 },
};

const Section trace_sets_section = { "trace_sets", "trace set", "ingest/cbst-traces", entry_fields };

static const Field checked_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "manifest_sha256", FIELD_DIGEST, "The digest of the listing that the files were checked against.",
      .required = true },
    { "files", FIELD_INT, "The files listed.", .required = true },
    { "traces", FIELD_INT, "The traces among them.", .required = true },
    { "name", FIELD_TEXT, "The catalog's trace set, if one was given; the next two are its." },
    { "mode", FIELD_CHOICE, "How it was recorded.", .choices = modes },
    { "hash_only", FIELD_LIST, "What may be recorded as hashes only.", .element = &hash_only_entry },
    { 0 },
};

const Document trace_set_document = {
    .name = "trace-set",
    .help = TRACE_SET_FILE ", which ingest/cbst-traces adds to a set that it has checked.",
    .version = 1,
    .value = &(const Field){ "set", FIELD_OBJECT, .fields = checked_fields },
};

static bool check_pin(const char *what, const char *pinned, Digest actual, const Json *set, GError **error)
{
    return text_is(pinned, digest_hex(&actual).text) ||
           fail(error, "the trace set '%s' pins %s to %s, but it hashes to %s", json_text(set, "name"), what, pinned,
                digest_hex(&actual).text);
}

/* The cases come first, since they say more closely what differs. */
static bool check_pins(const GArray *listing, const Json *set, GError **error)
{
    json_each (pin, json_get(set, "cases")) {
        g_autofree char *prefix = g_strconcat(pin->string, "/", NULL);
        if (!check_pin(prefix, pin->valuestring, listing_digest(listing, prefix), set, error))
            return false;
    }
    return !set ||
           check_pin("its manifest", json_text(set, "manifest_sha256"), listing_digest(listing, ""), set, error);
}

/* A set's manifest lists all of its files. Other sums may leave out what no replay reads. */
static bool must_be_listed(const TreeEntry *entry, const char *listing_name)
{
    const char *path = entry->path;
    if (entry->type == ENTRY_FOLDER || text_is(path, listing_name) || text_is(path, TRACE_SET_FILE))
        return false;
    return text_is(listing_name, TRACE_SET_MANIFEST_FILE) || entry->type == ENTRY_LINK || is_trace_name(path) ||
           strstr(path, ".blob") || g_str_has_suffix(path, TRACE_SET_INFO_FILE) ||
           g_str_has_suffix(path, TRACE_SET_FILE);
}

static bool check_files(const Tree *tree, const GArray *listing, const char *listing_name, GError **error)
{
    g_autoptr(GHashTable) unlisted = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 1; i < tree->entries->len; i++)
        g_hash_table_insert(unlisted, tree_entry(tree, i)->path, tree_entry(tree, i));
    for (guint i = 0; i < listing->len; i++) {
        const Listed *listed = &g_array_index(listing, Listed, i);
        const TreeEntry *entry = g_hash_table_lookup(unlisted, listed->path);
        if (!entry || !entry_is_file(entry))
            return fail(error, "%s lists '%s', which is missing, no regular file, or listed twice", listing_name,
                        listed->path);
        if (!digest_equal(&entry->digest, &listed->digest))
            return fail(error, "'%s' hashes to %s, but %s has %s", listed->path, digest_hex(&entry->digest).text,
                        listing_name, digest_hex(&listed->digest).text);
        g_hash_table_remove(unlisted, listed->path);
    }
    for (guint i = 1; i < tree->entries->len; i++)
        if (g_hash_table_contains(unlisted, tree_entry(tree, i)->path) &&
            must_be_listed(tree_entry(tree, i), listing_name))
            return fail(error, "'%s' is not in %s", tree_entry(tree, i)->path, listing_name);
    return true;
}

static bool write_checked(const char *folder, const GArray *listing, const Json *set, GError **error)
{
    int traces = 0;
    for (guint i = 0; i < listing->len; i++)
        traces += is_trace_name(g_array_index(listing, Listed, i).path);
    if (traces == 0)
        return fail(error, "the set has no file named *.cbt or *.cbt.zst");
    Digest digest = listing_digest(listing, "");
    g_autoptr(Json) checked = document_new(&trace_set_document);
    json_add_digest(checked, "manifest_sha256", &digest);
    json_add_int(checked, "files", listing->len);
    json_add_int(checked, "traces", traces);
    if (set) {
        json_add_text(checked, "name", json_text(set, "name"));
        json_add_text(checked, "mode", json_text(set, "mode"));
        json_add_all(json_add_array(checked, "hash_only"), json_get(set, "hash_only"));
    }
    g_autofree char *path = g_build_filename(folder, TRACE_SET_FILE, NULL);
    return path_remove(path, error) && json_write_file(path, checked, error);
}

static const char *find_listing(const char *folder, GError **error)
{
    for (const char *const *name = (const char *[]){ TRACE_SET_MANIFEST_FILE, SUMS_FILE, NULL }; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return *name;
    }
    fail(error, "the input 'set' must be a folder with a " TRACE_SET_MANIFEST_FILE " or a " SUMS_FILE
                "; replay/cbst takes traces without hashes as they are");
    return NULL;
}

static bool check_set(Step *step, GError **error)
{
    const char *folder = step_input(step, "set"), *copy = step_output(step, "traces");
    const Json *set = json_get(step_fields(step), "trace_set");
    const char *listing_name = find_listing(folder, error);
    if (!listing_name)
        return false;
    g_autofree char *listing_path = g_build_filename(folder, listing_name, NULL);
    g_autoptr(GArray) listing = listing_read(listing_path, listing_name, error);
    if (!listing || !check_pins(listing, set, error))
        return false;
    g_autoptr(Tree) tree = tree_scan(folder, NULL, error);
    Digest whole;
    return tree && tree_hash(tree, copy, &whole, error) && check_files(tree, listing, listing_name, error) &&
           write_checked(copy, listing, set, error);
}

const Kind kind_cbst_traces = {
    .stage = &stage_ingest,
    .name = "cbst-traces",
    .help = "Checks a set of CBST traces against its hashes.",
    .version = 1,
    .fields = (const Field[]){ { "trace_set", FIELD_ENTRY, "The pins that the set must have, and what it excuses.",
                                 .section = &trace_sets_section },
                               { 0 } },
    .inputs = (const Port[]){ { "set", "A folder with a " TRACE_SET_MANIFEST_FILE " or a " SUMS_FILE "." }, { 0 } },
    .outputs = (const Port[]){ { "traces", "The set, with a " TRACE_SET_FILE ".", .file = "traces" }, { 0 } },
    .reads_in_place = true,
    .uses_all_cores = true,
    .run = check_set,
};
