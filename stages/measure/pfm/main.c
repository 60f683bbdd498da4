/* engine-pfm [NAME]: asks libpfm4, and prints one JSON object. For an event's name it holds "attr" (a perf_event_attr
 * in base 64), "absent" or "error"; without a name, "tables". */
#include "engine/base/json.h"
#include "engine/base/text.h"

#include <perfmon/pfmlib_perf_event.h>

static bool table_at(int number, pfm_pmu_info_t *out_table)
{
    *out_table = (pfm_pmu_info_t){ .size = sizeof *out_table };
    return pfm_get_pmu_info((pfm_pmu_t)number, out_table) == PFM_SUCCESS;
}

static char *host_tables(void)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    pfm_pmu_info_t table;
    for (int number = PFM_PMU_NONE; number < PFM_PMU_MAX; number++)
        if (table_at(number, &table) && table.is_present && table.type == PFM_PMU_TYPE_CORE)
            g_ptr_array_add(names, (void *)table.name);
    return names_join(names, ", ");
}

/* Counts user mode only, unless the name says otherwise. */
static int encode(const char *name, struct perf_event_attr *out_attr, pfm_pmu_info_t *out_table)
{
    *out_attr = (struct perf_event_attr){ 0 };
    pfm_perf_encode_arg_t request = { .attr = out_attr, .size = sizeof request };
    pfm_event_info_t event = { .size = sizeof event };
    int result = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    if (result == PFM_SUCCESS)
        result = pfm_get_event_info(request.idx, PFM_OS_NONE, &event);
    return result != PFM_SUCCESS || table_at((int)event.pmu, out_table) ? result : PFM_ERR_NOTFOUND;
}

/* A table is searched only if it is this host's or is named. Returns the most telling error. */
static int encode_anywhere(const char *name, struct perf_event_attr *out_attr, pfm_pmu_info_t *out_table)
{
    int result = encode(name, out_attr, out_table);
    pfm_pmu_info_t table;
    for (int number = PFM_PMU_NONE; number < PFM_PMU_MAX && result != PFM_SUCCESS && !strstr(name, "::"); number++) {
        if (!table_at(number, &table) || table.is_present)
            continue;
        g_autofree char *prefixed = g_strconcat(table.name, "::", name, NULL);
        int elsewhere = encode(prefixed, out_attr, out_table);
        result = elsewhere == PFM_SUCCESS || result == PFM_ERR_NOTFOUND ? elsewhere : result;
    }
    return result;
}

static void add_unit_masks(const pfm_event_info_t *event, GPtrArray *names)
{
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = { .size = sizeof mask };
        if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) == PFM_SUCCESS && mask.type == PFM_ATTR_UMASK)
            g_ptr_array_add(names, g_strconcat(event->name, ":", mask.name, NULL));
    }
}

/* Among the unit masks of the event if that is known, or else among all events. */
static char *suggest(const char *name)
{
    const char *bare = strstr(name, "::") ? strstr(name, "::") + 2 : name;
    g_autofree char *upper = g_ascii_strup(bare, -1);
    g_autofree char *stem = g_strndup(upper, strcspn(upper, ":."));
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    g_autoptr(GPtrArray) masks = g_ptr_array_new_with_free_func(g_free);
    pfm_pmu_info_t table;
    for (int number = PFM_PMU_NONE; number < PFM_PMU_MAX; number++)
        for (int at = table_at(number, &table) ? table.first_event : -1; at >= 0; at = pfm_get_event_next(at)) {
            pfm_event_info_t event = { .size = sizeof event };
            if (pfm_get_event_info(at, PFM_OS_NONE, &event) != PFM_SUCCESS)
                continue;
            g_ptr_array_add(events, (void *)event.name);
            if (g_ascii_strcasecmp(event.name, stem) == 0)
                add_unit_masks(&event, masks);
        }
    return masks->len ? names_suggest(masks, upper) : names_suggest(events, stem);
}

static void describe_event(const char *name, const char *tables, Json *answer)
{
    struct perf_event_attr attr;
    pfm_pmu_info_t table = { 0 };
    int result = encode_anywhere(name, &attr, &table);
    if (result != PFM_SUCCESS) {
        g_autofree char *suggestion = suggest(name);
        json_add_format(answer, "error", "libpfm4 says: %s%s", pfm_strerror(result), suggestion);
    } else if (!table.is_present && !*tables) {
        json_add_text(answer, "absent", "libpfm4 has no table of events for this host's processor");
    } else if (!table.is_present) {
        json_add_format(answer, "absent", "it is an event of another processor (%s)", table.desc);
    } else {
        g_autofree char *encoded = g_base64_encode((const guchar *)&attr, sizeof attr);
        json_add_text(answer, "attr", encoded);
    }
}

int main(int argc, char **argv)
{
    /* Other processors' tables tell a misspelt name from an event that this host lacks. */
    g_setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
    g_autoptr(Json) answer = cJSON_CreateObject();
    int result = pfm_initialize();
    g_autofree char *tables = host_tables();
    if (argc < 2)
        json_add_text(answer, "tables", tables);
    else if (result != PFM_SUCCESS)
        json_add_format(answer, "absent", "libpfm4 does not start: %s", pfm_strerror(result));
    else
        describe_event(argv[1], tables, answer);
    pfm_terminate();
    g_autofree char *text = json_print(answer, JSON_PRETTY);
    return fputs(text, stdout) < 0;
}
