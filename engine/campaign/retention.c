#include "engine/campaign/retention.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/campaign/campaign.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    const Store *store;
    const Retention *retention;
    GHashTable *seen; /* real paths of campaigns */
    Collected *collected;
} Survey;

/* `newer` counts the later campaigns of its name. */
static bool is_released(const Retention *retention, int64_t newer, int64_t since_1970_ns)
{
    bool too_many = newer >= retention->keep;
    bool too_old = clock_read_ns(CLOCK_REALTIME) - since_1970_ns > retention->older_than_ns;
    return (retention->keep >= 0 || retention->older_than_ns >= 0) && too_many && too_old;
}

/* False for a folder that the user has renamed, which is never released. */
static bool time_of_id(const char *id, int64_t *out_since_1970_ns)
{
    g_autofree char *time = g_strndup(id, strcspn(id, "-"));
    g_autoptr(GDateTime) started = g_date_time_new_from_iso8601(time, NULL);
    if (started)
        *out_since_1970_ns =
            g_date_time_to_unix(started) * NS_PER_SECOND + g_date_time_get_microsecond(started) * INT64_C(1000);
    return started != NULL;
}

/* What cannot be read may need any object, so that is an error; what is not there needs none. */
static GPtrArray *list_folder(const char *path, GError **error)
{
    g_autoptr(DIR) folder = opendir(path);
    if (folder || errno == ENOENT || errno == ENOTDIR)
        return folder_names(path);
    fail_errno(error, "reading '%s'", path);
    return NULL;
}

static bool survey_name(Survey *survey, const char *parent, bool ruled, GHashTable *needed, GError **error)
{
    g_autoptr(GPtrArray) ids = list_folder(parent, error);
    int64_t newer = 0;
    for (guint i = ids ? ids->len : 0; i-- > 0;) {
        const char *id = ids->pdata[i];
        g_autofree char *written = g_build_filename(parent, id, CAMPAIGN_RECORD_FILE, NULL);
        g_autofree char *record = *id == '.' || text_is(id, CAMPAIGN_LATEST) ? NULL : realpath(written, NULL);
        if (!record && *id != '.' && errno == EACCES)
            return fail_errno(error, "reading '%s'", written);
        int64_t started_ns;
        bool released = record && time_of_id(id, &started_ns) && is_released(survey->retention, newer++, started_ns);
        if (!record || !g_hash_table_add(survey->seen, g_strdup(record)))
            continue;
        ++*(released && ruled ? &survey->collected->campaigns_released : &survey->collected->campaigns_kept);
        if (!(released && ruled) && !garbage_find_digests(record, needed, error))
            return false;
    }
    return ids != NULL;
}

static bool survey_results(Survey *survey, const char *results, bool ruled, GHashTable *needed, GError **error)
{
    g_autoptr(GPtrArray) names = list_folder(results, error);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *parent = g_build_filename(results, names->pdata[i], NULL);
        if (!survey_name(survey, parent, ruled, needed, error))
            return false;
    }
    return names != NULL;
}

static bool find_needed(GHashTable *needed, void *data, GError **error)
{
    Survey *survey = data;
    if (!survey_results(survey, survey->retention->results, true, needed, error))
        return false;
    g_autoptr(GPtrArray) others = store_results_folders(survey->store);
    for (guint i = 0; i < others->len; i++)
        if (!survey_results(survey, others->pdata[i], false, needed, error))
            return false;
    return true;
}

/* No campaign of its name has ended whole since, so it counts as the newest. */
static bool keeps_attempt(int64_t since_1970_ns, void *data)
{
    return !is_released(((const Survey *)data)->retention, 0, since_1970_ns);
}

bool retention_apply(Store *store, const Retention *retention, Collected *out_collected, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Survey survey = { store, retention, seen, out_collected };
    return garbage_collect(store, &(Collection){ find_needed, keeps_attempt, &survey, retention->dry_run },
                           &out_collected->freed, &out_collected->kept, error);
}
