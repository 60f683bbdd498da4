/* JSON Schemas (draft 2020-12), generated from the field tables. */
#pragma once

#include "engine/kind.h"

Json *schema_of_manifest(const Registry *registry);
Json *schema_of_catalog_file(const Registry *registry);
Json *schema_of_document(const Document *document);
