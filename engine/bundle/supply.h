/* Finds sound copies of what a campaign names: in the campaign, in its bundle, or else in a work folder. */
#pragma once

#include "engine/bundle/holdings.h"
#include "engine/store/store.h"

char *supply_find(const Campaign *campaign, Store *store, const Holding *holding, GError **error);
/* Puts the holding's step and name before the message. */
void supply_blame(const Holding *holding, GError **error);
