/* This lane's catalog entries outside any manifest: for `engine replay`, and for what a step leaves to its default. */
#pragma once

#include "engine/manifest/field.h"

/* The bound entry `name` from the shipped catalog that is named as the section, or from the same section of the YAML
 * `files` (optional; NULL-terminated), which come after it. */
Json *cbst_catalog_entry(const Section *section, const char *name, char *const *files, GError **error);
/* The shipped policies of the originals, by name. */
Json *cbst_catalog_presets(GError **error);
