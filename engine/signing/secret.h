/* Keeps private keys out of what is handed round. `keys` holds the PublicKey of each that is looked for. */
#pragma once

#include "engine/signing/keys.h"

/* Fails, naming the file, if the file or folder at `path` has the text of one, or cannot be read. */
bool secret_check_absent(const GArray *keys, const char *path, GError **error);
/* Overwrites each one in `text`. */
void secret_blot(const GArray *keys, char *text);
