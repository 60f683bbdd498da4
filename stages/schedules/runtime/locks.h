/* Mutexes, read-write locks and spin locks, for the running thread. Each function gives 0 or an errno value. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

/* How long an operation waits: these, or until a time. */
#define WAIT_FOR_EVER INT64_MAX
#define WAIT_NOT_AT_ALL INT64_MIN

int locks_lock_mutex(pthread_mutex_t *mutex, int64_t deadline_ns, Caller caller);
int locks_unlock_mutex(pthread_mutex_t *mutex, Caller caller);

/* The halves of a wait on a condition. The first takes no step, and gives how often the mutex was held. */
Object *locks_object(const volatile void *lock);
int locks_check_held(pthread_mutex_t *mutex, Caller caller);
void locks_give_up(Object *lock);
void locks_take(Object *lock);

/* Sets how long the next operation waits. */
void op_set_deadline(Op *op, uint8_t needs, int64_t deadline_ns);
/* After its step: 0 if it can go ahead, else ETIMEDOUT or EBUSY. */
int op_outcome(uint8_t needs, int64_t deadline_ns);
/* Reports the use of an object that is freed, or that another thread may be freeing, setting up or destroying. */
void op_check_allocated(const volatile void *address, Caller caller);
/* The running thread sets up or destroys a lock, condition, semaphore or barrier. */
void op_renew(const volatile void *address, Caller caller);
