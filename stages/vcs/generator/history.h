/* Which file each commit edits. Every commit id depends on it. */
#pragma once

#include "stages/vcs/generator/content.h"

/* Every Version, in the order of writing: all files for the first commit, any binaries and then `changes` text files
 * for each later one, and after a commit one for each branch that forks there. */
GArray *history_plan(const Tier *tier);

/* The commit of main, from 0, for item `number` (from 1) of `count` that are evenly spaced up to the tip. */
static inline uint32_t history_spaced(const Tier *tier, uint32_t number, uint32_t count)
{
    return ((uint64_t)number * tier->commits - 1) / count;
}
