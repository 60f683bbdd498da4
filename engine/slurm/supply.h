/* Keeps a queue supplied with Slurm jobs, and draws the consequences when they end badly or never start. */
#pragma once

#include "engine/slurm/queue.h"

/* Counts the queue's jobs among `jobs`, which was asked for at `asked_ns`, and retries or fails the steps of those that
 * have ended. Call queue_collect between the listing and this, so that all that they finished is known. */
void supply_observe(Queue *queue, const GArray *jobs, int64_t asked_ns, Desk *desk);
/* Whether steps wait for which no job is on its way. */
bool supply_is_short(const Queue *queue);
/* Submits up to `room` jobs if the queue is short of them, and returns how many; or cancels spare ones. */
int supply_adjust(Queue *queue, int room, Desk *desk);
