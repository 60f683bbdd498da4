#include "stages/measure/host/cpus.h"

#include "engine/base/text.h"

static bool add_range(char *range, cpu_set_t *cpus)
{
    g_auto(GStrv) ends = g_strsplit(range, "-", 2);
    int64_t first, last;
    if (!ends[0] || !parse_integer(g_strstrip(ends[0]), &first) ||
        !parse_integer(ends[1] ? g_strstrip(ends[1]) : ends[0], &last) || first > last || last >= CPU_SETSIZE)
        return false;
    for (int64_t cpu = first; cpu <= last; cpu++)
        CPU_SET((size_t)cpu, cpus);
    return true;
}

bool cpus_parse(const char *text, cpu_set_t *out_cpus, GError **error)
{
    CPU_ZERO(out_cpus);
    g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
    bool valid = ranges[0] != NULL;
    for (char **range = ranges; valid && *range; range++)
        valid = add_range(*range, out_cpus);
    return valid ||
           fail(error, "'cpus' takes processors below %d, such as 2 or 0-3,8, but found '%s'", CPU_SETSIZE, text);
}
