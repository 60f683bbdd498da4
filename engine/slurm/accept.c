#include "engine/slurm/accept.h"

#include "engine/store/objects.h"

static bool accept_object(const char *work, const char *staging, Artifact *artifact, GError **error)
{
    g_autofree char *staged = object_path(staging, artifact), *stored = object_path(work, artifact);
    if (object_is_sound(staged, artifact))
        return object_commit(work, staged, artifact, error);
    return object_is_sound(stored, artifact) ||
           fail(error, "'%s', which the job made, is missing on this host or differs from its digest", artifact->file);
}

bool accept_outputs(const char *work, Holds *holds, const char *staging, Json *event, GError **error)
{
    g_autoptr(Json) fingerprints = cJSON_CreateObject();
    g_autoptr(GArray) artifacts = artifacts_of_result(event);
    for (guint i = 0; i < artifacts->len; i++) {
        Artifact *artifact = &g_array_index(artifacts, Artifact, i);
        holds_add(holds, &artifact->digest);
        if (!accept_object(work, staging, artifact, error))
            return false;
        json_add_digest(fingerprints, object_name(artifact).text, &artifact->fingerprint);
    }
    cJSON_DeleteItemFromObjectCaseSensitive(event, "fingerprints");
    json_add(event, "fingerprints", g_steal_pointer(&fingerprints));
    return true;
}
