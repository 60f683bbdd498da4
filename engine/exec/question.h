/* A question that the engine puts to a kind's worker, outside any step: no job, folder or store is involved. The
 * worker has the engine's environment, and answers with the `answer` of its WorkerEntry. */
#pragma once

#include "engine/step.h"

#define QUESTION_ARGUMENT "--question"

/* Waits for the answer, which the caller frees. */
Json *question_ask(const Kind *kind, const Json *question, GError **error);
/* The worker's side. Returns its exit code. */
int question_answer(const WorkerEntry *entries);
