/* A task's identity: all that its outputs depend on, as JSON. Its key is the SHA-256 of the canonical text. */
#pragma once

#include "engine/run/run.h"

/* `programs` is what programs_of_task gave. An input that is not made yet is null. */
Json *key_identity(const Run *run, const Task *task, const Json *programs);
/* Sets the identity, key and pin of the task's outcome. All its inputs must be known. Fails if a program does. */
bool key_assign(Run *run, const Task *task, GError **error);
/* One digest for all the entries of a gather: their names, digests and executable bits. */
bool key_of_gather(const Run *run, const Link *link, bool by_content, Digest *out_digest);
