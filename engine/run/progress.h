/* What a run tells on standard error: a line for each step that ran, the details of each failure, and on a terminal
 * a live display below them. */
#pragma once

#include "engine/run/run.h"

typedef struct Progress Progress;

Progress *progress_new(const Run *run, int slots);
void progress_free(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_free)

void progress_start(Progress *progress, const Task *task);
/* Any of the executor's events but "done". */
void progress_event(Progress *progress, const Task *task, const Json *event);
/* For one that was started or had finished, and is to run later or not at all. */
void progress_put_back(Progress *progress, const Task *task);
/* `task` may be NULL. */
void progress_note(Progress *progress, const Task *task, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* After the task's outcome is final. */
void progress_finish(Progress *progress, const Task *task);
/* Redraws the display if that is due. Returns the milliseconds until the next time, or -1 for never. */
int progress_draw(Progress *progress);
