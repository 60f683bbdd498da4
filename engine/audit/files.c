#include "engine/audit/auditor.h"

#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/bundle/holdings.h"
#include "engine/signing/checkpoints.h"
#include "engine/signing/provenance.h"
#include "engine/store/objects.h"

/* A folder, all of which has been hashed once. */
typedef struct {
    Tree *tree;
    GHashTable *positions; /* from a path to its entry's index plus one */
    bool *expected;        /* for each entry */
    GPtrArray *checkpoints;
} Shelf;

typedef struct {
    Auditor *auditor;
    GArray *holdings;
    Shelf campaign, bundle;
    bool bundle_has_all;
    GHashTable *owners;  /* the Holding of each path in the campaign */
    GHashTable *settled; /* paths, and names of objects, of which all has been said */
    GArray *stored;      /* StoredObject */
} FileAudit;

typedef struct {
    const Holding *holding;
    char *path;
    int64_t files, bytes;
    bool sound;
} StoredObject;

/* objects/XX/DIGEST */
static char *object_place(const Artifact *artifact)
{
    g_autofree char *path = object_path("", artifact);
    return g_strdup(path + strlen("/"));
}

const char *auditor_place(const Auditor *auditor, const Artifact *artifact)
{
    g_autofree char *name = object_place(artifact);
    return g_hash_table_lookup(auditor->places, name);
}

static int64_t count_files(const Tree *tree)
{
    int64_t files = 0;
    for (guint i = 0; i < tree->entries->len; i++)
        files += entry_is_file(tree_entry(tree, i));
    return files;
}

static void shelf_clear(Shelf *shelf)
{
    g_clear_pointer(&shelf->positions, g_hash_table_unref);
    g_clear_pointer(&shelf->tree, tree_free);
    g_clear_pointer(&shelf->checkpoints, g_ptr_array_unref);
    g_free(shelf->expected);
}

static guint shelf_find(const Shelf *shelf, const char *path)
{
    return shelf->positions ? GPOINTER_TO_UINT(g_hash_table_lookup(shelf->positions, path)) : 0;
}

static bool shelf_hash(Shelf *shelf, const Json *statement, GError **error)
{
    shelf->positions = g_hash_table_new(g_str_hash, g_str_equal);
    shelf->expected = g_new0(bool, shelf->tree->entries->len);
    for (guint i = 0; i < shelf->tree->entries->len; i++)
        g_hash_table_insert(shelf->positions, tree_entry(shelf->tree, i)->path, GUINT_TO_POINTER(i + 1));
    shelf->checkpoints = checkpoints_new(shelf->tree);
    json_each (subject, json_get(statement, "subject")) {
        guint position = subject_checkpoints(subject) ? shelf_find(shelf, subject_name(subject)) : 0;
        if (position && !shelf->checkpoints->pdata[position - 1])
            shelf->checkpoints->pdata[position - 1] = cJSON_Duplicate(subject_checkpoints(subject), true);
    }
    return checkpoints_hash(shelf->tree, shelf->checkpoints, error);
}

static bool shelf_read(Shelf *shelf, Auditor *auditor, const char *root, const char *excluded, const Json *statement)
{
    g_autoptr(GError) fault = NULL;
    shelf->tree = tree_scan(root, (const char *[]){ excluded, NULL }, &fault);
    if (!shelf->tree || !shelf_hash(shelf, statement, &fault)) {
        auditor_refuse(auditor, NULL, "%s", fault->message);
        return false;
    }
    auditor->checked.files += count_files(shelf->tree);
    auditor->checked.bytes += shelf->tree->size_bytes;
    return true;
}

/* Whether the entry, with all below it, is the artifact. A folder's digest comes from those of its files, which are
 * not read a second time. */
static bool shelf_claim(const Shelf *shelf, guint index, const Artifact *artifact)
{
    const TreeEntry *top = tree_entry(shelf->tree, index);
    for (size_t i = index, end = tree_end_of(shelf->tree, index); i < end; i++)
        shelf->expected[i] = true;
    Digest digest = tree_digest_of(shelf->tree, index);
    return index > 0 && (artifact->folder ? top->type == ENTRY_FOLDER : entry_is_file(top)) &&
           digest_equal(&digest, &artifact->digest);
}

static void refuse_file(const FileAudit *audit, const char *path, const char *fault)
{
    g_autofree char *above = g_strdup(path);
    const Holding *owner;
    for (char *slash; !(owner = g_hash_table_lookup(audit->owners, above)) && (slash = strrchr(above, '/'));)
        *slash = '\0';
    if (!owner) {
        auditor_refuse(audit->auditor, NULL, "'%s' %s", path, fault);
        return;
    }
    g_autofree char *what = holding_describe(owner);
    auditor_refuse(audit->auditor, owner->step, "'%s', of %s, %s", path, what, fault);
    g_hash_table_add(audit->settled, g_steal_pointer(&above));
}

static void check_subjects(const FileAudit *audit, const Json *statement)
{
    const Tree *tree = audit->campaign.tree;
    g_autoptr(GHashTable) unseen = g_hash_table_new(g_str_hash, g_str_equal);
    json_each (subject, json_get(statement, "subject"))
        g_hash_table_insert(unseen, (char *)subject_name(subject), (Json *)subject);
    for (guint i = 0; i < tree->entries->len; i++) {
        const TreeEntry *entry = tree_entry(tree, i);
        g_autoptr(Json) found = text_is(entry->path, PROVENANCE_FILE)
                                    ? NULL
                                    : provenance_subject(tree, i, audit->campaign.checkpoints->pdata[i]);
        const Json *signed_as = found ? g_hash_table_lookup(unseen, subject_name(found)) : NULL;
        if (signed_as)
            g_hash_table_remove(unseen, subject_name(found));
        if (found && !signed_as)
            refuse_file(audit, entry->path,
                        entry->type == ENTRY_FOLDER ? "is an empty folder that was not signed"
                                                    : "was added after the campaign was signed");
        else if (found && !cJSON_Compare(found, signed_as, true))
            refuse_file(audit, entry->path,
                        cJSON_Compare(json_get(found, "digest"), json_get(signed_as, "digest"), true)
                            ? "has another executable bit, or other annotations, than were signed"
                            : "was changed after it was signed");
    }
    json_each (subject, json_get(statement, "subject"))
        if (g_hash_table_contains(unseen, subject_name(subject)))
            refuse_file(audit, subject_name(subject), "was signed, but is missing");
}

static void check_copy(const FileAudit *audit, const Holding *holding, const Shelf *shelf, const char *path)
{
    guint position = shelf_find(shelf, path);
    g_autofree char *what = holding_describe(holding);
    if (position && shelf_claim(shelf, position - 1, &holding->artifact))
        g_hash_table_insert(audit->auditor->places, object_place(&holding->artifact),
                            g_build_filename(shelf->tree->root, path, NULL));
    else if (!g_hash_table_contains(audit->settled, path))
        auditor_refuse(audit->auditor, holding->step, "'%s', of %s, %s", path, what,
                       position ? "does not have the digest that the record gives" : "is missing");
    g_hash_table_add(audit->settled, g_strdup(path));
}

static void look_in_store(const FileAudit *audit, const Holding *holding)
{
    const char *work = audit->auditor->campaign->bundle ? NULL : audit->auditor->rules->work;
    g_autofree char *path = work ? object_path(work, &holding->artifact) : NULL;
    g_autofree char *what = holding_describe(holding);
    if (path && access(path, F_OK) == 0)
        g_array_append_vals(audit->stored, &(StoredObject){ holding, g_steal_pointer(&path) }, 1);
    else
        auditor_skip(audit->auditor, holding->step, "%s is not in the %s", what,
                     audit->auditor->campaign->bundle ? "bundle" : "campaign or the work folder");
}

/* Those that a bundle must hold come first, as the same bytes may also be an output that it need not. */
static void check_object(const FileAudit *audit, const Holding *holding, bool required_only)
{
    bool required = audit->bundle.tree && (audit->bundle_has_all || holding_is_essential(holding));
    g_autofree char *name = object_place(&holding->artifact);
    if ((required_only && !required) || g_hash_table_contains(audit->settled, name))
        return;
    if (shelf_find(&audit->campaign, name))
        check_copy(audit, holding, &audit->campaign, name);
    else if (required)
        check_copy(audit, holding, &audit->bundle, name);
    else if (!auditor_place(audit->auditor, &holding->artifact))
        look_in_store(audit, holding);
    g_hash_table_add(audit->settled, g_steal_pointer(&name));
}

static bool hash_stored(size_t index, void *stored, GError **error)
{
    StoredObject *object = &g_array_index((GArray *)stored, StoredObject, index);
    g_autoptr(Tree) tree = tree_scan(object->path, NULL, NULL);
    g_autoptr(GPtrArray) checkpoints = tree ? checkpoints_recall(tree) : NULL;
    if (!tree || !checkpoints_hash(tree, checkpoints, NULL))
        return true;
    Digest digest = tree_digest_of(tree, 0);
    object->files = count_files(tree);
    object->bytes = tree->size_bytes;
    object->sound = tree_is_folder(tree) == object->holding->artifact.folder &&
                    digest_equal(&digest, &object->holding->artifact.digest);
    return true;
}

static void check_stored(const FileAudit *audit)
{
    Auditor *auditor = audit->auditor;
    parallel_for(audit->stored->len, parallel_cores(), hash_stored, audit->stored, NULL);
    for (guint i = 0; i < audit->stored->len; i++) {
        const StoredObject *object = &g_array_index(audit->stored, StoredObject, i);
        g_autofree char *path = object->path;
        g_autofree char *what = holding_describe(object->holding);
        auditor->checked.files += object->files;
        auditor->checked.bytes += object->bytes;
        if (object->sound)
            g_hash_table_insert(auditor->places, object_place(&object->holding->artifact), g_steal_pointer(&path));
        else
            auditor_refuse(auditor, object->holding->step, "%s is damaged in the work folder, at '%s'", what, path);
    }
}

static bool has_index(const FileAudit *audit, bool all)
{
    guint position = shelf_find(&audit->bundle, BUNDLE_INDEX_FILE);
    return position && shelf_claim(&audit->bundle, position - 1, &(Artifact){ digest_of_text(bundle_index_text(all)) });
}

static bool read_bundle(FileAudit *audit)
{
    const Campaign *campaign = audit->auditor->campaign;
    if (!shelf_read(&audit->bundle, audit->auditor, campaign->bundle_folder, campaign->folder, NULL))
        return false;
    audit->bundle_has_all = has_index(audit, true);
    if (!audit->bundle_has_all && !has_index(audit, false))
        auditor_refuse(audit->auditor, NULL,
                       "the bundle's '" BUNDLE_INDEX_FILE "' is missing, changed, or of a later version");
    return true;
}

static void check_rest_of_bundle(const FileAudit *audit)
{
    for (guint i = 0; audit->bundle.tree && i < audit->bundle.tree->entries->len; i++) {
        g_autoptr(Json) found = audit->bundle.expected[i] ? NULL : provenance_subject(audit->bundle.tree, i, NULL);
        if (found)
            auditor_refuse(audit->auditor, NULL, "'%s' is in the bundle, but no part of the campaign",
                           subject_name(found));
    }
}

static void check_holdings(const FileAudit *audit)
{
    for (guint i = 0; i < audit->holdings->len; i++) {
        const Holding *holding = &g_array_index(audit->holdings, Holding, i);
        if (holding->path)
            check_copy(audit, holding, &audit->campaign, holding->path);
        else
            check_object(audit, holding, true);
    }
    for (guint i = 0; i < audit->holdings->len; i++)
        if (!g_array_index(audit->holdings, Holding, i).path)
            check_object(audit, &g_array_index(audit->holdings, Holding, i), false);
    check_stored(audit);
    check_rest_of_bundle(audit);
}

void audit_files(Auditor *auditor, const Json *statement)
{
    const Campaign *campaign = auditor->campaign;
    g_autoptr(GArray) holdings = holdings_list(campaign->record);
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) settled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) stored = g_array_new(false, false, sizeof(StoredObject));
    FileAudit audit = { auditor, holdings, .owners = owners, settled, stored };
    for (guint i = holdings->len; i-- > 0;) {
        Holding *holding = &g_array_index(holdings, Holding, i);
        g_hash_table_insert(owners, holding->path ? g_strdup(holding->path) : object_place(&holding->artifact),
                            holding);
    }
    if (shelf_read(&audit.campaign, auditor, campaign->folder, NULL, statement) &&
        (!campaign->bundle || read_bundle(&audit))) {
        if (statement)
            check_subjects(&audit, statement);
        check_holdings(&audit);
    }
    shelf_clear(&audit.campaign);
    shelf_clear(&audit.bundle);
}
