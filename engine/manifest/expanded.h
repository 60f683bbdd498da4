/* A manifest as one JSON document that needs no other file: its catalogs are in it, --set is applied, and aliases
 * are spelt out. Comments and the project's location are not in it. */
#pragma once

#include "engine/manifest/manifest.h"

extern const Document expanded_document;

/* Call it after planning, which finds the programs that paths name. */
GString *manifest_expand(const Manifest *manifest);
/* The same manifest again, as if it lay in `project`. It reads no file, and its plan looks for no source. */
Manifest *manifest_restore(const Registry *registry, const Json *expanded, const char *project, GError **error);
