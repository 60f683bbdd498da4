/* Hashes a tree's files on all cores, a large one too if the states of its chain (store/chain.h) are known. */
#pragma once

#include "engine/base/json.h"
#include "engine/store/tree.h"

/* For each entry of a tree, an array of its states in hex, or NULL. */
GPtrArray *checkpoints_new(const Tree *tree);
/* The same, with what the store attached to its files. */
GPtrArray *checkpoints_recall(const Tree *tree);
/* Gives every file of `tree` its digest, and leaves every large one with true states, whatever it had. */
bool checkpoints_hash(Tree *tree, GPtrArray *checkpoints, GError **error);
