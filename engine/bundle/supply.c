#include "engine/bundle/supply.h"

char *supply_find(const Campaign *campaign, Store *store, const Holding *holding, GError **error)
{
    g_autoptr(GError) damage = NULL;
    char *path = campaign_copy(campaign, &holding->artifact, holding->path, &damage);
    if (path)
        return path;
    if (store_has(store, &holding->artifact))
        return object_path(store->path, &holding->artifact);
    if (damage)
        fail(error, "%s", damage->message);
    else
        fail(error, "it is not in the %s, and the work folder has no sound copy; %s",
             campaign->bundle ? "bundle" : "campaign",
             campaign->bundle ? "`engine export --all` packs every output"
                              : "--work takes the one that the campaign ran in, from which `engine export` makes a "
                                "bundle that has it");
    supply_blame(holding, error);
    return NULL;
}

void supply_blame(const Holding *holding, GError **error)
{
    g_autofree char *what = holding_describe(holding);
    error_prefix(error, "%s", what);
    if (holding->step)
        error_prefix(error, "step '%s'", json_text(holding->step, "id"));
}
