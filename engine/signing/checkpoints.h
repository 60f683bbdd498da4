/* One file's SHA-256 is a chain, which only one core can follow. Given the state of the hash at fixed distances, any
 * number of cores can each check a link. The states need no trust: all links must meet, and the last gives the file's
 * ordinary digest. */
#pragma once

#include "engine/base/json.h"
#include "engine/store/tree.h"

/* For each entry of a tree, an array of its states in hex, or NULL. */
GPtrArray *checkpoints_new(const Tree *tree);
/* Gives every file of `tree` its digest, and every large one its true states, whatever it had. */
bool checkpoints_hash(Tree *tree, GPtrArray *checkpoints, GError **error);
