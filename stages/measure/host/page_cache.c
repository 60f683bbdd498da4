#include "stages/measure/host/page_cache.h"

#include "engine/store/tree.h"

#include <math.h>

const char *const page_cache_regimes[] = { "steady", "warm", "cold", NULL };

bool page_cache_list_files(const char *path, GPtrArray *files, GError **error)
{
    g_autoptr(Tree) tree = tree_scan(path, NULL, error);
    for (guint i = 0; tree && i < tree->entries->len; i++)
        if (entry_is_file(tree_entry(tree, i)))
            g_ptr_array_add(files, g_build_filename(path, i > 0 ? tree_entry(tree, i)->path : NULL, NULL));
    return tree != NULL;
}

static ShortText describe_share(double share)
{
    return isnan(share) ? format_short("unverified") : format_short("%.0f%%", share * 100);
}

void page_cache_stamp(Regime found, Sample *sample)
{
    sample_stamp(sample, "cache_requested", found.requested);
    sample_stamp(sample, "cache_effective", found.effective);
    sample_stamp(sample, "cache_resident_before", describe_share(found.resident_before).text);
    sample_stamp(sample, "cache_resident_after", describe_share(found.resident_after).text);
    if (found.warning)
        sample_note(sample, found.warning);
}

void page_cache_apply(const char *regime, const GPtrArray *files, Sample *sample)
{
    if (!text_is(regime, "steady"))
        page_cache_stamp(engine_apply_regime(text_is(regime, "cold"), (char *const *)files->pdata, files->len), sample);
}

bool page_cache_reload(const char *path)
{
    char *files[] = { (char *)path };
    bool left = !engine_apply_regime(true, files, 1).warning;
    engine_apply_regime(false, files, 1);
    return left;
}
