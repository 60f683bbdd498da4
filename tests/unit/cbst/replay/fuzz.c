#include "tests/unit/cbst/replay/fuzz.h"

#include "engine/base/files.h"
#include "stages/cbst/catalog.h"
#include "stages/cbst/model/adapter/model_store.h"
#include "stages/cbst/replay/field_set.h"
#include "stages/cbst/replay/replay.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *folder;
static Json *fields, *presets;

static void remove_folder(void)
{
    path_remove(folder, NULL);
}

static char *write_part(const char *name, const uint8_t *data, size_t size)
{
    char *path = g_build_filename(folder, name, NULL);
    unlink(path);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (!fd_write_all(fd, data, size))
        abort();
    return path;
}

static void collect(const char *list, Json *value, void *mismatches)
{
    if (strcmp(list, "mismatches") == 0)
        json_add(mismatches, NULL, value);
    else
        cJSON_Delete(value);
}

Json *replay_bytes(const uint8_t *data, size_t size)
{
    if (!folder) {
        folder = g_dir_make_tmp("cbst-XXXXXX", NULL);
        fields = cbst_catalog_entry(&cbst_field_set_section, "exact", NULL, NULL);
        presets = cbst_catalog_presets(NULL);
        if (!folder || !fields || !presets || atexit(remove_folder) != 0)
            abort();
    }
    const uint8_t *side = memmem(data, size, TRACE_SIDE_MAGIC, TRACE_MAGIC_BYTES);
    size_t trace_size = side ? (size_t)(side - data) : size;
    g_autofree char *path = write_part("t.cbt", data, trace_size);
    g_free(write_part("t.blob", side, size - trace_size));
    Json *mismatches = cJSON_CreateArray();
    replay_trace((OpenStore){ &cbst_model_store }, &(ReplayRules){ fields, NULL, presets, true },
                 &(ReplayTrace){ path }, &(ReplayProgress){ 0 }, collect, mismatches);
    return mismatches;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cJSON_Delete(replay_bytes(data, size));
    return 0;
}
