#include "engine/store/attempt.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/store/journal.h"

#define MEASUREMENTS_FILE "measurements"

Attempt *attempt_begin(const char *work, const char *campaign, GError **error)
{
    g_autoptr(Attempt) attempt = g_new0(Attempt, 1);
    attempt->parent = g_build_filename(work, ATTEMPTS_FOLDER, campaign, NULL);
    attempt->resumed = digest_table_new(g_free);
    if (!owned_folder_make(&attempt->folder, attempt->parent, OWNED_PREFIX, error))
        return NULL;
    attempt->holds_path = g_build_filename(attempt->folder.path, ATTEMPT_HOLDS_FILE, NULL);
    attempt->holds = holds_open(work, attempt->holds_path, error);
    return attempt->holds ? g_steal_pointer(&attempt) : NULL;
}

void attempt_free(Attempt *attempt)
{
    g_clear_pointer(&attempt->holds, holds_free);
    if (attempt->folder.path && !attempt->stays)
        path_remove(attempt->folder.path, NULL);
    owned_folder_clear(&attempt->folder);
    g_hash_table_unref(attempt->resumed);
    g_free(attempt->holds_path);
    g_free(attempt->parent);
    g_free(attempt);
}

static GPtrArray *earlier_measurement_files(const Attempt *attempt)
{
    g_autoptr(GPtrArray) folders = owned_folders_list(attempt->parent, OWNED_PREFIX, true);
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < folders->len; i++)
        g_ptr_array_add(files, g_build_filename(folders->pdata[i], MEASUREMENTS_FILE, NULL));
    return files;
}

/* Oldest first: of a step that was measured twice, later steps followed the later result. */
static int compare_ages(const void *a, const void *b)
{
    struct stat first = { 0 }, second = { 0 };
    stat(*(const char *const *)a, &first);
    stat(*(const char *const *)b, &second);
    return (timespec_ns(first.st_mtim) > timespec_ns(second.st_mtim)) -
           (timespec_ns(first.st_mtim) < timespec_ns(second.st_mtim));
}

void attempt_resume(Attempt *attempt)
{
    g_autoptr(GPtrArray) files = earlier_measurement_files(attempt);
    g_ptr_array_sort(files, compare_ages);
    for (guint i = 0; i < files->len; i++)
        journal_read_into(files->pdata[i], attempt->resumed);
}

void attempt_drop_earlier_measurements(const Attempt *attempt)
{
    g_autoptr(GPtrArray) files = earlier_measurement_files(attempt);
    for (guint i = 0; i < files->len; i++)
        unlink(files->pdata[i]);
}

void attempt_succeed(Attempt *attempt)
{
    attempt->stays = false;
    owned_folders_sweep(attempt->parent, OWNED_PREFIX);
}

/* Two steps with one key are two measurements. */
static Digest measurement_key(const char *step, const Digest *key)
{
    g_autofree char *both = g_strconcat(digest_hex(key).text, " ", step, NULL);
    return digest_of_text(both);
}

Json *attempt_find_measurement(const Attempt *attempt, const char *step, const Digest *key)
{
    Digest own_key = measurement_key(step, key);
    return cJSON_Parse(g_hash_table_lookup(attempt->resumed, &own_key));
}

bool attempt_note_measurement(Attempt *attempt, const char *step, const Digest *key, const Json *result, GError **error)
{
    Digest own_key = measurement_key(step, key);
    g_autofree char *text = json_print(result, JSON_LINE);
    g_autofree char *path = g_build_filename(attempt->folder.path, MEASUREMENTS_FILE, NULL);
    g_autoptr(GString) entry = g_string_new(NULL);
    journal_add_entry(entry, &own_key, text);
    attempt->stays = true;
    return journal_append(path, entry, error) && path_flush(path, error);
}
