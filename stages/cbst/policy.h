/* The policies under which a CBST store runs, as catalog data. */
#pragma once

#include "engine/manifest/field.h"
#include "stages/cbst/include/engine/cbst_store.h"

/* Its shipped entries are in builtin:policies. */
extern const Section cbst_policy_section;

/* From a bound FIELD_ENTRY of that section. */
bool cbst_policy_read(const Json *entry, EngineCbstPolicy *out_policy, GError **error);
