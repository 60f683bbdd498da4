/* Writes the files of a commit as the repository stores them: no attribute, filter or setting changes a byte. */
#pragma once

#include "stages/vcs/revision/commits.h"

/* Makes `folder`. `fields` are those of ingest/git-revision. */
bool checkout_write(git_repository *repository, const char *commit_id, const Json *fields, const char *folder,
                    int threads, GError **error);
