#include "stages/measure/counting/counter_pfm.h"

#include "engine/base/files.h"
#include "engine/base/process.h"

/* The worker's answer about `name`, or about the host if that is NULL. */
static Json *ask(const char *name, GError **error)
{
    g_autofree char *program = installed_helper("engine-pfm");
    g_autofree char *answer = NULL;
    int status;
    /* An empty environment: LIBPFM_FORCE_PMU would give another processor's numbers, which count something else. */
    if (!g_spawn_sync(NULL, (char *[]){ program, (char *)name, NULL }, (char *[]){ NULL }, G_SPAWN_DEFAULT, NULL, NULL,
                      &answer, NULL, &status, error))
        return NULL;
    if (status == 0)
        return json_parse(answer, strlen(answer), error);
    fail(error, "'%s' ended with %s", program, process_describe_status(status).text);
    return NULL;
}

bool pfm_encode(const char *name, struct perf_event_attr *out_attr, char **out_absence, GError **error)
{
    g_autoptr(Json) answer = ask(name, error);
    if (!answer)
        return false;
    if (json_has(answer, "error"))
        return fail_usage(error, "%s", json_text(answer, "error"));
    *out_absence = g_strdup(json_text(answer, "absent"));
    *out_attr = (struct perf_event_attr){ 0 };
    if (json_has(answer, "attr")) {
        gsize size;
        g_autofree guchar *bytes = g_base64_decode(json_text(answer, "attr"), &size);
        memcpy(out_attr, bytes, MIN(size, sizeof *out_attr));
    }
    return true;
}

char *pfm_host_tables(GError **error)
{
    g_autoptr(Json) answer = ask(NULL, error);
    return g_strdup(json_text(answer, "tables"));
}
