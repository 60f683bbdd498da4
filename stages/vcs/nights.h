/* What a manifest's earlier campaigns say about one repository. revision/passed.c chooses a commit from it. */
#pragma once

#include "engine/kind.h"

/* Adds two lists to `question`, for the steps that ask for `word`, such as engine:last-passed:
 *   tested   the ordinary revisions that this run's other steps take from the repository
 *   nights   the campaigns in which a gate came to a verdict, oldest first, each with
 *     id
 *     ok          nothing failed or was refused
 *     alike       it had all of this run's gates and of the steps that they need, set up as they are now
 *     revision    what the step that now asks for `word` asked for then, and the `commit` that it got
 *     tested      the commits of its other steps, as git_revision_find gives them */
void nights_describe(Json *question, const Occasion *occasion, const char *repository, const char *word);
