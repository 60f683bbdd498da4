#include "engine/store/artifact.h"

#include "engine/store/tree.h"

const Field artifact_fields[] = {
    { "sha256", FIELD_DIGEST, "The digest of the file or folder.", .required = true },
    { "content_sha256", FIELD_DIGEST, "The digest of the logical content, where pins use that." },
    { "file", FIELD_TEXT, "The name under which steps see it.", .required = true },
    { "bytes", FIELD_INT, "The size of all its files.", .required = true },
    { "folder", FIELD_BOOL, "Present for a folder." },
    { "executable", FIELD_BOOL, "Present for an executable file." },
    { "path", FIELD_TEXT, "Where the campaign folder holds a copy." },
    { 0 },
};

Json *artifact_to_json(const Artifact *artifact)
{
    Json *json = cJSON_CreateObject();
    json_add_digest(json, "sha256", &artifact->digest);
    if (!digest_equal(&artifact->content, &artifact->digest))
        json_add_digest(json, "content_sha256", &artifact->content);
    json_add_text(json, "file", artifact->file);
    json_add_int(json, "bytes", artifact->size_bytes);
    if (artifact->folder)
        json_add_bool(json, "folder", true);
    if (artifact->executable)
        json_add_bool(json, "executable", true);
    return json;
}

bool artifact_from_json(const Json *json, Artifact *out_artifact)
{
    *out_artifact = (Artifact){
        .file = json_text(json, "file"),
        .size_bytes = json_int(json, "bytes"),
        .folder = json_bool(json, "folder"),
        .executable = json_bool(json, "executable"),
    };
    if (!json_digest(json, "sha256", &out_artifact->digest))
        return false;
    if (!json_digest(json, "content_sha256", &out_artifact->content))
        out_artifact->content = out_artifact->digest;
    return out_artifact->file != NULL;
}

GArray *artifacts_of_result(const Json *result)
{
    GArray *artifacts = g_array_new(false, false, sizeof(Artifact));
    Artifact artifact;
    json_each (output, json_get(result, "outputs"))
        if (artifact_from_json(output, &artifact))
            g_array_append_val(artifacts, artifact);
    if (artifact_from_json(json_get(result, "log"), &artifact))
        g_array_append_val(artifacts, artifact);
    return artifacts;
}

bool artifact_copy(const Artifact *artifact, const char *from, const char *to, GError **error)
{
    g_autoptr(Tree) tree = tree_scan(from, NULL, error);
    if (!tree)
        return false;
    /* One object serves every file with those bytes, so the mode is the artifact's. */
    if (!tree_is_folder(tree))
        tree_entry(tree, 0)->type = artifact->executable ? ENTRY_EXECUTABLE : ENTRY_FILE;
    tree->read_once = artifact->read_once;
    return tree_copy(tree, to, error);
}
