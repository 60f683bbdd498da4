/* Reads one YAML document from a file, in any encoding that libyaml reads. */
#pragma once

#include "engine/manifest/node.h"

/* `name` is what messages call the file. Refuses repeated keys, a second document, and input past the limits in
 * docs/limits.md. An empty file gives a blank node. */
const Node *yaml_file_read(NodePool *pool, const char *path, const char *name, GError **error);
